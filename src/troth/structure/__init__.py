"""What a document's structure implies, and sample values for its schemas. Nothing here does I/O."""

from troth.structure.description import describe
from troth.structure.inference import infer_structure
from troth.structure.model import (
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
from troth.structure.outline import Outline, Outlines
from troth.structure.places import Place, pluck, put
from troth.structure.requests import body_type, sample_inputs
from troth.structure.samples import Unsatisfiable, sample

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
