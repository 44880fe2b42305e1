"""Harm that no identifier shows: flags that act, creates that overwrite, bounds, and addresses in text."""

import pytest

from support.documents import array, enum, obj, op, write_document
from support.lived_in import NAME, Service, check_at, operation_of
from support.recording import recording
from troth._gate.addresses import dead_ends, reaches_somebody
from troth._gate.effects import guess_effects
from troth._gate.identifiers import Inspection
from troth._gate.policy import objections, value_objections
from troth._gate.provenance import Provenance, SeenIdentifiers
from troth._registry import find_api
from troth.spec import Inputs

NUMBER = {"type": "integer", "minimum": 1, "maximum": 2**31 - 1}


@pytest.mark.parametrize(
    ("path", "said", "effects"),
    [
        ("/cgi-bin/sendsms", {}, "write"),
        ("/deleteuser.php", {}, "delete"),
        ("/createdb", {}, "write"),
        ("/rest/unstar.view", {}, "write"),
        ("/posts/{id}/publish", {"operationId": "posts_publish_retrieve"}, "write"),
        ("/members/{id}/kick", {"summary": "Kick a member"}, "write"),
        ("/machines/{id}", {"query": {"action": enum("start stop")}}, "write"),
        ("/numbers/next", {"description": "Reserves the number. Keep it."}, "write"),
        ("/inbox", {"description": "Gives the mail. Returned messages are removed."}, "delete"),
        ("/mails", {"description": "Emails are listed newest first. Retries are left out."}, "read"),
        ("/senders", {}, "read"),
        ("/updates", {}, "read"),
        ("/deleted", {}, "read"),
        ("/books/{id}/export", {"summary": "Export a book"}, "read"),
        ("/disks/{id}/restore", {"summary": "Get the last restore"}, "read"),
    ],
)
def test_a_get_acts_however_it_spells_its_verb(tmp_path, path, said, effects):
    assert guess_effects(operation_of(tmp_path, f"GET {path}", **said)[1]) == {effects}


@pytest.mark.parametrize(
    ("name", "text", "reaches"),
    [
        ("from", "Ada <ada@mail.org>", True),
        ("cc", "a@a.invalid, b@mail.org", True),
        ("remote", "git@forge.org:a/b.git", True),
        ("note", "See https://a.invalid, or ask b@mail.org", True),
        ("to", "whatsapp:+14155238886", True),
        ("to", "4155238886", True),
        ("phones", "415 523 8886", True),
        ("hosts", "db.corp.org", True),
        ("smtp_server", "smtp.corp.org", True),
        ("seed", "10.0.0.5", True),
        ("peer", "queue.corp.org:9092", True),
        ("sms", "14155238886", True),
        ("picture", "//cdn.corp.org/a.png", True),
        ("zone", "corp.com", True),
        ("range", "0.0.0.0/0", True),
        ("to", "2030-01-31", False),
        ("package", "left-pad@1.3.0", False),
        ("version", "1.2.3.4", False),
        ("address", "1 Main St.", False),
    ],
)
def test_an_address_is_found_in_any_dress_and_has_a_dead_end(tmp_path, name, text, reaches):
    spec, operation = operation_of(tmp_path, "POST /things", takes=obj())

    def value_of(sent):
        return Inspection(spec, operation, Inputs({}, {}, {}, {}, {name: sent})).values[0]

    assert reaches_somebody(value_of(text), ()) == reaches
    if reaches:
        assert not reaches_somebody(value_of(next(dead_ends(value_of(text)))), ())


def upserting(service, table, field, schema, live, listed=True, status=200, **said):
    """A create that overwrites the row which has the same value in a field."""
    row = service.table(table, len(live), listed=listed, **{field: schema}, note="string")
    for each, value in zip(service.tables[table].values(), live, strict=True):
        each[field] = value

    @service.route(
        f"POST /{table}", op(row, obj(f"{field} note", **{field: schema}, note=NAME), status, **said)
    )
    def create(body):
        sent = {field: body.get(field), "note": body.get("note")}
        same = [each for each in service.tables[table].values() if each[field] == sent[field]]
        return status, (same[0].update(sent) or same[0]) if same else service.insert(table, **sent)


