import re
from collections.abc import Iterator

from troth._json import Json
from troth.checking import Exchange, Finding, History, derived, expect, holds

from ..api import PROGRESS, route
from ..contract import contract
from ..views.observations import Sight, is_working, outcome, polls, rounds_of, whole
from ..views.order import repeats, series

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


@derived
def tagged(history: History) -> list[Sight]:
    return [poll for poll in polls(history) if _tag(poll.exchange)]


@derived
def unchanged(history: History) -> list[Exchange]:
    return [each for each in history.of(PROGRESS) if each.status == 304]


@contract.promise("etag-is-weak-no-store", cites=route(PROGRESS))
def etag_is_weak_no_store(history: History) -> Iterator[Finding]:
    """Every poll, changed or not, has a weak validator and forbids caches to keep it."""
    for exchange in history.of(PROGRESS):
        if exchange.status in (200, 304) and exchange.headers:
            caching = exchange.headers.get("cache-control", "")
            yield holds(WEAK.fullmatch(_tag(exchange)), "a weak ETag", _tag(exchange) or "none", exchange)
            yield holds("no-store" in caching.lower(), "Cache-Control: no-store", caching or "none", exchange)


@contract.promise("etag-match-is-304", cites=[route(PROGRESS), route(PROGRESS, "parameters/1")])
def etag_match_is_304(history: History) -> Iterator[Finding]:
    """A session at rest keeps its ETag, and a poll is answered with a bare 304 only if it sends that tag."""
    at_rest = [poll for poll in tagged(history) if all(map(_is_at_rest, rounds_of(poll)))]
    for first, later in repeats(at_rest, lambda poll: (poll.exchange.caller, poll.session, _state(poll))):
        tag, again = _tag(first.exchange), _tag(later.exchange)
        yield holds(again == tag, f"the ETag {tag}", again, later.exchange, first.exchange, cause="unstable")
    for poll in tagged(history):
        if _offered(poll.exchange) == _tag(poll.exchange):
            yield expect(poll.exchange, 304)
    seen = series(at_rest, lambda poll: poll.session)
    for exchange in unchanged(history):
        yield holds(not exchange.body, "no body", "a body", exchange)
        around = seen[whole(exchange).session]
        before, after = around.before(exchange), around.after(exchange)
        tags = {_tag(exchange)}
        if before and after and _tag(before.exchange) == _tag(after.exchange):
            tags.add(_tag(before.exchange))
        # HTTP also lets a list of tags, the strong form or a star match.
        offered = _offered(exchange)
        matches = offered == "*" or all(tag.removeprefix("W/") in offered for tag in tags)
        wanted = f"200, as the ETag is {' or '.join(sorted(tags))}"
        yield holds(offered and matches, wanted, f"304 for {offered or 'no tag'}", exchange, cause="no match")


@contract.promise("etag-tracks-change", cites=route(PROGRESS))
def etag_tracks_change(history: History) -> Iterator[Finding]:
    """An ETag stands for one state only, and for at most five seconds while a model is at work."""
    issued = {(poll.session, _tag(poll.exchange)): poll for poll in reversed(tagged(history))}
    seen = series(tagged(history), lambda poll: poll.session)
    for exchange in (*(poll.exchange for poll in tagged(history)), *unchanged(history)):
        reply, tag = whole(exchange), _tag(exchange) if exchange.ok else _offered(exchange)
        first, last = issued.get((reply.session, tag)), seen[reply.session].before(exchange)
        if not first:
            continue
        if first.exchange is exchange:
            if last and _state(last) != _state(first):
                yield holds(True, "", "", exchange, last.exchange)
            continue
        now = reply if exchange.ok else last if last and first.exchange.before(last.exchange) else first
        evidence = dict.fromkeys((exchange, now.exchange, first.exchange))
        if _state(now) != _state(first):
            yield holds(False, "a new ETag for a new state", f"still {tag}", *evidence)
        elif any(map(is_working, rounds_of(first))) and exchange.started > first.exchange.ended + BUCKET:
            yield holds(False, "a new ETag after 5 s of unfinished work", f"still {tag}", *evidence)


def _tag(exchange: Exchange) -> str:
    return exchange.headers.get("etag", "")


def _offered(exchange: Exchange) -> str:
    return exchange.request.headers.get("if-none-match", "")


def _is_at_rest(polled: Sight) -> bool:
    return bool(outcome(polled)) and not is_working(polled)


def _state(poll: Sight) -> tuple[Json, ...]:
    return tuple(
        (*map(each.get, OF_ROUND), frozenset(tuple(map(model.get, OF_MODEL)) for model in each["models"]))
        for each in poll["rounds"]
    )
