"""The part of a run that sets the stage, through a staging hook, and records that it did."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Literal
from uuid import uuid4

from troth._gate.destinations import Destination
from troth._gate.gate import Gate
from troth._gate.needs import Skip, parse_needs
from troth._json import Json
from troth.history import ControlEvent
from troth.history._record import Task


class ControlCalls:
    def __init__(self, gate: Gate, destination: Destination, task: Task) -> None:
        self._gate = gate
        self._destination = destination
        self._task = task
        self.stagings: list[ControlEvent] = []
        self._restore: dict[str, dict[str, Json]] = {}  # the settings to put back, by account

    def can(self, needs: str | Iterable[str]) -> bool:
        """Whether the run has all of these needs, which are written as for `Contract.scenario`."""
        return not self._gate.capabilities.gaps(parse_needs(needs))

    def need(self, needs: str | Iterable[str]) -> None:
        """End the scenario here, without blame, unless the run has all of these needs."""
        if gaps := self._gate.capabilities.gaps(parse_needs(needs)):
            raise Skip(*gaps)

    def advance(self, seconds: float) -> None:
        """Move the deployment's clock, over a span too long to wait for."""
        self.need("clock")
        self._destination.clock_advance_sent += seconds
        self._stage("clock", "", "POST", "/clock", {"seconds": seconds})
        self._destination.clock_advance += seconds

    def view(self, account: str = "test") -> dict[str, Json]:
        """An account's settings and balances, as the staging hook shows them now."""
        self.need("accounts")
        return self._stage("view", account, "GET", f"/accounts/{account}").shown

    def stage(self, account: str = "test", /, **settings: Json) -> dict[str, Json]:
        """Change an account's settings. In the shared world they are put back afterwards."""
        self.need(f"setting:{name}" for name in settings)
        if not self._gate.capabilities.worlds:
            before = self.view(account)
            self._restore[account] = {n: before.get(n) for n in settings} | self._restore.get(account, {})
        return self._stage("stage", account, "PATCH", f"/accounts/{account}", settings).shown

    def add_account(self, **settings: Json) -> tuple[str, str]:
        """Open a fresh account, and return its name and its key."""
        self.need(["accounts", *(f"setting:{name}" for name in settings)])
        name = f"troth{uuid4().hex[:10]}"
        return name, self._stage("account", name, "POST", "/accounts", settings).shown["key"]

    def add_key(self, account: str = "test", revoked: bool = False) -> str:
        """Have one more key issued for an account, and return its alias."""
        self.need("keys")
        key: str = self._stage(
            "key", account, "POST", f"/accounts/{account}/keys", {"revoked": revoked}
        ).shown["key"]
        return key

    def _need_faults(self, faults: str | None) -> None:
        if faults:
            self.need(f"fault:{name.partition('=')[0]}" for name in faults.split(","))

    def _put_settings_back(self) -> None:
        for account, settings in self._restore.items():
            with suppress(Skip):
                self._stage("stage", account, "PATCH", f"/accounts/{account}", settings)

    def _stage(
        self,
        action: Literal["view", "stage", "account", "key", "clock"],
        account: str,
        method: str,
        path: str,
        asked: dict[str, Json] | None = None,
    ) -> ControlEvent:
        destination = self._destination
        started = self._destination.earliest()
        assert destination.control
        body = {"name": account, "settings": asked} if action == "account" else asked
        staged = ControlEvent(
            action=action, account=account, asked=asked or {}, started=started, ended=started
        )
        staged.world = destination.name
        staged.source = self._task.label
        staged.shrunk = self._task.shrunk
        try:
            answer = self._gate.control_client.ask(destination.control, method, path, body)
        finally:  # one that failed may have taken effect all the same
            staged.ended = destination.latest()
            self.stagings.append(staged)
            destination.settle()
        staged.shown = answer.get("settings", staged.asked.copy() if action == "account" else {})
        if action in ("account", "key"):
            alias = destination.recorder.redactor.add(str(answer.get("key")))
            destination.accounts[alias] = account
            staged.shown = staged.shown | {"key": alias}
        return staged
