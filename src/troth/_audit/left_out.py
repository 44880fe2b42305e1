"""The entries of a recording that an audit does not judge, so that none is dropped without a word."""

from collections import defaultdict
from collections.abc import Iterator

_NAMED = 5  # entries of one kind whose numbers are shown


class LeftOut:
    def __init__(self) -> None:
        self.numbers: dict[str, list[int]] = defaultdict(list)  # by kind

    def note(self, number: int, kind: str) -> None:
        """`kind` goes on from the words "3 entries"."""
        self.numbers[kind].append(number)

    def lines(self) -> Iterator[str]:
        """They name entries by number, since a URL that is not the API's may hold a secret of any shape."""
        for kind, numbers in self.numbers.items():
            named = ", ".join(map(str, numbers[:_NAMED])) + (", ..." if len(numbers) > _NAMED else "")
            entries = "1 entry" if len(numbers) == 1 else f"{len(numbers):,} entries"
            yield f"Left out: {entries} {kind} (in the file, number {named})."
