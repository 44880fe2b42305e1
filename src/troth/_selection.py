"""From the names and globs that a user gives to APIs, promises and operations."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from troth._errors import TrothError, unknown
from troth._gate.settings import Settings, matches
from troth._registry import Api, catalogue
from troth._reporting.known import read_known_failures
from troth.checking._contract import Promise
from troth.checking.judging import promises_of
from troth.serving._variants import offered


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


def check_names(apis: Sequence[Api], chosen: Sequence[Api], settings: Settings) -> None:
    """A mistyped `--exclude`, above all, must not let the operation be called."""
    operations = [each for api in apis for each in api.spec.operations.values()]
    names = {name for each in operations for name in (each.id, each.path, f"{each.method} {each.path}")}
    for pattern in settings.exclude:
        if not matches([pattern], *names):
            raise unknown("operation", pattern, names)
    for api in chosen:
        for scheme in settings.auth.keys() - api.spec.schemes.keys():
            raise unknown("security scheme", scheme, api.spec.schemes)
        for variant in () if settings.url else settings.variants:
            if variant not in (variants := offered(api.mock)):
                raise unknown("variant", variant, variants)


def listed_failures(file: Path | None, apis: Iterable[Api], project: Path) -> dict[str, str]:
    """The file may also list promises of APIs that this run leaves out."""
    return read_known_failures(file, catalogue(project) | {api.name: api for api in apis}) if file else {}
