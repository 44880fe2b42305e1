"""Routes that say what they do: `/boxes/create`, `/boxes/{id}/json`, `/boxes.info` and `/DeleteBox`."""

import re
from dataclasses import dataclass

from troth._inference.model import Role
from troth._inference.names import singular, words
from troth._inference.routes import ANY, Route, route
from troth.spec import Operation
from troth.spec._routing import route_of

_ROLES: dict[Role, str] = {
    "create": "create new add insert upsert",
    "read": "get retrieve fetch read info show describe inspect detail details json",
    "list": "list all search find query filter scroll paginate",
    "update": "update edit modify patch",
    "delete": "delete remove destroy",
    "exists": "exists exist",
    "count": "count",
}
_VERBS = {verb: role for role, verbs in _ROLES.items() for verb in verbs.split()}
_AFTER_A_NOUN = ("create", "get", "list", "update", "delete")  # `shipping_info` is a thing, and no command
_WRITES = ("create", "update", "delete")


@dataclass(frozen=True)
class Verb:
    """The role that an operation's last segment names."""

    operation: Operation
    word: str
    role: Role
    base: Route  # of the collection that it acts on
    on_item: bool  # whether the path has the key


def verb_of(operation: Operation) -> Verb | None:
    own = route(operation.path)
    if not own or own[-1] == ANY:
        return None
    last = re.split(r"[/:]", route_of(operation.path).rstrip("/").removesuffix(".json"))[-1]
    word, noun = _split(last)
    role = _VERBS.get(word)
    if role is None or not _suits(operation.method, role):
        return None
    base = own[:-1]
    if noun and base[-1:] != (noun,):
        return Verb(operation, word, role, (*base, noun), on_item=False)
    if base[-1:] != (ANY,):
        if not base:
            return None
        return Verb(operation, word, role, base, on_item=False)
    if role in ("read", "update", "delete", "exists"):
        return Verb(operation, word, role, base[:-1], on_item=True)
    return None


def _split(segment: str) -> tuple[str, str]:
    """The verb and the noun of a segment such as `getAllBoxes`, `findBoxById` or `boxes.create`."""
    parts = list(words(segment))
    if "by" in parts:
        parts = parts[: parts.index("by")]
    if not parts:
        return "", ""
    if len(parts) > 1 and ("." in segment or (parts[-1] in _AFTER_A_NOUN and parts[0] not in _VERBS)):
        verb, rest = parts[-1], parts[:-1]
    else:
        verb, rest = parts[0], parts[1:]
    return verb, singular("".join(word for word in rest if word != "all"))


def _suits(method: str, role: Role) -> bool:
    if role in _WRITES:
        return method in ("POST", "PUT", "PATCH", "DELETE")
    return method in ("GET", "POST", "QUERY")
