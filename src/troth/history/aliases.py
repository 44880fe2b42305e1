"""Secrets become stable aliases as traffic enters a history, so that no output can hold one."""

import base64
import hmac
import re
import secrets
from collections.abc import Iterable
from urllib.parse import quote, quote_plus, unquote

from troth._json import decode_or_none, encode
from troth.history.spellings import Spellings

PREFIX = "redacted-"
_FIELDS = """access_token accessToken api_key apiKey client_secret clientSecret id_token jwt password
private_key raw_key refresh_token refreshToken secret token"""
SECRET_FIELDS = frozenset(_FIELDS.split())
SECRET_HEADER = re.compile(r"authorization|cookie|token|secret|passw|signature|(api|access|auth)-?key", re.I)
SHORTEST = 8  # a shorter secret could be part of any word
MOST_REMEMBERED = 20_000  # by a proxy, which runs without end

_ALIAS = re.compile(PREFIX.encode() + rb"[a-z0-9_]+")
_ORIGIN = re.compile(rb"(?:https?|wss?)://[^/?]+/")
_SIGNED = rb"[\w-]{0,40}(?i:signature|credential|security-token)|sig"
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"')
_WORD = re.compile(rb"[\w-]")
# A character other than a letter or a digit, as itself or escaped for a URL, for JSON or for HTML.
_ESCAPED = (
    rb"""(?:%(?:25)?[0-9A-Fa-f]{2}|\\++(?:u[0-9A-Fa-f]{4}|x[0-9A-Fa-f]{2}|")?|&#?\w{2,6};|[^A-Za-z0-9"\n])"""
)


