"""Scenarios and moves. Those that spend run in this order, so a small budget goes to `basics`."""

from .. import moves
from . import basics, details, failures, limits, money, paging, reads

__all__ = ["basics", "details", "failures", "limits", "money", "moves", "paging", "reads"]
