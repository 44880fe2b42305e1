"""A debate's `retrieval` field. The mock judges the address by its spelling, and never contacts it."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from troth.spec import Json

from .refusals import invalid

USUAL_MAX_REQUESTS = 10
_PRIVATE_ENDINGS = (".localhost", ".local", ".internal")


def summary(retrieval: Json, experts: int) -> Json:
    """What a reply may say of it: never a token."""
    if not _is_public(retrieval.get("search_url") or retrieval.get("base_url", "")):
        raise invalid("retrieval", "needs a `search_url` or a `base_url` on a public network")
    tokens = retrieval.get("tokens", {})
    if bool(retrieval.get("token")) == bool(tokens):
        raise invalid("retrieval", "needs either `token` or `tokens`")
    seats = [str(index) for index in range(experts)]
    if tokens.keys() - seats:
        raise invalid("retrieval", f"the keys of `tokens` must be experts' indexes, 0 to {experts - 1}")
    return {
        "agents": [f"agent_{seat}" for seat in seats if seat in tokens or not tokens],
        "max_requests": retrieval.get("max_requests", USUAL_MAX_REQUESTS),
        "used": 0,
    }


def _is_public(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    host = (parts.hostname or "").rstrip(".")
    try:
        public = ip_address(host).is_global
    except ValueError:
        public = "." in host and not host.endswith(_PRIVATE_ENDINGS)
    return public and parts.scheme in ("http", "https")
