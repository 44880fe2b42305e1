"""Replies agree with the request, with themselves, and with what was read before."""

import re
from email.utils import parsedate_to_datetime

import pytest

from support.documents import NEW_PET, PET, PETS, array, enum, obj, op, reply


def collection(resource, takes=None, path="/things"):
    return {f"POST {path}": op(resource, takes or obj()), f"GET {path}/{{id}}": op(resource)}


@pytest.mark.parametrize(
    "reads", [["/pets"], ["/pets/1", "/pets/42"], ["/pets/1001", "/pets?tag=x"]], ids=str
)
def test_a_read_never_changes_what_a_later_read_shows(serve, reads):
    def after(first):
        client = serve(PETS)
        for path in first:
            client.get(path)
        before = client.get("/pets").json(), client.get("/pets/1002").json()
        made = client.post("/pets", json={"name": "Rex"}).json()["id"]
        return before, made, [pet["id"] for pet in client.get("/pets").json()], client.world.records().keys()

    assert after(reads) == after([])


def test_a_made_up_item_stays_once_it_is_written_to(serve):
    client = serve(PETS)
    first, second, third = (pet["id"] for pet in client.get("/pets").json())
    client.patch(f"/pets/{second}", json={"name": "Kept"})
    client.delete(f"/pets/{third}")
    assert [pet["id"] for pet in client.get("/pets").json()] == [first, second]
    client.post("/pets", json={"name": "Rex"})
    assert [pet["name"] for pet in client.get("/pets").json()] == ["Kept", "Rex"]


def test_a_command_that_changes_nothing_stores_nothing(serve):
    client = serve(PETS | {"POST /pets/{petId}/weigh": op(obj(grams="integer"))})
    before = client.get("/pets").json()
    client.post("/pets/42/weigh")
    assert client.get("/pets").json() == before


def test_a_delete_says_so(serve):
    gone = obj("id deleted", id="integer", deleted="boolean")
    assert serve(PETS | {"DELETE /pets/{petId}": op(gone)}).delete("/pets/5").json() == {
        "id": 5,
        "deleted": True,
    }


@pytest.mark.parametrize("example", [{}, {"example": {"model": "x", "data": [{"index": 0}]}}])
def test_each_input_gets_an_output_from_the_model_that_was_asked_for(serve, example):
    takes = obj(model="string", input={"oneOf": [{"type": "string"}, array({"type": "string"})]})
    gives = reply(obj("model data", model="string", data=array(obj("index", index="integer"))), **example)
    client = serve({"POST /embed": op(takes=takes, responses={"200": gives})})
    three = client.post("/embed", json={"model": "m", "input": list("abc")}).json()
    assert three == {"model": "m", "data": [{"index": 0}, {"index": 1}, {"index": 2}]}
    assert len(client.post("/embed", json={"input": "a"}).json()["data"]) == 1


def test_a_sample_describes_no_trouble_and_adds_up(serve):
    usage = obj(
        "input_tokens output_tokens total_tokens",
        **dict.fromkeys(["input_tokens", "output_tokens", "total_tokens"], "integer"),
    )
    answer = obj(
        "refusal usage", refusal={"type": ["string", "null"]}, usage=usage, discount=obj(off="integer")
    )
    answer["properties"] |= {
        "tool_calls": array(obj(name="string")),
        "last_payment_error": obj(code="string"),
    }
    body = serve({"GET /answer": op(answer)}).get("/answer").json()
    assert body == {"refusal": None, "usage": body["usage"]}
    assert body["usage"]["total_tokens"] == body["usage"]["input_tokens"] + body["usage"]["output_tokens"]


@pytest.mark.parametrize(
    ("schema", "form"),
    [
        (
            {"type": "string", "example": "Fri, 24 May 2019 17:18:28 +0000"},
            r"\w{3}, \d\d \w{3} \d{4} [\d:]{8} \+0000",
        ),
        ({"type": "string", "format": "date-time-rfc-2822"}, r"\w{3}, .* \+0000"),
        ({"type": "string", "example": "2019-05-24 17:18:28.123"}, r"[\d-]{10} [\d:]{8}\.\d{3}"),
        ({"type": "integer", "example": 1558718308000}, r"\d{13}"),
    ],
)
def test_a_date_takes_the_form_of_its_example(serve, schema, form):
    made = serve(collection(obj(id="string", date_created=schema))).post("/things", json={}).json()
    assert re.fullmatch(form, str(made["date_created"]))
    assert made["date_created"] != schema.get("example")


