import pytest


def presets(plan):
    return [role["role_preset"] for role in plan["roles_summary"]]


def test_standard_planning_is_free_and_ignores_a_mode_in_the_request(council):
    council.world.stage(questions_remaining=0)
    plan = council.plan(mode="advanced", autoconfig_mode="advanced").json()
    assert (plan["mode_used"], plan["rounds_charged"], plan["questions_remaining"]) == ("standard", 0, 0)
    assert "Postgres" in plan["observation"]


@pytest.mark.parametrize(
    ("fields", "called", "count"),
    [
        ({"content": "Tea?"}, [], 2),
        ({"content": "Is the budget legal?"}, ["finance", "legal"], 3),
        ({"content": "Tea?", "file_names": ["contract.pdf"]}, ["legal"], 2),
        ({"content": "API market cost law risk users"}, ["technology", "strategy"], 5),
    ],
)
def test_standard_planning_picks_two_to_five_presets_that_suit(council, fields, called, count):
    picked = presets(council.plan(**fields).json())
    assert (picked[: len(called)], len(set(picked))) == (called, count)
    assert set(picked) <= {role["id"] for role in council.read("/api/roles")["roles"]}


def test_advanced_planning_costs_a_round_and_tailors_a_role(council):
    council.world.stage(questions_remaining=1, autoconfig_mode="advanced")
    plan = council.plan().json()
    assert (plan["mode_used"], plan["rounds_charged"], plan["questions_remaining"]) == ("advanced", 1, 0)
    assert presets(plan) == ["finance", "custom"]
    assert "Postgres" in plan["roles_summary"][1]["role_description"]
    assert (council.plan().status_code, council.rounds()) == (403, 0)


@pytest.mark.parametrize("call", ["plan", "debate"])
@pytest.mark.parametrize("mode", ["standard", "advanced"])
def test_failed_planning_costs_nothing(council, call, mode):
    council.world.stage("member", autoconfig_mode=mode)
    assert getattr(council.using("mc_member"), call)("planner-fails").status_code == 500
    usage = council.read(council.member_path())["usage"]
    assert (council.rounds(), usage["rounds_used_total"], usage["sessions_count_total"]) == (1000, 0, 0)


@pytest.mark.parametrize(("fault", "session_type"), [("", 1), ("planner-picks-adversarial", 2)])
@pytest.mark.parametrize("mode", ["standard", "advanced"])
def test_a_plan_passes_through(council, mode, fault, session_type):
    council.world.stage(autoconfig_mode=mode)
    plan = council.plan(fault).json()
    started = council.start("planner-fails", config=plan["config"])
    assert started["config_used"] == plan["config"]
    assert started["session_type"] == plan["session_type"] == session_type
    assert "auto_config" not in started


@pytest.mark.parametrize(("mode", "fee"), [("standard", 0), ("advanced", 1)])
def test_a_debate_with_no_config_is_planned_and_charged_as_it_says(council, mode, fee):
    council.world.stage(autoconfig_mode=mode, questions_remaining=fee + 2)
    assert council.debate("planner-picks-adversarial").status_code == 403
    report = council.start()["auto_config"]
    assert (report["mode_used"], report["rounds_charged"], council.rounds()) == (mode, fee, 1)


def test_the_deep_tier_needs_advanced_mode(council):
    assert council.debate(config={"tier": "deep"}).status_code == 422
    council.world.stage(autoconfig_mode="advanced")
    assert council.start(config={"tier": "deep"})["config_used"]["chairman"]["model"] == "alder/alder-max"
