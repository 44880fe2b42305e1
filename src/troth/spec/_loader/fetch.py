"""Downloading a document from the URL that the user gave."""

import time
from concurrent.futures import Future
from http.client import HTTPException
from threading import Thread
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote, urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

from troth._errors import TrothError
from troth.spec._loader import limits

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


def fetch(url: str, name: str, most: int, deadline: float) -> tuple[str, bytes]:
    """Where the URL led, and the body, cut off after `most` bytes."""
    outcome: Future[tuple[str, bytes]] = Future()

    def download() -> None:
        try:
            outcome.set_result(_download(url, most))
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


def _download(url: str, most: int) -> tuple[str, bytes]:
    if urlsplit(url).username is not None:
        raise TrothError("The document's URL holds a login. Download the document and name the file.")
    request = Request(quote(url, safe="%/:?&=#+,;@[]!$'()*"), headers=_HEADERS)
    with build_opener(_SameOrigin).open(request, timeout=limits.FETCH_SECONDS) as reply:
        data = reply.read(most)
        if reply.length and len(data) < most:
            raise ValueError("the download was cut short")
        return reply.url, data
