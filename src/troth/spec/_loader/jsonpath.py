"""JSONPath at a bounded cost. A few dozen characters of it could otherwise run for years."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

import jsonpath
import jsonschema_rs
from jsonpath.function_extensions import ExpressionType, FilterFunction

from troth._errors import TrothError
from troth._json import Json

Keys = tuple[str | int, ...]


def select(path: str, document: Json, most_steps: int) -> list[Keys]:
    """The keys that lead to each value which the path matches."""
    try:
        matches = _ENVIRONMENT.finditer(path, _Meter(most_steps).view(document))
        # The library slices text too, which JSONPath does not.
        return list(
            dict.fromkeys(m.parts for m in matches if not (m.parent and isinstance(m.parent.obj, str)))
        )
    except jsonpath.JSONPathError as error:
        raise TrothError(f"has a target that is not JSONPath: {error.message}") from None
    except (ValueError, OverflowError, RecursionError):
        raise TrothError("has a target that is too long, or holds a number that cannot be used.") from None


class _Meter:
    """The library has no limit of its own, so it sees the document through views that count each look."""

    def __init__(self, most_steps: int) -> None:
        self._most = self._left = most_steps

    def view(self, value: Json) -> Json:
        if isinstance(value, dict):
            return _Object(value, self)
        return _List(value, self) if isinstance(value, list) else value

    def step(self, value: Json, key: Any) -> Json:
        self._left -= 1 + (len(value) if isinstance(key, slice) else 0)
        if self._left < 0:
            raise TrothError(f"has a target that takes more than {self._most:,} steps through the document.")
        return self.view(value[key])


class _View:
    def __init__(self, value: Json, meter: _Meter) -> None:
        self._value, self._meter = value, meter

    def __getitem__(self, key: Any) -> Json:
        return self._meter.step(self._value, key)

    def __len__(self) -> int:
        return len(self._value)


class _Object(_View, Mapping[str, Json]):
    def __iter__(self) -> Iterator[str]:
        yield from self._value


class _List(_View, Sequence[Json]):
    def __eq__(self, other: object) -> bool:
        return isinstance(other, _List) and list(self) == list(other)


class _Finds(FilterFunction):
    """`match` and `search`, in linear time. The library's own can backtrack without end."""

    arg_types = (ExpressionType.VALUE, ExpressionType.VALUE)
    return_type = ExpressionType.LOGICAL

    def __init__(self, template: str) -> None:
        self._template = template

    def __call__(self, text: object, pattern: object) -> bool:
        if not isinstance(text, str) or not isinstance(pattern, str):
            return False
        matcher = _matcher(self._template % pattern)
        return matcher is not None and matcher.is_valid(text)


@lru_cache(maxsize=64)
def _matcher(pattern: str) -> jsonschema_rs.Validator | None:
    try:
        return jsonschema_rs.validator_for({"pattern": pattern}, pattern_options=jsonschema_rs.RegexOptions())
    except ValueError:  # the standard has a wrong pattern match nothing
        return None


_ENVIRONMENT = jsonpath.JSONPathEnvironment(strict=True)
_ENVIRONMENT.function_extensions.update(match=_Finds("^(?:%s)$"), search=_Finds("%s"))
