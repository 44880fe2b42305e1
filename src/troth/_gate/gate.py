"""The one way out. Every request is allowed, paid for and recorded here."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Protocol
from urllib.parse import quote, urlsplit

from troth._gate import policy
from troth._gate.calls import InvalidCredential, PlannedCall, schemes_for, with_bogus, with_credential
from troth._gate.control_client import ControlClient
from troth._gate.destinations import Destination
from troth._gate.effects import names_an_act
from troth._gate.identifiers import Inspection
from troth._gate.leftovers import LeftoverStore
from troth._gate.limits import Deadline, Reserver
from troth._gate.needs import Capabilities, Declarations, Skip, Withheld
from troth._gate.policy import Objection, Risk
from troth._gate.provenance import Provenance
from troth._gate.renewal import send_logged_in
from troth._gate.settings import Settings, origin_of
from troth._gate.transport import Transport
from troth.history import Exchange
from troth.history._allowance import BodyAllowance
from troth.history._exchange import Credential
from troth.history._record import SkipReason
from troth.history._redaction import PREFIX
from troth.spec import Operation, Request, Spec
from troth.spec._wire.requests import read_request

CLEAN_UP_SECONDS = 10
USUAL_PATIENCE = 20  # seconds for a reply that belongs to no operation

_IN_URLS = "%/:?&=+,;@[]!$'()*"


class Labels(Declarations, Protocol):
    """All that the gate asks of a contract."""

    @property
    def key_prefix(self) -> str: ...

    @property
    def follows_structure(self) -> bool: ...

    def effects_of(self, operation: Operation) -> frozenset[str]: ...

    def vouches_for(self, operation: Operation) -> bool: ...

    def longest_reply(self, operation: Operation) -> float: ...


@dataclass
class Gate:
    spec: Spec
    labels: Labels
    capabilities: Capabilities
    transport: Transport
    control_client: ControlClient
    budget: Reserver
    deadline: Deadline
    leftovers: LeftoverStore
    bodies: BodyAllowance = field(default_factory=BodyAllowance)
    learned: dict[str, object] = field(default_factory=dict)  # see `Run.learned`

    @property
    def settings(self) -> Settings:
        return self.capabilities.settings

    def effects(self, call: PlannedCall) -> frozenset[str]:
        return self.labels.effects_of(call.operation) if call.operation else call.effects

    def is_read(self, call: PlannedCall) -> bool:
        return self.effects(call) == {"read"}

    # Whether a request may leave.

    def admit(self, destination: Destination, calls: Sequence[PlannedCall], provenance: Provenance) -> None:
        """Raise unless all the calls may be sent, and reserve what they may spend."""
        for call in calls:
            if gaps := self.gaps(destination, call):
                raise Skip(*gaps)
            if call.operation and (reason := self.objection(destination, call, provenance)):
                raise Withheld(call.operation, reason)
        spending = sum("spend" in self.effects(call) for call in calls)
        if spending and not self.budget.reserve(spending):
            raise Skip(SkipReason("a larger budget", "--budget", "N"))

    def gaps(self, destination: Destination, call: PlannedCall) -> list[SkipReason]:
        """The permissions and the credentials that a call lacks."""
        operation, request = call.operation, call.request
        if operation is None:
            return self._gaps_of_url(destination, call)
        gaps = self.capabilities.closed(operation, self.effects(call))
        lacks_key = call.key in self.capabilities.key_variables and call.key not in destination.keys
        if lacks_key and (operation.secured or call.key != "key"):
            gaps += self.capabilities.gaps([f"key:{call.key}"])
        if gaps:
            return gaps
        # A value such as `..` or an empty one may lead to another operation, with other effects.
        found = self.spec.router.find(request.method, request.path, request.query)
        if not found or found[0] is not operation:
            return [SkipReason(f"a value in the path would lead away from {operation.id}")]
        for name in self.capabilities.confining_values(self.effects(call)):
            if self.settings.is_deployment and self.capabilities.values[name].encode() not in request.body:
                return [SkipReason(f"{operation.id} is sent only with the {name} that --set gives")]
        return []

    def objection(
        self, destination: Destination, call: PlannedCall, provenance: Provenance
    ) -> SkipReason | None:
        """Why a call cannot be shown to be harmless, if it cannot."""
        operation, is_read = call.operation, self.is_read(call)
        if operation is None or not self.settings.is_deployment or self.settings.includes(operation):
            return None
        # A label is its author's word for the author's own requests, and not for values that troth chose.
        is_trusted = self.labels.vouches_for(operation) and not (
            call.generated and self.labels.follows_structure
        )
        if is_trusted and "delete" not in self.effects(call):
            return None
        if not (request := self.inspect(destination, call)):
            return None
        found = [] if is_trusted else policy.address_objections(request, provenance, is_read)
        if self.capabilities.shares_data and not is_trusted:
            found += policy.value_objections(request, provenance, is_read, call.generated)
        if self.capabilities.shares_data and not is_read:
            names_ours = any(provenance.origin(each, request).is_safe for each in request.path)
            found += [] if is_trusted and names_ours else policy.objections(request, provenance)
        return strongest(found, operation, self.labels, self.settings)

    def inspect(self, destination: Destination, call: PlannedCall) -> Inspection | None:
        """A call with its real values, or None if it belongs to no operation."""
        request = _revealed(destination, call.request)
        found = self.spec.router.find(request.method, request.path, request.query)
        if call.operation is None or found is None:
            return None
        return Inspection(
            self.spec, call.operation, read_request(self.spec, call.operation, request, found[1])
        )

    def _gaps_of_url(self, destination: Destination, call: PlannedCall) -> list[SkipReason]:
        is_named = call.origin and origin_of(call.origin) in map(origin_of, self.settings.origins)
        if _is_foreign(destination, call) and not is_named:
            as_http = call.origin.replace("ws", "http", 1) if call.origin.startswith("ws") else call.origin
            return [SkipReason(f"permission to follow a URL on {call.origin}", "--origin", as_http)]
        if call.request.method != "GET":
            return [SkipReason("a request that belongs to no operation can only be a GET")]
        if self.capabilities.shares_data and names_an_act(call.request.path):
            return [SkipReason("a reply held a URL that belongs to no operation, and reads as a command")]
        return self.capabilities.gaps(call.effects)

    # Sending it.

    def send(
        self, destination: Destination, calls: Sequence[PlannedCall], cleaning: bool = False
    ) -> list[Exchange]:
        """Send admitted calls at once."""
        transmit = partial(self._transmit, destination, cleaning=cleaning)
        raws = (
            send_logged_in(destination, calls, transmit, self.is_read)
            if destination.logins
            else transmit(calls)
        )
        return [self.record(destination, call, raw) for call, raw in zip(calls, raws, strict=True)]

    def _transmit(
        self, destination: Destination, calls: Sequence[PlannedCall], cleaning: bool
    ) -> list[Exchange]:
        raws = [self.outgoing(destination, call) for call in calls]
        left = CLEAN_UP_SECONDS if cleaning else self.deadline.left
        limits = [self.patience(call) for call in calls]

        async def burst() -> None:
            start = asyncio.Barrier(len(raws)) if len(raws) > 1 else None
            sending = [
                self.transport.send(raw, min(limit, left), destination.latest, start)
                for raw, limit in zip(raws, limits, strict=True)
            ]
            await asyncio.gather(*sending)

        self.transport.background.run(burst())
        for raw, limit in zip(raws, limits, strict=True):
            if raw.failure == "timeout" and left < limit:
                raw.failure = "abandoned"  # the server's time was not up, ours was
            self.deadline.note(raw)
        return raws

    def patience(self, call: PlannedCall) -> float:
        usual = self.labels.longest_reply(call.operation) if call.operation else USUAL_PATIENCE
        return call.timeout or self.settings.timeout or usual

    def outgoing(self, destination: Destination, call: PlannedCall) -> Exchange:
        """The request as it will travel, secrets and all."""
        request = _revealed(destination, call.request)
        request.headers = {**self._users_headers(destination, call), **request.headers}
        alias = destination.keys.get(call.key, call.key) if isinstance(call.key, str) else ""
        request = self._with_key(destination, call, request, alias)
        query = f"?{request.query}" if request.query else ""
        started = destination.earliest()
        return Exchange(
            url=self._base_url(destination, call) + request.path + query,
            request=request,
            started=started,
            ended=started,
            credential=self._credential(call),
            account=destination.accounts.get(alias),
        )

    def record(self, destination: Destination, call: PlannedCall, raw: Exchange) -> Exchange:
        exchange = destination.recorder.record(raw, routed=call.operation is not None)
        # There is no telling which of the user's own headers are secret.
        headers = dict(exchange.request.headers)
        for name in self._users_headers(destination, call).keys() - call.request.headers.keys():
            if name in headers and PREFIX not in headers[name]:
                headers[name] = PREFIX + "header"
        exchange.request = replace(exchange.request, headers=headers)
        exchange.world = destination.name
        if exchange.credential == "offered" and isinstance(call.key, str):
            exchange.caller = destination.keys.get(call.key, exchange.caller)
        return exchange

    def _base_url(self, destination: Destination, call: PlannedCall) -> str:
        """An operation may have a base path of its own. The origin is always the user's."""
        if call.origin or call.operation is None:
            return call.origin or destination.url
        parts = urlsplit(destination.url)
        return parts._replace(path=self.spec.base_path_for(call.operation, parts.path)).geturl()

    def _with_key(self, destination: Destination, call: PlannedCall, request: Request, alias: str) -> Request:
        reveal = destination.recorder.redactor.reveal_text
        by_scheme: dict[str, str] = {}
        key = reveal(alias)
        if call.key == "key":
            by_scheme = {name: reveal(each) for name, each in destination.by_scheme.items()}
            key = key if "key" in destination.keys else ""
        schemes = schemes_for(self.spec, call.operation, by_scheme, key)
        if isinstance(call.key, InvalidCredential):
            return with_bogus(request, schemes, call.key, self.labels.key_prefix)
        if key and not _is_foreign(destination, call):
            return with_credential(request, schemes, by_scheme, key)
        return request

    def _credential(self, call: PlannedCall) -> Credential:
        if isinstance(call.key, str) and call.key:
            return "offered"
        if self.settings.cert and call.operation and call.operation.takes_certificate:
            return "unknown"  # the certificate may let it in
        return "bogus" if isinstance(call.key, InvalidCredential) else "none"

    def _users_headers(self, destination: Destination, call: PlannedCall) -> dict[str, str]:
        """Those given with -H. One that holds a credential speaks for the first account only."""
        if _is_foreign(destination, call):
            return {}
        given = {name.lower(): value for name, value in self.settings.headers.items()}
        if call.key == "key":
            return given
        schemes = self.spec.schemes.values()
        places = {"cookie" if each.where == "cookie" else each.parameter.lower() for each in schemes}
        return {name: value for name, value in given.items() if name not in places}


