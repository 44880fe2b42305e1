"""On a deployment, a check changes only what it made, and leaves nothing behind."""

import httpx
import pytest

from support.documents import obj, op
from support.zoo import KEY, deployed, zoo
from troth._gate.settings import Settings
from troth.checking.runner import check


@pytest.fixture
def lived_in(api):
    with deployed(api) as world, httpx.Client(base_url=world.url, headers=world.headers) as client:
        for name in ("Rex", "Tom", "Kit", "Bo"):
            pet = client.post("/pets", json={"name": name}).json()
            client.post(f"/pets/{pet['id']}/toys", json={"label": "ball"})
        client.put("/settings", json={"title": "Ours"})

        def contents():
            pets = client.get("/pets").json()
            return (
                pets,
                [client.get(f"/pets/{p['id']}/toys").json() for p in pets],
                client.get("/settings").json(),
            )

        yield world, contents


def run(api, world, **settings):
    checked = check(api, Settings(url=world.url, keys={"key": KEY}, **settings))
    return checked, {each.promise.id: each.result for each in checked.verdicts}


def test_with_every_permission_the_data_ends_as_it_began(api, lived_in):
    world, contents = lived_in
    before = contents()

    checked, results = run(api, world, allow=["write", "delete"], disposable=True)

    assert results.pop("other-account-kept-out") == "not_exercised"  # it takes a second key
    assert set(results.values()) == {"held"}, results
    assert contents() == before
    assert [left for outcome in checked.record.metadata.outcomes for left in outcome.left] == []
    theirs = {pet["id"] for pet in before[0]}
    written = {each.path.get("id") for each in checked.record.exchanges if each.request.method != "GET"}
    assert written & theirs == set()
    assert {"deletePets", "putSettings"}.isdisjoint(each.operation for each in checked.record.exchanges)


def test_with_reads_only_it_uses_what_the_lists_show(api, lived_in):
    checked, results = run(api, lived_in[0])

    assert {each.request.method for each in checked.record.exchanges} == {"GET"}
    assert any(each.ok for each in checked.record.exchanges if each.operation == "getToy")
    assert results["pages-neither-overlap-nor-skip"] == results["etag-gives-not-modified"] == "held"
    assert results["created-reads-back"] == "not_exercised"


def test_what_it_may_not_delete_is_listed(api, lived_in):
    world, contents = lived_in
    before = {pet["id"] for pet in contents()[0]}

    checked, _ = run(api, world, allow=["write"], search=False, only=["created-*"])

    left = {each for outcome in checked.record.metadata.outcomes for each in outcome.left}
    assert {each for each in left if each.startswith("pet ")} == {
        f"pet {pet['id']}" for pet in contents()[0] if pet["id"] not in before
    }
    assert left


def test_what_a_scenario_replaces_is_not_taken_for_the_runs_own(tmp_path):
    note = obj(text="string")
    api = zoo(
        tmp_path,
        {
            "PUT /notes/{key}": op(note, note, operationId="put"),
            "GET /notes/{key}": op(note),
            "DELETE /notes/{key}": op(status=204),
        },
    )
    api.contract.scenario()(lambda run: run.must("put", {"text": "new"}, path={"key": "theirs-all-along"}))

    with deployed(api) as world:
        checked, results = run(api, world, allow=["write", "delete"], search=False)

    deleted = {each.path["key"] for each in checked.record.exchanges if each.request.method == "DELETE"}
    assert results["deleted-is-gone"] == "held"
    assert "theirs-all-along" not in deleted
