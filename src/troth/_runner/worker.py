"""Performing one task: in a world of its own where the deployment offers worlds, else in the shared one."""

import traceback
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Protocol
from urllib.parse import urlsplit

from troth._errors import TrothError, unknown
from troth._gate.control_client import PATH, Staging, control_url
from troth._gate.destinations import Site, credentials, hide_headers
from troth._gate.limits import Budget, Pulse
from troth._gate.needs import Means, Unmet
from troth._gate.settings import Settings, client_tls, secrets_among
from troth._gate.transport import Transport
from troth._generation import walks
from troth._json import Json
from troth._registry import Api
from troth.checking._contract import Contract
from troth.checking.fuzzing import fuzz
from troth.checking.gate import Gate
from troth.checking.preflight import reach
from troth.checking.run import Run
from troth.history import Exchange, Staged
from troth.history._record import Gap, Outcome, Task
from troth.history.aliases import Aliases
from troth.history.recorder import Recorder
from troth.spec import Spec

SHARED = "shared"  # the name of the deployment's own world


@dataclass
class Traffic:
    """What came of a task."""

    outcome: Outcome
    exchanges: list[Exchange] = field(default_factory=list)
    stagings: list[Staged] = field(default_factory=list)


class Crew(Protocol):
    """Whoever performs tasks. `perform` is called from `lanes` threads at once."""

    lanes: int

    @property
    def lost(self) -> Sequence[str]:
        """The workers that have died, and taken their traffic with them."""

    def perform(self, task: Task) -> Traffic: ...

    def stop(self, why: str) -> None:
        """Send nothing more, but for cleaning up."""

    def abandon(self) -> None:
        """Wait no longer for the replies that are still due."""


def lanes_for(settings: Settings) -> int:
    """Tasks that one worker performs at once. They mostly wait, and our own mock need not be spared."""
    return 8 if settings.url else 16


class Worker:
    """The crew in this process. With no URL in the settings, `url` is that of the run's own mock."""

    lost = ()

    def __init__(
        self, spec: Spec, contract: Contract, settings: Settings, url: str, budget: Budget, salt: bytes
    ) -> None:
        self._spec, self._contract, self._settings = spec, contract, settings
        self.lanes = lanes_for(settings)
        self._url, self._salt = url.rstrip("/"), salt
        control = settings.control if settings.url else url
        self._control = control_url(control) if control else None
        transport = Transport(client_tls(settings.ca, settings.cert, settings.cert_key))
        staging = Staging(transport, settings.control_token)
        try:
            hook = staging.describe(self._control) if self._control else None
        except TrothError:
            transport.close()
            raise
        keys, by_scheme = credentials(spec, settings)
        self.shared = self._site(SHARED, url, self._control, keys, by_scheme)
        self.means = Means(settings, hook, keys)
        self.pulse = Pulse(settings.max_time)
        self.gate = Gate(spec, contract, self.means, transport, staging, budget, self.pulse)
        if self.means.worlds:
            self._learn_roles()

    def perform(self, task: Task) -> Traffic:
        traffic = Traffic(Outcome(task))
        try:
            self.pulse.check()
            with self._world(task) as site:
                self._play(task, Run(self.gate, site, task.label, task.seed), traffic)
        except Unmet as unmet:
            traffic.outcome.gaps = unmet.gaps
        return traffic

    def stop(self, why: str) -> None:
        self.pulse.stop(why)

    def abandon(self) -> None:
        self.gate.transport.abandon()

    def close(self) -> None:
        self.gate.transport.close()

    def _play(self, task: Task, run: Run, traffic: Traffic) -> None:
        traffic.exchanges, traffic.stagings = run.exchanges, run.stagings
        try:
            if task.kind == "probe":
                self._contract.probe(run, task.name)
            elif task.kind == "generated":
                fuzz(run, self.gate, task)
            elif task.kind == "walk":
                walks.play(run, self._contract, task.steps)
            elif scenario := self._contract.scenarios.get(task.name):
                run.need(scenario.needs)
                scenario.play(run)
            else:
                raise unknown("scenario", task.name, self._contract.scenarios)
        except Unmet:
            raise
        except Exception:
            # A scenario reads replies without doubting them, so one that is not as promised can trip it.
            odd = [each for each in run.exchanges if each.malformed or each.failure]
            if odd := odd or [each for each in run.exchanges[-1:] if not each.ok]:
                traffic.outcome.gaps = [Gap(f"{task.label} could not go on after {odd[-1]}")]
            else:
                traffic.outcome.error = f"In {task.label}:\n{traceback.format_exc(limit=-3)}"
        finally:
            traffic.outcome.left = run.finish()

    @contextmanager
    def _world(self, task: Task) -> Iterator[Site]:
        if not self.means.worlds:
            yield self.shared
            return
        assert self._control
        asked: dict[str, Json] = {"seed": zlib.crc32(f"{task.seed} {task.label}".encode())}
        if task.kind == "generated" and not self._settings.url:
            asked["pace"] = "instant"  # its requests go one by one, and none is about timing
        asked |= {"variants": list(self._settings.variants)} if self._settings.variants else {}
        made = self.gate.staging.ask(self._control, "POST", "/worlds", asked)
        try:
            path, keys = str(made.get("path", "")).rstrip("/"), made.get("keys", {})
            # The path must not turn the user's URL into one with another host.
            if not (path + "/").startswith("/") or not isinstance(keys, dict):
                raise Unmet("the staging hook made a world that cannot be used")
            root = self._control.removesuffix(PATH) + path
            url = urlsplit(self._url)._replace(path=urlsplit(root).path).geturl()
            yield self._site(task.label, url, root + PATH, keys, {})
        finally:
            with suppress(Unmet):
                self.gate.staging.ask(self._control, "DELETE", f"/worlds/{made.get('id')}")

    def _learn_roles(self) -> None:
        try:
            with self._world(Task("probe", "roles")) as site:
                self.means.roles = list(site.keys)
        except Unmet as unmet:
            self.close()
            raise TrothError(f"Cannot make a world: {unmet}") from None

    def _site(
        self, name: str, url: str, control: str | None, keys: dict[str, str], by_scheme: dict[str, str]
    ) -> Site:
        aliases = Aliases(self._contract.secret_fields, self._salt)
        site = Site(name, url, control, Recorder(self._spec, aliases), keys, by_scheme)
        hide_headers(aliases, self._settings.headers)
        for secret in secrets_among(self._settings.values).values():
            aliases.conceal(secret)
        return site


@contextmanager
def local_worker(api: Api, settings: Settings, budget: Budget, salt: bytes) -> Iterator[Worker]:
    with ExitStack() as stack:
        if url := settings.url:
            reach(url, settings)
        else:
            from troth.testing import Server

            server = stack.enter_context(Server(api, mock=api.mock_to_check))
            url = stack.enter_context(server.world(seed=settings.seed, pace="quick", frozen=False)).url
        yield stack.enter_context(closing(Worker(api.spec, api.contract, settings, url, budget, salt)))
