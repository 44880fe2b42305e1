"""Journal entries as the control API shows them."""

from collections.abc import Iterator
from urllib.parse import unquote_plus

from troth._json import Json, shorten
from troth.serving._clock import iso
from troth.serving._journal import Entry
from troth.serving._names import credential_names
from troth.spec import Spec

MAX_BODY_SHOWN = 20_000
MAX_MESSAGE_SHOWN = 2000
MASK = "********"
_USUAL_PREFIXES = ("Bearer", "Basic", "Token")


def in_brief(entry: Entry, spec: Spec) -> dict[str, Json]:
    return {
        "number": entry.number,
        "started": iso(entry.started),
        "ended": entry.ended and iso(entry.ended),
        "operation": entry.operation,
        "account": entry.account,
        "faults": entry.faults,
        "method": entry.request.method,
        "path": entry.request.path,
        "target": _target(entry, spec),
        "status": entry.status,
        "refusal": entry.refusal,
        "stub": entry.stub,
        "near_misses": entry.near_misses,
        "replayed": entry.replayed,
        "tolerated": [str(problem) for problem in entry.tolerated],
        "sent_to": entry.base_url if entry.outgoing else None,
        "failure": entry.failure,
    }


def in_full(entry: Entry, spec: Spec, whole: bool = False) -> dict[str, Json]:
    """Long bodies and messages lose their middle, unless they are wanted `whole`."""
    shortened = set()

    def excerpt(part: str, text: str, limit: int) -> str:
        if whole or len(text) <= limit:
            return text
        shortened.add(part)
        return shorten(text, limit)

    # A real key may have been sent here by mistake, so credentials are left out.
    private, request = credential_names(spec), entry.request
    shown = in_brief(entry, spec) | {
        "query": "&".join(pair for pair in request.query.split("&") if _name_of(pair) not in private),
        "request_headers": {name: value for name, value in request.headers.items() if name not in private},
        "masked_headers": {
            name: _masked(value, spec) for name, value in request.headers.items() if name in private
        },
        "request_body": excerpt("request_body", request.body.decode(errors="replace"), MAX_BODY_SHOWN),
        "headers": entry.headers,
        "body": excerpt("body", entry.body.decode(errors="replace"), MAX_BODY_SHOWN),
        "messages": [
            {"sender": sender, "text": excerpt("messages", text, MAX_MESSAGE_SHOWN)}
            for _, sender, text in entry.messages
        ],
        "clipped": entry.clipped,
    }
    return shown | {"shortened": sorted(shortened)}


def matches(entry: Entry, spec: Spec, search: str) -> bool:
    """Whether each word of a search is in what a brief entry says, in any case."""
    text = " ".join(_searched(entry, spec)).casefold()
    return all(word in text for word in search.casefold().split())


def _searched(entry: Entry, spec: Spec) -> Iterator[str]:
    target = _target(entry, spec)
    yield from (entry.request.method, target, unquote_plus(target), str(entry.status or ""))
    yield from (entry.operation or "", entry.account or "", entry.refusal, entry.failure, *entry.faults)
    marks = {
        f"stub {entry.stub}": entry.stub,
        "near miss": entry.near_misses,
        "replayed": entry.replayed,
        "tolerated": entry.tolerated,
        "outgoing": entry.outgoing,
    }
    yield from (mark for mark, applies in marks.items() if applies)


def _target(entry: Entry, spec: Spec) -> str:
    """The path and the query as they were sent, or the whole URL of a callback."""
    request = entry.request
    path = entry.base_url + request.path if entry.outgoing else entry.sent_path
    if not request.query:
        return path
    private = credential_names(spec)
    pairs = (
        f"{pair.partition('=')[0]}={MASK}" if _name_of(pair) in private else pair
        for pair in request.query.split("&")
    )
    return f"{path}?{'&'.join(pairs)}"


def _name_of(pair: str) -> str:
    return unquote_plus(pair.partition("=")[0]).lower()


def _masked(value: str, spec: Spec) -> str:
    """Only a word that is known to name a scheme is kept. Any other could be half of a password."""
    prefix, space, _ = value.partition(" ")
    known = {*_USUAL_PREFIXES, *(scheme.prefix for scheme in spec.schemes.values())}
    return f"{prefix} {MASK}" if space and prefix.capitalize() in known else value and MASK
