"""What a field's name says about it, when two of its values are the same, and which values to send."""

import math
import re
from collections.abc import Collection, Iterator
from contextlib import suppress

from troth._generation.unique import PREFIX, fresh
from troth._inference.names import find, singular, words
from troth._json import Json
from troth._samples import Unsatisfiable, sample
from troth._samples.moments import is_moment
from troth.checking import Run, parse_timestamp
from troth.spec._schema.view import SchemaView

MARK = re.compile(rf"{PREFIX}[0-9a-f]{{10}}", re.IGNORECASE)
"""A text that a run made up, and that nothing else can hold by chance."""

_PROSE = {"name", "title", "description", "label", "summary", "text", "note", "comment", "body", "bio"}
_PROSE |= {"content", "subject", "message"}
_STATES = {"status", "state", "phase", "stage", "visibility", "lifecycle"}
_IDS = {"id", "uuid", "guid", "sid", "uid", "pk"}
_VERSIONS = {"version", "revision", "rev", "etag", "generation", "hash", "checksum", "timestamp"}
_TOUCHED = {"updated", "modified", "edited", "changed", "seen", "accessed"}
_SECRETS = {"password", "secret", "token", "credential", "signature"}
_CREATION = {"created", "creation", "create", "inserted"}
# They differ in their number of digits, so that a sort by text shows. One comes twice, for a tie.
_NUMBERS = (2, 10, 9, 100, 10, 30, 3, 1, 4, 5)
_YEARS = (2041, 2039, 2043, 2040, 2039, 2042)
_DECIMAL = re.compile(r"-?[0-9]{1,15}(\.[0-9]{1,15})?")
_NO_AMOUNTS = {"version", "release", "code", "number", "section", "id"}
_FAR = 1_000_003


def is_prose(field: str) -> bool:
    """Whether it is free text, on which no rule of a server depends."""
    *first, last = words(field) or ("",)
    return singular(last) in _PROSE and first in ([], ["display"], ["full"])


def is_state(field: str) -> bool:
    return not _STATES.isdisjoint(words(field)[-1:])


def is_id(field: str) -> bool:
    return not _IDS.isdisjoint(map(singular, words(field)[-1:]))


def is_bookkeeping(field: str) -> bool:
    """Whether a server may change it with every write."""
    parts = words(field)
    is_last_time = "last" in parts and is_moment(field)
    return is_last_time or not (_TOUCHED.isdisjoint(parts) and _VERSIONS.isdisjoint(parts[-1:]))


def is_given(run: Run, field: str) -> bool:
    """Whether the user has said what it must be, with `--set`."""
    return find(run.values, field) is not None


def is_secret(field: str) -> bool:
    return not _SECRETS.isdisjoint(words(field))


def is_creation_time(field: str) -> bool:
    return is_moment(field) and not _CREATION.isdisjoint(words(field))


def marks_in(value: Json) -> set[str]:
    """The made-up texts in a value, or in the bytes of a body."""
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    return {mark.lower() for mark in MARK.findall(text)}


def is_number(value: Json) -> bool:
    return type(value) in (int, float)


def is_amount(field: str, schema: SchemaView) -> bool:
    """Whether a field holds a decimal number as text, as money often does."""
    if "string" not in schema.types or schema.values or not _NO_AMOUNTS.isdisjoint(words(field)):
        return False
    if schema.first("format") == "decimal":
        return True
    return bool(schema.first("pattern")) and schema.accepts("12.50") and not schema.accepts("1x.50")


def as_number(value: Json) -> Json:
    """The number that a text such as "12.50" stands for. Any other value is returned itself."""
    return float(value) if isinstance(value, str) and _DECIMAL.fullmatch(value) else value


def same(one: Json, other: Json) -> bool:
    """Whether two values differ at most in spelling, or in the order of their items."""
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(any(same(a, b) for b in other) for a in one[:50])
    if isinstance(one, dict) and isinstance(other, dict):
        shared = (name for name in one.keys() & other.keys() if not is_bookkeeping(name))
        return all(same(one[name], other[name]) for name in shared)
    if one == other:
        return isinstance(one, bool) == isinstance(other, bool)
    if is_number(one) and is_number(other):
        return float in (type(one), type(other)) and _is_close(one, other)
    first, second = parse_timestamp(one), parse_timestamp(other)
    if first is not None and second is not None:
        return abs(first - second) < 1
    return (one is None and not other) or (other is None and not one)  # encoders leave out what is empty


