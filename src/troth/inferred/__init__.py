"""A mock that needs nothing but an OpenAPI document: what is written to it can be read back.

`InferredMock` is that mock, and the base for one with behaviour of its own. Its handlers get an
`InferredAccount`, and work with each stored resource as a `Record`.
"""

from troth.inferred._accounts import InferredAccount
from troth.inferred._behaviour import Outcome
from troth.inferred._mock import InferredMock
from troth.inferred._records import Record

__all__ = ["InferredAccount", "InferredMock", "Outcome", "Record"]
