"""Believable values for a property, going by its format and its name."""

import base64
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from random import Random
from typing import Literal, TypeAlias
from uuid import UUID

from troth._inference.names import plain, singular, words
from troth._json import Json
from troth._samples.moments import EPOCH, is_moment, is_time_format, moment_for
from troth.spec._schema.view import SchemaView

UNUSED_IDS = (1_900_000_000, 2**31 - 1)  # the top of a 32-bit column, which few tables reach
TROUBLE = {"error", "errors", "failure", "failures", "failed", "refusal", "discount", "discounts", "coupon"}
TROUBLE |= {"warning", "warnings", "incomplete", "cancellation", "canceled", "cancelled", "deleted"}
TROUBLE |= {"archived", "refunded", "revoked"}
_CALLS_FOR_ACTION = {"toolcall", "toolcalls", "functioncall", "nextaction", "requiredaction"}
_NEVER_SENT = {"error", "errors", "lasterror", "errormessage", "errorcode", "deletedat", "archivedat"}
_FICTIONAL_PHONE = "+120255501"  # 555-0100 to 555-0199 are kept for fiction, and ring nowhere

_GIVEN = ("Ada", "Bram", "Chioma", "Dev", "Elif", "Femi", "Greta", "Hiro", "Ines", "Jonas", "Kavya", "Luis")
_FAMILY = ("Almeida", "Berg", "Costa", "Demir", "Eze", "Fischer", "Haddad", "Ito", "Novak", "Okafor", "Rao")
_QUALITIES = ("amber", "brisk", "calm", "coastal", "early", "golden", "northern", "quiet", "silver", "winter")
_THINGS = (
    "atlas",
    "beacon",
    "canyon",
    "garden",
    "harbour",
    "lantern",
    "meadow",
    "orchard",
    "summit",
    "willow",
)
_REMARKS = (
    "Ready for review",
    "Updated after the last release",
    "Shared with the team",
    "Kept for reference",
)
_PEOPLE = {
    "user",
    "author",
    "customer",
    "owner",
    "member",
    "person",
    "contact",
    "employee",
    "full",
    "profile",
}


@dataclass(frozen=True, slots=True)
class Field:
    """What is known of the property that a value is being invented for."""

    name: str
    owner: str  # the name of the object that has it
    chance: Random
    now: float = EPOCH
    role: Literal["request", "reply"] = "reply"
    index: int = 0  # in the nearest array

    @property
    def domain(self) -> str:
        """A server may act on a request's address, so that one must not resolve."""
        return "example.com" if self.role == "reply" else "example.invalid"


def is_id(name: str) -> bool:
    return words(name)[-1:] in (("id",), ("ids",), ("pk",))


def is_unusual(name: str, view: SchemaView, owner: SchemaView, role: str) -> bool:
    """Whether a property describes an error, a discount or the like. All is well in a sample."""
    if role == "request":
        return plain(name) in _NEVER_SENT
    if view.types == {"boolean"}:
        return False
    subject = words(owner.names[0].rpartition("/")[2]) if owner.names else ()
    if name in owner.required and view.types <= {"integer", "number"} and not is_moment(name):
        return False
    return plain(name) in _CALLS_FOR_ACTION or bool(TROUBLE.intersection(words(name)).difference(subject))


def totals(fields: dict[str, Json]) -> dict[str, int]:
    """What each count such as `total_tokens` should be: the sum of the other counts of tokens."""
    counts = {name: value for name, value in fields.items() if type(value) is int}
    found = {}
    for name in counts:
        if words(name)[:1] == ("total",) and (unit := words(name)[1:]):
            parts = [counts[other] for other in counts if other != name and words(other)[1:] == unit]
            if parts:
                found[name] = sum(parts)
    return found


def text_for(field: Field, form: str = "") -> str:
    """`form` is the schema's format."""
    parts = [singular(word) for word in words(field.name)]
    if is_time_format(form):
        return moment_for(field.name, field.now).text(form)
    if form in _FORMATS:
        return _FORMATS[form](field)
    if is_moment(field.name):
        return moment_for(field.name, field.now).text("date" if parts == ["date"] else "")
    last_two = "".join(parts[-2:])
    of_a_person = _PEOPLE & {*parts, *map(singular, words(field.owner)[-1:])}
    if parts[-1:] == ["name"] and of_a_person and last_two != "username":
        if len(parts) > 1:
            return _NAMES.get(last_two, _person)(field)
        return _person(field)
    meanings = (last_two, *reversed(parts))
    return next((_NAMES[each] for each in meanings if each in _NAMES), _slug)(field)


def other_addresses(text: str, least: int) -> Iterator[str]:
    """Other ways to write an invented address or phone number, for a schema that refuses the first."""
    if text.startswith(_FICTIONAL_PHONE):
        area, exchange, line = text[2:5], text[5:8], text[8:]
        yield from (text[1:], text[2:], f"{area}-{exchange}-{line}", f"({area}) {exchange}-{line}")
    elif "@" in text:
        yield "@a.invalid".rjust(max(least, 11), "a")
    elif text.startswith("https://"):
        yield from (text.ljust(least, "x"), "https://a.invalid", "http://a.invalid")


