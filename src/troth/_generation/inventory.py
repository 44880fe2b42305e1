"""What a task has made or found, for its later requests to name."""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote
from weakref import WeakKeyDictionary

from troth._gate.destinations import ACCOUNTS
from troth._gate.identifiers import NAMING, key_text
from troth._gate.slots import Slot, slots_of, texts
from troth._inference.names import words
from troth._inference.routes import ANY, Route, route, variables
from troth._json import Json
from troth.checking._run import Run
from troth.history import Exchange
from troth.spec._places import pluck
from troth.spec._schema import pointers

_REMOVING = (("delete",), ("remove",), ("destroy",))
_EXPRESSION = re.compile(r"\$(request|response)\.(?:body(#.*)?|(path|query|header)\.(.+))")


@dataclass(frozen=True)
class Live:
    """A resource that exists."""

    slot: Slot
    parents: tuple[str, ...]
    keys: tuple[Json, ...]  # one for each variable of the slot
    shown: Json = field(compare=False)  # as a reply had it
    made_by: Exchange | None = field(default=None, compare=False)

    @property
    def address(self) -> tuple[str, ...]:
        return (*self.parents, *texts(self.keys))


class Inventory:
    """That of one account."""

    def __init__(self) -> None:
        self.creations: list[Exchange] = []  # the successful writes that may have made something
        self.live: list[Live] = []
        self.not_made: set[tuple[Slot, tuple[str, ...]]] = set()  # tried in vain since the last write
        self.updated: dict[tuple[Route, tuple[str, ...]], Json] = {}  # the last reply to a write, by address
        self.losses = 0  # how often something was forgotten

    def forget(self, own_route: Route, address: tuple[str, ...], made_by: list[Exchange]) -> None:
        """Forget the resource at an address, under any other address too, and all that is inside it."""

        def is_inside(other_route: Route, values: tuple[str, ...]) -> bool:
            return other_route[: len(own_route)] == own_route and values[: len(address)] == address

        gone = [each for each in self.live if is_inside(each.slot.route, each.address)]
        makers = [*made_by, *(each.made_by for each in gone if each.made_by)]
        self.losses += 1
        self.live = [each for each in self.live if each not in gone and each.made_by not in makers]
        self.creations = [each for each in self.creations if each not in makers]


_inventories: WeakKeyDictionary[Run, dict[str, Inventory]] = WeakKeyDictionary()


def inventory_of(run: Run, key: str) -> Inventory:
    return _inventories.setdefault(run, {}).setdefault(key, Inventory())


def note_write(run: Run, exchange: Exchange) -> None:
    """Keep the inventory true after a successful request that is not a read."""
    operation = run.spec.operation(exchange.operation)
    role = "other" if exchange.account == ACCOUNTS["other"] else "key"
    inventory, slots = inventory_of(run, role), slots_of(run.spec).of(operation)
    inventory.not_made.clear()
    own_route, address = route(operation.path), address_of(run, exchange)
    inventory.updated[own_route, address] = exchange.json
    after_key = own_route[len(slots[-1].route) :] if slots else None
    removes_it = after_key == () if operation.method == "DELETE" else after_key in _REMOVING
    if removes_it or (slots and _may_rename(run, exchange, address)):
        forget(run, slots[-1], address)
    elif operation.method != "DELETE" and not exchange.case and exchange.valid:
        inventory.creations.append(exchange)


def forget(run: Run, slot: Slot, address: tuple[str, ...]) -> None:
    """Stop using a resource, which is gone or may be in any state."""
    makers = {each.operation.id for each in slots_of(run.spec).sources(slot)}
    for inventory in _inventories.get(run, {}).values():
        made = [
            each for each in inventory.creations if each.operation in makers and _gave(run, each, address[-1])
        ]
        inventory.forget(slot.route, address, made)


def address_of(run: Run, exchange: Exchange) -> tuple[str, ...]:
    """The values of its path's variables, in order."""
    return texts([exchange.path.get(name) for name in variables(run.spec.operation(exchange.operation).path)])


def evaluate(expression: Json, exchange: Exchange) -> Json:
    """The value of a link's parameter: a constant, a runtime expression, or a text with some in braces."""
    if not isinstance(expression, str):
        return expression
    if not (found := _EXPRESSION.fullmatch(expression)):
        return re.sub(r"\{(\$[^}]+)\}", lambda inner: key_text(evaluate(inner[1], exchange)), expression)
    side, pointer, where, name = found.groups()
    if where == "header":
        return (exchange.request.headers if side == "request" else exchange.headers).get(name.lower())
    if where:
        return getattr(exchange, where).get(name)
    place = tuple(int(key) if key.isdecimal() else key for key in pointers.split(pointer or "#"))
    return pluck(exchange.sent if side == "request" else exchange.json, place)


def located(exchange: Exchange) -> str | None:
    """The last segment of a reply's `Location`."""
    return (
        unquote(exchange.headers.get("location", "").partition("?")[0].rstrip("/").rpartition("/")[2]) or None
    )


def _may_rename(run: Run, exchange: Exchange, address: tuple[str, ...]) -> bool:
    """Whether it gave a new name to something that goes by its name."""
    own_route = route(run.spec.operation(exchange.operation).path)
    sent = exchange.sent if isinstance(exchange.sent, dict) else {}
    is_update = own_route[-1:] == (ANY,) and exchange.status != 201
    for name, value in sent.items():
        parts = words(name)
        is_new_name = parts[:1] == ("new",) and exchange.status != 201
        if is_new_name or (is_update and len(parts) == 1 and parts[0] in NAMING and value != address[-1]):
            return bool(run.provenance.mark_in(address[-1]))
    return False


def _gave(run: Run, creation: Exchange, key: str) -> bool:
    """Whether a create may be the one that made the thing with this key."""
    shown = creation.json if isinstance(creation.json, dict) else {}
    wrapped = [] if "id" in shown else [each for each in shown.values() if isinstance(each, dict)]
    values = [each for part in (shown, *wrapped) for each in part.values() if isinstance(each, str | int)]
    return key in (*texts(values), *address_of(run, creation)[-1:], located(creation))
