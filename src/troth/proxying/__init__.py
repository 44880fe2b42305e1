"""Passing a real client's traffic to one origin, and judging it on the way."""

from troth.proxying.docket import Docket
from troth.proxying.proxy import Proxy

__all__ = ["Docket", "Proxy"]
