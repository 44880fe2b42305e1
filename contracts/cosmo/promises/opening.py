import re
from collections.abc import Iterator

from troth.checking import Finding, History, get_path
from troth.patterns import breach, schema, setting

from ..api import PATIENCE, STARTS
from ..contract import contract
from ..views.configs import is_ordinary, tool_names
from ..views.conversations import ANSWERED, PROMPTS, SPEECH, Conversation, conversations
from .evidence import LIVE, live

UNGATED = {"end_call", "examine_image", "screen_locate"}


@live("config-then-ready", cites=[schema("SessionConfig"), schema("ReadyEvent")])
def config_then_ready(history: History, talk: Conversation) -> Iterator[Finding]:
    """A session opens with one `ready`, which has its id and names an agent only from the catalogue."""
    socket, start, ready = talk.exchange, talk.start, talk.ready
    if not ready:
        hindered = socket.faults or socket.failure or socket.logged or talk.first("error", "malformed")
        if start and not start.faults and not hindered and talk.heard_until - socket.started > PATIENCE:
            yield talk.holds(False, f"`ready` within {PATIENCE} s", "none")
        return
    yield talk.equal("the count of `ready`", len(talk.all("ready")), 1)
    yield talk.equal("ready.session_id", ready.get("session_id").lower(), talk.session_id)
    if talk.config:
        from_catalogue = talk.agent("type") == "catalog"
        name = talk.config["agent"]["name"] if from_catalogue else None
        yield talk.equal("ready.agent.name", ready.get("agent.name"), name)


@live("cap-only-shortens", cites=schema("SessionParams", "max_session_seconds"))
def cap_only_shortens(history: History, talk: Conversation) -> Iterator[Finding]:
    """The cap announced in `ready` is no longer than the one requested, nor than the server's own."""
    if talk.ready and (asked := get_path(talk.config, "session.max_session_seconds")):
        most = min(asked, setting(history, talk.start, "max_session_seconds").value or asked)
        cap, field = talk.ready.get("max_session_seconds"), "ready.max_session_seconds"
        yield talk.holds(cap is not None and cap <= most, f"a cap of at most {most} s", cap, cause=field)


@contract.promise(
    "unavailable-tools-reported",
    cites=[schema("ReadyEvent", "rejected_tools"), schema("WebSearchToolSpec")],
    topic=LIVE,
)
def unavailable_tools_reported(history: History) -> Iterator[Finding]:
    """A tool that cannot run here does not stop the session: `ready` names it, and it is never called."""
    for start in history.decided(*STARTS):
        lacking = set(setting(history, start, "unavailable_tools").value or ()) & set(tool_names(start.sent))
        if lacking and contract.refused_as_invalid(start) and is_ordinary(history, start):
            yield breach("a start without the tool", f"status {start.status}", start)
    for talk in conversations(history):
        if not (talk.ready and talk.config):
            continue
        gated = set(declared := tool_names(talk.config)) - UNGATED
        dropped = {each["name"] for each in talk.ready.get("rejected_tools") or ()}
        lacking = gated & set(setting(history, talk.start, "unavailable_tools").value or ())
        if lacking:
            wanted = f"{', '.join(sorted(lacking))} rejected"
            yield talk.holds(lacking <= dropped, wanted, sorted(dropped), cause="unreported")
        if dropped and len(set(declared)) == len(declared):  # or its twin may run
            calls = talk.all("tool-call", "tool-invocation", "rpc-request")
            called = {each.get("name") or each.get("method") for each in calls}
            yield talk.holds(dropped <= gated, "only declared tools that have a gate", sorted(dropped))
            yield talk.holds(not dropped & called, "no call of a rejected tool", sorted(dropped & called))


@live("greeting-once", cites=schema("InlineAgentConfig", "greeting"))
def greeting_once(history: History, talk: Conversation) -> Iterator[Finding]:
    """The agent opens a new session with its greeting, once, and otherwise waits to be spoken to."""
    if not (talk.ready and talk.config) or not (is_predictable(talk) and talk.is_whole):
        return
    greeting, prompt = talk.agent("greeting") or "", talk.first(*PROMPTS)
    unprompted = talk.between(None, prompt)
    if any(each.kind == "error" and each.get("code") != "invalid_message" for each in unprompted):
        return
    quiet = min(prompt.at if prompt else talk.heard_until, talk.heard_until) - talk.ready.at
    lines = [e.get("text") for e in unprompted if e.kind == "ASSISTANT transcript" and e.get("is_final")]
    if not greeting or get_path(talk.config, "session.experimental.resume_session_id"):
        spoke = any(each.kind in SPEECH for each in unprompted)
        if spoke or (greeting and quiet >= 1):
            yield talk.holds(not spoke, "silence until the user speaks", lines)
    elif lines and lines[0]:
        # A voice model says it, and a transcriber writes it down, so half of its words will do.
        wanted = _words(greeting)
        fits = len(wanted & _words(lines[0])) * 2 >= len(wanted)
        yield talk.holds(fits, "the greeting first", lines[0])
        yield talk.holds(lines[0] not in lines[1:], "the greeting once", lines)
    elif greeting.strip() and quiet > PATIENCE and not any(e.kind in (*SPEECH, ANSWERED) for e in unprompted):
        yield talk.holds(False, "the greeting", "silence")


def is_predictable(talk: Conversation) -> bool:
    """Whether the history shows all that may make the agent speak unasked."""
    stored = talk.agent("type") == "catalog"
    restless = talk.agent("model.idle_timeout_ms") is not None
    return bool(talk.config) and talk.is_two_sided and not (stored or restless)


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))
