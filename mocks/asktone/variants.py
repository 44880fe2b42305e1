"""The other legal readings of the document."""

from troth.serving import Mock

FAILED_MODEL_COMPLETES = "failed-model-completes"
FAILED_TEXT_EMPTY = "failed-text-empty"
RESPONSES_REVERSED = "responses-reversed"
REPEATS_COUNT_TWICE = "repeats-count-twice"
REFUSALS_COUNT = "refusals-count"
NO_RETRY_AFTER = "no-retry-after"
LIVED_IN = "lived-in"


def offer(mock: Mock) -> None:
    mock.variant(FAILED_MODEL_COMPLETES, "A failing model gets a `response_complete`.")
    mock.variant(FAILED_TEXT_EMPTY, "A failing model sends no text at all.")
    mock.variant(RESPONSES_REVERSED, "`responses` is in the reverse of the board's order.")
    mock.variant(REPEATS_COUNT_TWICE, "A repeated id answers, and is charged, each time.")
    mock.variant(REFUSALS_COUNT, "Refused calls count toward the rate window.")
    mock.variant(NO_RETRY_AFTER, "A 429 has no `retryAfter`.")
    mock.variant(LIVED_IN, "Both accounts have already made, and paid for, three calls.")
