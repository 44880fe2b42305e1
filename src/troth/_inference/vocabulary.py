"""Believable text for a property, going by its format and its name."""

import base64
from collections.abc import Callable
from datetime import UTC, datetime
from random import Random
from uuid import UUID

from troth._inference.names import singular, words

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
_TIMES = {"at", "time", "timestamp", "datetime", "date", "created", "updated", "modified", "expires", "since"}
_LATER = {"expires": 30 * 86400, "expiry": 30 * 86400, "expiration": 30 * 86400, "due": 7 * 86400}
_LATER |= dict.fromkeys(("end", "ends", "ended", "until", "next"), 3600)


def is_moment(name: str) -> bool:
    return bool(words(name)) and words(name)[-1] in _TIMES and words(name)[0] not in ("is", "has")


def moment_for(name: str, now: float) -> float:
    return now + max((_LATER.get(word, 0) for word in words(name)), default=0)


def moment_text(moment: float, form: str) -> str:
    shapes = {"date": "%Y-%m-%d", "time": "%H:%M:%SZ", "http-date": "%a, %d %b %Y %H:%M:%S GMT"}
    return datetime.fromtimestamp(moment, UTC).strftime(shapes.get(form, "%Y-%m-%dT%H:%M:%SZ"))


def text_for(name: str, owner: str, form: str, chance: Random, now: float) -> str:
    """`owner` names the object that has the property, and `form` is the schema's format."""
    if form in ("date", "time", "date-time", "http-date"):
        return moment_text(moment_for(name, now), form)
    if form in _FORMATS:
        return _FORMATS[form](chance)
    if is_moment(name):
        return moment_text(moment_for(name, now), "date" if words(name) == ("date",) else "")
    own = [singular(word) for word in words(name)]
    if (
        own[-1:] == ["name"]
        and _PEOPLE & {*own, *map(singular, words(owner)[-1:])}
        and own != ["user", "name"]
    ):
        return _NAMES.get("".join(own[-2:]) if own[1:] else "", _person)(chance)
    meanings = ("".join(own[-2:]), *reversed(own))
    return next((_NAMES[each] for each in meanings if each in _NAMES), _slug)(chance)


def _one_of(*texts: str) -> Callable[[Random], str]:
    return lambda chance: chance.choice(texts)


def _hex(length: int) -> Callable[[Random], str]:
    return lambda chance: f"{chance.getrandbits(4 * length):0{length}x}"


def _slug(chance: Random) -> str:
    return f"{chance.choice(_QUALITIES)}-{chance.choice(_THINGS)}"


def _title(chance: Random) -> str:
    return _slug(chance).replace("-", " ").title()


def _person(chance: Random) -> str:
    return f"{chance.choice(_GIVEN)} {chance.choice(_FAMILY)}"


def _login(chance: Random) -> str:
    return _person(chance).lower().replace(" ", ".")


def _sentence(chance: Random) -> str:
    return f"{chance.choice(_REMARKS)}: notes on {_title(chance)}."


def _uuid(chance: Random) -> str:
    return str(UUID(int=chance.getrandbits(128), version=4))


def _by_word(table: dict[str, Callable[[Random], str]]) -> dict[str, Callable[[Random], str]]:
    return {word: make for several, make in table.items() for word in several.split()}


# Hosts and addresses are those reserved for documentation.
_FORMATS = _by_word(
    {
        "uuid guid": _uuid,
        "email idn-email": lambda chance: f"{_login(chance)}@example.com",
        "uri url iri uri-reference iri-reference": lambda chance: f"https://example.com/{_slug(chance)}",
        "uri-template": _one_of("https://example.com/items/{id}"),
        "hostname idn-hostname": lambda chance: f"{chance.choice(_THINGS)}.example.com",
        "ipv4 ip": lambda chance: f"192.0.2.{chance.randint(1, 254)}",
        "ipv6": lambda chance: f"2001:db8::{chance.randint(1, 0xFFFF):x}",
        "duration": lambda chance: f"PT{chance.randint(1, 59)}M",
        "byte base64 base64url": lambda chance: base64.b64encode(_slug(chance)[:9].encode()).decode(),
        "json-pointer": _one_of("/items/0"),
        "relative-json-pointer": _one_of("0/name"),
        "regex": _one_of("^[a-z]+$"),
        "int32 int64 uint32 uint64 integer": lambda chance: str(chance.randint(1, 9999)),
        "decimal double float": lambda chance: f"{chance.uniform(1, 200):.2f}",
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
        "url uri href link website homepage endpoint self": _FORMATS["uri"],
        "image avatar photo icon logo thumbnail": lambda chance: f"https://example.com/{_slug(chance)}.png",
        "host hostname domain": _FORMATS["hostname"],
        "ip ipaddress": _FORMATS["ipv4"],
        "name title label subject topic": _title,
        "firstname givenname": _one_of(*_GIVEN),
        "lastname familyname surname": _one_of(*_FAMILY),
        "fullname author": _person,
        "username login handle nickname owner user by": _login,
        "description summary message comment note text body content bio detail reason": _sentence,
        "phone mobile phonenumber": lambda chance: f"+120255501{chance.randint(0, 99):02}",
        "address street": lambda chance: f"{chance.randint(1, 99)} {chance.choice(_THINGS).title()} Road",
        "city": _one_of("Lisbon", "Nairobi", "Osaka", "Toronto"),
        "country countrycode": _one_of("PT", "KE", "JP", "CA"),
        "zip zipcode postcode postalcode": lambda chance: str(chance.randint(10000, 99999)),
        "currency currencycode": _one_of("EUR", "USD", "GBP"),
        "locale language lang": _one_of("en", "de", "pt"),
        "timezone": _one_of("Europe/Lisbon", "Asia/Tokyo"),
        "color colour": lambda chance: f"#{_hex(6)(chance)}",
        "version": lambda chance: f"1.{chance.randint(0, 9)}.{chance.randint(0, 9)}",
        "filename file": lambda chance: f"{_slug(chance)}.txt",
        "path": lambda chance: f"/{_slug(chance)}",
        "contenttype mimetype mediatype": _one_of("text/plain"),
        "price amount cost balance": _FORMATS["decimal"],
        "status state": _one_of("active"),
        "type kind": _one_of("standard"),
        "tag category": _one_of(*_QUALITIES),
        "code sku": lambda chance: _hex(6)(chance).upper(),
    }
)
