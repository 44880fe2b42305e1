"""Performing one task: in a world of its own where the deployment offers worlds, else in the shared one."""

import traceback
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Protocol
from urllib.parse import urlsplit

from troth._errors import TrothError, unknown_name
from troth._gate.control_client import PATH, ControlClient, control_url
from troth._gate.destinations import Destination, credentials
from troth._gate.gate import Gate
from troth._gate.leftovers import Leftover, LeftoverStore
from troth._gate.limits import Deadline, Reserver
from troth._gate.login import log_in
from troth._gate.needs import Capabilities, Skip
from troth._gate.settings import EFFECTS, Settings, client_tls, keys_from_environment
from troth._gate.transport import Transport
from troth._generation import walks
from troth._generation.fuzzing import fuzz
from troth._generation.recipes import USERS_BODIES
from troth._json import Json
from troth._registry import Api, catalogue
from troth._runner.preflight import SHARED, reach
from troth.checking._contract import Contract
from troth.checking._run import Run
from troth.history import ControlEvent, Exchange
from troth.history._record import Outcome, SkipReason, Task
from troth.history._recorder import Recorder
from troth.history._redaction import Redactor
from troth.spec import Spec


@dataclass(frozen=True)
class RunState:
    """What all the workers of a run share."""

    budget: Reserver
    leftovers: LeftoverStore
    salt: bytes  # of the aliases, so that a secret has the same one everywhere


@dataclass
class Traffic:
    """What came of a task."""

    outcome: Outcome
    exchanges: list[Exchange] = field(default_factory=list)
    stagings: list[ControlEvent] = field(default_factory=list)


class Executor(Protocol):
    """Whoever performs tasks. `perform` is called from `concurrency` threads at once."""

    concurrency: int

    @property
    def lost(self) -> Sequence[str]:
        """The workers that have died, and taken their traffic with them."""

    def perform(self, task: Task) -> Traffic: ...

    def stop(self, why: str) -> None:
        """Send nothing more, but for cleaning up."""

    def abandon(self) -> None:
        """Wait no longer for the replies that are still due."""


def settings_for(api: Api, settings: Settings) -> Settings:
    """The settings with the keys of the credentials that an API declares. Raises for an unknown effect."""
    known = {*EFFECTS, *api.contract.own_effects}
    for effect in sorted(set(settings.allow) - known):
        # One file of options may serve several APIs.
        if not any(effect in other.contract.own_effects for other in catalogue().values()):
            raise unknown_name("effect", effect, known)
    return replace(settings, keys=keys_from_environment(api.contract.credentials) | dict(settings.keys))


def concurrency_for(settings: Settings) -> int:
    """Tasks that one worker performs at once. They mostly wait, and our own mock need not be spared."""
    return 8 if settings.url else 16


