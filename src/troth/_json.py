"""JSON as the standard has it: UTF-8 with no byte order mark, no NaN, and integers of any size."""

import codecs
import re
from functools import lru_cache
from mmap import mmap
from typing import Any, TypeAlias, TypeVar

import msgspec

Json: TypeAlias = Any
_Text = TypeVar("_Text", bound=bytes | mmap)

encode_json = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder().decode
_LONGEST_SHARED = 1000
# An escaped backslash and a whole pair are matched only so that they are passed over.
_SURROGATE = re.compile(rb"\\(?:\\|u(?i:d[89ab]\w\w\\ud[c-f]\w\w|(d[89a-f][0-9a-f]{2})))")


def decode_json(text: bytes | str) -> Json:
    """Parse JSON, raising ValueError for anything that is not."""
    try:
        return _decode(text)
    except RecursionError:
        raise ValueError("JSON is nested too deeply") from None
    except UnicodeDecodeError:
        raise ValueError("its encoding is not UTF-8, which JSON must have") from None
    except msgspec.DecodeError as error:
        if text[:3] == codecs.BOM_UTF8 or text[:1] == "\ufeff":
            raise ValueError("it begins with a byte order mark, which JSON must not have") from None
        raise ValueError(str(error)) from None


def decode_reply_json(text: bytes | str) -> Json:
    """As `decode_json`, but half a surrogate pair, which the grammar allows, is read as U+FFFD.

    Servers send one when they cut a text in the middle of an emoji.
    """
    try:
        return decode_json(text)
    except ValueError:
        data = text.encode() if isinstance(text, str) else text
        mended = without_surrogates(data)
        if mended == data:
            raise
    return decode_json(mended)


def without_surrogates(data: _Text) -> _Text | bytes:
    """JSON text with U+FFFD for each escape that is half a surrogate pair."""
    if not re.search(rb"\\u[dD]", data) or not any(found[1] for found in _SURROGATE.finditer(data)):
        return data
    return _SURROGATE.sub(lambda found: rb"\ufffd" if found[1] else found[0], data)


def decode_json_or_none(text: bytes | str) -> Json:
    """The value that a text holds, or None if it is not JSON."""
    try:
        return decode_reply_json(text)
    except ValueError:
        return None


@lru_cache(maxsize=4096)
def shared(text: str) -> str:
    """The same text, as the object that an equal one was a short while ago."""
    return text


def share_strings(value: Json) -> Json:
    """Change a value in place, so that its strings take no memory where a recent value had them too."""
    waiting = [value] if type(value) in (dict, list) else []
    for container in waiting:
        for place, member in container.items() if type(container) is dict else enumerate(container):
            kind = type(member)
            if kind is str:
                if len(member) <= _LONGEST_SHARED:
                    container[place] = shared(member)
            elif kind is dict or kind is list:
                waiting.append(member)
    return value


def pretty_json(value: Json) -> bytes:
    """A value as indented JSON, with a final newline."""
    return msgspec.json.format(encode_json(value), indent=2) + b"\n"


def shorten(text: str, limit: int = 200) -> str:
    """Fit text into a limit, keeping both of its ends."""
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]} ... {text[-half:]}"
