"""Secrets become stable aliases as traffic enters a history, so that no output can hold one."""

import base64
import hmac
import re
import secrets
import threading
from collections.abc import Iterable
from urllib.parse import quote, quote_plus, unquote

from troth.jsontext import decode_or_none, encode

PREFIX = "redacted-"
_FIELDS = """access_token accessToken api_key apiKey client_secret clientSecret id_token jwt password
private_key raw_key refresh_token refreshToken secret token"""
SECRET_FIELDS = frozenset(_FIELDS.split())
SECRET_HEADER = re.compile(r"authorization|cookie|token|secret|passw|signature|(api|access|auth)-?key", re.I)
SHORTEST = 8  # a shorter secret could be part of any word

_ALIAS = re.compile(PREFIX.encode() + rb"[a-z0-9_]+")
_ORIGIN = re.compile(rb"(?:https?|wss?)://[^/?]+/")
_SIGNED = rb"[\w-]*(?i:signature|credential|security-token)|sig"


class Aliases:
    def __init__(self, fields: Iterable[str] = SECRET_FIELDS, salt: bytes | None = None) -> None:
        self._fields = frozenset(fields)
        names = b"|".join(re.escape(name.encode()) for name in sorted(self._fields))
        self._in_json = re.compile(rb'("(?:%b)"\s*:\s*)("(?:[^"\\]|\\.)+")' % names)
        self._in_query = re.compile(rb"((?:^|[?&]|\\u0026)(?:%b|%b)=)([^&\s\"'\\<>#]+)" % (names, _SIGNED))
        # Without a salt, the alias of a weak password could be matched against guesses.
        self._salt = salt or secrets.token_bytes(16)
        self._spellings: dict[bytes, bytes] = {}  # to the alias, longest first
        self._aliases: dict[bytes, bytes] = {}
        self._secrets: dict[bytes, bytes] = {}
        self._lock = threading.Lock()

    def add(self, secret: str, name: str = "") -> str:
        """Hide a secret wherever it shows from now on, and return its alias."""
        return self._alias(secret.encode(), name, everywhere=True).decode()

    def conceal(self, secret: str) -> str:
        """The alias of a value that may be a secret. A short one is not looked for elsewhere."""
        return self._learned(secret.encode(errors="replace")).decode()

    def is_secret(self, field: str) -> bool:
        return field in self._fields or bool(SECRET_HEADER.search(field))

    def learn(self, text: bytes) -> bytes:
        """Alias the values of secret fields, in JSON, a query or a form."""
        text = self._in_json.sub(self._json_value, text)
        return self._in_query.sub(self._query_value, text) if b"=" in text else text

    def hide(self, text: bytes) -> bytes:
        for spelling, alias in self._spellings.items():
            if spelling in text and len(spelling) >= SHORTEST:
                text = text.replace(spelling, alias)
            elif spelling in text:
                text = re.sub(rb"(?<![\w-])%b(?![\w-])" % re.escape(spelling), alias, text)
        return text

    def hide_text(self, text: str) -> str:
        return self.hide(text.encode(errors="replace")).decode()

    def reveal(self, text: bytes) -> bytes:
        """Put the secrets back into what is about to be sent."""
        return _ALIAS.sub(lambda found: self._secrets.get(found[0], found[0]), text)

    def reveal_text(self, text: str) -> str:
        return self.reveal(text.encode()).decode() if PREFIX in text else text

    def _json_value(self, found: re.Match[bytes]) -> bytes:
        value = decode_or_none(found[2])
        if value is None:
            return found[0]
        # A signed URL keeps its origin, which says whether it may be followed.
        secret = value.encode()
        origin = kept[0] if (kept := _ORIGIN.match(secret)) else b""
        return found[1] + encode((origin + self._learned(secret[len(origin) :])).decode())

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
        return self._spellings.get(secret) or self._alias(secret, "", everywhere=len(secret) >= SHORTEST)

    def _alias(self, secret: bytes, name: str, everywhere: bool) -> bytes:
        if secret not in self._aliases:
            name = name or hmac.new(self._salt, secret, "sha256").hexdigest()[:12]
            self._aliases[secret] = (PREFIX + re.sub(r"[^a-z0-9]", "_", name.lower())).encode()
            self._secrets[self._aliases[secret]] = secret
        alias = self._aliases[secret]
        if everywhere and secret not in self._spellings:
            text = secret.decode(errors="replace")
            escaped = encode(text)[1:-1]
            travelling = {quote(text, safe="").encode(), quote_plus(text).encode(), base64.b64encode(secret)}
            self._spell(alias, {secret, escaped, escaped.replace(b"/", b"\\/"), *travelling})
        return alias

    def _spell(self, alias: bytes, spellings: set[bytes]) -> None:
        with self._lock:  # replaced whole, since other threads are reading it
            merged = dict.fromkeys(spellings, alias) | self._spellings
            self._spellings = dict(sorted(merged.items(), key=lambda item: -len(item[0])))
