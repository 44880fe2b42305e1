from datetime import UTC, datetime

import pytest


def test_the_list_has_the_members_card_and_an_invitation(council):
    team = council.read("/api/v1/members")
    assert team["members"] == [council.read(council.member_path())]
    [invite] = team["invites"]
    assert council.send("GET", f"/api/v1/members/{invite['id']}").status_code == 404
    assert council.using("mc_other").read("/api/v1/members") == {"members": [], "invites": []}


@pytest.mark.parametrize(("key", "statuses"), [("mc_member", [403] * 5), ("mc_other", [200] + [404] * 4)])
def test_only_the_owner_manages_a_member(council, key, statuses):
    member = council.member_path()
    keys = council.read(f"{member}/api-keys")
    routes = [
        ("GET", "/api/v1/members"),
        ("GET", member),
        ("GET", f"{member}/api-keys"),
        ("POST", f"{member}/api-keys"),
        ("DELETE", f"{member}/api-keys/{keys['keys'][0]['id']}"),
    ]
    assert [council.using(key).send(*route).status_code for route in routes] == statuses
    assert council.read(f"{member}/api-keys") == keys


def test_a_key_is_issued_listed_used_and_revoked(council):
    member = council.member_path()

    def listed():
        keys = council.read(f"{member}/api-keys")["keys"]
        assert council.read(member)["usage"]["api_keys_count"] == len(keys)
        return [key["name"] for key in keys]

    issued = council.send("POST", f"{member}/api-keys", json={"name": "ci-bot"}).json()
    bot = council.using(issued["raw_key"])
    assert listed() == ["API key", "ci-bot"]
    started = bot.start()
    assert [caller.rounds() for caller in (bot, council, council.using("mc_other"))] == [999, 999, 1000]
    assert council.using("mc_member").job(started)["status"] == "stage1_in_progress"
    assert [council.send("DELETE", f"{member}/api-keys/{issued['id']}").status_code for _ in "ab"] == [
        200,
        404,
    ]
    assert bot.send("GET", "/api/v1/balance").status_code == 401
    assert listed() == ["API key"]
    assert sum(issued["raw_key"].encode() in entry.body for entry in council.world.journal) == 1


@pytest.mark.parametrize(
    ("variants", "sixth"), [([], 400), (["key-cap-409"], 409), (["member-keys-uncapped"], 200)]
)
def test_a_sixth_key(open_council, variants, sixth):
    council = open_council(variants=variants)
    keys = f"{council.member_path()}/api-keys"
    replies = [council.send("POST", keys) for _ in range(5)]
    assert [reply.status_code for reply in replies] == [200] * 4 + [sixth]
    council.send("DELETE", f"{keys}/{replies[0].json()['id']}")
    assert [council.send("POST", keys).status_code for _ in range(2)] == [200, sixth]


@pytest.mark.parametrize("body", [{"name": "mine"}, {"name": 1}, None])
def test_a_key_cannot_mint_keys_for_its_own_account(council, body):
    assert council.send("POST", "/api/api-keys", json=body).status_code == 403


def test_usage_follows_the_members_own_spending_by_month(council):
    member, clock = council.using("mc_member"), council.world.clock
    assert council.read(council.member_path())["usage"]["last_active_at"] is None
    member.argue(5)
    clock.advance(datetime(2100, 1, 15, 12, 0, 0, 500_000, UTC).timestamp() - clock.now())
    council.world.stage("member", autoconfig_mode="advanced")
    member.start()
    council.start()
    card = council.read(council.member_path())
    assert card["questions_used"] == 2
    assert card["usage"] == {
        "rounds_used_total": 5,
        "rounds_used_this_month": 2,
        "sessions_count_total": 2,
        "sessions_count_this_month": 1,
        "last_active_at": "2100-01-15T12:00:00",
        "api_keys_count": 1,
    }


def test_an_added_account_can_join_the_team(council):
    second = council.using(council.world.add_account("second", owner="test"))
    second.start()
    assert (second.rounds(), council.rounds()) == (999, 999)
    assert [card["questions_used"] for card in council.read("/api/v1/members")["members"]] == [0, 1]
