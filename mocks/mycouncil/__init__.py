"""A mock of the myCouncil API."""

from . import conversations, debates, faults, lookups, team
from .service import mock

# Importing a module registers its faults or its handlers.
__all__ = ["conversations", "debates", "faults", "lookups", "mock", "team"]
