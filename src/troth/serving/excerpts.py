"""Journal entries as the control API shows them."""

from urllib.parse import unquote_plus

from troth._json import Json, shorten
from troth.serving._clock import iso
from troth.serving._journal import Entry
from troth.spec import Spec

MOST_BODY_SHOWN = 20_000
MOST_MESSAGE_SHOWN = 2000

_CREDENTIALS = {"authorization", "proxy-authorization", "cookie", "x-api-key"}


def in_brief(entry: Entry) -> dict[str, Json]:
    return {
        "number": entry.number,
        "started": iso(entry.started),
        "ended": entry.ended and iso(entry.ended),
        "operation": entry.operation,
        "account": entry.account,
        "faults": entry.faults,
        "method": entry.request.method,
        "path": entry.request.path,
        "status": entry.status,
    }


def in_full(entry: Entry, spec: Spec) -> dict[str, Json]:
    # A real key may have been sent here by mistake, so credentials are left out.
    private = _CREDENTIALS | {scheme.parameter.lower() for scheme in spec.schemes.values()}
    request = entry.request
    pairs = (p for p in request.query.split("&") if unquote_plus(p.partition("=")[0]).lower() not in private)
    return in_brief(entry) | {
        "query": "&".join(pairs),
        "request_headers": {name: value for name, value in request.headers.items() if name not in private},
        "request_body": _excerpt(request.body),
        "headers": entry.headers,
        "body": _excerpt(entry.body),
        "messages": [
            {"sender": sender, "text": shorten(text, MOST_MESSAGE_SHOWN)}
            for _, sender, text in entry.messages
        ],
        "clipped": entry.clipped,
    }


def _excerpt(body: bytes) -> str:
    return shorten(body.decode(errors="replace"), MOST_BODY_SHOWN)
