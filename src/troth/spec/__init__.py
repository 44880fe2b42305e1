"""An OpenAPI document, and what it says about a request or a reply. Mocks and contracts share only this.

`load_document` gives a `Spec`, which holds each `Operation`. A `Problem` is one way in which a message
departs from the document, and a `Flaw` is a mistake in the document itself.
"""

from troth._errors import TrothError, unknown_name
from troth._json import Json, decode_json, decode_json_or_none, encode_json, pretty_json, shorten
from troth.spec._document import Spec
from troth.spec._examples import example_flaws
from troth.spec._flaws import Flaw
from troth.spec._loader.access import Access
from troth.spec._loader.load import load_document
from troth.spec._messages import Inputs, Problem, Request, Upload
from troth.spec._operations import Operation
from troth.spec._security import Scheme
from troth.spec._wire import media

__all__ = [
    "Access",
    "Flaw",
    "Inputs",
    "Json",
    "Operation",
    "Problem",
    "Request",
    "Scheme",
    "Spec",
    "TrothError",
    "Upload",
    "decode_json",
    "decode_json_or_none",
    "encode_json",
    "example_flaws",
    "load_document",
    "media",
    "pretty_json",
    "shorten",
    "unknown_name",
]