def test_a_date_in_the_example_of_a_reply_gives_its_form_too(serve):
    thing = obj(id="string", date_created="string")
    made = reply(thing, example={"id": "a", "date_created": "Fri, 24 May 2019 17:18:28 GMT"})
    client = serve(collection(thing) | {"POST /things": op(responses={"200": made})})
    assert parsedate_to_datetime(client.post("/things").json()["date_created"]).year > 2019


@pytest.mark.parametrize(
    ("example", "form"),
    [("01G5JAVJ41T49E9TT3SKVS7X1J", "0[0-9A-HJKMNP-TV-Z]{25}"), ("SM" + "a" * 32, "SM[0-9a-f]{32}")],
)
def test_an_id_takes_the_form_of_its_example(serve, example, form):
    made = serve(collection(obj(id={"type": "string", "example": example}))).post("/things", json={}).json()
    assert re.fullmatch(form, made["id"])
    assert made["id"] != example


def test_defaults_are_filled_in_and_a_partial_update_keeps_the_rest(serve):
    size = obj(w="integer", h={"type": "integer", "default": 9})
    labels = {"type": "object", "additionalProperties": {"type": "string"}}
    box = obj(id="string", size=size, labels=labels, colour={"type": "string", "default": "red"})
    client = serve(collection(box, box) | {"PATCH /things/{id}": op(box, box)})
    client.post("/things", json={"id": "a", "size": {"w": 1}, "labels": {"x": "1"}})
    changed = client.patch("/things/a", json={"size": {"w": 2}, "labels": {"y": "2"}}).json()
    assert changed == {"id": "a", "size": {"w": 2, "h": 9}, "labels": {"x": "1", "y": "2"}, "colour": "red"}
    assert client.patch("/things/a", json={"labels": {}}).json()["labels"] == {}


@pytest.mark.parametrize(
    ("flag", "sent", "status"),
    [
        ("background", {}, "completed"),
        ("background", {"background": True}, "queued"),
        ("wait", {"wait": True}, "completed"),
    ],
)
def test_only_a_call_that_asks_for_a_job_gets_one(serve, flag, sent, status):
    answer = obj(
        "id status output",
        id="string",
        status=enum("completed failed queued"),
        output=array(obj(text="string")),
    )
    made = serve(collection(answer, obj(**{flag: "boolean"}))).post("/things", json=sent).json()
    assert (made["status"], bool(made["output"])) == (status, status == "completed")


def test_a_status_that_waits_for_the_client_stays_until_it_acts(serve):
    states = enum("canceled processing requires_action requires_card requires_confirmation succeeded")
    payment = obj("id status", id="string", status=states, card="string")
    client = serve(collection(payment, obj(card="string")) | {"POST /things/{id}/confirm": op(payment)})
    bare, carded = (client.post("/things", json=body).json()["id"] for body in ({}, {"card": "c"}))
    client.world.clock.advance(3600)
    assert client.get(f"/things/{bare}").json()["status"] == "requires_card"
    assert client.get(f"/things/{carded}").json()["status"] == "requires_confirmation"
    assert client.post(f"/things/{carded}/confirm").json()["status"] == "succeeded"


def test_urls_that_name_a_route_lead_to_the_mock(serve):
    def url(path):
        return {"type": "string", "format": "uri", "example": f"https://{path}"}

    post = obj(id="integer", url=url("api.acme.invalid/v1/posts/1347"), logo=url("cdn.acme.invalid/posts/1"))
    post["properties"] |= {"likes_url": {"type": "string"}, "hook": {"type": "string"}}
    operations = collection(post, obj(hook="string"), "/posts") | {
        "GET /posts/{id}/likes": op(obj(n="integer"))
    }
    operations["GET /index"] = op(obj(posts=url("api.acme.invalid/v1/posts/3")))
    client = serve(operations, servers=[{"url": "https://api.acme.invalid/v1"}])
    made = client.post("/posts", json={"hook": "https://api.acme.invalid/v1/posts/9"}).json()
    assert made["url"].startswith(client.world.url)
    assert made["likes_url"] == f"{made['url']}/likes"
    assert client.get(made["url"]).json() == made
    assert (made["hook"], made["logo"]) == (
        "https://api.acme.invalid/v1/posts/9",
        "https://cdn.acme.invalid/posts/1",
    )
    assert client.get("/index").json()["posts"] == made["url"].replace("/posts/1", "/posts/3")


