"""JSON Pointers into a document, written as `$ref` writes them."""

from urllib.parse import unquote

from troth.jsontext import Json


def join(pointer: str, *keys: str | int) -> str:
    escaped = (str(key).replace("~", "~0").replace("/", "~1").replace("%", "%25") for key in keys)
    return "/".join((pointer, *escaped))


def look_up(document: Json, pointer: str) -> Json:
    """The value that a pointer such as `#/components/schemas/Pet` names. Raises LookupError if none."""
    node = document
    for part in pointer.split("/")[1:]:
        key = unquote(part).replace("~1", "/").replace("~0", "~")
        if isinstance(node, list) and key.isdecimal():
            node = node[int(key)]
        elif isinstance(node, dict):
            node = node[key]
        else:
            raise LookupError(pointer)
    return node


def follow(document: Json, pointer: str) -> tuple[str, Json]:
    """Go through references to the object itself, and say where it was found."""
    seen = set()
    node = look_up(document, pointer)
    while isinstance(node, dict) and "$ref" in node:
        if pointer in seen:
            raise LookupError(f"{pointer} refers to itself")
        seen.add(pointer)
        pointer = node["$ref"]
        node = look_up(document, pointer)
    return pointer, node
