"""YAML 1.2 as JSON values.

Built from the parser's events, because a loader would recurse in C until it crashed on deep nesting,
and would leave aliases shared, keys typed and `<<` unmerged.
"""

import math
from collections.abc import Callable
from contextlib import suppress

import yaml
import yamlcore

from troth._errors import TrothError
from troth._json import Json, decode_json, encode_json
from troth.spec._loader import limits
from troth.spec._loader.spaces import blame_space, blame_yaml_line, blame_yaml_scalar

Keys = tuple[str, ...]
_TYPED = {f"tag:yaml.org,2002:{name}" for name in ("null", "bool", "int", "float")}


def _explain(error: yaml.MarkedYAMLError, text: str) -> tuple[int, str]:
    """The line and the cause of a syntax error. The parser often stops a line after the mistake."""
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    suspects, context = [line, line - 1], ""
    if error.context_mark:
        suspects.append(error.context_mark.line + 1)
        context = f" {error.context} from line {error.context_mark.line + 1}"
    lines = text.split("\n")
    for near in suspects:
        if 0 < near <= len(lines) and (cause := blame_yaml_line(lines[near - 1])):
            return near, cause
    if error.problem_mark and "cannot start any token" in str(error.problem):
        character = text[error.problem_mark.index :][:1]
        advice = "indent with spaces" if character == "\t" else "put the value in quotes"
        return line, f"YAML does not allow {character!r} here; {advice}"
    return line, f"{error.problem}{context}"


def parse_yaml(text: str, name: str, repeated_key: Callable[[Keys], None] | None) -> Json:
    try:
        return _Builder(text, repeated_key).document()
    except yaml.MarkedYAMLError as error:
        line, cause = _explain(error, text)
        raise TrothError(f"{name}:{line}: {cause}") from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise TrothError(f"{name}:{line}: {error.reason}") from None


def find_lines(text: str, wanted: set[Keys]) -> dict[Keys, int]:
    next_event = yamlcore.CCoreLoader(text).get_event
    lines: dict[Keys, int] = {}

    def visit(event: Json, keys: Keys, line: int) -> None:
        if keys in wanted:
            lines[keys] = line + 1
        if isinstance(event, yaml.MappingStartEvent):
            while isinstance(key := next_event(), yaml.NodeEvent):
                visit(next_event(), (*keys, getattr(key, "value", "")), getattr(key.start_mark, "line", 0))
        elif isinstance(event, yaml.SequenceStartEvent):
            index = 0
            while isinstance(item := next_event(), yaml.NodeEvent):
                visit(item, (*keys, str(index)), getattr(item.start_mark, "line", 0))
                index += 1

    with suppress(yaml.YAMLError):  # a flaw can do without its line
        next_event(), next_event()
        if root := next_event():
            visit(root, (), root.start_mark.line)
    return lines


class _Builder:
    def __init__(self, text: str, repeated_key: Callable[[Keys], None] | None) -> None:
        self._loader = yamlcore.CCoreLoader(text)
        self._next = self._loader.get_event
        if blame_space(text):
            self._lines = text.splitlines()
            self._next = self._next_with_real_spaces
        self._repeated_key = repeated_key
        self._anchors: dict[str, tuple[Json, int]] = {}  # each value, with the depth of its nesting
        self._budget = limits.MAX_REPEATED
        self._deepest = 0

    def _next_with_real_spaces(self) -> Json:
        event = self._loader.get_event()
        if type(event) is yaml.ScalarEvent and not event.style and (cause := blame_yaml_scalar(event.value)):
            start: Json = event.start_mark
            if not self._lines[start.line][: start.column].strip(" -"):
                raise _error(event, cause)
        return event

    def document(self) -> Json:
        self._next()
        values = []
        while isinstance(start := self._next(), yaml.DocumentStartEvent):
            if (value := self._value(self._next(), ())) is not None:
                values.append(value)
            if len(values) > 1:
                raise _error(start, "a second YAML document begins here, and a file may hold only one")
            self._next()
        return values[0] if values else None

    def _value(self, event: Json, keys: Keys) -> Json:
        kind = type(event)
        if kind is yaml.AliasEvent:
            return self._alias(event, keys)
        outer, self._deepest = self._deepest, len(keys)
        value: Json
        if kind is yaml.ScalarEvent:
            value = self._scalar(event)
        elif len(keys) >= limits.MAX_DEPTH:
            raise _error(event, limits.TOO_DEEP)
        elif kind is yaml.MappingStartEvent:
            value = self._mapping(keys)
        else:
            value = []
            while type(item := self._next()) is not yaml.SequenceEndEvent:
                value.append(self._value(item, (*keys, str(len(value)))))
        if event.anchor:
            self._anchors[event.anchor] = (value, self._deepest - len(keys))
        self._deepest = max(outer, self._deepest)
        return value

    def _alias(self, event: Json, keys: Keys) -> Json:
        if event.anchor not in self._anchors:
            raise _error(event, f"the alias *{event.anchor} has no anchor before it, or stands inside it")
        value, depth = self._anchors[event.anchor]
        text = encode_json(value)
        self._budget -= limits.values_in(text)
        if self._budget < 0:
            raise _error(event, f"aliases expand to more than {limits.MAX_REPEATED:,} values")
        self._deepest = max(self._deepest, len(keys) + depth)
        if self._deepest > limits.MAX_DEPTH:
            raise _error(event, limits.TOO_DEEP)
        return decode_json(text)

    def _mapping(self, keys: Keys) -> dict[str, Json]:
        own: dict[str, Json] = {}
        merged: dict[str, Json] = {}
        while type(event := self._next()) is not yaml.MappingEndEvent:
            if type(event) is yaml.ScalarEvent:
                key = event.value
                if event.anchor:
                    self._value(event, keys)
            elif isinstance(key := self._value(event, keys), dict | list):
                raise _error(event, "a key must be text; quote a value that begins with { or [")
            key = str(key)
            value = self._value(self._next(), (*keys, key))
            if key == "<<" and not getattr(event, "style", None):
                for source in value if isinstance(value, list) else [value]:
                    if not isinstance(source, dict):
                        raise _error(event, "`<<` can merge only mappings")
                    merged = source | merged
                continue
            if key in own:
                if self._repeated_key is None:
                    raise _error(event, f"the key {key!r} is repeated")
                self._repeated_key((*keys, key))
            own[key] = value
        return merged | own if merged else own

    def _scalar(self, event: Json) -> Json:
        tag = event.tag or self._loader.resolve(yaml.ScalarNode, event.value, event.implicit)
        if tag not in _TYPED:
            return event.value
        try:
            value = self._loader.yaml_constructors[tag](self._loader, yaml.ScalarNode(tag, event.value))
            encode_json(value)  # Python reads hexadecimal integers that are too long for it to write
        except (ValueError, LookupError):
            raise _error(event, f"this is not a valid {tag.rpartition(':')[2]}") from None
        # JSON has no infinity, so `.inf` and an id such as 12e4567 stay as they are written.
        if isinstance(value, float) and not math.isfinite(value):
            return event.value
        return value


def _error(event: Json, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)
