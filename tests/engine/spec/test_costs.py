"""Small documents that would take years to apply."""

import pytest

from troth._errors import TrothError
from troth.spec._loader import limits
from troth.spec._loader.jsonpath import select

FIRST = "#/components/schemas/S0"


def ref(number):
    return {"$ref": f"#/components/schemas/S{number}"}


def doubling(keyword, times):
    steps = {f"S{number}": {keyword: [ref(number + 1)] * 2} for number in range(times)}
    return {"schemas": steps | {f"S{times}": {"type": "object"}}}


@pytest.mark.parametrize("keyword", ["allOf", "anyOf", "oneOf"])
def test_a_schema_that_doubles_at_each_reference_is_refused(load, keyword):
    with pytest.raises(
        TrothError, match=r"api.yaml:\d+: #/components/schemas/S1: .* more than 100,000 schemas"
    ):
        load(components=doubling(keyword, 40))


def test_a_schema_within_the_limit_is_applied(load):
    schemas = load(components=doubling("allOf", 8)).schemas
    assert [problem.kind for problem in schemas.problems(FIRST, 1)] == ["type"]


def test_a_parent_may_list_hundreds_of_children_that_extend_it(load):
    children = {f"S{number}": {"allOf": [ref(0), {"required": [f"a{number}"]}]} for number in range(1, 500)}
    parent = {"oneOf": [ref(number) for number in range(1, 500)]}
    assert load(components={"schemas": children | {"S0": parent}}).schemas.problems(FIRST, {"a7": 1}) == []


@pytest.mark.parametrize("keyword", ["allOf", "anyOf"])
def test_schemas_that_all_include_each_other_still_give_verdicts(load, keyword):
    ring = {f"S{number}": {"type": "object", keyword: [ref(n) for n in range(6)]} for number in range(6)}
    schemas = load(components={"schemas": ring}).schemas
    assert schemas.problems(FIRST, {}) == []
    assert "too circular" in schemas.problems(FIRST, 1)[0].message


@pytest.mark.parametrize(
    "target", ["$" + "..*" * 9 + "..z", "$" + "['a','a']" * 40, "$" + "..[?@" * 9 + "..z" + "]" * 9]
)
def test_a_target_that_takes_too_many_steps_is_refused(target, save, refusal, monkeypatch):
    monkeypatch.setattr(limits, "MAX_STEPS", 1000)
    nested = {}
    for _ in range(50):
        nested = {"a": nested}
    document = save("api.json", {"openapi": "3.1.0", "a": nested})
    overlay = save("fix.yaml", {"actions": [{"target": target, "remove": True}]})
    assert "action 1 has a target that takes more than" in refusal(document, overlay)


@pytest.mark.parametrize(
    ("test", "found"),
    [
        ("match(@, '(a+)+b')", []),
        ("match(@, 'a|b')", [1]),
        ("search(@, 'a|b')", [0, 1]),
        ("search(@, '(')", []),
        ("@ == $[2]", [2, 3]),
    ],
)
def test_filters_compare_values_and_match_text_without_backtracking(test, found):
    document = ["a" * 99, "b", [{"c": [1]}], [{"c": [1]}], [{"c": [2]}]]
    assert select(f"$[?{test}]", document, 1000) == [(index,) for index in found]
