from collections.abc import Iterator

from troth.checking import Exchange, Finding, History, dig, equal, expect, holds

from .. import api
from ..api import CAPABILITIES, GET, START, STARTS, USAGE, code, route, schema
from ..contract import contract
from ..payloads import config
from ..views.callers import caller_of
from ..views.configs import broken_rules, is_ordinary, provider_of
from ..views.sessions import is_sound, sessions
from ..views.staging import staged
from .evidence import left_no_session, refusal


@contract.promise(
    "start-reads-back", cites=[route("post", "/realtime/session/start"), schema("SessionRecord")]
)
def start_reads_back(history: History) -> Iterator[Finding]:
    """Each start makes a session of its own, whose record is active and has no end while it runs."""
    for start in filter(is_sound, history.ok(*STARTS)):
        session = sessions(history)[start.json["session_id"].lower()]
        resumed = dig(start.sent, "session.experimental.resume_session_id") or not start.request_seen
        if session.made is not start and not resumed:
            yield holds(False, "a new id", session.id, start, session.made, field="session_id")
        for read in session.sent(GET) if session.made is start else ():
            if is_sound(read) and (read.json["status"] == "active" or session.is_running(read)):
                yield expect(read, because=start, status="active", ended_at=None)
            elif read.status == 404 and not read.faults and session.is_there(caller_of(history, read), read):
                yield expect(read, 200, because=start)


@contract.promise(
    "provider-reads-back", cites=[schema("InlineAgentConfig", "model"), schema("SessionUsage", "provider")]
)
def provider_reads_back(history: History) -> Iterator[Finding]:
    """A session runs on the provider that its model block names, and never quietly on another."""
    for session in sessions(history).values():
        if session.start and (asked := dig(session.start.sent, "agent.model.provider")):
            for exchange, shown in [*session.records, *((each, each.json) for each in session.ok(USAGE))]:
                if shown.get("provider"):
                    yield equal("provider", shown["provider"], asked, exchange, session.start)


@contract.promise("reserved-tools-refused", cites=[schema("CatalogToolSpec"), schema("ServerToolSpec")])
def reserved_tools_refused(history: History) -> Iterator[Finding]:
    """A start that declares a `catalog` or `server` tool fails with 422 `invalid_tool_config`."""
    return _bad_tools(history, "reserved-tools-refused", "it has a tool of a kind that nothing runs")


@contract.promise(
    "malformed-tools-refused",
    cites=[schema("ReadyEvent", "rejected_tools"), schema("ClientToolSpec", "parameters")],
)
def malformed_tools_refused(history: History) -> Iterator[Finding]:
    """A client tool with a taken name, or a schema beyond the dialect, gets 422 `invalid_tool_config`."""
    return _bad_tools(history, "malformed-tools-refused", "a client tool is malformed")


@contract.promise(
    "detector-fits-provider", cites=[schema("TurnDetectionMode"), schema("GrokModel", "turn_detection")]
)
def detector_fits_provider(history: History) -> Iterator[Finding]:
    """A start cannot name a turn detector that its provider does not run."""
    return _refused(history, "detector-fits-provider", "the provider does not run that detector")


@contract.promise("knobs-fit-detector", cites=[schema("GeminiModel"), schema("OpenAIModel")])
def knobs_fit_detector(history: History) -> Iterator[Finding]:
    """A start cannot choose one turn detector and tune another."""
    return _refused(history, "knobs-fit-detector", "a knob belongs to another detector")


@contract.promise(
    "model-fits-provider",
    cites=[
        schema("InlineAgentConfig", "model"),
        schema("GeminiModel", "model_id"),
        schema("OpenAILiveModel", "responses_model"),
    ],
)
def model_fits_provider(history: History) -> Iterator[Finding]:
    """A start cannot name a model that does not exist, or one that another provider makes."""
    return _refused(history, "model-fits-provider", "the provider has no such model")


@contract.promise("delegation-excludes-tools", cites=schema("OpenAILiveModel", "delegation"))
def delegation_excludes_tools(history: History) -> Iterator[Finding]:
    """An agent that delegates to the client or to Cosmo cannot also have tools."""
    return _refused(history, "delegation-excludes-tools", "a delegating agent declares tools")


@contract.promise("instructions-cap", cites=schema("InlineAgentConfig", "instructions"))
def instructions_cap(history: History) -> Iterator[Finding]:
    """Instructions may run to 131,072 characters and no further."""
    yield from _refused(history, "instructions-cap", "the instructions are too long")
    for start in broken_rules(history):
        long = start.valid and len(dig(start.sent, "agent.instructions") or "") > api.LONGEST_INSTRUCTIONS / 2
        if long and (start.ok or (contract.refused_as_invalid(start) and is_ordinary(history, start))):
            yield expect(start, 200)


