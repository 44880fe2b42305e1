"""HAR as recorders really write it."""

import base64
import json

import pytest

from support.archives import FIRING, KEY, START, entry, having

FIRINGS = "https://kiln.test/v1/firings"
EVENTS = f"{FIRINGS}/1/events"
STREAM = {"Content-Type": "text/event-stream"}
BROWSER = {"User-Agent": "Mozilla/5.0", "Authorization": f"Bearer {KEY}"}
WRONG = FIRING | {"state": "melted"}
WHOLE = json.dumps(FIRING)


def test_a_reply_is_judged_whether_it_is_text_or_base64(audit):
    packed = entry(body=base64.b64encode(json.dumps(WRONG).encode()).decode(), content={"encoding": "base64"})

    assert audit(entry())["body-matches-schema"] == "held"
    assert (
        having("broken", audit(entry(body=WRONG)))
        == having("broken", audit(packed))
        == {"body-matches-schema"}
    )


@pytest.mark.parametrize(
    "lacking",
    [
        entry(body=None),
        entry(body=""),
        entry(body=WHOLE[:20], content={"size": 5000}),
        entry(body=WHOLE[:20], told={"Content-Type": "application/json", "Content-Length": str(len(WHOLE))}),
        entry(body=WHOLE[:20], response={"_error": "net::ERR_ABORTED"}),
        entry(body=WHOLE[:20], response={"_failureText": "net::ERR_INCOMPLETE_CHUNKED_ENCODING"}),
        entry(body="not base64!", content={"encoding": "base64"}),
        entry(body="[application/json redacted]"),
        entry(body='{"id": "\udc80'),
        entry(body=None, status=0, told={}),
        entry(body=None, status=-1, told={}, time=-1),
        entry() | {"response": None},
    ],
)
def test_a_body_that_the_recording_lacks_is_not_exercised(audit, lacking):
    verdicts = audit(lacking)

    assert (verdicts["body-matches-schema"], having("broken", verdicts)) == ("not_exercised", set())


def test_a_body_that_was_really_empty_is_broken(audit):
    empty = entry(body="", told={"Content-Type": "application/json", "Content-Length": "0"})

    assert audit(empty)["body-matches-schema"] == "broken"


def test_firefox_cuts_a_long_body_without_saying_so(audit):
    cut = entry(body='{"name": "' + "a" * 2**20)

    assert audit(cut, creator="Firefox")["body-matches-schema"] == "not_exercised"


def test_pseudo_headers_go_and_repeated_ones_join(read):
    asked = [(":authority", "kiln.test"), (":path", "/v1"), ("accept", "a/b"), ("Accept", "c/d")]

    [exchange] = read(entry(asked=asked)).exchanges

    assert exchange.request.headers == {"accept": "a/b, c/d"}


@pytest.mark.parametrize(
    "made_up",
    [
        entry(body=WRONG, _fromCache="disk"),
        entry(body=WRONG, response={"_fetchedViaServiceWorker": True}),
        entry(body=WRONG, asked=BROWSER, content={"size": 60}, response={"bodySize": 0}),
        entry(asked=BROWSER | {"If-None-Match": "1"}, content={"size": 600}, response={"_transferSize": 90}),
        entry(asked=BROWSER, status=304),
        entry(status=307, told={"Non-Authoritative-Reason": "HSTS"}),
        entry(status=204, asked={"Access-Control-Request-Method": "GET"}, request={"method": "OPTIONS"}),
        entry("data:text/plain,hello"),
    ],
)
def test_what_the_browser_answered_itself_is_left_out(read, made_up):
    assert [each.started for each in read(made_up, entry(at=1)).exchanges] == [
        pytest.approx(START + 1, abs=1e-3)
    ]


def test_a_revalidation_has_no_body_though_the_cached_one_is_noted(read):
    [exchange] = read(entry(asked=BROWSER | {"If-None-Match": "1"}, status=304)).exchanges

    assert (exchange.status, exchange.body) == (304, b"")


