"""The client of a staging hook: the control API of a mock, or as much of it as an implementer serves."""

import msgspec

from troth._errors import TrothError
from troth._gate.needs import ControlCapabilities, Skip
from troth._gate.transport import Transport, now
from troth._json import Json, encode_json, shorten
from troth.history import Exchange
from troth.spec import Request
from troth.spec._wire import media

PATH = "/_troth"
SECONDS = 20


def control_url(url: str) -> str:
    return url.rstrip("/").removesuffix(PATH) + PATH


class ControlClient:
    """`keep_alive` is for the run's own mock, which is known not to close an idle connection."""

    def __init__(self, transport: Transport, token: str | None, keep_alive: bool = False) -> None:
        self._transport = transport
        self._keep_alive = keep_alive
        self._headers = {"content-type": media.JSON, "accept": media.JSON}
        self._token = token
        if token:
            self._headers["authorization"] = f"Bearer {token}"

    def describe(self, control: str) -> ControlCapabilities:
        try:
            if not (said := self.ask(control, "GET", "/")):
                raise Skip("it does not say what it supports")
            return msgspec.convert(said, ControlCapabilities)
        except (Skip, msgspec.ValidationError) as error:
            raise TrothError(f"{control} is not a working staging hook: {error}.") from None

    def ask(self, control: str, method: str, path: str, body: Json = None) -> dict[str, Json]:
        request = Request(
            method, path, headers=self._headers, body=b"" if body is None else encode_json(body)
        )
        exchange = Exchange(url=control + path, request=request, started=0, ended=0)
        sending = self._transport.send(exchange, SECONDS, now, keep_alive=self._keep_alive)
        cause = self._transport.background.run(sending)
        if exchange.ok and not exchange.failure:
            return exchange.json if isinstance(exchange.json, dict) else {}
        said = str(exchange.get("error") or cause).replace(self._token or "\0", "the token")
        raise Skip(f"the staging hook answered {exchange}" + (f": {shorten(said)}" if said else ""))
