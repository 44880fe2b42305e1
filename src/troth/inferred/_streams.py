"""Streams that are paced on the clock, valid frame by frame, and end."""

import re
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress

from troth._inference.bodies import request_of
from troth._json import Json, encode_json
from troth._samples import Draft, Unsatisfiable, sample
from troth.inferred._examples import named_examples
from troth.inferred._streamed_reply import Frame, Kind, StreamedReply, plan
from troth.serving import Call, Event
from troth.spec._operations import EVENT_FIELDS, Part
from troth.spec._schema import pointers
from troth.spec._schema.view import SchemaView
from troth.spec._wire import media
from troth.spec._wire.replies import FRAMES, frame_problems

_DONE = "[DONE]"


async def stream(call: Call, part: Part, story: StreamedReply, until: float) -> AsyncIterator[Event | bytes]:
    """The document's example, or else the story. The last frame comes no sooner than `until`."""
    example = [] if until > call.now else _from_example(call, part)
    frames = plan(_kinds(part))
    count = len(example or frames)
    gap = call.world.takes(0.1, 0.5)
    if until > call.now:
        gap = max(gap, (until - call.now + 0.001) / max(count - 1, 1))
    # One seed for all frames, so that what the story leaves open is the same in each.
    seed = f"{call.world.conditions.seed}{call.request.path}"
    for number in range(count):
        await call.world.clock.work_until(call.now + number * gap)
        with suppress(Unsatisfiable):
            yield example[number] if example else _written(part, story, frames[number], number, seed)
    if not example and frames[-1].kind.name != "done" and _ends_with_done(call, part):
        yield Event(None, _DONE)


def _from_example(call: Call, part: Part) -> list[Event | bytes]:
    for example in named_examples(part).values():
        events = list(_parse(part, example)) if isinstance(example, str) else []
        problems = (
            frame_problems(call.world.spec, part, each.name or "message", each.text) for each in events
        )
        if events and not any(problems):
            return [
                each if part.media_type == media.EVENT_STREAM else _line(part, each.text) for each in events
            ]
    return []


def _parse(part: Part, text: str) -> Iterator[Event]:
    if part.media_type != media.EVENT_STREAM:
        yield from (Event(None, line.strip("\x1e")) for line in text.splitlines() if line.strip())
        return
    for block in re.split(r"\n\s*\n", text):
        if data := re.findall(r"^data: ?(.*)", block, re.MULTILINE):
            name = re.search(r"^event: ?(.*)", block, re.MULTILINE)
            yield Event(name[1] if name else None, "\n".join(data))


def _ends_with_done(call: Call, part: Part) -> bool:
    """Whether the prose says that the stream ends with `data: [DONE]`, and its schema allows it."""
    if call.operation is None or part.media_type != media.EVENT_STREAM:
        return False
    request = request_of(call.world.spec.views, call.operation)
    switch = request.properties.get("stream") if request else None
    prose = [call.operation.raw.get("description"), part.view.first("description")]
    prose += [switch.first("description")] if switch else []
    return _DONE in str(prose) and not frame_problems(call.world.spec, part, "message", _DONE)


def _kinds(part: Part) -> list[Kind]:
    views = part.view.outlines
    if FRAMES in part.raw:
        return [Kind(name, views.at(pointers.join(part.pointer, FRAMES, name))) for name in part.raw[FRAMES]]
    if part.item_pointer:
        item = views.at(part.item_pointer)
    elif part.view.types == {"array"}:  # the schema is of the whole stream
        item = part.view.items
    else:
        item = views.of() if part.view.types == {"string"} else part.view
    return [Kind(_name(each), each) for each in _alternatives(item)]


def _alternatives(view: SchemaView, depth: int = 0) -> list[SchemaView]:
    """The sorts of frame. A document may group them, as the events of runs and those of messages."""
    if view.choice is None or depth == 2 or (depth and _name(view)):
        return [view]
    return [each for branch in view.choice[1] for each in _alternatives(branch, depth + 1)] or [view]


def _name(view: SchemaView) -> str:
    for name in ("event", "type"):
        labels = {str(value) for value in view.own[name].values} if name in view.own else set()
        if len(labels) == 1:
            return labels.pop()
    return ""


def _written(part: Part, story: StreamedReply, frame: Frame, number: int, seed: str) -> Event | bytes:
    view, name = frame.kind.view, frame.kind.name

    def payload(schema: SchemaView) -> Json:
        return sample(schema, seed, story.payload(schema, frame, number), name="text")

    if part.media_type != media.EVENT_STREAM:
        return _line(part, encode_json(payload(view)).decode())
    if FRAMES in part.raw:
        return Event(name, encode_json(payload(view)).decode())
    if not view.properties or not view.properties.keys() <= EVENT_FIELDS:
        return Event(name or None, payload(view))
    # The schema is of the event itself, with its data inside.
    wanted = Draft(id=str(number + 1))
    if name:
        wanted["event"] = name
    event = sample(view, seed, wanted)
    data = view.own.get("data") or view.inside(("data",))
    if (inner := data.first("contentSchema")) is not None:
        event["data"] = encode_json(payload(view.outlines.of(inner))).decode()
    elif data.properties or not (data.values or data.examples):
        event["data"] = payload(data if data.types else view.outlines.text)
    is_named = "event" in view.required or view.inside(("event",)).values
    written = Event(event.get("event") if is_named else None, event.get("data", ""))
    more = "".join(f"{field}: {event[field]}\n" for field in ("id", "retry") if field in event)
    return more.encode() + written.framed() if more else written


def _line(part: Part, text: str) -> bytes:
    return ("\x1e" * part.media_type.endswith("json-seq") + text + "\n").encode()
