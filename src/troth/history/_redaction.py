"""The secrets that are known so far, and the stable alias that stands for each in every output."""

import base64
import hmac
import html
import json
import re
import secrets
import threading
from collections.abc import Iterable, Mapping, Set
from typing import NamedTuple
from urllib.parse import quote, quote_plus, unquote, unquote_plus

from troth._json import encode_json
from troth.history._matcher import MultiMatcher
from troth.history._scanner import Scanner
from troth.history._secret_names import SecretNames, is_description, secret_names

PREFIX = "redacted-"
SHORTEST = 8  # a shorter secret could be part of any word
MAX_REMEMBERED = 20_000  # by a proxy, which runs without end

MASK_WORDS = "redacted|masked|filtered|hidden|removed|censored|obfuscated|sanitized|scrubbed"
# What a server or a sanitizer puts in place of a value. It can mean nothing else.
MASK = (
    rf"(?:[\[<][\w /-]{{0,40}}(?i:{MASK_WORDS})[\w /-]{{0,40}}[\]>]"
    r"|REDACTED|redacted(?:-\w+)?|obfuscated|\*{3,}|(?:•){3,})"
)

_ALIAS = re.compile(PREFIX.encode() + rb"[a-z0-9_]+")
_NO_SECRET = re.compile(rf"|true|false|null|{MASK}".encode())
_NUMBER = re.compile(rb"-?[0-9]+(?:\.[0-9]+)?")
_WORD = re.compile(rb"[\w-]")
# Short, and yet no word, number or version: `hunter2`.
_DISTINCT = re.compile(rb"(?=.*[A-Za-z].*[A-Za-z])(?=.*[0-9!@#$%^&*])[A-Za-z0-9!@#$%^&*]{5,}")
_SHORTEST_ECHO = 4
_JSON_TEXT = re.compile(rb'"(?:[^"\\]++|\\.)*+"(?P<colon>\s*+:)?')
_COOKIE_VALUE = re.compile(r'(?:^|;)\s*+(?:[^=;\n]*+=)?+"?([^;"\n]*)')
_SET_COOKIE_VALUE = re.compile(r'(?:^|\n|,(?=[^=;,]*=))\s*+(?:[^=;\n]*+=)?+"?([^;"\n]*)')
_ORDINARY_HEADER = re.compile(r"accept.*|content-.*|cache-control|host|origin|prefer|referer|user-agent")
# A character other than a letter or a digit, as itself or escaped for a URL, for JSON or for HTML.
_ESCAPED = (
    rb"""(?:%(?:25)?[0-9A-Fa-f]{2}|\\++(?:u[0-9A-Fa-f]{4}|x[0-9A-Fa-f]{2}|")?|&#?\w{2,6};|[^A-Za-z0-9"\n])"""
)


def alias_of(role: str) -> str:
    """The alias of the key that the user gave for a role, such as `key` or `other`.

    It is the `caller` of each exchange that was made with that key.
    """
    return PREFIX + re.sub(r"[^a-z0-9]", "_", role.lower())


class Secret(NamedTuple):
    value: bytes
    alias: bytes
    everywhere: bool  # whether it is hidden wherever it shows, or only under a secret's name
    is_key: bool = False  # a credential that the run was given, and did not learn from the traffic


