"""The hooks with which an API says what it asks of its clients."""

from collections.abc import Callable, Hashable, Iterable, Mapping

from troth._inference import Confidence, infer_structure
from troth._json import Json
from troth.checking._leniency import retry_after
from troth.history import Exchange
from troth.spec import Spec
from troth.spec._places import pluck

# Given a 2xx, what marks the end of the job that it shows, or None while there is more to wait for.
Ending = Callable[[Exchange], Hashable | None]
# Given a request, the name of the deprecated thing that it uses, if any.
Deprecation = Callable[[Exchange], str | None]


class Conduct:
    """What an API asks of its clients, beyond its schemas.

    The defaults follow HTTP and the document's structure. To change them, subclass this in
    `contracts/API/conduct.py`, and name an instance `conduct`.
    """

    # Refusals that the same request would only get again. A 403 may be a rate limit, and a 404 a delay.
    lasting: frozenset[int] = frozenset({400, 401, 405, 410, 413, 415, 422})

    def told_to_wait(self, refusal: Exchange) -> float | None:
        """The seconds that a 4xx or 5xx tells the client to wait."""
        wait = retry_after(refusal)
        if wait is None or refusal.headers["retry-after"].strip().isdecimal():
            return wait
        # A date needs the server's own time, which is rounded down and so adds up to a second.
        return wait - 1 if refusal.date else None

    def retries_allowed(self, refusal: Exchange) -> int | None:
        """How often the same request may follow a 4xx or 5xx. None sets no limit."""
        if refusal.status in self.lasting and "retry-after" not in refusal.headers:
            return 0
        return None

    def needs_same_key(self, exchange: Exchange) -> bool:
        """Whether a retry must carry this request's idempotency key, since it may have taken effect."""
        return exchange.status is None or exchange.status >= 500 or (exchange.ok and bool(exchange.failure))

    def endings(self, spec: Spec) -> Mapping[str, Ending]:
        """For each operation that polls a job, how to tell that the job has ended. See `ends_at`."""
        return {
            name: ends_at((*(action.shown or ()), *lifecycle.place), *lifecycle.ends)
            for name, (collection, action) in infer_structure(spec).actions.items()
            if action.operation.method == "GET" and action.support >= Confidence.FIRM
            if (lifecycle := collection.lifecycle if action.role == "read" else action.lifecycle)
            if lifecycle.support >= Confidence.FIRM
        }

    def deprecations(self, spec: Spec) -> Mapping[str, Deprecation]:
        """By operation, what the prose calls deprecated and the schema does not."""
        return {}


def ends_at(place: Iterable[str | int], *ends: str) -> Ending:
    """A job has ended when the status that these keys lead to has one of these values."""
    keys = tuple(place)
    return lambda poll: status if (status := pluck(poll.json, keys)) in ends else None


def seconds(value: Json) -> float | None:
    """A value from a reply as a wait in seconds, or None if it is not a positive number."""
    if type(value) in (int, float) and 0 < value < 1e12:
        return float(value)
    return None
