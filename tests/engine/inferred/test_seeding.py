"""Records that a test puts in, and what a world costs as it fills."""

import pytest

from support.documents import JOBS, PET, PETS, array, obj, op
from troth._errors import TrothError
from troth.inferred import _records, _store

REX = {"id": 77, "name": "Rex", "created_at": "2001-01-01T00:00:00Z"}
TOY = obj("id", id="string", pet_id="integer")
TOYS = {"POST /pets/{pet_id}/toys": op(TOY, obj()), "GET /pets/{pet_id}/toys": op(array(TOY))}


def test_a_seed_keeps_its_own_id_and_is_all_that_there_is(serve):
    client = serve(PETS)
    assert client.world.seed("/pets", [REX]) == [REX] == client.get("/pets").json()
    assert (client.get("/pets/77").json(), client.get("/pets/78").status_code) == (REX, 404)
    client.world.seed("/pets", [{"name": "Tom"}, REX | {"name": "Max"}])
    assert [pet["name"] for pet in client.get("/pets").json()] == ["Max", "Tom"]


def test_a_list_that_nothing_writes_to_can_be_seeded(serve):
    client = serve({"GET /breeds": op(array(PET), query={"name": "string"})})
    client.world.seed("/breeds", [REX, {"id": 2, "name": "Tom"}])
    assert client.get("/breeds?name=Rex").json() == [REX]


def test_a_seeded_status_stays(serve):
    client = serve(JOBS)
    client.world.seed("/jobs", [{"id": "a", "status": "running"}, {"id": "b"}])
    client.world.clock.advance(3600)
    assert [job["status"] for job in client.get("/jobs").json()] == ["running", "succeeded"]


@pytest.mark.parametrize(
    ("path", "item", "cause"),
    [
        ("/pets", {"name": 7}, r"/pets\[1\].name"),
        ("/pets", {"nmae": "a"}, "Did you mean 'name'"),
        ("/pets", "Tom", "must be an object"),
        ("/pest", {}, "Did you mean '/pets'"),
        ("/pets/{pet_id}/toys", {}, "in place of {pet_id}"),
    ],
)
def test_a_wrong_seed_is_named_and_stores_nothing(serve, path, item, cause):
    client = serve(PETS | TOYS)
    with pytest.raises(TrothError, match=cause):
        client.world.seed(path, [REX, item])
    assert client.world.records() == serve(PETS).world.records()


def test_records_are_read_out_and_loaded_into_another_world(serve):
    text, linked = {"type": "string"}, obj(id="integer", name="string", self="string")
    operations = PETS | TOYS | {"GET /pets/{petId}": op(linked), "POST /pets": op(linked, obj(name="string"))}
    operations |= {"GET /kv/{key}": op(text), "PUT /kv/{key}": op(takes=text)}
    one, other = serve(operations), serve(operations)
    one.post("/pets", json={"name": "Rex"})
    one.post("/pets/1/toys", json={})
    one.put("/kv/a b", json="c")
    assert other.put("/_troth/records", json=one.get("/_troth/records").json()).is_success
    assert other.get("/_troth/records").json() == one.get("/_troth/records").json()
    assert other.get("/pets/1/toys").json() == one.get("/pets/1/toys").json()
    assert (other.get("/kv/a b").json(), other.get("/pets/1").json()["self"]) == (
        "c",
        f"{other.world.url}/pets/1",
    )


def test_a_world_fills_at_its_limit_and_reads_take_no_room(serve, monkeypatch):
    monkeypatch.setattr(_store, "MAX_RECORDS", 4)
    client = serve(PETS | TOYS)
    assert all(client.get(f"/pets/{key}/toys").is_success for key in range(10, 20))
    assert [client.post(f"/pets/{key}/toys", json={}).status_code for key in range(5)] == [200] * 4 + [507]
    with pytest.raises(TrothError, match="limit of 4"):
        client.world.seed("/pets", [REX])


def test_an_unfiltered_page_looks_at_its_own_items_alone(serve, monkeypatch):
    query = {"limit": "integer", "after": "string", "order": {"type": "string", "default": "desc"}}
    client = serve(PETS | {"GET /pets": op(array(PET), query=query)})
    client.world.seed("/pets", [{"id": key, "name": "a"} for key in range(1, 501)])
    touched = set()

    def look(record, name):
        touched.add(id(record))
        return object.__getattribute__(record, name)

    monkeypatch.setattr(_records.Record, "__getattribute__", look)
    assert [pet["id"] for pet in client.get("/pets?limit=2&after=300").json()] == [299, 298]
    assert len(touched) < 20


def test_a_reference_to_what_the_seeds_lack_is_refused(serve):
    client = serve(PETS | {"POST /toys": op(TOY, obj(pet_id="integer"), 201), "GET /toys/{id}": op(TOY)})
    statuses = lambda: [client.post("/toys", json={"pet_id": n}).status_code for n in (77, 78)]  # noqa: E731
    assert statuses() == [201, 201]
    client.world.seed("/pets", [REX])
    assert statuses() == [201, 400]
