"""The mock's page. It is one fixed document, which reads and steers a world through the control API."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from pathlib import Path

from troth.serving._mock import Mock
from troth.serving._replies import Reply
from troth.spec import Request, Spec
from troth.spec._wire import media

HTML = "text/html"


def is_wanted(request: Request) -> bool:
    """Whether a browser asks for the root of the control API."""
    return request.path in ("", "/") and _is_browsing(request)


def is_looked_for(request: Request, spec: Spec, mock: Mock) -> bool:
    """Whether somebody has opened the mock's own address in a browser, and the API has nothing there."""
    if HTML not in request.headers.get("accept", "") or not _is_browsing(request):
        return False
    path = request.path
    is_root = path.rstrip("/") in ("", *spec.base_paths)
    return is_root and not (spec.route("GET", path, request.query) or mock.pages.find("GET", path))


def _is_browsing(request: Request) -> bool:
    return (
        request.method == "GET" and media.negotiate(request.headers.get("accept"), [media.JSON, HTML]) == HTML
    )


def reply() -> Reply:
    document, policy = _assembled()
    return Reply(200, document, {"Content-Security-Policy": policy}, f"{HTML}; charset=utf-8")


@cache
def _assembled() -> tuple[str, str]:
    html, style, script = (
        Path(__file__).with_suffix(suffix).read_text(encoding="utf-8") for suffix in (".html", ".css", ".js")
    )
    document = html.replace("<style></style>", f"<style>{style}</style>")
    document = document.replace("<script></script>", f"<script>{script}</script>")
    policy = (
        f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}; connect-src 'self'; "
        "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )
    return document, policy


def _digest(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"
