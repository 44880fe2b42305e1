"""From a document to its structure."""

from troth._inference import corrections
from troth._inference.collections import find_collections, find_read_only_lists
from troth._inference.model import Structure
from troth._inference.protocols import find_conditional, find_replay, find_stream
from troth.spec import Operation, Spec


def infer_structure(spec: Spec) -> Structure:
    """Raises TrothError only for a wrong `x-troth-` extension."""
    outlines = spec.views
    operations = spec.operations.items()
    structure = Structure(
        outlines,
        find_collections(outlines),
        replays={name: replay for name, each in operations if (replay := find_replay(each))},
        conditionals={name: found for name, each in operations if (found := find_conditional(each))},
        streams={name: stream for name, each in operations if (stream := find_stream(outlines, each))},
    )
    structure.read_only_lists = find_read_only_lists(structure)
    for operation in spec.operations.values():
        _check_corrections(structure, operation)
    return structure


def _check_corrections(structure: Structure, operation: Operation) -> None:
    """A correction that changes nothing is a mistake."""
    _, action = structure.actions.get(operation.id, (None, None))
    stated = corrections.correction(operation, corrections.STATE, corrections.State)
    if stated and not action:
        cause = f"nothing reads or lists {stated.collection or 'its collection'}"
        raise corrections.wrong(operation, corrections.STATE, cause)
    if operation.raw.get(corrections.LIFECYCLE) and not action:
        raise corrections.wrong(operation, corrections.LIFECYCLE, "it has no effect outside a collection")
    is_list = operation.id in structure.read_only_lists or (action and action.role == "list")
    if operation.raw.get(corrections.PAGING) and not is_list:
        raise corrections.wrong(operation, corrections.PAGING, "it has no effect, since this is not a list")
