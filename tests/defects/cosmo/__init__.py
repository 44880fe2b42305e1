from . import access, corners, live, reading, searched, starting  # noqa: F401
from .seeds import defects

__all__ = ["defects"]
