"""Points in time, in the many ways that documents write them."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import format_datetime, parsedate_to_datetime

from troth._inference.names import words
from troth._json import Json

EPOCH = 1_736_933_400.0  # invented times are near this one, so that they do not depend on the day

_DAY = 86400
_TIME_WORDS = {"at", "time", "timestamp", "datetime", "date", "created", "updated", "modified"}
_TIME_WORDS |= {"expires", "since"}
_SECONDS_AHEAD = {
    **dict.fromkeys(("expires", "expiry", "expiration"), 30 * _DAY),
    "due": 7 * _DAY,
    **dict.fromkeys(("end", "ends", "ended", "until", "next"), 3600),
}
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:([T ])\d\d:\d\d:\d\d(\.\d+)?( ?(?:Z|UTC|[+-]\d\d:?\d\d))?)?")
_RFC_2822 = re.compile(r"[A-Z][a-z]{2}, \d\d? [A-Z][a-z]{2} \d{4} \d\d:\d\d:\d\d (GMT|[+-]\d{4})")
_COUNT = re.compile(r"\d{10}(\d{3})?")
_LEAST_MILLISECONDS = 1e11  # as seconds, this would be in the year 5138
# By a part of the format's name, a time that is written in that format.
_MODELS = {
    "822": "Thu, 01 Jan 1970 00:00:00 +0000",
    "1123": "Thu, 01 Jan 1970 00:00:00 GMT",
    "http-date": "Thu, 01 Jan 1970 00:00:00 GMT",
    "partial-date-time": "1970-01-01T00:00:00",
    "date-time-local": "1970-01-01T00:00:00",
}


@dataclass(frozen=True)
class Moment:
    """A time, to be written as its schema asks. `like` is an example whose form it should take."""

    seconds: float
    like: Json = None

    def text(self, form: str = "") -> str:
        """As a string. `form` is the schema's format, which decides where there is no example."""
        moment = datetime.fromtimestamp(self.seconds, UTC)
        if form == "time":
            return moment.strftime("%H:%M:%SZ")
        for model in (str(self.like), _model_of(form)):
            if found := _ISO.fullmatch(model):
                return _iso_text(moment, *found.groups(""))
            if found := _RFC_2822.fullmatch(model):
                return format_datetime(moment, usegmt=found[1] == "GMT")
            if found := _COUNT.fullmatch(model):
                return str(int(self.seconds * (1000 if found[1] else 1)))
        return moment.strftime("%Y-%m-%dT%H:%M:%SZ")

    def count(self, name: str) -> int:
        """As seconds since 1970, or as milliseconds if the example or the field's name says so."""
        large = type(self.like) in (int, float) and self.like >= _LEAST_MILLISECONDS
        return int(self.seconds * (1000 if large or {"ms", "millis"} & {*words(name)} else 1))


def is_moment(name: str) -> bool:
    """Whether a field is named for a point in time."""
    parts = words(name)
    if not parts or parts[0] in ("is", "has"):
        return False
    return parts[-1] in _TIME_WORDS or (parts[0] == "date" and parts[-1].endswith(("ed", "sent")))


def is_time_format(form: str) -> bool:
    return form in ("time", "date-time") or bool(_model_of(form))


def moment_for(name: str, now: float) -> Moment:
    """A time that suits a field's name: an expiry lies ahead."""
    return Moment(now + max((_SECONDS_AHEAD.get(word, 0) for word in words(name)), default=0))


def read_moment(text: str) -> float | None:
    """The seconds since 1970 that a date, with or without a time, stands for."""
    for read in (datetime.fromisoformat, parsedate_to_datetime):
        with suppress(ValueError, OverflowError):
            moment = read(text)
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return None


def _model_of(form: str) -> str:
    if form == "date":
        return "1970-01-01"
    return next((model for part, model in _MODELS.items() if part in form), "")


def _iso_text(moment: datetime, separator: str, fraction: str, zone: str) -> str:
    if not separator:
        return moment.strftime("%Y-%m-%d")
    digits = f".{moment.microsecond:06}".ljust(len(fraction), "0")[: len(fraction)]
    utc = re.sub(r"\d", "0", zone).replace("-", "+")
    return moment.strftime(f"%Y-%m-%d{separator}%H:%M:%S") + digits + utc
