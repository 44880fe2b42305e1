"""Issuing tokens. oauthlib speaks the protocol, and this module keeps the state in a world."""

from collections import deque
from collections.abc import Awaitable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any
from urllib.parse import parse_qsl, unquote_plus, urlencode

from oauthlib.oauth2 import OAuth2Error, RequestValidator, Server

from troth._errors import TrothError
from troth._json import Json, decode_json, decode_json_or_none
from troth.serving._accounts import Account
from troth.serving._fitting import fit, with_required
from troth.serving._mock import Call, Mock
from troth.serving._replies import Reply, usual_success
from troth.spec import Operation, Scheme, media

TOKEN_SECONDS = 3600
CODE_SECONDS = 600
MAX_TOKENS = 20_000  # of each kind in a world. The oldest is then forgotten.

_GRANT_TYPES = {
    "clientCredentials": "client_credentials",
    "password": "password",
    "authorizationCode": "authorization_code",
}
_RESPONSE_TYPES = {"authorizationCode": "code", "implicit": "token"}
_BASIC = Scheme("client", "header", "Authorization", "Basic")
_URL = "https://mock.invalid/"  # oauthlib wants one, and reads only its query
_NO_CLIENT_ID = "client"


@dataclass(frozen=True)
class _Grant:
    """What an authorisation code or a refresh token is good for."""

    client_id: str
    account: Account[Any]
    scopes: list[str]
    needs_secret: bool
    expires: float = float("inf")
    redirect_uri: str | None = None
    challenge: str | None = None
    challenge_method: str | None = None


class _Issued:
    def __init__(self) -> None:
        self.codes: dict[str, _Grant] = {}
        self.refresh_tokens: dict[str, _Grant] = {}
        self.access_tokens: deque[str] = deque()


def issue_token(
    mock: Mock, call: Call, scheme: Scheme, flows: Collection[str], scopes: Collection[str]
) -> Reply | Awaitable[Reply]:
    fields = _fields(call)
    if "grant_type" not in fields and "username" in fields:  # as many login routes take it
        fields["grant_type"] = "password"
    grant_type = fields.get("grant_type")
    declared = {_GRANT_TYPES[flow] for flow in flows if flow in _GRANT_TYPES}
    if grant_type not in {*declared, "refresh_token"}:
        if call.operation and _is_documented_otherwise(call, call.operation, grant_type):
            return mock.handler(call.operation)(call, None)
        error = "unsupported_grant_type" if grant_type else "invalid_request"
        description = f"This API takes the grant types {', '.join(sorted(declared))} and refresh_token."
        return _reply(call, 400, {"error": error, "error_description": description}, {})

    if pair := _BASIC.credential(call.request):
        name, _, secret = pair.partition(":")
        # RFC 6749 has both escaped, and many clients do not escape them.
        is_plain = secret in call.world.credentials
        fields |= {
            "client_id": unquote_plus(name),
            "client_secret": secret if is_plain else unquote_plus(secret),
        }
    fields["client_id"] = fields.get("client_id") or _NO_CLIENT_ID
    server = _server(mock, call, scheme, flows, scopes)
    try:
        headers, body, status = server.create_token_response(_URL, "POST", urlencode(fields), {})
    except OAuth2Error as error:
        headers, body, status = error.headers, error.json, error.status_code
    return _reply(call, status, decode_json(body), headers)


def authorize(
    mock: Mock, call: Call, scheme: Scheme, flows: Collection[str], scopes: Collection[str]
) -> Reply:
    """Approve at once, for the account `test`, and send the browser back."""
    query = urlencode(parse_qsl(call.request.query))
    call.unchecked = True
    try:
        server = _server(mock, call, scheme, flows, scopes)
        headers, _, status = server.create_authorization_response(f"{_URL}?{query}")
    except OAuth2Error as error:  # with no URL to send it to
        return Reply(error.status_code, decode_json(error.json))
    return Reply(status, headers=dict(headers))


def _server(mock: Mock, call: Call, scheme: Scheme, flows: Collection[str], scopes: Collection[str]) -> Any:
    validator = _Validator(mock, call, scheme, flows, scopes)
    return Server(validator, TOKEN_SECONDS, lambda _: call.world.hex(40))


def _fields(call: Call) -> dict[str, str]:
    """A form, as the standard has it, or the JSON or the query that some servers take."""
    sent = call.inputs.body if isinstance(call.inputs.body, dict) else decode_json_or_none(call.request.body)
    if media.essence(call.header("content-type") or "") == media.FORM or not isinstance(sent, dict):
        sent = dict(parse_qsl(call.request.body.decode(errors="replace")))
    fields = dict(parse_qsl(call.request.query)) | sent
    return {name: value for name, value in fields.items() if isinstance(value, str)}


def _is_documented_otherwise(call: Call, operation: Operation, grant_type: str | None) -> bool:
    """Whether the operation itself describes this request, which is of no flow that the document declares."""
    if call.inputs.problems:
        return False
    views = (part.view for part in operation.body.values())
    return grant_type is None or any(grant_type in view.property("grant_type").values for view in views)


def _reply(call: Call, status: int, body: dict[str, Json], headers: Mapping[str, str]) -> Reply:
    """In the shape that the document gives the route, if it is also an operation."""
    kept = {name: value for name, value in headers.items() if name != "Content-Type"}
    spec, operation = call.world.spec, call.operation
    if operation and status == 200:
        status = usual_success(operation)
    response = operation.response(status) if operation else None
    part = media.select(response.content, media.JSON) if response else None
    call.unchecked = True
    if response:
        kept = with_required(response.headers, kept)
    if part and part.schema_pointer and spec.schemas.problems(part.schema_pointer, body, role="reply"):
        with suppress(TrothError):
            body = fit(part, body)
    return Reply(status, body, kept)


