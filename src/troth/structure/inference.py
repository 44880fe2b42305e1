"""From a document to its structure."""

from troth.spec import Spec
from troth.structure.collections import find_collections
from troth.structure.model import Structure
from troth.structure.outline import Outlines
from troth.structure.protocols import find_conditional, find_replay, find_stream


def infer_structure(spec: Spec) -> Structure:
    """Raises TrothError only for a wrong `x-troth-` extension."""
    outlines = Outlines(spec)
    operations = spec.operations.items()
    return Structure(
        outlines,
        find_collections(outlines),
        replays={name: replay for name, each in operations if (replay := find_replay(each))},
        conditionals={name: found for name, each in operations if (found := find_conditional(each))},
        streams={name: stream for name, each in operations if (stream := find_stream(outlines, each))},
    )
