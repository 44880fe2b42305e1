"""What becomes of a call when some of its work fails."""

from collections.abc import Iterator

from troth.checking import Finding, History, equal, expect, holds
from troth.patterns import setting

from ..api import OVERVIEW, RESULT, STATUSES
from ..contract import contract, for_each
from ..views.boards import board_of, named_ids
from ..views.calls import MODEL_FAULTS, Result, error_codes, mode_of, question_of, results


@contract.promise("model-failure-is-200", cites=f"{STATUSES}/500")
def model_failure_is_200(history: History) -> Iterator[Finding]:
    """One model's failure shows as an `error` entry in a 200, and does not fail the call."""
    for exchange in history.of("synthesize"):
        result = results(history).get(exchange)
        staged = len(exchange.faults) == 1 and exchange.faults.keys() <= MODEL_FAULTS and exchange.valid
        if staged and exchange.status == 500 and board_of(history, exchange).fewest > 1:
            yield expect(exchange, 200)
        elif result and (result.failed or (staged and "model-fails" in exchange.faults)):
            statuses = [answer.get("status") for answer in result.answers]
            yield holds(result.failed, "an entry with status error", statuses, exchange, field="responses")


@for_each(results, "all-failed", cites=[f"{RESULT}/synthesis", OVERVIEW])
def all_failed(history: History, result: Result) -> Iterator[Finding]:
    """A call in which no model succeeds has no synthesis and costs nothing."""
    if result.failed and len(result.failed) == len(result.answers):
        yield equal("synthesis", result.synthesis, None, result.exchange)
        yield equal("creditsCharged", result.charged, 0, result.exchange)


@contract.promise("synthesizer-failure", cites=f"{RESULT}/synthesis")
def synthesizer_failure(history: History) -> Iterator[Finding]:
    """If the synthesizer alone fails, the caller gets the answers, pays for them, and has no synthesis."""
    # The price of a board is not published. The same answers side by side show that they have one.
    priced = {
        (question_of(exchange), _slugs(result)): exchange
        for exchange, result in results(history).items()
        if mode_of(exchange) == "side_by_side" and result.charged > 0
    }
    for exchange in history.of("synthesize"):
        if mode_of(exchange) != "synthesis":
            continue
        result, staged = results(history).get(exchange), exchange.faults.keys() == {"synthesizer-fails"}
        if staged and exchange.status == 500:
            yield expect(exchange, 200)
        elif result and staged:
            yield equal("synthesis", result.synthesis, None, exchange)
            yield holds(result.complete, "the models' answers", result.answers, exchange, field="responses")
        if not result or result.synthesis is not None or "internal" in error_codes(exchange):
            continue
        if twin := priced.get((question_of(exchange), _slugs(result))):
            yield holds(result.charged, "a charge for the answers", 0, exchange, twin, field="creditsCharged")


@for_each(results, "fallback-slug", cites=f"{RESULT}/responses")
def fallback_slug(history: History, result: Result) -> Iterator[Finding]:
    """An answer that a fallback gave bears the fallback's slug, and no fallback has one of its own."""
    catalogue = setting(history, result.exchange, "models").value  # from id to slug
    fallbacks, view = setting(history, result.exchange, "fallbacks")  # from slug to slug
    if not (result.exchange.valid and catalogue and fallbacks):
        return
    board = [
        catalogue[each]
        for each in map(str.lower, named_ids(result.exchange) or catalogue)
        if each in catalogue
    ]
    rescuers = {fallbacks[slug] for slug in board if slug in fallbacks}
    too_far = {fallbacks[slug] for slug in rescuers if slug in fallbacks} - rescuers - set(board)
    slugs = list(_slugs(result))
    if too_far and (result.failed or too_far.intersection(slugs)):
        near = too_far.isdisjoint(slugs)
        yield holds(near, "no slug that is two hops from the board", slugs, result.exchange, view)
    if result.exchange.faults == {"model-falls-back": ""} and board and (rescuer := fallbacks.get(board[0])):
        wanted = f"an answer from {rescuer}"
        yield holds(rescuer in slugs, wanted, slugs, result.exchange, view, cause="no rescue")


@contract.promise("failed-work-refunded", cites=[OVERVIEW, f"{RESULT}/creditsCharged"])
def failed_work_refunded(history: History) -> Iterator[Finding]:
    """A call that loses a model is cheaper than the same call when all goes well."""
    valid = [result for exchange, result in results(history).items() if exchange.valid]
    dearest = {
        (question_of(each.exchange), mode_of(each.exchange)): each
        for each in sorted(valid, key=lambda each: each.charged)
        if each.charged and not each.failed and (each.synthesis or mode_of(each.exchange) == "side_by_side")
    }
    for result in valid:
        whole = dearest.get((question_of(result.exchange), mode_of(result.exchange)))
        # A fallback may have another price than the model that it stands in for.
        if result.failed and whole and set(_slugs(result)) <= set(_slugs(whole)):
            cheaper, wanted = result.charged < whole.charged, f"less than {whole.charged}"
            evidence = result.exchange, whole.exchange
            yield holds(cheaper, wanted, result.charged, *evidence, field="creditsCharged")


def _slugs(result: Result) -> tuple[str, ...]:
    return tuple(sorted(str(answer.get("model")) for answer in result.complete))
