"""From the names and globs that a user gives to APIs and promises."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from troth.apis import Api, catalogue
from troth.checking.contract import Promise
from troth.checking.judging import promises_of
from troth.checking.settings import matches
from troth.errors import TrothError, unknown
from troth.reporting.known import read_known_failures


def with_chosen_promises(
    apis: Sequence[Api],
    only: Sequence[str],
    require: Iterable[str],
    promises_of: Callable[..., list[Promise]] = promises_of,
) -> list[Api]:
    """The APIs that `--only` leaves something of. A glob that matches nothing is a mistake."""
    for pattern in (*only, *require):
        if not any(promises_of(api, [pattern]) for api in apis):
            prefixed = "/" in pattern
            names = [f"{api.name}/" * prefixed + each.id for api in apis for each in promises_of(api)]
            raise unknown("promise", pattern, set(names))
    for api in apis:
        chosen = {promise.id for promise in promises_of(api, only)}
        for promise in promises_of(api):
            if promise.id not in chosen and matches(require, promise.id, f"{api.name}/{promise.id}"):
                raise TrothError(f"--require names {api.name}/{promise.id}, which --only leaves out.")
    return [api for api in apis if promises_of(api, only)]


def listed_failures(file: Path | None, apis: Iterable[Api], project: Path) -> dict[str, str]:
    """The file may also list promises of APIs that this run leaves out."""
    return read_known_failures(file, catalogue(project) | {api.name: api for api in apis}) if file else {}
