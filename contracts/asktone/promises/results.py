"""What a call returns, and which calls are refused."""

import re
from collections.abc import Iterator
from uuid import UUID

from troth.checking import Exchange, Finding, History, equal, expect, get_path, holds, witness
from troth.patterns import breach, events_of, repeats
from troth.spec import Json

from ..api import OPERATION, REQUEST, RESULT, STATUSES
from ..contract import LONGEST_CALL, contract, for_each
from ..views.boards import board_of, must_run
from ..views.calls import Result, mode_of, question_of, results, verdicts_on_input

ID_FORM = re.compile(r"apiv1:[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
FIELDS = {"prompt", "models", "mode", "stream"}
LONGEST_PROMPT = 100_000
NO_ACCIDENT = 3  # calls in a row with no synthesis


@contract.promise("id-form", cites=f"{RESULT}/id")
def id_form(history: History) -> Iterator[Finding]:
    """Every call gets an id of its own, written as `apiv1:` followed by a UUID."""
    for exchange, result in results(history).items():
        formed = ID_FORM.fullmatch(str(result.id))
        yield holds(formed, "apiv1: and a UUID", result.id, exchange, field="id")
    for first, later in repeats(results(history).values(), lambda result: str(result.id)):
        yield breach("an id that no other call has", later.id, later, first, cause="repeated")


@for_each(results, "one-answer-per-model", cites=[f"{RESULT}/responses", f"{REQUEST}/properties/models"])
def one_answer_per_model(history: History, result: Result) -> Iterator[Finding]:
    """Each enabled model on the board answers once, and the default board is all of them."""
    if result.exchange.valid:
        yield _fits_board(history, result)


@for_each(verdicts_on_input, "unknown-ids-dropped", cites=f"{REQUEST}/properties/models")
def unknown_ids_dropped(history: History, exchange: Exchange) -> Iterator[Finding]:
    """A board goes on without the ids that name no enabled model, and gets 400 if that empties it."""
    if not exchange.valid or not (board := board_of(history, exchange)).dropped:
        return
    if board.most == 0:
        yield expect(exchange, 400)
    elif result := results(history).get(exchange):
        yield _fits_board(history, result)
    elif exchange.refused and must_run(history, exchange):
        yield expect(exchange, 200)


@contract.promise("synthesis-is-default", cites=[f"{REQUEST}/properties/mode", f"{RESULT}/synthesis"])
def synthesis_is_default(history: History) -> Iterator[Finding]:
    """A call that names no mode has its answers merged, unless the work fails."""
    answered = [each for each in results(history).values() if each.complete and each.exchange.valid]
    merged = [each.exchange for each in answered if each.synthesis is not None]
    unexplained = []
    for result in answered:
        exchange = result.exchange
        if "mode" in exchange.sent or exchange.faults or "error" in events_of(exchange):
            continue
        if result.synthesis is not None or exchange.streamed:
            yield holds(result.synthesis is not None, "a synthesis", None, exchange, field="synthesis")
        else:
            unexplained.append(exchange)
    # JSON does not say that the synthesizer failed. Here it works whenever it is asked for by name.
    never = merged and all("mode" in each.sent or each.streamed for each in merged)
    if history.complete and never and len(unexplained) >= NO_ACCIDENT:
        yield breach("a synthesis", None, *unexplained[:NO_ACCIDENT], merged[-1], field="synthesis")


@for_each(results, "side-by-side-has-no-synthesis", cites=f"{REQUEST}/properties/mode")
def side_by_side_has_no_synthesis(history: History, result: Result) -> Iterator[Finding]:
    """Answers that were asked for side by side come with a null `synthesis`."""
    if mode_of(result.exchange) == "side_by_side":
        yield equal("synthesis", result.synthesis, None, result.exchange)


@contract.promise("unknown-fields-ignored", cites=f"{REQUEST}/description")
def unknown_fields_ignored(history: History) -> Iterator[Finding]:
    """A request with fields that the document does not name is treated as if it had none."""
    calls = [each for each in verdicts_on_input(history) if must_run(history, each)]
    plain = {_known_part(each): each for each in calls if each.ok and each.sent.keys() <= FIELDS}
    for exchange in calls:
        twin = plain.get(_known_part(exchange))
        if exchange.sent.keys() <= FIELDS:
            continue
        yield expect(exchange, 200, because=twin)
        if twin and (ours := results(history).get(exchange)) and (theirs := results(history).get(twin)):
            yield equal("the reply's outline", _outline(ours), _outline(theirs), exchange, twin)


@for_each(verdicts_on_input, "prompt-bounds", cites=f"{REQUEST}/properties/prompt")
def prompt_bounds(history: History, exchange: Exchange) -> Iterator[Finding]:
    """A prompt may have from 1 to 100,000 characters, and any other length gets 400."""
    if not isinstance(prompt := get_path(exchange.sent, "prompt"), str):
        return
    if not 1 <= len(prompt) <= LONGEST_PROMPT:
        yield expect(exchange, 400)
    elif len(prompt) in (1, LONGEST_PROMPT) and must_run(history, exchange):
        yield expect(exchange, 200)


@for_each(verdicts_on_input, "bad-board-refused", cites=f"{STATUSES}/400")
def bad_board_refused(history: History, exchange: Exchange) -> Iterator[Finding]:
    """Broken JSON, an unsupported mode, or a board that is not 1 to 3 UUIDs gets 400, never a stream."""
    if flaw := _flaw(exchange):
        yield expect(exchange, 400, error__code="invalid")._replace(cause=flaw)


@contract.promise("bounded-duration", cites=f"{OPERATION}/description")
def bounded_duration(history: History) -> Iterator[Finding]:
    """No call outlasts the bound of 120 seconds, not even with a model that hangs."""
    for exchange in history.sent("synthesize"):
        if exchange.seconds > LONGEST_CALL:
            # A client that walked away may have been noticed late.
            if exchange.failure in ("", "timeout") and "delay" not in exchange.faults:
                yield breach("an end within 120 s", f"{exchange.seconds:.0f} s", exchange)
        elif exchange in results(history) and ("model-hangs" in exchange.faults or exchange.seconds > 100):
            yield witness(exchange)


def _fits_board(history: History, result: Result) -> Finding:
    board, count = board_of(history, result.exchange), len(result.answers)
    fewest = max(board.fewest, 1)
    wanted = f"at least {fewest}" if count < fewest else f"at most {board.most}"
    fits = fewest <= count <= (count if board.most is None else board.most)
    return holds(fits, f"{wanted} in responses", f"{count} in responses", result.exchange, field="responses")


def _known_part(exchange: Exchange) -> tuple[Json, ...]:
    return *question_of(exchange), mode_of(exchange), bool(exchange.sent.get("stream"))


def _outline(result: Result) -> dict[str, Json]:
    """What the request decides, and luck does not."""
    outline = {"streamed": result.exchange.streamed, "answers": len(result.answers)}
    merged = {"merged": result.synthesis is not None} if mode_of(result.exchange) == "side_by_side" else {}
    return outline | merged


def _flaw(exchange: Exchange) -> str:
    if any(problem.kind == "syntax" for problem in exchange.inputs.problems):
        return "broken JSON"
    models, mode = get_path(exchange.sent, "models"), get_path(exchange.sent, "mode")
    if isinstance(mode, str) and mode not in ("synthesis", "side_by_side"):
        return "an unsupported mode"
    if not isinstance(models, list):
        return ""
    if not 1 <= len(models) <= 3:
        return "too many ids" if models else "an empty board"
    try:
        for each in models:
            UUID(str(each))
    except ValueError:
        return "an id that is no UUID"
    return ""
