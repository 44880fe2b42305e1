import json

import pytest

from support import kiln
from support.archives import START, archive, entry, having
from troth._audit import read_recordings
from troth._errors import TrothError
from troth._registry import find_api
from troth._runner.judging import judge

SESSION = "0b5c1f0e-6a5d-4f0b-9c3e-2d7f8a9b1c4d"


def line(message, sender="server", at=START, session=SESSION, **more):
    return json.dumps({"at": at, "session": session, "from": sender, "message": message} | more) + "\n"


@pytest.fixture
def log(tmp_path):
    def write(*lines):
        (tmp_path / "live.jsonl").write_text("".join(lines))
        return tmp_path / "live.jsonl"

    return write


def verdicts(api, *files):
    return {each.promise.id: each.result for each in judge(api, read_recordings(api, files).record).verdicts}


def test_each_session_is_a_socket(log):
    closing = json.dumps({"at": (START + 2) * 1000, "session": SESSION, "from": "client", "close": 1000})
    file = log(line("hi", "client"), line({}, session=7), "\n", line({"heard": "hi"}, at=START - 1), closing)

    first, second = read_recordings(kiln.api(), [file]).record.exchanges

    assert [(each.sender, each.text, each.at) for each in first.messages] == [
        ("client", "hi", START),
        ("server", '{"heard":"hi"}', START),
    ]
    assert (first.closed_by, first.close_code, first.seconds) == ("client", 1000, pytest.approx(2))
    assert (len(second.messages), second.closed_by) == (1, "")


def test_a_log_bears_on_its_messages_and_on_no_handshake(log):
    assert having("held", verdicts(kiln.api(), log(line({"heard": "hi"})))) == {"body-matches-schema"}
    assert having("broken", verdicts(kiln.api(), log(line({"heard": 5})))) == {"body-matches-schema"}


@pytest.mark.parametrize(("pongs", "verdict"), [(1, "held"), (2, "broken")])
def test_a_contracts_promises_are_judged_on_a_log(log, pongs, verdict):
    ready, answers = (
        line({"type": "ready", "session_id": SESSION}),
        [line({"type": "pong"}, at=START + 2)] * pongs,
    )

    found = verdicts(find_api("cosmo"), log(ready, line({"type": "ping"}, "client", START + 1), *answers))

    assert (found["ping-pong"], having("broken", found) - {"ping-pong"}) == (verdict, set())


@pytest.mark.parametrize(
    ("recorded", "logged"), [([], [True]), ([{"type": "receive", "data": "{}", "time": START}], [False])]
)
def test_beside_a_har_file_a_session_counts_once(log, tmp_path, recorded, logged):
    url = f"wss://a.test/api/v1/external/realtime/session/{SESSION}/connect"
    (tmp_path / "a.har").write_text(archive(entry(url, None, status=101, _webSocketMessages=recorded)))

    record = read_recordings(find_api("cosmo"), [log(line({"type": "pong"})), tmp_path / "a.har"]).record

    assert [each.logged for each in record.exchanges] == logged
    assert record.exchanges[0].path == {"session_id": SESSION}


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (line({})[:-9], "truncated"),
        (line({}, "agent"), "Invalid enum value 'agent'"),
        (line({}, at="2030-01-01T12:00:00"), "a time with a zone"),
        (line({}, at="noon"), "a time with a zone"),
        (line({}, operation="look"), "Unknown socket operation 'look'"),
        ('{"at": 1, "session": "a", "from": "client"}', "needs a `message` or a `close`"),
        ("[1]", "Expected `object`"),
    ],
)
def test_a_bad_line_is_named(log, bad, message):
    with pytest.raises(TrothError, match=rf"live.jsonl:2: .*{message}"):
        read_recordings(kiln.api(), [log(line({}), bad)])


def test_an_api_without_sockets_takes_no_log(log):
    with pytest.raises(TrothError, match="no operation with x-troth-messages"):
        read_recordings(find_api("mumo"), [log(line({}))])
