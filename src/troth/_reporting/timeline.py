"""Laying out the exchanges behind a breach on one axis."""

import re
from itertools import accumulate, pairwise
from math import log1p
from typing import Literal, NamedTuple

from troth._reporting.report import Breach, Evidence

THINNEST = 0.8  # of a bar, in percent

BarRole = Literal["culprit", "evidence", "context"]


class Bar(NamedTuple):
    entry: Evidence
    role: BarRole
    left: float  # in percent, as are the next two
    width: float
    ticks: list[float]  # a socket's messages
    offset: float  # in seconds from the first start

    @property
    def label(self) -> str:
        """The start of a UUID is enough to tell it from the others."""
        return re.sub(r"([0-9a-f]{8})-[0-9a-f-]{27}", "\\1\N{HORIZONTAL ELLIPSIS}", self.entry.summary)


def _role(entry: Evidence, breach: Breach) -> BarRole:
    if entry in breach.context:
        return "context"
    return "culprit" if entry is breach.evidence[0] else "evidence"


def timeline(breach: Breach) -> list[Bar]:
    """Order and overlap are true. Long spans are squeezed, or a day's jump would hide all the requests."""
    entries = sorted([*breach.evidence, *breach.context], key=lambda entry: entry.started)
    moments = sorted({moment for entry in entries for moment in _moments(entry)})
    steps = (0.3 + log1p((later - earlier) * 500) for earlier, later in pairwise(moments))
    distances = list(accumulate(steps, initial=0.0))
    scale = (100 - THINNEST) / (distances[-1] or 1)
    place = {moment: round(distance * scale, 2) for moment, distance in zip(moments, distances, strict=False)}
    return [
        Bar(
            entry,
            _role(entry, breach),
            place[entry.started],
            round(max(place[entry.ended] - place[entry.started], THINNEST), 2),
            [place[message.at] for message in entry.messages],
            entry.started - entries[0].started,
        )
        for entry in entries
    ]


def duration(seconds: float) -> str:
    for unit, size in {"d": 86400, "h": 3600, "min": 60}.items():
        if seconds >= 2 * size:
            return f"{seconds / size:,.1f} {unit}"
    if seconds >= 1:
        return f"{seconds:.1f} s"
    return f"{seconds * 1000:.0f} ms"


def _moments(entry: Evidence) -> list[float]:
    return [entry.started, entry.ended, *(message.at for message in entry.messages)]
