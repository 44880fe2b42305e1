"""What a document's structure implies, and sample values for its schemas. Nothing here does I/O."""

from troth._inference.description import describe
from troth._inference.infer import infer_structure
from troth._inference.model import (
    Action,
    Collection,
    Conditional,
    Lifecycle,
    Paging,
    Replay,
    Stream,
    Structure,
    Support,
)
from troth._inference.samples import Unsatisfiable, sample
from troth._samples.requests import body_type, sample_inputs
from troth.spec._places import Place, pluck, put
from troth.spec._schema.view import Outline, Outlines

__all__ = [
    "Action",
    "Collection",
    "Conditional",
    "Lifecycle",
    "Outline",
    "Outlines",
    "Paging",
    "Place",
    "Replay",
    "Stream",
    "Structure",
    "Support",
    "Unsatisfiable",
    "body_type",
    "describe",
    "infer_structure",
    "pluck",
    "put",
    "sample",
    "sample_inputs",
]
