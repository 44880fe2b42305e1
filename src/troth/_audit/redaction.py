"""What somebody took out of a recording before handing it over. None of it may count against the server."""

import re
from urllib.parse import parse_qsl

from troth.history import Exchange
from troth.history.recorder import Recorder
from troth.spec import Spec

_WORDS = "redacted|masked|filtered|hidden|removed|censored|obfuscated|sanitized|scrubbed"
# In a credential's place, anything that no real key looks like.
_MASKED_KEY = re.compile(rf"{_WORDS}|\*|x{{4}}|\.\.\.|[\[<{{…•█]", re.IGNORECASE)
# Elsewhere, only a whole value that can mean nothing else.
_BRACKETED = rf"[\[<][\w /-]{{0,40}}(?i:{_WORDS})[\w /-]{{0,40}}[\]>]"
_MARK = rf"(?:{_BRACKETED}|REDACTED|redacted(?:-\w+)?|obfuscated|\*{{3,}})"
_MASKED_VALUE = re.compile(_MARK)
_MASKED_IN_JSON = re.compile(rf'"{_MARK}"'.encode())


class Redactions:
    def __init__(self, spec: Spec, exchanges: list[Exchange]) -> None:
        self._spec = spec
        requests = [each.request for each in exchanges]
        # A browser's export drops these two headers by default, and leaves all others.
        dropped = not any("authorization" in each.headers or "cookie" in each.headers for each in requests)
        browser = any("sec-fetch-mode" in each.headers for each in requests)
        self._shown = {
            scheme
            for scheme in spec.schemes.values()
            if not (dropped and browser) and any(scheme.offered(each) for each in requests)
        }

    def record(self, recorder: Recorder, raw: Exchange) -> Exchange:
        offered = (scheme.offered(raw.request) or "" for scheme in self._spec.schemes.values())
        masked = any(map(_MASKED_KEY.search, offered))
        if not raw.operation:
            exchange = recorder.record(raw, routed=False)
        else:
            self._forget_masked_bodies(raw)
            self._forget_doubtful_reply(raw)
            schemes = {each for some in self._spec.operation(raw.operation).security for each in some}
            # A missing key was really missing only if the recording shows that such keys were left in.
            if (
                self._shown
                and schemes <= self._shown
                and raw.request.headers
                and recorder.is_anonymous(raw.request)
            ):
                raw.credential = "none"
            doubtful = self._forget_masked_parameters(raw) or not raw.request.headers
            exchange = recorder.record(raw)
            if doubtful:
                exchange.request_seen, exchange.inputs.problems = False, []
        if masked:
            exchange.credential, exchange.caller = "unknown", None
        return exchange

    def _forget_masked_bodies(self, raw: Exchange) -> None:
        if _holds_mask(raw.request.body):
            raw.request.body, raw.request_seen = b"", False
        if _holds_mask(raw.body or b""):
            raw.body = None
        if any(_holds_mask((each.text or "").encode()) for each in raw.messages):
            raw.messages = []

    def _forget_doubtful_reply(self, raw: Exchange) -> None:
        """A reply whose declared headers were taken out or masked is as good as none."""
        response = self._spec.operation(raw.operation).response(raw.status) if raw.status else None
        if response and response.headers:
            values = (raw.headers.get(name.lower(), "") for name in response.headers)
            if raw.headers.keys() <= {"content-type"} or any(map(_MASKED_VALUE.fullmatch, values)):
                raw.status, raw.body, raw.headers, raw.failure = None, None, {}, "abandoned"

    def _forget_masked_parameters(self, raw: Exchange) -> bool:
        """Two masked idempotency keys, for one, must not be taken for the same."""
        parameters, headers = self._spec.operation(raw.operation).parameters, raw.request.headers
        names = (each.name.lower() for each in parameters if each.where == "header")
        if masked := {name for name in names if _MASKED_VALUE.fullmatch(headers.get(name, ""))}:
            raw.request.headers = {name: value for name, value in headers.items() if name not in masked}
        in_query = {each.name for each in parameters if each.where == "query"}
        pairs = parse_qsl(raw.request.query) if in_query and raw.request.query else ()
        return bool(masked) or any(name in in_query and _MASKED_VALUE.fullmatch(v) for name, v in pairs)


def _holds_mask(body: bytes) -> bool:
    whole = len(body) < 100 and _MASKED_VALUE.fullmatch(body.decode(errors="replace"))
    return bool(whole or _MASKED_IN_JSON.search(body))
