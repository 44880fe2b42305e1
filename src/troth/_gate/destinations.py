"""Where traffic goes: the deployment as it is, or a world that the run has made there."""

import threading
import time
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

from troth._gate.login import Login, Token
from troth._gate.provenance import SeenIdentifiers
from troth._gate.settings import Settings
from troth._gate.transport import now
from troth.history._recorder import Recorder
from troth.history._redaction import Redactor
from troth.spec import Request, Spec

ACCOUNTS = {"key": "test", "other": "other"}  # by role, as a staging hook names them


def credentials(spec: Spec, settings: Settings) -> tuple[dict[str, str], dict[str, str]]:
    """The user's keys by role, and the first account's by scheme. A header given with -H may be either."""
    sample = Request("GET", "/", headers={name.lower(): value for name, value in settings.headers.items()})
    in_headers = {name: scheme.credential(sample) for name, scheme in spec.schemes.items()}
    by_scheme = {name: key for name, key in in_headers.items() if key} | dict(settings.auth)
    keys = dict(settings.keys)
    if by_scheme:
        keys.setdefault("key", next(iter(by_scheme.values())))
    return keys, by_scheme


class Destination:
    def __init__(
        self,
        name: str,
        url: str,
        control: str | None,
        recorder: Recorder,
        keys: Mapping[str, str],
        by_scheme: Mapping[str, str],
    ) -> None:
        self.name = name
        self.url = url.rstrip("/")
        self.control = control
        self.recorder = recorder
        redactor = recorder.redactor
        self.keys = {role: redactor.add(key, role) for role, key in keys.items()}
        self.by_scheme = {scheme: redactor.add(key) for scheme, key in by_scheme.items()}
        for key in [*keys.values(), *by_scheme.values()]:
            _hide_password(redactor, key)
        self.accounts = {self.keys[role]: name for role, name in ACCOUNTS.items() if role in keys}
        self.rate_limiters: dict[str, RateLimiter] = defaultdict(RateLimiter)  # by key
        self.logins: dict[str, Login] = {}  # by role
        self.seen_ids = SeenIdentifiers()
        # While the clock is being moved, an exchange starts on the old time and ends on the new.
        self.clock_advance = 0.0
        self.clock_advance_sent = 0.0
        # On another host: how far our clock is behind the run's, give or take the doubt.
        self.offset = 0.0
        self.clock_uncertainty = 0.0

    def follow(self, logins: Mapping[str, Login]) -> None:
        """A renewed key keeps its alias, so the history shows one caller throughout."""
        self.logins = dict(logins)
        for role, login in logins.items():
            login.on_renewal = partial(self._hide_token, self.keys[role])
            login.on_renewal(login.token)

    def _hide_token(self, alias: str, token: Token) -> None:
        self.recorder.redactor.renew(alias, token.key)
        self.recorder.redactor.conceal(token.refresh_token)

    def login_for(self, key: object) -> Login | None:
        """The login behind a role, or behind the alias of its key."""
        return next((login for role, login in self.logins.items() if key in (role, self.keys[role])), None)

    def earliest(self) -> float:
        return now() + self.offset - self.clock_uncertainty + self.clock_advance

    def latest(self) -> float:
        return now() + self.offset + self.clock_uncertainty + self.clock_advance_sent

    def settle(self) -> None:
        """Wait until what comes next is surely later than what came before."""
        if self.clock_uncertainty:
            time.sleep(2 * self.clock_uncertainty)


@dataclass
class Turn:
    """A place in a rate limit's window, or the time until there is one."""

    wait: float = 0
    ended: float = float("inf")  # set once the calls have been answered


class RateLimiter:
    """When one key may next be used, so that a rate limit is planned around and not run into."""

    def __init__(self) -> None:
        self.blocked_until = 0.0
        self._turns: list[Turn] = []  # one for each call in the window
        self._lock = threading.Lock()

    def take(self, moment: float, rate: tuple[int, float] | None, calls: int, retry: bool) -> Turn:
        """A turn for these calls. If it has a `wait`, nothing was taken, and the caller asks again."""
        with self._lock:
            wait = self.blocked_until - moment
            if rate:
                wait = max(wait, self._wait_for_room(moment, *rate, calls))
            if retry and wait > 0:
                return Turn(wait=wait)
            turn = Turn()
            if rate:
                self._turns += [turn] * calls
            return turn

    def _wait_for_room(self, moment: float, limit: int, window: float, calls: int) -> float:
        current = (turn for turn in self._turns if turn.ended + window > moment)
        self._turns = sorted(current, key=lambda turn: turn.ended)
        excess = len(self._turns) + calls - limit
        if not 0 < excess <= len(self._turns):
            return 0
        # A call that is still under way counts as if it ended now.
        return min(self._turns[excess - 1].ended - moment, 0) + window


def _hide_password(redactor: Redactor, key: str) -> None:
    if ":" in key:
        redactor.conceal(key.partition(":")[2])
