"""The status or the example that a client asks for, with `Prefer` or with a fault."""

import re

from troth._inference.bodies import usual_status
from troth.inferred._examples import ReplyExample, reply_examples
from troth.serving import Call, Refusal
from troth.serving._faults import Fault
from troth.spec import Operation, Spec


def success_faults(spec: Spec) -> dict[str, Fault]:
    """A fault for every status below 400 that some operation may give in place of its usual one."""
    fitting: dict[int, list[Operation]] = {}
    for operation in spec.operations.values():
        for name in operation.responses:
            if name.isdecimal() and 200 <= int(name) < 400:
                fitting.setdefault(int(name), []).append(operation)
    return {
        f"status-{status}": Fault(
            f"status-{status}",
            f"The request is answered with {status}.",
            frozenset(operation.id for operation in operations),
            arguments=(),
        )
        for status, operations in sorted(fitting.items())
        if any(usual_status(operation) != status for operation in operations)
    }


def preferred_status(call: Call, operation: Operation) -> int | None:
    code = _preference(call, "code")
    if code is None:
        return next((int(name[-3:]) for name in call.faults if re.fullmatch(r"status-\d{3}", name)), None)
    if not (re.fullmatch(r"[2-5][0-9][0-9]", code) and operation.response(int(code))):
        listed = ", ".join(operation.responses)
        raise Refusal(400, "unknown_status", f"Prefer: this operation documents {listed}, and not {code!r}.")
    return int(code)


def preferred_example(call: Call, operation: Operation) -> ReplyExample | None:
    name = _preference(call, "example")
    if name is None:
        return None
    known = reply_examples(operation, preferred_status(call, operation))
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
