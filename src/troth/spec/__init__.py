"""An OpenAPI document, and what it says about a request or a reply. Mocks and contracts share only this."""

from troth.spec.document import Operation, Spec
from troth.spec.examples import example_flaws
from troth.spec.flaws import Flaw
from troth.spec.loading import load_document, load_folder
from troth.spec.messages import Inputs, Problem, Request, Upload

__all__ = [
    "Flaw",
    "Inputs",
    "Operation",
    "Problem",
    "Request",
    "Spec",
    "Upload",
    "example_flaws",
    "load_document",
    "load_folder",
]