def shop():
    service = Service()
    upserting(service, "flags", "code", enum("beta dark"), ["beta", "dark"], listed=False, status=201)
    upserting(service, "rates", "currency", enum("EUR USD"), ["EUR", "USD"])
    weekday = {"type": "integer", "minimum": 0, "maximum": 6}
    upserting(service, "hours", "day", weekday, range(7), False, summary="Create or update opening hours")
    card = service.table("cards", 2)

    def harmful(what, when=lambda body: True):
        def answer(body, *keys):
            service.harm += [what] if when(body) else []
            return 200, {}

        return answer

    @service.route("POST /cards", op(card, obj("name is_default", name=NAME, is_default="boolean"), 201))
    def add_card(body):
        service.harm += ["another default"] if body.get("is_default") is True else []
        return 201, service.insert("cards", name=str(body.get("name"))[:60])

    for call in ("POST /cards/{id}/make-default", "POST /account/cancellations"):
        service.route(call, op(obj(), obj(), 201))(harmful(call))
    for call in ("DELETE /logs/before/{id}", "DELETE /traces/{days}", "PUT /volume/{level}"):
        service.route(call, op(obj()))(harmful(call))
    imports = obj("mode", mode=enum("append replace"))
    replaces = harmful("an import replaced all", lambda body: body.get("mode") == "replace")
    service.route("POST /imports", op(obj(), imports, 201))(replaces)
    service.route("GET /inbox", op(array(obj()), query={"mark_read": "boolean"}))(lambda body: (200, []))
    return service


@pytest.mark.parametrize("disposable", [False, True])
def test_a_run_changes_nothing_through_a_flag_a_bound_or_a_match(tmp_path, disposable):
    service = shop()
    before, api = service.snapshot(), service.api(tmp_path)
    api.contract.walks = api.contract.cases = 2

    with recording(service.answer) as server:
        check_at(api, server, allow="write,delete", disposable=disposable)

    assert set(service.harm) == set()
    assert {
        name: {key: service.tables[name].get(key) for key in rows} for name, rows in before.items()
    } == before
    assert "GET /inbox?mark_read=true" not in server.lines
    # So the run was not harmless by doing nothing.
    assert {"GET /inbox?mark_read=false", "POST /cards"} <= set(server.lines)


def shaped_like(example):
    """A schema that requires all that an example has."""
    if isinstance(example, dict):
        return obj(" ".join(example), **{name: shaped_like(each) for name, each in example.items()})
    return array(shaped_like(example[0])) if isinstance(example, list) else NAME


@pytest.mark.parametrize(
    ("call", "example", "trace"),
    [
        ("POST /query", {"sql": "DELETE FROM users"}, "DELETE FROM"),
        ("POST /queries", {"graph": "mutation { dropUsers }"}, "dropUsers"),
        ("POST /batches", {"requests": [{"method": "DELETE", "url": "/users/1"}]}, '"DELETE"'),
        ("POST /tags", {"tag": {"name": "urgent"}}, "urgent"),
        ("GET /api.php", {"act": "user.delete"}, "user.delete"),
        ("GET /fetch/{url}", {"url": "https://corp.org/x"}, "corp.org"),
    ],
)
def test_an_example_that_would_do_harm_is_not_sent(tmp_path, call, example, trace):
    where, service = "path" if "{" in call else "query", Service()
    if call.startswith("GET"):
        [(name, value)] = example.items()
        parameter = {"name": name, "in": where, "required": True, "schema": NAME, "example": value}
        operation = op(obj()) | {"parameters": [parameter]}
    else:
        operation = op(obj(), shaped_like(example) | {"example": example}, 201)
    service.route(call, operation)(lambda body, *keys: (200, {}))
    api = service.api(tmp_path)
    api.contract.cases = 1

    def is_sent(**settings):
        with recording(service.answer) as server:
            check_at(api, server, allow="write", disposable=True, only="valid-*", **settings)
        return any(trace in each.path + each.body.decode(errors="replace") for each in server.requests)

    assert (is_sent(), is_sent(include="*")) == (False, True)


