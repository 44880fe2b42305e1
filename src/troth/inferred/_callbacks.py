"""When the inferred mock sends a document's callbacks and webhooks, where to, and with what in them."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, TypeAlias, get_args
from urllib.parse import parse_qsl

from troth._inference import Collection, Structure
from troth._inference.names import find, plain, singular, words
from troth._json import Json, decode_json_or_none
from troth._samples import sample
from troth._samples.drafts import ANY, Draft
from troth.inferred._records import Record
from troth.serving import Call, Proceed, Reply, World
from troth.serving._callbacks import MARK, Cancelled, body_of, webhooks_of
from troth.spec._operations import Callback
from troth.spec._schema import pointers
from troth.spec._schema.view import SchemaView
from troth.spec._wire.styles import text_of

Event: TypeAlias = Literal["created", "updated", "deleted", "succeeded", "failed", "cancelled"]

_ENDINGS: tuple[Event, ...] = ("succeeded", "failed", "cancelled")
# What the words of a callback's name say that it is for. "ended" is any of the endings.
_WORDS = {
    "created": "create created creation new add added registered submitted accepted queued start started",
    "updated": "update updated change changed modified edited progress",
    "deleted": "delete deleted deletion remove removed destroyed",
    "succeeded": "succeed succeeded success successful ready",
    "failed": "fail failed failure error errored",
    "cancelled": "cancel cancelled canceled cancellation",
    "ended": "complete completed completion finish finished done end ended result",
}
_MEANINGS = {word: meaning for meaning, listed in _WORDS.items() for word in listed.split()}
_FILLER = {"on", "event", "events", "webhook", "hook", "notification", "status", "state", "was", "is"}
_HOLDERS = {"data", "object", "payload", "resource", "item", "entity", "record"}
_KINDS = {"type", "event", "eventtype", "eventname", "kind", "action", "topic"}
_URL_FIELDS = (
    "url",
    "target_url",
    "callback_url",
    "webhook_url",
    "endpoint_url",
    "endpoint",
    "uri",
    "target",
)
_EXPRESSION = re.compile(r"\{(\$[^{}]+)\}")
_DEEPEST = 3


@dataclass(frozen=True)
class _Listener:
    callback: Callback
    url: str
    events: frozenset[Event]


class _Subscriptions:
    """One world's."""

    def __init__(self) -> None:
        self.callbacks: dict[Record, list[_Listener]] = {}
        self.endpoints: list[Record] = []  # made through the API's own collection of webhooks
        self.ends: dict[Record, float] = {}  # when each job that somebody waits for is to end


async def announce(structure_of: Callable[[Call], Structure], call: Call, proceed: Proceed) -> Reply:
    """Middleware that schedules what a successful request gives the API to tell."""
    reply = await proceed(call)
    operation, world = call.operation, call.world
    if not operation or reply.status >= 400 or (operation.method == "GET" and not operation.callbacks):
        return reply
    subscriptions = world.shared(_Subscriptions)
    if not (operation.callbacks or world.spec.webhooks or subscriptions.callbacks):
        return reply
    # A callback that causes a callback might never end.
    if call.header(MARK) or reply.header("idempotent-replayed"):
        return reply

    record: Record | None = getattr(reply, "record", None)
    listeners = list(_callback_listeners(call, reply, record))
    if record is None:
        fields = _object(call.body) | _object(decode_json_or_none(reply.content()))
        for each in listeners:
            payload = partial(_payload, world, each.callback, fields, None, "created")
            if "created" in each.events:
                world.outbox.schedule(each.callback, each.url, payload, call.now)
        return reply

    action = structure_of(call).actions.get(operation.id, (None, None))[1]
    event = _event_of(action.role if action else "", reply, record)
    if event == "created" and _is_endpoint(record.collection):
        subscriptions.endpoints.append(record)
    if event != "created":
        # The request that names a URL is itself what its callback is about.
        _tell(world, [each for each in listeners if "created" in each.events], record, "updated")
    if listeners:
        subscriptions.callbacks.setdefault(record, []).extend(listeners)
    everybody = [*subscriptions.callbacks.get(record, ()), *_webhook_listeners(world, record)]
    if event:
        _tell(world, [each for each in everybody if event in each.events], record, event)
    if everybody and _is_job(record):
        _tell_of_ending(world, listeners, everybody, record)
    return reply


