"""What a document's structure implies, as plain data."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import Literal, TypeAlias

from troth._inference.routes import ANY, Route
from troth._json import Json
from troth.spec import Operation
from troth.spec._places import Place
from troth.spec._routing import VARIABLE, route_of
from troth.spec._schema.view import SchemaView, SchemaViews

# A `command` acts on one resource, as `POST /jobs/{id}/cancel` does. A `view` shows a side of one.
Role: TypeAlias = Literal["create", "read", "list", "update", "delete", "exists", "count", "command", "view"]
Stage: TypeAlias = Literal["waiting", "running", "succeeded", "failed", "cancelled"]


class Confidence(IntEnum):
    """How firmly the document supports a guess. A mock acts on any; a check should need FIRM."""

    GUESSED = 1  # the paths or the names suggest it
    FIRM = 2  # the paths, the names and the schemas agree
    STATED = 3  # the document says so, with a link or an `x-troth-` extension

    @classmethod
    def of(cls, firm: bool) -> Confidence:
        return cls.FIRM if firm else cls.GUESSED


@dataclass(frozen=True)
class Paging:
    """The parameters that select a page, and the places in the reply that describe it."""

    support: Confidence
    size: str | None = None
    offset: str | None = None
    page: str | None = None
    first_page: int = 1
    cursor: str | None = None  # takes the value at `next`
    after: str | None = None  # takes the key of the last item seen
    before: str | None = None
    next: Place | None = None  # a cursor if there is a `cursor` parameter, unless `next_is_url`
    next_is_url: bool = False
    more: Place | None = None
    total: Place | None = None
    link_header: bool = False


@dataclass(frozen=True)
class Lifecycle:
    """The states that a job goes through by itself."""

    support: Confidence
    place: Place  # of the status, inside the resource
    states: Mapping[Stage, str]  # always has `waiting` and `succeeded`
    ends: tuple[str, ...]  # every value that is taken to be final


@dataclass(frozen=True, eq=False)
class Action:
    """What one operation does to a collection."""

    role: Role
    operation: Operation
    support: Confidence
    key_parameter: str | None = None  # the path variable that names the resource
    sent: Place = ()  # where the request's body has the resource
    shown: Place | None = None  # where the reply has it, if it does. For a list, where the array is.
    key_sent: Place | None = None  # where the request's body can choose the key
    key_shown: Place | None = None  # where the reply gives the key. For a list, where each item does.
    paging: Paging | None = None
    lifecycle: Lifecycle | None = None  # of a view that has a status of its own
    key_query: str | None = None  # the query parameter that names the resource
    keys_sent: Place | None = None  # where the body of a delete names several
    names_caller: bool = False  # whether the path has `me` in place of a key

    @property
    def names_resource(self) -> bool:
        """Whether a request says which resource it means."""
        return any((self.key_parameter, self.key_sent, self.key_query, self.keys_sent, self.names_caller))

    @cached_property
    def scope(self) -> list[str]:
        """The other path variables: those that say which parent is meant."""
        return [v for v in VARIABLE.findall(route_of(self.operation.path)) if v != self.key_parameter]


@dataclass(eq=False)
class Collection:
    """Resources of one kind, and the operations that act on them."""

    name: str  # its path
    route: Route
    noun: str
    resource: SchemaView
    actions: list[Action]
    key: Place | None = None  # where a resource holds its key, if it does
    single: bool = False  # one resource with no key, such as /settings
    lifecycle: Lifecycle | None = None
    parent: Collection | None = None
    home: Collection | None = None  # holds the same resources with no parent: /builds for /sites/{id}/builds
    references: dict[str, Collection] = field(default_factory=dict)  # by the field that refers to them

    @property
    def depth(self) -> int:
        """How many parents' keys its path has."""
        return self.route.count(ANY)

    def all(self, role: Role) -> list[Action]:
        return [action for action in self.actions if action.role == role]

    def first(self, role: Role) -> Action | None:
        """The main action of a role. One that names a resource may be the home's."""
        shared = self.home.all(role) if self.home and role not in ("create", "list") else []
        return next(iter(self.all(role) + shared), None)

    def path_values(self, action: Action, scope: list[Json], key: Json = None) -> dict[str, Json]:
        """An action's path variables, from the values of the parents' variables in order, and a key."""
        values = dict(zip(action.scope, scope, strict=False))
        return values | ({action.key_parameter: key} if action.key_parameter else {})


@dataclass(frozen=True)
class Replay:
    """The header that carries an operation's idempotency key."""

    support: Confidence
    header: str


@dataclass(frozen=True)
class Conditional:
    """An operation that gives an ETag, takes one, or both."""

    support: Confidence
    not_modified: bool  # If-None-Match gives 304
    precondition: bool  # a stale If-Match gives 412


@dataclass(frozen=True)
class Stream:
    """An operation that can answer with events or lines."""

    support: Confidence
    media_type: str
    switch: str | None  # the flag in the body or the query that asks for it


@dataclass
class Structure:
    """All that is inferred from one document."""

    outlines: SchemaViews
    collections: list[Collection] = field(default_factory=list)
    # These are by operation id.
    read_only_lists: dict[str, Collection] = field(default_factory=dict)  # lists that no operation writes to
    replays: dict[str, Replay] = field(default_factory=dict)
    conditionals: dict[str, Conditional] = field(default_factory=dict)
    streams: dict[str, Stream] = field(default_factory=dict)

    @cached_property
    def by_route(self) -> dict[Route, Collection]:
        """The collections whose resources have keys."""
        return {collection.route: collection for collection in self.collections if not collection.single}

    @cached_property
    def actions(self) -> dict[str, tuple[Collection, Action]]:
        """By operation id. A PUT that both creates and updates is listed as the update."""
        return {
            action.operation.id: (collection, action)
            for collection in self.collections
            for action in sorted(collection.actions, key=lambda action: action.role != "create")
        }
