"""The contract that a document implies by its structure alone."""

from troth.implied._contract import ImpliedContract

__all__ = ["ImpliedContract"]
