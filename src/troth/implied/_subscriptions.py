"""The operations that take a URL to call back, and what to do so that there is something to tell."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from troth._gate.identifiers import structure_of
from troth._inference.bodies import request_of
from troth._inference.names import find, plain
from troth._json import Json
from troth.checking import Contract, Exchange, Run, Skip
from troth.implied import _supply
from troth.implied._collections import Collections, InferredRecords
from troth.patterns import Callbacks
from troth.patterns._callbacks import url_input
from troth.spec import Operation, Spec
from troth.spec._places import Place, pluck, put
from troth.spec._schema.view import SchemaView

MAX_PROVOKED = 4  # collections in which something is made, changed and deleted
_URLS = ("url", "target_url", "callback_url", "webhook_url", "endpoint_url", "endpoint", "uri", "target")
_EVENTS = ("events", "enabled_events", "event_types", "topics")


def callbacks(contract: Contract, spec: Spec, collections: Collections) -> Iterator[Callbacks]:
    """One for each operation that declares callbacks, or that subscribes to the document's webhooks."""
    for operation in spec.operations.values():
        body = request_of(spec.views, operation) or spec.views.of()
        collection, action = structure_of(spec).actions.get(operation.id, (None, None))
        records = collections.records.get(collection) if collection else None
        subscribes = bool(
            collection and action and action.role == "create" and _is_for_subscriptions(collection.noun)
        )
        if operation.callbacks:
            names = [url_input(operation)]
        elif subscribes and spec.webhooks:
            names = list(_URLS)
        else:
            continue
        parameter = find(operation.query_names, *names)
        place = None if parameter else _place_of(body, names)
        if parameter or place:
            subscribe = partial(_subscribe, operation, parameter, place)
            provoke = partial(_provoke, collections, records if action and action.role == "create" else None)
            yield Callbacks(contract, operation.id, subscribe=subscribe, provoke=provoke)


def _is_for_subscriptions(noun: str) -> bool:
    return "hook" in noun or noun.endswith(("subscription", "endpoint"))


def _place_of(body: SchemaView, names: Json) -> Place | None:
    """Where a body has a text of one of these names: at its top, or in an object there."""
    holders: list[Place] = [(), *((name,) for name in body.properties)]
    for holder in holders:
        fields = body.inside(holder).properties
        if (name := find(fields, *names)) and "string" in fields[name].types:
            return *holder, name
    return None


def _subscribe(
    operation: Operation, parameter: str | None, place: Place | None, run: Run, url: str
) -> Exchange:
    draft = _supply.draft_for(run, operation, _supply.live_path(run, operation, making=True))
    draft = _supply.harmless(run, draft)
    body = request_of(run.spec.views, operation) or run.spec.views.of()
    if parameter:
        draft.query[parameter] = url
    elif place:
        draft.body = put(draft.body, place, url)
        schema = body.inside(place[:-1])
        if name := find(schema.properties, *_EVENTS):
            everything = schema.properties[name].items.values or [*run.spec.webhooks]
            if everything and schema.properties[name].accepts(everything, "request"):
                draft.body = put(draft.body, (*place[:-1], name), everything)
        for name in schema.properties:
            if plain(name) in ("active", "enabled") and pluck(draft.body, (*place[:-1], name)) is False:
                draft.body = put(draft.body, (*place[:-1], name), True)
    if not body.accepts(draft.body, "request") and place:
        raise Skip(f"{operation.id} does not take a plain HTTP URL on the loopback interface")
    return _supply.send(run, draft)


def _provoke(collections: Collections, own: InferredRecords | None, run: Run, reply: Exchange) -> None:
    """A job tells of its end. Any other record may tell of its changes, and a subscription of anything."""
    if own and own.moving:
        own.finish(run, reply)
    elif own and not _is_for_subscriptions(own.collection.noun):
        _live(own, run, reply)
    else:
        others = [each for each in collections.records.values() if each is not own]
        others.sort(key=lambda each: own is None or each.parent is not own.parent)
        for records in others[:MAX_PROVOKED]:
            with suppress(Skip):
                _live(records, run, records.make(run))


def _live(records: InferredRecords, run: Run, made: Exchange) -> None:
    """Take a record through its life."""
    with suppress(Skip):
        records.finish(run, made)
    for operation in list(records.updates)[:1]:
        with suppress(Skip):
            read = records.find(run, made)
            fields = records.new_fields(run, operation, records.shown(read).data)
            records.send(run, records.edit(run, operation, made, read, fields))
    with suppress(Skip):
        if records.delete:
            records.send(run, records.request(run, records.delete, made))
