"""What the body of a refusal says, also where a server sends it with a 200."""

import re

from troth._json import Json
from troth.history import Exchange

_MESSAGE_FIELDS = (
    *("message", "detail", "error_description", "error_message", "error", "errors"),
    *("msg", "errmsg", "title", "code"),
)
_BAD_CREDENTIAL = re.compile(
    r"(?i)(invalid|expired|missing|bad|wrong)[ _](api[ _]|access[ _])?(key|token|credential|auth)"
    r"|(key|token|session) (is |has )?(invalid|expired|not valid)"
    r"|not (logged in|authenticated)|unauthori[sz]ed|authentication failed"
)


def is_accepted(exchange: Exchange) -> bool:
    """Whether it got a 2xx, and no body such as `{"ok": false, "error": ...}`."""
    return exchange.ok and not _reports_failure(exchange.json)


def message_in(body: Json) -> str:
    """The words of an error body in any of the usual shapes."""
    for _ in range(4):
        if isinstance(body, list) and body:
            body = body[0]
        elif isinstance(body, dict):
            body = next((body[name] for name in _MESSAGE_FIELDS if body.get(name)), None)
    return body if isinstance(body, str) else ""


def _reports_failure(body: Json) -> bool:
    if not isinstance(body, dict) or "id" in body:  # a resource, such as a job, may itself have failed
        return False
    message = message_in(body)[:300]
    lists = [each for name, each in body.items() if isinstance(each, list) and name not in _MESSAGE_FIELDS]
    if _BAD_CREDENTIAL.search(message):
        return not any(lists)
    is_marked = body.get("ok") is False or body.get("success") is False or body.get("status") == "error"
    return is_marked and bool(message) and not lists  # "No records found" may come with an empty list
