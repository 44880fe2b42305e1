import pytest

from support.documents import NEW_PET, PET, PETS, array, obj, op, reply

TOY = obj("id", id="string", pet_id="integer", label="string")
TOYS = PETS | {
    "POST /pets/{pet_id}/toys": op(TOY, obj(label="string"), 201),
    "GET /pets/{pet_id}/toys": op(array(TOY)),
    "GET /pets/{pet_id}/toys/{id}": op(TOY),
}


def test_what_is_created_is_read_listed_updated_and_deleted(serve):
    client = serve(PETS)
    created = client.post("/pets", json={"name": "Rex", "id": 99, "created_at": "2001-01-01T00:00:00Z"})
    pet, url = created.json(), created.headers["location"]
    assert (created.status_code, pet) == (201, {"id": 1, "name": "Rex", "created_at": pet["created_at"]})
    assert pet["created_at"] > "2025"
    assert client.get(url).json() == pet
    assert client.get("/pets").json() == [pet]
    assert client.patch(url, json={"tag": "dog"}).json() == pet | {"tag": "dog"}
    assert client.get(url).json() == pet | {"tag": "dog"}
    assert client.put(url, json={"name": "Max"}).json() == pet | {"name": "Max"}
    assert client.delete(url).status_code == 204
    assert {client.request(m, url, json={"name": "x"}).status_code for m in ("GET", "PUT", "DELETE")} == {404}
    assert client.get("/pets").json() == []


def test_an_unseen_id_is_made_up_and_stays(serve):
    client = serve(PETS)
    pet = client.get("/pets/42").json()
    assert pet["id"] == 42
    assert client.get("/pets/42").json() == pet
    listed = client.get("/pets").json()
    assert (len(listed), pet in listed) == (3, False)
    assert [client.get(f"/pets/{each['id']}").json() for each in listed] == listed


def test_the_seed_decides_what_is_made_up(serve):
    first, same, other = (serve(PETS, seed=seed).get("/pets").json() for seed in (1, 1, 2))
    assert first == same != other


def test_an_empty_mock_makes_nothing_up(serve):
    client = serve(TOYS, empty=True)
    assert client.get("/pets").json() == []
    assert client.get("/pets/1").status_code == client.post("/pets/1/toys", json={}).status_code == 404


def test_a_list_starts_from_its_example(serve):
    example = [{"id": 7, "name": "Ash"}]
    client = serve(PETS | {"GET /pets": op(responses={"200": reply(array(PET), example=example)})})
    assert client.get("/pets").json() == example
    assert client.get("/pets/7").json() == example[0]


def test_children_belong_to_their_parent_and_go_with_it(serve):
    client = serve(TOYS)
    one, two = (client.post("/pets", json={"name": name}).json()["id"] for name in "ab")
    toy = client.post(f"/pets/{one}/toys", json={"label": "ball"}).json()
    assert toy["pet_id"] == one
    assert (client.get(f"/pets/{one}/toys").json(), client.get(f"/pets/{two}/toys").json()) == ([toy], [])
    client.delete(f"/pets/{one}")
    assert client.get(f"/pets/{one}/toys/{toy['id']}").status_code == 404


def test_a_nested_create_is_read_at_the_top(serve):
    client = serve(
        {"POST /owners/{id}/pets": op(PET, NEW_PET), "GET /owners/{id}/pets": op(array(PET))} | PETS
    )
    pet = client.post("/owners/7/pets", json={"name": "Rex"}).json()
    assert client.get(f"/pets/{pet['id']}").json() == pet
    client.delete(f"/pets/{pet['id']}")
    assert client.get("/owners/7/pets").json() == []


def test_a_wrapped_free_form_body_is_kept_whole(serve):
    wrapped = obj(data={"type": "object"}, permissions={"type": "object"})
    client = serve({"POST /records": op(wrapped, wrapped, 201), "GET /records/{id}": op(wrapped)})
    sent = {"data": {"a": [1, {"b": None}]}, "permissions": {"read": ["me"]}}
    key = client.post("/records", json=sent).json()["data"]["id"]
    assert client.get(f"/records/{key}").json() == sent | {"data": sent["data"] | {"id": key}}


@pytest.mark.parametrize("name", ["ada", "a/b c", "ü%20?"])
def test_a_client_chooses_the_key_in_the_body(serve, name):
    user = obj("username", username="string", password={"type": "string", "writeOnly": True})
    client = serve(
        {"POST /users": op(user, user, responses={"409": reply()}), "GET /users/{username}": op(user)}
    )
    created = client.post("/users", json={"username": name, "password": "secret"})
    assert client.get(created.headers["location"]).json() == {"username": name}
    assert client.post("/users", json={"username": name}).status_code == 409


def test_a_put_creates_and_then_replaces(serve):
    put = op(PET, NEW_PET, responses={"201": reply(PET)})
    client = serve({"PUT /pets/{id}": put, "GET /pets/{id}": op(PET)}, empty=True)
    assert [client.put("/pets/5", json={"name": name}).status_code for name in "ab"] == [201, 200]
    assert client.get("/pets/5").json()["name"] == "b"


