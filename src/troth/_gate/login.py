"""Keys that a run gets for itself, from OAuth2 or the user's command, and gets again when they expire."""

import base64
import math
import subprocess
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from urllib.parse import quote_plus, urlencode, urljoin

from troth._errors import TrothError, printable
from troth._gate.calls import PlannedCall
from troth._gate.settings import KEY_COMMAND_OPTIONS, LOGIN_VARIABLES, Settings, origin_of
from troth._gate.transport import Transport, now
from troth._json import shorten
from troth.history import Exchange
from troth.spec import Access, Request, Spec, media
from troth.spec._security import Flow

SECONDS = 60  # for one login
USABLE_SHARE = 0.8  # of a token's lifetime, so that none expires on its way
_FLOWS = ("clientCredentials", "password")


@dataclass(frozen=True)
class Token:
    key: str
    renew_at: float = math.inf
    refresh_token: str = ""  # which is never used, and must be hidden all the same


class Login:
    """One account's current key. All the threads of a run share it, and one renewal serves them all."""

    def __init__(self, log_in: Callable[[], Token]) -> None:
        self._log_in = log_in
        self._lock = threading.Lock()
        self._has_worked = False
        self.token = log_in()
        self.on_renewal: Callable[[Token], None] = lambda token: None
        # Operations that refused a fresh key too, so that their 401 says nothing about the key.
        self.always_refusing: set[str] = set()
        # A read that the key was good for. Sent again, it shows whether a 403 is about the key.
        self.known_read: PlannedCall | None = None

    def current(self) -> Token:
        """The token to send now."""
        token = self.token
        if now() > token.renew_at:
            self._has_worked = True
            self.renew(token)
        return self.token

    def note_accepted(self, token: Token) -> None:
        if token is self.token:
            self._has_worked = True

    def renew(self, stale: Token) -> bool:
        """Whether there is a newer token than this one. One that never worked is not worth replacing."""
        with self._lock:
            if stale is self.token and self._has_worked:
                self._has_worked = False
                try:
                    fresh = self._log_in()
                except TrothError:
                    fresh = None  # the refusals that follow end the run without a result
                if fresh is None:
                    self.token = Token(stale.key)
                    return False
                self.on_renewal(fresh)
                self.token = fresh
            return self.token is not stale


def log_in(spec: Spec, settings: Settings, transport: Transport) -> dict[str, Login]:
    """The logins that the settings ask for, by role. Raises if one fails."""
    if not settings.url:
        return {}
    ways: dict[str, Callable[[], Token]] = {}
    for role, account in settings.logins.items():
        ways[role] = _OAuth(spec, settings, transport, LOGIN_VARIABLES[role], account).log_in
    for role, command in settings.key_commands.items():
        ways[role] = partial(run_key_command, command, KEY_COMMAND_OPTIONS[role])
    return {role: Login(way) for role, way in ways.items()}


def access_for(settings: Settings, document: str = "") -> Access:
    """How to download a document. One on the deployment's own origin may need its credentials."""
    key = settings.keys.get("key") or next(iter(settings.auth.values()), None)
    is_home = bool(settings.url) and document.startswith(urljoin(settings.url or "", "/"))
    if is_home and (command := settings.key_commands.get("key")):
        key = run_key_command(command, KEY_COMMAND_OPTIONS["key"]).key
    return Access(settings.url, settings.headers, key, settings.ca, settings.cert, settings.cert_key)


def run_key_command(command: str, option: str) -> Token:
    """Run the user's command in a shell. What it says on stderr goes straight to the user."""
    try:
        done = subprocess.run(
            command, shell=True, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, timeout=SECONDS
        )
    except subprocess.TimeoutExpired:
        raise TrothError(f"{option} did not finish within {SECONDS} s.") from None
    if done.returncode:
        raise TrothError(f"{option} ended with status {done.returncode}.")
    key = done.stdout.decode("utf-8-sig", errors="replace").strip()
    if not key or not key.isprintable():
        raise TrothError(f"{option} must print the key on one line, and nothing else.")
    return Token(key)


