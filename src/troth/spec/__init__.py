"""An OpenAPI document, and what it says about a request or a reply. Mocks and contracts share only this."""

from troth.spec._examples import example_flaws
from troth.spec._flaws import Flaw
from troth.spec._loader.load import load_document, load_folder
from troth.spec._messages import Inputs, Problem, Request, Upload
from troth.spec._operations import Operation, Spec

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
