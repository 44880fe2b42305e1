"""Reading a refusal for what to change in the next try."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from itertools import pairwise

from troth._generation.examples import examples_of
from troth._generation.harmless import first_fitting
from troth._generation.recipes import Fix, Input, Remedy
from troth._generation.unique import is_code
from troth._inference.names import plain, singular, words
from troth._json import Json
from troth._samples.moments import is_moment
from troth.checking._contract import Draft
from troth.history import Exchange
from troth.spec._places import pluck

LONGEST_MESSAGE = 4000  # characters that are read
MAX_OFFERS = 2  # values taken from one text
# The members of an error that repeat the request, or lead elsewhere.
_BESIDE_THE_POINT = frozenset(
    {"input", "url", "documentationurl", "instance", "traceid", "requestid", "trace"}
)
_ENVELOPE = frozenset(
    {"message", "title", "type", "status", "detail", "code", "name", "description", "error"}
)
_PARTS_OF_A_REQUEST = ("body", "query", "header")

_MISSING = re.compile(r"required|missing|empty|blank|must (be )?(provide|specif|suppl|give|set)|at least one")
_TAKEN = re.compile(r"already|taken|duplicate|unique|in use|conflict")
_UNKNOWN = re.compile(r"not (be )?found|not exist|n't exist|no such|unknown|invalid (id|pk|reference)")
_QUOTED = re.compile(r"""(?<!\w)['"`]([^'"`\s][^'"`]{0,60})['"`]""")
_LISTED = re.compile(
    r"(?:one of|either|allowed(?: values)?(?: are)?|e\.g\.|like|such as|example)[\s:,\[(]+([^\s,|;\])]+)"
)
_NUMBER = re.compile(r"(?<![\w.-])-?\d{1,9}(?:\.\d+)?(?![\w-])")


@dataclass(frozen=True)
class Refusal:
    """What a server, or the gate, said against a request."""

    status: int | None
    text: str

    @classmethod
    def of(cls, exchange: Exchange) -> "Refusal":
        told = exchange.json if isinstance(exchange.json, dict | list) else None
        text = " ; ".join(_phrases(told, 0)) if told else (exchange.body or b"").decode(errors="replace")
        return cls(exchange.status, "" if exchange.media_type == "text/html" else text[:LONGEST_MESSAGE])

    @cached_property
    def _names(self) -> frozenset[str]:
        tokens = re.findall(r"[A-Za-z][\w-]*", self.text)
        joined = (plain(one) + plain(other) for one, other in pairwise(tokens))
        # `PasswordIsRequired` names a field, and `name_pattern` names no other than itself.
        parts = (part for each in tokens if each[0].isupper() and each.isalpha() for part in words(each))
        return frozenset(map(singular, (*tokens, *joined, *parts)))

    def names(self, wanted: Input) -> bool:
        return self.mentions(wanted.name)

    def mentions(self, field: str) -> bool:
        """`project` mentions `project_id`."""
        name = singular(field)
        return name in self._names or (len(name) > 4 and name.removesuffix("id") in self._names)

    def says(self, pattern: re.Pattern[str]) -> bool:
        return bool(pattern.search(self.text.lower()))

    @property
    def wants_more(self) -> bool:
        return self.says(_MISSING)

    @property
    def wants_all_it_names(self) -> bool:
        return self.wants_more and not re.search(r"\b(or|either|one of)\b", self.text)

    @property
    def is_conflict(self) -> bool:
        return self.status == 409 or self.says(_TAKEN)


def fixes_for(refusal: Refusal, draft: Draft, inputs: Iterable[Input]) -> list[list[Fix]]:
    """For each input that a refusal blames, the fixes to try in order. The likeliest input comes first."""
    inputs = list(inputs)
    named = [each for each in inputs if refusal.names(each) or _is_quoted(refusal, each.value_in(draft))]
    if not named and refusal.is_conflict:
        texts = [each for each in inputs if isinstance(each.value_in(draft), str) and not each.schema.values]
        return [list(_new_values(each, draft)) for each in texts if is_code(each.value_in(draft))]

    def unlikeliness(each: Input) -> tuple[bool, int, int]:
        return (each.value_in(draft) is None) != refusal.wants_more, len(each.place), -len(each.name)

    return [list(_fixes(refusal, each, draft)) for each in sorted(named, key=unlikeliness)]


def _fixes(refusal: Refusal, wanted: Input, draft: Draft) -> Iterator[Fix]:
    value, schema = wanted.value_in(draft), wanted.schema
    if value in (None, [], {}):
        yield Fix(wanted, Remedy.SAMPLE)
        return
    if refusal.is_conflict:
        yield from _new_values(wanted, draft)
    if refusal.status == 404 or refusal.says(_UNKNOWN):
        yield Fix(wanted, Remedy.REFERENCE if wanted.required else Remedy.OMIT)
        yield Fix(wanted, Remedy.REFERENCE)
    for literal in _literals(refusal, wanted, draft):
        item = first_fitting(schema.items if schema.array else schema, [literal])
        if item is not None and (other := [item] if schema.array else item) != value:
            yield Fix(wanted, Remedy.LITERAL, other)
    if isinstance(value, str) and "base64" in refusal.text.lower():
        yield Fix(wanted, Remedy.BASE64)
    if not wanted.required:
        yield Fix(wanted, Remedy.OMIT)
    if isinstance(value, str) and not schema.values:
        yield from _new_values(wanted, draft)
        yield Fix(wanted, Remedy.WORD)
    yield Fix(wanted, Remedy.REFERENCE)


def _new_values(wanted: Input, draft: Draft) -> Iterator[Fix]:
    like = next(iter(_examples(wanted, draft)), wanted.value_in(draft))
    if isinstance(like, str) and is_code(like):
        yield Fix(wanted, Remedy.RENUMBERED, like)
        yield Fix(wanted, Remedy.ALIKE, like)
    yield Fix(wanted, Remedy.UNIQUE)


def _literals(refusal: Refusal, wanted: Input, draft: Draft) -> Iterator[Json]:
    """Values that the refusal or the document suggests."""
    value, schema = wanted.value_in(draft), wanted.schema
    about = " ; ".join(each for each in refusal.text.split(" ; ") if not _is_only_a_name(each))
    numbers = [float(each) for each in _NUMBER.findall(about) if each != str(refusal.status)][:MAX_OFFERS]
    if refusal.says(_UNKNOWN):
        numbers = []  # they are the ids that it looked for
    if isinstance(value, bool):
        yield not value
    elif isinstance(value, int | float):
        near = (each + step for each in numbers for step in (0, 1, -1))
        yield from (int(each) if each.is_integer() else each for each in near)
    elif isinstance(value, str) and (
        is_moment(wanted.name) or str(schema.first("format")).startswith("date")
    ):
        yield from _moments(value, "past" in about and "future" not in about and "not" not in about)
    elif isinstance(value, str) and re.search("character|length|long|short", about):
        yield from ((value + "Aa1!" * int(each))[: int(each)] for each in numbers if 0 < each <= 1000)
    yield from _offers(about, wanted)
    yield from _offers(str(schema.first("description") or ""), wanted)
    yield from (*schema.values[:3], *schema.stated("default"))
    if not refusal.is_conflict:
        yield from _examples(wanted, draft)


def _examples(wanted: Input, draft: Draft) -> list[Json]:
    bodies = (each.body for each in examples_of(draft.operation) if wanted.where == "body")
    values = [*(pluck(body, wanted.place) for body in bodies), *wanted.schema.examples]
    return [each for each in values if each is not None][:MAX_OFFERS]


def _moments(like: str, past_first: bool) -> Iterator[str]:
    for days in (-30, 30) if past_first else (30, 60, -30):
        moment = datetime.now(UTC) + timedelta(days)
        yield moment.strftime("%Y-%m-%dT12:00:00Z" if "T" in like else "%Y-%m-%d")


def _offers(text: str, wanted: Input) -> list[str]:
    found = [each.strip("'\"`.") for each in _LISTED.findall(text)] + _QUOTED.findall(text)
    return [each for each in dict.fromkeys(found) if each and plain(each) != plain(wanted.name)][:MAX_OFFERS]


def _is_only_a_name(phrase: str) -> bool:
    return bool(re.fullmatch(r"[\w.-]*", phrase))


def _is_quoted(refusal: Refusal, value: Json) -> bool:
    return isinstance(value, str) and len(value) >= 6 and value in refusal.text


def _phrases(told: Json, depth: int) -> Iterator[str]:
    """The texts of an error in any shape, and the names under which it keeps them."""
    if isinstance(told, str):
        yield told
    elif isinstance(told, list) and depth < 6:
        is_location = len(told) > 1 and told[0] in _PARTS_OF_A_REQUEST
        for each in told[1:] if is_location else told[:20]:
            yield from _phrases(each, depth + 1)
    elif isinstance(told, dict) and depth < 6:
        for name, each in told.items():
            if plain(name) in _BESIDE_THE_POINT or each in _PARTS_OF_A_REQUEST:
                continue
            is_map_of_fields = depth > 0 and not told.keys() & {"msg", "message", "code"}
            if name not in _ENVELOPE or is_map_of_fields or _is_list_of_texts(each):
                yield name
            yield from _phrases(each, depth + 1)


def _is_list_of_texts(value: Json) -> bool:
    return isinstance(value, list) and all(isinstance(each, str) for each in value)
