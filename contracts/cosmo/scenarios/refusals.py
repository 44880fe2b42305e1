"""Scenarios at the edge of what a start allows. A refused start is charged to the budget like any other."""

from collections.abc import Callable
from contextlib import suppress

from troth.checking import Run, Skip
from troth.spec import Json

from .. import api
from ..api import CAPABILITIES, LIST, START, VERIFY
from ..client import Client
from ..contract import contract
from ..payloads import LOOK_UP, SEARCH, block, config, hook
from ..steps import made_up, show_settings
from ..views.configs import MALFORMED_TOOL, RESERVED_TOOL

SPEND = "write spend"
_STRAY = {"colour": "teal-30981"}


def _tool(**parameters: Json) -> Json:
    return config(tools=[LOOK_UP | {"parameters": parameters}])


def _delegating(to: str, tool: Json) -> Json:
    return config(model={"provider": "openai_live", "delegation": to}, tools=[tool])


# By promise, the configs that it wants refused. Only the first of each is sent while there is a budget.
BREACHES: dict[str, Callable[[Run], list[Json]]] = {
    "reserved-tools-refused": lambda _: [
        config(tools=[{"kind": "catalog", "name": "order-desk"}]),
        config(tools=[LOOK_UP, {"kind": "server", "name": "cosmo.web_search"}]),
    ],
    MALFORMED_TOOL: lambda run: [
        config(tools=[LOOK_UP, LOOK_UP | {"description": "The same name again."}]),
        *(config(tools=[LOOK_UP | {"name": name}]) for name in run.values.get(RESERVED_TOOL, "").split()),
        _tool(type="string"),
        _tool(type="object", properties={"when": {"oneOf": [{"type": "string"}, {"type": "integer"}]}}),
    ],
    "detector-fits-provider": lambda _: [
        block("gemini", turn_detection="semantic_vad"),
        block("openai", turn_detection="cosmo_vad"),
        block("grok", turn_detection="semantic_vad"),
        block("grok", turn_detection="cosmo_vad"),
    ],
    "knobs-fit-detector": lambda _: [
        block("gemini", turn_detection="server_vad", cosmo_vad={"pause_ms": 300}),
        block("gemini", turn_detection="cosmo_vad", silence_duration_ms=0),
        block("gemini", turn_detection="cosmo_vad", prefix_padding_ms=200),
        block("gemini", turn_detection="cosmo_vad", end_of_speech_sensitivity="low"),
        block("openai", turn_detection="semantic_vad", silence_duration_ms=500),
        block("openai", turn_detection="semantic_vad", prefix_padding_ms=0),
        block("openai", turn_detection="server_vad", eagerness="low"),
        block("openai", eagerness="high"),
    ],
    "model-fits-provider": lambda run: [
        block("gemini", model_id="gpt-realtime"),
        block("openai", model_id="gemini-live"),
        config(model=made_up(run, "model")),
        block("openai_live", responses_model=made_up(run, "model")),
    ],
    "delegation-excludes-tools": lambda _: [_delegating("client", LOOK_UP), _delegating("cosmo", SEARCH)],
    "instructions-cap": lambda _: [config(instructions="a" * (api.LONGEST_INSTRUCTIONS + 1))],
    "say-text-or-prompt": lambda _: [
        config(hooks=[hook({"type": "say", "text": "Hello?", "prompt": "Ask if they are there."})])
    ],
    "unknown-agent-refused": lambda run: [config(type="catalog", name=made_up(run, "agent"))],
    "unknown-fields-refused": lambda _: [
        config(hooks=[hook({"type": "say"} | _STRAY)]),
        config() | _STRAY,
        config({"experimental": _STRAY}),
        config(name="support-agent"),
        config(type="catalog", name="support-agent", instructions="Be brief."),
        config(tools=[SEARCH | _STRAY]),
        block("grok", temperature=1),
        block("gemini", cosmo_vad=_STRAY),
    ],
}
NEAR_MISSES = [
    *(block(provider) for provider in ("gemini", "grok", *api.OPENAI)),
    block("gemini", turn_detection="server_vad", silence_duration_ms=500, end_of_speech_sensitivity="high"),
    block("gemini", turn_detection="cosmo_vad", cosmo_vad={"pause_ms": 300}),
    block("gemini", silence_duration_ms=500),
    block("openai", turn_detection="semantic_vad", eagerness="low"),
    block("openai", turn_detection="server_vad", prefix_padding_ms=200),
    block("grok", turn_detection="server_vad"),
    _delegating("responses", LOOK_UP),
    config(hooks=[hook({"type": "say", "prompt": "Ask if they are there."}), hook({"type": "say"})]),
    config(audio={"noise_cancellation": True}),
]


