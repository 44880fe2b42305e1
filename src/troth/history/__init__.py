"""Traffic as plain data, whoever made it: a run, a recording, the proxy or a mock's journal."""

from troth.history._exchange import Exchange, Frame, Message, Span, Staged, dig, moment
from troth.history._history import History, derived

__all__ = ["Exchange", "Frame", "History", "Message", "Span", "Staged", "derived", "dig", "moment"]
