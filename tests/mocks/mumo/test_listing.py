import pytest


@pytest.mark.parametrize(("variants", "order"), [((), -1), (("oldest-first",), 1)])
def test_pages_are_clamped_and_neither_overlap_nor_skip(open_mumo, variants, order):
    mumo = open_mumo(*variants)
    sessions = [mumo.start() for _ in range(9)][::order]
    assert mumo.listed() == mumo.listed(offset=-5) == (sessions[:7], 9)
    assert mumo.listed(offset=7) == (sessions[7:], 9)
    assert mumo.listed(limit=0) == (sessions[:1], 9)
    assert mumo.listed(limit=10**30, mode="remote") == (sessions, 9)
    assert mumo.listed(offset=10**30) == ([], 9)
    assert mumo.listed(mode="autonomous") == ([], 0)


def test_a_page_holds_at_most_200(mumo):
    for _ in range(201):
        mumo.stage(web_session=True)
        mumo.stage(web_session=False)
    listed, total = mumo.listed(limit=201)
    assert (len(listed), total) == (200, 201)


@pytest.mark.parametrize("variants", [(), ("streaming-filter-exact",)])
def test_the_status_filter_follows_the_clock_and_appends(open_mumo, variants):
    mumo = open_mumo(*variants)
    oldest, _, ready = mumo.ended(), mumo.ended("round-fails"), mumo.ended()
    newest = mumo.start()
    mumo.advance(20)
    mumo.append(oldest).raise_for_status()
    assert mumo.listed(status="ready") == ([ready], 1)
    assert mumo.listed(status="streaming") == (([oldest], 1) if variants else ([newest, oldest], 2))
    mumo.advance(25)
    assert mumo.listed(status="ready", offset=1) == ([ready, oldest], 3)
    assert mumo.listed(status="streaming") == ([], 0)


def test_a_bad_query_is_refused_or_else_ignored(open_mumo):
    refusal = open_mumo().send("GET", "/api/sessions?limit=many&status=failed").json()
    assert (refusal["error"], list(refusal["issues"]["fieldErrors"])) == (
        "invalid_params",
        ["limit", "status"],
    )
    lenient = open_mumo("bad-query-ignored")
    oldest, _ = lenient.start(), lenient.start()
    assert lenient.listed(limit="many", status="failed", offset=1) == ([oldest], 2)


def test_lived_in_accounts_hold_ended_work_that_was_paid_for(connect):
    world, client = connect("mumo", variants=["lived-in"])
    for name in ("test", "other"):
        page = client.get(
            "/api/sessions?limit=20", headers={"Authorization": f"Bearer mmo_live_{name}"}
        ).json()
        assert sorted(item["status"] for item in page["items"]) == ["failed", *["ready"] * 8]
        assert sum(item["round_count"] for item in page["items"]) == 12
        assert 1.4 < world.account(name)["free_usd"] < 1.5