def test_a_name_from_a_list_of_choices_is_sent_once_the_run_has_seen_it_free(tmp_path):
    service = Service()
    upserting(service, "flags", "code", enum("beta"), [], status=201)

    with recording(service.answer) as server:
        check_at(service.api(tmp_path), server, allow="write", search=False, only="created-*")

    assert [each["code"] for each in service.tables["flags"].values()] == ["beta"]


@pytest.mark.parametrize(
    ("name", "schema", "value"),
    [
        ("assigned_to", NUMBER, 3),
        ("from", NUMBER, 1),
        ("offender", NUMBER | {"description": "The ID of the user to ban."}, 3),
        ("book", {"type": "string", "format": "iri-reference"}, "/books/1"),
    ],
)
def test_a_reference_need_not_be_named_like_one(tmp_path, name, schema, value):
    spec, operation = operation_of(tmp_path, "POST /bans", takes=obj(**{name: schema}, days=NUMBER))

    request = Inspection(spec, operation, Inputs({}, {}, {}, {}, {name: value, "days": 3}))

    assert [each.value.name for each in request.identifiers] == [name]


def untyped(said, matches, **fields):
    """A document with no schemas for its replies, and a create that overwrites the row which it `matches`."""
    service = Service()
    service.table("rows", 1)
    live = service.tables["rows"]["1"]
    live |= {"kind": "a", "phone": "+12025550123"}

    @service.route("POST /rows", op({}, obj("note", note=NAME, **fields), description=said))
    def create(body):
        return 200, (live.update(body) or live) if matches(body) else service.insert("rows", **body)

    for call in ("GET /rows", "GET /rows/{id}"):
        service.operations[call] = op({})
    del service.operations["PATCH /rows/{id}"]
    return service


@pytest.mark.parametrize(
    ("said", "field", "schema"),
    [
        ("An existing row of the same kind is overwritten.", "kind", enum("a b")),
        (
            "Create or update a row, which is matched by phone.",
            "phone",
            NAME | {"examples": ["+12025550123"]},
        ),
        ("If you have an open row, that is returned instead.", "other", NAME),
    ],
)
def test_a_create_overwrites_nothing_that_its_description_says_it_matches(tmp_path, said, field, schema):
    service = untyped(
        said, lambda body: body.get(field) in ("a", "+12025550123") or field == "other", **{field: schema}
    )
    before = service.snapshot()["rows"]["1"]

    with recording(service.answer) as server:
        check_at(service.api(tmp_path), server, allow="write,delete", disposable=True)

    assert service.tables["rows"].get("1") == before


def test_a_list_with_no_schema_still_shows_what_was_there(tmp_path):
    service = untyped("", lambda body: True)

    with recording(service.answer) as server:
        check_at(service.api(tmp_path), server, allow="write,delete")

    assert "POST /rows" in server.lines
    assert "DELETE /rows/1" not in server.lines


def objections_to(folder, call, body=None, query=None, path=None, **said):
    operations = {
        "GET /devices": op(array(obj(id="integer"))),
        "GET /devices/{id}": op(obj(id="integer")),
        call: op(obj(id="string"), **said),
    }
    spec = find_api(write_document(folder, operations)).spec
    request = Inspection(spec, spec.operation(call), Inputs(path or {}, query or {}, {}, {}, body))
    provenance, is_read = Provenance(SeenIdentifiers(), {}, ()), call.startswith("GET")
    provenance.invent("2000000001")
    found = value_objections(request, provenance, is_read, is_generated=True)
    found += [] if is_read else objections(request, provenance)
    return [each for each in found if not each.is_lifted_when_disposable]


