"""The values of a request, and which of them name something on the server."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from functools import cached_property, lru_cache

from msgspec import Struct

from troth._gate.vocabulary import word_set
from troth._inference import Action, Collection, Structure, infer_structure
from troth._inference.bodies import request_of
from troth._inference.names import plain, singular, words
from troth._inference.routes import ANY, Route, route, variables
from troth._json import Json, decode_json_or_none
from troth.spec import Inputs, Operation, Spec
from troth.spec._places import Place
from troth.spec._schema.view import SchemaView
from troth.spec._wire.styles import text_of

structure_of = lru_cache(maxsize=16)(infer_structure)

_ID_WORDS = frozenset({"id", "uuid", "guid", "gid", "sid", "uid", "oid", "pk", "identifier", "arn", "urn"})
# After the name of a collection these are ids too, as in `project_key`.
_KEY_WORDS = frozenset({"key", "slug", "number", "no", "code", "ref", "reference", "name", "token", "handle"})
# Ids of the request itself, which name nothing that is stored.
_TRACING = frozenset({"request", "correlation", "trace", "span", "idempotency"})
_REFERRING = frozenset(
    {"owner", "assignee", "reviewer", "recipient", "member", "user", "customer", "account", "parent"}
    | {"username", "login", "handle", "slug", "sku"}
)
# A small whole number under one of these is a foreign key, as in `author: 3` or `assigned_to: 3`.
_RELATIONS = word_set(
    """author creator sender receiver approver manager payer payee buyer seller subject target source
    destination dest beneficiary from to by"""
)
_DESCRIBED_AS_ID = re.compile(
    r"\s*(the )?((id|identifier|primary key)s? of |\w+('s)? (id|pk)s?\b)", re.IGNORECASE
)
NAMING = frozenset(
    {"name", "title", "label", "tag", "slug", "key", "code", "sku", "username", "login", "handle", "email"}
)
FILE_NAMING = frozenset({"path", "filename"})  # a file that is given another's name replaces that
_WRAPPERS = frozenset({"data", "attribute", "item", "record", "resource", "payload", "input", "metadata"})
_SELF = frozenset({"me", "my", "self", "current", "user", "account", "profile", "organization", "workspace"})
_BOUNDS = frozenset({"before", "after", "until", "since", "older", "newer", "upto", "keep", "except"})
_AMOUNTS = frozenset({"timestamp", "time", "seconds", "minutes", "hours", "days", "age", "count", "limit"})
_TYPE_FIELDS = frozenset({"type", "kind", "object"})


class Resource(Struct, frozen=True):
    """One thing on the server: a key in a collection, under the keys of that collection's parents."""

    route: Route
    scope: tuple[str, ...]
    key: str

    @property
    def noun(self) -> str:
        return noun_of(self.route)


@dataclass(frozen=True)
class Value:
    """One text or number in a request."""

    where: str  # path, query, header, cookie or body
    place: Place  # with the true index of each item, and beginning with the name for a parameter
    value: str | int | float
    schema: SchemaView
    required: bool
    siblings: frozenset[str] = frozenset()  # the other fields of the object that it is in

    @cached_property
    def fields(self) -> tuple[str, ...]:
        return tuple(key for key in self.place if isinstance(key, str))

    @property
    def name(self) -> str:
        return self.fields[-1] if self.fields else ""

    @cached_property
    def text(self) -> str:
        return key_text(self.value)

    def __str__(self) -> str:
        return ".".join(self.fields) or "the body"


class Use(Enum):
    PATH = "path"
    KEY = "key"  # it says which resource the fields beside it are written to
    REFERENCE = "reference"  # it points at a resource, and gives that no new values


@dataclass(frozen=True)
class Identifier:
    value: Value
    use: Use
    noun: str  # of the collection that it is a key in, as far as its name tells
    resource: Resource | None = None  # known for a path's variable


def key_text(key: Json) -> str:
    """A key as a path spells it, or nothing for none."""
    if key is None:
        return ""
    return ",".join(map(text_of, key if isinstance(key, list) else [key]))


def noun_of(own_route: Route) -> str:
    return next((segment for segment in reversed(own_route) if segment != ANY), "item")


def resource_at(structure: Structure, own_route: Route, scope: tuple[str, ...], key: str) -> Resource:
    """A nested resource that has an address at the top too is known by that one."""
    collection = structure.by_route.get(own_route)
    if collection and collection.home:
        return Resource(collection.home.route, (), key)
    return Resource(own_route, scope[: own_route.count(ANY)], key)


