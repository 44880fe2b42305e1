"""From the entries of another tool's HAR file to exchanges, with whatever is in doubt left unknown."""

from pathlib import Path
from urllib.parse import urlsplit

from troth._audit.archive import Archive, Content, Entry, Pair, Received, SocketMessage
from troth._audit.bodies import received_body, sent_body, stream_of
from troth._audit.clocks import allow_for_clock, seconds_of
from troth._errors import TrothError
from troth.history import Exchange, Message, moment
from troth.spec import Request
from troth.spec._wire.replies import BODILESS

_FIREFOX_KEEPS = 2**20 - 4  # bytes of a body, after which it cuts without a word
_SINGLE = ("content-type", "content-length")  # Firefox appends those of a form's parts
_TEXT, _BINARY = 1, 2


def exchanges_of(file: Path, archive: Archive) -> list[Exchange]:
    """Those that reached a server. A request's path is still the whole path of its URL."""
    exchanges, creator = [], archive.creator.name.lower()
    for index, entry in enumerate(archive.entries):
        if not entry.request.url.lower().startswith(("http://", "https://", "ws://", "wss://")):
            continue
        try:
            exchange = _exchange(entry, "firefox" in creator)
        except ValueError as error:
            raise TrothError(f"{file}: entry {index + 1}: {error}.") from None
        if not _made_up_by_the_browser(entry, exchange):
            exchanges.append(exchange)
    allow_for_clock(exchanges, omits_queues="playwright" in creator)
    return exchanges


def headers_of(pairs: list[Pair] | None) -> dict[str, str]:
    headers = {pair.name.lower(): pair.value or "" for pair in pairs or () if not pair.name.startswith(":")}
    if pairs and len(headers) < len(pairs):
        values: dict[str, list[str]] = {name: [] for name in headers}
        for pair in pairs:
            values.get(pair.name.lower(), []).append(pair.value or "")
        for name, each in values.items():
            headers[name] = each[0] if name in _SINGLE else ("; " if name == "cookie" else ", ").join(each)
    return headers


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
    started, sent = moment(entry.started_date_time), entry.request
    if started is None or not 0 <= started < 2**33:
        raise ValueError("startedDateTime is not a time such as 2030-01-31T12:00:00.000Z")
    try:
        url = urlsplit(sent.url)
        _ = url.port
    except ValueError:
        raise ValueError("its URL cannot be read") from None
    headers = headers_of(sent.headers)
    if sent.post_data and sent.post_data.mime_type:
        headers.setdefault("content-type", sent.post_data.mime_type)
    body = sent_body(sent, headers)
    if firefox and len(body or b"") >= _FIREFOX_KEEPS:
        body = None
    seconds = max(entry.time or 0, 0) / 1000
    exchange = Exchange(
        url=url._replace(netloc=url.netloc.rpartition("@")[2], fragment="").geturl(),
        request=Request(sent.method.upper(), url.path or "/", url.query, headers, body or b""),
        request_seen=body is not None and bool(sent.headers),
        started=started,
        ended=started + seconds,
        # The time in the browser's own queue is not the server's.
        slack=min(max((entry.timings and entry.timings.blocked) or 0, 0) / 1000, seconds),
    )
    _add_reply(exchange, entry, firefox)
    return exchange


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
