import io
import wave
from base64 import b64encode

import pytest

from support.cosmo import refusal


def wav(channels):
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((channels, 2, 8000, 0, "NONE", ""))
        writer.writeframes(bytes(range(200)))
    return file.getvalue()


def download(cosmo, url):
    request = cosmo.client.build_request("GET", url)
    del request.headers["Authorization"]
    return cosmo.client.send(request)


def test_a_session_goes_from_active_to_recorded(cosmo):
    start, session = cosmo.world.clock.now(), cosmo.start("session-plays")
    record = {"id": session, "started_at": start, "provider": "gemini"}
    assert cosmo.read(session) == record | {"status": "active", "has_resumption_handle": False}
    assert cosmo.read(session, "usage") == {"status": "active", "usage_status": "pending"}
    assert cosmo.read(session, "transcript") == []
    cosmo.world.clock.advance(13)
    assert [line["role"] for line in cosmo.read(session, "transcript")] == ["user", "assistant"]
    cosmo.world.clock.advance(17)
    ended = {"status": "completed", "has_resumption_handle": True, "ended_at": start + 30}
    assert cosmo.read(session) == record | ended
    assert cosmo.read(session, "usage") == {
        "status": "completed",
        "usage_status": "pending",
        "duration_seconds": 30,
    }
    assert cosmo.read(session, "timeline")["turns"] == cosmo.read(session, "artifacts")["artifacts"] == []
    cosmo.world.clock.advance(3)
    usage = cosmo.read(session, "usage")
    tokens = usage["tokens"]
    assert (usage["usage_status"], usage["turn_count"]) == ("recorded", 2)
    assert tokens["total_tokens"] == tokens["input_tokens"] + tokens["output_tokens"] > 0
    assert tokens["input_cached_tokens"] <= tokens["input_tokens"]
    cosmo.world.clock.advance(86400)
    assert cosmo.read(session, "usage") == usage


def test_the_timeline_has_a_row_for_each_reply_and_each_utterance(cosmo):
    timeline = cosmo.read(cosmo.played(greeting="Hello."), "timeline")
    turns, rollup = timeline["turns"], timeline["responsiveness"]
    assert [(turn["at"] - timeline["started_at"], turn.get("index")) for turn in turns] == [
        (0, 1), (6, None), (12, 2), (18, None), (24, 3),
    ]  # fmt: skip
    assert turns[1].keys() == {"at", "source", "end_of_utterance_delay_ms", "transcription_delay_ms"}
    waits = sorted(turn["ttft_ms"] for turn in turns[::2])
    assert (rollup["median_response_ms"], rollup["p95_response_ms"]) == (waits[1], waits[2])
    assert (rollup["first_response_agent_greeted"], rollup["first_response_latency_ms"]) == (
        True,
        turns[2]["ttft_ms"],
    )
    assert timeline["turn_count"] == 3


@pytest.mark.parametrize(
    ("fault", "status", "duration"),
    [
        ("session-silent", "completed", 30),
        ("session-fails", "error", 30),
        ("session-plays,usage-lost", "completed", 30),
        ("", "error", 120),
    ],
)
def test_some_sessions_leave_no_usage(cosmo, fault, status, duration):
    session = cosmo.start(fault)
    cosmo.world.clock.advance(123)
    assert cosmo.read(session, "usage") == {
        "status": status,
        "usage_status": "unavailable",
        "duration_seconds": duration,
    }
    timeline = cosmo.read(session, "timeline")
    assert (timeline["timeline_status"], timeline["turns"]) == ("unavailable", [])


def test_paging_reaches_each_session_once_on_a_frozen_clock(cosmo):
    started = [cosmo.start() for _ in range(23)]
    first = cosmo.get("/sessions")
    second = cosmo.get("/sessions", before_started_at=first[-1]["started_at"])
    assert (len(first), [record["id"] for record in first + second]) == (20, started[::-1])
    assert cosmo.get("/sessions", limit=1) == [cosmo.read(started[-1].upper())]


def test_a_deleted_session_is_gone_everywhere(cosmo):
    kept, session = cosmo.start(), cosmo.played()
    url = cosmo.read(session, "artifacts")["artifacts"][0]["download_url"]
    assert cosmo.call("DELETE", f"/sessions/{session}").status_code == 204
    for part in ("", "/transcript", "/usage", "/timeline", "/artifacts"):
        assert refusal(cosmo.call("GET", f"/sessions/{session}{part}")) == (404, "session_not_found")
    assert [record["id"] for record in cosmo.get("/sessions")] == [kept]
    assert download(cosmo, url).status_code == 404


