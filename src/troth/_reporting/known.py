"""The known-failures file: the breaches that are accepted for now, each with a reason."""

import json
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from troth._errors import TrothError, printable, unknown_name
from troth._gate.known import KnownFailure
from troth._json import Json, shorten
from troth._registry import Api
from troth._reporting.files import write_files
from troth._reporting.report import Report
from troth._runner.sides import promises_for
from troth.spec._loader.sources import read_text, read_toml

TABLE = "failure"
_KEYS = ("promise", "operation", "cause", "reason")


def read_known_failures(file: Path, apis: Mapping[str, Api]) -> list[KnownFailure]:
    """Every entry must name a promise of one of these APIs."""
    listed = read_toml(file)
    known: dict[tuple[str, str, str], KnownFailure] = {}
    promises: dict[str, set[str]] = {}
    try:
        for fields in _entries(listed):
            entry = _entry(fields, apis, promises)
            if known.setdefault((entry.promise, entry.operation, entry.cause), entry) is not entry:
                part = "" if entry.is_whole else f" ({entry})"
                raise TrothError(f"{entry.promise}{part} is listed twice.")
    except TrothError as error:
        raise TrothError(f"{file}: {error}") from None
    return list(known.values())


def add_known_failures(file: Path, listed: Sequence[KnownFailure], report: Report) -> int:
    """Add each breach that is not `listed` in the file yet, and say how many. What it holds is kept."""
    new = []
    for promise in report.promises:
        own = [each for each in listed if each.promise == promise.id]
        for breach in promise.breaches:
            reason = breach.known or f"Not explained yet: {shorten(printable(breach.actual), 100)}"
            new += [
                KnownFailure(promise.id, reason, operation, breach.cause)
                for operation in breach.operations or [""]
                if not any(each.accepts(operation, breach.cause) for each in own)
            ]
    if file.exists() and not new:
        return 0
    earlier = (
        read_text(file) if file.exists() else "# Breaches that are accepted for now. Say why in `reason`."
    )
    text = "\n\n".join([earlier.rstrip(), *map(_as_toml, new)]) + "\n"
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        raise TrothError(f"Cannot add to {file}: write its entries as [[{TABLE}]] tables.") from None
    target = file.resolve()  # a link stays a link
    write_files(target.parent, {target.name: text.encode()})
    return len(new)


def _as_toml(entry: KnownFailure) -> str:
    fields = entry._asdict()
    # A JSON string is a TOML string too, since these hold only printable characters.
    lines = [f"{key} = {json.dumps(fields[key], ensure_ascii=False)}" for key in _KEYS if fields[key]]
    return "\n".join([f"[[{TABLE}]]", *lines])


def _entries(listed: dict[str, Json]) -> Iterator[dict[str, Json]]:
    """TOML puts a full id that is added at the end of the file into the last table, so one may be in any."""
    for key, value in listed.items():
        if key == TABLE and isinstance(value, list):
            for table in value:
                if not isinstance(table, dict):
                    raise TrothError(f"each `{TABLE}` must be a table with {', '.join(_KEYS)}.")
                yield {name: each for name, each in table.items() if "/" not in name}
                yield from ({"promise": name, "reason": why} for name, why in table.items() if "/" in name)
        elif key == TABLE and isinstance(value, dict) and "promise" in value:
            raise TrothError(f"write [[{TABLE}]], with two pairs of brackets.")
        elif isinstance(value, dict) and "/" not in key:
            for name, why in value.items():
                yield {"promise": name if "/" in name else f"{key}/{name}", "reason": why}
        else:
            yield {"promise": key, "reason": value}


def _entry(fields: dict[str, Json], apis: Mapping[str, Api], promises: dict[str, set[str]]) -> KnownFailure:
    """`promises` keeps each API's ids, once they are known."""
    if unknown := sorted(fields.keys() - _KEYS):
        raise unknown_name("key", unknown[0], _KEYS)
    name, reason = fields.get("promise"), fields.get("reason")
    if not isinstance(name, str):
        raise TrothError(f'each [[{TABLE}]] needs a promise, as in promise = "API/no-server-error".')
    api, slash, _ = name.partition("/")
    if not slash:
        raise TrothError(f'{name!r} names no API. Write it as "API/{name}", or under [API].')
    if api not in apis:
        raise unknown_name("API", api, apis)
    if api not in promises:
        promises[api] = {f"{api}/{promise.id}" for promise in promises_for(apis[api])}
    if name not in promises[api]:
        raise unknown_name("promise", name, promises[api])
    if not isinstance(reason, str) or not reason.strip():
        raise TrothError(f'{name} needs a reason in quotes, such as "Ticket 12: fixed in May".')
    for key in fields.keys() & {"operation", "cause"}:
        if not isinstance(fields[key], str) or not fields[key]:
            raise TrothError(f"the {key} of {name} must be one text. Leave it out to accept any.")
    operation = _operation_id(apis[api], fields["operation"]) if "operation" in fields else ""
    cause = fields.get("cause", "").replace("\N{NO-BREAK SPACE}", " ")  # as when it is pasted from a page
    return KnownFailure(name, " ".join(reason.split()), operation, cause)


def _operation_id(api: Api, name: str) -> str:
    """From an id, or from `METHOD /path`."""
    operations = api.spec.operations.values()
    ids = {f"{each.method} {each.path}": each.id for each in operations} | {
        each.id: each.id for each in operations
    }
    if name not in ids:
        raise unknown_name("operation", name, ids)
    return ids[name]
