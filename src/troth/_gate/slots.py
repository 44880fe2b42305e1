"""The places in paths that name a resource, and the operations from which a key for each can be had.

All of this is guesswork from names and schemas. Whoever uses a guess confirms it with a read.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from itertools import islice, product

from troth._gate.effects import Kind, guess_effects, kind_of
from troth._gate.identifiers import key_text, structure_of
from troth._inference import Collection, Confidence
from troth._inference.bodies import find_list, likeness, reply_of, same, unwrap
from troth._inference.names import find, plain, singular, words
from troth._inference.routes import ANY, Route, noun_of, route, variables
from troth._json import Json
from troth.spec import Operation, Spec
from troth.spec._places import Place
from troth.spec._schema.view import SchemaView

MAX_SOURCES = 6  # of one slot
MAX_GUESSES = 4  # at which fields of a resource are its key

PEOPLE = ("user", "account", "member", "person")
ROLES = frozenset(
    {"owner", "assignee", "reviewer", "recipient", "collaborator", "author", "follower", "username", "login"}
    | set(PEOPLE)
)
_IDS = ("id", "uuid", "uid", "guid", "gid", "sid", "pk")
_LOGINS = ("login", "username", "handle")
_NUMBERS = ("number", "index", "iid")
_HANDLES = (*_LOGINS, "slug", "key", "name", "code", "number", "sha", "hash", "path", "title")
GENERIC_NAMES = frozenset({*_IDS, *_NUMBERS, "slug", "key", "name", "code", "type", "title"})

# For each variable of a slot, where a resource has its value.
KeyPlaces = tuple[Place, ...]


@dataclass(frozen=True)
class Slot:
    """The variables of a path that together name one resource, as in `/repos/{owner}/{repo}`."""

    route: Route  # up to its last variable
    variables: tuple[str, ...]

    @property
    def base(self) -> Route:
        """The route before its variables."""
        return self.route[: -len(self.variables)]

    @property
    def noun(self) -> str:
        return noun_of(self.route)

    @property
    def depth(self) -> int:
        """How many variables come before its own."""
        return self.base.count(ANY)

    @property
    def parent(self) -> Route:
        """The route up to the last of those."""
        last = max((index for index, segment in enumerate(self.base) if segment == ANY), default=-1)
        return self.base[: last + 1]

    def is_in(self, own_route: Route) -> bool:
        return own_route[: len(self.route)] == self.route


@dataclass(frozen=True)
class Source:
    """An operation that makes or lists what a slot names."""

    operation: Operation
    shown: Place = ()  # where its reply has the resource, or the list of them
    link: Mapping[str, Json] = field(default_factory=dict, hash=False)  # runtime expressions, by variable
    is_same_thing: bool = False  # it gives the very schema that a read of the slot gives

    @property
    def creates(self) -> bool:
        return self.operation.method != "GET"


class Slots:
    """The slots of one document."""

    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self._structure = structure_of(spec)
        self._routes = {each: route(each.path) for each in spec.operations.values()}
        self._at: dict[Route, list[Operation]] = defaultdict(list)
        for operation, own_route in self._routes.items():
            self._at[own_route].append(operation)
        self._of = {each: tuple(self._find_slots(each)) for each in self._routes}
        self._all = list(dict.fromkeys(slot for slots in self._of.values() for slot in slots))
        self._own_sources = cache(self._find_own_sources)
        self._sources: dict[Slot, list[Source]] = {}
        self._filled: dict[Operation, list[tuple[Slot, Source]]] = {}

    def of(self, operation: Operation) -> tuple[Slot, ...]:
        return self._of[operation]

    def operation_at(self, slot: Slot, method: str) -> Operation | None:
        """The operation with this method on the resource itself."""
        return next((each for each in self._at.get(slot.route, ()) if each.method == method), None)

    def collection(self, slot: Slot) -> Collection | None:
        return self._structure.by_route.get(slot.route[:-1])

    def sources(self, slot: Slot) -> list[Source]:
        """The likeliest first."""
        if slot not in self._sources:
            found = list(self._own_sources(slot))
            for peer in self._peers(slot):
                found += self._own_sources(peer)
            found += self._lists_with_field(slot)
            firsts = {each.operation: each for each in reversed(found)}
            ranked = [firsts[each] for each in dict.fromkeys(source.operation for source in found)]
            self._sources[slot] = ranked[:MAX_SOURCES]
        return self._sources[slot]

    def other_addresses(self, create: Operation) -> list[tuple[Slot, Source]]:
        """The slots that may name what a create makes, though the structure does not firmly say so."""
        if create not in self._filled:
            collection, action = self._structure.actions.get(create.id, (None, None))
            is_firm = action is not None and action.support >= Confidence.FIRM
            self._filled[create] = [
                (slot, source)
                for slot in self._readable
                if not (is_firm and collection is self.collection(slot))
                if (source := self._as_source(create, slot))
            ]
        return self._filled[create]

    def named(self, noun: str, near: Operation) -> Slot | None:
        """The slot of the things with this noun: under the operation's own parents if there is one."""
        own_route = self._routes[near]

        def nearness(slot: Slot) -> tuple[bool, bool, int, int]:
            is_around = own_route[: len(slot.parent)] == slot.parent
            is_made = any(
                each.creates and not self.is_keyed_by_caller(slot, each) for each in self.sources(slot)
            )
            return is_made, is_around, slot.depth if is_around else -slot.depth, -len(slot.route)

        for each in (noun, *(PEOPLE if noun in ROLES else ())):
            slots = [slot for slot in self._all if slot.noun == each]
            # Things that no path names can still be made, and referred to.
            slots = slots or [Slot((*base, ANY), ("id",)) for base in self._at if base[-1:] == (each,)]
            if supplied := [slot for slot in slots if self.sources(slot)]:
                return max(supplied, key=nearness)
        return None

    def referent(self, slot: Slot) -> Slot | None:
        """The slot of the thing that this one only mentions, as `/teams/{id}/members/{username}` does."""
        parts = words(slot.variables[-1])
        stem = parts[:-1] if len(parts) > 1 and parts[-1] in (*_IDS, *_HANDLES) else parts
        noun = singular("".join(stem))
        nouns = (noun, *(PEOPLE if noun in ROLES else ()))
        candidates = [
            other
            for other in self._all
            if other.noun in nouns and not other.depth and other.route != slot.route
            if any(not self.is_keyed_by_caller(other, each) for each in self.sources(other))
        ]
        return min(candidates, key=lambda each: (nouns.index(each.noun), len(each.base)), default=None)

    def is_keyed_by_caller(self, slot: Slot, source: Source) -> bool:
        """Whether the source is a create that has the key in its path, as a PUT does."""
        own_route = self._routes[source.operation]
        return source.creates and own_route[-1:] == (ANY,) and own_route.count(ANY) > slot.depth

    def shared_depth(self, slot: Slot, source: Source) -> int:
        """How many of the source's variables are those of the slot's parents."""
        common = 0
        for ours, theirs in zip(slot.parent, self._routes[source.operation], strict=False):
            if ours != theirs:
                break
            common += ours == ANY
        return common

    def key_places(self, slot: Slot, resource: Json) -> list[KeyPlaces]:
        """Guesses at where a resource has the slot's values, the likeliest first."""
        collection = self.collection(slot)
        *first, last = slot.variables
        guesses = [key_guesses(resource, name, "") for name in first]
        guesses.append(key_guesses(resource, last, slot.noun, collection.key if collection else None))
        return list(islice(product(*guesses), MAX_GUESSES))

    # Finding them.

    def _find_slots(self, operation: Operation) -> Iterator[Slot]:
        own_route, names, run = self._routes[operation], iter(variables(operation.path)), list[str]()
        for index, segment in enumerate(own_route):
            if segment != ANY or (name := next(names, None)) is None:
                continue
            run.append(name)
            here = own_route[: index + 1]
            collection = self._structure.by_route.get(here[:-1])
            is_whole = bool(collection and collection.all("create"))
            if is_whole or own_route[index + 1 : index + 2] != (ANY,):
                yield Slot(here, tuple(run))
                run = []

    @cached_property
    def _readable(self) -> list[Slot]:
        """Those that have a read of their own, and under which something can be written."""
        written = {slot.route for each, slots in self._of.items() if each.method != "GET" for slot in slots}
        reads = (each for each, own in self._routes.items() if self._is_read(each) and own[-1:] == (ANY,))
        return list(dict.fromkeys(s for each in reads for s in self._of[each][-1:] if s.route in written))

    def _as_source(self, create: Operation, slot: Slot) -> Source | None:
        own_route = self._routes[create]
        if own_route[: len(slot.parent)] != slot.parent or own_route == slot.route:
            return None
        makers = [each.operation for each in self._creates_at(slot)]
        source = self._create_source(slot, create)
        is_linked = any(each.operation is create and each.link for each in self._own_sources(slot))
        return source if is_linked or (source.is_same_thing and (create in makers or not makers)) else None

    def _peers(self, slot: Slot) -> list[Slot]:
        """Under one parent, variables with one telling name take the same values."""
        if plain(slot.variables[-1]) in GENERIC_NAMES:
            return []
        return [
            other
            for other in self._all
            if (other.variables, other.parent) == (slot.variables, slot.parent)
            and other != slot
            and slot.depth
        ]

    def _find_own_sources(self, slot: Slot) -> list[Source]:
        creates = [*self._creates_at(slot)] or [*self._creates_elsewhere(slot)]
        return sorted([*self._links(slot), *creates, *self._lists(slot)], key=lambda each: not each.creates)

    def _links(self, slot: Slot) -> Iterator[Source]:
        for operation, own_route in self._routes.items():
            if slot.is_in(own_route) or not (self._is_create(operation) or self._is_read(operation)):
                continue
            successes = (each for status, each in operation.responses.items() if status.startswith("2"))
            for link in (each for response in successes for each in response.links.values()):
                target = self._spec.operations.get(link.operation_id)
                given = {name.removeprefix("path."): value for name, value in link.parameters.items()}
                if target and slot in self._of[target] and given.keys() >= set(slot.variables):
                    yield Source(operation, link={name: given[name] for name in slot.variables})

    def _creates_at(self, slot: Slot) -> Iterator[Source]:
        collection = self.collection(slot)
        actions = collection.all("create") if collection else []
        operations = [each.operation for each in actions if self._makes_at(slot, each.operation)]
        operations += [each for each in self._at.get(slot.base, ()) if self._is_create(each)]
        at_item = self._at.get(slot.route, ())
        operations += [each for each in at_item if each.method == "POST" and "201" in each.responses]
        if not operations:
            operations += [each for each in at_item if each.method == "PUT"]
        firm = [each.operation for each in actions if each.support >= Confidence.FIRM]
        for operation in sorted(
            operations, key=lambda each: (each not in firm, self._routes[each].count(ANY))
        ):
            yield self._create_source(slot, operation)

    def _makes_at(self, slot: Slot, operation: Operation) -> bool:
        """A create that the structure has put in the slot's collection may read as a command."""
        own_route = self._routes[operation]
        if own_route == slot.route or self._is_create(operation):
            return True
        return slot.base in (own_route, own_route[:-1]) and guess_effects(operation) == {"write"}

    def _creates_elsewhere(self, slot: Slot) -> Iterator[Source]:
        found = []
        for operation, own_route in self._routes.items():
            if self._is_create(operation) and self._is_beside(slot, own_route):
                source = self._create_source(slot, operation)
                if source.is_same_thing or own_route[-1] == slot.noun:
                    found.append(source)

        def unlikeliness(source: Source) -> tuple[bool, bool, int]:
            own_route = self._routes[source.operation]
            return not source.is_same_thing, own_route[-1] != slot.noun, own_route.count(ANY)

        yield from sorted(found, key=unlikeliness)[:3]

    def _create_source(self, slot: Slot, operation: Operation) -> Source:
        reply, resource = reply_of(self._spec.views, operation), self._resource(slot)
        _, action = self._structure.actions.get(operation.id, (None, None))
        shown = unwrap(reply, slot.noun) if reply else ()
        if action and action.role == "create" and action.shown is not None:
            shown = action.shown
        return Source(operation, shown, is_same_thing=bool(reply) and _is_same(reply, shown, resource))

    def _lists(self, slot: Slot) -> Iterator[Source]:
        collection, resource = self.collection(slot), self._resource(slot)
        if collection:
            for action in collection.all("list"):
                if action.operation.method == "GET" and action.shown is not None:
                    yield Source(action.operation, action.shown)
        others = []
        for operation, reply, place in self._lists_beside(slot):
            own_route = self._routes[operation]
            if own_route == slot.base:
                yield Source(operation, place)
            elif own_route[-1] == slot.noun or _is_same(reply, (*place, 0), resource):
                others.append(Source(operation, place))
        yield from sorted(others, key=lambda each: self._routes[each.operation][-1] != slot.noun)[:2]

    def _lists_with_field(self, slot: Slot) -> list[Source]:
        name = slot.variables[-1]
        return [
            Source(operation, place)
            for operation, reply, place in self._lists_beside(slot)
            if plain(name) not in GENERIC_NAMES and find(reply.inside((*place, 0)).properties, name)
        ]

    def _lists_beside(self, slot: Slot) -> Iterator[tuple[Operation, SchemaView, Place]]:
        """The lists that need no more than the slot's parents."""
        for operation, own_route in self._routes.items():
            if own_route and own_route.count(ANY) == slot.depth and self._is_beside(slot, own_route):
                reply = reply_of(self._spec.views, operation) if self._is_read(operation) else None
                place = find_list(reply, own_route[-1], None)
                if reply and place is not None:
                    yield operation, reply, place

    def _is_beside(self, slot: Slot, own_route: Route) -> bool:
        return bool(own_route) and own_route[: len(slot.parent)] == slot.parent and not slot.is_in(own_route)

    def _resource(self, slot: Slot) -> SchemaView | None:
        read = self.operation_at(slot, "GET")
        reply = reply_of(self._spec.views, read) if read else None
        return reply.inside(unwrap(reply, slot.noun)) if reply else None

    def _is_create(self, operation: Operation) -> bool:
        return operation.method == "POST" and kind_of(self._spec, operation) is Kind.CREATE

    def _is_read(self, operation: Operation) -> bool:
        return operation.method == "GET" and guess_effects(operation) == {"read"}


