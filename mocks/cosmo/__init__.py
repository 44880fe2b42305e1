"""A mock of the CosmoRealtime API."""

from . import artifacts, dialing, importing, livekit, starting, tokens
from . import sessions as reading
from .live import loop as live
from .service import mock

# Each of these modules registers its handlers when it is imported.
__all__ = ["artifacts", "dialing", "importing", "live", "livekit", "mock", "reading", "starting", "tokens"]
