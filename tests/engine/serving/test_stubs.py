import httpx
import pytest

from support.documents import PET, PETS, array, obj, op, reply
from troth._errors import TrothError

FIRING = {"id": "0b9c1c2e-6a3f-4d51-9d0e-1f2a3b4c5d6e", "state": "cold"}


def test_a_stub_answers_in_place_of_the_handler(kiln):
    stub = kiln.world.stub("fire", json=FIRING, headers={"X-Shelf": 3})
    made = kiln.post()

    assert (made.status_code, made.json(), made.headers["x-shelf"]) == (201, FIRING, "3")
    assert (kiln.world.account()["fuel"], stub.answered, kiln.world.journal[0].stub) == (10_000, 1, stub.id)
    kiln.world.stubs.remove(stub)
    assert kiln.post().json()["name"] == "Jug"


def test_a_sequence_runs_in_order_before_a_standing_stub_and_the_real_reply(kiln):
    standing = kiln.world.stub("fire", status=402)
    kiln.world.stub("fire", status=503, times=2)
    kiln.world.stub("fire", status=429, times=1)
    assert [kiln.post().status_code for _ in range(5)] == [503, 503, 429, 402, 402]
    kiln.world.stubs.remove(standing)
    assert kiln.post().status_code == 201


def test_skip_counts_every_request_that_matches(kiln):
    kiln.world.stub("fire", status=503, times=1)
    kiln.world.stub("fire", status=429, skip=2, times=1)
    assert [kiln.post().status_code for _ in range(4)] == [503, 201, 429, 201]


def test_the_narrowest_stub_wins_and_then_the_newest(kiln):
    kiln.world.stub("fire", status=409, when={"body.name": "Vase"})
    kiln.world.stub("fire", status=500)
    kiln.world.stub("fire", status=502)
    assert [kiln.post(name=name).status_code for name in ("Vase", "Jug")] == [409, 502]


def test_an_error_with_no_body_has_the_apis_shape(kiln):
    kiln.world.stub("fire", status=402, merge={"message": "Buy wood."})
    assert kiln.post().json() == {"error": "payment_required", "message": "Buy wood."}


def test_merge_changes_a_few_fields_of_the_real_reply(kiln):
    firing = kiln.fire(labels={"glaze": "ash"})
    stub = kiln.world.stub("look", merge={"state": "cold", "labels": {"clay": "red"}}, times=1)

    assert kiln.client.get("/firings/none").status_code == 404
    shown = kiln.client.get(f"/firings/{firing['id']}").json()
    assert shown == firing | {"state": "cold", "labels": {"glaze": "ash", "clay": "red"}}
    assert kiln.world.journal[1].near_misses == (f"stub {stub.id}: the real reply is a refusal, with 404",)
    assert kiln.state(firing) == "loading"


def test_merge_reaches_each_item_of_a_list(bare):
    pets = bare(PETS)
    pets.world.stub("GET /pets", merge={"tag": "odd"})
    assert {pet["tag"] for pet in pets.get("/pets").json()} == {"odd"}


def test_a_list_replaces_the_real_one_unless_its_items_are_incomplete(bare):
    client = bare({"GET /home": op(obj("pets", pets=array(PET)))})
    client.world.stub("GET /home", merge={"pets": [{"id": 1, "name": "Rex"}]}, times=1)
    client.world.stub("GET /home", merge={"pets": [{"name": "Tom"}]})
    whole, [completed] = (client.get("/home").json()["pets"] for _ in range(2))

    assert (whole, completed["name"], "id" in completed) == ([{"id": 1, "name": "Rex"}], "Tom", True)
    with pytest.raises(TrothError, match=r"body\.pets\.0\.name"):
        client.world.stub("GET /home", merge={"pets": [{"name": 5}]})


def test_when_matches_each_place_and_the_journal_explains_a_near_miss(bare):
    put = op(PET, obj(name="string", owner=obj(age="integer")), query={"limit": "integer"}, operationId="put")
    pets = bare({"PUT /pets/{id}": put})
    when = {"path.id": 7, "query.limit": "2", "header.X-Tenant": "a", "body.owner.age": 1}
    pets.world.stub("put", status=409, when=when)

    def send(key=7, limit=2, tenant="a", age=1):
        headers = {"x-tenant": tenant} if tenant else {}
        return pets.put(
            f"/pets/{key}?limit={limit}", json={"owner": {"age": age}}, headers=headers
        ).status_code

    assert [send(), send(key=8), send(limit=3), send(tenant=None), send(age=2), send(age="x")] == [
        409,
        *[200] * 4,
        400,
    ]
    assert [entry["near_misses"] for entry in pets.get("/_troth/journal").json()["entries"]] == [
        [],
        ["stub 1: path.id is '8', not 7"],
        ["stub 1: query.limit is 3, not '2'"],
        ["stub 1: header.X-Tenant is missing"],
        ["stub 1: body.owner.age is 2, not 1"],
        ["stub 1: the request was refused with 400 first"],
    ]