class Worker:
    """Performs tasks in this process. With no URL in the settings, `url` is that of the run's own mock."""

    lost = ()

    def __init__(self, spec: Spec, contract: Contract, settings: Settings, url: str, state: RunState) -> None:
        self._spec = spec
        self._contract = contract
        self._settings = settings
        self._url = url.rstrip("/")
        self._salt = state.salt
        self.concurrency = concurrency_for(settings)
        control = settings.control if settings.url else url
        self._control = control_url(control) if control else None
        transport = Transport(client_tls(settings.ca, settings.cert, settings.cert_key))
        control_client = ControlClient(transport, settings.control_token, keep_alive=not settings.url)
        try:
            hook = control_client.describe(self._control) if self._control else None
            logins = log_in(spec, settings, transport)
        except TrothError:
            transport.close()
            raise
        keys, by_scheme = credentials(spec, settings)
        keys |= {role: login.token.key for role, login in logins.items()}
        self.shared = self._destination(SHARED, url, self._control, keys, by_scheme)
        self.shared.follow(logins)
        self.capabilities = Capabilities(settings, contract, hook, keys)
        self.deadline = Deadline(settings.max_time)
        self.gate = Gate(
            spec,
            contract,
            self.capabilities,
            transport,
            control_client,
            state.budget,
            self.deadline,
            state.leftovers,
        )
        self.gate.learned[USERS_BODIES] = settings.bodies_for(spec)
        if self.capabilities.worlds:
            self._learn_roles()

    def perform(self, task: Task) -> Traffic:
        traffic = Traffic(Outcome(task))
        try:
            self.deadline.check()
            with self._world(task) as destination:
                self._play(task, Run(self.gate, self._contract, destination, task), traffic)
        except Skip as unmet:
            traffic.outcome.gaps = unmet.gaps
        return traffic

    def clear_up(self, leftovers: list[Leftover]) -> Traffic:
        """Remove what a dead worker or an earlier run left, even if this run's time is up."""
        task = Task("cleanup", "leftovers")
        run = Run(self.gate, self._contract, self.shared, task)
        return Traffic(Outcome(task, left=run.finish(leftovers)), run.exchanges)

    def stop(self, why: str) -> None:
        self.deadline.stop(why)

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
                fuzz(run, self.gate, self._contract, task)
            elif task.kind == "walk":
                walks.play(run, self._contract, task.steps)
            elif scenario := self._contract.scenarios.get(task.name):
                run.need(scenario.needs)
                scenario.play(run)
            else:
                raise unknown_name("scenario", task.name, self._contract.scenarios)
        except Skip:
            raise
        except Exception:
            # A scenario reads replies without doubting them, so one that is not as promised can trip it.
            odd = [each for each in run.exchanges if each.malformed or each.failure]
            odd = odd or [each for each in run.exchanges[-1:] if not each.ok]
            if odd:
                traffic.outcome.gaps = [SkipReason(f"{task.label} could not go on after {odd[-1]}")]
            else:
                traffic.outcome.error = f"In {task.label}:\n{traceback.format_exc(limit=-3)}"
        finally:
            traffic.outcome.left = run.finish()
            traffic.outcome.withheld = run.withheld

    @contextmanager
    def _world(self, task: Task) -> Iterator[Destination]:
        if not self.capabilities.worlds:
            yield self.shared
            return
        assert self._control
        asked: dict[str, Json] = {"seed": zlib.crc32(f"{task.seed} {task.label}".encode())}
        if task.kind == "generated" and not self._settings.url:
            asked["pace"] = "instant"  # its requests go one by one, and none is about timing
        if self._settings.variants:
            asked["variants"] = list(self._settings.variants)
        made = self.gate.control_client.ask(self._control, "POST", "/worlds", asked)
        try:
            path, keys = str(made.get("path", "")).rstrip("/"), made.get("keys", {})
            # The path must not turn the user's URL into one with another host.
            if not (path + "/").startswith("/") or not isinstance(keys, dict):
                raise Skip("the staging hook made a world that cannot be used")
            root = self._control.removesuffix(PATH) + path
            url = urlsplit(self._url)._replace(path=urlsplit(root).path).geturl()
            yield self._destination(task.label, url, root + PATH, keys, {})
        finally:
            with suppress(Skip):
                self.gate.control_client.ask(self._control, "DELETE", f"/worlds/{made.get('id')}")

    def _learn_roles(self) -> None:
        try:
            with self._world(Task("probe", "roles")) as destination:
                self.capabilities.roles = list(destination.keys)
        except Skip as unmet:
            self.close()
            raise TrothError(f"Cannot make a world: {unmet}") from None

    def _destination(
        self, name: str, url: str, control: str | None, keys: dict[str, str], by_scheme: dict[str, str]
    ) -> Destination:
        redactor = Redactor([*self._contract.secret_fields, *self._settings.secret_names], self._salt)
        destination = Destination(name, url, control, Recorder(self._spec, redactor), keys, by_scheme)
        redactor.add_headers(self._settings.headers)
        for account in self._settings.logins.values():
            redactor.conceal(account.partition(":")[2])
        destination.recorder.public_values(self._settings.values)  # which hides the others
        return destination


@contextmanager
def local_worker(api: Api, settings: Settings, state: RunState) -> Iterator[Worker]:
    with ExitStack() as stack:
        if url := settings.url:
            reach(url, settings)
        else:
            from troth._runner.own_mock import own_mock  # a check of a deployment need not load a server

            url = stack.enter_context(own_mock(api, settings.seed))
        yield stack.enter_context(closing(Worker(api.spec, api.contract, settings, url, state)))
