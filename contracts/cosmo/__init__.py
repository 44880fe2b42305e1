"""The contract of CosmoRealtime. `views` index a history, `promises` judge it, and the rest makes one."""

from . import scenarios  # noqa: F401

# isort: split
from . import moves, promises  # noqa: F401
from .contract import contract

__all__ = ["contract"]
