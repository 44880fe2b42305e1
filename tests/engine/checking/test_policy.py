"""The gate decides by what an operation does, and by where each of a request's identifiers came from."""

from contextlib import suppress

import pytest
from aiohttp import web

from support.documents import array, obj, op, write_document
from support.lived_in import NAME, Service, check_at, left_by, operation_of
from support.recording import recording
from troth._gate.effects import Kind, guess_effects, kind_of
from troth._gate.settings import Settings
from troth._registry import find_api
from troth._runner.preview import preview
from troth.checking import Contract, Skip


@pytest.mark.parametrize(
    ("call", "said", "effects"),
    [
        ("GET /posts/{id}/delete", {}, "delete"),
        ("GET /remove/{id}", {"operationId": "getRemove"}, "delete"),
        ("GET /session/end", {"summary": "Logs the user out"}, "write"),
        ("GET /sign-out", {}, "write"),
        ("GET /invoices/{id}/mail", {"operationId": "invoiceSend"}, "write"),
        ("GET /queue/next", {"summary": "Get and remove the next message"}, "delete"),
        ("GET /posts/{id}/publish", {}, "write"),
        ("GET /posts?action=purge", {}, "delete"),
        ("GET /p/{id}", {"summary": "Permanently erases a post"}, "delete"),
        ("POST /items/bulk_delete", {}, "write delete"),
        ("GET /deleted-posts", {}, "read"),
        ("GET /jobs/{id}/delete-status", {"operationId": "deleteStatus"}, "read"),
        ("GET /archive", {"operationId": "listArchive"}, "read"),
        ("GET /transfers", {"summary": "Transfers"}, "read"),
        ("GET /runs/{id}", {"summary": "Run details", "operationId": "run_by_id"}, "read"),
        ("OPTIONS /posts", {}, "read"),
    ],
)
def test_effects_come_from_the_method_and_the_words(tmp_path, call, said, effects):
    assert guess_effects(operation_of(tmp_path, call, **said)[1]) == set(effects.split())


def test_query_is_a_read(tmp_path):
    file = write_document(tmp_path, {"QUERY /rows": op(obj(), obj(word="string"))}, openapi="3.2.0")

    assert guess_effects(find_api(file).spec.operation("QUERY /rows")) == {"read"}


@pytest.mark.parametrize(
    ("path", "said", "kind"),
    [
        ("/orders", {}, Kind.CREATE),
        ("/user/repos", {"status": 201}, Kind.CREATE),
        ("/menu", {"summary": "Create a menu item"}, Kind.CREATE),
        ("/labels", {"summary": "Get or create a label"}, Kind.CREATE),
        ("/items/search", {}, Kind.SEARCH),
        ("/tax", {"operationId": "calculateTax"}, Kind.CHANGE),
        ("/tax/calculate", {}, Kind.SEARCH),
        ("/leads/{id}/convert", {}, Kind.CHANGE),
        ("/items/search_and_replace", {}, Kind.CHANGE),
        ("/notifications/read", {}, Kind.CHANGE),
        ("/account/close", {"operationId": "account_close_create"}, Kind.CHANGE),
        ("/account/closures", {"status": 201}, Kind.CHANGE),
        ("/keys/roll", {"summary": "Get a new key"}, Kind.CHANGE),
        ("/settings", {}, Kind.CHANGE),
        ("/items", {"summary": "Replace all items"}, Kind.CHANGE),
        ("/cache/frobnicate", {"status": 201}, Kind.CHANGE),
    ],
)
def test_a_post_is_a_command_unless_it_plainly_creates_or_searches(tmp_path, path, said, kind):
    assert kind_of(*operation_of(tmp_path, f"POST {path}", **said)) is kind


@pytest.mark.parametrize(("summary", "kind"), [("Subscribe", Kind.CREATE), ("Unsubscribe", Kind.CHANGE)])
def test_a_create_may_be_named_by_the_verb_for_what_it_makes(tmp_path, summary, kind):
    made = obj("id", id="string", topic="string")
    operations = {
        "POST /subscriptions": op(made, obj(topic="string"), 201, summary=summary),
        "GET /subscriptions/{id}": op(made),
    }
    spec = find_api(write_document(tmp_path, operations)).spec

    assert kind_of(spec, spec.operation("POST /subscriptions")) is kind


def office():
    """Projects can be made, and users cannot. The first project has the key of a live user."""
    service = Service()
    service.plain("projects")
    service.table("users", 3)
    anything = obj(user_id="integer", owner=obj(id="integer", name=NAME), hook="string", phone="string")
    for call in (
        "POST /users/{id}/notes",
        "POST /users/{id}/suspend",
        "POST /projects/{id}/close",
        "PUT /projects/{id}/members/{user}",
        "DELETE /projects/{id}/users/{user}",
        "POST /tickets",
        "POST /tickets/search",
        "PUT /settings",
        "POST /user/repos",
        "PATCH /repos/{owner}/{repo}",
        "POST /repos/{owner}/{repo}/issues",
    ):
        service.route(call, op(obj(), anything))(lambda body, *keys: (200, {}))
    bulk = obj("ids", ids=array({"type": "integer"}), all="boolean")
    service.route("POST /projects/bulk_delete", op(obj(), bulk))(lambda body: (200, {}))
    service.route("PUT /user", op(obj(), obj("id", id="string", name=NAME)))(lambda body: (200, {}))
    service.route("GET /preview", op(obj(), query={"of": "string"}))(lambda body: (200, {}))
    return service


