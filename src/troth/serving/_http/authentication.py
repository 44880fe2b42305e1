"""Who a request is from, or why that cannot be told."""

from collections.abc import Iterator
from urllib.parse import parse_qsl, quote

from troth.serving._mock import Call, Mock
from troth.serving._names import credential_names, how_to_send
from troth.serving._replies import Refusal
from troth.spec import Operation
from troth.spec._security import Scheme, cookies

_PLACES = {"header": "the header", "query": "the query parameter", "cookie": "the cookie"}


def authenticate(mock: Mock, operation: Operation, call: Call) -> None:
    """Set the call's credential, or raise the API's refusal and note troth's own reason in the call."""
    faulty: list[Scheme] = []  # those that the request holds something for, and that do not let it in
    lacking: set[str] | None = None
    offered = False
    for index, schemes in enumerate(operation.security):
        known = []
        missing: set[str] = set()
        for scheme in schemes:
            token = scheme.credential(call.request)
            if credential := token and mock.identify(call, scheme, token):
                known.append(credential)
                if credential.oauth_scopes is not None:
                    missing |= {*operation.scopes[index].get(scheme.name, ())} - credential.oauth_scopes
            elif scheme.offered(call.request) is not None:
                faulty.append(scheme)
        if len(known) < len(schemes):
            offered = offered or bool(known)
        elif missing:
            lacking = lacking or missing
        elif known:
            call.credential = known[0]
            return
    if lacking:
        raise _insufficient_scope(" ".join(sorted(lacking)))
    # Where a credential is optional, a bad one is still refused.
    if operation.secured or offered or faulty:
        call.refusal = f"{_what_is_wrong(operation, call, faulty, offered)} {_what_is_needed(operation)}"
        raise mock.usual_refusal(call, 401)


def _insufficient_scope(scopes: str) -> Refusal:
    challenge = f'Bearer error="insufficient_scope", scope="{quote(scopes, safe=" :/")}"'
    message = f"The token lacks the scope {scopes}."
    return Refusal(403, "insufficient_scope", message, {"WWW-Authenticate": challenge})


def _what_is_wrong(operation: Operation, call: Call, faulty: list[Scheme], partly: bool) -> str:
    """It never quotes what was sent, which may be a real key."""
    if faulty:
        # Two schemes may share a header, and the one whose form the value has was meant.
        return _flaw(call, next((each for each in faulty if each.credential(call.request)), faulty[0]))
    if partly:
        return "Only some of the credentials were sent."
    if place := next(_misplaced(call), None):
        return f"A credential was sent in {place}, where this operation does not look."
    return "No credential was sent."


def _flaw(call: Call, scheme: Scheme) -> str:
    place = f"{_PLACES[scheme.where]} {scheme.parameter}"
    token = scheme.credential(call.request)
    if not token:
        return f"The value of {place} is {'malformed' if scheme.offered(call.request) else 'empty'}."
    credential = call.world.credentials.get(token)
    if credential is None:
        return f"The credential in {place} is not one that this mock knows."
    if credential.revoked:
        return f"The credential in {place} has been revoked."
    if not credential.works(call.now):
        return f"The credential in {place} has expired."
    return f"The credential in {place} is not of the kind that is needed here."


def _misplaced(call: Call) -> Iterator[str]:
    """The places that have the name of a credential, or that hold one of this world's."""
    request, names = call.request, credential_names(call.world.spec) - {"cookie"}
    sent = {"header": request.headers, "query": dict(parse_qsl(request.query)), "cookie": cookies(request)}
    for where, values in sent.items():
        for name, value in values.items():
            if name.lower() in names or value.rpartition(" ")[2] in call.world.credentials:
                yield f"{_PLACES[where]} {name}"


def _what_is_needed(operation: Operation) -> str:
    ways = (" and ".join(f"`{how_to_send(each)}`" for each in schemes) for schemes in operation.security)
    return f"Send {' or '.join(dict.fromkeys(filter(None, ways)))}."
