"""A session's recordings, behind signed URLs that expire."""

import hmac
from urllib.parse import parse_qsl, quote

from troth.serving import Call, Refusal, Reply

from .account import Workspace
from .audio import recording
from .service import mock
from .session import Session

WAV = "audio/wav"


@mock.operation("get_session_artifacts")
def list_artifacts(call: Call, workspace: Workspace) -> Reply:
    session = workspace.session(call)
    expires = call.now + workspace.settings.artifact_url_seconds
    folder = f"{call.base_url}/recordings/{quote(workspace.name, safe='')}/{session.id}"
    until = str(expires)
    artifacts = [
        {
            "kind": kind,
            "content_type": WAV,
            "filename": _filename(session, kind),
            "download_url": f"{folder}/{kind}?expires={until}&signature={_sign(session, kind, until)}",
        }
        for kind in kinds_of(session, call.now)
    ]
    return Reply(200, {"session_id": session.id, "artifacts": artifacts, "expires_at": expires})


@mock.page("GET", "/recordings/{workspace}/{session_id}/{kind}")
def download(call: Call, _: None) -> Reply:
    workspace = call.world.accounts.get(call.path["workspace"])
    kind = call.path["kind"]
    session = workspace.sessions.get(call.path["session_id"]) if isinstance(workspace, Workspace) else None
    if session is None:
        raise Refusal(404, "recording_not_found")
    query = dict(parse_qsl(call.request.query))
    expires = query.get("expires", "")
    if not hmac.compare_digest(query.get("signature", "").encode(), _sign(session, kind, expires).encode()):
        raise Refusal(403, "signature_invalid")
    if call.now >= float(expires):
        raise Refusal(403, "url_expired", "This URL has expired. List the artifacts again for a fresh one.")
    content = session.imported_audio or recording(session.activity.speech, stereo=kind == "stereo_audio")
    return Reply(200, content, {"Content-Disposition": f'inline; filename="{_filename(session, kind)}"'}, WAV)


def kinds_of(session: Session, now: float) -> tuple[str, ...]:
    if session.imported_audio:
        return ("audio",)
    kept = session.settled(now) and session.keeps_audio and session.outcome == "completed"
    if kept and session.activity.speech:
        return ("audio", "stereo_audio")
    return ()


def _filename(session: Session, kind: str) -> str:
    return f"{session.id}-{kind}.wav"


def _sign(session: Session, kind: str, expires: str) -> str:
    return hmac.digest(session.secret.encode(), f"{kind} {expires}".encode(), "sha256").hex()