def out_of_reach(match: str, usual: str) -> Iterator[str]:
    """Text that was made from a pattern, changed so that it names no real host or phone.

    `usual` is what the field would have held without the pattern. An address that cannot be made safe
    is not given at all.
    """
    if usual.startswith(_FICTIONAL_PHONE):
        digits = re.sub(r"\D", "", match)
        if len(digits) < 7:
            yield match
            return
        # Either the fictional number, or the country code 999, which is not assigned.
        for safe in (usual[-len(digits) :], "999" + "0" * (len(digits) - 3)):
            if len(safe) == len(digits):
                yield re.sub(r"\d", "{}", match.replace("{", "{{").replace("}", "}}")).format(*safe)
    elif host := re.search(r"(?:@|://)([^/:?#@]*\.[^/:?#@]*)", match):
        yield match[: host.start(1)] + "example.invalid" + match[host.end(1) :]
        yield match[: host.end(1)].rpartition(".")[0] + ".invalid" + match[host.end(1) :]
    elif usual.endswith(".invalid") and "." in match:
        yield match.rpartition(".")[0] + ".invalid"
    else:
        yield match


_Maker: TypeAlias = Callable[[Field], str]


def _one_of(*texts: str) -> _Maker:
    return lambda field: field.chance.choice(texts)


def _hex(length: int) -> _Maker:
    return lambda field: f"{field.chance.getrandbits(4 * length):0{length}x}"


def _between(least: int, most: int, template: str = "{}") -> _Maker:
    return lambda field: template.format(field.chance.randint(least, most))


def _slug(field: Field) -> str:
    return f"{field.chance.choice(_QUALITIES)}-{field.chance.choice(_THINGS)}"


def _title(field: Field) -> str:
    return _slug(field).replace("-", " ").title()


def _person(field: Field) -> str:
    return f"{field.chance.choice(_GIVEN)} {field.chance.choice(_FAMILY)}"


def _login(field: Field) -> str:
    return _person(field).lower().replace(" ", ".")


def _sentence(field: Field) -> str:
    return f"{field.chance.choice(_REMARKS)}: notes on {_title(field)}."


def _uuid(field: Field) -> str:
    return str(UUID(int=field.chance.getrandbits(128), version=4))


def _url(field: Field) -> str:
    return f"https://{field.domain}/{_slug(field)}"


def _digits(field: Field) -> str:
    least, most = UNUSED_IDS if field.role == "request" and is_id(field.name) else (1, 9999)
    return str(field.chance.randint(least, most))


def _by_word(table: dict[str, _Maker]) -> dict[str, _Maker]:
    return {word: make for several, make in table.items() for word in several.split()}


# Hosts and addresses are those reserved for documentation.
_FORMATS = _by_word(
    {
        "uuid guid": _uuid,
        "email idn-email": lambda field: f"{_login(field)}@{field.domain}",
        "uri url iri uri-reference iri-reference": _url,
        "uri-template": lambda field: f"https://{field.domain}/items/{{id}}",
        "hostname idn-hostname": lambda field: f"{field.chance.choice(_THINGS)}.{field.domain}",
        "ipv4 ip": _between(1, 254, "192.0.2.{}"),
        "ipv6": _between(1, 0xFFFF, "2001:db8::{:x}"),
        "phone phone-number e164": _between(0, 99, _FICTIONAL_PHONE + "{:02}"),
        "duration": _between(1, 59, "PT{}M"),
        "byte base64 base64url": lambda field: base64.b64encode(_slug(field)[:9].encode()).decode(),
        "json-pointer": _one_of("/items/0"),
        "relative-json-pointer": _one_of("0/name"),
        "regex": _one_of("^[a-z]+$"),
        "int32 int64 uint32 uint64 integer": _digits,
        "decimal double float": lambda field: f"{field.chance.uniform(1, 200):.2f}",
        "password": _hex(16),
    }
)
_NAMES = _by_word(
    {
        "id identifier sid": _hex(16),
        "uuid guid uid": _uuid,
        "token secret password signature key cursor nonce": _hex(24),
        "sha hash checksum digest etag fingerprint": _hex(40),
        "email mail emailaddress": _FORMATS["email"],
        "url uri href link website homepage endpoint self webhook callback": _FORMATS["uri"],
        "image avatar photo icon logo thumbnail": lambda field: f"{_url(field)}.png",
        "host hostname domain": _FORMATS["hostname"],
        "ip ipaddress": _FORMATS["ipv4"],
        "name title label subject topic": _title,
        "firstname givenname": _one_of(*_GIVEN),
        "lastname familyname surname": _one_of(*_FAMILY),
        "fullname author": _person,
        "username login handle nickname owner user by": _login,
        "description summary message comment note text body content bio detail reason response": _sentence,
        "phone mobile telephone tel fax msisdn phonenumber": _FORMATS["phone"],
        "address street": lambda field: (
            f"{field.chance.randint(1, 99)} {field.chance.choice(_THINGS).title()} Road"
        ),
        "city": _one_of("Lisbon", "Nairobi", "Osaka", "Toronto"),
        "country countrycode": _one_of("PT", "KE", "JP", "CA"),
        "zip zipcode postcode postalcode": _between(10000, 99999),
        "currency currencycode": _one_of("EUR", "USD", "GBP"),
        "locale language lang": _one_of("en", "de", "pt"),
        "timezone": _one_of("Europe/Lisbon", "Asia/Tokyo"),
        "color colour": lambda field: f"#{_hex(6)(field)}",
        "version": lambda field: f"1.{field.chance.randint(0, 9)}.{field.chance.randint(0, 9)}",
        "filename file": lambda field: f"{_slug(field)}.txt",
        "path": lambda field: f"/{_slug(field)}",
        "contenttype mimetype mediatype": _one_of("text/plain"),
        "price amount cost balance": _FORMATS["decimal"],
        "status state": _one_of("active"),
        "type kind": _one_of("standard"),
        "tag category": _one_of(*_QUALITIES),
        "code sku": lambda field: _hex(6)(field).upper(),
    }
)
