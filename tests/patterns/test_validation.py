import json

import pytest

from troth._gate.settings import Settings
from troth._registry import Api
from troth.checking import Contract
from troth.checking.runner import check
from troth.patterns import Validation
from troth.serving import Mock, Refusal, Reply
from troth.spec import decode_json_or_none

NOTE = {"type": "object", "properties": {"text": {"type": "string"}}, "additionalProperties": False}
REPLY = {"description": "Anything", "content": {"application/json": {"schema": {}}}}
WRITE = {
    "operationId": "writeNote",
    "requestBody": {"required": True, "content": {"application/json": {"schema": NOTE}}},
    "responses": {"200": REPLY, "400": REPLY},
}
DOCUMENT = {
    "openapi": "3.1.0",
    "info": {"title": "Notes", "version": "1"},
    "paths": {"/notes": {"post": WRITE}},
}
BUGS = {"odd-code": "syntax", "takes-strays": "strays", "blames-text": "named", "echoes": "discreet"}


class Notes(Mock):
    def __init__(self, bug):
        super().__init__()
        self.bug = bug
        self.operation("writeNote")(lambda call, account: Reply(200, {}))

    def refuse(self, call, refusal: Refusal):
        sent = decode_json_or_none(call.request.body)
        if sent is None:
            code = "invalid" if self.bug == "odd-code" else "bad_json"
            return Reply(400, {"code": code, "errors": [{"at": []}]})
        if self.bug == "takes-strays":
            return Reply(200, {})
        errors = [{"at": ["body", "text" if self.bug == "blames-text" else name]} for name in sent]
        return Reply(400, {"errors": errors, "input": sent if self.bug == "echoes" else None})


def results(tmp_path, bug):
    (file := tmp_path / "notes.json").write_text(json.dumps(DOCUMENT))
    contract = Contract()
    contract.effects = {"writeNote": "write"}
    invalid = Validation(contract, operation="writeNote")
    invalid.bad_json_refused("syntax", {"code": "bad_json"}, cites="#/info")
    invalid.unknown_fields_refused("strays", cites="#/info")
    invalid.names_the_field("named", "errors", "at", cites="#/info")
    invalid.echoes_nothing("discreet", cites="#/info")
    api = Api("notes", str(file)).with_mock(Notes(bug))
    api.contract = contract.bind(api.spec)
    checked = check(api, Settings(only=list(contract.promises), search=False, shrink=False))
    return {each.promise.id: each.result for each in checked.verdicts}


def test_a_sound_server_keeps_every_promise(tmp_path):
    assert results(tmp_path, None) == dict.fromkeys(BUGS.values(), "held")


@pytest.mark.parametrize("bug", BUGS)
def test_a_bug_breaks_its_promise_and_no_other(tmp_path, bug):
    assert [name for name, result in results(tmp_path, bug).items() if result == "broken"] == [BUGS[bug]]