class Aliases:
    def __init__(self, fields: Iterable[str] = SECRET_FIELDS, salt: bytes | None = None) -> None:
        self._fields = frozenset(fields)
        names = b"|".join(re.escape(name.encode()) for name in sorted(self._fields))
        # A string, or a list of them.
        self._in_json = re.compile(
            rb'("(?:%b)"\s*:\s*)(%b|\[(?:\s*%b\s*,?)++\])' % (names, _STRING.pattern, _STRING.pattern)
        )
        # A bare pair may begin a line. `\u0026` is how some JSON spells an ampersand.
        self._in_query = re.compile(
            rb"([?&\n\\](?:(?<!\\)|(?<=\\)u0026)(?:%b|%b)=)([^&\s\"'\\<>#]+)" % (names, _SIGNED)
        )
        # Each of these is tried only on a text that holds its mark.
        self._wrapped = {
            b'\\":': re.compile(rb'(\\"(?:%b)\\":\s*\\")([^"\\]+)(?=\\")' % names),
            b"%22": re.compile(rb"(%%22(?:%b)%%22%%3A(?:\+|%%20)*%%22)((?:(?!%%22)[^&\s\"\\])+)" % names),
            b"form-data;": re.compile(rb'(; name="(?:%b)"\r\n(?:.+\r\n){0,3}?\r\n)([^\r\n]+)' % names),
        }
        # Without a salt, the alias of a weak password could be matched against guesses.
        self._salt = salt or secrets.token_bytes(16)
        self._spellings = Spellings()
        self._aliases: dict[bytes, bytes] = {}
        self._secrets: dict[bytes, bytes] = {}
        self._escapable: dict[re.Pattern[bytes], bytes] = {}

    def add(self, secret: str, name: str = "") -> str:
        """Hide a secret wherever it shows from now on, and return its alias."""
        alias = self._alias(secret.encode(), name, everywhere=True)
        runs = re.findall(rb"[A-Za-z0-9]+", secret.encode())
        # Servers differ in which of such characters they escape, and how.
        if re.search(r"[^\w.-]", secret, re.ASCII) and len(runs) > 1 and sum(map(len, runs)) >= SHORTEST:
            self._escapable = self._escapable | {re.compile((_ESCAPED + b"{1,16}?").join(runs)): alias}
        return alias.decode()

    def conceal(self, secret: str) -> str:
        """The alias of a value that may be a secret. A short one is not looked for elsewhere."""
        return self._learned(secret.encode(errors="replace")).decode()

    def is_secret(self, field: str) -> bool:
        return field in self._fields or bool(SECRET_HEADER.search(field))

    def learn(self, text: bytes) -> bytes:
        """Alias the values of secret fields in JSON, a query or a form, also where one holds another."""
        text = self._in_json.sub(lambda found: found[1] + _STRING.sub(self._json_value, found[2]), text)
        for mark, pattern in self._wrapped.items():
            if mark in text:
                text = pattern.sub(self._query_value, text)
        return self._in_query.sub(self._query_value, b"&" + text)[1:] if b"=" in text else text

    def hide(self, text: bytes) -> bytes:
        pieces, done = [], 0
        for start, spelling in self._spellings.find(text):
            end = start + len(spelling)
            in_a_word = _WORD.match(text, end) or (start and _WORD.match(text, start - 1))
            if end > done and (len(spelling) >= SHORTEST or not in_a_word):
                pieces += [text[done:start], self._spellings.meanings[spelling]]
                done = end
        text = b"".join([*pieces, text[done:]]) if pieces else text
        for pattern, alias in self._escapable.items():
            text = pattern.sub(alias, text)
        return text

    def hide_text(self, text: str) -> str:
        return self.hide(text.encode(errors="replace")).decode()

    def reveal(self, text: bytes) -> bytes:
        """Put the secrets back into what is about to be sent."""
        return _ALIAS.sub(lambda found: self._secrets.get(found[0], found[0]), text)

    def reveal_text(self, text: str) -> str:
        return self.reveal(text.encode()).decode() if PREFIX in text else text

    def forget_older(self) -> None:
        """Keep only the latest secrets. One that is named again gets the same alias as before."""
        if len(self._aliases) > MOST_REMEMBERED:
            self._aliases = dict(list(self._aliases.items())[-MOST_REMEMBERED // 2 :])
            self._secrets = {alias: secret for secret, alias in self._aliases.items()}
            latest = Spellings()
            for spelling, alias in list(self._spellings.meanings.items()):
                if alias in self._secrets:
                    latest.add(spelling, alias)
            self._spellings = latest

    def _json_value(self, found: re.Match[bytes]) -> bytes:
        value = decode_or_none(found[0])
        if value is None:
            return found[0]
        # A signed URL keeps its origin, which says whether it may be followed.
        secret = value.encode()
        origin = kept[0] if (kept := _ORIGIN.match(secret)) else b""
        return encode((origin + self._learned(secret[len(origin) :])).decode())

    def _query_value(self, found: re.Match[bytes]) -> bytes:
        alias = self._learned(found[2])
        if (
            len(plain := unquote(found[2].decode(errors="replace")).encode()) >= SHORTEST
            and plain != found[2]
        ):
            self._spell(alias, {plain})
        return found[1] + alias

    def _learned(self, secret: bytes) -> bytes:
        if not secret or _ALIAS.fullmatch(secret):
            return secret
        # Digits alone could be any number in a reply, where an alias would not be JSON.
        everywhere = len(secret) >= SHORTEST and not secret.isdigit() and secret not in PREFIX.encode()
        return self._spellings.meanings.get(secret) or self._alias(secret, "", everywhere)

    def _alias(self, secret: bytes, name: str, everywhere: bool) -> bytes:
        if secret not in self._aliases:
            name = name or hmac.new(self._salt, secret, "sha256").hexdigest()[:12]
            self._aliases[secret] = (PREFIX + re.sub(r"[^a-z0-9]", "_", name.lower())).encode()
            self._secrets[self._aliases[secret]] = secret
        alias = self._aliases[secret]
        if everywhere and secret not in self._spellings.meanings:
            text = secret.decode(errors="replace")
            escaped = encode(text)[1:-1]
            travelling = {quote(text, safe="").encode(), quote_plus(text).encode(), base64.b64encode(secret)}
            self._spell(alias, {secret, escaped, escaped.replace(b"/", b"\\/"), *travelling})
        return alias

    def _spell(self, alias: bytes, spellings: set[bytes]) -> None:
        for spelling in spellings:
            self._spellings.add(spelling, alias)
