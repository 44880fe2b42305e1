"""Traffic as plain data, whoever made it: a check, a recording, the proxy or a mock's journal.

A promise is given a `History`, and asks it for `Exchange`s. It sees the values that really travelled.
Scenarios and reports see an alias such as `redacted-3f9a1c77e2b0` in place of each secret.
"""

from troth.history._exchange import ControlEvent, Exchange, Frame, Message, Span, get_path, parse_timestamp
from troth.history._history import History, derived
from troth.history._redaction import alias_of

__all__ = [
    "ControlEvent",
    "Exchange",
    "Frame",
    "History",
    "Message",
    "Span",
    "alias_of",
    "derived",
    "get_path",
    "parse_timestamp",
]
