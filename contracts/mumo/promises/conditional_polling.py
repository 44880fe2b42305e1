import re
from collections.abc import Iterator

from troth.checking import Exchange, Finding, History, holds
from troth.patterns import ETags
from troth.spec import Json

from ..api import PROGRESS, route, whole
from ..contract import contract
from ..steps import SPEND, ready
from ..views.observations import is_working, outcome, rounds_of

BUCKET = 5.5  # seconds, with half of one for two clocks that differ
WEAK = re.compile(r'W/"[^"]*"')
# Fields that follow the clock are left out: the bucket covers them.
OF_ROUND = (
    "id",
    "moderation_status",
    "execution_status",
    "refund_status",
    "failure_code",
    "progress_version",
)
OF_MODEL = ("model", "state", "error_code", "partial_text_length")


@contract.promise("etag-is-weak-no-store", cites=route(PROGRESS))
def etag_is_weak_no_store(history: History) -> Iterator[Finding]:
    """Every poll, changed or not, has a weak validator and forbids caches to keep it."""
    for exchange in history.of(PROGRESS):
        if exchange.status in (200, 304) and exchange.headers:
            tag, caching = (exchange.headers.get(name, "") for name in ("etag", "cache-control"))
            yield holds(WEAK.fullmatch(tag), "a weak ETag", tag or "none", exchange)
            yield holds("no-store" in caching.lower(), "Cache-Control: no-store", caching or "none", exchange)


def _state(poll: Exchange) -> tuple[Json, ...]:
    return tuple(
        (*map(each.get, OF_ROUND), frozenset(tuple(map(model.get, OF_MODEL)) for model in each["models"]))
        for each in poll.json["rounds"]
    )


tags = ETags(
    contract,
    PROGRESS,
    state=_state,
    at_rest=lambda poll: all(outcome(each) and not is_working(each) for each in rounds_of(whole(poll))),
    reverts=False,
    path=lambda run: {"id": ready(run)},
)
tags.not_modified("etag-match-is-304", needs=SPEND, cites=[route(PROGRESS), route(PROGRESS, "parameters/1")])
tags.tracks_change(
    "etag-tracks-change",
    lifetime=lambda poll: BUCKET if any(map(is_working, rounds_of(whole(poll)))) else None,
    cites=route(PROGRESS),
    says="An ETag stands for one state only, and for at most five seconds while a model is at work.",
)