def test_a_create_that_gives_only_the_key(serve):
    client = serve(PETS | {"POST /pets": op(obj("petId", petId="integer"), NEW_PET)}, empty=True)
    key = client.post("/pets", json={"name": "Rex"}).json()["petId"]
    assert client.get(f"/pets/{key}").json()["name"] == "Rex"


def test_settings_and_plain_values_are_remembered(serve):
    settings, text = obj(volume="integer", theme="string"), {"type": "string"}
    client = serve(
        {"GET /settings": op(settings), "PATCH /settings": op(settings, settings)}
        | {"GET /kv/{key}": op(text), "PUT /kv/{key}": op(takes=text, status=204)},
        empty=True,
    )
    before = client.get("/settings").json()
    client.patch("/settings", json={"volume": 77})
    client.put("/kv/a", json="b")
    assert (client.get("/settings").json(), client.get("/kv/a").json()) == (before | {"volume": 77}, "b")


@pytest.mark.parametrize(
    ("media_type", "patch"),
    [
        ("application/merge-patch+json", {"tag": None, "size": {"w": 3}}),
        (
            "application/json-patch+json",
            [{"op": "remove", "path": "/tag"}, {"op": "replace", "path": "/size/w", "value": 3}],
        ),
    ],
)
def test_both_kinds_of_patch(serve, media_type, patch):
    box = obj(id="string", tag="string", size=obj(w="integer", h="integer"))
    client = serve(
        {
            "PUT /boxes/{id}": op(box, box),
            "PATCH /boxes/{id}": op(box, {}, 200, media_type),
            "GET /boxes/{id}": op(box),
        }
    )
    client.put("/boxes/a", json={"tag": "x", "size": {"w": 1, "h": 2}})
    client.patch("/boxes/a", json=patch, headers={"content-type": media_type})
    assert client.get("/boxes/a").json() == {"id": "a", "size": {"w": 3, "h": 2}}


def test_an_upload_is_described_and_can_be_downloaded(serve):
    binary, file = (
        {"type": "string", "format": "binary"},
        obj(id="string", filename="string", bytes="integer"),
    )
    client = serve(
        {
            "POST /files": op(file, obj(file=binary), media_type="multipart/form-data"),
            "GET /files/{id}": op(file),
            "GET /files/{id}/content": op(responses={"200": reply(binary, "application/octet-stream")}),
        }
    )
    made = client.post("/files", files={"file": ("a.bin", b"\x00\xff")}).json()
    assert (made["filename"], made["bytes"]) == ("a.bin", 2)
    assert client.get(f"/files/{made['id']}/content").content == b"\x00\xff"


def test_a_command_sets_the_flag_that_it_names(serve):
    post = obj(id="string", favorited="boolean")
    commands = {f"{method} /posts/{{id}}/favorite": op(post) for method in ("POST", "DELETE")}
    client = serve({"GET /posts/{id}": op(post)} | commands)
    for method, expected in (("POST", True), ("DELETE", False)):
        client.request(method, "/posts/a/favorite")
        assert client.get("/posts/a").json()["favorited"] is expected


def test_a_write_that_lists_no_success_still_works(serve):
    client = serve(PETS | {"POST /pets": op(takes=PET, status=405)}, empty=True)
    assert client.post("/pets", json={"id": 3, "name": "Rex"}).status_code == 200
    assert client.get("/pets/3").json()["name"] == "Rex"


def test_one_resource_may_come_in_a_list(serve):
    body = obj(pets=array(PET))
    client = serve({"POST /pets": op(body, NEW_PET), "GET /pets/{id}": op(body)}, empty=True)
    made = client.post("/pets", json={"name": "Rex"}).json()
    assert [pet["name"] for pet in made["pets"]] == ["Rex"]
    assert client.get(f"/pets/{made['pets'][0]['id']}").json() == made


def test_an_example_of_another_branch_does_not_hide_what_was_made(serve):
    either = {"oneOf": [obj("pets", pets=array(PET)), obj("pet", pet=PET)]}
    made = reply(either, example={"pets": [{"id": number, "name": "Ash"} for number in range(9)]})
    client = serve(PETS | {"POST /pets": op(takes=NEW_PET, responses={"200": made})})
    assert client.post("/pets", json={"name": "Rex"}).json()["pet"]["name"] == "Rex"


def test_a_reply_without_state_echoes_only_what_its_schema_names(serve):
    takes, gives = (obj(user=obj(email="string", **{name: "string"})) for name in ("password", "token"))
    user = serve({"POST /login": op(gives, takes)}).post(
        "/login", json={"user": {"email": "e", "password": "p"}}
    )
    assert user.json() == {"user": {"email": "e", "token": user.json()["user"]["token"]}}


def test_a_very_deep_patch_is_taken(serve):
    box, kind = obj(free={}), "application/merge-patch+json"
    client = serve({"GET /boxes/{id}": op(box), "PATCH /boxes/{id}": op(box, box, 200, kind)})
    deep = '{"free":' * 600 + "1" + "}" * 600
    assert client.patch("/boxes/a", content=deep, headers={"content-type": kind}).status_code == 200
