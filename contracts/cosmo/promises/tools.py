from collections import defaultdict
from collections.abc import Iterator

from troth.checking import Finding, History, get_path
from troth.patterns import Event, schema
from troth.spec import decode_json_or_none

from ..views.configs import tool_names, tools_of
from ..views.conversations import PROMPTS, Conversation, squeezed
from .evidence import live
from .turns import UPSETS, answer_to

TRIPLE = ["tool-call", "tool-dispatch-started", "tool-result"]


@live("server-tool-triple", cites=schema("ToolCallEvent"))
def server_tool_triple(history: History, talk: Conversation) -> Iterator[Finding]:
    """A server tool is announced, dispatched and finished, in that order and under one id."""
    calls: dict[str, list[Event]] = defaultdict(list)
    if talk.is_whole and not talk.first("malformed"):
        for event in talk.all(*TRIPLE):
            calls[event.get("tool_call_id")].append(event)
    # A client's tool may be reported with some of the same events.
    by_client = {each.get("tool_call_id") for each in talk.all("tool-invocation")}
    for name, events in calls.items():
        kinds = [each.kind for each in events]
        under_way = kinds == TRIPLE[: len(kinds)] != TRIPLE
        abandoned = talk.is_overdue(events[-1]) and not talk.first(*UPSETS, *PROMPTS, after=events[0])
        if name not in by_client and (abandoned or not under_way):
            yield talk.equal("the events of a tool call", kinds, TRIPLE)
            if kinds == TRIPLE:
                yield talk.equal("the dispatched tool", events[1].get("name"), events[0].get("name"))


@live("only-declared-tools-invoked", cites=schema("ToolInvocationEvent"))
def only_declared_tools_invoked(history: History, talk: Conversation) -> Iterator[Finding]:
    """The client is asked to run only the tools that it declared, with arguments that their schemas allow."""
    declared = {
        tool["name"]: tool["parameters"] for tool in tools_of(talk.config) if tool["kind"] == "client"
    }
    if not talk.config:
        return
    for event in talk.all("tool-invocation", "rpc-request"):
        name = event.get("name" if event.kind == "tool-invocation" else "method")
        if name == "screen_capture" and "screen_locate" in tool_names(talk.config):
            continue
        yield talk.holds(name in declared, "a declared tool", name)
        by_rpc = event.kind == "rpc-request"
        given = decode_json_or_none(event.get("payload")) if by_rpc else event.get("args")
        fit = history.spec.schemas.compile(declared[name], None) if name in declared else None
        if fit and given is not None:
            yield talk.holds(fit.is_valid(given), f"arguments that fit {name}", given, cause="arguments")


@live("delegation-round-trip", cites=[schema("DelegationCreatedEvent"), schema("DelegationAppend")])
def delegation_round_trip(history: History, talk: Conversation) -> Iterator[Finding]:
    """Only an agent that delegates hands work off, and it voices the commentary but not the thinking."""
    handed = {each.get("delegation_id") for each in talk.all("delegation-created")}
    # A stored agent's model is not shown.
    known = talk.config and talk.agent("type") != "catalog"
    if handed and known and talk.agent("model.delegation") not in ("client", "cosmo"):
        yield talk.holds(False, "no hand-off to the client", "delegation-created")
    for append in talk.all("delegation-append"):
        if append.get("delegation_id") not in handed:
            continue
        if append.get("channel") == "commentary":
            yield from answer_to(talk, append)
        elif append.get("channel") == "thinking" and len(thought := squeezed(append.get("content"))) >= 20:
            # The agent may go on talking meanwhile, so only the very words count against it.
            said = talk.between(append, talk.first(*PROMPTS, after=append))
            leaked = any(thought in squeezed(e.get("text")) for e in said if e.kind == "ASSISTANT transcript")
            if leaked or talk.quiet_after(append)[0] >= 1:
                yield talk.holds(not leaked, "thinking that is not spoken", append.get("content"))


@live("session-state-is-whole", cites=schema("SessionStateWriteEvent"))
def session_state_is_whole(history: History, talk: Conversation) -> Iterator[Finding]:
    """A state event carries the whole state and not only the change, and its `stage` is the state's own."""
    known: set[str] = set()
    for event in talk.all("cosmo.session-state"):
        if (state := event.get("state")) is None:
            continue
        if isinstance(stage := get_path(state, "stage"), str | None):
            yield talk.equal("stage", event.get("stage"), stage)
        if (touched := event.get("updated_keys")) is not None and (untouched := known - set(touched)):
            lost = sorted(untouched - state.keys())
            yield talk.holds(not lost, "the keys that the write did not touch", f"no {', '.join(lost)}")
        known = set(state)
