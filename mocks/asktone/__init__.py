"""A mock of the Ask Tone API."""

from .synthesize import mock

__all__ = ["mock"]
