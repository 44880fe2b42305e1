"""Patterns and formats mean what their own standards say."""

import re

import pytest

from troth.spec._schema.regex import for_python, pattern_matches

A = "#/components/schemas/A"
PATTERNS = [
    (r"^[\w-.]+$", "read-me.txt", "a b"),
    (r"^[a-\d]$", "-", "b"),
    (r"^\d$", "7", "\N{ARABIC-INDIC DIGIT ONE}"),
    (r"^(?=.)\w$", "_", "é"),
    (r"^\s$", "\ufeff", "\x85"),
    (r"^[^\S\n]$", "\u2003", "\n"),
    (r"^.$", "\N{DOG}", "\r"),
    (r"^a$", "a", "a\n"),
    (r"\bcat\b", "écat", "scat"),
    (r"^[^]$", "\n", ""),
    (r"^a[]?$", "a", "a]"),
    (r"^[[a]$", "[", "]"),
    (r"^[a&&b~~]$", "&", "c"),
    (r"^[+--]$", ",", "."),
    (r"^[\b]\0\cJ\x41\101$", "\b\0\nAA", "b0JAA"),
    (r"^\u{1F415}\uD83D\uDC15$", "\N{DOG}\N{DOG}", "uu"),
    (r"^[\uD800-\uDBFF][\uDC00-\uDFFF]$", "\N{DOG}", "a"),
    (r"^[\u0020-\uD7FF\uD800\uDC00-\uDBFF\uDFFF]+$", "a\N{DOG}", "\t"),
    (r"^{a}]{,2}$", "{a}]{,2}", "{a}]"),
    (r"^\<\_\/\e\>$", "<_/e>", "_/e"),
    (r"^(?<q>['\"]).\k<q>$", "'a'", "'a\""),
    (r"^(a)?b\1$", "b", "ab"),
    (r"^\1(a)$", "a", "aa"),
    (r"^(?!x)+(?=b)*a$", "a", "b"),
    (r"^\p{Lu}[\p{L}\p{N}]{1,256}$", "Éa1", "éa"),
    (r"\A(?i)ab\z", "AB", "AABz"),
    (r"^[a-z]{1,262144}$", "a" * 262_144, "a" * 262_145),
    (r"^[\s\S]{2,262144}$", "ab", "a"),
]


@pytest.fixture
def problems(load):
    def problems(schema, value):
        spec = load(components={"schemas": {"A": schema}})
        assert spec.flaws == []
        return spec.schemas.problems(A, value)

    return problems


@pytest.mark.parametrize(("pattern", "good", "bad"), PATTERNS, ids=[row[0] for row in PATTERNS])
def test_a_pattern_is_read_as_ecma_262(problems, pattern, good, bad):
    assert (pattern_matches(pattern, good), pattern_matches(pattern, bad)) == (True, False)
    (problem,) = problems({"items": {"pattern": pattern}}, [good, bad])
    assert problem.field == (1,)
    assert problem.message.endswith(f'does not match "{pattern}"')


def test_the_sampler_gets_a_pattern_that_python_can_parse():
    assert re.fullmatch(for_python(r"^(?<a>[\w-.])[^]\p{Lu}\k<a>$"), ".\nX.")


@pytest.mark.parametrize("pattern", ["(", "a)", "[b-a]", "a{2,1}", "*", "a\\", r"\p{Nothing}", "(" * 5000])
def test_a_pattern_that_is_not_valid_is_a_flaw(load, pattern):
    (flaw,) = load(components={"schemas": {"A": {"pattern": pattern}}}).flaws
    assert "is not a usable regular expression" in flaw.message


@pytest.mark.parametrize("pattern", ["^(a+)+$", r"^(?=a)(a+)+\1$", "(?=.*x)(?=.*y)z"])
@pytest.mark.parametrize("length", [60, 1_000_000])
def test_a_pattern_that_backtracks_comes_to_an_end(load, pattern, length):
    schema = {"patternProperties": {pattern: {"type": "integer"}}, "properties": {"b": {"type": "string"}}}
    spec, name = load(components={"schemas": {"A": schema}}), "a" * length + "!"
    assert spec.views.at(A).field(name).accepts(1)
    assert [problem.field for problem in spec.schemas.problems(A, {name: 1, "b": 1})] == [("b",)]


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("duration", ["PT1H30S", "P1Y3D", "PT0.5S", "-PT1S", "P2W"], ["P", "PT", "P1H", "an hour"]),
        ("hostname", ["r3---sn.example.com", "example.com."], ["-a.com", "a..com", "a_b"]),
        ("email", ["a@ab--c.com", '"a b"@example.com'], ["a", "a@b..c", "a b@example.com"]),
        ("regex", [r"[\w-.]", ""], ["("]),
        ("int32", [2**31 - 1, -(2**31), "text"], [2**31, -(2**31) - 1]),
        ("int64", [2**63 - 1, -(2**63)], [2**63, -(2**63) - 1]),
    ],
)
def test_a_format_allows_what_its_standard_does(problems, name, good, bad):
    assert problems({"items": {"format": name}}, good) == []
    assert [each.kind for each in problems({"items": {"format": name}}, bad)] == ["format"] * len(bad)


def test_a_stated_bound_wins_over_an_integer_format(problems):
    assert problems({"format": "int32", "maximum": 2**32}, 2**32) == []
