from . import access, corners, jobs, quota, searched, teams  # noqa: F401
from .seeds import defects

__all__ = ["defects"]
