"""Stateful API mocks, and contract checks for the promises that an API makes in prose."""

# Keep this file free of imports: pytest loads it on every run, through our plug-in.
__version__ = "0.1.0"
