"""The part of a run that sets the stage, through a staging hook, and records that it did."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Literal
from uuid import uuid4

from troth._gate.destinations import Site
from troth._gate.needs import Unmet, parse_needs
from troth._json import Json
from troth.checking.gate import Gate
from troth.history import Staged


class Stagehand:
    def __init__(self, gate: Gate, site: Site, source: str) -> None:
        self._gate, self._site, self._source = gate, site, source
        self.stagings: list[Staged] = []
        self._restore: dict[str, dict[str, Json]] = {}  # the settings to put back, by account

    def can(self, needs: str | Iterable[str]) -> bool:
        return not self._gate.means.gaps(parse_needs(needs))

    def need(self, needs: str | Iterable[str]) -> None:
        if gaps := self._gate.means.gaps(parse_needs(needs)):
            raise Unmet(*gaps)

    def advance(self, seconds: float) -> None:
        """Move the deployment's clock, over a span too long to wait for."""
        self.need("clock")
        self._site.moving += seconds
        self._stage("clock", "", "POST", "/clock", {"seconds": seconds})
        self._site.moved += seconds

    def view(self, account: str = "test") -> dict[str, Json]:
        """An account's settings and balances, as the staging hook shows them now."""
        self.need("accounts")
        return self._stage("view", account, "GET", f"/accounts/{account}").shown

    def stage(self, account: str = "test", /, **settings: Json) -> dict[str, Json]:
        """Change an account's settings. In the shared world they are put back afterwards."""
        self.need(f"setting:{name}" for name in settings)
        if not self._gate.means.worlds:
            before = self.view(account)
            self._restore[account] = {n: before.get(n) for n in settings} | self._restore.get(account, {})
        return self._stage("stage", account, "PATCH", f"/accounts/{account}", settings).shown

    def add_account(self, **settings: Json) -> tuple[str, str]:
        """Open a fresh account, and return its name and its key."""
        self.need(["accounts", *(f"setting:{name}" for name in settings)])
        name = f"troth{uuid4().hex[:10]}"
        return name, self._stage("account", name, "POST", "/accounts", settings).shown["key"]

    def add_key(self, account: str = "test", revoked: bool = False) -> str:
        self.need("keys")
        key: str = self._stage(
            "key", account, "POST", f"/accounts/{account}/keys", {"revoked": revoked}
        ).shown["key"]
        return key

    def _need_faults(self, faults: str | None) -> None:
        self.need(f"fault:{name.partition('=')[0]}" for name in (faults.split(",") if faults else ()))

    def _put_settings_back(self) -> None:
        for account, settings in self._restore.items():
            with suppress(Unmet):
                self._stage("stage", account, "PATCH", f"/accounts/{account}", settings)

    def _stage(
        self,
        action: Literal["view", "stage", "account", "key", "clock"],
        account: str,
        method: str,
        path: str,
        asked: dict[str, Json] | None = None,
    ) -> Staged:
        site, started = self._site, self._site.earliest()
        assert site.control
        body = {"name": account, "settings": asked} if action == "account" else asked
        staged = Staged(action=action, account=account, asked=asked or {}, started=started, ended=started)
        staged.world, staged.source = site.name, self._source
        try:
            answer = self._gate.staging.ask(site.control, method, path, body)
        finally:  # one that failed may have taken effect all the same
            staged.ended = site.latest()
            self.stagings.append(staged)
            site.settle()
        staged.shown = answer.get("settings", staged.asked.copy() if action == "account" else {})
        if action in ("account", "key"):
            alias = site.recorder.aliases.add(str(answer.get("key")))
            site.accounts[alias], staged.shown = account, staged.shown | {"key": alias}
        return staged
