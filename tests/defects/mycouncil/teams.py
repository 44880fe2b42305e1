from troth.serving import Reply

from .seeds import defects


def open_to_members(operation):
    async def unguarded(call, proceed):
        if call.operation_id == operation:
            call.request.headers = {**call.request.headers, "authorization": "Bearer mc_test"}
        return await proceed(call)

    unguarded.__name__ = f"{operation}_open_to_members"
    return unguarded


for operation in ("listMembers", "getMember", "listMemberKeys", "createMemberKey", "revokeMemberKey"):
    defects.middleware("members-are-owner-only")(open_to_members(operation))


@defects.rewrite("member-card-matches-list", "getMember")
def card_counts_no_keys(body, call):
    body["usage"]["api_keys_count"] = 0


@defects.rewrite("raw-key-shown-once", "listMemberKeys")
def list_shows_the_keys(body, call):
    raw_keys = {key.id: raw_key for raw_key, key in call.world.credentials.items()}
    for key in body["keys"]:
        key["value"] = raw_keys[key["id"]]


@defects.rewrite("raw-key-shown-once", "createMemberKey")
def issued_key_cut_short(body, call):
    body["raw_key"] = body["raw_key"][:-1]


@defects.rewrite("issued-key-is-listed", "listMemberKeys")
def newest_key_not_listed(body, call):
    del body["keys"][1:]


@defects.rewrite("issued-key-is-listed", "getMember")
def count_is_always_one(body, call):
    body["usage"]["api_keys_count"] = 1


@defects.middleware("revoked-key-is-dead")
async def revoked_key_only_unlisted(call, proceed):
    reply = await proceed(call)
    for key in call.world.credentials.values():
        key.revoked = False
    return reply


@defects.rewrite("revoked-key-is-dead", "listMemberKeys")
def revoked_key_still_listed(body, call):
    body["keys"] += [{"id": key.id} for key in call.world.credentials.values() if key.revoked]


@defects.patch("five-active-keys", "team.MAX_ACTIVE_KEYS")
def cap_of_six(original):
    return 6


@defects.middleware("five-active-keys")
async def revoked_keys_count(call, proceed):
    issued = sum(key.account.name == "member" for key in call.world.credentials.values())
    if call.operation_id == "createMemberKey" and issued >= 5:
        return Reply(400, {"detail": "Too many keys."})
    return await proceed(call)


@defects.patch("one-shared-pool", "account.CouncilAccount.pool")
def member_has_a_pool_of_their_own(original):
    return property(lambda account: account._own_pool)


@defects.patch("one-shared-pool", "account.CouncilAccount.pay")
def members_debates_are_free(pay):
    return lambda account, bill: None if account.owner else pay(account, bill)


@defects.rewrite("usage-follows-ledger", "getMember")
def one_round_for_each_session(body, call):
    for span in ("total", "this_month"):
        body["usage"][f"rounds_used_{span}"] = body["usage"][f"sessions_count_{span}"]


@defects.rewrite("usage-follows-ledger", "getMember")
def legacy_alias_counts_rounds(body, call):
    body["questions_used"] = body["usage"]["rounds_used_total"]


@defects.rewrite("usage-follows-ledger", "getMember")
def month_exceeds_the_total(body, call):
    body["usage"]["sessions_count_this_month"] += 1
