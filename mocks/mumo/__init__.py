"""A mock of the mumo API."""

from . import faults, platform, reads, sharing, writes
from .service import mock

# Importing a module registers its faults or its handlers.
__all__ = ["faults", "mock", "platform", "reads", "sharing", "writes"]
