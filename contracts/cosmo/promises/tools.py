from collections import defaultdict
from collections.abc import Iterator

from troth._json import decode_or_none
from troth.checking import Finding, History, dig, equal, holds

from ..api import schema
from ..contract import contract
from ..views.configs import tool_names, tools_of
from ..views.conversations import PROMPTS, Event, conversations, squeezed
from .opening import LIVE
from .turns import UPSETS, answer_to

TRIPLE = ["tool-call", "tool-dispatch-started", "tool-result"]


@contract.promise("server-tool-triple", cites=schema("ToolCallEvent"), topic=LIVE)
def server_tool_triple(history: History) -> Iterator[Finding]:
    """A server tool is announced, dispatched and finished, in that order and under one id."""
    for talk in conversations(history):
        calls: dict[str, list[Event]] = defaultdict(list)
        for event in talk.all(*TRIPLE) if talk.is_whole and not talk.first("malformed") else ():
            calls[event.get("tool_call_id")].append(event)
        # A client's tool may be reported with some of the same events.
        by_client = {each.get("tool_call_id") for each in talk.all("tool-invocation")}
        for name, events in calls.items():
            kinds = [each.kind for each in events]
            under_way = kinds == TRIPLE[: len(kinds)] != TRIPLE
            abandoned = talk.is_overdue(events[-1]) and not talk.first(*UPSETS, *PROMPTS, after=events[0])
            if name not in by_client and (abandoned or not under_way):
                yield equal("the events of a tool call", kinds, TRIPLE, talk.exchange)
                if kinds == TRIPLE:
                    yield equal(
                        "the dispatched tool", events[1].get("name"), events[0].get("name"), talk.exchange
                    )


@contract.promise("only-declared-tools-invoked", cites=schema("ToolInvocationEvent"), topic=LIVE)
def only_declared_tools_invoked(history: History) -> Iterator[Finding]:
    """The client is asked to run only the tools that it declared, with arguments that their schemas allow."""
    for talk in conversations(history):
        declared = {
            tool["name"]: tool["parameters"] for tool in tools_of(talk.config) if tool["kind"] == "client"
        }
        for event in talk.all("tool-invocation", "rpc-request") if talk.config else ():
            name = event.get("name" if event.kind == "tool-invocation" else "method")
            if name == "screen_capture" and "screen_locate" in tool_names(talk.config):
                continue
            yield holds(name in declared, "a declared tool", name, talk.exchange, talk.start)
            given = (
                event.get("args") if event.kind == "tool-invocation" else decode_or_none(event.get("payload"))
            )
            if (
                given is not None
                and name in declared
                and (fit := history.spec.schemas.compile(declared[name], None))
            ):
                yield holds(
                    fit.is_valid(given),
                    f"arguments that fit {name}",
                    given,
                    talk.exchange,
                    talk.start,
                    cause="arguments",
                )


@contract.promise(
    "delegation-round-trip", cites=[schema("DelegationCreatedEvent"), schema("DelegationAppend")], topic=LIVE
)
def delegation_round_trip(history: History) -> Iterator[Finding]:
    """Only an agent that delegates hands work off, and it voices the commentary but not the thinking."""
    for talk in conversations(history):
        handed = {each.get("delegation_id") for each in talk.all("delegation-created")}
        # A stored agent's model is not shown.
        known = talk.config and dig(talk.config, "agent.type") != "catalog"
        if handed and known and dig(talk.config, "agent.model.delegation") not in ("client", "cosmo"):
            yield holds(False, "no hand-off to the client", "delegation-created", talk.exchange, talk.start)
        for append in talk.all("delegation-append"):
            if append.get("delegation_id") not in handed:
                continue
            if append.get("channel") == "commentary":
                yield from answer_to(talk, append)
            elif (
                append.get("channel") == "thinking" and len(thought := squeezed(append.get("content"))) >= 20
            ):
                # The agent may go on talking meanwhile, so only the very words count against it.
                prompt = talk.first(*PROMPTS, after=append)
                said = talk.events[append.place : prompt.place if prompt else None]
                leaked = any(
                    thought in squeezed(e.get("text")) for e in said if e.kind == "ASSISTANT transcript"
                )
                if leaked or talk.quiet_after(append)[0] >= 1:
                    yield holds(
                        not leaked, "thinking that is not spoken", append.get("content"), talk.exchange
                    )


@contract.promise("session-state-is-whole", cites=schema("SessionStateWriteEvent"), topic=LIVE)
def session_state_is_whole(history: History) -> Iterator[Finding]:
    """A state event carries the whole state and not only the change, and its `stage` is the state's own."""
    for talk in conversations(history):
        known: set[str] = set()
        for event in talk.all("cosmo.session-state"):
            if (state := event.get("state")) is None:
                continue
            if isinstance(stage := dig(state, "stage"), str | None):
                yield equal("stage", event.get("stage"), stage, talk.exchange)
            if (touched := event.get("updated_keys")) is not None and (untouched := known - set(touched)):
                lost = sorted(untouched - state.keys())
                yield holds(
                    not lost, "the keys that the write did not touch", f"no {', '.join(lost)}", talk.exchange
                )
            known = set(state)
