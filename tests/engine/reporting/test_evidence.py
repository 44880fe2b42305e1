"""The marked value, the timeline and the grid."""

import pytest

from support.reports import exchange, report
from troth._reporting.highlight import excerpt_of
from troth._reporting.report import Evidence
from troth._reporting.timeline import duration, timeline
from troth.checking import equal, holds
from troth.history import Message

BODY = {"id": 7, "rounds": [{"id": 7}, {"id": 8}], "a.b": {"c": None}, "last": True}
STREAM = (
    b'event: chunk\ndata: {"n": 1}\n\nevent: chunk\ndata: {"n": 12}\n\nevent: done\ndata: {"cost": 3}\n\n'
)


def marked(reply, field, actual="wrong", cause=""):
    excerpt = excerpt_of(holds(False, "right", actual, reply, field=field, cause=cause))
    if excerpt and excerpt.value:
        return excerpt.place, excerpt.before.rpartition("\n")[2], excerpt.value
    return None


@pytest.mark.parametrize(
    ("field", "line", "value"),
    [
        ("id", '  "id": ', "7"),
        ("rounds.0.id", '      "id": ', "7"),
        ("rounds.-1.id", '      "id": ', "8"),
        ("rounds.1", "    ", '{\n      "id": 8\n    }'),
        ("a.b.c", '    "c": ', "null"),
    ],
)
def test_the_value_at_the_path_is_marked(field, line, value):
    assert marked(exchange(body=BODY), field) == ("the body", line, value)


@pytest.mark.parametrize(
    "field", ["", "the balance", "balance", "rounds.2.id", "rounds.x", "id.0", "rounds.\xb2"]
)
def test_a_field_that_is_not_in_the_reply_marks_nothing(field):
    assert marked(exchange(body=BODY), field) is None


def test_a_missing_value_is_shown_where_it_belongs():
    reply = exchange(body=BODY)

    assert marked(reply, "rounds.1.cost", cause="body cost required") == (
        "the body",
        '      "cost": ',
        "(absent)",
    )
    assert excerpt_of(equal("state", None, "hot", reply)).value == "(absent)"
    assert reply.json == BODY


def test_a_value_deep_in_a_long_body_is_marked():
    excerpt = excerpt_of(equal("items.20000", 20000, 0, exchange(body={"items": list(range(40000))})))

    assert (excerpt.before.split()[-1], excerpt.value, excerpt.after.split()[1]) == (
        "19999,",
        "20000",
        "20001,",
    )
    assert len(excerpt.before + excerpt.after) < 300


@pytest.mark.parametrize(
    ("field", "actual", "found"),
    [
        ("cost", "too much", ("frame 3", '  "cost": ', "3")),
        ("1.n", "too much", ("frame 2", '  "n": ', "12")),
        ("<chunk>.n", "12 is more than 10", ("frame 2", '  "n": ', "12")),
        ("n", "n = 1", ("frame 1", '  "n": ', "1")),
        ("n", "one of them", None),
        ("<done>.n", "n = 1", None),
    ],
)
def test_a_frame_is_marked_only_if_it_is_surely_the_one(field, actual, found):
    stream = exchange(body=STREAM, headers={"content-type": "text/event-stream"})

    assert marked(stream, field, actual) == found


def test_messages_and_headers_are_marked():
    messages = [Message(0, "client", None, 9), Message(1, "server", '{"type": "bye", "code": 5}')]
    socket = exchange(body=b"", messages=messages, headers={"retry-after": "soon"})

    assert marked(socket, "<bye>.code") == ("message 2", '  "code": ', "5")
    assert marked(socket, "Retry-After") == ("the headers", "retry-after: ", "soon")


def test_a_status_and_a_media_type_are_marked():
    assert marked(exchange(), "", "status 200") == ("the status", "Status ", "200")
    assert marked(exchange(), "", "application/json") == ("the headers", "content-type: ", "application/json")


def test_a_stream_with_nothing_to_mark_shows_its_order():
    stream = exchange(body=STREAM, headers={"content-type": "text/event-stream"})

    assert excerpt_of(holds(False, "done first", "done last", stream)).before == "chunk (2 times)\ndone"


def test_the_timeline_has_the_evidence_and_what_happened_between():
    [breach] = report(name="Cup").having("broken")[0].breaches

    assert [(bar.entry.number, bar.role, bar.offset) for bar in timeline(breach)] == [
        (1, "evidence", 0),
        (2, "context", 1),
        (3, "culprit", 90),
    ]


def test_the_timeline_keeps_order_and_overlap_across_a_long_wait():
    [breach] = report(name="Cup").having("broken")[0].breaches
    spans = [(0, 0.004), (0.002, 0.006), (0.007, 0.008), (86400, 86400)]
    breach.context = []
    breach.evidence = [Evidence(number=0, summary="", started=start, ended=end) for start, end in spans]

    first, overlapping, next_, late = ((bar.left, bar.left + bar.width) for bar in timeline(breach))

    assert (
        0 == first[0] < overlapping[0] < first[1] < overlapping[1] < next_[0] < next_[1] < late[0] < late[1]
    )
    assert late[1] == pytest.approx(100)
    assert first[1] > 5


def test_durations_have_a_fitting_unit():
    assert list(map(duration, [0.0123, 61, 180, 86400, 864000])) == [
        "12 ms",
        "61.0 s",
        "3.0 min",
        "24.0 h",
        "10.0 d",
    ]


def test_coverage_counts_documented_and_other_statuses():
    look = next(each for each in report().runs[0].operations if each.id == "look")

    assert (look.documented, look.undocumented) == ({"200": 1, "404": 0, "429": 0}, {"418": 1})
