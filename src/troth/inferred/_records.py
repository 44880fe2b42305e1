"""One stored resource."""

from __future__ import annotations

from bisect import insort
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeAlias

from troth._inference import Collection, Lifecycle
from troth._inference.model import Stage
from troth._json import Json
from troth._samples import ANY, Draft, sample
from troth.inferred import _jobs
from troth.inferred._links import STORED_BASE, rebased
from troth.serving import Timeline
from troth.spec._schema.view import SchemaView
from troth.spec._wire.styles import text_of

if TYPE_CHECKING:
    from troth.inferred._store import Partition, Store

Scope: TypeAlias = tuple[str, ...]  # the keys of a resource's parents, as text


def key_text(key: Json) -> str:
    """A key as a path spells it, so that 7 and "7" name the same resource."""
    if key is None:
        return ""
    if isinstance(key, list):
        return ",".join(map(key_text, key))
    return text_of(int(key) if isinstance(key, float) and key.is_integer() else key)


@dataclass(eq=False)
class Record:
    """One resource of an inferred mock.

    Read a field with `record["name"]`, and set one with `record["name"] = value` or with `change`.
    `key` is the value that names it in a path, and `created` the time at which it was made.
    """

    store: Store = field(repr=False)
    collection: Collection = field(repr=False)
    scope: Scope
    key: Json
    seed: str
    created: float
    made_up: bool = False  # by the mock, with no request to create it
    number: int = 0  # its place in its lists, or 0 if it is in none
    timeline: Timeline[Stage] | None = None  # None if the status is the client's, or an example's
    fields: dict[str, Json] = field(default_factory=dict)
    sent: set[str] = field(default_factory=set)  # the fields that a client chose
    beside: dict[str, Json] = field(default_factory=dict)  # what was sent next to a wrapped resource
    content: Json = ANY  # the whole of a resource that is no object, or an uploaded file
    has_links: bool = False  # whether a field holds a URL of the mock
    deleted: bool = False
    partitions: list[Partition] = field(
        default_factory=list, repr=False
    )  # none, until something writes to it
    _changes: list[tuple[float, dict[str, Json]]] = field(default_factory=list)

    def __getitem__(self, name: str) -> Json:
        return self.shown()[name]

    def __setitem__(self, name: str, value: Json) -> None:
        self.change(self._now, **{name: value})

    def change(self, at: float, /, **fields: Json) -> None:
        """Set fields at a moment of the world's clock, which may be in the future."""
        insort(self._changes, (at, fields), key=lambda change: change[0])
        self.store.keep(self)

    @property
    def stage(self) -> Stage | None:
        """Where a job is now: waiting, running, succeeded, failed or cancelled."""
        return self.timeline.at(self._now) if self.timeline else None

    @property
    def ends(self) -> float:
        """When a job reaches its last state."""
        return self.timeline.end if self.timeline else self.created

    @property
    def fails(self) -> bool:
        """Whether a job has failed or is going to."""
        return self.timeline is not None and self.timeline.at(self.ends) == "failed"

    def shown(self) -> Json:
        """The resource as a read would give it now."""
        return sample(self.collection.resource, self.seed, self.draft() if self.is_object else self.content)

    @property
    def is_object(self) -> bool:
        """False for a resource that is one value, such as a text under a key."""
        types = self.collection.resource.types
        return "object" in types or (not types and self.content is ANY)

    def settle(self) -> None:
        """Apply the changes that have fallen due."""
        while self._changes and self._changes[0][0] <= self._now:
            fields = self._changes.pop(0)[1]
            self.fields |= fields
            self.sent |= fields.keys()

    def draft(self, lifecycle: Lifecycle | None = None, view: SchemaView | None = None) -> Draft:
        """Its fields as of now. A reply with a status of its own gives that lifecycle, and its schema."""
        self.settle()
        fields = self.fields
        lifecycle = lifecycle or self.collection.lifecycle
        if lifecycle and self.timeline:
            current = _jobs.fields_at(
                fields, lifecycle, view or self.collection.resource, self.timeline, self._now
            )
            # What somebody set stays, but an object that holds the status has to carry it.
            fields = current | {name: fields[name] for name in self.sent - {*lifecycle.place[:-1]}}
        if self.has_links:
            fields = rebased(fields, STORED_BASE, self.store.base_url)
        return self.drafted(fields)

    def drafted(self, fields: dict[str, Json]) -> Draft:
        """Some fields, to be completed as this resource's are."""
        draft = Draft(fields)
        draft.seed, draft.now = self.seed, self.created
        return draft

    @property
    def _now(self) -> float:
        return self.store.clock.now()
