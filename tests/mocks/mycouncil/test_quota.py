from concurrent.futures import ThreadPoolExecutor

import pytest

from troth._errors import TrothError

ADVERSARIAL = {"session_type": 2, "adf_settings": {"max_rounds": 7}}
COMPETITIVE = {
    "session_type": 3,
    "experts": [{}, {}],
    "adf_settings": {"initial_budget": 4, "max_rounds": 50},
}


def test_a_new_account_has_the_free_tier(council):
    balance = council.using(council.world.add_account("new")).read("/api/v1/balance")
    assert balance == {"questions_remaining": 10, "questions_total": 10, "autoconfig_mode": "standard"}


@pytest.mark.parametrize(
    ("config", "fault", "variant", "at_start", "at_end"),
    [
        ({}, "", None, 1, 1),
        ({}, "job-fails", None, 1, 1),
        ({}, "job-fails", "failed-job-refunded", 1, 0),
        ({}, "job-fails-early", None, 1, 0),
        (ADVERSARIAL, "", None, 1, 4),
        (ADVERSARIAL, "all-rounds-used", None, 1, 7),
        (ADVERSARIAL, "job-fails", None, 1, 1),
        (ADVERSARIAL, "", "reserve-upfront", 7, 4),
        (ADVERSARIAL, "job-fails-early", "reserve-upfront", 7, 0),
        (COMPETITIVE, "", None, 8, 4),
        (COMPETITIVE, "all-rounds-used", None, 8, 8),
        ({"session_type": 3}, "", None, 15, 8),
    ],
)
def test_what_a_debate_costs(open_council, config, fault, variant, at_start, at_end):
    owner = open_council(variants=filter(None, [variant]))
    member = owner.using("mc_member")

    def spent():
        return 1000 - owner.rounds(), owner.read(owner.member_path())["usage"]["rounds_used_total"]

    member.start(fault, config=config)
    owner.world.clock.advance(59)
    assert spent() == (at_start, at_start)
    owner.wait()
    assert spent() == (at_end, at_end)
    assert owner.read("/api/v1/balance")["questions_total"] == 1000


@pytest.mark.parametrize(("config", "needed"), [({}, 1), (ADVERSARIAL, 7), (COMPETITIVE, 8)])
def test_the_balance_must_cover_all_that_a_debate_may_use(council, config, needed):
    council.world.stage(questions_remaining=needed - 1)
    refused = council.debate(config=config)
    assert refused.status_code == 403
    assert refused.json() == {"detail": f"Too few rounds: need {needed}, have {needed - 1}."}
    assert council.rounds() == needed - 1
    council.world.stage(questions_remaining=needed)
    assert council.debate(config=config).status_code == 200


@pytest.mark.parametrize("max_rounds", [1001, 10**400, 1e300])
def test_a_vast_debate_is_refused_for_its_price(council, max_rounds):
    assert council.argue(max_rounds).status_code == 403


def test_a_vast_debate_that_is_paid_for_stays_small(council):
    council.world.stage(questions_remaining=10**30)
    job = council.finish(config={"session_type": 2, "adf_settings": {"max_rounds": 10**30}})
    assert (len(job["stage2"]["rounds"]), council.rounds()) == (10, 10**30 // 2)


def test_concurrent_starts_never_overdraw(open_council):
    council = open_council(pace="quick", frozen=False)
    council.world.stage(questions_remaining=7, autoconfig_mode="advanced")
    with ThreadPoolExecutor(8) as pool:
        statuses = sorted(pool.map(lambda _: council.debate().status_code, range(8)))
    assert (statuses, council.rounds()) == ([200] * 3 + [403] * 5, 1)


def test_a_settlement_takes_no_more_than_is_left(council):
    council.world.stage(questions_remaining=5)
    member = council.using("mc_member")
    assert [member.argue(rounds, "all-rounds-used").status_code for rounds in (5, 4)] == [200, 200]
    council.wait()
    assert council.rounds() == 0
    assert council.read(council.member_path())["usage"]["rounds_used_total"] == 5


def test_staging_the_quota(council):
    def staged(account="test", **settings):
        council.world.stage(account, **settings)
        balance = council.read("/api/v1/balance")
        return balance["questions_remaining"], balance["questions_total"]

    assert staged(questions_remaining=3, questions_total=4) == (3, 4)
    assert staged("member", questions_remaining=20) == (20, 20)
    assert staged(questions_remaining=2) == (2, 20)
    assert staged("other", owner="test") == (2, 20)
    assert staged("other", owner=None) == (2, 20)
    assert council.using("mc_other").rounds() == 1000


@pytest.mark.parametrize(("name", "owner"), [("test", "other"), ("other", "member"), ("other", "other")])
def test_teams_do_not_nest(council, name, owner):
    before = council.world.account(name)
    with pytest.raises(TrothError, match="cannot join"):
        council.world.stage(name, owner=owner, questions_remaining=1, autoconfig_mode="advanced")
    assert council.world.account(name) == before
