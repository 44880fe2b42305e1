"""One stored resource."""

from __future__ import annotations

from bisect import insort
from dataclasses import dataclass, field

from troth._inference import Collection, Lifecycle, Outline, sample
from troth._inference.drafts import ANY, Draft
from troth._inference.model import Stage
from troth._json import Json
from troth.inferred import _jobs as jobs
from troth.serving import Clock, Timeline


@dataclass(eq=False)
class Record:
    """Read a field with `record["name"]`, and set one with `record["name"] = value` or `change`."""

    collection: Collection
    key: Json
    number: int  # its place in the order of creation
    seed: str
    clock: Clock
    created: float
    made_up: bool  # by the mock, with no request to create it
    timeline: Timeline[Stage] | None = None  # None if the status is the client's, or an example's
    fields: dict[str, Json] = field(default_factory=dict)
    sent: set[str] = field(default_factory=set)  # the fields that a client chose
    beside: dict[str, Json] = field(default_factory=dict)  # what was sent next to a wrapped resource
    content: Json = ANY  # the whole of a resource that is no object, or an uploaded file
    deleted: bool = False
    _changes: list[tuple[float, dict[str, Json]]] = field(default_factory=list)

    def __getitem__(self, name: str) -> Json:
        return self.shown()[name]

    def __setitem__(self, name: str, value: Json) -> None:
        self.change(self.clock.now(), **{name: value})

    def change(self, at: float, /, **fields: Json) -> None:
        """Set fields at a moment, which may be in the future."""
        insort(self._changes, (at, fields), key=lambda change: change[0])

    @property
    def stage(self) -> Stage | None:
        """Where a job is now: waiting, running, succeeded, failed or cancelled."""
        return self.timeline.at(self.clock.now()) if self.timeline else None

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
        types = self.collection.resource.types
        return "object" in types or (not types and self.content is ANY)

    def settle(self) -> None:
        """Apply the changes that have fallen due."""
        while self._changes and self._changes[0][0] <= self.clock.now():
            fields = self._changes.pop(0)[1]
            self.fields |= fields
            self.sent |= fields.keys()

    def draft(self, lifecycle: Lifecycle | None = None, outline: Outline | None = None) -> Draft:
        """Its fields as of now. A view with a status of its own gives that lifecycle, and its outline."""
        self.settle()
        fields = self.fields
        lifecycle = lifecycle or self.collection.lifecycle
        if lifecycle and self.timeline:
            outline = outline or self.collection.resource
            staged = jobs.staged(fields, lifecycle, outline, self.timeline, self.clock.now())
            # What somebody set stays, but an object that holds the status has to carry it.
            fields = staged | {name: fields[name] for name in self.sent - {*lifecycle.place[:-1]}}
        return self.drafted(fields)

    def drafted(self, fields: dict[str, Json]) -> Draft:
        draft = Draft(fields)
        draft.seed, draft.now = self.seed, self.created
        return draft
