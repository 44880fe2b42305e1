"""The API's errors. Only the message leaves the mock, as `detail`."""

from troth.serving import Refusal
from troth.spec import Problem

_USUAL = {
    401: "The API key is missing, unknown or revoked.",
    403: "This key may not do that, or the account has too few rounds.",
    404: "Not found.",
    422: "The request is not valid.",
    500: "A model provider or the service failed.",
}


def refusal(status: int, message: str = "") -> Refusal:
    return Refusal(status, "refused", message or _USUAL.get(status, _USUAL[500 if status > 500 else 422]))


def invalid(field: str, message: str) -> Refusal:
    return unprocessable([Problem("body", "value_error", (field,), message)])


def unprocessable(problems: list[Problem]) -> Refusal:
    items = [{"loc": [p.where, *p.field], "msg": _discreet(p), "type": p.kind} for p in problems]
    message = "; ".join(f"{'.'.join(map(str, item['loc']))}: {item['msg']}" for item in items)
    return Refusal(422, "invalid", message, items=items)


def _discreet(problem: Problem) -> str:
    """A schema's complaint quotes the value, which in `retrieval` may be a token."""
    quotes_secret = problem.field[:1] == ("retrieval",) and problem.kind == "type"
    return "has the wrong type" if quotes_secret else problem.message
