"""A breach that the user accepts for now."""

from typing import NamedTuple


class KnownFailure(NamedTuple):
    """One entry. With no `operation` it accepts any operation, and with no `cause` any cause."""

    promise: str  # its full id
    reason: str
    operation: str = ""
    cause: str = ""

    @property
    def is_whole(self) -> bool:
        return not (self.operation or self.cause)

    def accepts(self, operation: str, cause: str) -> bool:
        return self.operation in ("", operation) and self.cause in ("", cause)

    def __str__(self) -> str:
        return " on ".join(filter(None, [self.cause or "any cause", self.operation]))
