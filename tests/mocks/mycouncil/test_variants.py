"""The variants about rounds and the cap on keys are tested with those topics."""

from support.pages import table, variants_named


def test_the_page_is_in_step_with_the_mock(council):
    api = council.world.api
    assert set(table("mycouncil", "Faults")) <= set(api.mock.own_faults)
    assert variants_named("mycouncil") == set(api.mock.variants)
    assert list(table("mycouncil", "Account settings")) == list(council.world.account())


def test_detail_list(open_council):
    council = open_council(variants=["detail-list"])
    blank = {"loc": ["body", "content"], "msg": "is blank", "type": "value_error"}
    assert council.debate(content="").json() == {"detail": [blank]}
    assert council.debate("status-422").json()["detail"][0]["loc"] == ["body"]
    assert council.send("GET", "/api/v1/jobs/none").json() == {"detail": "No such job."}


def test_other_success_statuses(open_council):
    council = open_council(variants=["other-success-statuses"])
    started, keys = council.debate(), f"{council.member_path()}/api-keys"
    share = f"/api/conversations/{started.json()['conversation_id']}/share"
    key = council.send("POST", keys)
    rest = [("POST", share), ("DELETE", share), ("DELETE", f"{keys}/{key.json()['id']}")]
    replies = [started, key, *(council.send(*route) for route in rest)]
    assert [reply.status_code for reply in replies] == [202, 201, 201, 204, 204]


def test_bare_lists(open_council):
    council = open_council(variants=["bare-lists"])
    member, invite = council.read("/api/v1/members")
    assert ("usage" in member, "usage" in invite) == (True, False)
    assert [key["name"] for key in council.read(f"/api/v1/members/{member['id']}/api-keys")] == ["API key"]


def test_nulls_omitted(open_council):
    usual, terse = open_council().finish(), open_council(variants=["nulls-omitted"]).finish()
    assert usual.pop("error") is None
    assert terse == usual


def test_blank_content_accepted(open_council):
    council = open_council(variants=["blank-content-accepted"])
    council.world.stage(autoconfig_mode="advanced")
    assert council.finish(content="")["status"] == "complete"


def test_key_name_required(open_council):
    council = open_council(variants=["key-name-required"])
    keys = f"{council.member_path()}/api-keys"
    bodies = [None, {}, {"name": " "}, {"name": "ci"}]
    assert [council.send("POST", keys, json=body).status_code for body in bodies] == [422, 422, 422, 200]


def test_page_only(open_council):
    council = open_council(variants=["page-only"])
    assert [council.send("GET", f"/api/{name}").status_code for name in ("roles", "available-models")] == [
        404
    ] * 2
    assert council.send("POST", "/api/v1/debate", data={"content": "Why?"}).status_code == 422
    assert council.plan(file_names=7).status_code == 200
    job = council.finish(private="perhaps", retrieval="{")
    assert not job.keys() & {"private", "retrieval"}
    assert council.send("POST", f"/api/conversations/{job['conversation_id']}/share").status_code == 200


def test_lived_in(open_council):
    council = open_council(variants=["lived-in"])
    assert (council.rounds(), council.using("mc_other").rounds()) == (990, 995)
    assert council.read(council.member_path())["usage"]["rounds_used_total"] == 5
    held = council.read("/_troth/accounts")[0]["resources"]
    jobs = [council.job({"job_id": each["id"]}) for each in held if each["kind"] == "job"]
    assert [job["status"] for job in jobs] == ["failed", "complete", "complete"]
