"""What the user decides about a check."""

import os
import re
import ssl
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from urllib.parse import urlsplit

from troth._errors import TrothError, unknown

EFFECTS = ("read", "write", "spend", "publish", "delete", "dial")
KEY_VARIABLES = {"key": "TROTH_KEY", "other": "TROTH_OTHER_KEY", "user_token": "TROTH_USER_TOKEN"}
PHONE = "phone"  # the value that holds the user's own number
_SECRET_NAME = re.compile(r"(token|secret|password|passwd|signature|(api|access|auth)[-_]?key)$", re.I)


def keys_from_environment() -> dict[str, str]:
    found = {role: os.environ.get(variable, "").strip() for role, variable in KEY_VARIABLES.items()}
    return {role: key for role, key in found.items() if key}


def secrets_among(values: Mapping[str, str]) -> dict[str, str]:
    """Those of `--set` that are named like a secret, as the one in `/bot{token}/` is."""
    return {name: value for name, value in values.items() if _SECRET_NAME.search(name)}


def without_secrets(values: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in values.items() if not _SECRET_NAME.search(name)}


@dataclass(frozen=True, kw_only=True)
class Settings:
    url: str | None = None  # None: start the API's mock and check that
    allow: Iterable[str] = ()
    budget: int = 25
    disposable: bool = False
    control: str | None = None
    control_token: str | None = field(default=None, repr=False)
    keys: Mapping[str, str] = field(default_factory=keys_from_environment, repr=False)  # by role
    auth: Mapping[str, str] = field(default_factory=dict, repr=False)  # the first account's, by scheme
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    values: Mapping[str, str] = field(default_factory=dict)
    only: Iterable[str] = ()
    exclude: Iterable[str] = ()  # operations that are never called
    origins: Iterable[str] = ()  # other origins whose URLs may be followed, with no credential
    variants: Iterable[str] = ()  # of the run's own mock
    seed: int = 0
    max_time: float | None = None
    timeout: float | None = None  # for one reply
    wait: float | None = None  # for one piece of background work
    search: bool = True  # whether generated requests and walks follow the scenarios
    shrink: bool = True
    fail_fast: bool = False
    known: Mapping[str, str] = field(default_factory=dict)  # the known failures, which `fail_fast` goes past
    ca: str | None = None
    cert: str | None = None
    cert_key: str | None = None

    def __post_init__(self) -> None:
        for effect in set(self.allow) - set(EFFECTS):
            raise unknown("effect", effect, EFFECTS)
        for url in filter(None, (self.url, self.control, *self.origins)):
            check_url(url)
        if self.url == "":
            raise TrothError("The URL is empty. Leave --url out to check troth's own mock.")
        if self.control and not self.url:
            raise TrothError("--control is the staging hook of a deployment, so it needs --url.")
        if self.variants and self.url and not self.control:
            raise TrothError("--variant changes a mock, so with --url it needs --control.")
        secrets = [*self.keys.items(), *self.auth.items(), *self.headers.items()]
        for name, _ in (pair for pair in secrets if not pair[1].isprintable()):
            raise TrothError(f"The value of {KEY_VARIABLES.get(name, name)} holds a control character.")

    def allows(self, effect: str) -> bool:
        return self.url is None or effect == "read" or effect in self.allow

    @property
    def throwaway(self) -> bool:
        return self.url is None or self.disposable


def check_url(url: str) -> None:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if usable and "@" in parts.netloc:
        raise TrothError("A URL cannot hold a user or a password. Give them as TROTH_KEY=user:password.")
    if not usable or parts.query or parts.fragment:
        shown = re.sub(r"[^/]*@", "...@", url.partition("?")[0])
        raise TrothError(f"{shown!r} is not a base URL, such as https://staging.example.com/v1.")


def origin_of(url: str) -> tuple[bool, str, int]:
    """Whether it is secure, its host and its port. A WebSocket URL has the origin of its HTTP twin."""
    parts = urlsplit(url)
    secure = parts.scheme in ("https", "wss")
    return secure, parts.hostname or "", parts.port or (443 if secure else 80)


def client_tls(ca: str | None, cert: str | None, cert_key: str | None) -> ssl.SSLContext | bool:
    """Certificates are always verified. True stands for the system's authorities."""
    if not (ca or cert):
        return True
    try:
        context = ssl.create_default_context(cafile=ca)
        if cert:
            context.load_cert_chain(cert, cert_key, password="")
    except OSError as error:
        files = ", ".join(filter(None, (ca, cert, cert_key)))
        raise TrothError(f"Cannot use {files} for TLS: {error.strerror or error}.") from None
    return context


def unreachable(url: str, error: Exception) -> TrothError:
    if isinstance(error, ssl.SSLCertVerificationError):
        host, advice = urlsplit(url).hostname, "Name a private authority with --ca."
        return TrothError(f"The certificate of {host} is not trusted: {error.verify_message}. {advice}")
    refused = isinstance(error, ConnectionError) and error.errno and os.strerror(error.errno)
    cause = refused or getattr(error, "strerror", None) or str(error) or "timed out"
    return TrothError(f"Cannot reach {urlsplit(url).netloc}: {cause}.")


def matches(patterns: Iterable[str], *names: str) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns for name in names)
