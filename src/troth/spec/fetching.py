"""Downloading a document from the URL that the user gave."""

import time
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote, urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

from troth.errors import TrothError
from troth.spec import limits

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


def fetch(url: str, name: str, most: int, deadline: float) -> bytes:
    """The body, cut off soon after `most` bytes."""
    data = bytearray()
    try:
        if urlsplit(url).username is not None:
            raise TrothError("The document's URL holds a login. Download the document and name the file.")
        request = Request(quote(url, safe="%/:?&=#+,;@[]!$'()*"), headers=_HEADERS)
        with build_opener(_SameOrigin).open(request, timeout=_left(deadline)) as reply:
            while len(data) < most and (chunk := reply.read1(2**16)):
                data += chunk
                _left(deadline)
            if reply.length and len(data) < most:
                raise ValueError("the download was cut short")
    except HTTPError as error:
        error.close()
        raise TrothError(f"{name}: the server answered {error.code}") from None
    except (OSError, HTTPException, ValueError) as error:
        raise TrothError(f"{name}: {getattr(error, 'reason', error)}") from None
    return bytes(data)


def _left(deadline: float) -> float:
    if (left := deadline - time.monotonic()) <= 0:
        raise TimeoutError(f"the download took more than {limits.FETCH_SECONDS} s")
    return left