class Inspection:
    """A request, taken apart for the gate."""

    def __init__(self, spec: Spec, operation: Operation, inputs: Inputs) -> None:
        self.spec = spec
        self.structure = structure_of(spec)
        self.operation = operation
        self.inputs = inputs
        self.route = route(operation.path)
        self.collection: Collection | None = None
        self.action: Action | None = None
        if found := self.structure.actions.get(operation.id):
            self.collection, self.action = found
        self._nouns = _nouns(spec)

    @property
    def ends_in_variable(self) -> bool:
        return self.route[-1:] == (ANY,)

    @cached_property
    def subject(self) -> Collection | None:
        """The keyed collection that the request is addressed to, if its path names no one resource of it."""
        if _SELF.intersection(re.split(r"[/:.]", self.operation.path.lower())):
            return None  # the server knows whose is meant, and may ignore any key that it is sent
        depth = self.route.count(ANY)
        prefixes = (self.route[:length] for length in range(len(self.route), 0, -1))
        for collection in (self.collection, *map(self.structure.by_route.get, prefixes)):
            if collection and not collection.single and collection.route.count(ANY) == depth:
                return collection
        return None

    @cached_property
    def noun(self) -> str:
        collection = self.subject or self.collection
        return collection.noun if collection else noun_of(self.route)

    @cached_property
    def path(self) -> list[Identifier]:
        """The path's variables, in order. One that only chooses a format or a mode is left out."""
        found: list[Identifier] = []
        scope: list[str] = []
        positions = [index for index, segment in enumerate(self.route) if segment == ANY]
        for position, name in zip(positions, variables(self.operation.path), strict=False):
            text, own_route = key_text(self.inputs.path.get(name)), self.route[:position]
            schema = self._parameter("path", name)
            chooses_mode = schema.values and not self._may_be_a_key(own_route, bool(found))
            if not chooses_mode:
                resource = resource_at(self.structure, own_route, tuple(scope), text)
                value = Value("path", (name,), text, schema, required=True)
                found.append(Identifier(value, Use.PATH, resource.noun, resource))
            scope.append(text)
        return found

    @cached_property
    def values(self) -> list[Value]:
        """The texts and numbers that are not in the path, at any depth."""
        return [each for each in self._leaves if not isinstance(each.value, bool)]

    @property
    def flags(self) -> list[Value]:
        """The booleans, likewise."""
        return [each for each in self._leaves if isinstance(each.value, bool)]

    @cached_property
    def _leaves(self) -> list[Value]:
        found: list[Value] = []
        required = {(each.where, each.name) for each in self.operation.parameters if each.required}
        for where in ("query", "header", "cookie"):
            for name, value in getattr(self.inputs, where).items():
                schema = self._parameter(where, name)
                found += _leaves(where, (name,), value, schema, (where, name) in required)
        body, outlines = self.inputs.body, self.structure.outlines
        if isinstance(body, bytes):  # it may be JSON under another media type
            body = decode_json_or_none(body)
        found += _leaves("body", (), body, request_of(outlines, self.operation) or outlines.of(), True)
        return found

    @cached_property
    def identifiers(self) -> list[Identifier]:
        """Those that are not in the path, as far as their names and the document's collections tell."""
        return [identifier for value in self.values if (identifier := self._identify(value))]

    def is_own_key(self, value: Value) -> bool:
        """Whether it stands where the body holds the key of the resource that the request writes."""
        if not (self.collection and self.action) or value.where != "body":
            return False
        places = [self.action.key_sent, self.collection.key and (*self.action.sent, *self.collection.key)]
        return value.fields in [tuple(k for k in place if isinstance(k, str)) for place in places if place]

    def is_argument(self, identifier: Identifier) -> bool:
        """Whether a path's variable may be a bound or a new value, and so name no one resource.

        No made-up number makes `DELETE /logs/before/{time}` or `PUT /volume/{level}` harmless.
        """
        name = identifier.value.name
        before = self.operation.path.partition(f"{{{name}}}")[0].rstrip("/").rpartition("/")[2]
        if _BOUNDS.intersection(words(before) + words(name)):
            return True
        is_read = (
            any(each.key_parameter for each in self.collection.all("read")) if self.collection else False
        )
        is_in_collection = is_read or singular(before) != plain(before)
        if _AMOUNTS.intersection(words(name)[-1:]):
            return not is_read
        is_key = _is_id(name) or words(name)[-1:] in (("key",), ("token",))
        return self.ends_in_variable and not (is_in_collection or is_key)

    def _may_be_a_key(self, own_route: Route, is_nested: bool) -> bool:
        """A variable with a few choices may still name data, as `/wallets/{currency}` does."""
        return not is_nested and own_route in self.structure.by_route

    def _parameter(self, where: str, name: str) -> SchemaView:
        declared = (each for each in self.operation.parameters if (each.where, each.name) == (where, name))
        return self.structure.outlines.at(next((each.schema_pointer for each in declared), None))

    def _identify(self, value: Value) -> Identifier | None:
        if value.text == "":
            return None
        if self.is_own_key(value):
            # Beside a key in the path, a name is what the resource is to be called from now on.
            renames = bool(self.action and self.action.key_parameter) and not _is_id(value.name)
            return None if renames else Identifier(value, Use.KEY, self.noun)
        if value.value in value.schema.values or str(value.schema.first("format")).startswith("date"):
            return None
        if self._is_merged(value):
            return Identifier(value, Use.KEY, self.noun)
        name = words(value.name)
        holder = self._holder(value)
        if _is_id(value.name):
            if _TRACING.intersection(name):
                return None
            noun = self._noun(name[:-1]) or "".join(name[:-1]) or holder
            return Identifier(value, self._use(value, noun, holder), noun)
        if name and singular(name[-1]) in _KEY_WORDS and self._noun(name[:-1]) not in ("", self.noun):
            return Identifier(value, Use.REFERENCE, self._noun(name[:-1]))
        if holder != self.noun and value.name in self._nouns.get(holder, ()):
            return Identifier(value, self._use(value, holder, holder), holder)
        if value.where != "header" and self._noun(name) not in ("", self.noun):
            return Identifier(value, Use.REFERENCE, self._noun(name))
        if name and singular(name[-1]) in _REFERRING:
            return Identifier(value, Use.REFERENCE, self.noun if name[-1] == "parent" else singular(name[-1]))
        if _points_elsewhere(value):
            return Identifier(value, Use.REFERENCE, singular(value.name))
        return None

    def _is_merged(self, value: Value) -> bool:
        """What is merged into a resource is gone afterwards, so it is changed and not only referred to."""
        is_key = type(value.value) is int or _is_id(value.name)
        return self.route[-1:] == ("merge",) and value.where == "body" and is_key

    def _holder(self, value: Value) -> str:
        """The noun of the object that a value is a field of."""
        for field in reversed(value.fields[:-1]):
            if noun := self._noun(words(field)):
                return noun
            if singular(field) not in _WRAPPERS:
                return singular(field)
        return self.noun

    def _use(self, value: Value, noun: str, holder: str) -> Use:
        if noun != holder or value.where in ("header", "cookie") or plain(value.name).startswith("parent"):
            return Use.REFERENCE
        is_nested = any(singular(field) not in {*_WRAPPERS, self.noun} for field in value.fields[:-1])
        # A server may save the whole graph that it is sent, and so write the fields beside a nested id.
        return Use.REFERENCE if is_nested and value.siblings <= _TYPE_FIELDS else Use.KEY

    def _noun(self, name: tuple[str, ...]) -> str:
        """The collection that a name ends with: `account` for `source_accounts`."""
        if name == ("parent",):
            return self.noun
        endings = (singular("_".join(name[start:])) for start in range(len(name)))
        return next((each for each in endings if each in self._nouns), "")


