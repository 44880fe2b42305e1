"""JSON as the standard has it: no NaN, no lone surrogates, and integers of any size."""

from typing import Any, TypeAlias

import msgspec

Json: TypeAlias = Any

encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder().decode


def decode(text: bytes | str) -> Json:
    """Parse JSON, raising ValueError for anything that is not."""
    try:
        return _decode(text)
    except RecursionError:
        raise ValueError("JSON is nested too deeply") from None
    except msgspec.DecodeError as error:
        raise ValueError(str(error)) from None


def decode_or_none(text: bytes | str) -> Json:
    try:
        return decode(text)
    except ValueError:
        return None


def pretty(value: Json) -> bytes:
    return msgspec.json.format(encode(value), indent=2) + b"\n"


def shorten(text: str, limit: int = 200) -> str:
    """Fit text into a limit, keeping both of its ends."""
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]} ... {text[-half:]}"
