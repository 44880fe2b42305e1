"""Which operations a run holds back, and why: for `--dry-run` before it, and for the report after it."""

from troth._gate import policy
from troth._gate.gate import strongest
from troth._gate.identifiers import Inspection, structure_of
from troth._gate.needs import Capabilities
from troth._gate.provenance import Provenance, SeenIdentifiers
from troth._registry import Api
from troth._runner.plan import Planner
from troth._samples import Unsatisfiable, sample_inputs
from troth.history._record import Record, SkipReason, Task
from troth.spec import Inputs, Operation


def foreseen_reasons(api: Api, capabilities: Capabilities, operation: Operation) -> list[SkipReason]:
    """Why no useful request to an operation will be sent, as far as the document tells."""
    contract = api.contract
    settings = capabilities.settings
    effects = contract.effects_of(operation)
    reasons = capabilities.closed(operation, effects)
    is_trusted = contract.vouches_for(operation) and not contract.follows_structure
    if effects == {"read"} or is_trusted or not capabilities.shares_data:
        return reasons
    if settings.includes(operation) or settings.excludes(operation):
        return reasons
    try:
        inputs = sample_inputs(structure_of(api.spec).outlines, operation, operation.id, lean=True)
    except Unsatisfiable:
        inputs = Inputs()
    provenance = Provenance(SeenIdentifiers(), capabilities.values, ())
    objections = policy.forecast(Inspection(api.spec, operation, inputs), provenance)
    reason = strongest(objections, operation, contract, settings)
    return [*reasons, reason] if reason else reasons


def withheld_operations(
    api: Api, capabilities: Capabilities, planner: Planner, record: Record
) -> dict[str, list[SkipReason]]:
    """The operations that never succeeded because of what the run would not send, with the reasons."""
    refused = {name: reason for each in record.metadata.outcomes for name, reason in each.withheld.items()}
    tried = {each.operation for each in record.exchanges}
    succeeded = {each.operation for each in record.exchanges if each.ok}
    withheld = {}
    for name, operation in api.spec.operations.items():
        if name in succeeded or capabilities.settings.excludes(operation):
            continue
        reasons = foreseen_reasons(api, capabilities, operation)
        if not reasons and name in refused:
            reasons = [refused[name]]
        if not reasons and name not in tried:
            reasons = planner.gaps(Task("generated", name))
            reasons += capabilities.gaps(["key:key"]) if operation.secured else []
        if reasons:
            withheld[name] = reasons
    return withheld
