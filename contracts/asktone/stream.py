"""The frames of a streamed call."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from troth.checking import Exchange, Finding, History, derived, dig, equal, holds
from troth.spec._wire import media

from .api import EVENTS, REQUEST, STATUSES
from .contract import contract
from .promises.failures import all_failed
from .promises.results import id_form, one_answer_per_model, side_by_side_has_no_synthesis
from .views.boards import named_ids
from .views.calls import MODEL_FAULTS, Result, error_codes, events_of, mode_of, results

BOARD_EVENTS = ("response_chunk", "response_complete")
KNOWN_EVENTS = (*BOARD_EVENTS, "synthesis_start", "synthesis_chunk", "error", "done")


@contract.promise("stream-media-type", cites=f"{REQUEST}/properties/stream")
def stream_media_type(history: History) -> Iterator[Finding]:
    """A result comes as server-sent events if `stream` is true, and as JSON if it is not."""
    for exchange in history.of("synthesize"):
        if exchange.ok and exchange.valid and (exchange.media_type or history.complete):
            due = media.EVENT_STREAM if dig(exchange.sent, "stream") else media.JSON
            yield equal("the media type", exchange.media_type, due, exchange)


@contract.promise("frame-names-its-type", cites=[f"{STATUSES}/200/content/text~1event-stream", EVENTS])
def frame_names_its_type(history: History) -> Iterator[Finding]:
    """A frame is one of the six events, and its JSON has that event's fields and its name as `type`."""
    for exchange in _streams(history):
        for event, named in dict.fromkeys(
            (each.event, str(dig(each.json, "type"))) for each in exchange.frames
        ):
            if event not in KNOWN_EVENTS:
                yield holds(False, "a documented event", event, exchange)
            elif named != event:
                yield equal(f"<{event}>.type", named, event, exchange)
        yield _shaped(exchange, *KNOWN_EVENTS)


@contract.promise("done-is-last", cites=f"{EVENTS}/done")
def done_is_last(history: History) -> Iterator[Finding]:
    """A stream ends with its only `done`, and is then closed."""
    for exchange in history.of("synthesize"):
        events = events_of(exchange) if exchange.ok else []
        if "done" in events:
            after = events[events.index("done") + 1 :]
            yield holds(not after, "no frame after done", after, exchange)
            if exchange.failure == "timeout" and not exchange.faults:
                yield holds(False, "the stream closes after done", "it stayed open", exchange)
        elif exchange.ok and exchange.streamed and not exchange.failure and (events or history.complete):
            yield holds(False, "done as the last frame", events[-1:], exchange)


@contract.promise("done-is-the-result", cites=f"{EVENTS}/done")
def done_is_the_result(history: History) -> Iterator[Finding]:
    """`done` carries a result like the JSON one, and the same rules bind it."""
    ended = {exchange: None for exchange in _streams(history) if "done" in events_of(exchange)}
    yield from (_shaped(exchange, "done") for exchange in ended)
    for promise in (
        (id_form, one_answer_per_model, side_by_side_has_no_synthesis, all_failed) if ended else ()
    ):
        yield from (each for each in promise(history) if not each.held and each.evidence[0] in ended)


@contract.promise("chunks-add-up", cites=[f"{EVENTS}/response_chunk", f"{EVENTS}/synthesis_chunk"])
def chunks_add_up(history: History) -> Iterator[Finding]:
    """The fragments of a stream spell out each complete answer in `done`, and the synthesis too."""
    for result in _streamed_results(history):
        exchange = result.exchange
        # Frames give a model's id and `done` its slug, so texts can only be matched as a bag.
        texts = Counter(str(answer["text"]) for answer in result.complete if answer.get("text"))
        if texts and not _may_repeat(exchange):
            missing = list(texts - Counter(_spelled(exchange).values()))
            yield holds(not missing, "each answer spelled by one model's chunks", missing, exchange)
        if result.synthesis is not None:
            deltas = (dig(each.json, "delta") for each in exchange.frames if each.event == "synthesis_chunk")
            yield equal("the synthesis chunks", "".join(map(str, deltas)), result.synthesis, exchange)


