from collections.abc import Iterator

from troth.checking import Exchange, Finding, History, dig, equal, expect, holds
from troth.spec._wire import media

from ..api import ARTIFACTS, LONG_AFTER, TRANSCRIPT, route, schema
from ..contract import contract
from ..views.callers import SLACK, caller_of
from ..views.sessions import Session, is_sound, replies, sessions
from ..views.staging import server_time, staged

KINDS = {"audio": ("audio", "stereo_audio"), "video": ("video",)}


@contract.promise("artifacts-empty-not-404", cites=route("get", "/sessions/{session_id}/artifacts"))
def artifacts_empty_not_404(history: History) -> Iterator[Finding]:
    """A session with no recordings yet, such as a running one, answers 200 with an empty list."""
    for session in sessions(history).values():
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
    offers: dict[str, list[tuple[Session, Exchange, str]]] = {}
    for session, listing in replies(history, ARTIFACTS):
        for artifact in listing.json["artifacts"]:
            offers.setdefault(artifact["download_url"], []).append(
                (session, listing, artifact["content_type"])
            )
        now, expiry = server_time(history, listing), listing.json["expires_at"]
        if listing.json["artifacts"] and now is not None and expiry < now - SLACK - listing.seconds:
            yield holds(
                False, "an expiry still to come", f"one {now - expiry:.0f} s ago", listing, field="expires_at"
            )
    for download in history.of():
        earlier = [each for each in offers.get(download.url, ()) if each[1].before(download)]
        now = server_time(history, download) if earlier and not download.faults else None
        if now is None or download.request.method != "GET":
            continue
        session, listing, listed_type = max(earlier, key=lambda each: each[1].json["expires_at"])
        left, denied = listing.json["expires_at"] - now, download.status in (400, 401, 403, 404, 410)
        if left < -2 * SLACK - download.seconds and (download.ok or denied):
            yield holds(
                denied, "a refusal of the expired URL", f"status {download.status}", download, listing
            )
        elif left > 2 * SLACK and download.ok:
            yield equal("the media type", download.media_type, media.essence(listed_type), download, listing)
        elif left > 2 * SLACK:
            there = session.is_there(caller_of(history, listing), download)
            if download.status == 500 or (denied and there):
                yield expect(download, 200, because=listing)


@contract.promise(
    "storage-flags-narrow",
    cites=[schema("SessionParams", "store_recording"), schema("SessionParams", "store_audio")],
)
def storage_flags_narrow(history: History) -> Iterator[Finding]:
    """A session keeps only what its flags and the account allow, and a specific flag outranks the rest."""
    for session in sessions(history).values():
        start, talk = session.start, session.talk
        if not (start and start.valid):
            continue
        spoke = bool(talk and any(each.get("text") for each in talk.all("ASSISTANT transcript")))
        kept = [("transcript", read, bool(read.json)) for read in session.ok(TRANSCRIPT)]
        for read in session.ok(ARTIFACTS):
            kinds = {artifact["kind"] for artifact in read.json["artifacts"]}
            kept += [(what, read, not kinds.isdisjoint(among)) for what, among in KINDS.items()]
        for what, read, stored in kept:
            consent = staged(history, start, f"{what}_consent")
            due = spoke and what != "video" and session.is_settled(read)
            if not may_store(start, what) or consent is False:
                if stored or due:
                    yield holds(not stored, f"no stored {what}", "some", read, start)
            elif dig(start.sent, "session.store_recording") is False:
                # Audio is composed after the session, in no stated time.
                overdue = due and consent and (what == "transcript" or session.is_over(read, LONG_AFTER))
                if stored or (overdue and session.over and session.over[1] == "completed"):
                    yield holds(stored, f"the {what}, which store_{what} asks for", "none", read, start)


def may_store(start: Exchange, what: str) -> bool:
    flags = dig(start.sent, "session") or {}
    return flags.get(f"store_{what}", flags.get("store_recording")) is not False
