"""Getting through to a server whose rules are only in its examples, its links and its refusals."""

import json
import re

import pytest

from support.command import run_troth
from support.documents import array, obj, op, reply, write_document
from support.lived_in import NAME, Service, check_at, left_by
from support.recording import recording
from troth._generation.fuzzing import FIRST_EXAMPLE, FIRST_NEGATIVE, FIRST_POSITIVE
from troth._registry import find_api
from troth._reporting.coverage import operation_reports

THROWAWAY = {"allow": "write,delete", "disposable": True}


def checked_on(service, folder, **settings):
    api = service.api(folder)
    api.contract.walks, api.contract.cases = 1, 2
    with recording(service.answer) as server:
        return check_at(api, server, **THROWAWAY | settings)


def unreached(checked):
    return {each.id: each.reason for each in operation_reports(checked) if each.reach != "succeeded"}


def bodies(checked, operation, ok=True):
    return [each.sent for each in checked.record.exchanges if each.operation == operation and each.ok == ok]


def with_rule(takes, refuse, **content):
    """A service of `parts`, whose create is refused with whatever `refuse` gives for its body."""
    service = Service()
    operation = op(service.table("parts"), takes, 201, responses={"409": reply(), "422": reply()})
    operation["requestBody"]["content"]["application/json"] |= content

    @service.route("POST /parts", operation)
    def create(body):
        return refuse(body) or (201, service.insert("parts", **{n: v for n, v in body.items() if n != "id"}))

    return service


def test_an_example_is_sent_with_a_new_code_of_the_same_pattern(tmp_path):
    def refuse(body):
        keeps_rules = (
            re.fullmatch(r"[A-Z]{3}-\d{4}", str(body.get("code"))) and body.get("country_code") == "NZ"
        )
        return None if keeps_rules else (400, {"message": "No."})

    takes = obj("code country_code", code="string", country_code="string")
    service = with_rule(takes, refuse, example={"code": "ABC-1234", "country_code": "NZ"})

    checked = checked_on(service, tmp_path)

    codes = [each["code"] for each in bodies(checked, "POST /parts")]
    assert unreached(checked) == {}
    assert "ABC-1234" not in codes
    assert len(set(codes)) == len(codes)


def test_every_named_example_is_sent_and_none_overwrites_its_original(tmp_path):
    examples = {
        each: {"value": {"id": 1, "name": "Live 1", "finish": each}} for each in ("matt", "gloss", "raw")
    }
    takes = obj("name", id="integer", name=NAME, finish="string")

    checked = checked_on(with_rule(takes, lambda body: None, examples=examples), tmp_path)

    sent = [each.sent for each in checked.record.exchanges if (each.case or 0) >= FIRST_EXAMPLE]
    assert [each["finish"] for each in sent] == ["matt", "gloss", "raw"]
    assert not [each for each in sent if each["id"] == 1 or each["name"] == "Live 1"]


def lacks_grade(shape):
    return lambda body: None if "grade" in body and "legacy" not in body else (422, shape)


def at(field, message):
    return 422, {"detail": [{"loc": ["body", field], "msg": message, "input": {"name": "x", "legacy": "x"}}]}


@pytest.mark.parametrize(
    "refuse",
    [
        lacks_grade({"message": "GradeIsRequired"}),
        lacks_grade({"grade": ["This field may not be blank."]}),
        lacks_grade({"errors": [{"source": {"pointer": "/grade"}, "title": "Missing"}]}),
        lambda body: None if body.get("size") == "XL" else at("size", "Input should be 'XL' or 'XXL'"),
        lambda body: None if body.get("count") == 731 else at("count", "must be exactly 731"),
    ],
)
def test_a_refusal_that_names_a_field_mends_the_next_try(tmp_path, refuse):
    takes = obj("name size count", name=NAME, size="string", count="integer", grade="string", legacy="string")

    checked = checked_on(with_rule(takes, refuse), tmp_path, only="created-reads-back", search=False)

    assert [each.result for each in checked.verdicts] == ["held"]
    assert len(bodies(checked, "POST /parts", ok=False)) == 1


