"""What a new version of a vendor's document means for the contract that was written from an earlier one."""

import re
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from troth._errors import TrothError
from troth._json import pretty_json
from troth._registry import Api
from troth._reporting.files import write_files
from troth._reporting.passages import Document, hash_of, read_document
from troth.spec._loader.sources import read_file


class Passages(msgspec.Struct):
    """`passages.json`: a hash for each citation, and none of the vendor's wording."""

    format: Literal[1]
    hashes: dict[str, str]
    operations: list[str]


class Drift(NamedTuple):
    """The first three give the citations concerned, by the promise's full id."""

    changed: dict[str, list[str]]
    vanished: dict[str, list[str]]
    unrecorded: dict[str, list[str]]
    uncovered: list[str]  # new operations that no promise cites
    removed: list[str]


def passages_file(api: Api) -> Path:
    if not api.package:
        raise TrothError(f"{api.location} has no contract. Name an API first, then the vendor's document.")
    return Path(api.location, "passages.json")


def record_passages(api: Api, location: str) -> Passages:
    file = passages_file(api)
    document = read_document(location, api.root)
    hashes = {cite: hash_of(document, cite) for _, cite in _citations(api)}
    if lost := [f"  {name}: {cite}" for name, cite in _citations(api) if not hashes[cite]]:
        raise TrothError("\n".join([f"Nothing was recorded. These are not in {location}:", *lost]))
    passages = Passages(
        1, {cite: str(hashes[cite]) for cite in sorted(hashes)}, sorted(document.operations())
    )
    write_files(file.parent, {file.name: pretty_json(passages)})
    return passages


def find_drift(api: Api, location: str) -> Drift:
    recorded = _read_passages(api)
    document = read_document(location, api.root)
    drift = Drift({}, {}, {}, *_operations(api, recorded, document))
    for name, cite in _citations(api):
        now = hash_of(document, cite)
        then = recorded.hashes.get(cite)
        if now is None:
            drift.vanished.setdefault(name, []).append(cite)
        elif not then:
            drift.unrecorded.setdefault(name, []).append(cite)
        elif now != then:
            drift.changed.setdefault(name, []).append(cite)
    familiar = len(drift.removed) < len(recorded.operations) or not (recorded.operations or recorded.hashes)
    if not familiar and not any(hash_of(document, cite) for cite in recorded.hashes):
        raise TrothError(f"{location} has none of the passages and operations of {api.name}'s document.")
    return drift


def _read_passages(api: Api) -> Passages:
    if not (file := passages_file(api)).exists():
        raise TrothError(
            f"There is no {file}. Make it from the document that the contract was written from: "
            f"troth drift {api.name} FILE --record"
        )
    try:
        return msgspec.convert(read_file(file), Passages)
    except msgspec.ValidationError as error:
        raise TrothError(f"{file} is not as troth wrote it: {error}.") from None


def _citations(api: Api) -> list[tuple[str, str]]:
    """The general promises are left out: they follow whatever the document says."""
    return [(f"{api.name}/{each.id}", cite) for each in api.contract.promises.values() for cite in each.cites]


def _operations(api: Api, recorded: Passages, document: Document) -> tuple[list[str], list[str]]:
    cited = {_shape(each) for _, cite in _citations(api) for each in document.operations(cite)}
    then, now = (
        {_shape(each): each for each in names} for names in (recorded.operations, document.operations())
    )
    return sorted(now[k] for k in now.keys() - then.keys() - cited), sorted(
        then[k] for k in then.keys() - now.keys()
    )


def _shape(operation: str) -> str:
    """An operation is the same whatever its path's variables are called."""
    return re.sub(r"\{[^}]*\}", "{}", operation)
