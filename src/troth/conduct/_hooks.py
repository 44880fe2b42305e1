"""What one API asks of its clients. Without a subclass: what HTTP and the document's structure imply."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from email.utils import parsedate_to_datetime

from troth._inference import Support, infer_structure, pluck
from troth._json import Json
from troth.history import Exchange
from troth.spec import Spec

# Given a 2xx, what marks the end of the job that it shows, or None while there is more to wait for.
Ending = Callable[[Exchange], Hashable | None]
# Given a request, the name of the deprecated thing that it uses, if any.
Deprecation = Callable[[Exchange], str | None]


class Conduct:
    """Subclass this in `contracts/API/conduct.py`, and name an instance `conduct`."""

    # Refusals that the same request would only get again. A 403 may be a rate limit, and a 404 a delay.
    lasting: frozenset[int] = frozenset({400, 401, 405, 410, 413, 415, 422})

    def told_to_wait(self, refusal: Exchange) -> float | None:
        """The seconds that a 4xx or 5xx tells the client to wait."""
        told = refusal.headers.get("retry-after", "").strip()
        try:
            if told.isdecimal():
                return float(told)
            # The server's own time is rounded down, which would add up to a second.
            return parsedate_to_datetime(told).timestamp() - refusal.date - 1 if refusal.date else None
        except ValueError:
            return None

    def retries_allowed(self, refusal: Exchange) -> int | None:
        """How often the same request may follow a 4xx or 5xx. None sets no limit."""
        return 0 if refusal.status in self.lasting and "retry-after" not in refusal.headers else None

    def needs_same_key(self, exchange: Exchange) -> bool:
        """Whether a retry must carry this request's idempotency key, since it may have taken effect."""
        return exchange.status is None or exchange.status >= 500 or (exchange.ok and bool(exchange.failure))

    def endings(self, spec: Spec) -> Mapping[str, Ending]:
        """By the operation that polls a job."""
        return {
            name: ends_at((*(action.shown or ()), *lifecycle.place), *lifecycle.ends)
            for name, (collection, action) in infer_structure(spec).actions.items()
            if action.operation.method == "GET" and action.support >= Support.FIRM
            if (lifecycle := collection.lifecycle if action.role == "read" else action.lifecycle)
            if lifecycle.support >= Support.FIRM
        }

    def deprecations(self, spec: Spec) -> Mapping[str, Deprecation]:
        """By operation, what the prose calls deprecated and the schema does not."""
        return {}


def ends_at(place: Iterable[str | int], *ends: str) -> Ending:
    """A job has ended when the status that these keys lead to has one of these values."""
    keys = tuple(place)
    return lambda poll: status if (status := pluck(poll.json, keys)) in ends else None


def seconds(value: Json) -> float | None:
    """A number from a reply, if it is a length of time."""
    return float(value) if type(value) in (int, float) and 0 < value < 1e12 else None
