"""The role that an operation's path, method and bodies suggest for it."""

from collections.abc import Iterator

from troth._inference import corrections
from troth._inference.actions import Subject
from troth._inference.bodies import find_list, likeness, locate, reply_of, request_of, same
from troth._inference.model import Role
from troth._inference.names import words
from troth._inference.routes import Group, route
from troth.spec import Operation
from troth.spec._schema.view import Outlines

_ASKING = {"get", "list", "search", "find", "query", "retrieve", "filter", "fetch", "paginate"}
_ADDING = {"create", "new", "add"}
_WATCHING = {"status", "state", "progress", "lastoperation"}


def main_roles(outlines: Outlines, group: Group) -> Iterator[tuple[Role, Operation]]:
    """The role that each operation's path and method suggest."""
    for operation in group.stated:
        stated = corrections.correction(operation, corrections.STATE, corrections.State)
        if stated and stated.role:
            yield stated.role, operation
    posted = any(operation.method == "POST" and not _asks(operation) for operation in group.on_base)
    for operation in group.on_item:
        method = operation.method
        if (method == "PUT" and ("201" in operation.responses or not posted)) or (
            method == "POST" and not posted and "201" in operation.responses
        ):
            yield "create", operation
        if method in ("GET", "DELETE"):
            yield "read" if method == "GET" else "delete", operation
        elif method in ("PUT", "PATCH") or (method == "POST" and not _asks(operation)):
            yield "update", operation
    watching = [o for o in group.below if o.method == "GET" and route(o.path)[-1] in _WATCHING]
    if posted and not any(operation.method == "GET" for operation in group.on_item):
        yield from (("read", operation) for operation in watching[:1])
    get = next((operation for operation in group.on_base if operation.method == "GET"), None)
    listed = get is not None and find_list(reply_of(outlines, get), group.noun, None) is not None
    replaced = not posted and any(operation.method in ("PUT", "PATCH") for operation in group.on_base)
    undone = any(operation.method != "POST" and operation is not get for operation in group.on_base)
    if group.on_item or group.stated or (posted and (listed or watching)):
        roles: dict[str, Role] = {"GET": "list", "POST": "create", "PUT": "update", "PATCH": "update"}
    elif get and (replaced or (posted and undone)):
        roles = {"GET": "read", "POST": "create", "PUT": "update", "PATCH": "update", "DELETE": "delete"}
    else:
        return
    for operation in group.on_base:
        if operation.method in roles:
            yield (
                "list" if operation.method == "POST" and _asks(operation) else roles[operation.method],
                operation,
            )


def _asks(operation: Operation) -> bool:
    """Whether a POST only carries a question."""
    return "201" not in operation.responses and bool(_ASKING & {*words(operation.id)[:1]})


def writes_it(subject: Subject, operation: Operation) -> bool:
    for body in (reply_of(subject.outlines, operation), request_of(subject.outlines, operation)):
        place = locate(body, subject.resource, subject.noun)
        if body and place is not None:
            there = body.inside(place)
            if likeness(there, subject.resource) > 0.5 or not (
                there.properties or subject.resource.properties
            ):
                return True
    return False


def belongs(subject: Subject, group: Group, role: Role, operation: Operation) -> bool:
    if operation in group.stated or operation in group.on_item:
        return True
    if role == "list":
        return find_list(reply_of(subject.outlines, operation), group.noun, subject.resource) is not None
    if role == "update" and subject.variable:  # such as `PUT /pet`, with the key in the body
        action = subject.action(role, operation)
        return action.key_sent is not None and 0 not in action.sent
    return (
        role in ("read", "delete")
        or bool(group.on_item or (subject.read and subject.variable))
        or writes_it(subject, operation)
    )


def further_roles(subject: Subject, group: Group) -> Iterator[tuple[Role, Operation]]:
    if not subject.variable:
        return
    for operation in group.beside:
        reply, last = reply_of(subject.outlines, operation), route(operation.path)[-1]
        place = find_list(reply, subject.noun, subject.resource)
        asks = operation.method == "GET" or (operation.method == "POST" and last in _ASKING)
        if operation.method == "POST" and last in _ADDING:
            yield "create", operation
        elif asks and reply and place is not None and same(reply.inside((*place, 0)), subject.resource):
            yield "list", operation
    yield from (("view", operation) for operation in group.on_item if operation.method == "HEAD")
    for operation in group.below:
        yield "view" if operation.method in ("GET", "HEAD") else "command", operation
