"""The contract of myCouncil. `views` index a history, `promises` judge it, and the rest makes one."""

from . import moves, promises, scenarios  # noqa: F401
from .contract import contract

__all__ = ["contract"]
