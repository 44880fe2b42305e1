"""URLs, hosts, mail addresses and phone numbers: a server may contact whatever a request names."""

import re
from collections.abc import Collection, Iterator
from ipaddress import ip_address, ip_network

from troth._gate.identifiers import Value
from troth._gate.vocabulary import word_set
from troth._inference.names import singular, words

NOWHERE = ".invalid"
# Many validators refuse mail to `.invalid`. This domain declares that it takes none (RFC 7505).
NO_MAIL = "example.com"

_NAME = r"([\w-]{1,63}\.)+[^\W\d][\w-]*|localhost"
_IPV4 = r"(\d{1,3}\.){3}\d{1,3}"
_IPV6 = r"[\da-fA-F:]*::[\da-fA-F:.]*|([\da-fA-F]{1,4}:){7}[\da-fA-F]{1,4}"
_URL = re.compile(r"(?:(?<=[a-zA-Z0-9]://)|(?<=^//)(?=[\w-]+\.))(?:[^/?#\s]*@)?(?P<host>[^/?#\s\\\"'<>]+)")
# Anywhere in a text, as in `Ada <ada@host.org>`. It finds the host of `git@host.org:path` too.
_MAIL = re.compile(rf"(?<=[^@\s]@)(?P<host>{_NAME}|{_IPV4})")
# These are hosts whatever their field is called.
_PLAIN_HOST = re.compile(rf"{_IPV4}(:\d+)?|({_NAME}):\d+|([\w-]+\.)+(com|net|org)")
_NETWORK = re.compile(rf"{_IPV4}/\d\d?")
_HOST = re.compile(rf"(?P<host>({_NAME}|{_IPV4})(:\d+)?|{_IPV6})(/.*)?")
_HOST_FORMATS = ("hostname", "idn-hostname", "ipv4", "ipv6")
_HOST_WORDS = word_set(
    """host hostname domain fqdn url uri webhook callback endpoint ip server broker relay proxy upstream
    target address addr website"""
)
_PHONE_WORDS = word_set("""phone phonenumber telephone tel mobile cell msisdn sms fax whatsapp""")
_ADDRESSEES = frozenset({"to", "tonumber", "recipient", "destination", "callee", "contactnumber"})
# The ranges that North America and Britain keep for fiction.
_FICTIONAL = re.compile(r"1?(\d{3})?55501\d\d|(44|0)7700900\d{3}")
_PHONES = ("+12025550142", "2025550142", "12025550142", "202-555-0142", "(202) 555-0142", "+447700900142")
_DOCUMENTATION = [
    ip_network(each) for each in ("192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24", "2001:db8::/32")
]
_DEAD_NETWORK = "192.0.2.0/24"
_LONGEST_ADDRESS = 500


def has_live_url(value: Value, own_hosts: Collection[str]) -> bool:
    """Whether a value holds a URL that leads somewhere, other than to the hosts of the run's own."""
    if "//" not in value.text or value.value in value.schema.values:
        return False
    return any(
        not _is_dead(url["host"]) and url["host"] not in own_hosts for url in _URL.finditer(value.text)
    )


def reaches_somebody(value: Value, own_hosts: Collection[str]) -> bool:
    """Whether a server that called, mailed or texted this value could get through."""
    if value.value in value.schema.values:
        return False
    if has_live_url(value, own_hosts):
        return True
    if "@" in value.text and any(map(_takes_mail, _MAIL.finditer(value.text))):
        return True
    if "://" in value.text or len(value.text) > _LONGEST_ADDRESS:
        return False
    if _NETWORK.fullmatch(value.text):  # to block or to admit, it could take in everybody
        return value.text != _DEAD_NETWORK
    if host := _bare_host(value):
        return not _is_dead(host["host"]) and host["host"] not in own_hosts
    return _is_phone(value) and not _FICTIONAL.fullmatch(_digits(value.text))


def dead_ends(value: Value) -> Iterator[str | int]:
    """Values like this one that reach nobody, the most alike first."""
    text = value.text
    if _NETWORK.fullmatch(text):
        yield _DEAD_NETWORK
    elif "//" in text or _MAIL.search(text):
        yield _MAIL.sub(_with_dead_host, _URL.sub(_with_dead_host, text))
    elif found := _bare_host(value):
        if re.match(_IPV4, text):
            yield re.sub(_IPV4, "192.0.2.1", text, count=1)
        yield _with_dead_host(found) + text[found.end() :]
        yield from ("192.0.2.1", "2001:db8::1")
    elif isinstance(value.value, str):
        channel = text[: text.find(":") + 1]  # as in `whatsapp:+12025550142`
        yield from (channel + phone for phone in _PHONES)
    else:
        yield int(_PHONES[1])


def _with_dead_host(found: re.Match[str]) -> str:
    """The length is kept where it can be, since the value may have been chosen for that."""
    whole, length = found.string, len(found["host"]) - len(NOWHERE)
    name = re.sub(r"[^a-z0-9]", "x", found["host"].lower())[: max(length, 1)]
    return (
        whole[found.start() : found.start("host")] + name + NOWHERE + whole[found.end("host") : found.end()]
    )


def _bare_host(value: Value) -> re.Match[str] | None:
    last = [singular(word) for word in words(value.name)[-1:]]
    is_named = value.schema.first("format") in _HOST_FORMATS or _HOST_WORDS.intersection(last)
    is_plain = _PLAIN_HOST.fullmatch(value.text) and last != ["version"]
    return _HOST.fullmatch(value.text) if isinstance(value.value, str) and (is_named or is_plain) else None


def _takes_mail(mail: re.Match[str]) -> bool:
    return not _is_dead(mail["host"]) and mail["host"] not in (NO_MAIL, "example.net", "example.org")


def _is_dead(host: str) -> bool:
    name = host.partition(":")[0] if host.count(":") == 1 else host
    try:
        address = ip_address(name.removeprefix("[").partition("]")[0])
    except ValueError:
        return name.lower().rstrip(".").endswith(NOWHERE)
    return any(address in network for network in _DOCUMENTATION)


def _is_phone(value: Value) -> bool:
    if not (re.fullmatch(r"(\w+:)?\+?[\d\s().-]+", value.text) and 7 <= len(_digits(value.text)) <= 15):
        return False
    name = [singular(word) for word in words(value.name)]
    is_named = bool(_PHONE_WORDS.intersection([*name, *words(value.name)])) and name[-1] != "id"
    # A `to` may be the end of a range of dates, too.
    is_addressee = "".join(name) in _ADDRESSEES and isinstance(value.value, str) and not _is_date(value)
    return is_named or is_addressee or "+" in value.text


def _is_date(value: Value) -> bool:
    return bool(re.fullmatch(r"\d{4}-\d\d-\d\d", value.text))


def _digits(text: str) -> str:
    return re.sub(r"\D", "", text)
