"""The parts that mocks are written with."""

from types import SimpleNamespace

import pytest

from troth.serving import IdempotencyStore, KeyReused, Refusal, etags, paginate


def test_an_idempotency_key_brings_back_its_result_until_it_expires_or_is_crowded_out():
    store = IdempotencyStore(lifetime=60, capacity=2)
    asked = store.fingerprint({"a": 1, "b": [2.0]})
    store.keep("k", asked, "first", now=0)

    assert store.find("k", store.fingerprint({"b": [2], "a": 1}), now=59) == "first"
    with pytest.raises(KeyReused):
        store.find("k", store.fingerprint({"a": True, "b": [2]}), now=59)
    assert store.find("k", b"another", now=60) is None
    for key in ("l", "m"):
        store.keep(key, asked, key, now=1)
    assert [store.find(key, asked, now=2) for key in "klm"] == [None, "l", "m"]


@pytest.mark.parametrize(
    ("options", "items", "next_offset"),
    [
        ({"limit": 2}, [0, 1], 2),
        ({"offset": 3, "limit": 2}, [3, 4], None),
        ({"offset": 1, "limit": 2, "reverse": True}, [3, 2], 3),
        ({"offset": -1}, [0, 1, 2, 3, 4], None),
        ({"limit": 0}, [], None),
        ({"offset": 9}, [], None),
    ],
)
def test_a_page_says_where_the_next_begins(options, items, next_offset):
    page = paginate(range(5), **options)
    assert (page.items, page.next_offset, page.total) == (items, next_offset, 5)


@pytest.mark.parametrize(
    ("header", "value", "tag", "passes"),
    [
        ("if-match", '"x", "a,b"', '"a,b"', True),
        ("if-match", 'W/"a"', '"a"', False),
        ("if-match", 'W/"a"', 'W/"a"', False),
        ("if-match", "*", '"a"', True),
        ("if-match", "*", None, False),
        ("if-none-match", "*", None, True),
        ("if-none-match", 'W/"a"', '"a"', False),
    ],
)
def test_if_match_compares_strongly_and_if_none_match_weakly(header, value, tag, passes):
    try:
        etags.check_preconditions(SimpleNamespace(header={header: value}.get), tag)
    except Refusal as refusal:
        assert (refusal.status, passes) == (412, False)
    else:
        assert passes
