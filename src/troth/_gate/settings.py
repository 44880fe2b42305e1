"""What the user decides about a check."""

import os
import re
import ssl
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from urllib.parse import urlsplit

from troth._errors import TrothError, unknown_name
from troth._gate.known import KnownFailure
from troth._json import Json
from troth.spec import Operation, Spec

EFFECTS = ("read", "write", "spend", "publish", "delete")  # a contract may declare more
KEY_VARIABLES = {"key": "TROTH_KEY", "other": "TROTH_OTHER_KEY"}  # by role. A contract may declare more.
LOGIN_VARIABLES = {"key": "TROTH_LOGIN", "other": "TROTH_OTHER_LOGIN"}
KEY_COMMAND_OPTIONS = {"key": "--key-command", "other": "--other-key-command"}
_LISTS = ("allow", "only", "exclude", "include", "origins", "variants", "secret_names")


def keys_from_environment(variables: Mapping[str, str] = KEY_VARIABLES) -> dict[str, str]:
    found = {role: os.environ.get(variable, "").strip() for role, variable in variables.items()}
    return {role: key for role, key in found.items() if key}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The options of a check. Each field means what the option of `troth check` with that name does."""

    url: str | None = None  # None: start the API's mock and check that
    app: str | None = None  # the name of the app that the run serves at `url`
    allow: Iterable[str] = ()
    budget: int = 25
    disposable: bool = False
    control: str | None = None
    control_token: str | None = field(default=None, repr=False)
    keys: Mapping[str, str] = field(default_factory=keys_from_environment, repr=False)  # by role
    logins: Mapping[str, str] = field(  # `name:secret` for an OAuth2 flow, by role
        default_factory=lambda: keys_from_environment(LOGIN_VARIABLES), repr=False
    )
    token_url: str | None = None
    key_commands: Mapping[str, str] = field(default_factory=dict, repr=False)  # by role
    auth: Mapping[str, str] = field(default_factory=dict, repr=False)  # the first account's, by scheme
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    values: Mapping[str, str] = field(default_factory=dict)
    bodies: Mapping[str, Json] = field(default_factory=dict, repr=False)  # a valid one, by operation
    only: Iterable[str] = ()
    exclude: Iterable[str] = ()  # operations that are never called
    include: Iterable[str] = ()  # operations that the user vouches for, within `allow`
    min_coverage: float | None = None  # the percentage of the selected operations that must get a success
    secret_names: Iterable[str] = ()  # of more fields, parameters and headers whose values are hidden
    origins: Iterable[str] = ()  # other origins whose URLs may be followed, with no credential
    variants: Iterable[str] = ()  # of the run's own mock
    seed: int = 0
    max_time: float | None = None
    timeout: float | None = None  # for one reply
    wait: float | None = None  # for one piece of background work
    search: bool = True  # whether generated requests and walks follow the scenarios
    shrink: bool = True
    fail_fast: bool = False
    known: Sequence[KnownFailure] = ()  # the known failures, which `fail_fast` goes past
    ca: str | None = None
    cert: str | None = None
    cert_key: str | None = None

    def __post_init__(self) -> None:
        for name in _LISTS:
            given = getattr(self, name)
            # One text is taken as it is on the command line, and not letter by letter.
            listed = [part.strip() for part in given.split(",")] if isinstance(given, str) else given
            object.__setattr__(self, name, tuple(filter(None, listed)))
        for url in filter(
            None, (self.url, self.control, self.token_url and self.token_url.partition("?")[0], *self.origins)
        ):
            check_url(url)
        if self.url == "":
            raise TrothError("The URL is empty. Leave --url out to check troth's own mock.")
        if self.control and not self.url:
            raise TrothError("--control is the staging hook of a deployment, so it needs --url.")
        if self.variants and self.url and not self.control:
            raise TrothError("--variant changes a mock, so with --url it needs --control.")
        secrets = [*self.keys.items(), *self.auth.items(), *self.headers.items()]
        for name, secret in secrets:
            if not secret.isprintable():
                raise TrothError(f"The value of {KEY_VARIABLES.get(name, name)} holds a control character.")
        for role in sorted({*self.logins, *self.key_commands} - LOGIN_VARIABLES.keys()):
            raise unknown_name("account", role, LOGIN_VARIABLES)
        for role, account in self.logins.items():
            if not all(account.partition(":")) or not account.isprintable():
                raise TrothError(f"{LOGIN_VARIABLES[role]} must be written as NAME:SECRET.")

    def source_of_key(self, role: str) -> str:
        """Where the user gave an account's credential, for a message."""
        if role in self.key_commands:
            return f"the key from {KEY_COMMAND_OPTIONS[role]}"
        if role in self.logins:
            return f"the token for {LOGIN_VARIABLES[role]}"
        return KEY_VARIABLES[role] if role in self.keys else "the credential"

    def allows(self, effect: str) -> bool:
        """Whether the run may cause this effect. On troth's own mock it may cause any."""
        return not self.is_deployment or effect == "read" or effect in self.allow

    def excludes(self, operation: Operation) -> bool:
        """Whether `--exclude` names the operation."""
        return _names_operation(self.exclude, operation)

    def includes(self, operation: Operation) -> bool:
        """Whether `--include` names the operation."""
        return _names_operation(self.include, operation)

    def bodies_for(self, spec: Spec) -> dict[str, Json]:
        """By the operation's id. A user may also name one as `METHOD /path`."""
        names = {
            name: each.id
            for each in spec.operations.values()
            for name in (each.id, f"{each.method} {each.path}")
        }
        return {names[name]: body for name, body in self.bodies.items() if name in names}

    @property
    def is_deployment(self) -> bool:
        """Whether the server is anything but a mock that the run itself started."""
        return self.url is not None

    @property
    def throwaway(self) -> bool:
        """Whether the server's data may be lost: it is troth's own mock, or is `--disposable`."""
        return not self.is_deployment or self.disposable


def _names_operation(patterns: Iterable[str], operation: Operation) -> bool:
    return matches(patterns, operation.id, operation.path, f"{operation.method} {operation.path}")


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