class _OAuth:
    """The client-credentials or password flow of RFC 6749, as the document declares it."""

    def __init__(
        self, spec: Spec, settings: Settings, transport: Transport, variable: str, account: str
    ) -> None:
        self._settings = settings
        self._transport = transport
        self._variable = variable
        self._name, _, self._secret = account.partition(":")
        self._attempts = [
            (self._token_url(flow), form, in_header)
            for flow in _flows_of(spec, settings, variable)
            for form, in_header in self._forms(flow)
        ]

    def log_in(self) -> Token:
        """Try each way that the standard allows, and keep to the one that works."""
        refusals = []
        for attempt in self._attempts:
            started = now()
            reply = self._ask(*attempt)
            if reply.ok:
                self._attempts = [attempt]
                return self._token_in(reply, started)
            refusals.append(reply)
        code = refusals[0].get("error")
        reason = (
            f" ({printable(shorten(code.replace(self._secret, '...'), 60))})" if isinstance(code, str) else ""
        )
        raise TrothError(
            f"{_shown(refusals[0].url)} refused {self._variable}: status {refusals[0].status}{reason}."
        )

    def _forms(self, flow: Flow) -> list[tuple[dict[str, str], bool]]:
        """Each form to try, and whether the name and the secret go in a Basic header with it."""
        scopes = [{"scope": " ".join(flow.scopes)}, {}] if flow.scopes else [{}]
        if flow.name == "password":
            form = {"grant_type": "password", "username": self._name, "password": self._secret}
            return [(form | scope, False) for scope in scopes]
        form = {"grant_type": "client_credentials"}
        client = {"client_id": self._name, "client_secret": self._secret}
        return [way for scope in scopes for way in ((form | scope, True), (form | client | scope, False))]

    def _token_url(self, flow: Flow) -> str:
        """The secret goes to the deployment, or where the user says. No document can send it elsewhere."""
        base = self._settings.url or ""
        if self._settings.token_url:
            return self._settings.token_url
        try:
            url = urljoin(base.rstrip("/") + "/", flow.token_url)
            is_home = bool(flow.token_url) and origin_of(url) == origin_of(base)
        except ValueError:
            is_home = False
        if not is_home:
            raise TrothError(
                f"The document's token URL, {printable(flow.token_url)!r}, is not on the origin of --url. "
                f"Say where {self._variable} may be sent with --token-url."
            )
        return url

    def _ask(self, url: str, form: dict[str, str], in_header: bool) -> Exchange:
        headers = {"content-type": media.FORM, "accept": media.JSON}
        if origin_of(url) == origin_of(self._settings.url or ""):
            given = {name.lower(): value for name, value in self._settings.headers.items()}
            headers = {name: value for name, value in given.items() if name != "authorization"} | headers
        if in_header:
            pair = f"{quote_plus(self._name)}:{quote_plus(self._secret)}"
            headers["authorization"] = "Basic " + base64.b64encode(pair.encode()).decode()
        request = Request("POST", "", headers=headers, body=urlencode(form).encode())
        exchange = Exchange(url=url, request=request, started=0, ended=0)
        cause = self._transport.background.run(self._transport.send(exchange, SECONDS, now))
        if exchange.failure:
            raise TrothError(f"Cannot log in at {_shown(url)}: {cause or exchange.failure}.")
        return exchange

    def _token_in(self, reply: Exchange, started: float) -> Token:
        key = reply.get("access_token")
        if not isinstance(key, str) or not key or not key.isprintable():
            raise TrothError(f"{_shown(reply.url)} took {self._variable}, but its reply has no access_token.")
        try:
            lifetime = float(reply.get("expires_in"))
        except (TypeError, ValueError):
            lifetime = 0
        renew_at = started + USABLE_SHARE * lifetime if lifetime > 0 else math.inf
        return Token(key, renew_at, str(reply.get("refresh_token") or ""))


def _shown(token_url: str) -> str:
    """Its query may hold a key."""
    return token_url.partition("?")[0]


def _flows_of(spec: Spec, settings: Settings, variable: str) -> list[Flow]:
    declared = [flow for scheme in spec.schemes.values() for flow in scheme.flows]
    flows = [flow for name in _FLOWS for flow in dict.fromkeys(declared) if flow.name == name]
    if flows:
        return flows
    if settings.token_url:  # the document says only "bearer", or uses OpenID Connect
        return [Flow(name, settings.token_url, "", "", ()) for name in _FLOWS]
    raise TrothError(
        f"{variable} is set, but the document declares no OAuth2 client-credentials or password flow. "
        "Name the token route with --token-url, or log in with --key-command."
    )
