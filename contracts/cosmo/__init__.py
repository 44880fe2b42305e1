"""CosmoRealtime's contract: `views` index a history, `promises` judge it, and `traffic` makes one."""

from . import promises
from . import scenarios as traffic
from .contract import contract

__all__ = ["contract", "promises", "traffic"]
