"""A mock that needs nothing but a document: what is written can be read back."""

from troth.inferred._accounts import InferredAccount
from troth.inferred._mock import InferredMock, infer_mock
from troth.inferred._records import Record
from troth.inferred.behaviour import Outcome

__all__ = ["InferredAccount", "InferredMock", "Outcome", "Record", "infer_mock"]
