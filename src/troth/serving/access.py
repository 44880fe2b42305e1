"""Who may use what: web pages may call the mocked API, and never its control API."""

import hmac
from ipaddress import ip_address
from urllib.parse import urlsplit

from troth.spec import Request


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def control_refusal(request: Request, token: str | None) -> str | None:
    """Why this request may not use the control API, if it may not."""
    host = request.headers.get("host", "")
    origin = request.headers.get("origin")
    if origin is not None and origin.partition("://")[2] != host:
        return "A page from another origin cannot use the control API."
    if token:
        offered = request.headers.get("authorization", "").removeprefix("Bearer ")
        known = hmac.compare_digest(offered.encode(), token.encode())
        return (
            None if known else "The control API needs `Authorization: Bearer` and the mock's control token."
        )
    # A page can point its own host name at this machine, and would then count as the same origin.
    try:
        local = is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        local = False
    return None if local else "The control API answers only under a loopback name, such as 127.0.0.1."


def is_preflight(request: Request) -> bool:
    return request.method == "OPTIONS" and "access-control-request-method" in request.headers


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