def _event_of(role: str, reply: Reply, record: Record) -> Event | None:
    if record.deleted:
        return "deleted"
    if role == "create" or (role == "update" and reply.status == 201):
        return "created"
    return "updated" if role == "update" else None


def _is_job(record: Record) -> bool:
    return record.timeline is not None and record.collection.lifecycle is not None and not record.made_up


def _tell(world: World, listeners: Sequence[_Listener], record: Record, event: Event) -> None:
    fields = _object(record.shown()) if listeners else {}
    for each in listeners:
        payload = partial(_payload, world, each.callback, fields, record, event)
        world.outbox.schedule(each.callback, each.url, payload, world.clock.now())


def _tell_of_ending(world: World, new: list[_Listener], everybody: list[_Listener], record: Record) -> None:
    """Schedule the news of a job's end, afresh if that has moved, as it does when the job is cancelled."""
    known = world.shared(_Subscriptions).ends
    ends = record.ends
    listeners = new if known.get(record) == ends else everybody
    known[record] = ends
    stage = record.timeline.at(ends) if record.timeline else None
    ending: Event = next((each for each in _ENDINGS if each == stage), "succeeded")

    def payload(callback: Callback) -> Json:
        if record.deleted or record.ends != ends:
            raise Cancelled
        return _payload(world, callback, _object(record.shown()), record, ending)

    for each in listeners:
        if ending in each.events:
            world.outbox.schedule(each.callback, each.url, partial(payload, each.callback), ends)


# Who listens, and for what.


def _callback_listeners(call: Call, reply: Reply, record: Record | None) -> Iterator[_Listener]:
    callbacks = call.operation.callbacks if call.operation else []
    is_job = record is not None and _is_job(record)
    for callback in callbacks:
        if url := _url_of(callback.url, call, reply):
            events = _events_for(callback, callbacks, is_job)
            if _meaning(callback) == "updated" and not is_job:
                events |= {"created"}  # a subscriber first hears how things stand
            yield _Listener(callback, url, events)


def _webhook_listeners(world: World, record: Record) -> Iterator[_Listener]:
    fixed = world.conditions.webhook_url
    endpoints = [_object(each.shown()) for each in world.shared(_Subscriptions).endpoints if not each.deleted]
    if not (fixed or endpoints):
        return
    webhooks = [each for each in webhooks_of(world.spec) if _is_about(each, record.collection)]
    for webhook in webhooks:
        urls = [fixed, *(_endpoint_url(endpoint, webhook) for endpoint in endpoints)]
        for url in dict.fromkeys(filter(None, urls)):
            yield _Listener(webhook, url, _events_for(webhook, webhooks, _is_job(record)))


def _is_endpoint(collection: Collection) -> bool:
    is_named = "hook" in plain(collection.noun) or plain(collection.noun).endswith("subscription")
    return is_named and find(collection.resource.properties, *_URL_FIELDS) is not None


def _endpoint_url(endpoint: dict[str, Json], webhook: Callback) -> str | None:
    """Its URL, unless it is switched off or lists only other events."""
    if endpoint.get(find(endpoint, "active", "enabled") or "") is False:
        return None
    wanted = endpoint.get(find(endpoint, "events", "enabled_events", "event_types", "topics") or "")
    if (
        wanted
        and isinstance(wanted, list)
        and not {"*", plain(webhook.name)} & {plain(str(n)) for n in wanted}
    ):
        return None
    url = endpoint.get(find(endpoint, *_URL_FIELDS) or "")
    return url if isinstance(url, str) else None


def _is_about(webhook: Callback, collection: Collection) -> bool:
    subject = "".join(word for word in words(webhook.name) if word not in _MEANINGS and word not in _FILLER)
    if subject and singular(subject).endswith(singular(collection.noun)):
        return True
    if (part := body_of(webhook)) is None:
        return False
    body = part.view
    views = [body, *(view for name, view in body.properties.items() if plain(name) in _HOLDERS)]
    return any(set(view.names[:1]) & set(collection.resource.names) for view in views)


def _meaning(callback: Callback) -> str | None:
    return next((_MEANINGS[word] for word in reversed(words(callback.name)) if word in _MEANINGS), None)


