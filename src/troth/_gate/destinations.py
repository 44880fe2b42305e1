"""Where traffic goes: the deployment as it is, or a world that the run has made there."""

import threading
import time
from collections import defaultdict
from collections.abc import Mapping

from troth._gate.settings import Settings
from troth._gate.transport import now
from troth.history.aliases import SECRET_HEADER, Aliases
from troth.history.recorder import Recorder
from troth.spec import Request, Spec

ACCOUNTS = {"key": "test", "other": "other"}  # by role, as a staging hook names them


def credentials(spec: Spec, settings: Settings) -> tuple[dict[str, str], dict[str, str]]:
    """The user's keys by role, and the first account's by scheme. A header given with -H may be either."""
    sample = Request("GET", "/", headers={name.lower(): value for name, value in settings.headers.items()})
    in_headers = {name: scheme.credential(sample) for name, scheme in spec.schemes.items()}
    by_scheme = {name: key for name, key in in_headers.items() if key} | dict(settings.auth)
    first = dict(zip(["key"], by_scheme.values(), strict=False))
    return first | dict(settings.keys), by_scheme


class Site:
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
        aliases = recorder.aliases
        self.keys = {role: aliases.add(key, role) for role, key in keys.items()}
        self.by_scheme = {scheme: aliases.add(key) for scheme, key in by_scheme.items()}
        for key in [*keys.values(), *by_scheme.values()]:
            _hide_password(aliases, key)
        self.accounts = {self.keys[role]: name for role, name in ACCOUNTS.items() if role in keys}
        self.turns: dict[str, Turns] = defaultdict(Turns)  # by key
        # While the clock is being moved, an exchange starts on the old time and ends on the new.
        self.moved = 0.0
        self.moving = 0.0
        # On another host: how far our clock is behind the run's, give or take the doubt.
        self.offset = 0.0
        self.doubt = 0.0

    def earliest(self) -> float:
        return now() + self.offset - self.doubt + self.moved

    def latest(self) -> float:
        return now() + self.offset + self.doubt + self.moving

    def settle(self) -> None:
        """Wait until what comes next is surely later than what came before."""
        if self.doubt:
            time.sleep(2 * self.doubt)


class Turns:
    """When one key may next be used, so that a rate limit is planned around and not run into."""

    def __init__(self) -> None:
        self.blocked_until = 0.0
        self._calls: list[list[float]] = []  # the end of each, which is put right once it is known
        self._lock = threading.Lock()

    def take(
        self, moment: float, rate: tuple[int, float] | None, calls: int, patient: bool
    ) -> float | list[float]:
        """Either the seconds to wait, or a slot in which to note when these calls ended."""
        with self._lock:
            wait = self.blocked_until - moment
            if rate:
                self._calls = sorted(slot for slot in self._calls if slot[0] + rate[1] > moment)
                if 0 < (over := len(self._calls) + calls - rate[0]) <= len(self._calls):
                    wait = max(wait, min(self._calls[over - 1][0] - moment, 0) + rate[1])
            if patient and wait > 0:
                return wait
            slot = [float("inf")]
            self._calls += [slot] * calls if rate else []
            return slot


def hide_headers(aliases: Aliases, headers: Mapping[str, str]) -> None:
    """A server may echo what the user sends with -H."""
    for name, value in headers.items():
        if SECRET_HEADER.search(name):
            aliases.conceal(value.split()[-1] if value.strip() else "")


def _hide_password(aliases: Aliases, key: str) -> None:
    if ":" in key:
        aliases.conceal(key.partition(":")[2])
