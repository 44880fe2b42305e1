import re
from collections.abc import Iterator

from troth.checking import Finding, History, dig, equal, holds

from ..api import PATIENCE, STARTS, schema
from ..contract import contract
from ..views.configs import is_ordinary, tool_names
from ..views.conversations import ANSWERED, PROMPTS, SPEECH, Conversation, conversations
from ..views.staging import staged

LIVE = "Live protocol"
UNGATED = {"end_call", "examine_image", "screen_locate"}


@contract.promise("config-then-ready", cites=[schema("SessionConfig"), schema("ReadyEvent")], topic=LIVE)
def config_then_ready(history: History) -> Iterator[Finding]:
    """A session opens with one `ready`, which has its id and names an agent only from the catalogue."""
    for talk in conversations(history):
        socket, start, ready = talk.exchange, talk.start, talk.ready
        if not ready:
            hindered = socket.faults or socket.failure or socket.logged or talk.first("error", "malformed")
            if start and not start.faults and not hindered and talk.heard_until - socket.started > PATIENCE:
                yield holds(False, f"`ready` within {PATIENCE} s", "none", socket, start)
            continue
        yield equal("the count of `ready`", len(talk.all("ready")), 1, socket)
        yield equal("ready.session_id", ready.get("session_id").lower(), talk.session_id, socket, start)
        if talk.config:
            from_catalogue = dig(talk.config, "agent.type") == "catalog"
            name = talk.config["agent"]["name"] if from_catalogue else None
            yield equal("ready.agent.name", ready.get("agent.name"), name, socket, start)


@contract.promise("cap-only-shortens", cites=schema("SessionParams", "max_session_seconds"), topic=LIVE)
def cap_only_shortens(history: History) -> Iterator[Finding]:
    """The cap announced in `ready` is no longer than the one requested, nor than the server's own."""
    for talk in conversations(history):
        if talk.ready and (asked := dig(talk.config, "session.max_session_seconds")):
            most = min(asked, staged(history, talk.start, "max_session_seconds") or asked)
            cap, field = talk.ready.get("max_session_seconds"), "ready.max_session_seconds"
            yield holds(
                cap is not None and cap <= most,
                f"a cap of at most {most} s",
                cap,
                talk.exchange,
                talk.start,
                field=field,
            )


@contract.promise(
    "unavailable-tools-reported",
    cites=[schema("ReadyEvent", "rejected_tools"), schema("WebSearchToolSpec")],
    topic=LIVE,
)
def unavailable_tools_reported(history: History) -> Iterator[Finding]:
    """A tool that cannot run here does not stop the session: `ready` names it, and it is never called."""
    for start in history.decided(*STARTS):
        lacking = set(staged(history, start, "unavailable_tools") or ()) & set(tool_names(start.sent))
        if lacking and contract.refused_as_invalid(start) and is_ordinary(history, start):
            yield holds(False, "a start without the tool", f"status {start.status}", start)
    for talk in conversations(history):
        if not (talk.ready and talk.config):
            continue
        gated = set(tool_names(talk.config)) - UNGATED
        dropped = {each["name"] for each in talk.ready.get("rejected_tools") or ()}
        lacking = gated & set(staged(history, talk.start, "unavailable_tools") or ())
        evidence = talk.exchange, talk.start
        if lacking:
            yield holds(
                lacking <= dropped,
                f"{', '.join(sorted(lacking))} rejected",
                sorted(dropped),
                *evidence,
                cause="unreported",
            )
        if dropped:
            called = {
                e.get("name") or e.get("method")
                for e in talk.all("tool-call", "tool-invocation", "rpc-request")
            }
            yield holds(dropped <= gated, "only declared tools that have a gate", sorted(dropped), *evidence)
            yield holds(
                not dropped & called, "no call of a rejected tool", sorted(dropped & called), *evidence
            )


@contract.promise("greeting-once", cites=schema("InlineAgentConfig", "greeting"), topic=LIVE)
def greeting_once(history: History) -> Iterator[Finding]:
    """The agent opens a new session with its greeting, once, and otherwise waits to be spoken to."""
    for talk in conversations(history):
        if not (talk.ready and talk.config) or not is_predictable(talk):
            continue
        greeting, prompt = dig(talk.config, "agent.greeting") or "", talk.first(*PROMPTS)
        unprompted = talk.events[: prompt.place if prompt else None]
        if any(each.kind == "error" and each.get("code") != "invalid_message" for each in unprompted):
            continue
        quiet = min(prompt.at if prompt else talk.heard_until, talk.heard_until) - talk.ready.at
        lines = [e.get("text") for e in unprompted if e.kind == "ASSISTANT transcript" and e.get("is_final")]
        evidence = talk.exchange, talk.start
        if not greeting or dig(talk.config, "session.experimental.resume_session_id"):
            spoke = any(each.kind in SPEECH for each in unprompted)
            if spoke or (greeting and quiet >= 1):
                yield holds(not spoke, "silence until the user speaks", lines, *evidence)
        elif lines and lines[0]:
            # A voice model says it, and a transcriber writes it down, so half of its words will do.
            wanted = _words(greeting)
            fits = len(wanted & _words(lines[0])) * 2 >= len(wanted)
            yield holds(fits, "the greeting first", lines[0], *evidence)
            yield holds(lines[0] not in lines[1:], "the greeting once", lines, *evidence)
        elif (
            greeting.strip()
            and quiet > PATIENCE
            and not any(e.kind in (*SPEECH, ANSWERED) for e in unprompted)
        ):
            yield holds(False, "the greeting", "silence", *evidence)


def is_predictable(talk: Conversation) -> bool:
    """Whether the history shows all that may make the agent speak unasked."""
    stored = dig(talk.config, "agent.type") == "catalog"
    return (
        bool(talk.config)
        and talk.is_two_sided
        and not stored
        and dig(talk.config, "agent.model.idle_timeout_ms") is None
    )


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))
