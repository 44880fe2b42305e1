"""Which resource an exchange is about."""

from dataclasses import dataclass, field

from troth._gate.identifiers import key_text, structure_of
from troth._inference import Action, Collection, Confidence
from troth._inference.model import Role
from troth._json import Json
from troth.checking import Exchange
from troth.spec import Operation, Spec
from troth.spec._places import pluck


@dataclass(frozen=True)
class Thing:
    collection: Collection
    scope: tuple[str, ...]  # the keys of its parents
    name: str  # its key as a path spells it, or nothing if the collection is a single resource
    key: Json = field(default=None, compare=False)

    def path(self, action: Action) -> dict[str, Json]:
        return self.collection.path_values(action, list(self.scope), self.key)

    def is_named_by(self, other: "Thing") -> bool:
        """A nested resource may have an address at the top too."""
        return other == self or (other.collection is self.collection.home and other.name == self.name)

    def __str__(self) -> str:
        return "/".join(filter(None, (*self.scope, self.name)))


def firm(action: Action | None) -> bool:
    return action is not None and action.support >= Confidence.FIRM


def firm_actions(collection: Collection, role: Role) -> list[Action]:
    """Its own, or else its home's."""
    shared = collection.home.all(role) if collection.home and role not in ("create", "list") else []
    return [action for action in collection.all(role) or shared if firm(action)]


def creating(collection: Collection, operation: Operation) -> Action | None:
    """The operation as a create. The structure lists a PUT that may do either as the update."""
    return next((action for action in collection.all("create") if action.operation is operation), None)


def subject(spec: Spec, exchange: Exchange) -> tuple[Thing, Action] | None:
    collection, action = structure_of(spec).actions.get(exchange.operation, (None, None))
    if collection is None or action is None or action.role == "list":
        return None
    key = exchange.path.get(action.key_parameter or "")
    if key is None and action.role == "create" and exchange.ok:
        key = pluck(exchange.json, action.key_shown)
    if key is None and not action.key_parameter:
        key = pluck(exchange.sent, action.key_sent)
    if isinstance(key, dict) or not (key_text(key) or collection.single):
        return None
    return Thing(collection, scope_of(action, exchange), key_text(key), key), action


def scope_of(action: Action, exchange: Exchange) -> tuple[str, ...]:
    return tuple(key_text(exchange.path.get(variable)) for variable in action.scope)


def is_plain(spec: Spec, exchange: Exchange, *allowed: str | None) -> bool:
    """Whether it is valid, and has no option that could change its meaning, such as `fields` or `dry_run`."""
    operation = spec.operation(exchange.operation)
    replay = structure_of(spec).replays.get(operation.id)
    known = {each.name for each in operation.parameters if each.required} | {
        *allowed,
        replay and replay.header,
    }
    options = {*exchange.query, *exchange.inputs.header} - known
    conditions = {"if-match", "if-none-match"}
    return exchange.valid and not exchange.faults and all(name.lower() in conditions for name in options)


def same_caller(one: Exchange, other: Exchange) -> bool:
    return (one.caller, one.credential) == (other.caller, other.credential)
