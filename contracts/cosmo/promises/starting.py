from collections.abc import Iterator

from troth.checking import Exchange, Finding, History, expect, get_path
from troth.patterns import Pattern, breach, expect_refusal, schema, setting

from .. import api
from ..api import CAPABILITIES, GET, START, STARTS, code, route
from ..contract import contract, for_each
from ..payloads import config
from ..views.callers import caller_of
from ..views.configs import MALFORMED_TOOL, broken_rules, is_ordinary, provider_of, tool_names
from ..views.sessions import Session, is_sound, sessions
from .evidence import left_no_session


@contract.promise(
    "start-reads-back", cites=[route("post", "/realtime/session/start"), schema("SessionRecord")]
)
def start_reads_back(history: History) -> Iterator[Finding]:
    """Each start makes a session of its own, whose record is active and has no end while it runs."""
    for start in filter(is_sound, history.ok(*STARTS)):
        session = sessions(history)[start.json["session_id"].lower()]
        resumed = get_path(start.sent, "session.experimental.resume_session_id") or not start.request_seen
        if session.made is not start and not resumed:
            yield breach("a new id", session.id, start, session.made, field="session_id")
        if session.made is not start:
            continue
        for read in session.sent(GET):
            if is_sound(read) and (read.json["status"] == "active" or session.is_running(read)):
                yield expect(read, because=start, status="active", ended_at=None)
            elif read.status == 404 and not read.faults and session.is_there(caller_of(history, read), read):
                yield expect(read, 200, because=start)


@for_each(
    sessions,
    "provider-reads-back",
    cites=[schema("InlineAgentConfig", "model"), schema("SessionUsage", "provider")],
)
def provider_reads_back(history: History, session: Session) -> Iterator[Finding]:
    """A session runs on the provider that its model block names, and never quietly on another."""
    if session.start and (asked := get_path(session.start.sent, "agent.model.provider")):
        for shown in (each for each in session.states if each.get("provider")):
            yield shown.equal("provider", asked, session.start)


@contract.promise("reserved-tools-refused", cites=[schema("CatalogToolSpec"), schema("ServerToolSpec")])
def reserved_tools_refused(history: History) -> Iterator[Finding]:
    """A start that declares a `catalog` or `server` tool fails with 422 `invalid_tool_config`."""
    for start in _breaking(history, "reserved-tools-refused"):
        if start.ok or _is_refused_for(history, start, "reserved-tools-refused"):
            yield expect(start, 422, error__code="invalid_tool_config")


@contract.promise(
    MALFORMED_TOOL, cites=[schema("ReadyEvent", "rejected_tools"), schema("ClientToolSpec", "parameters")]
)
def malformed_tools_refused(history: History) -> Iterator[Finding]:
    """A client tool with a taken name or a bad schema gets 422, or is dropped and named in `ready`."""
    # The document says both.
    for start in _breaking(history, MALFORMED_TOOL):
        talk = sessions(history)[start.json["session_id"].lower()].talk if is_sound(start) else None
        if _is_refused_for(history, start, MALFORMED_TOOL):
            yield expect(start, 422, error__code="invalid_tool_config")
        elif talk and talk.ready:
            dropped = [each["name"] for each in talk.ready.get("rejected_tools") or ()]
            named = set(dropped) & set(tool_names(start.sent))
            yield talk.holds(named, "the tool in rejected_tools", dropped)


def _breaking(history: History, rule: str) -> Iterator[Exchange]:
    return (start for start, rules in broken_rules(history).items() if rule in rules and _is_routed(start))


def _is_routed(start: Exchange) -> bool:
    return start.operation == START or start.status not in api.NO_ROUTE


def _is_refused_for(history: History, start: Exchange, rule: str) -> bool:
    return contract.refused_as_invalid(start) and is_ordinary(history, start, but_for=rule)


def _refuse(rule: str, sentence: str, *cites: str) -> None:
    """Promise that a start which breaks a rule is refused. That is a witness only if it breaks no other."""

    def judge(history: History) -> Iterator[Finding]:
        for start in _breaking(history, rule):
            alone = broken_rules(history)[start] == {rule} and code(start) != "version_mismatch"
            statuses = (400, 404, 409, 413, 422) if alone else ()
            yield from expect_refusal(start, statuses, "it breaks this rule")

    Pattern(contract).add_promise(rule, judge, sentence, cites, says="")


