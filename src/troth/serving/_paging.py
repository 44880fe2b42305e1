"""One page of a list."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Page(Generic[T]):
    """The `items` that start at `offset` in a list of `total`."""

    items: list[T]
    offset: int
    total: int

    @property
    def next_offset(self) -> int | None:
        """Where the next page starts. None on the last page and on an empty one, so paging always ends."""
        end = self.offset + len(self.items)
        return end if self.items and end < self.total else None

    @property
    def has_more(self) -> bool:
        """Whether another page follows."""
        return self.next_offset is not None


def paginate(
    items: Sequence[T], *, offset: int = 0, limit: int | None = None, reverse: bool = False
) -> Page[T]:
    """Cut out a page, in time that depends on the page's size alone.

    With no `limit` the page runs to the end. With `reverse` the list is read from its last item.
    """
    offset = max(offset, 0)
    order = range(len(items))[::-1] if reverse else range(len(items))
    end = None if limit is None else offset + max(limit, 0)
    return Page([items[index] for index in order[offset:end]], offset, len(items))