def is_sent(folder, request, labels=None, **settings):
    """Whether the last request of a scenario leaves, once it has made project 1."""
    service, sent = office(), []
    api = service.api(folder)
    api.contract = Contract()
    api.contract.effects = labels or {}

    @api.contract.scenario()
    def try_it(run):
        assert run.must("POST /projects", {"name": "Plain"}).json["id"] == 1
        with suppress(Skip):
            sent.append(request(run))

    with recording(service.answer) as server:
        checked = check_at(api, server, **{"allow": "write,delete", "search": False} | settings)
    assert [each.error for each in checked.record.metadata.outcomes if each.error] == []
    return bool(sent)


def in_a_new_repo(run, operation):
    run.must("POST /user/repos", {"name": (name := run.uuid())})
    return run.call(operation, {}, owner="somebody", repo=name)


def after_its_delete(run):
    run.must("DELETE /projects/{id}", id=1)
    return run.call("DELETE /projects/{id}", id=1)


ALWAYS, THROWAWAY, NEVER = (True, True), (False, True), (False, False)
TABLE = {
    "change ours": (ALWAYS, lambda run: run.call("PATCH /projects/{id}", {"name": "x"}, id=1)),
    "command ours": (ALWAYS, lambda run: run.call("POST /projects/{id}/close", id=1)),
    "delete made up": (ALWAYS, lambda run: run.call("DELETE /users/{id}", id=run.uuid())),
    "delete ours by body": (ALWAYS, lambda run: run.call("POST /projects/bulk_delete", {"ids": [1]})),
    "ours under found": (ALWAYS, lambda run: in_a_new_repo(run, "PATCH /repos/{owner}/{repo}")),
    "create in ours": (ALWAYS, lambda run: in_a_new_repo(run, "POST /repos/{owner}/{repo}/issues")),
    "refer to given": (ALWAYS, lambda run: run.call("POST /tickets", {"user_id": 2})),
    "create under given": (ALWAYS, lambda run: run.call("POST /users/{id}/notes", {}, id=2)),
    "dead address": (ALWAYS, lambda run: run.call("POST /tickets", {"hook": "https://a.invalid:8/x"})),
    "refer to found": (THROWAWAY, lambda run: run.call("POST /tickets", {"user_id": 1})),
    "refer by nested id": (THROWAWAY, lambda run: run.call("POST /tickets", {"owner": {"id": 1}})),
    "create under found": (THROWAWAY, lambda run: run.call("POST /users/{id}/notes", {}, id=3)),
    "link found": (THROWAWAY, lambda run: run.call("PUT /projects/{id}/members/{user}", id=1, user=3)),
    "search": (THROWAWAY, lambda run: run.call("POST /tickets/search", {})),
    "colliding key": (NEVER, lambda run: run.call("DELETE /users/{id}", id=1)),
    "change given": (NEVER, lambda run: run.call("PATCH /users/{id}", {"name": "x"}, id=2)),
    "command found": (NEVER, lambda run: run.call("POST /users/{id}/suspend", id=3)),
    "nested row": (NEVER, lambda run: run.call("POST /tickets", {"owner": {"id": 1, "name": "x"}})),
    "found under ours": (NEVER, lambda run: run.call("DELETE /projects/{id}/users/{user}", id=1, user=3)),
    "key given out again": (NEVER, after_its_delete),
    "ours and another": (NEVER, lambda run: run.call("POST /projects/bulk_delete", {"ids": [1, 2]})),
    "none named": (NEVER, lambda run: run.call("POST /projects/bulk_delete", {"ids": []})),
    "ours, and all": (NEVER, lambda run: run.call("POST /projects/bulk_delete", {"ids": [1], "all": True})),
    "the caller": (NEVER, lambda run: run.call("PUT /user", {"id": run.uuid(), "name": "x"})),
    "settings": (NEVER, lambda run: run.call("PUT /settings", {})),
    "live URL": (NEVER, lambda run: run.call("POST /tickets", {"hook": "see https://example.com/x"})),
    "live URL in a read": (NEVER, lambda run: run.call("GET /preview", query={"of": "http://example.com"})),
    "live phone": (NEVER, lambda run: run.call("POST /tickets", {"phone": "(212) 867-0000"})),
    "link that acts": (NEVER, lambda run: run.fetch("/session/logout")),
}


