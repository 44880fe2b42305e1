"""What each operation of a group does to its collection."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from troth._inference import corrections
from troth._inference.bodies import (
    find_key,
    find_list,
    likeness,
    locate,
    query_of,
    reply_of,
    request_of,
    same,
    unwrap,
)
from troth._inference.groups import ASKING, CALLER, Group, Suggestion
from troth._inference.lifecycles import find_lifecycle
from troth._inference.model import Action, Confidence, Role
from troth._inference.names import find, plain, singular, words
from troth._inference.paging import find_paging
from troth._inference.routes import ANY, route, variables
from troth.spec import Operation
from troth.spec._places import Place
from troth.spec._schema import pointers
from troth.spec._schema.view import SchemaView, SchemaViews


@dataclass
class Subject:
    """What is known of a collection before its operations are read."""

    outlines: SchemaViews
    group: Group
    resource: SchemaView
    variable: str  # the name that requests give to its key, or "" if there is only one resource
    key: Place | None
    key_support: Confidence
    read: Operation | None
    key_is_variable: bool = True  # False if requests use another field, such as a name, in place of the key

    @property
    def noun(self) -> str:
        return self.group.noun

    # Which operations belong.

    def confirms(self, suggestion: Suggestion) -> bool:
        """Whether an operation's bodies bear out the role that its path suggests."""
        role, operation = suggestion.role, suggestion.operation
        if operation in self.group.stated or operation in self.group.on_item:
            return True
        if operation in self.group.verbs:
            return self._confirms_verb(role, operation)
        if self._names_caller(operation):
            return self.is_written_by(operation)
        if role == "list":
            return find_list(reply_of(self.outlines, operation), self.noun, self.resource) is not None
        if role == "update" and self.variable:  # such as `PUT /pet`, with the key in the body
            action = self.action(role, operation)
            return action.key_sent is not None and 0 not in action.sent
        if role in ("read", "delete") or self.group.on_item or (self.read and self.variable):
            return True
        return self.is_written_by(operation)

    def is_written_by(self, operation: Operation) -> bool:
        """Whether the request or the reply holds something like the resource."""
        for body in (reply_of(self.outlines, operation), request_of(self.outlines, operation)):
            place = locate(body, self.resource, self.noun)
            if body is None or place is None:
                continue
            there = body.inside(place)
            if likeness(there, self.resource) > 0.5 or not (there.properties or self.resource.properties):
                return True
        return False

    def further_roles(self) -> Iterator[Suggestion]:
        """The roles of the operations around the collection that no other collection has claimed."""
        if not self.variable:
            return
        for operation in self.group.beside:
            asks = operation.method == "POST" and route(operation.path)[-1] in ASKING
            items = self._items(operation)
            if (operation.method == "GET" or asks) and items and same(items, self.resource):
                yield Suggestion("list", operation)
        for operation in self.group.on_base:
            if operation.method == "PUT" and self._several(request_of(self.outlines, operation)):
                yield Suggestion("create", operation)
            elif operation.method == "DELETE" and self.action("delete", operation).names_resource:
                yield Suggestion("delete", operation)
        yield from (Suggestion("view", each) for each in self.group.on_item if each.method == "HEAD")
        for operation in self.group.below:
            yield Suggestion("view" if operation.method in ("GET", "HEAD") else "command", operation)

    def _confirms_verb(self, role: Role, operation: Operation) -> bool:
        if role == "list":
            items = self._items(operation)
            searches = self.group.verbs[operation].word not in ("list", "all", "json")
            return items is not None and (not searches or likeness(items, self.resource) > 0.8)
        if role in ("create", "count"):
            return bool(self.variable)
        if not self.variable:
            return role == "read" or (role == "update" and self.is_written_by(operation))
        return self.action(role, operation).names_resource

    def _items(self, operation: Operation) -> SchemaView | None:
        reply = reply_of(self.outlines, operation)
        place = find_list(reply, self.noun, self.resource)
        if reply and place is not None:
            return reply.inside((*place, 0))
        return None

    def _names_caller(self, operation: Operation) -> bool:
        return operation in self.group.beside and route(operation.path)[-1] in CALLER

    # What one of them does.

    def action(self, role: Role, operation: Operation) -> Action:
        reply = reply_of(self.outlines, operation)
        request = request_of(self.outlines, operation)
        action = Action(
            role,
            operation,
            Confidence.GUESSED,
            key_parameter=self._key_parameter(role, operation),
            sent=self._sent(role, operation, request),
            shown=self._shown(role, operation, reply),
            names_caller=self._names_caller(operation),
        )
        if role == "list":
            action = self._as_list(action, reply or self.outlines.of())
        elif role in ("command", "view") and reply:
            action = self._as_side(action, reply)
        if self.variable and role != "list":
            action = self._with_keys(action, reply, request)
        linked = self._linked(operation) if role == "create" else None
        if linked or operation in self.group.stated:
            return replace(action, support=Confidence.STATED, key_shown=linked or action.key_shown)
        return replace(action, support=Confidence.of(self._is_firm(action, reply, request)))

    def _key_parameter(self, role: Role, operation: Operation) -> str | None:
        if not self.variable or role == "list":
            return None
        if role == "create" and route(operation.path)[-1:] != (ANY,):
            return None
        own = variables(operation.path)[self.group.base.count(ANY) :]
        return own[-1] if own else None

    def _sent(self, role: Role, operation: Operation, request: SchemaView | None) -> Place:
        if (stated := corrections.stated_state(operation).sent) is not None:
            return _stated_place(operation, request, stated)
        found = locate(request, self.resource, self.noun)
        if role == "create" and (several := self._several(request)):
            return found if found and 0 in found else several
        if found is not None:
            return found
        if request and self.resource.free_form:
            return unwrap(request, self.noun)
        return ()

    def _several(self, request: SchemaView | None) -> Place | None:
        """Where a request has a list of resources, under the collection's name."""
        if request is None:
            return None
        for name, inner in request.properties.items():
            is_ours = singular(name) == self.noun and name not in self.resource.properties
            if is_ours and "array" in inner.types and likeness(inner.items, self.resource) > 0.5:
                return name, 0
        return None

    def _shown(self, role: Role, operation: Operation, reply: SchemaView | None) -> Place | None:
        if (stated := corrections.stated_state(operation).shown) is not None:
            return _stated_place(operation, reply, stated)
        if role == "list":
            return find_list(reply, self.noun, self.resource)
        if reply is None or role in ("exists", "count"):
            return None
        shown = locate(reply, self.resource, self.noun)
        read = reply_of(self.outlines, self.read) if self.read else None
        wrapper = unwrap(read, self.noun)[:1] if read else ()
        # An envelope is not the resource, though both may have a `status`.
        is_envelope = any(
            name in reply.properties and name not in self.resource.properties for name in wrapper
        )
        return None if shown == () and is_envelope else shown

    def _as_list(self, action: Action, reply: SchemaView) -> Action:
        if action.shown is None:
            raise corrections.wrong(
                action.operation, corrections.STATE, "say with `shown` where the array is"
            )
        key = self._key_listed(reply.inside((*action.shown, 0)))
        return replace(
            action, key_shown=key, paging=find_paging(self.outlines, action.operation, action.shown)
        )

    def _as_side(self, action: Action, reply: SchemaView) -> Action:
        """A command or a view shows the resource, or a status of its own, or something else."""
        shown = action.shown
        if shown is not None and 0 not in shown and same(reply.inside(shown), self.resource):
            return action
        place = unwrap(reply, self.noun)
        lifecycle = (
            find_lifecycle(reply.inside(place), None, accepted=False) if action.role == "view" else None
        )
        return replace(action, shown=place if lifecycle else None, lifecycle=lifecycle)

    def _with_keys(self, action: Action, reply: SchemaView | None, request: SchemaView | None) -> Action:
        if reply:
            action = replace(action, key_shown=self._key_shown(action, reply))
        if action.key_parameter or action.names_caller or action.role == "count":
            return action
        if action.role == "create" and not self.key_is_variable:
            return replace(self, variable="id", key_is_variable=True)._with_keys(action, reply, request)
        if request and (place := self._key_sent(action, request)):
            return replace(action, key_sent=place)
        if name := find(query_of(self.outlines, action.operation), *self._key_names()):
            return replace(action, key_query=name)
        if request and action.role == "delete":
            lists = [name for name, inner in request.properties.items() if "array" in inner.types]
            named = (name for name in lists if singular(name) in ("id", self.noun, f"{self.noun}id"))
            return replace(action, keys_sent=next(((name,) for name in named), None))
        return action

    def _key_names(self) -> list[str]:
        return [self.variable, f"{self.noun}id", *map(str, (self.key or ())[-1:])]

    def _key_listed(self, item: SchemaView) -> Place | None:
        if item.types and "object" not in item.types:
            return ()
        if self.key and (self.key[0] in item.properties or item.free_form):
            return self.key
        guess = find_key(item, self.variable, self.noun, None)
        return guess[0] if guess else None

    def _key_shown(self, action: Action, reply: SchemaView) -> Place | None:
        place = unwrap(reply, self.noun) if action.shown is None else action.shown
        there = reply.inside(place)
        if self.key and action.shown is not None and (self.key[0] in there.properties or there.free_form):
            return (*place, *self.key)
        if name := find(there.properties, *self._key_names()):
            return (*place, name)
        if action.role != "create" or action.key_parameter:
            return None
        # A create has to give the key somehow, so a looser likeness will do.
        if there.types in ({"string"}, {"integer"}) and action.shown is None:
            return place
        names = list(there.properties)
        longer = [name for name in names if plain(name).endswith(plain(self.variable))]
        lone_id = [name for name in names if len(names) == 1 and words(name)[-1:] == ("id",)]
        name = find(names, *longer[:1], "id", "uuid", *lone_id)
        return (*place, name) if name else None

    def _key_sent(self, action: Action, request: SchemaView) -> Place | None:
        there = request.inside(action.sent)
        # With a verb in the path, the body is the only way to name a resource, whatever its schema says.
        must_name = action.operation in self.group.verbs and action.role != "create"
        if found := self._key_in(there):
            if must_name or not there.inside(found).read_only:
                return (*action.sent, *found)
            return None
        name = find(request.properties, *self._key_names()) if must_name else None
        return (name,) if name else None

    def _key_in(self, body: SchemaView) -> Place | None:
        if self.key and (self.key[0] in body.properties or (body.free_form and not body.properties)):
            return self.key
        if name := find(body.properties, self.variable):
            return (name,)
        guess = None if self.key else find_key(body, self.variable, self.noun, None)
        return guess[0] if guess else None

    def _linked(self, operation: Operation) -> Place | None:
        """Where a link from this operation to the read says that the key is."""
        for response in operation.responses.values():
            for link in response.links.values():
                source = str(
                    link.parameters.get(self.variable) or link.parameters.get(f"path.{self.variable}")
                )
                if self.read and link.operation_id == self.read.id and source.startswith("$response.body#/"):
                    return tuple(pointers.split(source))
        return None

    def _is_firm(self, action: Action, reply: SchemaView | None, request: SchemaView | None) -> bool:
        """Only an operation at the collection's own path, or at an item's, can be."""
        operation, base = action.operation, self.group.base
        if route(operation.path) not in (base, (*base, ANY)):
            return False
        if action.role == "list":
            items = (reply or self.outlines.of()).inside((*(action.shown or ()), 0))
            has_key = self.key is not None and self.key[0] in items.properties
            return has_key and likeness(items, self.resource) > 0.6
        alike = request is not None and likeness(request.inside(action.sent), self.resource) > 0.5
        if action.role == "create":
            keyed = action.key_parameter or (self.key_support > Confidence.GUESSED and action.key_shown)
            made = action.shown is not None or "201" in operation.responses or alike
            return bool(keyed and made) and 0 not in (*action.sent, *(action.shown or ()))
        if action.role == "update":
            meant = operation.method != "POST" or bool({"update", "modify", "edit"} & {*words(operation.id)})
            return alike and meant and bool(action.key_parameter or action.key_sent or not self.variable)
        return action.role == "read" or (action.role == "delete" and bool(action.key_parameter))


def _stated_place(operation: Operation, body: SchemaView | None, text: str) -> Place:
    place = corrections.place_of(text)
    if place and not (body and place[-1] in body.inside(place[:-1]).properties):
        raise corrections.wrong(operation, corrections.STATE, f"the body has no field {text!r}")
    return place
