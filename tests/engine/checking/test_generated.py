"""Generated requests: each constraint from both sides, the same for the same seed, judged as they travel."""

import pytest

from support.documents import array, enum, obj, op, write_document
from troth._gate.needs import Capabilities
from troth._gate.settings import Settings
from troth._generation.boundary import find_edges
from troth._generation.cases import plain_draft, random_drafts
from troth._registry import find_api
from troth._runner.judging import promises_of
from troth._runner.plan import Planner
from troth._runner.shrink import task_behind
from troth.checking import Contract
from troth.checking.runner import check
from troth.serving import Reply

CAT = obj("kind lives", kind={"const": "cat"}, lives={"type": "integer", "maximum": 9})
DOG = obj("kind", kind={"const": "dog"}, bark={"type": "string", "pattern": "^w[o]+f$"})
BODY = obj(
    "name",
    name={"type": "string", "minLength": 2, "maxLength": 30},
    price={"type": "number", "exclusiveMinimum": 0, "multipleOf": 0.5},
    tags=array(enum("a b c d")) | {"minItems": 1, "maxItems": 3, "uniqueItems": True},
    pet={"oneOf": [CAT, DOG]},
    born={"type": "string", "format": "date"},
) | {"additionalProperties": False}
QUERY = {"limit": {"type": "integer", "minimum": 1, "maximum": 100}, "q": "string"}
OPERATIONS = {"POST /things": op(obj(), BODY, query=QUERY, operationId="make")}


def api_of(folder, operations=OPERATIONS):
    api = find_api(write_document(folder, operations))
    api.contract = Contract()
    return api


def sent(checked):
    return {(each.source, each.case): each.request for each in checked.record.exchanges}


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    return api_of(tmp_path_factory.mktemp("things"))


@pytest.fixture(scope="module")
def checked(api):
    return check(api, Settings())


def test_each_constraint_is_broken_alone(checked):
    problems = [each.inputs.problems for each in checked.record.exchanges]
    alone = {(".".join(map(str, found[0].field)), found[0].kind) for found in problems if len(found) == 1}

    assert alone >= {
        *[("", "type"), ("", "syntax"), ("not_in_the_schema", "additionalProperties")],
        *[("name", kind) for kind in ("required", "type", "minLength", "maxLength")],
        *[("price", kind) for kind in ("type", "exclusiveMinimum", "multipleOf")],
        *[("tags", kind) for kind in ("type", "minItems", "maxItems", "uniqueItems")],
        *[("limit", kind) for kind in ("type", "minimum", "maximum")],
        *[("tags.0", "enum"), ("pet.lives", "maximum"), ("pet.lives", "required"), ("pet.bark", "pattern")],
    }


def test_each_bound_is_met_from_both_sides(checked):
    def seen(valid, measure):
        return {measure(e) for e in checked.record.exchanges if e.valid == valid and isinstance(e.sent, dict)}

    for measure, inside, outside in [
        (lambda e: e.query.get("limit"), {1, 100}, {0, 101}),
        (lambda e: len(str(e.sent.get("name"))), {2, 30}, {1, 31}),
        (lambda e: str(e.sent.get("price")), {"0.5"}, {"0"}),
        (lambda e: len(e.sent.get("tags") or ()), {1, 3}, {4}),
    ]:
        assert (inside - seen(True, measure), outside - seen(False, measure)) == (set(), set())


def test_zero_a_negative_number_and_emptiness_are_tried_where_they_are_valid(tmp_path):
    body = obj(n="integer", stars={"type": "integer", "minimum": -5}, note="string", tags=array({}))
    spec = api_of(tmp_path, {"POST /things": op(obj(), body)}).spec
    [operation] = spec.operations.values()
    tried = []
    for edge in find_edges(spec.views, operation):
        draft = plain_draft(spec, operation, "seed")
        edge.apply(draft, "seed")
        tried += [draft.body] if edge.change.valid else []

    wanted = [{"n": 0}, {"n": -1}, {"stars": 0}, {"stars": -1}, {"note": ""}, {"tags": []}]
    assert [each for each in wanted if each not in tried] == []