def test_the_standard_idempotency_key_works_undeclared(serve):
    client = serve(PETS)
    first, again = (client.post("/pets", json={"name": "a"}, headers={"Idempotency-Key": "k"}) for _ in "12")
    assert first.json() == again.json() == client.get("/pets").json()[0]


def named(**values):
    return {name: {"value": value} for name, value in values.items()}


def test_a_request_that_equals_a_named_example_gets_the_reply_of_that_name(serve):
    ash = {"id": 70, "name": "Ash", "tag": "cat"}
    create = op(responses={"200": reply(PET, examples=named(other=ash | {"id": 1}, ash=ash))})
    create["responses"]["422"] = reply(obj(why="string"), examples=named(rude={"why": "No."}))
    create["requestBody"] = {
        "content": reply(NEW_PET, examples=named(ash={"name": "Ash"}, rude={"name": "!"}))["content"]
    }
    client = serve(PETS | {"POST /pets": create})
    refused = client.post("/pets", json={"name": "!"})
    assert (refused.status_code, refused.json()) == (422, {"why": "No."})
    assert client.post("/pets", json={"name": "Ash"}).json() == ash
    assert client.get("/pets/70").json().items() >= ash.items()
    assert client.post("/pets", json={"name": "Ash"}).json()["id"] != 70


def test_an_xml_body_is_stored(serve):
    client = serve(PETS | {"POST /pets": op(PET, NEW_PET, 201, "application/xml")})
    client.post(
        "/pets", content="<pet><name>A &amp; B</name></pet>", headers={"Content-Type": "application/xml"}
    )
    assert client.get("/pets/1").json()["name"] == "A & B"


def test_media_type_parameters_choose_the_reply(serve):
    versions = {f"application/json; version={n}": {"schema": obj("v", v={"const": n})} for n in (1, 2)}
    client = serve({"GET /x": op(responses={"200": {"description": "", "content": versions}})})
    answer = client.get("/x", headers={"Accept": "application/json; version=2"})
    assert (answer.json(), answer.headers["content-type"]) == ({"v": 2}, "application/json; version=2")


def test_a_key_that_is_sent_for_an_object_reads_back_inside_it(serve):
    named = obj(id="string", slug="string", label="string")
    box = obj("id", id="integer", owner=named, size=named, size_slug="string", teams=array(named))
    slug = {"type": "string", "description": "A size's slug."}
    takes = obj(owner="string", size=slug, teams=array({"type": "string"}))
    client = serve(collection(box, takes) | {"GET /things": op(array(box), query={"team_id": "string"})})
    client.post("/things", json={"teams": ["t3"]})

    made = client.post("/things", json={"owner": "u7", "size": "small", "teams": ["t1", "t2"]}).json()

    assert (made["owner"]["id"], made["size"]["slug"], made["size_slug"]) == ("u7", "small", "small")
    assert [team["id"] for team in made["teams"]] == ["t1", "t2"]
    assert client.get("/things?team_id=t2").json() == [made] == [client.get(f"/things/{made['id']}").json()]


@pytest.mark.parametrize(
    ("description", "keeps"),
    [
        ("Only the fields that are provided will be updated.", True),
        ("Whatever you leave out is left unchanged.", True),
        ("Makes a partial update.", True),
        ("Replaces the pet. For a partial update, use PATCH.", False),
        ("Partial updates are not supported.", False),
        ("Only admins may call this.", False),
    ],
)
def test_a_put_keeps_the_rest_if_its_description_says_so(serve, description, keeps):
    client = serve(PETS | {"PUT /pets/{petId}": op(PET, NEW_PET, description=description)})
    made = client.post("/pets", json={"name": "Rex", "tag": "dog"}).json()
    assert ("tag" in client.put(f"/pets/{made['id']}", json={"name": "Max"}).json()) == keeps


def test_a_link_beside_a_resource_leads_to_the_mock(serve):
    link = {"type": "string", "example": "https://api.example.com/pets/7"}
    client = serve(
        PETS | {"POST /pets": op(obj("pet links", pet=PET, links=obj("more", more=link)), NEW_PET)}
    )
    more = client.post("/pets", json={"name": "Rex"}).json()["links"]["more"]
    assert more == f"{client.world.url}/pets/7"


def test_an_errors_id_that_is_a_code_fits_the_refusal(serve):
    error = reply(obj("id message", id={"type": "string", "example": "not_found"}, message="string"))
    client = serve({"POST /pets": op(PET, NEW_PET, responses={"400": error})})
    assert client.post("/pets", json={}).json()["id"] == "invalid_request"