def strongest(
    objections: Sequence[Objection], operation: Operation, labels: Labels, settings: Settings
) -> SkipReason | None:
    """Of the objections that neither `--disposable` nor a label answers, the one that is hardest to lift."""
    standing = [each for each in objections if not (settings.disposable and each.is_lifted_when_disposable)]
    if labels.vouches_for(operation):
        # No label lets a run change what it did not make by chance, or delete all that there is.
        unanswered = {Risk.CHANGES_OTHERS, Risk.REACHES_OUT}
        if "delete" in labels.effects_of(operation):
            unanswered.add(Risk.SWEEPING)
        standing = [each for each in standing if each.risk in unanswered]
    standing.sort(key=lambda each: each.is_lifted_when_disposable)
    return standing[0].reason(operation.id) if standing else None


def _is_foreign(destination: Destination, call: PlannedCall) -> bool:
    return bool(call.origin) and origin_of(call.origin) != origin_of(destination.url)


def _revealed(destination: Destination, request: Request) -> Request:
    """A copy with the secrets in place of their aliases."""
    redactor = destination.recorder.redactor

    def in_url(text: str) -> str:
        # A secret that a reply gave as an id may hold what a request line cannot.
        return quote(redactor.reveal_text(text), _IN_URLS) if PREFIX in text else text

    headers = {name: redactor.reveal_text(text) for name, text in request.headers.items()}
    body = redactor.reveal(request.body)
    return Request(request.method, in_url(request.path), in_url(request.query), headers, body)
