"""Creates that could land on something that is there, since a server may update where it finds a match."""

import re
from functools import lru_cache

from troth._gate.effects import Kind, kind_of
from troth._gate.identifiers import FILE_NAMING, NAMING, Inspection, Value, key_text
from troth._gate.provenance import Provenance
from troth._inference.bodies import request_of
from troth._inference.names import mentions, singular, words
from troth._json import Json
from troth.spec import Operation

_UNIQUE = (NAMING - {"title", "label", "tag"}) | {"externalid", "externalref", "externalreference"}
_UNIQUE |= FILE_NAMING
_LONGEST_GUESSABLE = 16  # characters
_SAYS_UPSERT = re.compile(
    r"\bupsert|\b(creat|add|insert|set)\w* (\w+ ){0,3}or (updat|replac|overwrit)"
    r"|\b(updat|replac)\w* or (creat|insert|add)"
    r"|\bexists (\w+ ){0,4}(updated|replaced|overwritten)"
    r"|\b(updates|replaces|overwrites) (the|an|any) existing"
    r"|\bexisting (\w+ ){1,8}(is|are|be|gets) (updated|replaced|overwritten)"
    r"|\b(archived|deleted|inactive) (\w+ ){1,8}is (restored|reactivated|revived)"
    r"|\balready (\w+ ){0,6}returned with the new"
)
_SAYS_GET_OR_CREATE = re.compile(
    r"\b(get|find|fetch|retriev)\w* or creat|\breturned instead|\breturns (the|an|any|that) existing"
    r"|\b(exist\w*|already) (\w+ ){0,8}(is|be) returned|\bcreat\w* or (get|find|fetch|retriev|return)"
    r"|\breturns (\w+ ){1,4}if there is one"
)


@lru_cache(maxsize=4096)
def may_give_existing(operation: Operation) -> bool:
    """Whether the document says that a create may answer with something that was there."""
    prose = _prose(operation)
    return bool(_SAYS_UPSERT.search(prose) or _SAYS_GET_OR_CREATE.search(prose))


def collisions(request: Inspection, provenance: Provenance) -> list[str]:
    """The fields by which a create could match something that the run did not make."""
    if kind_of(request.spec, request.operation) is not Kind.CREATE:
        return []
    if any(provenance.origin(each, request).is_safe for each in request.path):
        return []  # nothing was under that parent before
    create = _Create(request, provenance)
    return ["the body"] if create.matches_on_nothing_sent() else list(map(str, create.colliding_values()))


class _Create:
    def __init__(self, request: Inspection, provenance: Provenance) -> None:
        self._request = request
        envelope = request.action.sent if request.action else ()
        wrappers = {*(singular(key) for key in envelope if isinstance(key, str)), request.noun}
        stored = (each for each in request.values if each.where in ("body", "query"))
        own = [each for each in stored if wrappers.issuperset(map(singular, each.fields[:-1]))]
        made_up = [each for each in own if provenance.mark_in(each.text)]
        body = request_of(request.spec.views, request.operation)
        self._has_more_to_write = body is not None and len(body.inside(envelope).properties) > 1
        self._has_new_name = any(self._is_name(each) or request.is_own_key(each) for each in made_up)
        self._made_up = made_up
        self._values = [each for each in own if each not in made_up]
        scope = tuple(each.value.text for each in request.path)
        self._rows, self._saw_all = provenance.seen_ids.found_by(request.operation.id, scope)

    def colliding_values(self) -> list[Value]:
        says_upsert = self._says_upsert()
        refuses_twins = "409" in self._request.operation.responses and not says_upsert
        suspects = [] if refuses_twins else [each for each in self._values if self._is_guessable_name(each)]
        required = [each for each in self._values if each.required]
        if says_upsert and not self._has_new_name:
            suspects += required  # any of them may be what it matches on
        elif says_upsert:
            suspects += [each for each in required if self._is_natural_key(each, fewest_rows=1)]
        elif self._has_more_to_write and not (self._has_new_name or refuses_twins):
            fewest = 3 if "201" in self._request.operation.responses else 2
            suspects += [each for each in required if self._is_natural_key(each, fewest)]
        if says_upsert:
            suspects += filter(self._is_described, self._values)
        return [each for each in suspects if not self._saw_all or each.text.casefold() in self._held(each)]

    def matches_on_nothing_sent(self) -> bool:
        """As in "If you have an open cart, that is returned instead", where no value can make it new."""
        is_empty = self._saw_all and not self._rows
        if self._has_new_name or is_empty or not may_give_existing(self._request.operation):
            return False
        keys = (each for each in self._values if each.required and not self._is_free_text(each))
        return not (any(keys) or any(map(self._is_described, [*self._values, *self._made_up])))

    def _is_free_text(self, value: Value) -> bool:
        schema = value.schema
        is_coded = schema.values or schema.first("format") or schema.first("pattern")
        return "string" in schema.types and not (is_coded or self._is_name(value))

    def _is_described(self, value: Value) -> bool:
        """As `phone` is in "Contacts are matched by email or phone"."""
        return mentions(str(self._request.operation.raw.get("description", "")), value.name)

    def _says_upsert(self) -> bool:
        operation = self._request.operation
        if _SAYS_UPSERT.search(_prose(operation)):
            return True
        # With an idempotency key, the 200 is for a repeat.
        has_both = {"200", "201"} <= operation.responses.keys()
        return has_both and operation.id not in self._request.structure.replays

    def _is_name(self, value: Value) -> bool:
        """As `product_code` is in a product, and `country_code` is not."""
        name = "".join(each for each in words(value.name) if singular(each) != self._request.noun)
        return name in _UNIQUE

    def _is_guessable_name(self, value: Value) -> bool:
        schema = value.schema
        if not (self._is_name(value) and value.text.strip() and schema.accepts(value.value, "request")):
            return False
        is_stated = value.value in [*schema.values, *schema.examples, schema.first("default")]
        return is_stated or len(value.text) <= _LONGEST_GUESSABLE

    def _is_natural_key(self, value: Value, fewest_rows: int) -> bool:
        """Whether the collection seems to hold one row for each choice, as for each currency or each day."""
        held = self._held(value)
        is_choice = len(value.schema.values) > 1 or value.schema.first("format") == "date"
        return is_choice and len(set(held)) == len(held) >= fewest_rows

    def _held(self, value: Value) -> list[str]:
        """What the rows that were there have in a value's field."""
        shown = (_field(row, value.name) for row in self._rows)
        return [key_text(each).casefold() for each in shown if each is not None]


def _prose(operation: Operation) -> str:
    said = (operation.raw.get(name) or "" for name in ("operationId", "summary", "description"))
    return " ".join(words(" ".join([operation.path, *map(str, said)])))


def _field(row: Json, name: str) -> Json:
    """It may be one level down, as in JSON:API's `attributes`."""
    parts = [row, *row.values()] if isinstance(row, dict) else []
    return next((part[name] for part in parts if isinstance(part, dict) and name in part), None)
