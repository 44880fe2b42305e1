"""Downloading a document from the URL that the user gave."""

import ssl
import time
from concurrent.futures import Future
from dataclasses import replace
from http.client import HTTPException
from threading import Thread
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote, urlsplit
from urllib.request import HTTPRedirectHandler, HTTPSHandler, ProxyHandler, Request, build_opener

from troth._env_proxy import proxy_for
from troth._errors import TrothError
from troth.spec._loader import limits
from troth.spec._loader.access import Access
from troth.spec._security import Scheme

_HEADERS = {"Accept": "application/json, application/yaml, */*;q=0.5", "User-Agent": "troth"}


def origin(url: str) -> tuple[str, str | None, int]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)


class _SameOrigin(HTTPRedirectHandler):
    def redirect_request(self, req: Request, fp: Any, code: int, msg: str, headers: Any, newurl: str) -> Any:
        fp.close()  # or its body would be read, however long
        if origin(newurl) != origin(req.full_url):
            raise ValueError(f"redirects to another origin, {newurl.partition('?')[0]!r}")
        return super().redirect_request(req, fp, code, msg, headers, newurl)


def fetch(url: str, name: str, most: int, deadline: float, access: Access) -> tuple[str, bytes]:
    """Where the URL led, and the body, cut off after `most` bytes."""
    outcome: Future[tuple[str, bytes]] = Future()

    def download() -> None:
        try:
            outcome.set_result(_download(url, most, access))
        except Exception as error:
            outcome.set_exception(error)

    # A socket's timeout starts again with every byte, so only another thread can keep a deadline.
    Thread(target=download, daemon=True).start()
    try:
        return outcome.result(deadline - time.monotonic())
    except TimeoutError:
        raise limits.LimitError(f"{name}: the download took more than {limits.FETCH_SECONDS} s") from None
    except HTTPError as error:
        error.close()
        raise TrothError(f"{name}: the server answered {error.code}") from None
    except (OSError, HTTPException, ValueError) as error:
        raise TrothError(f"{name}: {getattr(error, 'reason', error)}") from None


def _download(url: str, most: int, access: Access) -> tuple[str, bytes]:
    if urlsplit(url).username is not None:
        raise TrothError("The document's URL holds a login. Download the document and name the file.")
    if not access.url or origin(access.url) != origin(url):
        access = Access(ca=access.ca)
    try:
        return _get(url, most, access)
    except HTTPError as refusal:
        if refusal.code not in (401, 403) or not access.key:
            raise
        refusal.close()
        # Only the document could say where the key goes, so the usual place is tried.
        basic = refusal.headers.get("WWW-Authenticate", "").lower().startswith("basic")
        scheme = Scheme("", "header", "Authorization", "Basic" if basic else "Bearer")
        headers = {scheme.parameter: scheme.format_credential(access.key), **access.headers}
        return _get(url, most, replace(access, headers=headers))


def _get(url: str, most: int, access: Access) -> tuple[str, bytes]:
    if not all(value.isprintable() for value in access.headers.values()):
        raise ValueError("a header or the key holds a control character")  # http.client would quote it
    request = Request(quote(url, safe="%/:?&=#+,;@[]!$'()*"), headers={**_HEADERS, **access.headers})
    proxy = proxy_for(url)
    handlers: list[Any] = [_SameOrigin, ProxyHandler({urlsplit(url).scheme: proxy} if proxy else {})]
    if access.ca or access.cert:
        tls = ssl.create_default_context(cafile=access.ca)
        if access.cert:
            tls.load_cert_chain(access.cert, access.cert_key, password="")
        handlers.append(HTTPSHandler(context=tls))
    with build_opener(*handlers).open(request, timeout=limits.FETCH_SECONDS) as reply:
        data = reply.read(most)
        if reply.length and len(data) < most:
            raise ValueError("the download was cut short")
        return reply.url, data
