import pytest

from troth.serving._faults import status_faults


@pytest.mark.parametrize(
    ("fields", "place"),
    [
        ({"content": None, "config": {}}, "content"),
        ({"content": " \n"}, "content"),
        ({"content": "x" * 100_001}, "content"),
        ({"private": "perhaps"}, "private"),
        *(({"config": text}, "config") for text in ("", "{", "null", "[]", "[" * 5000, '{"a": NaN}')),
        ({"config": {"session_type": 4}}, "config"),
        ({"config": {"session_type": True}}, "config.session_type"),
        ({"config": {"experts": [{}] * 27}}, "config"),
        ({"config": {"experts": [{"role_preset": []}]}}, "config.experts.0.role_preset"),
        ({"config": {"chairman": None}}, "config.chairman"),
        ({"config": {"adf_settings": {"max_rounds": 0}}}, "config.adf_settings.max_rounds"),
        ({"config": {"adf_settings": {"initial_budget": 11}}}, "config.adf_settings.initial_budget"),
    ],
)
def test_a_bad_field_is_named_and_costs_nothing(council, fields, place):
    council.world.stage(autoconfig_mode="advanced")
    refused = council.debate(**fields)
    assert (refused.status_code, refused.json()["detail"].partition(":")[0]) == (422, f"body.{place}")
    assert council.rounds() == 1000


@pytest.mark.parametrize(
    ("route", "options"),
    [
        ("debate", {}),
        ("debate", {"json": {"content": "Why?"}}),
        ("debate", {"data": {"content": "Why?", "files": "a.txt"}}),
        ("debate", {"data": {"content[a]": "Why?"}}),
        ("debate", {"files": {"content": ("question.txt", b"Why?")}}),
        ("debate", {"files": {"content": (None, b"\xff")}}),
        ("debate", {"files": {"content": (None, "Why?"), "files": (None, "text")}}),
        ("auto-config", {"json": {}}),
        ("auto-config", {"json": {"content": ""}}),
        ("auto-config", {"json": {"content": "Why?", "file_names": [1]}}),
        ("auto-config", {"content": b"{", "headers": {"Content-Type": "application/json"}}),
    ],
)
def test_a_malformed_body_gets_422(council, route, options):
    assert council.send("POST", f"/api/v1/{route}", **options).status_code == 422


def test_a_refusal_leaves_no_trace(open_council):
    refused, untouched = open_council(), open_council()
    assert [refused.argue(2000).status_code, refused.debate(retrieval={}).status_code] == [403, 422]
    assert refused.start() == untouched.start()


def test_every_documented_status_can_be_had_on_demand(council):
    spec, job = council.world.api.spec, council.finish()
    member = council.member_path()
    key = council.send("POST", f"{member}/api-keys").json()
    ids = job | {"member_id": member.rpartition("/")[2], "key_id": key["id"]}
    bodies = {"autoConfig": {"json": {"content": "Why?"}}, "startDebate": {"data": {"content": "Why?"}}}

    def send(operation, fault=""):
        path = operation.path.format_map(ids)
        return council.send(operation.method, path, fault, **bodies.get(operation.id, {}))

    reached = set()
    for fault in status_faults(spec):
        for name in fault.operations:
            reply = send(spec.operations[name], fault.name)
            assert isinstance(reply.json()["detail"], str)
            reached.add((name, str(reply.status_code)))
    assert council.rounds() == 999
    reached |= {(name, "2XX") for name, operation in spec.operations.items() if send(operation).is_success}
    if [send(spec.operations["createMemberKey"]).status_code for _ in range(4)][-1] == 400:
        reached.add(("createMemberKey", "4XX"))
    assert reached == {(name, status) for name, each in spec.operations.items() for status in each.responses}


def test_every_operation_needs_a_known_key(council):
    for operation in council.world.api.spec.operations.values():
        assert council.using("mc_unknown").send(operation.method, operation.path).status_code == 401


def test_an_unknown_route_is_refused_in_the_same_shape(council):
    replies = [council.send("GET", path) for path in ("/api/v2/balance", "/api/v1/debate")]
    assert [(reply.status_code, list(reply.json())) for reply in replies] == [
        (404, ["detail"]),
        (405, ["detail"]),
    ]