def _events_for(callback: Callback, siblings: Sequence[Callback], is_job: bool) -> frozenset[Event]:
    meaning = _meaning(callback)
    if meaning in (None, "ended", "succeeded") and not is_job:
        return frozenset(["created"])  # the work is done as soon as it is asked for
    if meaning in (None, "ended"):
        spoken_for = {_meaning(sibling) for sibling in siblings} if meaning else set()
        return frozenset(each for each in _ENDINGS if each == "succeeded" or each not in spoken_for)
    if meaning == "updated":
        return frozenset(["updated", *_ENDINGS])
    return frozenset(each for each in get_args(Event) if each == meaning)


def _url_of(template: str, call: Call, reply: Reply) -> str | None:
    """A callback's URL, or None if the request leaves out a part of it."""
    parts = ["", template, ""] if template.startswith("$") else _EXPRESSION.split(template)
    for index in range(1, len(parts), 2):
        value = _evaluate(parts[index], call, reply)
        if value is None or value == "":
            return None
        parts[index] = text_of(value)
    return "".join(parts)


def _evaluate(expression: str, call: Call, reply: Reply) -> Json:
    """The value of one of OpenAPI's runtime expressions, or None."""
    source, _, pointer = expression.partition("#")
    if source in ("$request.body", "$response.body"):
        body = call.body if source == "$request.body" else decode_json_or_none(reply.content())
        try:
            return pointers.descend(body, pointers.split(pointer))
        except LookupError:
            return None
    places: dict[str, Callable[[str], Json]] = {
        "$request.query.": dict(parse_qsl(call.request.query)).get,
        "$request.path.": call.path.get,
        "$request.header.": call.header,
        "$response.header.": reply.header,
    }
    for prefix, look_up in places.items():
        if expression.startswith(prefix):
            return look_up(expression.removeprefix(prefix))
    return {"$url": call.url_with({}), "$method": call.request.method, "$statusCode": reply.status}.get(
        source
    )


# What is sent.


def _payload(
    world: World, callback: Callback, fields: dict[str, Json], record: Record | None, event: Event
) -> Json:
    if (part := body_of(callback)) is None:
        return None
    view = part.view
    wanted = _place(view, callback, fields, record, event, depth=0)
    seed = f"{world.conditions.seed}{callback.name}{world.journal.total}"
    if isinstance(wanted, Draft):
        wanted.seed, wanted.now = seed, world.clock.now()
    return sample(view, seed, wanted)


def _place(
    view: SchemaView,
    callback: Callback,
    fields: dict[str, Json],
    record: Record | None,
    event: Event,
    depth: int,
) -> Json:
    """The resource's fields where a payload has room for them: in an envelope, or at its top."""
    if not view.properties or (record and set(view.names[:1]) & set(record.collection.resource.names)):
        return dict(fields)
    noun = singular(record.collection.noun) if record else ""
    holders = [
        name
        for name, inner in view.properties.items()
        if "object" in inner.types and plain(name) in {*_HOLDERS, noun} and name not in fields
    ]
    wanted = Draft()
    for name, inner in view.properties.items():
        own = find(fields, name)
        if name in holders and depth < _DEEPEST:
            wanted[name] = _place(inner, callback, fields, record, event, depth + 1)
        elif record and plain(name) in (f"{noun}id", "resourceid", "objectid"):
            wanted[name] = record.key
        elif (
            own and not (holders and plain(name) in {"id", "object", *_KINDS}) and inner.accepts(fields[own])
        ):
            wanted[name] = fields[own]
        elif plain(name) in _KINDS or (plain(name) == "status" and inner.values):
            wanted[name] = _label(inner, callback, event, depth) or ANY
    return wanted


def _label(view: SchemaView, callback: Callback, event: Event, depth: int) -> Json:
    """The value by which a payload says what has happened."""
    if view.values and callback.name not in view.values:
        meant = [event, "ended"] if event in _ENDINGS else [event, "succeeded", "ended"]
        fitting = (v for each in meant for v in view.values if each in map(_MEANINGS.get, words(str(v))))
        return next(fitting, None)
    if depth == 0 and "string" in view.types and view.accepts(callback.name):
        return callback.name
    return None


def _object(value: Json) -> dict[str, Json]:
    return value if isinstance(value, dict) else {}