def _is_close(one: float, other: float) -> bool:
    return max(abs(one), abs(other)) < 1e300 and math.isclose(one, other, rel_tol=1e-6)


def new_value(run: Run, field: str, schema: SchemaView, turn: int = 0, avoid: Collection[Json] = ()) -> Json:
    """A plain valid value that is none of those to `avoid`, or None if there is none. Turns give others."""
    candidates = _candidates(run, field, schema, turn)
    usable = [each for each in candidates if each is not None and schema.accepts(each, "request")]
    usable = [each for each in usable if not any(same(each, other) for other in avoid if other is not None)]
    return usable[turn % len(usable)] if usable else None


def _candidates(run: Run, field: str, schema: SchemaView, turn: int) -> list[Json]:
    form = str(schema.first("format") or "")
    if schema.values:
        return list(schema.values)
    if "boolean" in schema.types:
        return [True, False]
    if schema.types & {"integer", "number"} and not is_moment(field):
        return [each for each in _NUMBERS if schema.accepts(each, "request")] or _sampled(run, field, schema)
    if schema.types == {"array"} and schema.items.scalar:
        first = new_value(run, field, schema.items, turn)
        second = new_value(run, field, schema.items, turn, avoid=[first])
        return [] if first is None else [[first], [first, second]]
    if "string" not in schema.types:
        return []
    if is_amount(field, schema):
        return [f"{each}.00" for each in _NUMBERS]
    if form in ("date", "date-time"):
        return [_time(schema, f"{year}-03-04") for year in _YEARS]
    if is_moment(field) or schema.binary:
        return []
    if form in ("", "email") and (text := fresh(run, schema, field)) and isinstance(text, str):
        return [text]
    return _sampled(run, field, schema)


def _time(schema: SchemaView, date: str) -> str:
    return date if schema.first("format") == "date" else f"{date}T04:05:06Z"


def _sampled(run: Run, field: str, schema: SchemaView) -> list[Json]:
    with suppress(Unsatisfiable):
        return [sample(schema, str(run.random.random()), role="request", name=field, examples=False)]
    return []


def telling_value(run: Run, field: str, schema: SchemaView, current: Json) -> Json:
    """A value that a server would never give a field by itself, or else one other than the current one."""
    candidates: list[Json]
    if schema.values or "boolean" in schema.types:
        candidates = [each for each in schema.values or (True, False) if each != current]
    elif is_moment(field) or str(schema.first("format")).startswith("date"):
        candidates = [_time(schema, "2001-02-03"), 981_173_106]
    else:
        candidates = [fresh(run, schema, field)] if schema.types & {"string", "integer", "number"} else []
    return next((each for each in candidates if each is not None and schema.accepts(each)), None)


def rule_breakers(run: Run, field: str, schema: SchemaView) -> Iterator[Json]:
    """Valid values that a rule may refuse. A framework passes these on to the server's own code."""
    candidates: list[Json] = []
    if is_id(field):
        made_up = fresh(run, schema.items if schema.array else schema, field)
        candidates = [[made_up] if schema.array else made_up]
    elif schema.values:
        candidates = list(reversed(schema.values))[:4]
    elif schema.types & {"integer", "number"} and run.can("disposable"):
        most = schema.first("maximum")
        candidates = [-_FAR, math.floor(most) if is_number(most) else _FAR]
    elif str(schema.first("format")).startswith("date"):
        candidates = [_time(schema, "1999-02-03"), _time(schema, "2099-02-03")]
    elif "string" in schema.types:
        candidates = ["   "]
    return (each for each in candidates if each is not None and schema.accepts(each, "request"))


def invalid_value(schema: SchemaView) -> Json:
    """A value that plainly breaks the schema, or None if anything goes."""
    longest, least, most = (schema.first(each) for each in ("maxLength", "minimum", "maximum"))
    candidates: list[Json] = []
    if schema.values:
        candidates.append("no-such-choice")
    if isinstance(longest, int) and longest < 10_000:
        candidates.append("x" * (longest + 1))
    candidates += [math.floor(bound) + step for bound, step in ((least, -1), (most, 1)) if is_number(bound)]
    candidates.append("text" if schema.object or schema.array else {"not": "this"})
    return next((each for each in candidates if not schema.accepts(each, "request")), None)
