"""An OpenAPI document, and what it says about a request or a reply. Mocks and contracts share only this."""

from troth.spec.document import Operation, Spec
from troth.spec.loading import load_folder
from troth.spec.messages import Inputs, Problem, Request, Upload

__all__ = ["Inputs", "Operation", "Problem", "Request", "Spec", "Upload", "load_folder"]
