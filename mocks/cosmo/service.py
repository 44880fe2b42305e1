"""Who is let in, and how a refusal looks."""

from troth.serving import Call, Credential, Mock, Refusal, World
from troth.spec import Json, Problem, Scheme

from . import refusals, variants
from .account import AccessToken, ApiKey, EndUserToken, Workspace, caller
from .refusals import STARTS, typed_refusal
from .simulated import add_past_sessions

ACCESS_PREFIX = "user_"
DIAL = "dial_realtime_session"

# The code that goes with a status that was asked for: for one operation, or else for any.
_STAGED_CODES = {
    (400, "mint_project_token"): "invalid_scope",
    (400, DIAL): "caller_number_not_available",
    **{(400, start): "version_mismatch" for start in STARTS},
    (402, ""): "insufficient_credits",
    (403, ""): "insufficient_scope",
    (409, ""): "session_not_live",
    (429, ""): "concurrent_session_limit",
    (503, ""): "voice_disabled",
}
_UNTYPED = {401: "The credential is missing or not valid.", 404: "Not found.", 500: "Something went wrong."}


class Cosmo(Mock[Workspace]):
    key_prefix = "cosmo_"
    free_text = ("error.message", "msg", "detail")
    first_request = "/api/v1/external/realtime/verify"

    def new_account(self, world: World, name: str) -> Workspace:
        workspace = Workspace(name)
        if world.has_variant(variants.LIVED_IN) and name in ("test", "other"):
            add_past_sessions(world, workspace)
        return workspace

    def new_key(self, account: Workspace) -> ApiKey:
        return ApiKey(account)

    def populate(self, world: World) -> None:
        world.keys["user_token"] = ACCESS_PREFIX + "test"

    def identify(self, call: Call, scheme: Scheme, token: str) -> Credential | None:
        member_of = call.world.accounts.get(token.removeprefix(ACCESS_PREFIX))
        if token.startswith(ACCESS_PREFIX) and isinstance(member_of, Workspace):
            # Verifying knows only keys and minted tokens.
            if call.operation_id == "verify_realtime_credential":
                return None
            return AccessToken(member_of)
        if call.operation_id == "import_session" and not call.world.has_variant(variants.IMPORT_KEY_IS_403):
            return None
        return super().identify(call, scheme, token)

    def admit(self, call: Call, account: Workspace | None) -> None:
        if account is None:
            return
        if call.operation_id == "ws_start" and not account.settings.websocket_available:
            raise self.usual_refusal(call, 404)
        if call.operation_id == DIAL and isinstance(call.credential, EndUserToken):
            raise typed_refusal(call, "dial_requires_api_key")
        if not has_scope(call):
            raise typed_refusal(call, "insufficient_scope")
        strict = call.operation_id in STARTS and call.world.has_variant(variants.SCHEMA_OVER_TEXT)
        if strict and not call.inputs.problems and (problems := list(variants.beyond_the_schema(call.body))):
            raise refusals.validation_error(problems)

    def refuse_invalid(self, call: Call, problems: list[Problem]) -> Refusal:
        return refusals.invalid(call, problems)

    def usual_refusal(self, call: Call, status: int) -> Refusal:
        code = _STAGED_CODES.get((status, call.operation_id)) or _STAGED_CODES.get((status, ""))
        if code and f"status-{status}" in call.faults:
            return typed_refusal(call, code)
        if status == 422:
            return refusals.validation_error([Problem("body", "staged", (), "")])
        if status == 404 and call.path:
            return Refusal(404, "token_not_found" if "token_id" in call.path else "session_not_found")
        return Refusal(status, "", _UNTYPED.get(status, "The request was refused."))

    def error_body(self, call: Call, refusal: Refusal) -> Json:
        if refusal.status == 401:
            return {"detail": refusal.message}
        error = {"type": "api_error", "message": refusal.message}
        if refusal.status == 500:
            error["type"] = "internal_error"
        elif "errors" in refusal.extras:
            error["type"] = "validation_error"
        if refusal.code:
            error["code"] = refusal.code
        return {"error": error | refusal.extras}


def has_scope(call: Call) -> bool:
    assert call.operation
    raw = call.operation.raw
    held = set(caller(call).scopes)
    if capability := raw.get("x-required-capability"):
        return isinstance(call.credential, AccessToken) and capability in held
    if either := raw.get("x-required-scopes-any-of"):
        return not held.isdisjoint(either)
    return held.issuperset(raw.get("x-required-scopes", ()))


mock = Cosmo()
mock.values["reserved_tool"] = "cosmo_web_search"
for _name, _about in variants.ABOUT.items():
    mock.variant(_name, _about)
