from collections.abc import Iterator

from troth.checking import Exchange, Finding, History
from troth.patterns import Errors, Validation, other_than, schema

from ..api import CONNECT, NO_ROUTE, WS_START
from ..contract import contract
from ..views.configs import broken_rules

FAMILIES = {"api_error", "validation_error", "internal_error"}


def _is_routed(history: History, error: Exchange) -> bool:
    return error.operation != CONNECT and not (error.operation == WS_START and error.status in NO_ROUTE)


@contract.promise("error-shapes", cites=[schema("ErrorEnvelope"), schema("ErrorBody", "type")])
def error_has_its_family(history: History) -> Iterator[Finding]:
    """A 401 has a bare `detail`, and any other failure has `error` with the type that fits it, of three."""
    for error in errors.errors(history):
        if error.get("error.errors"):
            yield error.equal("error.type", "validation_error")
        elif error.exchange.refused:
            yield from error.check({"error.type": other_than("internal_error")})


errors = Errors(contract, only=_is_routed, faults=["status-500"])
errors.have("error-shapes", {"detail": str, "error": None}, statuses=[401])
errors.have("error-shapes", {"error.type": FAMILIES, "error.message": str}, statuses=[400, *range(402, 600)])


def _validation_errors(history: History) -> Iterator[Exchange]:
    refusals = (e.exchange for e in errors.errors(history) if e.get("error.type") == "validation_error")
    return (each for each in refusals if each.status == 422 and not each.faults)


invalid = Validation(contract, requests=_validation_errors)
invalid.names_the_field(
    "validation-points-at-field",
    "error.errors",
    "loc",
    tags=["type", "kind", "provider"],
    # A rule about two fields may be laid at either, or at the object that holds them.
    only=lambda history, refusal: broken_rules(history).get(refusal, {"schema"}) == {"schema"},
    cites=[schema("FieldError", "loc"), schema("ErrorBody", "errors")],
)
invalid.echoes_nothing("validation-echoes-nothing", cites=schema("FieldError"))
CLOSED = [schema("SessionConfig"), schema("ImportedTranscriptTurn")]
Validation(contract).unknown_fields_refused("unknown-fields-refused", but_under="parameters", cites=CLOSED)
