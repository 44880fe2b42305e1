import pytest

from support.documents import JOBS, NEW_PET, PET, PETS, array, enum, obj, op, reply, write_document
from troth._errors import TrothError
from troth._inference import Confidence, describe, infer_structure
from troth.spec import load_document


@pytest.fixture
def infer(tmp_path):
    return lambda operations: infer_structure(load_document(write_document(tmp_path, operations)))


def roles(structure):
    return {name: (action.role, action.support) for name, (_, action) in structure.actions.items()}


def test_a_plain_collection_is_firm(infer):
    structure = infer(PETS)
    expected = ["list", "create", "read", "update", "update", "delete"]
    assert roles(structure) == {
        name: (role, Confidence.FIRM) for name, role in zip(PETS, expected, strict=True)
    }
    assert [(each.name, each.key) for each in structure.collections] == [("/pets", ("id",))]


@pytest.mark.parametrize(
    ("path", "resource", "key"),
    [
        ("/users/{username}", obj(id="integer", username="string"), ("username",)),
        ("/pools/{pool_name}", obj(id="string", name="string"), ("name",)),
        ("/runs/{id}", obj(run_id="string", owner_id="string"), ("run_id",)),
        ("/repos/{repo}", obj(id="integer", name="string"), ("name",)),
        ("/customers/{customer}", obj(id="string", name="string"), ("id",)),
        ("/bans/{user_id}", obj(user=obj(id="string"), reason="string"), ("user", "id")),
        ("/pods/{name}", obj(metadata=obj(name="string"), spec="object"), ("metadata", "name")),
    ],
)
def test_the_key_is_found_by_its_name(infer, path, resource, key):
    assert infer({f"GET {path}": op(resource)}).collections[0].key == key


def test_wrappers_are_seen_through(infer):
    structure = infer(
        {
            "POST /pets": op(obj(data=PET, meta="object"), obj(pet=NEW_PET)),
            "GET /pets": op(obj(result=obj(items=array(PET)))),
            "GET /pets/{id}": op(obj(data=PET, meta="object")),
        }
    )
    create, listing = (structure.actions[name][1] for name in ("POST /pets", "GET /pets"))
    assert (create.sent, create.shown, create.key_shown) == (("pet",), ("data",), ("data", "id"))
    assert listing.shown == ("result", "items")


def test_a_question_by_post_creates_nothing(infer):
    search = op(array(PET), obj(ids=array({"type": "integer"})), operationId="getPets")
    assert roles(infer({"POST /pets": search, "GET /pets/{id}": op(PET)}))["getPets"][0] == "list"
    assert (
        infer({"GET /format": op(obj(text="string")), "POST /format": op(obj(text="string"))}).collections
        == []
    )


def test_a_create_that_never_gives_its_key_is_only_a_guess(infer):
    structure = infer(PETS | {"POST /pets": op(obj(ok="boolean"), NEW_PET)})
    assert roles(structure)["POST /pets"] == ("create", Confidence.GUESSED)


def test_a_link_states_the_key(infer):
    links = {"read": {"operationId": "getPet", "parameters": {"id": "$response.body#/ticket"}}}
    create = op(takes=NEW_PET, responses={"200": reply(obj(ticket="integer")) | {"links": links}})
    _, action = infer({"POST /pets": create, "GET /pets/{id}": op(PET, operationId="getPet")}).actions[
        "POST /pets"
    ]
    assert (action.key_shown, action.support) == (("ticket",), Confidence.STATED)


@pytest.mark.parametrize(
    ("states", "settable", "expected"),
    [
        ("JOB_STATE_UNSPECIFIED JOB_STATE_PENDING JOB_STATE_DONE JOB_STATE_ERROR", False, Confidence.FIRM),
        ("in_progress completed", False, Confidence.GUESSED),
        ("pending done", True, None),
        ("pending active closed", False, None),
        ("available pending sold", True, None),
    ],
)
def test_only_a_job_has_a_lifecycle(infer, states, settable, expected):
    thing = obj(id="string", status=enum(states))
    structure = infer(
        {"POST /things": op(thing, thing if settable else obj()), "GET /things/{id}": op(thing)}
    )
    lifecycle = structure.collections[0].lifecycle
    assert (lifecycle and lifecycle.support) == expected


def test_extensions_correct_each_guess(infer):
    note = obj(id="integer", handle="string", mood=enum("green ripe"))
    structure = infer(
        {
            "POST /jot": op(obj(it=note), note)
            | {"x-troth-state": {"role": "create", "collection": "/notes"}},
            "GET /notes/{ref}": op(note)
            | {
                "x-troth-state": {"key": "handle"},
                "x-troth-lifecycle": {"field": "mood", "waiting": "green", "succeeded": "ripe"},
            },
            "GET /notes": op(array(note), query={"n": "integer"}) | {"x-troth-paging": {"size": "n"}},
            "DELETE /notes/{ref}": op() | {"x-troth-state": False},
        }
    )
    (notes,) = structure.collections
    assert (notes.key, notes.lifecycle.states) == (("handle",), {"waiting": "green", "succeeded": "ripe"})
    assert (notes.first("create").support, notes.first("list").paging.size) == (Confidence.STATED, "n")
    assert notes.first("delete") is None


@pytest.mark.parametrize(
    ("name", "extension", "cause"),
    [
        ("GET /pets/{petId}", {"x-troth-state": {"key": "nope"}}, "no field 'nope'"),
        ("GET /pets/{petId}", {"x-troth-state": {"keys": "id"}}, "unknown field `keys`"),
        ("GET /pets/{petId}", {"x-troth-state": {"shown": "data"}}, "no field 'data'"),
        ("POST /pets", {"x-troth-state": {"role": "make"}}, "'make'"),
        (
            "POST /pets",
            {"x-troth-state": {"role": "create", "collection": "/pest"}},
            "nothing reads or lists /pest",
        ),
        ("GET /pets", {"x-troth-paging": {"size": "n"}}, "no parameter 'n'"),
        ("POST /pets", {"x-troth-paging": {"size": "n"}}, "has no effect"),
        (
            "GET /pets",
            {"x-troth-lifecycle": {"field": "id", "waiting": "a", "succeeded": "b"}},
            "cannot be 'a'",
        ),
    ],
)
def test_a_wrong_extension_is_named(infer, name, extension, cause):
    with pytest.raises(TrothError) as raised:
        infer(PETS | {name: PETS[name] | extension})
    assert f"{next(iter(extension))} of {name}" in str(raised.value)
    assert cause in str(raised.value)


def test_the_description_shows_every_operation_and_guess(infer):
    operations = PETS | JOBS | {"GET /health": op()}
    text = describe(infer(operations))
    assert all(name in text for name in operations)
    assert "status: queued > running > succeeded, or failed" in text
    assert "by Idempotency-Key" in text
    assert text.endswith("Without state\n  GET /health")
