"""The known-failures file: the promises that are accepted as broken for now, each with a reason."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from troth._errors import TrothError, unknown
from troth._json import Json
from troth._registry import Api
from troth.conduct import promises_for
from troth.spec._loader.sources import read_toml


def read_known_failures(file: Path, apis: Mapping[str, Api]) -> dict[str, str]:
    """The reasons, by the promise's full id. Every entry must name a promise of one of these APIs."""
    known: dict[str, str] = {}
    ids: dict[str, set[str]] = {}
    for name, reason in _entries(read_toml(file)):
        api, slash, _ = name.partition("/")
        if not slash:
            raise TrothError(f'{file}: {name!r} names no API. Write it as "API/{name}", or under [API].')
        if api not in apis:
            raise TrothError(f"{file}: {unknown('API', api, apis)}")
        if api not in ids:
            ids[api] = {f"{api}/{promise.id}" for promise in promises_for(apis[api])}
        if name not in ids[api]:
            raise TrothError(f"{file}: {unknown('promise', name, ids[api])}")
        if not isinstance(reason, str) or not reason.strip():
            raise TrothError(f'{file}: {name} needs a reason in quotes, such as "Ticket 12: fixed in May".')
        if name in known:
            raise TrothError(f"{file}: {name} is listed twice.")
        known[name] = " ".join(reason.split())
    return known


def _entries(listed: dict[str, Json]) -> Iterator[tuple[str, Json]]:
    for key, value in listed.items():
        if isinstance(value, dict) and "/" not in key:
            # TOML puts a full id that is added at the end of the file into the last table.
            yield from ((name if "/" in name else f"{key}/{name}", why) for name, why in value.items())
        else:
            yield key, value
