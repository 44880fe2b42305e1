"""What the frames of a stream say: one reply, told in order and in pieces that add up to it."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Literal

from troth._inference.bodies import same
from troth._inference.names import plain, words
from troth._inference.states import STAGE_WORDS, pick, success_among
from troth._json import Json
from troth._samples import ANY, BLANK, Draft
from troth.spec._places import Place, pluck
from troth.spec._schema.view import SchemaView

PIECES = 4
_USUAL_TEXT = "This reply comes from the mock, a few words at a time."
_WORK = 1000  # the total of a stream that reports progress

_OPENERS = {"created", "added", "start", "started", "open", "begin"}
_CLOSERS = {"done", "completed", "complete", "end", "finished", "stop", "close", "final", "result"}
_DELTAS = {"delta", "chunk", "token"}
_UNLUCKY = {"error", "failed", "failure", "cancelled", "canceled", "incomplete", "expired", "refusal"}
# The things that events open and close, from the outermost in.
_NESTING = (
    "stream thread",
    "run response completion chat",
    "message output",
    "item",
    "content part block",
    "text",
)
_DEPTHS = {word: depth for depth, names in enumerate(_NESTING) for word in names.split()}
_TEXTS = {"text", "content", "delta", "response", "token", "chunk", "textdelta", "completion", "value"}
_HOLDERS = {
    "delta",
    "message",
    "content",
    "data",
    "chunk",
    "payload",
    "choices",
    "candidates",
    "parts",
    "text",
}
_SEGMENTS = {"item", "part", "contentblock", "block"}
_DEEPEST = 6


@dataclass(frozen=True)
class Kind:
    """One sort of frame. Its name is "" if the stream has no named events."""

    name: str
    view: SchemaView

    @property
    def verb(self) -> str:
        return "".join(words(self.name)[-1:])

    @property
    def subject(self) -> tuple[str, ...]:
        return words(self.name)[:-1]

    @property
    def depth(self) -> int:
        return max((_DEPTHS.get(word, len(_NESTING)) for word in self.subject), default=-1)


@dataclass(frozen=True)
class Frame:
    kind: Kind
    phase: Literal["open", "piece", "close"]
    piece: int = 0  # which one, in that phase
    ends: bool = False  # whether the reply is complete with it


def plan(kinds: list[Kind]) -> list[Frame]:
    """The frames of a stream that goes well: what opens, the pieces, and what closes in reverse order."""
    usual = [kind for kind in kinds if not _UNLUCKY & {*words(kind.name)}] or kinds
    openers = [kind for kind in usual if kind.verb in _OPENERS]
    closers = [kind for kind in usual if kind.verb in _CLOSERS]
    deltas = [kind for kind in usual if kind.verb in _DELTAS]
    if deltas:
        main = min(deltas, key=lambda kind: (len({*kind.subject} - _DEPTHS.keys()), -kind.depth))
        known = {*_DEPTHS, *main.subject}
        middle = [main]
        openers = _one_for_each_subject(openers, known)
        closers = _one_for_each_subject(closers, known)
        # An outer delta, such as that of a message around its blocks, says how the whole ended.
        closers += [kind for kind in _one_for_each_subject(deltas, known) if kind.depth < main.depth]
    else:
        middle = [kind for kind in usual if kind not in openers + closers]
        openers = openers[:1]
        closers = sorted(closers, key=lambda kind: len(kind.subject))[:1]
    closers.sort(key=lambda kind: (-kind.depth, kind.verb not in _DELTAS))
    pieces = (middle * PIECES)[:PIECES]
    return [
        *(Frame(kind, "open") for kind in sorted(openers, key=lambda kind: kind.depth)),
        *(Frame(kind, "piece", n, ends=n == PIECES - 1 and not closers) for n, kind in enumerate(pieces)),
        *(Frame(kind, "close", ends=True) for kind in closers),
    ]


def _one_for_each_subject(kinds: list[Kind], known: set[str]) -> list[Kind]:
    return list({kind.subject: kind for kind in reversed(kinds) if {*kind.subject} <= known}.values())


class StreamedReply:
    """`whole` gives the reply as it would be with no stream, and `view` is its schema.

    `sent` names the fields of it that only repeat the request. If it `follows` a job, each frame shows the
    job as it is then.
    """

    def __init__(
        self, whole: Callable[[], Json], view: SchemaView, sent: Collection[str], follows: bool
    ) -> None:
        self._read_whole = whole
        self._view = view
        self._follows = follows
        self._whole = whole()
        fields = self._whole if isinstance(self._whole, dict) else {}
        self._text_place = _find_text({name: fields[name] for name in fields if name not in sent})
        self._text: str = pluck(self._whole, self._text_place) or _USUAL_TEXT

    def payload(self, view: SchemaView, frame: Frame, number: int) -> Json:
        """What the frame with this number, counted from 0, should hold under a schema."""
        if self._follows:
            self._whole = self._read_whole()
        if view.properties:
            return self._object(view, frame, number, depth=0)
        if "string" in view.types:
            return self._text_for(frame)
        return ANY if view.types else {"sequence": number + 1}

    def _object(self, view: SchemaView, frame: Frame, number: int, depth: int) -> Draft:
        whole = self._whole if isinstance(self._whole, dict) and depth == 0 else {}
        wanted = Draft()
        for name, inner in view.properties.items():
            if inner.properties or "array" in inner.types:
                value = self._structure(name, inner, frame, number, depth)
            else:
                value = self._scalar(name, inner, frame, number, is_top=depth == 0 and not frame.kind.name)
            is_copied = name in whole and not isinstance(whole[name], list) and inner.accepts(whole[name])
            if is_copied and (value is ANY or self._follows):
                value = whole[name]
            if value is not ANY:
                wanted[name] = value
        return wanted

    def _structure(self, name: str, view: SchemaView, frame: Frame, number: int, depth: int) -> Json:
        own = plain(name)
        if view.properties and same(view, self._view) and isinstance(self._whole, dict):
            return self._so_far((), view, frame)
        if own in _SEGMENTS and (place := self._segment(view, outermost=own == "item")) is not None:
            return self._so_far(place, view, frame)
        if own in _HOLDERS | _SEGMENTS and depth < _DEEPEST:
            if view.properties:
                return self._object(view, frame, number, depth + 1)
            if view.items.properties:
                return [self._object(view.items, frame, number, depth + 1)]
        if own == "usage":
            return ANY if frame.ends else BLANK
        return BLANK if own in ("logprobs", "annotations", "images") else ANY

    def _scalar(self, name: str, view: SchemaView, frame: Frame, number: int, is_top: bool) -> Json:
        own, parts = plain(name), words(name)
        if view.types & {"integer", "number"}:
            return _figure(parts, view, frame, number, is_top)
        if view.types == {"boolean"}:
            if own.removeprefix("is") not in ("done", "final", "finished", "last"):
                return ANY
            return frame.ends
        if _is_ending(name):
            if not frame.ends:
                return None if view.accepts(None) else BLANK
            return pick(view.values, "stop endturn complete") or (ANY if view.values else "stop")
        if own in ("status", "state"):
            return self._status(name, view, frame)
        if own == "role" and view.accepts("assistant"):
            return "assistant"
        if own == "itemid" and self._text_place:
            return pluck(self._whole, (*self._text_place[:2], "id")) or ANY
        if own in _TEXTS and not view.values:
            return self._text_for(frame)
        return ANY

    def _status(self, name: str, view: SchemaView, frame: Frame) -> Json:
        if not frame.ends:
            return _under_way(view) or ANY
        ending = pluck(self._whole, (name,))
        if ending and view.accepts(ending):
            return ending
        return success_among(view.values or ["success"]) or ANY

    def _text_for(self, frame: Frame) -> str:
        if frame.phase == "piece":
            size = len(self._text)
            return self._text[size * frame.piece // PIECES : size * (frame.piece + 1) // PIECES]
        if frame.phase == "close" and frame.kind.verb not in _DELTAS:
            return self._text
        return ""

    def _segment(self, view: SchemaView, outermost: bool) -> Place | None:
        """Where on the way to the text the reply has something of this schema."""
        path = self._text_place or ()
        cuts = range(1, len(path)) if outermost else reversed(range(1, len(path)))
        places = (path[:cut] for cut in cuts if isinstance(pluck(self._whole, path[:cut]), dict))
        return next((place for place in places if view.accepts(pluck(self._whole, place))), None)

    def _so_far(self, place: Place, view: SchemaView, frame: Frame) -> Json:
        """A part of the reply: whole once it has closed, and before that with nothing in it yet."""
        value = dict(pluck(self._whole, place))
        if frame.phase == "close" or self._follows:
            return value
        if self._text_place:
            name = str(self._text_place[len(place)])
            value[name] = type(value[name])()
        for name in value:
            if plain(name) == "status":
                value[name] = _under_way(view.inside((name,))) or value[name]
            elif _is_ending(name) or plain(name) == "completedat":
                value[name] = BLANK
        return value


def _figure(parts: tuple[str, ...], view: SchemaView, frame: Frame, number: int, is_top: bool) -> Json:
    if {"sequence", "seq"} & {*parts} or (is_top and parts == ("index",)):
        return number + (view.first("minimum") or 0)
    if parts[-1:] == ("index",):
        return 0
    if parts in (("total",), ("total", "bytes")):
        return _WORK
    done = {"open": 0, "piece": frame.piece + 1, "close": PIECES}[frame.phase]
    if parts[:1] in (("completed",), ("current",), ("processed",), ("done",), ("loaded",), ("downloaded",)):
        return _WORK * done // PIECES
    if {"progress", "percent", "percentage"} & {*parts}:
        share = (view.first("maximum") or 100) * done / PIECES
        return int(share) if "number" not in view.types else share
    return ANY


def _is_ending(name: str) -> bool:
    return plain(name) in ("finishreason", "stopreason", "donereason", "stopsequence")


def _under_way(status: SchemaView) -> str | None:
    return pick(status.values or ["running"], f"{STAGE_WORDS['running']} {STAGE_WORDS['waiting']}")


def _find_text(value: Json, depth: int = 0) -> Place | None:
    """Where a reply has the text that a stream gives in pieces. A list is the likeliest place."""
    if depth > _DEEPEST or not value:
        return None
    if isinstance(value, list):
        place = _find_text(value[0], depth + 1)
        return place and (0, *place)
    if not isinstance(value, dict):
        return None
    for name in sorted(value, key=lambda name: not isinstance(value[name], list)):
        if plain(name) in _TEXTS and isinstance(value[name], str) and value[name]:
            return (name,)
        if plain(name) in {*_HOLDERS, "output", "outputs"} and (place := _find_text(value[name], depth + 1)):
            return (name, *place)
    return None