def test_recordings_play(cosmo):
    session = cosmo.played()
    usage, artifacts = cosmo.read(session, "usage"), cosmo.read(session, "artifacts")["artifacts"]
    assert [artifact["kind"] for artifact in artifacts] == ["audio", "stereo_audio"]
    for channels, artifact in enumerate(artifacts, 1):
        reply = download(cosmo, artifact["download_url"])
        assert reply.headers["Content-Type"] == artifact["content_type"] == "audio/wav"
        with wave.open(io.BytesIO(reply.content)) as reader:
            assert reader.getnchannels() == channels
            spoken = usage["user_speaking_seconds"] + usage["agent_speaking_seconds"]
            assert reader.getnframes() / reader.getframerate() == pytest.approx(spoken + 4 * 0.2)
            assert any(reader.readframes(100))


def test_a_download_url_expires_and_cannot_be_stretched(cosmo):
    session = cosmo.played()
    listing = cosmo.read(session, "artifacts")
    url = listing["artifacts"][0]["download_url"]
    assert listing["expires_at"] == cosmo.world.clock.now() + 900
    cosmo.world.clock.advance(899)
    assert download(cosmo, url).status_code == 200
    cosmo.world.clock.advance(1)
    assert refusal(download(cosmo, url)) == (403, "url_expired")
    for changed in (url.replace("expires=", "expires=9"), url.partition("?")[0], url + "é"):
        assert refusal(download(cosmo, changed)) == (403, "signature_invalid")
    assert (
        download(cosmo, cosmo.read(session, "artifacts")["artifacts"][0]["download_url"]).status_code == 200
    )


@pytest.mark.parametrize(
    ("flags", "consents", "stored"),
    [
        ({"store_recording": False}, {}, (0, 0)),
        ({"store_recording": False, "store_audio": True}, {}, (2, 0)),
        ({"store_recording": False, "store_transcript": True}, {}, (0, 4)),
        ({"store_recording": True, "store_audio": False}, {}, (0, 4)),
        ({"store_audio": True}, {"audio_consent": False}, (0, 4)),
        ({"store_transcript": True}, {"transcript_consent": False}, (2, 0)),
    ],
)
def test_storage_flags_only_narrow(cosmo, flags, consents, stored):
    cosmo.world.stage(**consents)
    session = cosmo.played(session=flags)
    assert (
        len(cosmo.read(session, "artifacts")["artifacts"]),
        len(cosmo.read(session, "transcript")),
    ) == stored
    assert cosmo.read(session, "usage")["usage_status"] == "recorded"


def test_an_import_reads_back_as_sent(cosmo):
    lines = [
        {"ts": 1001.5, "role": "user", "text": "Grüß dich"},
        {"ts": 1002, "role": "assistant", "text": ""},
    ]
    audio = b64encode(wav(1)).decode()
    reply = cosmo.import_call(ended_at=1060.25, provider="grok", transcript=lines, audio_wav_base64=audio)
    session = reply.json()["id"]
    assert reply.status_code == 201
    assert (
        reply.json()
        == cosmo.read(session)
        == {
            "id": session,
            "started_at": 1000,
            "ended_at": 1060.25,
            "status": "completed",
            "provider": "grok",
            "has_resumption_handle": False,
        }
    )
    assert cosmo.read(session, "transcript") == lines
    assert cosmo.read(session, "usage")["duration_seconds"] == 60.25
    [artifact] = cosmo.read(session, "artifacts")["artifacts"]
    assert download(cosmo, artifact["download_url"]).content == wav(1)


@pytest.mark.parametrize(
    ("start", "end"), [(4e9, 5e9), (-1.7e308, 1.7e308), (0.5, 10**400)], ids=["future", "far", "huge"]
)
def test_an_import_of_any_time_is_completed(cosmo, start, end):
    session = cosmo.import_call(started_at=start, ended_at=end).json()["id"]
    assert cosmo.read(session, "usage")["status"] == "completed"
    assert [record["ended_at"] for record in cosmo.get("/sessions")] == [end]


def test_an_impossible_import_is_refused(cosmo):
    files = (wav(2), wav(1)[:30], b"RIFF", b"not a recording")
    bodies = [
        {"audio_wav_base64": text} for text in ("é", "!", *(b64encode(file).decode() for file in files))
    ]
    for fields in [{"ended_at": 999}, *bodies]:
        assert refusal(cosmo.import_call(**fields)) == (422, "invalid_import")
    assert cosmo.get("/sessions") == []
