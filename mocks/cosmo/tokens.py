"""Verifying a credential, and minting and revoking end-user tokens."""

from base64 import urlsafe_b64encode

from troth.serving import Call, Refusal, Reply, World, iso
from troth.spec import Json, encode_json

from .account import EndUserToken, Workspace, caller
from .refusals import typed_refusal
from .service import mock
from .variants import nullable

DEFAULT_LIFETIME = 86400
DEFAULT_SCOPES = ("realtime:start",)
MINTABLE = (*DEFAULT_SCOPES, "realtime:read", "realtime:delete")


@mock.operation("verify_realtime_credential")
def verify(call: Call, workspace: Workspace) -> Reply:
    who = caller(call)
    shown = None if who.end_user else {"name": f"{workspace.name.title()} workspace", "slug": workspace.name}
    return Reply(
        200,
        {
            "credential": "user_token" if who.end_user else "api_key",
            "scopes": who.scopes,
            "can_start_sessions": "realtime:start" in who.scopes,
            "realtime_voice_available": workspace.settings.voice_available,
            **nullable(call.world, workspace=shown, external_user_id=who.end_user),
        },
    )


@mock.operation("mint_project_token")
def mint(call: Call, workspace: Workspace) -> Reply:
    scopes = tuple(dict.fromkeys(call.body.get("scopes", DEFAULT_SCOPES)))
    if not all(map(is_mintable, scopes)):
        raise typed_refusal(call, "invalid_scope")
    token_id = call.world.uuid()
    expires = call.now + call.body.get("ttl_seconds", DEFAULT_LIFETIME)
    token = EndUserToken(workspace, expires, end_user=call.body["external_user_id"], granted=scopes)
    text = jwt(call.world, sub=token.end_user, jti=token_id, exp=int(expires))
    workspace.tokens[token_id] = call.world.credentials[text] = token
    return Reply(200, {"jwt": text, "expires_at": iso(expires), "token_id": token_id})


@mock.operation("revoke_project_token")
def revoke(call: Call, workspace: Workspace) -> Reply:
    token = workspace.tokens.get(call.path["token_id"])
    if token is None:
        raise Refusal(404, "token_not_found")
    token.revoked = True
    return Reply(200, {"revoked": True})


def is_mintable(scope: str) -> bool:
    # The document allows "the connectors scopes" without naming them.
    return scope in MINTABLE or scope.startswith("connectors:")


def jwt(world: World, **claims: Json) -> str:
    """A client can read its claims. The signature is only random: the mock looks tokens up."""
    parts = (encode_json({"alg": "HS256", "typ": "JWT"}), encode_json(claims), world.random.randbytes(32))
    return ".".join(urlsafe_b64encode(part).decode().rstrip("=") for part in parts)
