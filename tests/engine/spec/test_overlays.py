from copy import deepcopy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from troth.spec import TrothError, load_document
from troth.spec._loader import limits
from troth.spec._loader.load import load_folder
from troth.spec._loader.overlay import apply_overlay

DOCUMENT = {"a": {"b": 1, "c": [1]}, "d": [{"n": 1}, {"n": 2}, {"n": 3}]}


def applied(document, *actions):
    document = deepcopy(document)
    apply_overlay(document, {"actions": list(actions)}, "overlay")
    return document


@pytest.mark.parametrize(
    ("action", "changed"),
    [
        (
            {"target": "$.a", "update": {"b": "x", "c": [2], "e": None}},
            {"a": {"b": "x", "c": [1, 2], "e": None}},
        ),
        ({"target": "$.a.b", "update": 2}, {"a": {"b": 2, "c": [1]}}),
        ({"target": "$.a['c','c']", "update": 2}, {"a": {"b": 1, "c": [1, 2]}}),
        ({"target": "$.d[?@.n > 2]", "update": {"n": 0}}, {"d": [{"n": 1}, {"n": 2}, {"n": 0}]}),
        ({"target": "$.d[?@.n < 3]", "remove": True}, {"d": [{"n": 3}]}),
        ({"target": "$.d[-1,2,-3]", "remove": True}, {"d": [{"n": 2}]}),
        ({"target": "$.a..*", "remove": True}, {"a": {}}),
        ({"target": "$.a", "copy": "$.d[0]"}, {"a": {"b": 1, "c": [1], "n": 1}}),
    ],
)
def test_actions(action, changed):
    assert applied(DOCUMENT, action) == DOCUMENT | changed


@pytest.mark.parametrize(
    ("action", "message"),
    [
        ("{target: $.info, update: {title: [b]}}", "cannot merge a list into 'title', which is a plain"),
        ("{target: $, update: {info: b}}", "cannot merge a plain value into 'info', which is an object"),
        ("{target: $.info.title, update: {}}", "must update a plain value with a plain value."),
        ("{target: $.*, update: {}}", "must match only objects, only lists or only plain values."),
        ("{target: '$[1e2]', remove: true}", "has a target that is too long, or holds a number"),
        ("{remove: true}", "has no `target`."),
        ("{target: $.info, remove: 'false'}", "has no `update`, `copy` or `remove`."),
        ("{target: $, remove: true}", "would remove the whole document."),
        ("{target: $.info, update: 1}", "must update an object with an object."),
        ("{target: $.info, copy: $.*}", "must copy one value, and matches 2."),
        ("{target: $.paths./a, remove: true}", "has a target that is not JSONPath: "),
        (f"{{target: $.info, update: {{a: {'x' * 4000}}}}}", "makes the overlay add more than 100 values."),
    ],
    ids=lambda text: text[:40],
)
def test_a_wrong_action_is_an_error_with_its_line(save, refusal, monkeypatch, action, message):
    monkeypatch.setattr(limits, "MAX_REPEATED", 100)
    overlay = save("o.yaml", f"actions:\n- {{target: $.info, update: {{title: a}}}}\n- {action}")
    refused = refusal(save("a.yaml", "openapi: 3.1.0\ninfo: {}"), overlay)
    assert refused.startswith(f"o.yaml:3: action 2 {message}")


@pytest.mark.parametrize("target", ["$.lost", "$.info.title[0]", "$.info.title[0:1]"])
def test_a_target_that_matches_nothing_is_reported_and_the_rest_applies(save, flaws, tmp_path, target):
    text = f"actions:\n- {{target: '{target}', remove: true}}\n- {{target: $.info.title, update: b}}"
    document = save("openapi.yaml", "openapi: 3.1.0\ninfo: {title: a}")
    spec = load_document(document, [save("errata.overlay.yaml", text)])
    assert flaws(spec.flaws) == [f"errata.overlay.yaml:2: #/actions/0: the target matches nothing: {target}"]
    assert (spec.title, spec.without_errata.title) == ("b", "a")
    with pytest.raises(TrothError, match="matches nothing"):
        load_folder(tmp_path)


def test_under_version_1_0_a_list_takes_the_place_of_a_plain_value():
    document = {"type": "string"}
    actions = [{"target": "$", "update": {"type": ["string", "null"]}}]
    apply_overlay(document, {"overlay": "1.0.0", "actions": actions}, "overlay")
    assert document == {"type": ["string", "null"]}


def test_an_overlay_needs_actions(save, refusal):
    document = save("a.yaml", "openapi: 3.1.0")
    assert refusal(document, document) == "a.yaml:1: an overlay needs a list of `actions`."


def test_errata_see_all_files_in_the_documents_own_version_and_can_mend_a_reference(save, tmp_path):
    save("swagger.yaml", "swagger: '2.0'\ndefinitions: {Pet: {$ref: pet.yaml}, Toy: {$ref: '#/lost'}}")
    save("pet.yaml", "type: string")
    assert len(load_document(str(tmp_path)).flaws) == 1
    actions = [
        {"target": "$.definitions.Pet.type", "update": "integer"},
        {"target": "$.definitions.Toy", "update": {"$ref": "#/definitions/Pet"}},
    ]
    errata = save("errata.overlay.yaml", {"actions": actions})
    spec = load_folder(tmp_path)
    assert (spec.flaws, spec.files[-1]) == ([], errata)
    assert spec.document["components"]["schemas"] == {
        "Pet": {"type": "integer"},
        "Toy": {"$ref": "#/components/schemas/Pet"},
    }


@settings(derandomize=True, database=None, deadline=None, max_examples=50)
@given(st.lists(st.integers(0, 3), max_size=25))
def test_removing_undoes_appending_and_keeps_the_other_items_in_order(numbers):
    actions = {"target": "$.a", "update": [0]}, {"target": "$.a[?@ == 0]", "remove": True}
    assert applied({"a": numbers}, *actions) == {"a": [number for number in numbers if number]}