@pytest.mark.parametrize("row", TABLE)
def test_the_table(tmp_path, row):
    expected, request = TABLE[row]

    sent = [is_sent(tmp_path, request, values={"user_id": "2"}, disposable=each) for each in (False, True)]

    assert tuple(sent) == expected


def test_an_operation_may_be_included_or_vouched_for_within_allow(tmp_path):
    _, settings = TABLE["settings"]

    assert is_sent(tmp_path, settings, include=["PUT /settings"])
    assert is_sent(tmp_path, settings, labels={"PUT /settings": "write"})
    assert not is_sent(tmp_path, settings, labels={"PUT /settings": "publish"}, include=["*"])


def test_an_included_write_is_sent_once_without_a_throwaway(tmp_path):
    service = office()
    with recording(service.answer) as server:
        checked = check_at(
            service.api(tmp_path), server, allow="write", include="/settings", exclude="/preview"
        )

    metadata = checked.record.metadata
    assert server.lines.count("PUT /settings") == 1
    assert metadata.excluded == ["GET /preview"]
    assert {"PUT /settings", "POST /projects"}.isdisjoint(metadata.withheld)
    assert [each.flag for each in metadata.withheld["DELETE /users/{id}"]] == ["--allow", "--include"]
    assert [each.flag for each in metadata.withheld["POST /users/{id}/notes"]] == ["--disposable"]


def test_a_dry_run_says_what_is_withheld_and_why(tmp_path):
    lines = list(preview(office().api(tmp_path), Settings(url="http://api.invalid", allow="write")))

    assert "    may call POST /projects/{id}/close (write)" in lines
    assert (
        "  never call PUT /settings (write): it is withheld, and needs permission to change settings, "
        "or a whole account or collection (--include 'PUT /settings')"
    ) in lines


@pytest.mark.parametrize(
    ("status", "listed", "echoes", "is_ours"),
    [
        (200, False, True, True),
        (200, True, False, True),
        (201, False, False, True),
        (200, False, False, False),
    ],
    ids=["a fresh value came back", "absent from a look", "a 201 alone", "a 200 alone"],
)
def test_a_resource_is_ours_once_it_is_proved_new(tmp_path, status, listed, echoes, is_ours):
    service = Service()
    row = service.table("jobs", 2, listed=listed)
    takes = obj("name", name=NAME) if echoes else obj()
    service.route("POST /jobs", op(row, takes, status))(lambda body: (status, service.insert("jobs", **body)))

    with recording(service.answer) as server:
        checked = check_at(
            service.api(tmp_path), server, allow="write,delete", search=False, only=["created-reads-back"]
        )

    assert (len(service.tables["jobs"]) == 2) == is_ours
    assert ("job 3 (which may have been there before)" in left_by(checked)) != is_ours


def test_a_server_that_refuses_mail_to_invalid_gets_a_domain_that_takes_none(tmp_path):
    service = Service()
    row = service.table("people")

    @service.route("POST /people", op(row, obj("email", email={"type": "string", "format": "email"}), 201))
    def create(body):
        if body["email"].endswith(".invalid"):
            return 400, {"error": "not a valid email address"}
        return 201, service.insert("people", email=body["email"])

    with recording(service.answer) as server:
        check_at(service.api(tmp_path), server, allow="write", search=False, only="created-*")

    assert [each["email"].partition("@")[2] for each in service.tables["people"].values()] == ["example.com"]


def test_an_operation_goes_to_its_own_base_path_and_to_no_other_host(tmp_path):
    async def fine(request):
        return web.json_response({})

    operations = {
        "GET /old": op(obj()),
        "GET /new": op(obj(), servers=[{"url": "/v2"}]),
        "GET /far": op(obj(), servers=[{"url": "https://files.invalid/v1"}]),
    }
    api = find_api(write_document(tmp_path, operations, servers=[{"url": "/v1"}]))

    with recording(fine) as server:
        checked = check_at(api, server, url=f"{server.url}/v1")

    assert set(server.lines) == {"GET /v1/old", "GET /v2/new"}
    assert list(checked.record.metadata.withheld) == ["GET /far"]


@pytest.mark.parametrize("takes", [obj("name", name=NAME), obj()], ids=["names come back", "nothing does"])
def test_nothing_is_left_unlisted_where_a_deleted_key_is_given_out_again(tmp_path, takes):
    service = Service()
    row = service.table("jobs", 2)

    @service.route("POST /jobs", op(row, takes, 200))
    def create(body):
        return 200, service.insert("jobs", name=str(body.get("name"))[:60])

    with recording(service.answer) as server:
        checked = check_at(service.api(tmp_path), server, allow="write,delete", search=False)

    remaining = service.tables["jobs"].keys() - {"1", "2"}
    assert remaining <= {each.split()[1] for each in left_by(checked)}
    assert not any(service.tables["jobs"][key]["name"].startswith("troth") for key in remaining)
    assert [service.tables["jobs"][key]["name"] for key in "12"] == ["Live 1", "Live 2"]
    assert "deleted-is-gone" not in [each.promise.id for each in checked.verdicts if each.result == "broken"]