class _Validator(RequestValidator):
    """Answers oauthlib's questions about one request. A secret is right if the mock takes it as a key."""

    def __init__(
        self, mock: Mock, call: Call, scheme: Scheme, flows: Collection[str], scopes: Collection[str]
    ) -> None:
        self._mock = mock
        self._call = call
        self._scheme = scheme
        self._flows = flows
        self._scopes = scopes
        self._issued = call.world.shared(_Issued)
        self._account = call.world.account()

    # Clients and users.

    def client_authentication_required(self, request: Any, *_: Any, **__: Any) -> bool:
        if request.client_secret or request.grant_type == "client_credentials":
            return True
        grant = self._issued.codes.get(request.code) or self._issued.refresh_tokens.get(request.refresh_token)
        return grant is not None and grant.needs_secret

    def authenticate_client(self, request: Any, *_: Any, **__: Any) -> bool:
        request.client = SimpleNamespace(client_id=request.client_id)
        return self._knows(request.client_secret or "")

    def authenticate_client_id(self, client_id: str, request: Any, *_: Any, **__: Any) -> bool:
        request.client = SimpleNamespace(client_id=client_id)
        return True

    def validate_client_id(self, client_id: str, request: Any, *_: Any, **__: Any) -> bool:
        return self.authenticate_client_id(client_id, request)

    def validate_user(
        self, username: str, password: str, client: Any, request: Any, *_: Any, **__: Any
    ) -> bool:
        return self._knows(password) or bool(request.client_secret)  # which has been checked

    def _knows(self, secret: str) -> bool:
        credential = self._mock.identify(self._call, self._scheme, secret)
        if credential is None or credential.oauth_scopes is not None:
            return False
        self._account = credential.account
        return True

    # What may be asked for.

    def validate_grant_type(self, *_: Any, **__: Any) -> bool:
        return True  # `issue_token` has seen to it

    def validate_response_type(self, client_id: str, response_type: str, *_: Any, **__: Any) -> bool:
        return any(_RESPONSE_TYPES.get(flow) == response_type for flow in self._flows)

    def get_default_scopes(self, *_: Any, **__: Any) -> list[str]:
        return list(self._scopes)

    def validate_scopes(self, client_id: str, scopes: list[str], *_: Any, **__: Any) -> bool:
        return not self._scopes or set(scopes) <= {*self._scopes, "openid", "offline_access"}

    def validate_redirect_uri(self, client_id: str, redirect_uri: str, *_: Any, **__: Any) -> bool:
        return redirect_uri.isprintable()

    def get_default_redirect_uri(self, *_: Any, **__: Any) -> str:
        return ""

    # Authorisation codes.

    def save_authorization_code(self, client_id: str, code: Any, request: Any, *_: Any, **__: Any) -> None:
        grant = _Grant(
            client_id,
            self._account,
            list(request.scopes or ()),
            needs_secret=not request.code_challenge,
            expires=self._call.now + CODE_SECONDS,
            redirect_uri=request.redirect_uri,
            challenge=request.code_challenge,
            challenge_method=request.code_challenge_method,
        )
        _remember(self._issued.codes, code["code"], grant)

    def validate_code(self, client_id: str, code: str, client: Any, request: Any, *_: Any, **__: Any) -> bool:
        return self._redeem(self._issued.codes.get(code), request)

    def get_code_challenge(self, code: str, request: Any) -> Any:
        return self._issued.codes[code].challenge

    def get_code_challenge_method(self, code: str, request: Any) -> Any:
        return self._issued.codes[code].challenge_method

    def confirm_redirect_uri(self, client_id: str, code: str, redirect_uri: str, *_: Any, **__: Any) -> bool:
        return self._issued.codes[code].redirect_uri == redirect_uri

    def invalidate_authorization_code(self, client_id: str, code: str, *_: Any, **__: Any) -> None:
        del self._issued.codes[code]

    # Tokens.

    def validate_refresh_token(
        self, refresh_token: str, client: Any, request: Any, *_: Any, **__: Any
    ) -> bool:
        return self._redeem(self._issued.refresh_tokens.get(refresh_token), request)

    def get_original_scopes(self, refresh_token: str, *_: Any, **__: Any) -> list[str]:
        return self._issued.refresh_tokens[refresh_token].scopes

    def save_bearer_token(self, token: Any, request: Any, *_: Any, **__: Any) -> None:
        world, issued, scopes = self._call.world, self._issued, list(request.scopes or ())
        credential = self._mock.new_key(self._account)
        credential.expires, credential.oauth_scopes = self._call.now + TOKEN_SECONDS, frozenset(scopes)
        world.credentials[token["access_token"]] = credential
        issued.access_tokens.append(token["access_token"])
        if len(issued.access_tokens) > MAX_TOKENS:
            world.credentials.pop(issued.access_tokens.popleft(), None)
        if "refresh_token" in token:
            used = issued.refresh_tokens.pop(request.refresh_token, None)  # each works once
            grant = used or _Grant(request.client_id, self._account, scopes, bool(request.client_secret))
            _remember(issued.refresh_tokens, token["refresh_token"], grant)

    def _redeem(self, grant: _Grant | None, request: Any) -> bool:
        if grant is None or self._call.now >= grant.expires:
            return False
        if _NO_CLIENT_ID not in (request.client_id, grant.client_id) and request.client_id != grant.client_id:
            return False
        self._account, request.scopes = grant.account, grant.scopes
        return True


def _remember(grants: dict[str, _Grant], token: str, grant: _Grant) -> None:
    grants[token] = grant
    if len(grants) > MAX_TOKENS:
        del grants[next(iter(grants))]
