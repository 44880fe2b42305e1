"""Telling a breach of the vendor's own document from one that only the errata make."""

from troth.checking._findings import Finding
from troth.history import Exchange
from troth.spec import Operation, Spec
from troth.spec._wire.replies import reply_problems
from troth.spec._wire.requests import read_request

# The part of a reply that each general promise is about.
_REPLY_PARTS = {
    "status-documented": "status",
    "content-type-documented": "content-type",
    "body-matches-schema": "body",
    "headers-match-schema": "header",
}
_ABOUT_REQUESTS = ("invalid-input-refused", "valid-input-accepted", "conduct-valid-requests")


def rests_on_errata(spec: Spec, promise: str, finding: Finding) -> bool:
    """Whether the document as it was published would have found nothing wrong."""
    exchange = finding.evidence[0] if finding.evidence else None
    if promise not in (*_REPLY_PARTS, *_ABOUT_REQUESTS) or not isinstance(exchange, Exchange):
        return False
    published = spec.without_errata
    if published is spec:
        return False
    operation = published.operations.get(exchange.operation)
    if operation is None:
        return True
    if promise in _ABOUT_REQUESTS:
        return _is_valid(published, operation, exchange) != exchange.valid
    if exchange.body_dropped:
        return False
    problems = reply_problems(published, operation, exchange.status or 0, exchange.headers, exchange.body)
    fields = {".".join(map(str, each.field)) for each in problems if each.where == _REPLY_PARTS[promise]}
    return finding.field not in fields


def _is_valid(spec: Spec, operation: Operation, exchange: Exchange) -> bool:
    request = exchange.request
    found = spec.router.find(request.method, request.path, request.query)
    return found is not None and not read_request(spec, operation, request, found[1]).problems
