"""What a document's structure implies. Nothing here does I/O."""

from troth._inference.description import describe
from troth._inference.infer import infer_structure
from troth._inference.model import (
    Action,
    Collection,
    Conditional,
    Confidence,
    Lifecycle,
    Paging,
    Replay,
    Stream,
    Structure,
)

__all__ = [
    "Action",
    "Collection",
    "Conditional",
    "Confidence",
    "Lifecycle",
    "Paging",
    "Replay",
    "Stream",
    "Structure",
    "describe",
    "infer_structure",
]
