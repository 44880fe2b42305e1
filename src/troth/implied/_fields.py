"""Which of the values that a client sends it can expect to read back.

Many documents use one schema both ways and mark nothing readOnly, and servers tidy what they are given.
So a value counts only if the write's own reply repeated it, or if its field is plainly the client's.
"""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from troth._inference import Action, Collection
from troth._inference.bodies import likeness, request_of
from troth._inference.names import plain, singular, words
from troth._json import Json
from troth._samples.moments import is_moment
from troth.checking import Exchange, parse_timestamp
from troth.spec._places import Place, pluck
from troth.spec._schema.view import SchemaView

DESCRIBING = {"name", "title", "description", "label", "summary", "text", "note", "comment", "body", "bio"}
_SERVERS = """id uuid uid guid sid key slug path status state phase stage progress url uri href link self
version revision etag count total size by owner author creator user object kind type format
password secret token hash signature credential error result"""
_SERVER_WORDS = frozenset(_SERVERS.split())
_REHEARSALS = {"dryrun", "validateonly", "preview", "updatemask", "fieldmask"}
_TAME = re.compile(r"[A-Za-z0-9]+([ .:-]{1,2}[A-Za-z0-9]+)*\.?")
_DEEPEST = 3


class Field(NamedTuple):
    place: Place  # inside the resource
    sent: SchemaView
    shown: SchemaView
    clients: bool  # whether it is plainly the client's to set


def is_describing(place: Place) -> bool:
    last = words(str(place[-1])) if place else ()
    return bool(last) and last[-1] in DESCRIBING and last[:-1] in ((), ("display",), ("full",))


def sent_outline(collection: Collection, action: Action) -> SchemaView:
    outlines = collection.resource.outlines
    return (request_of(outlines, action.operation) or outlines.of()).inside(action.sent)


def fields_of(collection: Collection, action: Action, value: Json = None) -> Iterator[Field]:
    """The fields that both the request and the resource have: those in a value, or else all they declare."""
    request, resource = sent_outline(collection, action), collection.resource
    careful = likeness(request, resource) < 1 or any(each.read_only for each in resource.properties.values())

    def walk(place: Place, sent: SchemaView, shown: SchemaView, value: Json) -> Iterator[Field]:
        for name in value if isinstance(value, dict) else sent.properties:
            here, declared = (*place, name), name in sent.properties and name in shown.properties
            one, other = sent.inside((name,)), shown.inside((name,))
            if here == collection.key or _is_servers(name) or one.read_only or other.read_only:
                continue
            if other.write_only or one.write_only or not (declared or shown.free_form):
                continue
            inner = value[name] if isinstance(value, dict) else None
            if isinstance(inner, dict) or (inner is None and "object" in one.types):
                yield from walk(here, one, other, inner) if len(here) < _DEEPEST else ()
            else:
                simple = (
                    declared
                    and _always_has(shown, name)
                    and not (one.first("format") and "string" in one.types)
                )
                yield Field(here, one, other, simple and (careful or is_describing(here)))

    return walk((), request, resource, value)


def expected(collection: Collection, action: Action, write: Exchange) -> dict[Place, Json]:
    """What a read should show after a write that succeeded."""
    sent, echo = pluck(write.sent, action.sent), pluck(write.json, action.shown)
    if not isinstance(sent, dict) or _REHEARSALS & {plain(name) for name in [*sent, *write.sent]}:
        return {}
    found = {}
    for field in fields_of(collection, action, sent):
        value = pluck(sent, field.place)
        items = value if isinstance(value, list) else [value]
        if not items or not all(isinstance(each, str | int | float) and each != "" for each in items):
            continue
        # A job's fields move by themselves, whatever they began as.
        echoed = pluck(echo, field.place) == value and not collection.lifecycle
        if (echoed or (field.clients and _is_tame(value))) and field.shown.accepts(value):
            found[field.place] = value
    return found


def differences(wanted: dict[Place, Json], resource: Json) -> list[Place]:
    return [place for place, value in wanted.items() if not _shows(pluck(resource, place), value)]


def _always_has(outline: SchemaView, name: str) -> bool:
    """Of a union, a resource may be an alternative that lacks the field."""
    branches = [each for each in outline.choice[1] if each.allowed != ("null",)] if outline.choice else []
    return name in outline.own or (bool(branches) and all(name in each.properties for each in branches))


def _is_servers(name: str) -> bool:
    return is_moment(name) or not _SERVER_WORDS.isdisjoint(map(singular, words(name)[-1:]))


def _is_tame(value: Json) -> bool:
    """Whether no server has cause to trim, escape, round or clamp it."""
    if isinstance(value, str):
        return 3 <= len(value) <= 80 and bool(_TAME.fullmatch(value))
    return isinstance(value, bool) or (isinstance(value, int) and 0 < value <= 100)


def _shows(shown: Json, sent: Json) -> bool:
    if isinstance(sent, list):
        return isinstance(shown, list) and all(
            any(_shows(each, item) for each in shown) for item in sent[:20]
        )
    if isinstance(sent, str) and isinstance(shown, str):
        # It may come back as a slug, inside markup, or as another spelling of the same moment.
        one, other = parse_timestamp(sent), parse_timestamp(shown)
        return _bare(sent) in _bare(shown) or (one is not None and other is not None and abs(one - other) < 1)
    if type(sent) in (int, float) and type(shown) in (int, float):
        return sent == shown or (abs(sent) < 1e300 > abs(shown) and math.isclose(sent, shown, rel_tol=1e-6))
    return bool(shown == sent) or (shown is None and not sent)  # some encoders leave out false and zero


def _bare(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold())
