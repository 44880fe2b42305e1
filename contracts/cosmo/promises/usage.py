from collections.abc import Iterator

from troth.checking import Finding, History, equal, expect, holds
from troth.patterns import NEVER, PRESENT, Lifecycle, Observation, Rule, between, other_than, schema

from ..api import LONG_AFTER, TIMELINE, USAGE
from ..contract import contract, for_each
from ..views.conversations import PROMPTS, SPEECH, Conversation
from ..views.sessions import SUMMARY, Session, replies, sessions
from .records import ENDED, ROUNDING, states

DETAIL = ("agent_speaking_seconds", "user_speaking_seconds", "turn_count", "tokens")
PARTS = [("input", ["cached"]), ("input", ["text", "audio", "image"]), ("output", ["text", "audio"])]
SPANS = {
    "realtime_model": ("ttft_ms", "response_duration_ms", "generation_to_playout_ms", "playout_duration_ms"),
    "pipeline_eou": ("end_of_utterance_delay_ms", "transcription_delay_ms"),
}


def _usage_reads(history: History) -> Iterator[tuple[Session, Observation]]:
    return ((session, Observation.of(read, session.id)) for session, read in replies(history, USAGE))


@for_each(_usage_reads, "usage-lifecycle", cites=schema("UsageStatus"))
def running_usage_is_pending(history: History, session: Session, read: Observation) -> Iterator[Finding]:
    """Usage is pending until shortly after the session ends, and then settles for good."""
    if read["status"] == "active" or session.is_running(read.exchange):
        yield read.equal("usage_status", "pending")


usage = Lifecycle(contract, "usage", lambda history: (read for _, read in _usage_reads(history)))
usage.stays("usage-lifecycle", "usage_status", when={"usage_status": other_than("pending")})
# A session's record shows that it has ended too, and has no such field.
SETTLED = {"usage_status": Rule("settled", lambda state: state != "pending", optional=True)}
states.eventually("usage-lifecycle", SETTLED, within=LONG_AFTER, when=ENDED)


@for_each(_usage_reads, "usage-detail-when-recorded", cites=schema("SessionUsage"))
def duration_fits_the_record(history: History, session: Session, read: Observation) -> Iterator[Finding]:
    """The duration comes with the end and fits the record, and the other figures come once, when recorded."""
    ended = next((each for each in session.records if each.get("ended_at") is not None), None)
    if read["status"] == "active":
        yield read.equal("duration_seconds", None)
    elif ended and 0 <= (span := ended["ended_at"] - ended["started_at"]) < 4e9:
        yield read.near("duration_seconds", span, 1, ended)
    elif session.start:
        yield from read.check({"duration_seconds": PRESENT})


usage.only_when("usage-detail-when-recorded", DETAIL, {"usage_status": "recorded"})
usage.stays("usage-detail-when-recorded", [*DETAIL, "duration_seconds"], when={"usage_status": "recorded"})


@for_each(_usage_reads, "silent-session-has-no-usage", cites=schema("UsageStatus"))
def silent_session_has_no_usage(history: History, session: Session, read: Observation) -> Iterator[Finding]:
    """Usage ends as unavailable when nobody spoke, and when the session ended in error."""
    talk = session.talk
    if (read["status"] == "error" or (talk and _was_silent(talk))) and read["usage_status"] != "pending":
        yield read.equal("usage_status", "unavailable", talk.exchange if talk else None)


@for_each(_usage_reads, "tokens-add-up", cites=schema("SessionTokenUsage"))
def tokens_add_up(history: History, session: Session, read: Observation) -> Iterator[Finding]:
    """The total is the sum of input and output, and no part of either is larger than the whole."""
    if counts := read.get("tokens"):
        both = counts.get("input_tokens", 0) + counts.get("output_tokens", 0)
        yield equal("tokens.total_tokens", counts.get("total_tokens", 0), both, read.exchange)
        for side, kinds in PARTS:
            part = sum(counts.get(f"{side}_{kind}_tokens", 0) for kind in kinds)
            wanted = f"{' and '.join(kinds)} tokens within {side}_tokens"
            yield read.holds("tokens", part <= counts.get(f"{side}_tokens", 0), wanted)


@contract.promise("timeline-follows-usage", cites=schema("SessionTimeline"))
def timeline_follows_usage(history: History) -> Iterator[Finding]:
    """The timeline settles together with usage, and only then has turns, in order from the start."""
    for session in sessions(history).values():
        settled = session.settled
        for read in (*session.ok(USAGE), *session.ok(TIMELINE)):
            if settled and settled.before(read) and TIMELINE in (read.operation, settled.operation):
                name, state = SUMMARY[read.operation], settled.json[SUMMARY[settled.operation]]
                yield equal(name, read.json[name], state, read, settled)
    for session, read in replies(history, TIMELINE):
        times, start = [turn["at"] for turn in read.get("turns") or ()], read.json["started_at"]
        yield equal("session_id", read.json["session_id"].lower(), session.id, read)
        if session.is_running(read):
            yield expect(read, timeline_status="pending")
        if read.json["timeline_status"] != "recorded":
            yield equal("turns", times, [], read)
        elif times:
            ordered = times == sorted(times) and times[0] >= start - ROUNDING
            yield holds(ordered, f"turns in order from {start}", times, read, field="turns")
        for record in session.records[:1]:
            yield Observation.of(read).near("started_at", record["started_at"], ROUNDING, record)


@contract.promise("turn-fields-fit-source", cites=[schema("SessionTurn"), schema("SessionResponsiveness")])
def turn_fields_fit_source(history: History) -> Iterator[Finding]:
    """Only the model's turns are numbered, a row has its own source's spans, and no median passes its p95."""
    for _, read in replies(history, TIMELINE):
        number = 0
        for turn in Observation.of(read).each("turns"):
            by_model = turn["source"] == "realtime_model"
            number += by_model
            yield turn.equal("index", number if by_model else None)
            yield from turn.check(dict.fromkeys(SPANS["pipeline_eou" if by_model else "realtime_model"]))
        for name in ("response_ms", "generation_to_playout_ms"):
            if (tail := read.get(f"responsiveness.p95_{name}")) is not None:
                median = f"responsiveness.median_{name}"
                yield from Observation.of(read).check({median: between(-NEVER, tail)})


def _was_silent(talk: Conversation) -> bool:
    """A log leaves out the audio, so only a socket that was seen from end to end can show this."""
    whole = talk.ready and talk.first("end") and not (talk.exchange.logged or talk.exchange.failure)
    return bool(whole) and not talk.first(*PROMPTS, *SPEECH, "server audio", "bad", "malformed")
