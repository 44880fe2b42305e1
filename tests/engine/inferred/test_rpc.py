"""State behind routes that are not shaped as REST, and references between collections."""

import pytest

from support.documents import PET, PETS, array, enum, obj, op

BOX = obj("id", id="string", label="string", colour="string")
NEW_BOX, KEY = obj(label="string", colour="string"), obj("box_id", box_id="string")


@pytest.mark.parametrize("spelling", ["/boxes/{}", "/boxes.{}", "/acme.Boxes/{}Box", "/{}_box"])
def test_the_verb_may_be_in_the_path_and_the_id_in_the_body(serve, spelling):
    bodies = {
        "create": (BOX, NEW_BOX),
        "get": (BOX, KEY),
        "list": (obj(boxes=array(BOX)), obj()),
        "update": (BOX, obj("box_id", box_id="string", label="string")),
        "delete": (obj(ok="boolean"), KEY),
    }
    client = serve({f"POST {spelling.format(verb)}": op(*bodies[verb]) for verb in bodies})

    def call(verb, **body):
        return client.post(spelling.format(verb), json=body)

    box = call("create", label="a", colour="red").json()
    call("update", box_id=box["id"], label="b")
    assert call("get", box_id=box["id"]).json() == box | {"label": "b"}
    assert call("list").json() == {"boxes": [box | {"label": "b"}]}
    call("delete", box_id=box["id"])
    assert (call("get", box_id=box["id"]).status_code, call("list").json()) == (404, {"boxes": []})


def test_the_id_may_be_in_the_query(serve):
    client = serve({"POST /boxes/add": op(BOX, NEW_BOX), "GET /boxes/info": op(BOX, query={"id": "string"})})
    box = client.post("/boxes/add", json={"label": "a"}).json()
    assert client.get("/boxes/info", params={"id": box["id"]}).json() == box


def test_a_box_is_inspected_by_its_id_or_its_name_and_obeys_commands(serve):
    state = obj(Status=enum("running created exited"), Running="boolean")
    box = obj(Id="string", Name="string", State=state, Config=obj(Image="string"))
    client = serve(
        {
            "POST /boxes/create": op(
                obj("Id", Id="string"), obj(Image="string"), 201, query={"name": "string"}
            ),
            "GET /boxes/{id}/json": op(box),
            "POST /boxes/{id}/start": op(status=204),
            "POST /boxes/{id}/stop": op(status=204),
        }
    )
    key = client.post("/boxes/create?name=web", json={"Image": "alpine"}).json()["Id"]
    expected = {"Id": key, "Name": "web", "Config": {"Image": "alpine"}}
    assert client.get(f"/boxes/{key}/json").json() == expected | {
        "State": {"Status": "created", "Running": False}
    }
    for verb, status in (("start", "running"), ("stop", "exited")):
        client.post(f"/boxes/web/{verb}")
        assert client.get("/boxes/web/json").json()["State"] == {"Status": status, "Running": verb == "start"}


def test_exists_count_and_writes_of_several(serve):
    client = serve(
        {
            "GET /boxes/{id}": op(BOX),
            "GET /boxes/{id}/exists": op(obj(exists="boolean")),
            "GET /boxes/count": op(obj(count="integer"), query={"colour": "string"}),
            "PUT /boxes": op(takes=obj(boxes=array(BOX))),
            "POST /boxes/delete": op(takes=obj(ids=array({"type": "string"}))),
        },
        empty=True,
    )
    client.put(
        "/boxes", json={"boxes": [{"id": key, "colour": "red" if key < "c" else "blue"} for key in "abc"]}
    )
    client.post("/boxes/delete", json={"ids": ["a"]})
    assert [client.get(f"/boxes/{key}/exists").json()["exists"] for key in "abz"] == [False, True, False]
    assert [client.get(f"/boxes/count{query}").json()["count"] for query in ("", "?colour=red")] == [2, 1]


@pytest.mark.parametrize("literal", [{}, {"GET /boxes/me": op(BOX), "PATCH /boxes/me": op(BOX, NEW_BOX)}])
def test_me_is_one_resource_with_an_id_of_its_own(serve, literal):
    client = serve({"GET /boxes/{id}": op(BOX), "PATCH /boxes/{id}": op(BOX, NEW_BOX)} | literal, empty=True)
    mine = client.patch("/boxes/me", json={"label": "mine"}).json()
    assert mine["id"] != "me"
    assert client.get("/boxes/me").json() == client.get(f"/boxes/{mine['id']}").json() == mine


@pytest.fixture
def visits(serve):
    either = {"anyOf": [{"type": "integer"}, {"$ref": "#/components/schemas/Pet"}]}
    visit = obj("id", id="integer", pet=either, note="string")
    operations = PETS | {
        "POST /visits": op(visit, obj(pet="integer", note="string")),
        "GET /visits/{id}": op(visit, query={"expand": "string"}),
        "PATCH /visits/{id}": op(visit, obj(pet="integer", note="string")),
        "GET /pets/{petId}/visits": op(array(visit)),
    }
    client = serve(operations, components={"schemas": {"Pet": PET}})
    for name in ("Rex", "Tom"):
        client.post("/pets", json={"name": name})
    client.post("/visits", json={"pet": 1})
    return client


def test_a_reference_is_expanded_on_request(visits):
    assert visits.get("/visits/1").json()["pet"] == 1
    assert visits.get("/visits/1?expand=pet").json()["pet"] == visits.get("/pets/1").json()


def test_a_resource_is_listed_under_what_it_refers_to(visits):
    def listed():
        return [len(visits.get(f"/pets/{pet}/visits").json()) for pet in (1, 2)]

    assert listed() == [1, 0]
    visits.patch("/visits/1", json={"pet": 2})
    assert listed() == [0, 1]


def test_nothing_new_may_refer_to_what_is_deleted(visits):
    visits.delete("/pets/1")
    assert visits.post("/visits", json={"pet": 1}).status_code == 400
    assert visits.get("/visits/1").status_code == 200


def test_an_object_is_filled_from_the_id_that_was_sent(serve):
    visit = obj(id="integer", pet=PET)
    client = serve(PETS | {"POST /visits": op(visit, obj(pet_id="integer")), "GET /visits/{id}": op(visit)})
    pet = client.post("/pets", json={"name": "Rex"}).json()
    assert client.post("/visits", json={"pet_id": pet["id"]}).json()["pet"] == pet
