"""Streams that are paced on the clock, valid frame by frame, and end."""

import re
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import suppress

from troth._inference import Outline, Outlines, Unsatisfiable, sample
from troth._inference.drafts import ANY, Draft
from troth._inference.names import words
from troth._json import Json, encode
from troth.inferred.examples import named_examples
from troth.serving import Call, Event
from troth.spec._operations import Part
from troth.spec._schema import pointers
from troth.spec._wire import media
from troth.spec._wire.replies import FRAMES, frame_problems

LENGTH = 4
_EVENT_FIELDS = {"event", "data", "id", "retry"}
_LAST = {"done", "completed", "complete", "end", "finished", "stop", "close", "final", "result"}
_FIRST = {"created", "start", "started", "open", "begin"}
_UNLUCKY = {"error", "failed", "failure", "cancelled", "canceled", "incomplete", "expired", "refusal"}


async def stream(
    outlines: Outlines, call: Call, part: Part, known: Callable[[], dict[str, Json]], until: float
) -> AsyncIterator[Event | bytes]:
    """`known` gives the fields that a frame should repeat. The last frame comes no sooner than `until`."""
    seed = f"{call.world.conditions.seed}{call.request.path}"
    script = [] if until > call.now else _from_example(outlines, part)
    kinds = _kinds(outlines, part)
    count = len(script or kinds)
    gap = max(call.world.takes(0.1, 0.5), (until - call.now + 0.001) / max(count - 1, 1) * (until > call.now))
    for index in range(count):
        await call.world.clock.work_until(call.now + index * gap)
        with suppress(Unsatisfiable):
            yield script[index] if script else _frame(part, *kinds[index], f"{seed}/{index}", known(), index)


def _from_example(outlines: Outlines, part: Part) -> list[Event | bytes]:
    for example in named_examples(outlines, part).values():
        events = list(_parse(part, example)) if isinstance(example, str) else []
        if events and not any(
            frame_problems(outlines.spec, part, e.name or "message", e.text) for e in events
        ):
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


def _kinds(outlines: Outlines, part: Part) -> list[tuple[str, Outline]]:
    """The name and the schema of each frame of a stream that goes well."""
    if FRAMES in part.raw:
        kinds = [(name, outlines.at(pointers.join(part.pointer, FRAMES, name))) for name in part.raw[FRAMES]]
    else:
        item = outlines.at(part.item_pointer or part.schema_pointer)
        if not part.item_pointer:  # the schema may be of the whole stream
            item = (
                item.items if item.types == {"array"} else outlines.of() if item.types == {"string"} else item
            )
        kinds = [(_name(each), each) for each in (item.choice[1] if item.choice else [item])]
    usual = [kind for kind in kinds if not _UNLUCKY & {*words(kind[0])}] or kinds
    last = sorted(
        (kind for kind in usual if _LAST & {*words(kind[0])[-1:]}), key=lambda kind: len(words(kind[0]))
    )
    first = [kind for kind in usual if _FIRST & {*words(kind[0])[-1:]}][:1]
    middle = [kind for kind in usual if kind not in last + first]
    middle = [kind for kind in middle if "text" in words(kind[0]) and "audio" not in kind[0]] or middle
    return [*first, *(middle * LENGTH)[:LENGTH], *last[:1]]


def _name(kind: Outline) -> str:
    tags = (
        kind.own[name].stated("const") + kind.own[name].values
        for name in ("event", "type")
        if name in kind.own
    )
    return next((str(values[0]) for values in tags if len({*map(str, values)}) == 1), "")


def _frame(
    part: Part, name: str, outline: Outline, seed: str, known: dict[str, Json], index: int
) -> Event | bytes:
    def payload(schema: Outline) -> Json:
        simple = (
            each for each in known if not isinstance(known[each], list)
        )  # a list is what comes in pieces
        fields = {each: known[each] for each in simple if each in schema.properties}
        wanted = Draft(fields) if fields else ANY if schema.types else {"sequence": index + 1}
        return sample(schema, seed, wanted, name="text")

    if part.media_type != media.EVENT_STREAM:
        return _line(part, encode(payload(outline)).decode())
    if FRAMES in part.raw or not outline.properties or not outline.properties.keys() <= _EVENT_FIELDS:
        data = payload(outline)
        return Event(name or None, encode(data).decode() if FRAMES in part.raw else data)
    event = sample(outline, seed, Draft(id=str(index + 1), **({"event": name} if name else {})))
    described = outline.inside(("data",))
    if (inner := described.first("contentSchema")) is not None:
        event["data"] = encode(payload(outline.outlines.of(inner))).decode()
    elif described.properties:
        event["data"] = payload(described)
    named = "event" in outline.required or outline.inside(("event",)).values
    frame = Event(event.get("event") if named else None, event.get("data", ""))
    more = "".join(f"{field}: {event[field]}\n" for field in ("id", "retry") if field in event)
    return more.encode() + frame.framed() if more else frame


def _line(part: Part, text: str) -> bytes:
    return ("\x1e" * part.media_type.endswith("json-seq") + text + "\n").encode()