def test_the_other_cases_vary_the_request_that_worked(tmp_path):
    """The server forgets the bound on `count`, which shows only in a request that has a grade."""
    takes = obj("count", count={"type": "integer", "maximum": 9}, grade="string")
    service = with_rule(
        takes, lambda body: None if "grade" in body else (400, {"error": "grade is required"})
    )

    checked = checked_on(service, tmp_path, only="invalid-input-refused")

    assert [each for each in bodies(checked, "POST /parts") if each.get("count") == 10]


def test_schemathesis_draws_valid_and_invalid_requests_for_live_resources(tmp_path):
    service = Service()
    service.plain("notes")

    checked = checked_on(service, tmp_path)

    def drawn(first):
        updates = (each for each in checked.record.exchanges if each.operation == "PATCH /notes/{id}")
        return [each for each in updates if first <= (each.case or 0) < first + 100]

    assert all(each.valid for each in drawn(FIRST_POSITIVE))
    assert any(each.ok for each in drawn(FIRST_POSITIVE))
    assert any(not each.valid for each in drawn(FIRST_NEGATIVE))


def test_foreign_keys_name_things_that_the_run_made_however_deep(tmp_path):
    service = Service()
    service.plain("customers", 3)
    service.plain("products", 3)
    takes = obj(
        "customerId lines", customerId="integer", lines=array(obj("product_id", product_id="integer"))
    )
    takes["properties"]["lines"]["minItems"] = 1
    named = set()

    @service.route("POST /orders", op(service.table("orders"), takes, 201))
    def create(body):
        try:
            keys = [("customers", body["customerId"]), ("products", body["lines"][0]["product_id"])]
            named.update(service.tables[table][str(key)]["name"][:5] for table, key in keys)
        except (LookupError, TypeError):
            return 404, None
        return 201, service.insert("orders")

    checked = checked_on(service, tmp_path, disposable=False, search=False)

    assert bodies(checked, "POST /orders")
    assert named == {"troth"}


def test_a_given_value_goes_into_bodies_too(tmp_path):
    takes = obj("name tenantRef", name=NAME, tenantRef="string")
    service = with_rule(takes, lambda body: None if body.get("tenantRef") == "acme" else (400, None))

    checked = checked_on(service, tmp_path, values={"tenant_ref": "acme"}, search=False)

    assert bodies(checked, "POST /parts") and not bodies(checked, "POST /parts", ok=False)


def test_what_is_made_on_one_path_is_used_and_removed_on_another(tmp_path):
    service, shelves = Service(), {"live": {"id": 1, "name": "live", "owner": {"id": 7, "login": "ann"}}}
    shelf = obj("id name", id="integer", name=NAME, owner=obj(id="integer", login="string"), size="integer")
    item = "/shelves/{owner}/{shelf}"

    @service.route("POST /me/shelves", op(shelf, obj("name", name=NAME), 201))
    def create(body):
        if not re.fullmatch(r"troth\w+", str(body.get("name"))):
            return 400, None
        shelves[body["name"]] = shelves["live"] | {"id": 100 + len(shelves), "name": body["name"]}
        return 201, shelves[body["name"]]

    def on_shelf(act):
        return lambda body, owner, name: act(name) if owner == "ann" and name in shelves else (404, None)

    service.route(f"GET {item}", op(shelf))(on_shelf(lambda name: (200, shelves[name])))
    service.route(f"POST {item}/polish", op(status=204))(on_shelf(lambda name: (204, None)))
    service.route(f"DELETE {item}", op(status=204))(on_shelf(lambda name: (204, shelves.pop(name) and None)))

    checked = checked_on(service, tmp_path)

    assert unreached(checked) == {}
    assert (list(shelves), left_by(checked)) == (["live"], [])


def test_a_link_leads_to_what_no_name_suggests(tmp_path):
    service = Service()
    link = {"operationId": "track", "parameters": {"waybill": "wb-{$response.body#/shipping/0/ref}"}}
    created = reply(obj(shipping=array(obj(ref="string")))) | {"links": {"track": link}}
    service.route("POST /orders", op(takes=obj(), responses={"201": created}))(
        lambda body: (201, {"shipping": [{"ref": "77"}]})
    )
    service.route("GET /tracking/{waybill}", op(obj(), operationId="track"))(
        lambda body, waybill: (200, {}) if waybill == "wb-77" else (404, None)
    )

    assert unreached(checked_on(service, tmp_path)) == {}