@contract.scenario(proves=" ".join([*BREACHES, "refusal-starts-nothing"]), needs=SPEND)
def break_each_rule(run: Run) -> None:
    run.call(LIST)
    for rule, breaches in BREACHES.items():
        _offer(run, rule, START, breaches(run)[0])
    run.call(LIST)
    run.need("exclusive")  # the lists prove nothing while others may be starting sessions


@contract.scenario(proves="instructions-cap unknown-sdk-accepted", needs=SPEND)
def start_at_the_limit(run: Run) -> None:
    """The characters take two bytes each, and the SDK is as old as can be."""
    sdk = {"name": f"troth-{run.uuid()[:8]}", "version": "0.0.1"}
    run.call(START, config(instructions="é" * api.LONGEST_INSTRUCTIONS) | {"sdk": sdk})


@contract.scenario(proves=" ".join([*BREACHES, "unknown-sdk-accepted"]), needs=f"{SPEND} disposable")
def break_each_rule_every_way(run: Run) -> None:
    show_settings(run)
    run.call(VERIFY)
    for rule, breaches in BREACHES.items():
        for number, body in enumerate(breaches(run)):
            _offer(run, rule, START if number else api.WS_START, body)
    run.call(START, config() | {"sdk": {"name": api.VENDOR_SDKS[0], "version": "0.0.1"}})
    run.call(VERIFY)


@contract.scenario(proves="provider-reads-back capabilities-match-start", needs=f"{SPEND} disposable")
def stay_just_within_the_rules(run: Run) -> None:
    run.call(CAPABILITIES)
    for body in NEAR_MISSES:
        if session := run.call(START, body).get("session_id"):
            run.call(api.GET, session_id=session)
            if run.can("delete"):  # or they would crowd a workspace that limits its running sessions
                run.call(api.DELETE, session_id=session)


@contract.scenario(proves="verify-tells-the-truth", needs="exclusive")
def verify_between_lists(run: Run) -> None:
    for operation in (LIST, VERIFY, LIST):
        run.call(operation)


@contract.scenario(proves="unknown-agent-refused", needs=f"{SPEND} accounts")
def launch_a_foreign_agent(run: Run) -> None:
    own, theirs = (set(run.view(account).get("catalog_agents") or ()) for account in ("test", "other"))
    for name in sorted(theirs - own)[:1]:
        run.call(START, config(type="catalog", name=name))


@contract.scenario(proves="capabilities-match-start", needs=SPEND)
def ask_for_openai_where_there_is_none(run: Run) -> None:
    key = "key"
    if run.must(CAPABILITIES).get("openai_provider_available"):
        key = run.add_account(openai_available=False)[1]
        run.call(CAPABILITIES, key=key)
    for provider in api.OPENAI:
        run.call(START, block(provider), key=key, retry=False)
    run.call(START, config(model="openai"), key=key, retry=False)


def _offer(run: Run, rule: str, route: str, body: Json) -> None:
    if run.call(route, body).ok and rule == MALFORMED_TOOL:
        with suppress(Skip):
            Client(run, body).end()  # only `ready` says whether the tool was dropped
