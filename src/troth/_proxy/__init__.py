"""Passing a real client's traffic to one origin, and judging it on the way."""

from troth._proxy.live_history import LiveHistory
from troth._proxy.proxy import Proxy

__all__ = ["LiveHistory", "Proxy"]
