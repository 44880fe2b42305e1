"""JSON Pointers into a document, written as `$ref` writes them."""

from collections.abc import Iterable
from urllib.parse import unquote

from troth._json import Json
from troth.spec._loader.limits import MAX_DEPTH


def join(pointer: str, *keys: str | int) -> str:
    for key in keys:
        pointer += "/" + str(key).replace("~", "~0").replace("/", "~1").replace("%", "%25")
    return pointer


def split(pointer: str) -> list[str]:
    if "%" not in pointer and "~" not in pointer:
        return pointer.split("/")[1:]
    return [unquote(part).replace("~1", "/").replace("~0", "~") for part in pointer.split("/")[1:]]


def descend(node: Json, keys: Iterable[str]) -> Json:
    for key in keys:
        if isinstance(node, list) and key.isdecimal():
            node = node[int(key)]
        elif isinstance(node, dict):
            node = node[key]
        else:
            raise LookupError(key)
    return node


def look_up(document: Json, pointer: str) -> Json:
    """The value that a pointer such as `#/components/schemas/Pet` names. Raises LookupError if none."""
    return descend(document, split(pointer))


def follow(document: Json, pointer: str) -> tuple[str, Json]:
    """Go through references to the object itself, and say where it was found."""
    for _ in range(MAX_DEPTH):
        node = look_up(document, pointer)
        if not isinstance(node, dict) or "$ref" not in node:
            return pointer, node
        pointer = node["$ref"]
    raise LookupError(f"{pointer} leads only to more references")


def resolve(document: Json, node: Json) -> Json:
    """The object itself, where the node may be a reference to it."""
    if isinstance(node, dict) and "$ref" in node:
        return follow(document, node["$ref"])[1]
    return node
