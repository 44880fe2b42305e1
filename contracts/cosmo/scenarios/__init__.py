"""Scenarios and moves. Scenarios that spend run in the order of these imports, so the richest come first."""

# isort: off
from . import waiting, talking, reading, credentials, refusals, dialling
from .. import moves

__all__ = ["credentials", "dialling", "moves", "reading", "refusals", "talking", "waiting"]
