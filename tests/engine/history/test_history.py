import pytest

from support import kiln
from troth.history import ControlEvent, Exchange, History, get_path, parse_timestamp
from troth.spec import Request


def exchange(started, ended, **fields):
    usual = {"url": "", "request": Request("GET", "/"), "operation": "look", "status": 200, "body": b"{}"}
    return Exchange(started=started, ended=ended, **usual | fields)


def test_only_what_ended_first_is_ordered():
    first, overlapping, later = exchange(0, 2), exchange(1, 3), exchange(2.5, 4)

    assert first.before(later)
    assert not first.before(overlapping)
    assert not overlapping.before(first)


def test_during_finds_a_long_exchange_that_began_far_earlier():
    long, short, first, last, after = (
        exchange(*span) for span in [(0, 50), (1, 2), (10, 11), (12, 13), (14, 15)]
    )

    assert History(kiln.api().spec, [after, last, first, short, long]).during(first, last) == [
        long,
        first,
        last,
    ]


def test_bad_luck_decides_nothing():
    decided = [exchange(0, 1), exchange(1, 2, status=404)]
    unlucky = [exchange(2, 3, status=status) for status in (None, 401, 429, 503)] + [
        exchange(3, 4, body=None)
    ]

    assert History(kiln.api().spec, decided + unlucky).decided("look") == decided


def test_a_setting_is_unknown_while_it_is_being_changed():
    shown = ControlEvent(started=0, ended=1, action="view", account="test", shown={"fuel": 1})
    changed = ControlEvent(
        started=4, ended=6, action="stage", account="test", asked={"fuel": 0}, shown={"fuel": 0}
    )
    history = History(kiln.api().spec, [], [shown, changed], complete=True)

    found = [history.setting(exchange(*span, account="test"), "fuel") for span in [(2, 3), (3, 5), (7, 8)]]

    assert found == [shown, None, changed]
    assert History(history.spec, [], [shown]).setting(exchange(7, 8, account="test"), "fuel") is None


@pytest.mark.parametrize(
    "text", ["1970-01-01T00:01:00Z", "1970-01-01t05:31:00.000000000+05:30", "1970-01-01 00:01"]
)
def test_any_spelling_of_a_time(text):
    assert parse_timestamp(text) == 60


def test_what_is_missing_is_none():
    assert [get_path({"a": [1, {"b": 2}]}, path) for path in ("a.-1.b", "a.2", "a.0.b", "c")] == [
        2,
        None,
        None,
        None,
    ]
    assert (parse_timestamp(None), parse_timestamp("soon")) == (None, None)
