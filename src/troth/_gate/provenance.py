"""Where each identifier came from: the run made it, the user gave it, the run made it up, or it was there."""

import re
from collections.abc import Iterable, Mapping
from enum import Enum

from troth._gate.identifiers import FILE_NAMING, NAMING, Identifier, Inspection, Resource, Value
from troth._inference.names import plain, words
from troth._json import Json

# A made-up text of this length is recognised inside a longer one too, such as `order-{uuid}`.
_RECOGNISABLE = 12
_SEARCHED = 100  # characters at the start of a value
_ONE_KEY = re.compile(r"[\w.@+:-]+")  # with other characters it could be a list or a pattern
_SHORTEST_TELLING = 4  # a shorter key could be any value by chance


class Origin(Enum):
    OURS = "ours"
    MADE_UP = "made up"
    GIVEN = "given"
    FOUND = "found"  # and whatever else may exist, such as a small number

    @property
    def is_safe(self) -> bool:
        """Whether nothing that was there before the run can have such an identifier."""
        return self in (Origin.OURS, Origin.MADE_UP)


def is_unguessable(key: Json) -> bool:
    """Whether a key is so long that a server will never give it to anything else."""
    text = str(key)
    return len(text) >= (15 if text.isdecimal() else 12) and sum(map(str.isdecimal, text)) >= 2


class SeenIdentifiers:
    """What the replies of one deployment have shown. The tasks of a worker share it."""

    def __init__(self) -> None:
        self._first_seen: dict[Resource, float] = {}
        self._keys: set[str] = set()
        self._names: set[tuple[str, str, str]] = set()
        self._looks: dict[tuple[str, tuple[str, ...]], tuple[Mapping[Resource, Json], bool]] = {}
        self.ever_ours: set[Resource] = set()
        self.freed: set[Resource] = set()  # the run has asked to delete these
        # The operations, each with a field, whose replies repeat what that field was sent.
        self.echoes: set[tuple[str, str]] = set()

    def note(self, resource: Resource, shown: Json, moment: float) -> None:
        if resource in self._first_seen:
            return
        self._first_seen[resource] = moment
        if len(resource.key) >= _SHORTEST_TELLING and not resource.key.isdecimal():
            self._keys.add(resource.key)
        if isinstance(shown, dict) and resource not in self.ever_ours:
            for field, value in shown.items():
                if isinstance(value, str) and (
                    NAMING.intersection(words(field)[-1:]) or plain(field) in FILE_NAMING
                ):
                    self._names.add((resource.noun, field, value.casefold()))

    def note_look(
        self, create: str, scope: tuple[str, ...], rows: Mapping[Resource, Json], is_complete: bool
    ) -> None:
        """Note what a collection held before an operation created in it."""
        if is_complete or (create, scope) not in self._looks:
            self._looks[create, scope] = rows, is_complete

    def found_by(self, create: str, scope: tuple[str, ...]) -> tuple[list[Json], bool]:
        """The rows of others that the look before a create showed, and whether there are no more."""
        rows, is_complete = self._looks.get((create, scope), ({}, False))
        return [row for resource, row in rows.items() if resource not in self.ever_ours], is_complete

    def seen_before(self, resource: Resource, moment: float) -> bool:
        return self._first_seen.get(resource, float("inf")) < moment

    def is_key(self, text: str) -> bool:
        """Whether some resource has this key."""
        return text in self._keys

    def is_taken(self, noun: str, value: Value) -> bool:
        """Whether a resource that is not ours goes by this name."""
        return (noun, value.name, value.text.casefold()) in self._names