@pytest.mark.parametrize(
    "posted",
    [
        None,
        {"text": '--b\r\nContent-Disposition: form-data; name="f"; filename="a.pdf"\r\n\r\n\r\n--b--\r\n'},
        {"params": [{"name": "f", "value": "(binary)"}]},
    ],
)
def test_a_request_whose_files_were_left_out_is_not_called_invalid(read, audit, posted):
    asked = BROWSER | {"Content-Type": "multipart/form-data; boundary=b", "Content-Length": "5000"}
    upload = entry(FIRINGS, status=201, asked=asked, request={"method": "POST", "postData": posted})

    assert not read(upload).exchanges[0].request_seen
    assert audit(upload)["invalid-input-refused"] == audit(upload)["valid-input-accepted"] == "not_exercised"


def test_a_request_that_was_seen_is_judged(audit):
    assert audit(entry(FIRINGS, status=201, sent={"name": 5}))["invalid-input-refused"] == "broken"


@pytest.mark.parametrize("misread", ["cp1252", "latin-1", "utf-8"])
def test_a_stream_is_utf_8_whatever_the_recorder_took_it_for(read, misread):
    text = "event: note\ndata: é€\n\n".encode().decode(misread)

    [exchange] = read(entry(EVENTS, text, told=STREAM)).exchanges

    assert ([frame.data for frame in exchange.frames], exchange.failure) == (["é€"], "")


def test_an_open_stream_comes_from_its_events_and_has_no_known_end(read, audit):
    events = [{"eventName": "firing", "data": json.dumps(WRONG, indent=1)}]
    flowing = entry(EVENTS, None, told=STREAM, _eventSourceMessages=events)
    sanitized = entry(EVENTS, None, told=STREAM, _eventSourceMessages=[{"eventName": "firing"}])

    [exchange] = read(flowing).exchanges

    assert (exchange.frames[0].json, exchange.failure) == (WRONG, "abandoned")
    assert audit(flowing)["body-matches-schema"] == "broken"
    assert audit(sanitized)["body-matches-schema"] == "not_exercised"


@pytest.mark.parametrize("stamp", [START + 2, (START + 2) * 1000])
def test_a_sockets_messages_are_read(read, stamp):
    messages = [
        {"type": "send", "time": stamp, "opcode": 2, "data": "AAAAAA=="},
        {"type": "error", "time": stamp, "opcode": -1, "data": "gone"},
        {"type": "receive", "time": stamp, "opcode": 1, "data": "{}"},
    ]

    [socket] = read(entry("wss://kiln.test/v1/talk", None, status=101, _webSocketMessages=messages)).exchanges

    assert [(each.sender, each.text, each.size) for each in socket.messages] == [
        ("client", None, 4),
        ("server", "{}", 2),
    ]
    assert socket.ended > socket.messages[0].at == pytest.approx(START + 2, abs=1e-3)
    assert [str(each) for each in socket.problems] == ["body.<message>.heard: is required but missing"]


@pytest.mark.parametrize(
    ("first", "second", "ordered"),
    [("00.000100", "00.020000", True), ("00.001", "00.012", False), ("00", "01", False), ("00", "02", True)],
)
def test_entries_are_ordered_only_if_the_clock_is_fine_enough(read, first, second, ordered):
    entries = [entry(startedDateTime=f"2030-01-01T00:00:{each}+02:00") for each in (first, second)]

    one, other = read(*entries).exchanges

    assert one.before(other) == ordered
    assert one.seconds == pytest.approx(0.0105, abs=1e-5)


def test_an_entry_that_was_not_timed_may_have_lasted_to_the_end(read):
    one, other = read(entry(time=0), entry(at=60)).exchanges

    assert one.overlaps(other)


def test_time_in_the_browsers_queue_is_not_the_servers(read):
    [exchange] = read(entry(time=900.5, timings={"blocked": 800.5})).exchanges

    assert exchange.seconds == pytest.approx(0.1, abs=1e-5)
    assert exchange.ended > START + 0.9


def test_playwright_does_not_time_the_queue(read):
    entries = [entry(time=100.5), entry(at=0.01, time=100.5), entry(at=0.15)]

    assert [
        read(*entries, creator=name).exchanges[1].ended < START + 0.15 for name in ("other", "Playwright")
    ] == [True, False]
