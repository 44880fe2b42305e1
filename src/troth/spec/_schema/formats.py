"""Formats that the validator lacks, or reads more narrowly than their own standards do."""

import re
from collections.abc import Callable

import jsonschema_rs

from troth._json import Json
from troth.spec._schema import regex

_INTEGERS = {
    **{f"int{bits}": (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": (0, 2**bits - 1) for bits in (8, 16, 32, 64)},
}

# ISO 8601: any unit may be left out, and signs and fractions are allowed.
_AMOUNT = r"-?[0-9]++(?:[.,][0-9]++)?"
_DURATION = re.compile(
    rf"[-+]?P(?=.)(?:{_AMOUNT}Y)?(?:{_AMOUNT}M)?(?:{_AMOUNT}W)?(?:{_AMOUNT}D)?"
    rf"(?:T(?=.)(?:{_AMOUNT}H)?(?:{_AMOUNT}M)?(?:{_AMOUNT}S)?)?"
    r"|P[0-9]{4}-?[0-9]{2}-?[0-9]{2}T[0-9]{2}:?[0-9]{2}:?[0-9]{2}"
)
# RFC 1123, which allows `r3---sn.example.com`, and RFC 1034's final dot.
_LABEL = r"(?!-)[A-Za-z0-9-]{1,63}+(?<!-)"
_HOSTNAME = re.compile(rf"{_LABEL}(?:\.{_LABEL})*+")
_LONGEST_HOSTNAME = 253
_RELATIVE_POINTER = re.compile(r"(?:0|[1-9][0-9]*+)(?:[-+](?:0|[1-9][0-9]*+))?(?:#|(?:/(?:[^~/]|~[01])*+)*+)")


def integer_range(schema: dict[str, Json]) -> tuple[int, int] | None:
    """The bounds that a format such as `int32` sets. Wider ones that the schema states itself win."""
    bounds = _INTEGERS.get(schema.get("format", ""))
    if bounds is None or schema.get("type") == "string":
        return None
    stated: list[Json] = [
        schema.get("minimum"),
        schema.get("maximum"),
        schema.get("const"),
        *schema.get("enum", ()),
    ]
    numbers = [*bounds, *(int(each) for each in stated if type(each) in (int, float))]
    return min(numbers), max(numbers)


def _usual(name: str) -> Callable[[str], bool]:
    return jsonschema_rs.Draft202012Validator({"format": name}, validate_formats=True).is_valid


_is_usual_email = _usual("email")
_is_usual_idn_hostname = _usual("idn-hostname")


def _is_hostname(text: str) -> bool:
    name = text.removesuffix(".")
    return len(name) <= _LONGEST_HOSTNAME and bool(_HOSTNAME.fullmatch(name))


def _is_email(text: str) -> bool:
    if _is_usual_email(text):
        return True
    local, _, domain = text.rpartition("@")
    return not domain.endswith(".") and _is_hostname(domain) and _is_usual_email(f"{local}@example.com")


FORMATS: dict[str, Callable[[str], bool]] = {
    "duration": lambda text: bool(_DURATION.fullmatch(text)),
    "email": _is_email,
    "hostname": _is_hostname,
    "idn-hostname": lambda text: _is_hostname(text) or _is_usual_idn_hostname(text.removesuffix(".")),
    "regex": regex.is_pattern,
    "relative-json-pointer": lambda text: bool(_RELATIVE_POINTER.fullmatch(text)),
}
