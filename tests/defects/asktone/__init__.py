from . import corners, money, refusals, results, searched, stream  # noqa: F401
from .seeds import defects

__all__ = ["defects"]