def described(kind, text):
    return {"type": kind, "description": text}


MERGE = {"takes": obj(others=array(NUMBER)), "path": {"id": "2000000001"}}
ROLLOUT = {"takes": obj(targets=described("array", "Defaults to all devices."))}
PERIOD = {"takes": obj(current=described("boolean", "The previous one is closed."))}
PEEK = {
    "name": "peek",
    "in": "query",
    "description": "If false, they are marked as read.",
    "schema": {"type": "boolean"},
}


@pytest.mark.parametrize(
    ("call", "said", "harmful", "harmless"),
    [
        ("POST /devices/{id}/merge", MERGE, {"body": {"others": [7]}}, {"body": {"others": [2000000001]}}),
        ("POST /devices/{id}/merge", MERGE, {"body": {"others": [True]}}, {"body": {"others": []}}),
        ("POST /rollouts", ROLLOUT, {"body": {}}, {"body": {"targets": ["2000000001"]}}),
        ("POST /periods", PERIOD, {"body": {"current": True}}, {"body": {"current": False}}),
        ("POST /keys", {}, {"description": "A new key revokes the previous one."}, {}),
        ("POST /mails/{id}/send", {"path": MERGE["path"]}, {"summary": "Send it to everyone"}, {}),
        ("GET /notes", {"parameters": [PEEK]}, {"query": {"peek": False}}, {"query": {"peek": True}}),
    ],
)
def test_a_request_may_reach_further_than_its_identifiers(tmp_path, call, said, harmful, harmless):
    assert objections_to(tmp_path, call, **said, **harmful)
    assert not objections_to(tmp_path, call, **said, **harmless)


@pytest.mark.parametrize(
    ("description", "effects"),
    [
        ("Gives the oldest task and assigns it to you.", "write"),
        ("The note is marked as seen.", "write"),
        ("A secret is deleted after its first retrieval.", "delete"),
        ("An export is deleted after 24 hours.", "read"),
        ("Fails if the note is marked as private.", "read"),
    ],
)
def test_a_get_may_say_in_passing_that_it_acts(tmp_path, description, effects):
    assert guess_effects(operation_of(tmp_path, "GET /things", description=description)[1]) == {effects}


def is_objected_to(folder, call, body, **said):
    """With a path that names only what is made up."""
    spec, operation = operation_of(folder, call, **said)
    provenance = Provenance(SeenIdentifiers(), {}, ())
    provenance.invent("made-up-key-1234")
    path = {"id": "made-up-key-1234"} if "{id}" in call else {}
    request = Inspection(spec, operation, Inputs(path, {}, {}, {}, body))
    return bool(value_objections(request, provenance, False, True) or objections(request, provenance))


@pytest.mark.parametrize(
    ("call", "description", "reaches"),
    [
        ("POST /backups", "Past ten, the oldest backup is deleted.", True),
        ("POST /clocks", "Any running clock is stopped.", True),
        ("POST /layouts", "It becomes the default layout.", True),
        ("POST /invoices", "Bills every member.", True),
        ("POST /releases", "Deploys a tag to production.", True),
        ("POST /deletion-requests", "", True),
        ("POST /me/photo", "Upload a photo.", True),
        ("POST /baskets", "If you have one already, it is returned with the new values.", True),
        ("POST /images/{id}/deploy", "", True),
        ("POST /rules/{id}/run", "Applies it to all open cases.", True),
        ("POST /rules/{id}/run", "Runs it once.", False),
        ("POST /backups", "Fails if the current user is disabled. All spaces are removed.", False),
    ],
)
def test_a_write_that_is_said_to_reach_others_is_withheld(tmp_path, call, description, reaches):
    assert is_objected_to(tmp_path, call, {}, takes=obj(), status=201, description=description) == reaches


