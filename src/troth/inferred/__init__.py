"""A mock that needs nothing but a document: what is written can be read back."""

from troth.inferred.accounts import InferredAccount
from troth.inferred.behaviour import Outcome
from troth.inferred.mock import InferredMock, infer_mock
from troth.inferred.records import Record

__all__ = ["InferredAccount", "InferredMock", "Outcome", "Record", "infer_mock"]
