"""The form in which a mock's records are read out, stored and loaded."""

from dataclasses import dataclass
from typing import TypeAlias

import msgspec

from troth._errors import TrothError
from troth._json import Json

FORMAT = 1

# By collection, such as `/pets` or `/owners/7/pets`.
Records: TypeAlias = dict[str, list[Json]]


@dataclass(frozen=True)
class Data:
    """The records that a world starts with."""

    records: Records
    source: str  # for messages
    stale: bool = False  # whether the document has changed since they were first loaded


class _Envelope(msgspec.Struct, forbid_unknown_fields=True):
    collections: Records
    format: float = FORMAT  # some tools write 1.0


def wrap_records(records: Records) -> dict[str, Json]:
    return {"format": FORMAT, "collections": records}


def unwrap_records(value: Json) -> Records:
    if isinstance(value, dict) and value.get("format", FORMAT) != FORMAT:
        raise TrothError(f"The records have format {value['format']!r}, and this troth reads {FORMAT}.")
    try:
        return msgspec.convert(value, _Envelope).collections
    except msgspec.ValidationError as error:
        raise TrothError(f'Records look like {{"collections": {{"/pets": [...]}}}}: {error}.') from None
