"""Listing, reading, deleting and importing sessions."""

import io
import struct
from base64 import b64decode

from troth.serving import Call, Reply

from .account import Workspace, caller
from .activity import Activity
from .invitations import Invitations
from .refusals import typed_refusal
from .service import mock
from .session import Session
from .variants import OLDEST_FIRST

DEFAULT_PAGE = 20


@mock.operation("get_realtime_capabilities")
def capabilities(call: Call, workspace: Workspace) -> Reply:
    return Reply(200, {"openai_provider_available": workspace.settings.openai_available})


@mock.operation("list_sessions")
def list_sessions(call: Call, workspace: Workspace) -> Reply:
    index = workspace.indexes[caller(call).end_user]
    page = index.page(int(call.query.get("limit", DEFAULT_PAGE)), call.query.get("before_started_at"))
    if call.world.has_variant(OLDEST_FIRST):
        page.reverse()
    return Reply(200, [session.record(call.now) for session in page])


@mock.operation("get_session")
def get_session(call: Call, workspace: Workspace) -> Reply:
    return Reply(200, workspace.session(call).record(call.now))


@mock.operation("get_session_transcript")
def get_transcript(call: Call, workspace: Workspace) -> Reply:
    session = workspace.session(call)
    lines = session.activity.lines
    if session.active(call.now):  # a simulated caller's lines are written ahead of their time
        lines = [line for line in lines if line["ts"] <= max(call.now, session.started_at)]
    return Reply(200, [line.copy() for line in lines])


@mock.operation("delete_session")
def delete_session(call: Call, workspace: Workspace) -> Reply:
    session = workspace.session(call)
    workspace.remove(session)
    call.world.shared(Invitations).pop(session.id, None)
    if session.hang_up:
        session.hang_up()
    return Reply(204)


@mock.operation("import_session")
def import_session(call: Call, workspace: Workspace) -> Reply:
    started_at = call.body["started_at"]
    lines = call.body.get("transcript", [])
    ended_at = call.body.get("ended_at", max([started_at, *(line["ts"] for line in lines)]))
    if ended_at < started_at:
        raise typed_refusal(call, "invalid_import", "A call cannot end before it starts.")
    audio = _audio(call)
    activity = Activity(started_at, keeps_text=True)
    activity.lines = lines
    session = Session(
        call.world.uuid(),
        started_at,
        activity,
        call.body.get("provider"),
        secret=call.world.hex(),
        ends=call.now,
        ended_at=ended_at,
        outcome="completed",
        imported_audio=audio,
    )
    workspace.add(session)
    return Reply(201, session.record(call.now))


def _audio(call: Call) -> bytes:
    import wave

    if not (text := call.body.get("audio_wav_base64")):
        return b""
    try:
        audio = b64decode(text)
        with wave.open(io.BytesIO(audio)) as reader:
            if reader.getnchannels() == 1:
                return audio
    except (ValueError, EOFError, RuntimeError, struct.error, wave.Error):
        pass
    raise typed_refusal(call, "invalid_import", "The audio must be a mono PCM WAV file, in base64.")