class Provenance:
    """What one task knows of identifiers. Ownership is of a key in a collection, never of a bare value."""

    def __init__(self, seen_ids: SeenIdentifiers, given: Mapping[str, str], own_hosts: Iterable[str]) -> None:
        self.seen_ids = seen_ids
        self.own_hosts = set(own_hosts)  # each with its port. A made-up URL may lead to these.
        self._given = {plain(name): {value, *value.split(",")} for name, value in given.items()}
        self._in_users_bodies: set[tuple[str, tuple[str, ...], str]] = set()  # operation, fields and text
        self._owned: set[Resource] = set()
        self._scopes: dict[tuple[str, str], set[tuple[str, ...]]] = {}  # of each owned noun and key
        self._vouched: set[tuple[str, str]] = set()
        self._long_keys: set[str] = set()
        self._invented: dict[str, Origin] = {}
        self._invented_by_start: dict[str, str] = {}

    def invent(self, text: str) -> None:
        """Note a value that nothing on the server can have yet."""
        self._invented.setdefault(text, Origin.MADE_UP)
        if len(text) >= _RECOGNISABLE:
            self._invented_by_start.setdefault(text[:_RECOGNISABLE], text)

    def adopt(self, marks: Iterable[str]) -> None:
        """Note made-up values that a create has put on the server. Whatever has one of them is ours."""
        self._invented.update(dict.fromkeys(marks, Origin.OURS))

    def give(self, operation: str, value: Value) -> None:
        """Note a value in the body that the user has given for an operation."""
        self._in_users_bodies.add((operation, value.fields, value.text))

    def claim(self, resource: Resource) -> None:
        """Note a resource that the run has proved to be new."""
        self._owned.add(resource)
        self._scopes.setdefault((resource.noun, resource.key), set()).add(resource.scope)
        self.seen_ids.ever_ours.add(resource)
        if is_unguessable(resource.key):
            self._long_keys.add(resource.key)

    def vouch(self, noun: str, key: str) -> None:
        """Take a contract's word that the run made something."""
        self._vouched.add((noun, key))

    def release(self, resource: Resource) -> None:
        """Note a delete. A short key may now be given to something that is not ours."""
        if not is_unguessable(resource.key):
            self._owned.discard(resource)
            self._scopes.get((resource.noun, resource.key), set()).discard(resource.scope)

    def owns(self, resource: Resource) -> bool:
        return resource in self._owned or (resource.noun, resource.key) in self._vouched

    def has_key(self, text: str) -> bool:
        """Whether anything that is ours or made up has this key, in whichever collection."""
        owned = (key for (_, key), scopes in list(self._scopes.items()) if scopes)
        return text in self._invented or text in owned or text in (key for _, key in list(self._vouched))

    def mark_in(self, text: str) -> str | None:
        """The made-up value that a text is, or holds."""
        if text in self._invented:
            return text
        for start in range(min(len(text) - _RECOGNISABLE, _SEARCHED) + 1):
            mark = self._invented_by_start.get(text[start : start + _RECOGNISABLE])
            if mark and text.startswith(mark, start):
                return mark
        return None

    def fresh_marks(self, request: Inspection) -> dict[str, str]:
        """The made-up values in a body or a query that no create has used yet, each with its field."""
        stored = (value for value in request.values if value.where in ("body", "query"))
        marks = ((self.mark_in(value.text), value.name) for value in stored)
        return {mark: field for mark, field in marks if mark and self._invented[mark] is Origin.MADE_UP}

    def given_for(self, identifier: Identifier) -> set[str]:
        """What the user has given for an identifier, under its own name or under its collection's."""
        name = plain(identifier.value.name)
        return self._given.get(name) or self._given.get(identifier.noun + name) or set()

    def is_given(self, text: str) -> bool:
        in_a_body = any(text == given for _, _, given in self._in_users_bodies)
        return in_a_body or any(text in values for values in self._given.values())

    def origin(self, identifier: Identifier, request: Inspection) -> Origin:
        text = identifier.value.text
        if self._is_owned(identifier, request):
            return Origin.OURS
        mark = self.mark_in(text)
        if mark and (mark == text or _ONE_KEY.fullmatch(text)):
            return self._invented[mark]
        if text in self.given_for(identifier) or (is_unguessable(text) and self.is_given(text)):
            return Origin.GIVEN
        if (request.operation.id, identifier.value.fields, text) in self._in_users_bodies:
            return Origin.GIVEN
        return Origin.FOUND

    def _is_owned(self, identifier: Identifier, request: Inspection) -> bool:
        if identifier.resource:
            return self.owns(identifier.resource)
        noun, text = identifier.noun, identifier.value.text
        # Keys may count from 1 under each parent, so the request must be about the same parents.
        around = {each.value.text for each in request.path}
        if any(around.issuperset(scope) for scope in self._scopes.get((noun, text), ())):
            return True
        # A field's name need not say which collection it refers to, and such a key is in only one.
        return (noun, text) in self._vouched or text in self._long_keys
