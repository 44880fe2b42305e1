"""The status or the example that a client asks for, with `Prefer` or with a fault."""

import re

from troth._inference import Outlines
from troth._inference.bodies import usual_status
from troth._json import Json
from troth.inferred.examples import named_examples
from troth.serving import Call, Refusal
from troth.serving._faults import Fault
from troth.spec import Operation, Spec
from troth.spec._operations import Part

# What a range or `default` stands for, among the faults.
_USUAL_ERRORS = (400, 401, 403, 404, 409, 410, 422, 429, 500, 502, 503, 504)


def status_faults(spec: Spec) -> dict[str, Fault]:
    """A fault for every status that some operation may give in place of its usual one."""
    fitting: dict[int, set[str]] = {}
    for operation in spec.operations.values():
        listed = [int(name) for name in operation.responses if name.isdecimal() and int(name) >= 200]
        for status in (*listed, *filter(operation.response, _USUAL_ERRORS)):
            fitting.setdefault(status, set()).add(operation.id)
    return {
        f"status-{status}": Fault(
            f"status-{status}",
            f"The request is {'refused' if status >= 400 else 'answered'} with {status}.",
            frozenset(operations),
            status if status >= 400 else None,
        )
        for status, operations in sorted(fitting.items())
        if any(usual_status(spec.operations[name]) != status for name in operations)
    }


def preferred_status(call: Call, operation: Operation) -> int | None:
    code = _preference(call, "code")
    if code is None:
        return next((int(name[-3:]) for name in call.faults if re.fullmatch(r"status-\d{3}", name)), None)
    if not (re.fullmatch(r"[2-5][0-9][0-9]", code) and operation.response(int(code))):
        listed = ", ".join(operation.responses)
        raise Refusal(400, "unknown_status", f"Prefer: this operation documents {listed}, and not {code!r}.")
    return int(code)


def preferred_example(outlines: Outlines, call: Call, operation: Operation) -> tuple[int, Part, Json] | None:
    name, status = _preference(call, "example"), preferred_status(call, operation)
    if name is None:
        return None
    listed = [int(each.replace("XX", "00")) if each != "default" else 500 for each in operation.responses]
    known: dict[str, tuple[int, Part, Json]] = {}
    for each in [status] if status else [usual_status(operation), *listed]:
        response = operation.response(each)
        for part in response.content.values() if response else ():
            known = {
                own: (each, part, value) for own, value in named_examples(outlines, part).items()
            } | known
    if name not in known:
        names = ", ".join(sorted(filter(None, known))) or "none"
        raise Refusal(
            400, "unknown_example", f"Prefer: there is no example {name!r}. The names are: {names}."
        )
    return known[name]


def _preference(call: Call, name: str) -> str | None:
    found = re.search(
        rf'(?:^|[,;\s]){name}\s*=\s*(?:"([^"]*)"|([^,;\s]+))', call.header("prefer") or "", re.I
    )
    return found[1] or found[2] if found else None
