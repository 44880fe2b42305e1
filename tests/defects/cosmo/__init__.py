from . import access, live, reading, searched, starting  # noqa: F401
from .seeds import defects

__all__ = ["defects"]
