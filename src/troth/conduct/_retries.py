"""The rules on sending a request again. A retry is the same request from the same caller, soon after."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Hashable, Iterator
from functools import lru_cache
from operator import attrgetter

from troth._inference import Confidence
from troth._inference.protocols import find_replay
from troth._json import Json
from troth.checking import Finding, holds, witness
from troth.conduct._hooks import Conduct
from troth.history import Exchange, History, derived
from troth.spec import Spec, Upload

SOON = 60  # seconds, after which the same request is a new one
EARLY = 0.05  # seconds that a timer may fire early

_start = attrgetter("started")


def keeps_key(conduct: Conduct, history: History) -> Iterator[Finding]:
    """The client retries a write that may have taken effect with the same idempotency key."""
    for same in _identical_requests(history):
        if not (header := key_headers(history.spec).get(same[0].operation)):
            continue
        keys = [each.request.headers.get(header) for each in same]
        first = {key: index for index, key in reversed(list(enumerate(keys)))}
        last = {key: index for index, key in enumerate(keys)}
        for index, failed in enumerate(same):
            after = _next(same, failed) if conduct.needs_same_key(failed) else len(same)
            if after == len(same) or same[after].started - failed.ended > SOON:
                continue
            key, retry = keys[index], same[after]
            if key is None:
                yield holds(False, f"a key in {header} on both attempts", "none on the first", retry, failed)
            elif last[key] >= after:
                yield witness(same[last[key]], failed)
            # A key that was in use before belongs to another piece of work.
            elif keys[after] is None or first[keys[after]] == after:
                yield holds(False, f"{header}: {key}", keys[after] or "no key", retry, failed, cause=header)


def waits_as_told(conduct: Conduct, history: History) -> Iterator[Finding]:
    """The client waits as long as a refusal says, as in Retry-After, before it sends the request again."""
    for same in _identical_requests(history):
        for refusal in (each for each in same if _failed(each)):
            told = conduct.told_to_wait(refusal)
            if told and told > 0 and (after := _next(same, refusal)) < len(same):
                retry = same[after]
                waited = retry.started - refusal.ended
                waited_out = waited + refusal.slack + retry.slack + EARLY >= told
                expected = f"a wait of {told:g} s"
                actual = f"a retry after {waited:.2f} s"
                yield holds(waited_out, expected, actual, retry, refusal, cause=refusal.operation)


def no_futile_retry(conduct: Conduct, history: History) -> Iterator[Finding]:
    """The client does not repeat a request that can only be refused again."""
    for alike in _identical_requests(history):
        # A new idempotency key is the cure for a conflict.
        conflicted = any(each.status == 409 for each in alike)
        header = key_headers(history.spec).get(alike[0].operation, "") if conflicted else ""
        by_key = defaultdict(list)
        for each in alike:
            by_key[each.request.headers.get(header)].append(each)
        for same in by_key.values():
            yield from _judge_retries(conduct, same)


@lru_cache(maxsize=8)
def key_headers(spec: Spec) -> dict[str, str]:
    """By operation, the header that takes an idempotency key."""
    replays = {name: find_replay(each) for name, each in spec.operations.items()}
    return {
        name: each.header.lower()
        for name, each in replays.items()
        if each and each.support >= Confidence.FIRM
    }


def _judge_retries(conduct: Conduct, same: list[Exchange]) -> Iterator[Finding]:
    for refusal in (each for each in same if _failed(each)):
        allowed = conduct.retries_allowed(refusal)
        # Where a recording hides the credentials, the next request may have had a fresh one.
        if allowed is None or (refusal.status == 401 and refusal.credential == "unknown"):
            continue
        attempts = [refusal]
        while len(attempts) <= allowed + 1 and (after := _next(same, attempts[-1])) < len(same):
            retry = same[after]
            # Another answer shows that something was put right in between, unless the refusal was injected.
            unchanged = retry.status == refusal.status or (attempts[-1].faults and not retry.faults)
            if not unchanged or retry.started - attempts[-1].ended > SOON:
                break
            attempts.append(retry)
        limit = f"at most {allowed}" if allowed else "no"
        expected = f"{limit} {'retries' if allowed > 1 else 'retry'} after status {refusal.status}"
        cause = f"{refusal.status} from {refusal.operation}"
        kept = len(attempts) <= allowed + 1
        yield holds(kept, expected, "the same request again", *reversed(attempts), cause=cause)


def _failed(exchange: Exchange) -> bool:
    return (exchange.status or 0) >= 400


def _next(same: list[Exchange], exchange: Exchange) -> int:
    """The first that began after this one was over. One that overlaps it cannot be its retry."""
    return bisect_right(same, exchange.ended, key=_start)


@derived
def _identical_requests(history: History) -> list[list[Exchange]]:
    """Groups of the same request from the same caller, however its JSON or its form was written."""

    def identity(each: Exchange) -> Hashable | None:
        request = each.request
        body = request.body if each.sent is None else _frozen(each.sent)
        known = each.operation and each.request_seen
        if not known:
            return None
        return (each.caller, request.method, request.path, request.query, body)

    return list(history.group(identity, history).values())


def _frozen(value: Json, depth: int = 0) -> Hashable:
    if isinstance(value, dict) and depth < 32:
        return frozenset((name, _frozen(each, depth + 1)) for name, each in value.items())
    if isinstance(value, list) and depth < 32:
        return tuple(_frozen(each, depth + 1) for each in value)
    if isinstance(value, str | bytes | Upload):
        return value
    return repr(value)
