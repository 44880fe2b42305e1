"""The client of a staging hook: the control API of a mock, or as much of it as an implementer serves."""

import msgspec

from troth._errors import TrothError
from troth._gate.needs import Hook, Unmet
from troth._gate.transport import Transport, now
from troth._json import Json, encode, shorten
from troth.history import Exchange
from troth.spec import Request
from troth.spec._wire import media

PATH = "/_troth"
SECONDS = 20


def control_url(url: str) -> str:
    return url.rstrip("/").removesuffix(PATH) + PATH


class Staging:
    def __init__(self, transport: Transport, token: str | None) -> None:
        self._transport = transport
        self._headers = {"content-type": media.JSON, "accept": media.JSON}
        self._token = token
        if token:
            self._headers["authorization"] = f"Bearer {token}"

    def describe(self, control: str) -> Hook:
        try:
            if not (said := self.ask(control, "GET", "/")):
                raise Unmet("it does not say what it supports")
            return msgspec.convert(said, Hook)
        except (Unmet, msgspec.ValidationError) as error:
            raise TrothError(f"{control} is not a working staging hook: {error}.") from None

    def ask(self, control: str, method: str, path: str, body: Json = None) -> dict[str, Json]:
        request = Request(method, path, headers=self._headers, body=b"" if body is None else encode(body))
        exchange = Exchange(url=control + path, request=request, started=0, ended=0)
        cause = self._transport.background.run(self._transport.send(exchange, SECONDS, now))
        if exchange.ok and not exchange.failure:
            return exchange.json if isinstance(exchange.json, dict) else {}
        said = str(exchange.get("error") or cause).replace(self._token or "\0", "the token")
        raise Unmet(f"the staging hook answered {exchange}" + (f": {shorten(said)}" if said else ""))
