"""The operations that may belong to one collection, and the roles that their paths and methods suggest."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from troth._inference import corrections
from troth._inference.bodies import find_list, reply_of
from troth._inference.model import Role
from troth._inference.names import words
from troth._inference.routes import ANY, Route, noun_of, route
from troth._inference.verbs import Verb, verb_of
from troth.spec import Operation, Spec
from troth.spec._schema.view import SchemaViews

ASKING = {"get", "list", "search", "find", "query", "retrieve", "filter", "fetch", "paginate"}
CALLER = ("me", "self", "current", "myself")
_WATCHING = {"status", "state", "progress", "lastoperation"}
_ON_A_LIST: dict[str, Role] = {"GET": "list", "POST": "create", "PUT": "update", "PATCH": "update"}
_ON_A_SINGLE: dict[str, Role] = _ON_A_LIST | {"GET": "read", "DELETE": "delete"}


@dataclass
class Group:
    base: Route
    on_base: list[Operation] = field(default_factory=list)  # /pets
    on_item: list[Operation] = field(default_factory=list)  # /pets/{id}
    beside: list[Operation] = field(default_factory=list)  # /pets/search
    below: list[Operation] = field(default_factory=list)  # /pets/{id}/adopt
    stated: list[Operation] = field(default_factory=list)  # given their role by an extension
    verbs: dict[Operation, Verb] = field(default_factory=dict)  # given their role by their last segment

    @property
    def noun(self) -> str:
        return noun_of(self.base)

    @property
    def takes_posts(self) -> bool:
        """Whether a POST to the base adds something."""
        return any(operation.method == "POST" and not _asks(operation) for operation in self.on_base)

    @property
    def reads_item(self) -> bool:
        return any(operation.method == "GET" for operation in self.on_item)


@dataclass(frozen=True)
class Suggestion:
    role: Role
    operation: Operation


def group_operations(spec: Spec) -> list[Group]:
    """An operation may be in several groups. The likelier owner comes first: the one with the longer path."""
    groups: dict[Route, Group] = {}

    def at(base: Route) -> Group:
        return groups.setdefault(base, Group(base))

    for operation in spec.operations.values():
        stated = corrections.correction(operation, corrections.STATE, corrections.State)
        if stated is False:
            continue
        own = route(operation.path)
        on_item = own[-1:] == (ANY,)
        if stated and stated.collection:
            if not stated.role:
                raise corrections.wrong(operation, corrections.STATE, "a `collection` needs a `role`")
            at(route(stated.collection)).stated.append(operation)
        elif stated and stated.role:
            at(own[:-1] if on_item else own).stated.append(operation)
        elif on_item:
            at(own[:-1]).on_item.append(operation)
        else:
            at(own).on_base.append(operation)
            if own[-2:-1] == (ANY,):
                at(own[:-2]).below.append(operation)
            elif own:
                at(own[:-1]).beside.append(operation)
            if verb := verb_of(operation):
                at(verb.base).verbs[operation] = verb

    def unlikeliness(group: Group) -> tuple[bool, bool, int]:
        keyed = bool(group.on_item or group.stated)
        return not keyed, not (keyed or group.on_base), -len(group.base)

    return sorted(groups.values(), key=unlikeliness)


def main_roles(outlines: SchemaViews, group: Group) -> Iterator[Suggestion]:
    """The role that each operation's path and method suggest. Of two with one role, the surer is first."""
    for operation in group.stated:
        if role := corrections.stated_state(operation).role:
            yield Suggestion(role, operation)
    yield from _item_roles(group)
    watching = [each for each in group.below if each.method == "GET" and route(each.path)[-1] in _WATCHING]
    read_by_verb = any(verb.role == "read" and verb.on_item for verb in group.verbs.values())
    if watching and group.takes_posts and not (group.reads_item or read_by_verb):
        yield Suggestion("read", watching[0])
    roles = _base_roles(outlines, group, keyed_below=bool(watching) or read_by_verb)
    for operation in group.on_base:
        if operation.method == "POST" and roles and _asks(operation):
            yield Suggestion("list", operation)
        elif operation.method in roles:
            yield Suggestion(roles[operation.method], operation)
    yield from _verb_roles(outlines, group)
    for operation in group.beside:
        if group.reads_item and route(operation.path)[-1] in CALLER and operation.method != "DELETE":
            yield Suggestion("read" if operation.method == "GET" else "update", operation)


def _item_roles(group: Group) -> Iterator[Suggestion]:
    for operation in group.on_item:
        method = operation.method
        makes = "201" in operation.responses
        if (method == "PUT" and (makes or not group.takes_posts)) or (
            method == "POST" and makes and not group.takes_posts
        ):
            yield Suggestion("create", operation)
        if method == "GET":
            yield Suggestion("read", operation)
        elif method == "DELETE":
            yield Suggestion("delete", operation)
        elif method in ("PUT", "PATCH") or (method == "POST" and not _asks(operation)):
            yield Suggestion("update", operation)


def _base_roles(outlines: SchemaViews, group: Group, keyed_below: bool) -> dict[str, Role]:
    """By method, the roles at the base: those of a list, those of one resource, or none."""
    methods = {operation.method for operation in group.on_base}
    get = next((operation for operation in group.on_base if operation.method == "GET"), None)
    gives_list = get is not None and find_list(reply_of(outlines, get), group.noun, None) is not None
    written_by_verb = any(verb.role in ("create", "update", "delete") for verb in group.verbs.values())
    if group.on_item or group.stated or (group.takes_posts and (gives_list or keyed_below)):
        return _ON_A_LIST
    if gives_list and written_by_verb:
        return _ON_A_LIST
    replaced = not group.takes_posts and methods & {"PUT", "PATCH"}
    undone = group.takes_posts and methods - {"GET", "POST"}
    return _ON_A_SINGLE if get and (replaced or undone) else {}


def _verb_roles(outlines: SchemaViews, group: Group) -> Iterator[Suggestion]:
    for operation, verb in group.verbs.items():
        if verb.role != "read":
            yield Suggestion(verb.role, operation)
        elif verb.on_item:
            reply = reply_of(outlines, operation)
            if not group.reads_item and reply and reply.properties:  # or else it shows one side of it
                yield Suggestion("read", operation)
        elif find_list(reply_of(outlines, operation), group.noun, None) is None:
            yield Suggestion("read", operation)
        else:
            yield Suggestion("list", operation)


def _asks(operation: Operation) -> bool:
    """Whether a POST only carries a question."""
    return "201" not in operation.responses and bool(ASKING & {*words(operation.id)[:1]})
