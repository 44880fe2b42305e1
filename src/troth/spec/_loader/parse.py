"""From the text of a JSON or YAML file to JSON values."""

import re
from collections.abc import Callable
from contextlib import suppress

from troth._errors import TrothError
from troth._json import Json, decode_json
from troth.spec._loader import limits
from troth.spec._loader.spaces import blame_space

Keys = tuple[str, ...]


def parse(text: str, name: str, repeated_key: Callable[[Keys], None] | None = None) -> Json:
    """Parse a file. A key that YAML repeats is an error, unless there is someone to tell."""
    if not text or text.isspace():
        raise TrothError(f"{name}: the file is empty.")
    if re.match(r"\s*<[!?a-zA-Z]", text):
        raise TrothError(f"{name}:1: is HTML or XML, where JSON or YAML is expected.")
    if name.lower().endswith(".json"):
        return _parse_json(text, name)
    if text.lstrip().startswith("{"):
        with suppress(TrothError):  # YAML's flow style begins the same way
            return _parse_json(text, name)
    from troth.spec._loader.yamltext import parse_yaml

    return parse_yaml(text, name, repeated_key)


def lines_of(text: str, wanted: list[Keys]) -> dict[Keys, int]:
    """The line of each value, or else of the nearest one that holds it."""
    from troth.spec._loader.yamltext import find_lines

    prefixes = {keys[:length] for keys in wanted for length in range(len(keys) + 1)}
    # JSON is YAML, but for its tabs and its surrogate pairs.
    if text.lstrip().startswith("{"):
        text = re.sub(r"\\u[dD][89a-fA-F]..|[\t\x7f-\x9f\u2028\u2029]", " ", text)
    lines = find_lines(text, prefixes)
    return {
        keys: lines[keys[:length]]
        for keys in wanted
        for length in range(len(keys) + 1)
        if keys[:length] in lines
    }


def _parse_json(text: str, name: str) -> Json:
    data = text.encode()
    try:
        value = decode_json(data)
    except ValueError as error:
        if isinstance(error.__context__, RecursionError):
            raise _too_deep(text, name) from None
        raise _malformed(data, name, str(error)) from None
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(limits.MAX_DEPTH):
        level = [
            inner
            for node in level
            for inner in (node.values() if isinstance(node, dict) else node)
            if isinstance(inner, (dict, list))
        ]
    if level:
        raise _too_deep(text, name)
    return value


def _malformed(data: bytes, name: str, message: str) -> TrothError:
    """The decoder's message, with a line in place of its byte offset."""
    cause, _, offset = message.partition(" (byte ")
    end = 0
    if offset:
        end = int(offset.rstrip(")"))
    elif "truncated" in cause:
        end = len(data.rstrip())
    cause = blame_space(data[end : end + 3].decode(errors="ignore")[:1]) or cause
    if not (end or offset):
        return TrothError(f"{name}: {cause}")
    line = data.count(b"\n", 0, end) + 1
    return TrothError(f"{name}:{line}: {cause}")


def _too_deep(text: str, name: str) -> TrothError:
    depth = 0
    for token in re.finditer(r'"(?:[^"\\]++|\\.)*+"|([\[{])|([]}])', text):
        if token[1]:
            depth += 1
        elif token[2]:
            depth -= 1
        if depth > limits.MAX_DEPTH:
            break
    line = text.count("\n", 0, token.start()) + 1
    return TrothError(f"{name}:{line}: {limits.TOO_DEEP}")
