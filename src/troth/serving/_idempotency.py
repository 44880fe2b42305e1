"""Idempotency keys: a repeated request gets the first result, and has no second effect."""

from collections import OrderedDict
from collections.abc import Hashable
from hashlib import blake2s
from typing import Generic, TypeVar

from troth.serving._replies import Refusal

T = TypeVar("T")

DAY = 24 * 3600


class KeyReused(Refusal):
    """The 409 for a key that came first with another request. Catch it to refuse in the API's own way.

    `fingerprint` is that of the first request.
    """

    def __init__(self, fingerprint: bytes) -> None:
        super().__init__(409, "idempotency_key_reused", "This idempotency key was used for another request.")
        self.fingerprint = fingerprint


class IdempotencyStore(Generic[T]):
    """The result of each request that had an idempotency key.

    A key lasts `lifetime` seconds on the world's clock. Beyond `capacity` keys, the oldest is dropped.
    A key is any hashable value, so put its scope in it: `(account, operation, header)`.
    """

    def __init__(self, *, lifetime: float = DAY, capacity: int | None = None) -> None:
        self.lifetime = lifetime
        self._capacity = capacity
        self._kept: OrderedDict[Hashable, tuple[float, bytes, T]] = OrderedDict()

    @staticmethod
    def fingerprint(*meaning: object) -> bytes:
        """A digest of the values that make two requests the same. The order of a dict's keys is ignored."""
        return blake2s(repr(_canonical(meaning)).encode(), digest_size=16).digest()

    def find(self, key: Hashable, fingerprint: bytes, now: float) -> T | None:
        """The result kept under a key, or None. Raises `KeyReused` if it is that of another request."""
        if key not in self._kept:
            return None
        kept_at, first, result = self._kept[key]
        if now - kept_at >= self.lifetime:
            return None
        if first != fingerprint:
            raise KeyReused(first)
        return result

    def keep(self, key: Hashable, fingerprint: bytes, result: T, now: float) -> None:
        """Remember a result from now on, in place of any other under that key."""
        self._kept[key] = now, fingerprint, result
        self._kept.move_to_end(key)
        if self._capacity is not None and len(self._kept) > self._capacity:
            self._kept.popitem(last=False)

    def forget(self, key: Hashable) -> None:
        """Free a key, as after a refusal that the client may try again."""
        self._kept.pop(key, None)


def _canonical(value: object) -> object:
    if isinstance(value, dict):
        return {name: _canonical(value[name]) for name in sorted(value)}
    if isinstance(value, list | tuple):
        return [_canonical(item) for item in value]
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value