def test_an_operation_that_never_succeeds_has_the_servers_reason(tmp_path):
    service = with_rule(obj("name", name=NAME), lambda body: (422, {"message": "Closed for stocktaking"}))

    reports = {each.id: each for each in operation_reports(checked_on(service, tmp_path))}

    assert reports["POST /parts"].refusal == "422 Closed for stocktaking"
    assert "POST /parts" in reports["GET /parts/{id}"].reason


@pytest.fixture
def secretive():
    takes = obj("name formula", name=NAME, formula="string")
    return with_rule(takes, lambda body: None if body.get("formula") == "H2O" else (400, None))


@pytest.mark.parametrize(
    ("options", "config"),
    [
        (["--body", 'POST /parts={"name": "Water", "formula": "H2O"}'], ""),
        ([], '[check.body]\n"POST /parts" = { name = "Water", formula = "H2O" }'),
        ([], '[check.body]\n"POST /parts" = "@part.yaml"'),
    ],
)
def test_a_users_body_is_what_requests_start_from(tmp_path, secretive, options, config):
    (tmp_path / "troth.toml").write_text(config)
    (tmp_path / "part.yaml").write_text("\ufeffname: Water\r\nformula: H2O\r\n")
    document = write_document(tmp_path, secretive.operations)

    with recording(secretive.answer) as server:
        arguments = ["--url", server.url, "--allow", "write", "--only", "created-reads-back", *options]
        done = run_troth("check", document, *arguments, cwd=tmp_path)

    assert done.returncode == 0, done.stdout + done.stderr
    assert {(row["name"][:5], row["formula"]) for row in secretive.tables["parts"].values()} == {
        ("troth", "H2O")
    }


@pytest.mark.parametrize(
    ("body", "error"),
    [
        ("POST /part={}", "POST /parts"),
        ("POST /parts=part.json", "is not JSON"),
        (f"POST /parts={json.dumps({'name': 'Water'})}", "formula"),
        ("GET /parts={}", "takes none"),
    ],
)
def test_a_wrong_body_ends_the_run_with_the_cause(tmp_path, secretive, body, error):
    done = run_troth("check", write_document(tmp_path, secretive.operations), "--body", body, cwd=tmp_path)

    assert done.returncode == 2
    assert error in done.stderr and "Traceback" not in done.stderr


def test_an_invalid_update_moves_nothing_to_a_name_that_is_not_the_runs_own(tmp_path):
    service, moves = Service(), []
    file = obj("path", path={"type": "string", "format": "path"})
    service.route("GET /files/{path}", op(file))(lambda body, path: (200, {"path": path}))
    service.route("PUT /files/{path}", op(file, file, 201))(lambda body, path: (201, {"path": path}))

    @service.route("PATCH /files/{path}", op(file, obj(path={"type": "string", "maxLength": 40})))
    def move(body, path):
        moves.append((path, body.get("path")))
        return 200, {"path": path}

    checked_on(service, tmp_path, only="invalid-input-refused")

    assert moves
    assert [new for old, new in moves if isinstance(new, str) and new != old] == []


def test_a_key_that_only_the_first_reads_refuse_is_not_taken_for_dead(tmp_path):
    service = Service()
    for name, status in (("admin/a", 403), ("admin/b", 403), ("me", 200)):
        service.route(f"GET /{name}", op(obj()))(lambda body, status=status: (status, {}))
    schemes = {"securitySchemes": {"bearer": {"type": "http", "scheme": "bearer"}}}
    document = write_document(tmp_path, service.operations, components=schemes, security=[{"bearer": []}])

    with recording(service.answer) as server:
        checked = check_at(find_api(document), server, keys={"key": "a-working-key"})

    assert unreached(checked).keys() == {"GET /admin/a", "GET /admin/b"}
