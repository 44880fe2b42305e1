"""CosmoRealtime's contract: `views` index a history, `promises` judge it, and `traffic` makes one."""

from . import promises, traffic
from .hooks import contract

__all__ = ["contract", "promises", "traffic"]