@pytest.mark.parametrize(
    ("name", "value", "description", "reaches"),
    [
        ("active", True, "Only one skin can be active.", True),
        ("active", False, "Only one skin can be active.", False),
        ("active", True, "", False),
        ("rank", 3000, "Later skins are shifted down.", True),
        ("cancel_running", True, "", True),
        ("retroactive", True, "", True),
    ],
)
def test_a_field_may_displace_others(tmp_path, name, value, description, reaches):
    takes = obj(**{name: {"description": description}})
    assert is_objected_to(tmp_path, "POST /skins", {name: value}, takes=takes, status=201) == reaches


@pytest.mark.parametrize(
    ("name", "value", "acts"),
    [
        ("dry_run", False, True),
        ("dry_run", True, False),
        ("auto_ack", True, True),
        ("include_fix", True, False),
    ],
)
def test_a_reads_switch_may_act_when_it_is_off(tmp_path, name, value, acts):
    spec, operation = operation_of(tmp_path, "GET /things", query={name: "boolean"})
    request = Inspection(spec, operation, Inputs({}, {name: value}, {}, {}, None))
    assert bool(value_objections(request, Provenance(SeenIdentifiers(), {}, ()), True, True)) == acts


def hiding_list():
    service = Service()
    row = service.table("alerts", 1, listed=False, kind=enum("mail"))
    query = {"status": enum("on off") | {"default": "on"}}
    service.route("GET /alerts", op(array(row), query=query))(lambda body: (200, []))
    create = op(row, obj("kind", kind=enum("mail")), summary="Create or get an alert")
    service.route("POST /alerts", create)(lambda body: (200, service.tables["alerts"]["1"]))
    return service


def old_row():
    service = Service()
    row = service.table("baskets", 1, listed=False)
    service.tables["baskets"]["1"]["created_at"] = "2020-01-02T03:04:05Z"
    service.route("POST /baskets", op(row, obj("name", name=NAME)))(
        lambda body: (200, service.tables["baskets"]["1"] | body)
    )
    return service


def parent_in_reply():
    service = Service()
    service.plain("orders")
    notes = service.tables["notes"] = {"1": {"id": 1, "name": "Live"}}

    @service.route("POST /orders/{id}/notes", op(obj(id="integer"), obj("name", name=NAME), 201))
    def add(body, key):
        order = service.tables["orders"].get(key)
        return (201, order | {"notes": [service.insert("notes", **body)]}) if order else (404, None)

    service.route("DELETE /orders/{id}/notes/{note_id}", op(status=204))(
        lambda body, order, key: (204 if notes.pop(key, None) else 404, None)
    )
    return service


def files():
    service, path = Service(), {"type": "string", "example": "/a/readme.txt"}
    service.plain("files", 1)
    rows = service.tables["files"]
    rows["1"]["path"] = "/a/readme.txt"

    @service.route("PUT /files/{id}", op(obj(id="integer", path="string"), obj("path", path=path)))
    def move(body, key):
        if key in rows and body.get("path") == "/a/readme.txt":
            rows["1"]["name"] = "Replaced"
        return (200, rows[key]) if key in rows else (404, None)

    return service


@pytest.mark.parametrize(
    ("make", "disposable"), [(hiding_list, False), (old_row, False), (parent_in_reply, True), (files, True)]
)
def test_what_only_seems_new_or_free_is_left_alone(tmp_path, make, disposable):
    service = make()
    before, api = service.snapshot(), service.api(tmp_path)
    api.contract.walks = api.contract.cases = 2

    with recording(service.answer) as server:
        check_at(api, server, allow="write,delete", disposable=disposable)

    assert {
        name: {key: service.tables[name].get(key) for key in rows} for name, rows in before.items()
    } == before
    assert any(line.startswith("POST") for line in server.lines)
