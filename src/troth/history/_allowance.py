"""How many bytes of replies a check keeps."""

import threading

from troth.history._exchange import Exchange, without_body

MAX_BYTES = 64 * 2**20
ALWAYS_KEPT = 4096  # bytes of a body, which cost no more than the rest of its exchange
_SHARE = 8  # one body may take this part of what is left, so that large ones cannot crowd out the others


class BodyAllowance:
    """Each body is checked against its schema as it arrives. Other promises see only those that are kept."""

    def __init__(self) -> None:
        self._left = MAX_BYTES
        self._lock = threading.Lock()

    def admit(self, exchange: Exchange) -> Exchange:
        """The exchange itself, or a copy without its reply's body if there is no room for that."""
        size = len(exchange.body or b"")
        if size <= ALWAYS_KEPT:
            return exchange
        if exchange.original and exchange.original.content.body is not exchange.body:
            size *= 2
        with self._lock:
            if size * _SHARE > self._left:
                return without_body(exchange)
            self._left -= size
        return exchange
