"""Bending a generated request so that the gate can let it through."""

from collections.abc import Iterable
from copy import copy

from troth._gate.addresses import NO_MAIL, NOWHERE, dead_ends, reaches_somebody
from troth._gate.identifiers import Identifier, Inspection, Use, Value
from troth._gate.provenance import Origin
from troth._gate.switches import switches
from troth._generation.unique import fresh
from troth._json import Json, decode_json_or_none
from troth.checking._contract import Draft
from troth.checking._run import Run
from troth.spec import Inputs
from troth.spec._places import Place
from troth.spec._schema.view import SchemaView
from troth.spec._wire.styles import ABSENT

REFUSES_INVALID_MAIL = "refuses mail addresses under .invalid"  # in `Run.learned`
PARTS = {"query": "query", "header": "headers", "cookie": "cookies", "body": "body"}  # as a draft names them


def disarm_addresses(run: Run, draft: Draft) -> None:
    """Make each URL, host, mail address and phone number one that reaches nobody."""
    provenance = run.provenance
    for value in inspect(run, draft).values:
        if reaches_somebody(value, provenance.own_hosts) and not provenance.is_given(value.text):
            others = (each for each in dead_ends(value) if value.schema.accepts(each, "request"))
            set_value(draft, value, next(others, _without(value)))
        elif run.learned.get(REFUSES_INVALID_MAIL) and "@" in value.text and value.text.endswith(NOWHERE):
            other = f"{value.text.rpartition('@')[0]}@{NO_MAIL}"
            set_value(draft, value, other if value.schema.accepts(other, "request") else value.value)


def disown_identifiers(run: Run, draft: Draft) -> None:
    """Replace each id that could by chance name something on the server, and turn off sweeping flags."""
    request, may_refer = inspect(run, draft), run.can("disposable")
    for value in switches(request, is_read=False):
        set_value(draft, value, False if value.value is True else _without(value))
    for identifier in request.identifiers:
        value = identifier.value
        if run.provenance.origin(identifier, request) is not Origin.FOUND:
            continue
        if (given := given_value(run, identifier)) is not None:
            set_value(draft, value, given)
        elif identifier.use is Use.KEY or not may_refer:
            # A reference to nothing is refused as a rule, so one that may be left out is.
            is_spare = not value.required and identifier.use is Use.REFERENCE
            made_up = None if is_spare else fresh(run, value.schema, value.name)
            set_value(draft, value, _without(value) if made_up is None else made_up)


def given_value(run: Run, identifier: Identifier) -> Json:
    """The user's value for a reference, as the type that its schema wants."""
    texts = sorted(run.provenance.given_for(identifier)) if identifier.use is Use.REFERENCE else []
    return first_fitting(identifier.value.schema, texts)


def first_fitting(schema: SchemaView, values: Iterable[Json]) -> Json:
    """The first of the values that the schema takes, as it is, as text or as a number. Else None."""
    spellings = (
        each
        for value in values
        for each in (value, decode_json_or_none(value) if isinstance(value, str) else str(value))
    )
    return next((each for each in spellings if each is not None and schema.accepts(each, "request")), None)


def inspect(run: Run, draft: Draft) -> Inspection:
    """A draft as the gate will see it."""
    inputs = Inputs(draft.path, draft.query, draft.headers, draft.cookies, draft.body)
    return Inspection(run.spec, draft.operation, inputs)


def _without(value: Value) -> Json:
    """Nothing, if the request can do without the value. Otherwise it stays, for the gate to refuse."""
    return value.value if value.required or isinstance(value.place[-1], int) else ABSENT


def set_value(draft: Draft, value: Value, new: Json) -> None:
    """Replace one value of a draft, or take it out with ABSENT."""
    part = PARTS[value.where]
    if not isinstance(getattr(draft, part), bytes):
        setattr(draft, part, _with(getattr(draft, part), value.place, new))


def _with(whole: Json, place: Place, new: Json) -> Json:
    """A copy, since a part of a draft may be the document's own object."""
    if not place:
        return new
    changed = copy(whole)
    changed[place[0]] = _with(whole[place[0]], place[1:], new)
    if changed[place[0]] is ABSENT:
        del changed[place[0]]
    return changed