def _is_id(name: str) -> bool:
    last = words(name)[-1:]
    return bool(last) and (
        singular(last[0]) in _ID_WORDS or bool(re.fullmatch(r"(user|obj|item)ids?", last[0]))
    )


def _points_elsewhere(value: Value) -> bool:
    """Whether a field of a body is a reference, though its name has no collection and no "id" in it."""
    if value.where != "body":
        return False
    name = words(value.name)
    if type(value.value) is int and _RELATIONS.intersection(name[-1:]):
        return True
    if value.schema.first("format") == "iri-reference" and value.text.startswith("/"):
        return True
    return bool(_DESCRIBED_AS_ID.match(str(value.schema.first("description"))))


@lru_cache(maxsize=16)
def _nouns(spec: Spec) -> dict[str, set[str]]:
    """Each noun that a path has before a variable, or that a list has, with the fields that are its keys."""
    nouns: dict[str, set[str]] = {}
    for operation in spec.operations.values():
        own_route = route(operation.path)
        for position, segment in enumerate(own_route):
            if segment == ANY and position:
                nouns.setdefault(noun_of(own_route[:position]), set())
    for collection in structure_of(spec).by_route.values():
        nouns.setdefault(collection.noun, set()).update(map(str, (collection.key or ())[-1:]))
    return nouns


def _leaves(where: str, place: Place, whole: Json, schema: SchemaView, required: bool) -> Iterator[Value]:
    waiting = [(place, whole, schema, required, frozenset[str]())]
    while waiting:
        place, value, schema, required, siblings = waiting.pop()
        if isinstance(value, dict):
            names = frozenset(value)
            waiting += [
                ((*place, name), each, schema.inside((name,)), name in schema.required, names - {name})
                for name, each in value.items()
            ]
        elif isinstance(value, list):
            items = schema.inside((0,))
            waiting += [
                ((*place, index), each, items, required, siblings) for index, each in enumerate(value)
            ]
        elif (
            isinstance(value, bool) and schema.types & {"integer", "number"} and "boolean" not in schema.types
        ):
            yield Value(where, place, int(value), schema, required, siblings)  # as a lax server reads it
        elif isinstance(value, str | int | float):
            yield Value(where, place, value, schema, required, siblings)
