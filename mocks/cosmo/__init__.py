"""A mock of the CosmoRealtime API."""

from . import artifacts, dialing, rooms, sessions, starting, tokens, usage, websocket
from .service import mock

# Each of these modules registers its handlers when it is imported.
__all__ = ["artifacts", "dialing", "mock", "rooms", "sessions", "starting", "tokens", "usage", "websocket"]
