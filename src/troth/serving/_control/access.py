"""Who may use what: web pages may call the mocked API, and never its control API."""

import hmac
from dataclasses import dataclass
from urllib.parse import urlsplit

from troth.serving._callbacks import MARK
from troth.serving._http.listener import is_loopback
from troth.serving._replies import Reply
from troth.spec import Request
from troth.spec._wire import media

CONTROL_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Guard:
    """The door of the control API on one socket."""

    token: str | None
    address: str  # that the socket is bound to

    def refusal(self, request: Request) -> Reply | None:
        if _is_from_another_origin(request):
            return _forbidden("A page from another origin cannot use the control API.")
        # Or that page could name the control API as its callback URL.
        if MARK in request.headers:
            return _forbidden("A callback cannot use the control API.")
        if self.token:
            scheme, _, offered = request.headers.get("authorization", "").partition(" ")
            if scheme.lower() == "bearer" and hmac.compare_digest(offered.encode(), self.token.encode()):
                return None
            error = "The control API needs `Authorization: Bearer` and the mock's control token."
            return Reply(401, {"error": error}, {"WWW-Authenticate": "Bearer"})
        if not is_loopback(self.address):
            return _forbidden("Off loopback the control API needs a token, and this mock was given none.")
        # A page can point its own host name at this machine, and would then count as the same origin.
        if not names_loopback(request.headers.get("host", "")):
            return _forbidden("The control API answers only under a loopback name, such as 127.0.0.1.")
        return None


def _forbidden(error: str) -> Reply:
    return Reply(403, {"error": error})


def _is_from_another_origin(request: Request) -> bool:
    if (origin := request.headers.get("origin")) is not None:
        return origin.partition("://")[2] != request.headers.get("host")
    # A browser sends no Origin when it loads a script or an image.
    return request.headers.get("sec-fetch-site") in ("cross-site", "same-site")


def names_loopback(authority: str) -> bool:
    try:
        return is_loopback(urlsplit(f"//{authority}").hostname or "")
    except ValueError:
        return False


def is_preflight(request: Request) -> bool:
    return request.method == "OPTIONS" and "access-control-request-method" in request.headers


def browser_headers(request: Request, reply: Reply) -> dict[str, str]:
    """The headers of a mocked API's reply, with those that a browser needs."""
    headers = reply.headers
    if "origin" in request.headers:
        headers = cors_headers(request, list(headers)) | headers
    if reply.media_type != media.JSON and media.essence(reply.media_type).endswith(("html", "xml")):
        # A page that the API serves would otherwise share its origin with the control API.
        headers = {"Content-Security-Policy": "sandbox"} | headers
    return headers


def cors_headers(request: Request, exposed: list[str]) -> dict[str, str]:
    headers = {
        "Access-Control-Allow-Origin": request.headers.get("origin", "*"),
        "Access-Control-Allow-Credentials": "true",
        "Access-Control-Allow-Methods": request.headers.get("access-control-request-method", ""),
        "Access-Control-Allow-Headers": request.headers.get("access-control-request-headers", ""),
        "Access-Control-Expose-Headers": ", ".join(exposed),
        "Vary": "Origin",
    }
    return {name: value for name, value in headers.items() if value}
