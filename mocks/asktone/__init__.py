"""A mock of the Ask Tone API."""

from . import faults, synthesize
from .service import mock

# Importing a module registers its faults or its handlers.
__all__ = ["faults", "mock", "synthesize"]