def test_the_seed_decides_the_requests(api, checked):
    assert sent(check(api, Settings())) == sent(checked)
    assert list(sent(check(api, Settings(seed=1))).values()) != list(sent(checked).values())


def test_a_missed_validation_has_one_cause_and_replays_as_one_request(api):
    async def lax(call, proceed):
        return Reply(200, {}) if b'"lives":10' in call.request.body else await proceed(call)

    broken = api.with_mock(api.mock.wrapped(lax))
    first = check(broken, Settings(only=["invalid-input-refused"]))
    [verdict] = first.verdicts
    again = check(broken, Settings(), replay=task_behind(first.record.metadata, verdict))

    assert list(verdict.tally.breaches) == ["body pet.lives"]
    shown = verdict.tally.breaches["body pet.lives"].finding.evidence[0]
    assert [each.request for each in again.record.exchanges] == [shown.request]


def test_a_server_may_overlook_formats_nulls_and_empty_parameters(api):
    overlooked = set()

    async def lenient(call, proceed):
        request = call.request
        marks = [b"not-in-the-format", b'"price":null', b"limit=&"]
        found = {mark for mark in marks if mark in request.body + request.query.encode() + b"&"}
        overlooked.update(found)
        return Reply(200, {}) if found else await proceed(call)

    [verdict] = check(api.with_mock(api.mock.wrapped(lenient)), Settings(only=["invalid-*"])).verdicts

    assert (verdict.result, len(overlooked)) == ("held", 3)


def test_one_crash_is_one_finding_whichever_operation_shows_it(tmp_path):
    async def crashing(call, proceed):
        return Reply(500, b"") if "limit=0" in call.request.query else await proceed(call)

    api = api_of(tmp_path, {f"GET /{name}": op(obj(), query=QUERY) for name in "abc"})
    verdicts = check(api.with_mock(api.mock.wrapped(crashing)), Settings()).verdicts

    causes = {(v.promise.id, cause): b.operations for v in verdicts for cause, b in v.tally.breaches.items()}
    assert causes == {("no-server-error", "status 500 for query limit"): {"GET /a", "GET /b", "GET /c"}}


def test_a_vast_schema_gives_small_random_requests(tmp_path):
    node = obj(**{f"field{n}": {"$ref": "#/components/schemas/Node"} for n in range(300)})
    file = write_document(tmp_path, {"POST /n": op(obj(), node)}, components={"schemas": {"Node": node}})
    spec = find_api(file).spec

    drafts = random_drafts(spec, spec.operation("POST /n"), 0, 4, lambda: 60)

    assert drafts
    assert max(len(repr(each.body)) for each in drafts) < 1000
    assert random_drafts(spec, spec.operation("POST /n"), 0, 4, lambda: 0) == []


def test_with_little_time_every_operation_is_reached_first(tmp_path):
    api = api_of(tmp_path, {f"GET /n{n}": op(obj(), query=QUERY) for n in range(300)})

    tasks = Planner(
        api, Capabilities(Settings(max_time=20), api.contract, None, ["key"]), promises_of(api)
    ).survey()

    assert [task.name for task in tasks] == list(api.spec.operations)


def test_a_hopeless_alternative_does_not_hide_the_others(tmp_path):
    node = {"$ref": "#/components/schemas/Node"}
    endless = {"oneOf": [obj("left right", left=node, right=node, **{f"n{n}": "string"}) for n in range(30)]}
    body = {"anyOf": [obj("node", node=node), obj("name", name="string")]}
    file = write_document(tmp_path, {"POST /n": op(obj(), body)}, components={"schemas": {"Node": endless}})
    spec = find_api(file).spec

    assert list(plain_draft(spec, spec.operation("POST /n"), "").body) == ["name"]
