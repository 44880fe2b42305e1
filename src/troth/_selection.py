"""From the names and globs that a user gives to APIs, promises and operations."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from troth._errors import TrothError, unknown_name
from troth._gate.known import KnownFailure
from troth._gate.settings import Settings, matches
from troth._inference.bodies import main_part
from troth._json import Json
from troth._registry import Api, catalogue
from troth._reporting.known import read_known_failures
from troth._runner.judging import promises_of
from troth.checking._contract import Promise
from troth.serving._variants import offered
from troth.spec import Operation, Spec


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
            raise unknown_name("promise", pattern, set(names))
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
    for pattern in (*settings.exclude, *settings.include):
        if not matches([pattern], *names):
            raise unknown_name("operation", pattern, names)
    single = {name for each in operations for name in (each.id, f"{each.method} {each.path}")}
    for name in settings.bodies.keys() - single:
        raise unknown_name("operation", name, single)
    for api in chosen:
        for name, body in settings.bodies_for(api.spec).items():
            _check_body(api.spec, api.spec.operation(name), body)
        for scheme in settings.auth:
            if scheme not in api.spec.schemes:
                raise unknown_name("security scheme", scheme, api.spec.schemes)
        if settings.url:
            continue
        for variant in settings.variants:
            if variant not in (variants := offered(api.mock)):
                raise unknown_name("variant", variant, variants)


def _check_body(spec: Spec, operation: Operation, body: Json) -> None:
    """A server that took an invalid one would be blamed for it."""
    part = main_part(operation.body)
    if part is None:
        raise TrothError(f"A body was given for {operation.id}, which takes none.")
    pointer = part.schema_pointer
    if problems := spec.schemas.problems(pointer, body, role="request") if pointer else []:
        raise TrothError(
            f"The body given for {operation.id} breaks its schema: {problems[0]}. "
            "If the schema is wrong, correct it with --overlay."
        )


def listed_failures(file: Path | None, apis: Iterable[Api], project: Path) -> list[KnownFailure]:
    """The file may also list promises of APIs that this run leaves out."""
    return read_known_failures(file, catalogue(project) | {api.name: api for api in apis}) if file else []
