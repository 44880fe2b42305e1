"""What is wrong in a document that can be used all the same, and where it stands in the user's files."""

from dataclasses import dataclass
from typing import TypeAlias

from troth._errors import printable
from troth._json import Json
from troth.spec._loader import parse
from troth.spec._schema import pointers

Place: TypeAlias = tuple[str, ...]  # a file or URL, then the keys that lead to a value in it


@dataclass(frozen=True)
class Flaw:
    """A mistake in a document, or a part that troth cannot read, which leaves the rest of it usable."""

    file: str
    line: int | None
    pointer: str  # into that file
    message: str

    def __str__(self) -> str:
        line = f":{self.line}" if self.line else ""
        return printable(f"{self.file}{line}: {self.pointer}: {self.message}")


class Origins:
    """Follows a document's objects from their files through bundling and upgrading, and notes their flaws."""

    def __init__(self, entry: str = "document") -> None:
        self.entry = entry
        self.texts: dict[str, str] = {}
        self.noted: list[tuple[Place, str]] = []
        self.loosened: dict[int, Place] = {}  # by id, the schemas that lost a part and so accept more
        self._pins: dict[int, tuple[Place, Json]] = {}  # holds the object too, so that its id is not reused

    def note(self, place: Place, message: str) -> None:
        self.noted.append((place, message))

    def pin(self, node: Json, place: Place) -> None:
        if isinstance(node, dict | list):
            self._pins[id(node)] = (place, node)

    def of(self, node: Json, otherwise: Place = ()) -> Place:
        pinned = self._pins.get(id(node))
        return pinned[0] if pinned else otherwise

    def locate(self, document: Json, pointer: str) -> Place:
        """Where a value of the finished document came from."""
        node = document
        place: Place = (self.entry,)
        for key in pointers.split(pointer):
            node = pointers.descend(node, [key])
            place = self.of(node, (*place, key))
        return place

    def flaws(self, noted: list[tuple[Place, str]]) -> list[Flaw]:
        """Add line numbers. That takes another pass over the text, so it waits until someone asks."""
        lines = {
            file: parse.lines_of(self.texts.get(file, ""), [at[1:] for at, _ in noted if at[0] == file])
            for file in {place[0] for place, _ in noted}
        }
        found = {
            Flaw(place[0], lines[place[0]].get(place[1:]), pointers.join("#", *place[1:]), message)
            for place, message in noted
        }
        return sorted(found, key=lambda flaw: (flaw.file, flaw.line or 0, flaw.pointer, flaw.message))
