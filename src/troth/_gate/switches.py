"""Values that make a request do more than its operation says: `?reset=true`, or `"is_default": true`."""

import re

from troth._gate.effects import ACTION_PARAMETERS, DISPLACES, Kind, is_act, kind_of
from troth._gate.identifiers import Inspection, Value
from troth._gate.vocabulary import word_set
from troth._inference.bodies import request_of
from troth._inference.names import plain, singular, words

# A server has one default, so to make one is to unmake another.
_SWEEPING_FLAGS = word_set(
    """all everyone everything existing other others default primary broadcast overwrite replace upsert
    truncate prune wipe homepage retroactive latest current main production"""
)
_ENDING = frozenset({"cancel", "stop", "revoke", "terminate", "kill"})  # as in `cancel_running`
_COMMITTING = word_set("mark ack commit repair fix apply destructive")
_SHOWING = word_set("include with show is has can only exclude without sort order")  # as a first word
_REHEARSALS = ("dryrun", "peek", "validateonly", "simulate")
_AUDIENCES = frozenset({"audience", "recipient", "to", "target", "scope", "segment"})
_EVERYBODY = frozenset({"all", "everyone", "everybody", "everything", "*"})
_MODES = frozenset({"mode", "strategy", "action", "policy", "behavior", "behaviour", "conflict", "exist"})
_REPLACING = frozenset({"replace", "overwrite", "truncate", "mirror"})
_DESTROYING = frozenset({"delete", "purge", "destroy", "wipe"})
_COMMANDS = ACTION_PARAMETERS | {"act", "mode", "task", "function"}
# A document's example of a query may well be one that writes.
_STATEMENT = re.compile(
    r"(^|;)\s*((drop|truncate|alter) (table|database|schema|index|user|measurement)|delete from|insert into"
    r"|update \S+ set|mutation\b[^{]{0,200}\{|flushall|flushdb|rm -r)",
    re.IGNORECASE,
)
_ACTS_IF = re.compile(
    r"(?i)\b(?:if|when) `?(true|false)\b[^.]{0,80}\b(?:is|are|be) (?:marked as|deleted|removed from the)\b"
)
_ALL_IF_ABSENT = re.compile(
    r"(?i)(?:defaults? to|\b(?:omitted|empty|absent|blank|if not \w+),?(?: \w+){0,4}?) (?:all|every) (\w+)"
)
_CHOICES = ("event", "type", "scope", "permission", "field")  # to take all of these changes none of them
_OVERRIDES = ("method", "xhttpmethod", "xhttpmethodoverride", "xmethodoverride")


def switches(request: Inspection, is_read: bool) -> list[Value]:
    """The values by which a read would act, or a write would reach past what it names."""
    only_asks = is_read or kind_of(request.spec, request.operation) is Kind.SEARCH
    is_switch = _acts if only_asks else _sweeps
    candidates = [*request.flags, *request.values]
    acting = [each for each in request.flags if only_asks and _is_said_to_act(request, each)]
    return acting + [each for each in candidates if is_switch(each) or _carries_a_write(each)]


def sweeping_omissions(request: Inspection) -> list[str]:
    """The fields that a write leaves out, and that then stand for all of a collection."""
    view, body = request_of(request.spec.views, request.operation), request.inputs.body
    if view is None or kind_of(request.spec, request.operation) is Kind.SEARCH:
        return []
    nouns = {each.noun for each in request.structure.collections}.difference(_CHOICES)
    return [
        name
        for name, field in view.properties.items()
        if (said := _ALL_IF_ABSENT.search(str(field.first("description"))))
        and singular(said[1].lower()) in nouns
        if not (isinstance(body, dict) and body.get(name))
    ]


def _is_said_to_act(request: Inspection, flag: Value) -> bool:
    """As `peek=false` is by "If false, the items are marked as read"."""
    own = (each for each in request.operation.parameters if each.name == flag.name)
    said = (_ACTS_IF.search(str(each.raw.get("description"))) for each in own)
    return any(each and each[1].lower() == flag.text for each in said)


def _acts(value: Value) -> bool:
    name = words(value.name)
    if _is_on(value):
        verbs = name[:2] if _SHOWING.isdisjoint(name[:1]) else ()
        return any(is_act(word) or word in _COMMITTING for word in verbs)
    if value.text.lower() == "false" and plain(value.name) in _REHEARSALS:
        return True
    chooses = plain(value.name) in _COMMANDS and value.where == "query"
    return chooses and any(map(is_act, words(value.text)[:2]))  # `delete`, or `user.delete`


def _sweeps(value: Value) -> bool:
    name = words(value.name)
    if value.value is not False and DISPLACES.search(str(value.schema.first("description"))):
        return True
    if _is_on(value):
        return not (_SWEEPING_FLAGS.isdisjoint(name) and _ENDING.isdisjoint(name[:1]))
    last = singular(name[-1]) if name else ""
    first = (*words(value.text), value.text)[0]
    if last in ACTION_PARAMETERS - {"method"} and first in _DESTROYING:
        return True
    return (last in _AUDIENCES and first in _EVERYBODY) or (last in _MODES and first in _REPLACING)


def _is_on(value: Value) -> bool:
    """A 1 is a flag only where the schema leaves no room for a count."""
    if value.text == "1":
        return "boolean" in value.schema.types or 0 < len(value.schema.values) <= 2
    return value.text.lower() in ("true", "yes", "on")


def _carries_a_write(value: Value) -> bool:
    """A statement, another method for this request, or that of one request in a batch."""
    if value.text.upper() not in ("POST", "PUT", "PATCH", "DELETE"):
        return bool(_STATEMENT.search(value.text))
    if value.name.lower() != "method":
        return plain(value.name) in _OVERRIDES
    is_in_a_list = any(isinstance(key, int) for key in value.place)
    return is_in_a_list and any(words(name)[-1:] in (("path",), ("url",)) for name in value.siblings)
