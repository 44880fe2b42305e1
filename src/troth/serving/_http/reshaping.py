"""Other legal ways to write the same JSON: in a body, a stream's frame or a socket's message.

Each change follows from the seed and the value alone, so that replies that were alike stay alike.
"""

import re
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, timezone
from fnmatch import fnmatchcase
from functools import partial
from typing import TypeAlias
from zlib import crc32

from troth._json import Json, decode_json_or_none, encode_json
from troth.serving._mock import Call, Middleware, Proceed
from troth.serving._replies import Event, Reply, Sending
from troth.spec._document import Part
from troth.spec._schema import pointers
from troth.spec._schema.view import SchemaView
from troth.spec._wire import media
from troth.spec._wire.replies import FRAMES, MESSAGES, frame_problems

_EXTRAS = {"x_region": "eu-1", "x_trace": {"hops": [1, 2.5], "note": None}, "x_beta": True, "x_tags": []}
_WORDINGS = ("Something is amiss", "Das hat nicht geklappt", "ご確認ください", "see “the log” <here>")
_MOMENT = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,6})?(Z|\+00:00)", re.ASCII)
_OFFSETS = (0, 330, -480)  # minutes
_DEEPEST = 50  # a client's data may nest deeper than Python can follow


@dataclass(frozen=True, slots=True)
class Place:
    """Where an object stands."""

    seed: int
    view: SchemaView
    in_refusal: bool
    path: str = ""  # the keys that lead to it, each followed by a dot

    def under(self, name: str) -> "Place":
        return Place(self.seed, self.view.property(name), self.in_refusal, f"{self.path}{name}.")

    def roll(self, text: str) -> int:
        return crc32(f"{crc32(text.encode())} {self.seed}".encode())


Change: TypeAlias = Callable[[dict[str, Json], Place], dict[str, Json]]


def reordered() -> Middleware:
    return _reshaping(lambda fields, place: {name: fields[name] for name in sorted(fields, key=place.roll)})


def extended() -> Middleware:
    def extend(fields: dict[str, Json], place: Place) -> dict[str, Json]:
        view = place.view
        if not view.properties or view.others.types:  # a map, in which one more key is one more datum
            return fields
        more = fields | {name: _EXTRAS[name] for name in sorted(_EXTRAS, key=place.roll)[:2]} | fields
        return more if view.accepts(more) else fields

    return _reshaping(extend)


def reworded(names: Sequence[str]) -> Middleware:
    endings = tuple(f".{name}" for name in names)

    def reword(name: str, value: Json, place: Place) -> Json:
        # A field that the schema does not name may be a client's own data.
        ours = place.in_refusal or name in place.view.properties
        if not (ours and value and isinstance(value, str) and f".{place.path}{name}".endswith(endings)):
            return value
        number = place.roll(value)
        return f"{_WORDINGS[number % len(_WORDINGS)]} ({number:08x})"

    return _reshaping(partial(_each_field, reword))


def redated(patterns: Sequence[str]) -> Middleware:
    def redate(name: str, value: Json, place: Place) -> Json:
        named = name in place.view.properties and any(fnmatchcase(name, pattern) for pattern in patterns)
        if not (named and isinstance(value, str) and _MOMENT.fullmatch(value)):
            return value
        zone = timezone(timedelta(minutes=_OFFSETS[place.seed % len(_OFFSETS)]))
        try:
            return datetime.fromisoformat(value).astimezone(zone).isoformat(timespec="microseconds")
        except (ValueError, OverflowError):  # a client's own value, such as a leap second
            return value

    return _reshaping(partial(_each_field, redate))


def _each_field(change: Callable[[str, Json, Place], Json], fields: dict[str, Json], place: Place) -> Json:
    return {name: change(name, value, place) for name, value in fields.items()}


def _reshaping(change: Change) -> Middleware:
    async def reshape(call: Call, proceed: Proceed) -> Reply:
        reply = await proceed(call)
        return _Reshaper(call, change, reply.status >= 400).reply(reply)

    return reshape


@dataclass(frozen=True)
class _Reshaper:
    call: Call
    change: Change
    refused: bool

    def reply(self, reply: Reply) -> Reply:
        operation, media_type = self.call.operation, media.essence(reply.media_type)
        response = operation.response(reply.status) if operation else None
        described = media.select(response.content, media_type) if response else None
        if converse := reply.converse:
            return replace(reply, converse=lambda connection: converse(Sending(connection, self._message)))
        if reply.events:
            return replace(reply, events=self._events(reply.events, described)) if described else reply
        pointer = described.schema_pointer if described else None
        # A success without a schema may be a file, whose bytes are the point.
        if media.is_json(media_type) and (pointer or self.refused):
            return replace(reply, body=self._value(reply.content(), pointer) or reply.body)
        return reply

    async def _events(
        self, events: AsyncIterator[Event | bytes], stream: Part
    ) -> AsyncIterator[Event | bytes]:
        async for event in events:
            if isinstance(event, Event) and not isinstance(event.data, str):
                name = event.name or "message"
                pointer = pointers.join(stream.pointer, FRAMES, name)
                data = self._value(event.text, pointer if name in stream.raw.get(FRAMES, {}) else None)
                changed = Event(event.name, data or event.data)
                if not frame_problems(self.call.world.spec, stream, name, changed.text):
                    event = changed
            yield event

    def _message(self, text: str) -> str:
        operation = self.call.operation
        if not operation or "server" not in operation.raw.get(MESSAGES, {}):
            return text
        value = self._value(text, pointers.join(operation.pointer, MESSAGES, "server"))
        return encode_json(value).decode() if value else text

    def _value(self, text: bytes | str, pointer: str | None) -> Json:
        """The changed value, or None if there is nothing to change or the schema would not have it."""
        world, value = self.call.world, decode_json_or_none(text)
        if not isinstance(value, dict | list):
            return None
        value = self._walk(value, Place(world.conditions.seed, world.spec.views.at(pointer), self.refused))
        return None if pointer and world.spec.schemas.problems(pointer, value, role="reply") else value

    def _walk(self, value: Json, place: Place, depth: int = 0) -> Json:
        if depth > _DEEPEST or not isinstance(value, dict | list):
            return value
        if isinstance(value, list):
            inner = replace(place, view=place.view.items)
            return [self._walk(item, inner, depth + 1) for item in value]
        fields = {name: self._walk(item, place.under(name), depth + 1) for name, item in value.items()}
        return self.change(fields, place)
