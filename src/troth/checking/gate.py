"""The one way out. Every request is allowed, paid for and recorded here."""

import asyncio
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from urllib.parse import quote

from troth._gate.calls import Bogus, Call, schemes_for, with_bogus, with_credential
from troth._gate.control_client import Staging
from troth._gate.destinations import Site
from troth._gate.limits import Budget, Pulse
from troth._gate.needs import Means, Unmet
from troth._gate.settings import PHONE, origin_of
from troth._gate.transport import Transport
from troth.checking._contract import Contract
from troth.history import Exchange
from troth.history._exchange import Credential
from troth.history._record import Gap
from troth.history.aliases import PREFIX
from troth.spec import Request, Spec
from troth.spec._wire.requests import read_request

CLEAN_UP_SECONDS = 10

_IN_URLS = "%/:?&=+,;@[]!$'()*"


@dataclass
class Gate:
    spec: Spec
    contract: Contract
    means: Means
    transport: Transport
    staging: Staging
    budget: Budget
    pulse: Pulse

    def effects(self, call: Call) -> frozenset[str]:
        return self.contract.effects_of(call.operation) if call.operation else frozenset({"read"})

    def admit(self, site: Site, calls: Sequence[Call], owned: Collection[str]) -> None:
        """Raise unless all the calls may be sent, and reserve what they may spend."""
        for call in calls:
            if gaps := self._objections(site, call, owned):
                raise Unmet(*gaps)
        spending = sum("spend" in self.effects(call) for call in calls)
        if spending and not self.budget.reserve(spending):
            raise Unmet(Gap("a larger budget", "--budget", "N"))

    def send(self, site: Site, calls: Sequence[Call], cleaning: bool = False) -> list[Exchange]:
        """Send admitted calls at once."""
        raws = [self.outgoing(site, call) for call in calls]
        left = CLEAN_UP_SECONDS if cleaning else self.pulse.left
        limits = [self.patience(call) for call in calls]

        async def burst() -> None:
            start = asyncio.Barrier(len(raws)) if len(raws) > 1 else None
            sending = zip(raws, limits, strict=True)
            await asyncio.gather(
                *(self.transport.send(r, min(s, left), site.latest, start) for r, s in sending)
            )

        self.transport.background.run(burst())
        for raw, limit in zip(raws, limits, strict=True):
            if raw.failure == "timeout" and left < limit:
                raw.failure = "abandoned"  # the server's time was not up, ours was
            self.pulse.note(raw)
        return [self.record(site, call, raw) for call, raw in zip(calls, raws, strict=True)]

    def patience(self, call: Call) -> float:
        usual = self.contract.longest_reply(call.operation) if call.operation else 20
        return call.timeout or self.means.settings.timeout or usual

    def outgoing(self, site: Site, call: Call) -> Exchange:
        """The request as it will travel, secrets and all."""
        reveal, own = site.recorder.aliases.reveal_text, call.request
        body = site.recorder.aliases.reveal(own.body)
        headers = self._users_headers(site, call) | {name: reveal(text) for name, text in own.headers.items()}
        # A secret that a reply gave as an id may hold what a request line cannot.
        path, query = (quote(reveal(t), _IN_URLS) if PREFIX in t else t for t in (own.path, own.query))
        request = Request(own.method, path, query, headers, body)
        by_scheme = {name: reveal(key) for name, key in site.by_scheme.items() if call.key == "key"}
        alias = site.keys.get(call.key, call.key) if isinstance(call.key, str) else ""
        key = "" if call.key == "key" and call.key not in site.keys else reveal(alias)
        schemes = schemes_for(self.spec, call.operation, by_scheme, key)
        credential: Credential = "offered" if call.key else "none"
        if isinstance(call.key, Bogus):
            request, credential = with_bogus(request, schemes, call.key, self.contract.key_prefix), "bogus"
        elif key and not self._foreign(site, call):
            request = with_credential(request, schemes, by_scheme, key)
        url = (call.origin or site.url) + request.path + (f"?{request.query}" if request.query else "")
        started, account = site.earliest(), site.accounts.get(alias)
        return Exchange(
            url=url, request=request, started=started, ended=started, credential=credential, account=account
        )

    def record(self, site: Site, call: Call, raw: Exchange) -> Exchange:
        exchange = site.recorder.record(raw, routed=call.operation is not None)
        # There is no telling which of the user's own headers are secret.
        private = {name for name in self._users_headers(site, call) if name not in call.request.headers}
        headers = exchange.request.headers
        kept = {n: v if n not in private or PREFIX in v else PREFIX + "header" for n, v in headers.items()}
        exchange.request, exchange.world = replace(exchange.request, headers=kept), site.name
        if exchange.credential == "offered" and isinstance(call.key, str):
            exchange.caller = site.keys.get(call.key, exchange.caller)
        return exchange

    def _objections(self, site: Site, call: Call, owned: Collection[str]) -> list[Gap]:
        settings, operation, effects = self.means.settings, call.operation, self.effects(call)
        if self._foreign(site, call):
            if origin_of(call.origin) not in map(origin_of, settings.origins):
                return [
                    Gap(
                        f"leave to follow a URL on {call.origin}",
                        "--origin",
                        call.origin.replace("ws", "http", 1),
                    )
                ]
        elif operation is None and call.request.method != "GET":
            return [Gap("a request that belongs to no operation can only be a GET")]
        if operation is None:
            return []
        gaps = self.means.closed(operation, effects)
        keyless = isinstance(call.key, str) and call.key not in site.keys and not call.key.startswith(PREFIX)
        if (
            keyless
            and call.key in ("key", "other", "user_token")
            and (operation.secured or call.key != "key")
        ):
            gaps += self.means.gaps([f"key:{call.key}"])
        # A value such as `..` or an empty one may lead to another operation, with other effects.
        found = self.spec.router.find(call.request.method, call.request.path)
        if gaps or not found or found[0] is not operation:
            return gaps or [Gap(f"a value in the path would lead away from {operation.id}")]
        if settings.url is None:
            return []
        if "dial" in effects and self.means.values[PHONE].encode() not in call.request.body:
            return [Gap("only the user's own number is dialled")]
        if "delete" in effects:
            named = read_request(self.spec, operation, call.request, found[1]).path.values()
            if not any(str(value) in owned for value in named):
                return [Gap(f"a run deletes only what it made, and {operation.id} would not")]
        return []

    def _foreign(self, site: Site, call: Call) -> bool:
        return bool(call.origin) and origin_of(call.origin) != origin_of(site.url)

    def _users_headers(self, site: Site, call: Call) -> dict[str, str]:
        """Those given with -H. One that holds a credential speaks for the first account only."""
        places = {
            "cookie" if s.where == "cookie" else s.parameter.lower() for s in self.spec.schemes.values()
        }
        given = {name.lower(): value for name, value in self.means.settings.headers.items()}
        if self._foreign(site, call):
            return {}
        return {name: value for name, value in given.items() if call.key == "key" or name not in places}
