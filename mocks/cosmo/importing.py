"""Importing a finished call."""

import io
import struct
from base64 import b64decode

from troth.serving import Call, Reply

from .account import Workspace
from .activity import Logbook
from .refusals import typed
from .service import mock
from .session import Session


@mock.operation("import_session")
def import_session(call: Call, workspace: Workspace) -> Reply:
    started_at, lines = call.body["started_at"], call.body.get("transcript", [])
    ended_at = call.body.get("ended_at", max([started_at, *(line["ts"] for line in lines)]))
    if ended_at < started_at:
        raise typed(call, "invalid_import", "A call cannot end before it starts.")
    audio = _audio(call)
    logbook = Logbook(started_at, keeps_text=True)
    logbook.lines = lines
    session = Session(
        call.world.uuid(),
        started_at,
        logbook,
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
    raise typed(call, "invalid_import", "The audio must be a mono PCM WAV file, in base64.")
