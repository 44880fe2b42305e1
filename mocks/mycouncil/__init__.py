"""A mock of the myCouncil API."""

from . import conversations, debates, lookups, team
from .service import mock

# Importing a module of routes registers its handlers.
__all__ = ["conversations", "debates", "lookups", "mock", "team"]
