from collections import defaultdict
from collections.abc import Iterator

from troth.checking import Exchange, Finding, History, equal, expect, get_path, holds
from troth.patterns import Observation, expect_refusal, only_breach, schema, server_time, setting
from troth.spec import media

from ..api import ARTIFACTS, LONG_AFTER, TRANSCRIPT, route
from ..contract import contract, for_each
from ..views.callers import SLACK, caller_of
from ..views.sessions import Session, is_sound, replies, sessions

DENIED = (400, 401, 403, 404, 410)
KINDS = {"audio": ("audio", "stereo_audio"), "video": ("video",)}


@for_each(sessions, "artifacts-empty-not-404", cites=route("get", "/sessions/{session_id}/artifacts"))
def artifacts_empty_not_404(history: History, session: Session) -> Iterator[Finding]:
    """A session with no recordings yet, such as a running one, answers 200 with an empty list."""
    for read in session.sent(ARTIFACTS):
        if is_sound(read) and (session.is_running(read) or not read.json["artifacts"]):
            yield expect(read, artifacts=[])
        elif read.status == 404 and not read.faults and session.is_there(caller_of(history, read), read):
            yield expect(read, 200, because=session.shown[0])


@contract.promise(
    "artifact-urls-expire", cites=[schema("SessionArtifacts", "expires_at"), schema("SessionArtifact")]
)
def artifact_urls_expire(history: History) -> Iterator[Finding]:
    """A recording downloads as its listed type until its URL expires, and a new listing renews it."""
    offers = defaultdict(list)
    for session, reply in replies(history, ARTIFACTS):
        for artifact in (offer := Observation.of(reply)).each("artifacts"):
            offers[artifact["download_url"]].append((session, offer, artifact["content_type"]))
            ahead = offer["expires_at"] >= server_time(history, reply)[0] - SLACK
            yield from only_breach(offer.holds("expires_at", ahead, "an expiry still to come"))
    for download in history.of():
        earlier = [each for each in offers.get(download.url, ()) if each[1].before(download)]
        if not earlier or download.faults or download.request.method != "GET":
            continue
        session, offer, listed_type = max(earlier, key=lambda each: each[1]["expires_at"])
        (earliest, latest), expiry = server_time(history, download), offer["expires_at"]
        if expiry < earliest - SLACK:
            yield from expect_refusal(download, DENIED, "the URL has expired", offer)
        elif expiry > latest + SLACK and download.ok:
            listed = media.essence(listed_type)
            yield equal("the media type", download.media_type, listed, download, offer.exchange)
        elif expiry > latest + SLACK:
            there = session.is_there(caller_of(history, offer.exchange), download)
            if download.status == 500 or (download.status in DENIED and there):
                yield expect(download, 200, because=offer.exchange)


@for_each(
    sessions,
    "storage-flags-narrow",
    cites=[schema("SessionParams", "store_recording"), schema("SessionParams", "store_audio")],
)
def storage_flags_narrow(history: History, session: Session) -> Iterator[Finding]:
    """A session keeps only what its flags and the account allow, and a specific flag outranks the rest."""
    start, talk = session.start, session.talk
    if not (start and start.valid):
        return
    spoke = bool(talk and any(each.get("text") for each in talk.all("ASSISTANT transcript")))
    kept = [("transcript", read, bool(read.json)) for read in session.ok(TRANSCRIPT)]
    for read in session.ok(ARTIFACTS):
        kinds = {artifact["kind"] for artifact in read.json["artifacts"]}
        kept += [(what, read, not kinds.isdisjoint(among)) for what, among in KINDS.items()]
    for what, read, stored in kept:
        consent = setting(history, start, f"{what}_consent").value
        due = spoke and what != "video" and session.is_settled(read)
        if not may_store(start, what) or consent is False:
            if stored or due:
                yield holds(not stored, f"no stored {what}", "some", read, start)
        elif get_path(start.sent, "session.store_recording") is False:
            # Audio is composed after the session, in no stated time.
            overdue = due and consent and (what == "transcript" or session.is_over(read, LONG_AFTER))
            if stored or (overdue and session.over and session.over["status"] == "completed"):
                yield holds(stored, f"the {what}, which store_{what} asks for", "none", read, start)


def may_store(start: Exchange, what: str) -> bool:
    flags = get_path(start.sent, "session") or {}
    return flags.get(f"store_{what}", flags.get("store_recording")) is not False