class Redactor:
    """`names` hold secrets besides those whose words say so. It may be used from any thread."""

    def __init__(self, names: Iterable[str] = (), salt: bytes | None = None) -> None:
        self.names = frozenset(names)
        # Without a salt, the alias of a weak password could be matched against guesses.
        self._salt = salt or secrets.token_bytes(16)
        self._constants: Set[bytes] = frozenset()
        self._words: Set[bytes] = frozenset()
        self._by_value: dict[bytes, Secret] = {}
        self._by_alias: dict[bytes, tuple[Secret, ...]] = {}  # the current one last
        self._spellings = MultiMatcher()
        self._escapable: dict[re.Pattern[bytes], bytes] = {}
        self._lock = threading.RLock()

    # Coming to know secrets.

    def spare(self, constants: Set[bytes], words: Set[bytes]) -> None:
        """Take a document's constants for no tokens, and its words for no secrets outside their places."""
        self._constants, self._words = constants, words

    def add(self, key: str, role: str = "") -> str:
        """Hide a key wherever it shows from now on, however short it is, and return its alias."""
        value = key.encode()
        known = self._by_value.get(value)
        alias = known.alias if known else self._new_alias(value, role)
        self.remember(Secret(value, alias, everywhere=True, is_key=True))
        return alias.decode()

    def renew(self, alias: str, key: str) -> None:
        """From now on the alias is revealed as this key. Its earlier keys stay hidden under it."""
        self.remember(Secret(key.encode(), alias.encode(), everywhere=True, is_key=True))

    def add_headers(self, headers: Mapping[str, str]) -> None:
        """Take the values of the user's own headers for secrets, which a server may echo."""
        names = secret_names(self.names)
        for name, value in ((name.lower(), value) for name, value in headers.items()):
            is_ordinary = _ORDINARY_HEADER.fullmatch(name) or name.endswith("version")
            if name == "cookie":
                self.conceal_cookies(name, value)
            elif names.of_parameter(name) or not (is_ordinary or is_description(name)):
                self.conceal(value.strip().rpartition(" ")[2])
                self.conceal(value.strip())

    def add_values(self, values: Mapping[str, str], names: SecretNames) -> dict[str, str]:
        """Hide those of the user's values that are secrets, and return the others."""
        scanner = self.scanner(names)
        return {
            name: value
            for name, value in values.items()
            if scanner.scan(scanner.value(names.of_field(name), value.encode())) == value.encode()
        }

    def conceal(self, secret: str) -> str:
        """The alias of a value that may be a secret. A short one is not looked for elsewhere."""
        return self._conceal(secret.encode(errors="replace")).decode()

    def conceal_cookies(self, header: str, value: str) -> str:
        """A `cookie` or `set-cookie` header with an alias for each cookie's value."""
        pattern = _COOKIE_VALUE if header == "cookie" else _SET_COOKIE_VALUE
        return pattern.sub(lambda found: found[0].removesuffix(found[1]) + self.conceal(found[1]), value)

    def scanner(self, names: SecretNames) -> Scanner:
        """One that puts aliases in place of the secrets that it finds."""
        return Scanner(names, self._conceal, self._constants)

    def remember(self, secret: Secret) -> None:
        with self._lock:
            others = self._by_alias.get(secret.alias, ())
            if others[-1:] == (secret,):
                return
            if secret.everywhere:
                for spelling, meaning in _spellings(secret):
                    self._spellings.add(spelling, meaning)
            if secret.is_key and (pattern := _however_escaped(secret.value)):
                self._escapable = self._escapable | {pattern: secret.alias}
            self._by_alias[secret.alias] = (*(each for each in others if each.value != secret.value), secret)
            self._by_value[secret.value] = secret

    def forget_older(self) -> None:
        """Keep only the latest secrets. One that is named again gets the same alias as before."""
        with self._lock:
            if len(self._by_value) <= MAX_REMEMBERED:
                return
            latest = Redactor()
            for secret in list(self._by_value.values())[-MAX_REMEMBERED // 2 :]:
                latest.remember(secret)
            self._by_value, self._by_alias = latest._by_value, latest._by_alias
            self._spellings = latest._spellings

    # Between secrets and aliases.

    def hide(self, text: bytes) -> bytes:
        """Put an alias in place of each known secret. A text that has none is returned itself."""
        if not text:
            return text
        pieces, done = [], 0
        spellings = self._spellings
        for start, spelling in spellings.find(text):
            end = start + len(spelling)
            in_a_word = _WORD.match(text, end) or (start and _WORD.match(text, start - 1))
            if end > done and (len(spelling) >= SHORTEST or not in_a_word):
                pieces += [text[done:start], spellings.meanings[spelling]]
                done = end
        if pieces:
            text = b"".join([*pieces, text[done:]])
        for pattern, alias in self._escapable.items():
            text = pattern.sub(alias, text)
        return text

    def hide_text(self, text: str) -> str:
        return self.hide(text.encode(errors="replace")).decode(errors="replace")

    def reveal(self, body: bytes) -> bytes:
        """Put the secrets back into a body that is about to be sent."""
        if body.lstrip()[:1] not in (b"{", b"[", b'"'):
            return _ALIAS.sub(self._revealed, body)
        return _ALIAS.sub(lambda found: _in_json(self._revealed(found).decode(errors="replace")), body)

    def reveal_text(self, text: str) -> str:
        if PREFIX not in text:
            return text
        return _ALIAS.sub(self._revealed, text.encode()).decode(errors="replace")

    def secrets_in(self, hidden: bytes) -> list[Secret]:
        """Those whose aliases stand in a text."""
        aliases = dict.fromkeys(_ALIAS.findall(hidden))
        return [secret for alias in aliases for secret in self._by_alias.get(alias, ())]

    def _revealed(self, found: re.Match[bytes]) -> bytes:
        known = self._by_alias.get(found[0])
        return known[-1].value if known else found[0]

    def _conceal(self, value: bytes) -> bytes:
        if known := self._by_value.get(value):
            return known.alias
        if _NO_SECRET.fullmatch(value):
            return value
        if alias := self._spellings.meanings.get(value):
            return alias
        is_distinct = len(value) >= SHORTEST or _DISTINCT.fullmatch(value) is not None
        everywhere = is_distinct and value not in self._words and value not in PREFIX.encode()
        secret = Secret(value, self._new_alias(value), everywhere)
        self.remember(secret)
        return secret.alias

    def _new_alias(self, value: bytes, role: str = "") -> bytes:
        return alias_of(role or hmac.new(self._salt, value, "sha256").hexdigest()[:12]).encode()


def _spellings(secret: Secret) -> list[tuple[bytes, bytes]]:
    """The ways in which a secret may travel, each with what is to stand in its place."""
    if not secret.is_key and _NUMBER.fullmatch(secret.value):
        # Bare, it could be any number in a reply, where an alias would not be JSON.
        return [(around % secret.value, around % secret.alias) for around in (b'"%b"', b"=%b", b"/%b")]
    text = secret.value.decode(errors="replace")
    found = {secret.value, base64.b64encode(secret.value)}
    if not re.fullmatch(r"[\w.-]+", text, re.ASCII):
        unescaped = (unquote(text), unquote_plus(text), html.unescape(text))
        for plain in {text, *(each for each in unescaped if len(each) >= SHORTEST)}:
            found.update(spelling.encode() for spelling in _escapings(plain))
    return [(spelling, secret.alias) for spelling in found]


def _escapings(text: str) -> list[str]:
    in_json = [_in_json(text).decode(), json.dumps(text)[1:-1]]
    in_json += [each.replace("/", "\\/") for each in in_json]
    in_json += [json.dumps(each, ensure_ascii=False)[1:-1] for each in in_json]  # JSON inside JSON
    return [text, quote(text, safe=""), quote_plus(text), html.escape(text), *in_json]


def _in_json(text: str) -> bytes:
    return encode_json(text)[1:-1]


def _however_escaped(key: bytes) -> re.Pattern[bytes] | None:
    """Servers differ in which of a key's odd characters they escape, and how."""
    runs = re.findall(rb"[A-Za-z0-9]+", key)
    if re.search(rb"[^\w.-]", key) and len(runs) > 1 and sum(map(len, runs)) >= SHORTEST:
        return re.compile((_ESCAPED + b"{1,16}?").join(runs))
    return None


def hide_echoes(text: bytes, short: Iterable[Secret]) -> bytes:
    """Hide secrets that are too short to look for everywhere, in a reply that may well repeat them."""
    for secret in short:
        if len(secret.value) >= _SHORTEST_ECHO and secret.value in text:
            text = _without_word(text, secret)
    return text


def _without_word(text: bytes, secret: Secret) -> bytes:
    word = re.compile(rb"(?<![\w\\-])%b(?![\w-])" % re.escape(secret.value))
    if text.lstrip()[:1] not in (b"{", b"["):
        return word.sub(secret.alias, text)
    # JSON keeps its names and its numbers.
    return _JSON_TEXT.sub(
        lambda found: found[0] if found["colon"] else word.sub(secret.alias, found[0]), text
    )


_FRAGMENT = 10  # characters of a secret that are recognised where a message has cut it short


def hide_quotations(text: str, quoted: Iterable[Secret], bare: bool = True) -> str:
    """Hide in one of troth's own messages what `Redactor.hide` leaves: short secrets, and parts of long ones.

    With `bare` false, a short one is hidden only between quotes.
    """
    for secret in quoted:
        value, alias = secret.value.decode(errors="replace"), secret.alias.decode()
        for spelling in {value, _in_json(value).decode(), unquote_plus(value)}:
            if len(spelling) >= _FRAGMENT:
                text = _without_fragments(text, spelling, alias)
            elif spelling in text:
                edge = r"(?<![\w-]){}(?![\w-])" if bare and len(spelling) > 2 else "(?<=[\"']){}(?=[\"'])"
                text = re.sub(edge.format(re.escape(spelling)), alias, text)
    return text


def _without_fragments(text: str, secret: str, alias: str) -> str:
    pieces, done, start = [], 0, 0
    while start + _FRAGMENT <= len(text):
        end = start + _FRAGMENT
        if text[start:end] not in secret:
            start += 1
            continue
        while end < len(text) and text[end + 1 - _FRAGMENT : end + 1] in secret:
            end += 1
        pieces += [text[done:start], alias]
        done = start = end
    return "".join([*pieces, text[done:]])