def test_a_near_miss_shows_no_credential(kiln):
    kiln.world.stub("fire", status=403, when={"header.Authorization": "Bearer kiln_other"})
    kiln.fire()
    assert kiln.world.journal[0].near_misses == ("stub 1: header.Authorization has another value",)


@pytest.mark.parametrize(
    ("operation", "fields", "cause"),
    [
        ("lok", {"status": 404}, "Did you mean 'look'"),
        ("look", {"json": {"id": FIRING["id"]}}, "body.state"),
        ("look", {"json": None}, "breaks the document"),
        ("look", {"body": "{"}, "cannot be read"),
        ("look", {"status": 404, "json": {"message": "Gone."}}, "body.error"),
        ("look", {"status": 202, "json": FIRING}, "202 is not one of"),
        ("look", {"status": 99}, "200 to 599"),
        ("look", {"merge": {"state": "melted"}}, "body.state"),
        ("look", {"merge": {"shelf": {"row": "top"}}}, "body.shelf.row"),
        ("look", {"merge": {"shelf": {"column": 1}}}, "column"),
        ("look", {"json": FIRING, "merge": {}}, "only one"),
        ("look", {"json": FIRING, "headers": {"Content-Type": "text/csv"}}, "text/csv is not one of"),
        ("look", {"headers": {"X-A": "b\r\nX-C: d"}}, "HTTP does not allow"),
        ("look", {"when": {"path.ids": 1}}, "Did you mean 'path.id'"),
        ("look", {"when": {"id": 1}}, "places such as"),
        ("look", {"when": {"body.name": 1}}, "takes no body"),
        ("fire", {"when": {"body.nmae": 1}}, "Did you mean 'body.name'"),
        ("watch", {"body": 'event: firing\ndata: {"id": 1}\n\n'}, "breaks the document"),
    ],
)
def test_a_wrong_stub_is_refused_when_it_is_added(kiln, operation, fields, cause):
    with pytest.raises(TrothError, match=cause):
        kiln.world.stub(operation, **fields)
    assert kiln.client.post("/_troth/stubs", json={"operation": operation, **fields}).status_code == 400
    assert list(kiln.world.stubs) == []


def test_a_stub_may_be_wrong_on_purpose_and_an_unlisted_error_may_say_anything(kiln):
    kiln.world.stub("fire", body=b'{"id": ', valid=False, times=1)
    kiln.world.stub("fire", merge={"state": "melted"}, valid=False, times=1)
    kiln.world.stub("fire", status=502, body="<h1>Bad gateway</h1>", headers={"Content-Type": "text/html"})
    cut, melted, gateway = (kiln.post() for _ in range(3))

    assert (cut.content, melted.json()["state"]) == (b'{"id": ', "melted")
    assert (gateway.status_code, gateway.headers["content-type"]) == (502, "text/html")


def test_a_stub_gets_the_headers_that_are_required_and_a_true_length(bare):
    response = reply(PET) | {"headers": {"X-Left": {"required": True, "schema": {"type": "integer"}}}}
    pets = bare({"GET /pet": op(responses={"200": response, "204": reply()})})
    pet = {"id": 1, "name": "Rex"}
    pets.world.stub("GET /pet", json=pet, headers={"Content-Length": "1", "Set-Cookie": "a=1\nb=2"}, times=1)
    pets.world.stub("GET /pet", status=204)
    full, empty = pets.get("/pet"), pets.get("/pet")

    assert (full.json(), full.headers["x-left"].isdecimal(), dict(full.cookies)) == (
        pet,
        True,
        {"a": "1", "b": "2"},
    )
    assert (empty.status_code, empty.content) == (204, b"")


def test_a_network_fault_strikes_a_stub_and_reset_removes_it(kiln):
    kiln.world.stub("fire", json=FIRING)
    with pytest.raises(httpx.RemoteProtocolError):
        kiln.post("stream-cut")
    kiln.world.reset()
    assert kiln.post().json()["state"] == "loading"
