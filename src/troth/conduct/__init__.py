"""Whether a client behaves. The rules are promises like any other, but it is the client that makes them."""

from troth.conduct.hooks import Conduct, Deprecation, Ending, ends_at, seconds
from troth.conduct.rules import Judged, conduct_promises, promises_for

__all__ = [
    "Conduct",
    "Deprecation",
    "Ending",
    "Judged",
    "conduct_promises",
    "ends_at",
    "promises_for",
    "seconds",
]