@contract.promise("complete-ends-a-model", cites=f"{EVENTS}/response_complete")
def complete_ends_a_model(history: History) -> Iterator[Finding]:
    """The frames of a model that succeeds end with a single `response_complete`."""
    for result in _streamed_results(history):
        exchange = result.exchange
        if not result.complete or _may_repeat(exchange):
            continue
        by_model = defaultdict(list)
        for frame in exchange.frames:
            if frame.event in BOARD_EVENTS:
                by_model[str(dig(frame.json, "modelId"))].append(frame.event)
        ended, due = sum("response_complete" in each for each in by_model.values()), len(result.complete)
        yield holds(
            ended >= due, f"response_complete for {due} models", f"for {ended}", exchange, cause="missing"
        )
        good = {str(a.get("text")) for a in result.complete} - {str(a.get("text")) for a in result.failed}
        for model, text in _spelled(exchange).items():
            if text in good and "response_complete" in (events := by_model[model]):
                after = events[events.index("response_complete") + 1 :]
                yield holds(not after, "no frame of a model after its response_complete", after, exchange)


@contract.promise("synthesis-comes-after", cites=f"{EVENTS}/synthesis_start")
def synthesis_comes_after(history: History) -> Iterator[Finding]:
    """One `synthesis_start` divides the board's frames from the synthesizer's, in synthesis mode only."""
    for exchange in _streams(history):
        events, result = events_of(exchange), results(history).get(exchange)
        merging = [event for event in events if event.startswith("synthesis_")]
        if mode_of(exchange) == "side_by_side":
            yield holds(not merging, "no synthesis frame in side_by_side", merging[:1], exchange)
        elif merging or (result and result.synthesis is not None):
            opens = merging[:1] == ["synthesis_start"] and merging.count("synthesis_start") == 1
            yield holds(opens, "one synthesis_start, before any synthesis_chunk", merging, exchange)
            late = (
                [event for event in events[events.index(merging[0]) :] if event in BOARD_EVENTS]
                if opens
                else []
            )
            yield holds(not late, "no frame of the board after synthesis_start", late, exchange)


@contract.promise("error-then-done", cites=f"{EVENTS}/error")
def error_then_done(history: History) -> Iterator[Finding]:
    """An `error` frame is not the end: `done` follows it."""
    for exchange in _streams(history):
        if "error" in (events := events_of(exchange)) and not exchange.failure:
            yield equal("the last frame", events[-1], "done", exchange)
    for exchange in history.of("synthesize"):
        # The general promises excuse whatever follows a fault, but these two must not cut a stream.
        staged = exchange.faults and exchange.faults.keys() <= {"synthesizer-fails", "internal-error"}
        if staged and exchange.ok and exchange.streamed and exchange.failure == "dropped":
            yield holds("done" in events_of(exchange), "done after the failure", "a dropped stream", exchange)


@contract.promise("synthesis-failure-is-announced", cites=f"{EVENTS}/error")
def synthesis_failure_is_announced(history: History) -> Iterator[Finding]:
    """A stream whose synthesis was begun and came to nothing has an `error` frame."""
    for result in _streamed_results(history):
        events = events_of(result.exchange)
        if result.complete and result.synthesis is None and "synthesis_start" in events:
            yield holds("error" in events, "an error frame", "none", result.exchange)


@contract.promise("model-failure-is-silent", cites=f"{EVENTS}/error")
def model_failure_is_silent(history: History) -> Iterator[Finding]:
    """A board model fails without an `error` frame."""
    for result in _streamed_results(history):
        exchange, codes = result.exchange, error_codes(result.exchange)
        synthesizer_cleared = mode_of(exchange) == "side_by_side" or result.synthesis is not None
        staged = bool(exchange.faults) and exchange.faults.keys() <= MODEL_FAULTS
        # Unless the failure was staged, `internal` may be about something else.
        if result.failed and (not codes or (synthesizer_cleared and (staged or "provider_error" in codes))):
            yield holds(not codes, "no error frame", codes, exchange)


@derived
def _streams(history: History) -> list[Exchange]:
    return [each for each in history.of("synthesize") if each.ok and each.frames]


@derived
def _streamed_results(history: History) -> list[Result]:
    return [result for exchange, result in results(history).items() if exchange.streamed]


def _shaped(exchange: Exchange, *events: str) -> Finding:
    places = [f"<{event}>" for event in events]
    flaws = [str(each) for each in exchange.problems if each.field and each.field[0] in places]
    return holds(not flaws, "the fields of the event", "; ".join(flaws), exchange)


def _spelled(exchange: Exchange) -> dict[str, str]:
    """The text that each model's chunks make."""
    deltas = defaultdict(list)
    for frame in exchange.frames:
        if frame.event == "response_chunk":
            deltas[str(dig(frame.json, "modelId"))].append(str(dig(frame.json, "delta")))
    return {model: "".join(parts) for model, parts in deltas.items()}


def _may_repeat(exchange: Exchange) -> bool:
    """Whether two answers could have been streamed under one id."""
    named = [each.lower() for each in named_ids(exchange)]
    return not exchange.valid or len(set(named)) < len(named)
