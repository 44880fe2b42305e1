"""What each operation of a group does to its collection."""

import re
from dataclasses import dataclass, replace

from troth._inference import corrections
from troth._inference.bodies import find_key, find_list, likeness, locate, reply_of, request_of, same, unwrap
from troth._inference.lifecycles import find_lifecycle
from troth._inference.model import Action, Role, Support
from troth._inference.names import find, plain, words
from troth._inference.paging import find_paging
from troth._inference.routes import ANY, Route, route, variables
from troth.spec import Operation
from troth.spec._places import Place
from troth.spec._schema import pointers
from troth.spec._schema.view import Outline, Outlines


@dataclass
class Subject:
    """What is known of a collection before its operations are read."""

    outlines: Outlines
    base: Route
    noun: str
    resource: Outline
    variable: str  # the name that paths give to its key
    key: Place | None
    key_support: Support
    read: Operation | None

    def action(self, role: Role, operation: Operation, stated: bool = False) -> Action:
        reply, request = reply_of(self.outlines, operation), request_of(self.outlines, operation)
        named = variables(operation.path)[self.base.count(ANY) :]
        parameter = named[-1] if named and role != "list" and self.variable else None
        if role == "create" and route(operation.path)[-1:] != (ANY,):
            parameter = None
        said = corrections.correction(operation, corrections.STATE, corrections.State) or corrections.State()
        sent = locate(request, self.resource, self.noun)
        if sent is None or said.sent is not None:
            sent = _place(operation, request, said.sent) or (
                () if said.sent == "" else self._wrapper(request)
            )
        if said.shown is not None:
            shown = _place(operation, reply, said.shown)
        elif role == "list":
            shown = find_list(reply, self.noun, self.resource)
        else:
            shown = self._shown(reply)
        action = Action(role, operation, Support.GUESSED, parameter, sent, shown)
        if role == "list":
            if shown is None:
                raise corrections.wrong(operation, corrections.STATE, "say with `shown` where the array is")
            key = self._key_listed((reply or self.outlines.of()).inside((*shown, 0)))
            action = replace(action, key_shown=key, paging=find_paging(self.outlines, operation, shown))
        elif role in ("command", "view"):
            there = reply.inside(shown) if reply and shown is not None and 0 not in shown else None
            if reply and not (there and same(there, self.resource)):
                place = unwrap(reply, self.noun)
                own = find_lifecycle(reply.inside(place), None, accepted=False) if role == "view" else None
                action = replace(action, shown=place if own else None, lifecycle=own)
        if self.variable and role != "list":
            action = replace(action, key_shown=self._key_shown(action, reply))
        if self.variable and request and not parameter and role != "list":
            action = replace(action, key_sent=self._key_sent(request, sent))
        linked = self._linked(operation) if role == "create" else None
        if stated or linked:
            return replace(action, support=Support.STATED, key_shown=linked or action.key_shown)
        return replace(
            action, support=Support.FIRM if self._is_firm(action, reply, request) else Support.GUESSED
        )

    def _shown(self, reply: Outline | None) -> Place | None:
        shown = locate(reply, self.resource, self.noun)
        read = reply_of(self.outlines, self.read) if self.read else None
        wrapper = unwrap(read, self.noun)[:1] if read else ()
        # An envelope is not the resource, though both may have a `status`.
        enveloped = (
            shown == ()
            and reply
            and wrapper
            and wrapper[0] in reply.properties.keys() - self.resource.properties.keys()
        )
        return None if enveloped else shown

    def _wrapper(self, request: Outline | None) -> Place:
        return unwrap(request, self.noun) if request and self.resource.free_form else ()

    def _key_listed(self, item: Outline) -> Place | None:
        if item.types and "object" not in item.types:
            return ()
        if self.key and (self.key[0] in item.properties or item.free_form):
            return self.key
        guess = find_key(item, self.variable, self.noun, None)
        return guess[0] if guess else None

    def _key_shown(self, action: Action, reply: Outline | None) -> Place | None:
        if reply is None:
            return None
        place = unwrap(reply, self.noun) if action.shown is None else action.shown
        there = reply.inside(place)
        if self.key and action.shown is not None and (self.key[0] in there.properties or there.free_form):
            return (*place, *self.key)
        name = find(there.properties, self.variable, f"{self.noun}id", *map(str, (self.key or ())[-1:]))
        if not name and action.role == "create" and not action.key_parameter:
            if there.types in ({"string"}, {"integer"}) and action.shown is None:
                return place
            longer = (each for each in there.properties if plain(each).endswith(plain(self.variable)))
            ids = [
                each
                for each in there.properties
                if words(each)[-1:] == ("id",) and len(there.properties) == 1
            ]
            name = next(longer, None) or find(there.properties, "id", "uuid", *ids)
        return (*place, name) if name else None

    def _key_sent(self, request: Outline, sent: Place) -> Place | None:
        there = request.inside(sent)
        if self.key and (self.key[0] in there.properties or (there.free_form and not there.properties)):
            found: Place | None = self.key
        elif name := find(there.properties, self.variable):
            found = (name,)
        else:
            guess = None if self.key else find_key(there, self.variable, self.noun, None)
            found = guess[0] if guess else None
        return (*sent, *found) if found and not there.inside(found).read_only else None

    def _linked(self, operation: Operation) -> Place | None:
        """Where a link from this operation to the read says that the key is."""
        document = self.outlines.spec.document
        for response in operation.responses.values() if self.read else ():
            for link in pointers.look_up(document, response.pointer).get("links", {}).values():
                link = pointers.resolve(document, link)
                if self.read and isinstance(link, dict) and link.get("operationId") == self.read.id:
                    given = link.get("parameters") or {}
                    source = str(given.get(self.variable) or given.get(f"path.{self.variable}"))
                    if re.match(r"\$response\.body#/", source):
                        return tuple(pointers.split(source))
        return None

    def _is_firm(self, action: Action, reply: Outline | None, request: Outline | None) -> bool:
        method = action.operation.method
        below = route(action.operation.path)[len(self.base) :]
        if route(action.operation.path)[: len(self.base)] != self.base or below not in ((), (ANY,)):
            return False
        if action.role == "list":
            items = reply.inside((*(action.shown or ()), 0)) if reply else None
            return bool(
                items
                and self.key
                and self.key[0] in items.properties
                and likeness(items, self.resource) > 0.6
            )
        alike = request is not None and likeness(request.inside(action.sent), self.resource) > 0.5
        if action.role == "create":
            keyed = action.key_parameter or (self.key_support > Support.GUESSED and action.key_shown)
            made = action.shown is not None or "201" in action.operation.responses or alike
            return bool(keyed and made) and 0 not in (*action.sent, *(action.shown or ()))
        if action.role == "update":
            meant = method != "POST" or bool({"update", "modify", "edit"} & {*words(action.operation.id)})
            return alike and meant and bool(action.key_parameter or action.key_sent or not self.variable)
        return action.role == "read" or (action.role == "delete" and bool(action.key_parameter))


def _place(operation: Operation, body: Outline | None, text: str | None) -> Place | None:
    if text is None:
        return None
    place = corrections.place_of(text)
    if place and not (body and place[-1] in body.inside(place[:-1]).properties):
        raise corrections.wrong(operation, corrections.STATE, f"the body has no field {text!r}")
    return place
