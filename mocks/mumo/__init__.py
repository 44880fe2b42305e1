"""A mock of the mumo API."""

from . import platform, reads, sharing, writes
from .service import mock

__all__ = ["mock", "platform", "reads", "sharing", "writes"]