slots_of = lru_cache(maxsize=16)(Slots)


def _is_same(reply: SchemaView | None, place: Place, resource: SchemaView | None) -> bool:
    if reply is None or resource is None or not resource.properties:
        return False
    there = reply.inside(place)
    # Where both schemas have names, different names mean different things.
    return likeness(there, resource) == 1 or (not (there.names and resource.names) and same(there, resource))


def key_guesses(resource: Json, name: str, noun: str, stated: Place | None = None) -> list[Place]:
    """Where a resource may have the value for a variable or a field of this name, the likeliest first."""
    if not isinstance(resource, dict):
        return [()] if _is_key(resource) else []
    parts = words(name) or (name,)
    last, keys = singular(parts[-1]), [each for each, value in resource.items() if _is_key(value)]
    wanted = [name, f"{name}name", *(_NUMBERS if last in _NUMBERS else ())]
    wanted += _LOGINS if last in ROLES else ()
    wanted += [last, noun + name, *(each for each in (*_IDS, *_HANDLES) if plain(name).endswith(each))]
    found: list[Place] = [(each,) for each in _spelled(keys, wanted)]
    if (holder := find(resource, name, last)) and isinstance(inner := resource[holder], dict):
        found += [
            (holder, each) for each in _spelled(list(inner), (*_HANDLES, *_IDS)) if _is_key(inner[each])
        ]
    found += [stated] if stated and stated[0] in resource else []
    found += [(each,) for each in _spelled(keys, (f"{noun}id", *_IDS, f"{noun}name", *_HANDLES))]
    # A field such as `rule_name` may be all that there is.
    found += [(each,) for each in keys if words(each)[-1:] in (("id",), ("name",)) and not found[2:]]
    return list(dict.fromkeys(found))


def values_by_name(operation: Operation, values: Sequence[Json]) -> dict[str, Json]:
    """The first variables of an operation's path, from their values in order."""
    return dict(zip(variables(operation.path), values, strict=False))


def texts(values: Sequence[Json]) -> tuple[str, ...]:
    return tuple(map(key_text, values))


def _spelled(names: list[str], wanted: Sequence[str]) -> list[str]:
    spelled = {plain(name): name for name in reversed(names)}
    return [spelled[plain(each)] for each in wanted if plain(each) in spelled]


def _is_key(value: Json) -> bool:
    return isinstance(value, str | int) and not isinstance(value, bool) and value != ""
