"""From the entries of another tool's HAR file to exchanges, with whatever is in doubt left unknown."""

from functools import lru_cache
from urllib.parse import urlsplit

from troth._audit.archive import Archive, Content, Entry, Pair, Received, SocketMessage
from troth._audit.bodies import received_body, sent_body, stream_of
from troth._audit.clocks import allow_for_clock, seconds_of
from troth._audit.left_out import LeftOut
from troth._errors import TrothError
from troth._json import shared
from troth.history import Exchange, Message, parse_timestamp
from troth.history._headers import fold_headers
from troth.spec import Request
from troth.spec._wire.replies import BODILESS

_FIREFOX_KEEPS = 2**20 - 4  # bytes of a body, after which it cuts without a word
_SINGLE = ("content-type", "content-length")  # Firefox appends those of a form's parts
_TEXT, _BINARY = 1, 2


def exchanges_of(archive: Archive, left_out: LeftOut) -> list[Exchange]:
    """Those that reached a server, each with its entry's number. A request's path is still its URL's."""
    exchanges = []
    for number, entry in archive.entries():
        if not entry.request.url.lower().startswith(("http://", "https://", "ws://", "wss://")):
            left_out.note(number, "with a URL that is not an absolute HTTP one")
            continue
        try:
            exchange = _exchange(entry, "firefox" in archive.creator)
        except ValueError as error:
            raise TrothError(f"{archive.file}: entry {number}: {error}.") from None
        if _made_up_by_the_browser(entry, exchange):
            left_out.note(number, "of the browser's own making, such as a preflight or a cached reply")
        else:
            exchange.number = number
            exchanges.append(exchange)
    allow_for_clock(exchanges, omits_queues="playwright" in archive.creator)
    return exchanges


def headers_of(pairs: list[Pair] | None) -> dict[str, str]:
    """The entries of a long recording repeat most names and values, and so share them in memory."""
    lines: list[tuple[str, str]] = []
    for pair in pairs or ():
        name = (pair.name or "").lower()
        if not name or name[0] == ":" or (name in _SINGLE and name in dict(lines)):
            continue
        if isinstance(pair.value, str):
            lines.append((name, shared(pair.value)))
        else:
            lines += [(name, value) for value in pair.values()]
    return fold_headers(lines)


def messages_of(noted: list[SocketMessage] | None) -> list[Message]:
    return [
        Message(
            seconds_of(each.time),
            "client" if each.type == "send" else "server",
            each.data if each.opcode == _TEXT else None,
            _size(each) if each.size is None else each.size,
        )
        for each in noted or ()
        if each.type in ("send", "receive") and each.opcode in (_TEXT, _BINARY)
    ]


def _size(message: SocketMessage) -> int:
    data = message.data or ""
    return len(data) if message.opcode == _TEXT else len(data.rstrip("=")) * 3 // 4


def _exchange(entry: Entry, firefox: bool) -> Exchange:
    started, sent = parse_timestamp(entry.started_date_time), entry.request
    if started is None or not 0 <= started < 2**33:
        raise ValueError("startedDateTime is not a time such as 2030-01-31T12:00:00.000Z")
    url, path, query = _split(sent.url)
    headers = headers_of(sent.headers)
    if sent.post_data and sent.post_data.mime_type:
        headers.setdefault("content-type", sent.post_data.mime_type)
    body = sent_body(sent, headers)
    if firefox and len(body or b"") >= _FIREFOX_KEEPS:
        body = None
    seconds = max(entry.time or 0, 0) / 1000
    exchange = Exchange(
        url=url,
        request=Request(shared(sent.method.upper()), path, query, headers, body or b""),
        request_seen=body is not None and bool(sent.headers),
        started=started,
        ended=started + seconds,
        # The time in the browser's own queue is not the server's.
        slack=min(max((entry.timings and entry.timings.blocked) or 0, 0) / 1000, seconds),
    )
    _add_reply(exchange, entry, firefox)
    return exchange


@lru_cache(maxsize=1024)
def _split(url: str) -> tuple[str, str, str]:
    """The URL without a login or a fragment, its path and its query."""
    try:
        parts = urlsplit(url)
        _ = parts.port
    except ValueError:
        raise ValueError("its URL cannot be read") from None
    plain = parts._replace(netloc=parts.netloc.rpartition("@")[2], fragment="")
    return plain.geturl(), parts.path or "/", parts.query


def _add_reply(exchange: Exchange, entry: Entry, firefox: bool) -> None:
    """A recording does not show whose fault a lost reply was, so any failure counts as the client's."""
    reply = entry.response or Received()
    content, status = reply.content or Content(), reply.status or 0
    if not (status == 101 or 200 <= status <= 999):
        exchange.failure = "abandoned"
        return
    exchange.status, exchange.headers = status, headers_of(reply.headers)
    if not exchange.headers and content.mime_type:
        exchange.headers["content-type"] = content.mime_type
    if status in BODILESS or exchange.request.method == "HEAD":
        # Beside a 304 browsers note the cached body.
        exchange.body, exchange.messages = b"", messages_of(entry.messages)
        if not all(each.data is not None for each in entry.messages or () if each.opcode == _TEXT):
            exchange.messages = []
        return
    body, cut = received_body(content, exchange.headers), bool(reply.error or reply.failure)
    if firefox and len(body or b"") >= _FIREFOX_KEEPS:
        body = None
    if exchange.streamed and (body is None or firefox):
        # Chrome has no text of a stream that is still open, and Firefox does not say whether one is.
        body, cut = body or (stream_of(entry.events) if entry.events else None), True
    exchange.body = body if exchange.streamed or not cut else None
    exchange.failure = "abandoned" if cut else ""


def _made_up_by_the_browser(entry: Entry, exchange: Exchange) -> bool:
    """A preflight, or a reply from a cache, a service worker or the browser itself."""
    reply, asked = entry.response or Received(), exchange.request.headers
    if entry.from_cache or entry.fulfilled or reply.from_worker:
        return True
    if "access-control-request-method" in asked or "non-authoritative-reason" in exchange.headers:
        return True
    if exchange.request.method != "GET" or not asked.get("user-agent", "").startswith("Mozilla/"):
        return False
    conditional = "if-none-match" in asked or "if-modified-since" in asked
    if exchange.status == 304:
        return not conditional  # the headers are not those that were sent
    # Not all recorders mark the cache. A body that did not travel gives it away.
    size = (reply.content and reply.content.size) or 0
    plain = "content-encoding" not in exchange.headers
    revalidated = conditional and plain and reply.transfer_size is not None and reply.transfer_size < size
    return exchange.ok and size > 0 and (0 in (reply.body_size, reply.transfer_size) or revalidated)
