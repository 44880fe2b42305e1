"""A masked value never counts against the server, and all around it is still judged."""

import pytest

from support.archives import archive, entry
from troth._audit import read_recordings
from troth._registry import find_api
from troth._reporting.build import compile_report
from troth._reporting.files import write_reports
from troth._runner.judging import judge
from troth.checking import Contract, equal

FIELDS = {
    "id": {"type": "string"},
    "balance": {"type": "integer"},
    "password": {"type": "string", "minLength": 12},
    "email": {"type": "string", "format": "email"},
    "nickname": {"type": "string"},
}
USER = {"id": "u1", "balance": 5, "password": "long-enough-1", "email": "a@b.test", "nickname": "Al"}
CONTENT = {"application/json": {"schema": {"required": list(FIELDS), "properties": FIELDS}}}
USERS = {
    "openapi": "3.1.0",
    "info": {"title": "Users", "version": "1"},
    "paths": {"/me": {"get": {"responses": {"200": {"description": "", "content": CONTENT}}}}},
}


@pytest.fixture
def verdicts(tmp_path):
    """On the schema, and on a promise that a field is as in USER. The audit's own history gives the same."""

    def verdicts(changes, promised="balance"):
        api = find_api(USERS)
        api.contract = Contract()

        @api.contract.promise("own", cites="#/paths")
        def own(history):
            """The field is as it should be."""
            return (equal(promised, each.get(promised), USER[promised], each) for each in history.ok())

        def results(checked):
            found = {each.promise.id: each.result for each in checked.verdicts}
            return found["body-matches-schema"], found["own"]

        (tmp_path / "a.har").write_text(archive(entry("https://a.test/me", USER | changes)))
        first = judge(api, read_recordings(api, [tmp_path / "a.har"]).record)
        write_reports(tmp_path, compile_report([first]), [first.record])
        assert results(judge(api, read_recordings(api, [tmp_path / "history.har"]).record)) == results(first)
        return results(first)

    return verdicts


@pytest.mark.parametrize("mask", ["********", "[REDACTED]", "<filtered>", "••••"])
@pytest.mark.parametrize("field", ["password", "nickname"])
def test_the_rest_of_a_reply_is_judged(verdicts, field, mask):
    assert verdicts({field: mask}) == ("held", "held")
    assert verdicts({field: mask, "balance": "lots"}) == ("broken", "broken")


def test_a_promise_about_the_masked_value_is_not_judged(verdicts):
    assert verdicts({"nickname": "***"}, promised="nickname") == ("held", "not_exercised")


@pytest.mark.parametrize("field", ["id", "email"])
def test_a_mask_that_could_mislead_a_promise_leaves_only_the_schema_to_judge(verdicts, field):
    assert verdicts({field: "***"}) == ("held", "not_exercised")
    assert verdicts({field: "***", "balance": "lots"}) == ("broken", "not_exercised")