_refuse(
    "detector-fits-provider",
    "A start cannot name a turn detector that its provider does not run.",
    schema("TurnDetectionMode"),
    schema("GrokModel", "turn_detection"),
)
_refuse(
    "knobs-fit-detector",
    "A start cannot choose one turn detector and tune another.",
    schema("GeminiModel"),
    schema("OpenAIModel"),
)
_refuse(
    "model-fits-provider",
    "A start cannot name a model that does not exist, or one that another provider makes.",
    schema("InlineAgentConfig", "model"),
    schema("GeminiModel", "model_id"),
    schema("OpenAILiveModel", "responses_model"),
)
_refuse(
    "delegation-excludes-tools",
    "An agent that delegates cannot also have tools.",
    schema("OpenAILiveModel", "delegation"),
)
_refuse("say-text-or-prompt", "A hook cannot have both its exact words and a prompt.", schema("Say"))
_refuse(
    "unknown-agent-refused",
    "Only the workspace's own agents can be launched.",
    schema("CatalogAgentConfig", "name"),
)


@contract.promise("instructions-cap", cites=schema("InlineAgentConfig", "instructions"))
def instructions_cap(history: History) -> Iterator[Finding]:
    """Instructions may run to 131,072 characters and no further."""
    for start in broken_rules(history):
        length = len(get_path(start.sent, "agent.instructions") or "") if start.valid else 0
        if length > api.LONGEST_INSTRUCTIONS / 2 and (start.ok or _is_refused_for(history, start, "")):
            yield expect(start, 200)


_refuse("instructions-cap", "")


@contract.promise(
    "capabilities-match-start", cites=[route("get", "/sessions/capabilities"), schema("ProviderCapabilities")]
)
def capabilities_match_start(history: History) -> Iterator[Finding]:
    """A session can be started on the three OpenAI providers just while they are reported as available."""
    reports = history.group(lambda each: each.caller, filter(is_sound, history.ok(CAPABILITIES)))
    for start in history.of(*STARTS):
        told, provider = reports.get(start.caller or "", []), provider_of(start.sent)
        if provider not in api.OPENAI or caller_of(history, start).restaged:
            continue
        available = {bool(each.get("openai_provider_available")) for each in told}
        if available == {False}:
            statuses = (400, 402, 403, 409, 422, 503) if start.valid else ()
            yield from expect_refusal(start, statuses, "OpenAI is reported as unavailable", told[0])
        elif available == {True} and start.valid and start.status in (400, 422) and not start.faults:
            bare = start.sent == config(model={"provider": provider}) | {"sdk": start.sent.get("sdk")}
            if bare and code(start) != "version_mismatch":
                yield expect(start, 200, because=told[0])
    for report in filter(is_sound, history.ok(CAPABILITIES)):
        if setting(history, report, "openai_available").value is False:
            yield expect(report, openai_provider_available=False)


@contract.promise("unknown-sdk-accepted", cites=schema("SdkInfo"))
def unknown_sdk_accepted(history: History) -> Iterator[Finding]:
    """Only the vendor's own SDKs are held to a version floor, and any other name is let in."""
    for start in (each for each in history.decided(*STARTS) if each.valid):
        name, version = start.sent["sdk"]["name"], start.sent["sdk"]["version"]
        mismatch = code(start) == "version_mismatch"
        if name in api.VENDOR_SDKS:
            floor = _version(setting(history, start, "min_sdk_version").value)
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


def _is_bare_refusal(start: Exchange) -> bool:
    """Whether a config with nothing in it but the SDK's name was refused as invalid."""
    return start.sent.keys() == {"type", "sdk"} and contract.refused_as_invalid(start)


def _version(text: object) -> tuple[int, ...]:
    parts = str(text).split(".")
    return tuple(map(int, parts)) if len(parts) == 3 and all(part.isdecimal() for part in parts) else ()
