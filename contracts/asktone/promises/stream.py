"""The frames of a streamed call."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from troth.checking import Exchange, Finding, History, derived, equal, get_path, holds
from troth.patterns import Stream, events_of, joined

from ..api import EVENTS, REQUEST, STREAM
from ..contract import contract, for_each
from ..steps import ANY_STREAM, question
from ..views.boards import named_ids
from ..views.calls import MODEL_FAULTS, Result, error_codes, mode_of, results
from .failures import all_failed
from .results import id_form, one_answer_per_model, side_by_side_has_no_synthesis

BOARD_EVENTS = ("response_chunk", "response_complete")
KNOWN_EVENTS = (*BOARD_EVENTS, "synthesis_start", "synthesis_chunk", "error", "done")


stream = Stream(
    contract,
    "synthesize",
    switch="stream",
    body=lambda run, _: question(run, 2),
    faults=["synthesizer-fails", "internal-error"],
    proves=f"{ANY_STREAM} synthesis-is-default",
)
stream.only_when_asked("stream-media-type", cites=f"{REQUEST}/properties/stream")
stream.has_events("frame-names-its-type", KNOWN_EVENTS, named_in="type", cites=[STREAM, EVENTS])
stream.ends_with("done-is-last", "done", cites=f"{EVENTS}/done")
stream.survives("error-then-done", "error", "done", cites=f"{EVENTS}/error")


@derived
def _streamed_results(history: History) -> list[Result]:
    return [result for exchange, result in results(history).items() if exchange.streamed]


@contract.promise("done-is-the-result", cites=f"{EVENTS}/done")
def done_is_the_result(history: History) -> Iterator[Finding]:
    """`done` carries a result like the JSON one, and the same rules bind it."""
    ended = {exchange: None for exchange in stream.streams(history) if "done" in events_of(exchange)}
    yield from (stream.shaped(exchange, "done") for exchange in ended)
    for promise in (id_form, one_answer_per_model, side_by_side_has_no_synthesis, all_failed):
        yield from (each for each in promise(history) if not each.held and each.evidence[0] in ended)


@for_each(_streamed_results, "chunks-add-up", cites=[f"{EVENTS}/response_chunk", f"{EVENTS}/synthesis_chunk"])
def chunks_add_up(history: History, result: Result) -> Iterator[Finding]:
    """The fragments of a stream spell out each complete answer in `done`, and the synthesis too."""
    exchange = result.exchange
    # Frames give a model's id and `done` its slug, so texts can only be matched as a bag.
    texts = Counter(str(answer["text"]) for answer in result.complete if answer.get("text"))
    if texts and not _may_repeat(exchange):
        by_model = joined(exchange, "response_chunk", "delta", by="modelId")
        missing = list(texts - Counter(by_model.values()))
        yield holds(not missing, "each answer spelled by one model's chunks", missing, exchange)
    if result.synthesis is not None:
        spelled = joined(exchange, "synthesis_chunk", "delta").get("", "")
        yield equal("the synthesis chunks", spelled, result.synthesis, exchange)


@for_each(_streamed_results, "complete-ends-a-model", cites=f"{EVENTS}/response_complete")
def complete_ends_a_model(history: History, result: Result) -> Iterator[Finding]:
    """The frames of a model that succeeds end with a single `response_complete`."""
    exchange = result.exchange
    if not result.complete or _may_repeat(exchange):
        return
    by_model = defaultdict(list)
    for frame in exchange.frames:
        if frame.event in BOARD_EVENTS:
            by_model[str(get_path(frame.json, "modelId"))].append(frame.event)
    ended, due = sum("response_complete" in each for each in by_model.values()), len(result.complete)
    yield holds(ended >= due, f"{due} response_complete", str(ended), exchange, cause="missing")
    good = {str(a.get("text")) for a in result.complete} - {str(a.get("text")) for a in result.failed}
    for model, text in joined(exchange, "response_chunk", "delta", by="modelId").items():
        if text in good and "response_complete" in (events := by_model[model]):
            after = events[events.index("response_complete") + 1 :]
            yield holds(not after, "no frame of a model after its response_complete", after, exchange)


@for_each(stream.streams, "synthesis-comes-after", cites=f"{EVENTS}/synthesis_start")
def synthesis_comes_after(history: History, exchange: Exchange) -> Iterator[Finding]:
    """One `synthesis_start` divides the board's frames from the synthesizer's, in synthesis mode only."""
    events, result = events_of(exchange), results(history).get(exchange)
    merging = [event for event in events if event.startswith("synthesis_")]
    if mode_of(exchange) == "side_by_side":
        yield holds(not merging, "no synthesis frame in side_by_side", merging[:1], exchange)
    elif merging or (result and result.synthesis is not None):
        opens = merging[:1] == ["synthesis_start"] and merging.count("synthesis_start") == 1
        yield holds(opens, "one synthesis_start, before any synthesis_chunk", merging, exchange)
        if opens:
            late = [event for event in events[events.index(merging[0]) :] if event in BOARD_EVENTS]
            yield holds(not late, "no frame of the board after synthesis_start", late, exchange)


@for_each(_streamed_results, "synthesis-failure-is-announced", cites=f"{EVENTS}/error")
def synthesis_failure_is_announced(history: History, result: Result) -> Iterator[Finding]:
    """A stream whose synthesis was begun and came to nothing has an `error` frame."""
    events = events_of(result.exchange)
    if result.complete and result.synthesis is None and "synthesis_start" in events:
        yield holds("error" in events, "an error frame", "none", result.exchange)


@for_each(_streamed_results, "model-failure-is-silent", cites=f"{EVENTS}/error")
def model_failure_is_silent(history: History, result: Result) -> Iterator[Finding]:
    """A board model fails without an `error` frame."""
    exchange, codes = result.exchange, error_codes(result.exchange)
    synthesizer_cleared = mode_of(exchange) == "side_by_side" or result.synthesis is not None
    staged = bool(exchange.faults) and exchange.faults.keys() <= MODEL_FAULTS
    # Unless the failure was staged, `internal` may be about something else.
    if result.failed and (not codes or (synthesizer_cleared and (staged or "provider_error" in codes))):
        yield holds(not codes, "no error frame", codes, exchange)


def _may_repeat(exchange: Exchange) -> bool:
    """Whether two answers could have been streamed under one id."""
    named = [each.lower() for each in named_ids(exchange)]
    return not exchange.valid or len(set(named)) < len(named)