@contract.promise("say-text-or-prompt", cites=schema("Say"))
def say_text_or_prompt(history: History) -> Iterator[Finding]:
    """A hook cannot be given both its exact words and a prompt for them."""
    return _refused(history, "say-text-or-prompt", "a `say` action has both `text` and `prompt`")


@contract.promise("unknown-agent-refused", cites=schema("CatalogAgentConfig", "name"))
def unknown_agent_refused(history: History) -> Iterator[Finding]:
    """Only an agent in the workspace's own catalogue can be launched by name."""
    return _refused(history, "unknown-agent-refused", "the workspace has no such agent")


@contract.promise(
    "capabilities-match-start", cites=[route("get", "/sessions/capabilities"), schema("ProviderCapabilities")]
)
def capabilities_match_start(history: History) -> Iterator[Finding]:
    """A session can be started on the three OpenAI providers just while they are reported as available."""
    reports = history.group(lambda each: each.caller, filter(is_sound, history.ok(CAPABILITIES)))
    denied = {
        who: told[0]
        for who, told in reports.items()
        if not any(e.get("openai_provider_available") for e in told)
    }
    for start in history.of(*STARTS):
        report = denied.get(start.caller or "")
        if report and provider_of(start.sent) in api.OPENAI and not caller_of(history, start).restaged:
            statuses = (400, 402, 403, 409, 422, 503) if start.valid else ()
            yield from refusal(start, statuses, "OpenAI is reported as unavailable", report)
    for start in history.decided(*STARTS):
        told, provider = reports.get(start.caller or "", []), provider_of(start.sent)
        offered = told and all(each.get("openai_provider_available") for each in told)
        if offered and provider in api.OPENAI and not caller_of(history, start).restaged:
            bare = start.sent == config(model={"provider": provider}) | {"sdk": start.sent.get("sdk")}
            if bare and start.valid and start.status in (400, 422) and code(start) != "version_mismatch":
                yield expect(start, 200, because=told[0])
    for report in filter(is_sound, history.ok(CAPABILITIES)):
        if staged(history, report, "openai_available") is False:
            yield expect(report, openai_provider_available=False)


@contract.promise("unknown-sdk-accepted", cites=schema("SdkInfo"))
def unknown_sdk_accepted(history: History) -> Iterator[Finding]:
    """Only the vendor's own SDKs are held to a version floor, and any other name is let in."""
    for start in (each for each in history.decided(*STARTS) if each.valid):
        name, version = start.sent["sdk"]["name"], start.sent["sdk"]["version"]
        mismatch = code(start) == "version_mismatch"
        if name in api.VENDOR_SDKS:
            floor = _version(staged(history, start, "min_sdk_version"))
            if () < _version(version) < floor and (start.ok or mismatch):
                yield expect(start, error__code="version_mismatch")
        # A package that was renamed keeps its old name on the server's list.
        elif "cosmo" not in name.lower() and (start.ok or mismatch or _is_bare_refusal(start)):
            yield expect(start, 200)


@contract.promise("refusal-starts-nothing", cites=schema("CatalogAgentConfig", "name"))
def refusal_starts_nothing(history: History) -> Iterator[Finding]:
    """The list of sessions gains nothing from a start that was refused."""
    refused = (each for each in history.of(*STARTS) if each.refused and _is_routed(each))
    return (finding for finding, _ in left_no_session(history, refused))


def _is_routed(start: Exchange) -> bool:
    return start.operation == START or start.status not in api.NO_ROUTE


def _is_bare_refusal(start: Exchange) -> bool:
    """Whether a config with nothing in it but the SDK's name was refused as invalid."""
    return start.sent.keys() == {"type", "sdk"} and contract.refused_as_invalid(start)


def _refused(history: History, rule: str, why: str) -> Iterator[Finding]:
    """A refusal is a witness only if no other rule would explain it."""
    for start, rules in broken_rules(history).items():
        if rule in rules and _is_routed(start):
            alone = rules == {rule} and code(start) != "version_mismatch"
            yield from refusal(start, (400, 404, 409, 413, 422) if alone else (), why)


def _bad_tools(history: History, rule: str, why: str) -> Iterator[Finding]:
    for start, rules in broken_rules(history).items():
        if rule in rules and start.ok:
            yield from refusal(start, (), why)
        elif (
            rule in rules and contract.refused_as_invalid(start) and is_ordinary(history, start, but_for=rule)
        ):
            yield expect(start, 422, error__code="invalid_tool_config")


def _version(text: object) -> tuple[int, ...]:
    parts = str(text).split(".")
    return tuple(map(int, parts)) if len(parts) == 3 and all(part.isdecimal() for part in parts) else ()
