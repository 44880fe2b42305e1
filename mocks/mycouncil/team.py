"""A team's members and their keys."""

from troth.serving import Call, Reply, iso
from troth.spec import Json

from .account import CouncilAccount, Key
from .quota import month_of
from .refusals import invalid, refusal
from .service import mock
from .variants import KEY_CAP_409, KEY_NAME_REQUIRED, MEMBER_KEYS_UNCAPPED

MAX_ACTIVE_KEYS = 5


@mock.operation("listMembers")
def list_members(call: Call, owner: CouncilAccount) -> Reply:
    members = [card(member, call.now) for member in owner.members.values()]
    invites = [{"id": id_, "email": email, "status": "invited"} for id_, email in owner.invites.items()]
    return Reply(200, {"members": members, "invites": invites})


@mock.operation("getMember")
def get_member(call: Call, owner: CouncilAccount) -> Reply:
    return Reply(200, card(own_member(call, owner), call.now))


@mock.operation("listMemberKeys")
def list_member_keys(call: Call, owner: CouncilAccount) -> Reply:
    return Reply(200, {"keys": [_listed(key) for key in own_member(call, owner).active_keys()]})


@mock.operation("createMemberKey")
def create_member_key(call: Call, owner: CouncilAccount) -> Reply:
    world, member = call.world, own_member(call, owner)
    name = (call.body or {}).get("name", "")
    if not name.strip() and world.has_variant(KEY_NAME_REQUIRED):
        raise invalid("name", "is missing or blank")
    if not world.has_variant(MEMBER_KEYS_UNCAPPED) and len(member.active_keys()) >= MAX_ACTIVE_KEYS:
        status = 409 if world.has_variant(KEY_CAP_409) else 400
        raise refusal(status, f"The member has {MAX_ACTIVE_KEYS} active keys. Revoke one first.")
    raw_key = world.add_key(member.name)
    key = world.credentials[raw_key]
    assert isinstance(key, Key)
    key.name = name or key.name
    return Reply(200, _listed(key) | {"raw_key": raw_key})


@mock.operation("revokeMemberKey")
def revoke_member_key(call: Call, owner: CouncilAccount) -> Reply:
    key = own_member(call, owner).keys.pop(call.path["key_id"], None)
    if key is None or key.revoked:
        raise refusal(404, "No such key.")
    key.revoked = True
    return Reply(200)


@mock.operation("createOwnKey")
def create_own_key(call: Call, account: CouncilAccount) -> Reply:
    raise refusal(403, "An API key cannot issue keys for its own account. That needs a web login.")


def own_member(call: Call, owner: CouncilAccount) -> CouncilAccount:
    member = owner.members.get(call.path["member_id"])
    if member is None:
        raise refusal(404, "No such active member.")
    return member


def card(member: CouncilAccount, now: float) -> Json:
    usage, month = member.usage, month_of(now)
    rounds = usage.rounds(now)
    return {
        "id": member.id,
        "email": f"{member.name}@example.com",
        "status": "active",
        "questions_used": usage.sessions.total(),
        "usage": {
            "rounds_used_total": rounds.total(),
            "rounds_used_this_month": rounds[month],
            "sessions_count_total": usage.sessions.total(),
            "sessions_count_this_month": usage.sessions[month],
            "last_active_at": _stamp(usage.last_active) if usage.last_active else None,
            "api_keys_count": len(member.active_keys()),
        },
    }


def _listed(key: Key) -> dict[str, Json]:
    return {"id": key.id, "name": key.name, "created_at": _stamp(key.created)}


def _stamp(moment: float) -> str:
    """The vendor's example has whole seconds and no zone."""
    return iso(moment).partition(".")[0]
