"""The contract against a server that offers no staging hook."""

import pytest

from support.seeding import Defect
from troth._gate.settings import Settings
from troth._registry import find_api
from troth._runner.judging import promises_of, tally
from troth.checking.runner import check
from troth.history import History
from troth.history._record import Step, Task


@pytest.fixture
def council(troth):
    return troth("mycouncil", pace="instant", frozen=False)


def checked(council, replay=None, **settings):
    keys = {role: council.keys[role] for role in ("key", "other")}
    allow = ["write", "spend", "publish", "delete"]
    return check(
        find_api("mycouncil"), Settings(url=council.url, keys=keys, allow=allow, **settings), replay=replay
    )


def test_a_run_keeps_to_the_page_and_takes_back_its_keys(council):
    before = council.account()["questions_remaining"]

    run = checked(council)

    assert {each.result for each in run.verdicts} == {"held", "not_exercised"}
    assert {each.operation for each in run.record.exchanges}.isdisjoint({"listRoles", "listModels"})
    assert before - council.account()["questions_remaining"] == 3
    issued = {
        each.get("id") for each in run.record.exchanges if each.operation == "createMemberKey" and each.ok
    }
    revoked = {
        each.path["key_id"]
        for each in run.record.exchanges
        if each.operation == "revokeMemberKey" and each.ok
    }
    assert issued == revoked != set()


def test_a_free_account_is_emptied_by_debating(council):
    council.stage("other", questions_remaining=10)

    [verdict] = checked(council, only=["empty-quota-refused"], disposable=True, search=False).verdicts

    assert verdict.result == "held"
    assert council.account("other")["questions_remaining"] == 0


def test_a_link_that_was_shared_again_is_unshared_at_the_end(council):
    toggles = [
        Step(number, "toggle_a_link", {"on": on}, {"link": 0}) for number, on in ((1, False), (2, True))
    ]
    walk = Task("walk", "again", steps=(Step(0, "share_a_new_debate"), *toggles))

    run = checked(council, walk, disposable=True)

    toggled = [each.operation for each in run.record.exchanges if "/share" in each.request.path]
    assert toggled == ["shareConversation", "unshareConversation"] * 2


@pytest.mark.parametrize("exclusive", [False, True])
def test_a_key_may_come_and_go_between_two_lists_unless_the_account_is_ours_alone(council, exclusive):
    api, record = find_api("mycouncil"), checked(council, Task("scenario", "read_the_team")).record
    card = next(each for each in record.exchanges if each.operation == "getMember")
    card.json["usage"]["api_keys_count"] += 1
    history = History(api.spec, record.exchanges, complete=True, exclusive=exclusive)

    broken = {each.id for each in promises_of(api) if tally(each, history).breaches}

    assert broken == ({"issued-key-is-listed", "member-card-matches-list"} if exclusive else set())


def test_a_job_with_no_files_may_begin_by_looking_for_some():
    def reading_first(stages):
        return lambda session_type, result, has_files: stages(session_type, result, True)

    with Defect("mycouncil", "", "", patches={"job.stages": reading_first}).seeded() as api:
        run = check(api, Settings(only=["ocr-only-with-files", "stages-move-forward"], search=False))

    assert {each.result for each in run.verdicts} == {"held"}
