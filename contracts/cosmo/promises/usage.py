from collections.abc import Iterator
from itertools import pairwise

from troth.checking import Exchange, Finding, History, equal, expect, holds

from ..api import LONG_AFTER, TIMELINE, USAGE, schema
from ..contract import contract
from ..views.conversations import PROMPTS, SPEECH, Conversation
from ..views.sessions import Session, earliest, replies, sessions
from .records import ROUNDING

DETAIL = ("agent_speaking_seconds", "user_speaking_seconds", "turn_count", "tokens")
SPANS = {
    "realtime_model": ("ttft_ms", "response_duration_ms", "generation_to_playout_ms", "playout_duration_ms"),
    "pipeline_eou": ("end_of_utterance_delay_ms", "transcription_delay_ms"),
}


@contract.promise("usage-lifecycle", cites=schema("UsageStatus"))
def usage_lifecycle(history: History) -> Iterator[Finding]:
    """Usage is pending until shortly after the session ends, and then settles for good."""
    for session in sessions(history).values():
        reads = [(each, each.json["usage_status"]) for each in session.ok(USAGE)]
        settled = earliest([each for each in reads if each[1] != "pending"])
        for read, state in reads:
            if read.json["status"] == "active" or session.is_running(read):
                yield expect(read, usage_status="pending")
            elif settled and settled[0].before(read):
                yield expect(read, because=settled[0], usage_status=settled[1])
            elif session.over and session.is_over(read, LONG_AFTER):
                wanted = f"usage that has settled {LONG_AFTER // 60} minutes after the end"
                yield holds(state != "pending", wanted, state, read, session.over[0], field="usage_status")


@contract.promise("usage-detail-when-recorded", cites=schema("SessionUsage"))
def usage_detail_when_recorded(history: History) -> Iterator[Finding]:
    """The duration comes with the end and fits the record, and the other figures come once, when recorded."""
    for session, read in replies(history, USAGE):
        yield from _duration(session, read)
        if read.json["usage_status"] != "recorded":
            yield expect(read, **dict.fromkeys(DETAIL))
    for session in sessions(history).values():
        recorded = [each for each in session.ok(USAGE) if each.json["usage_status"] == "recorded"]
        for one, two in pairwise(recorded):
            yield expect(two, because=one, **{name: one.get(name) for name in (*DETAIL, "duration_seconds")})


@contract.promise("silent-session-has-no-usage", cites=schema("UsageStatus"))
def silent_session_has_no_usage(history: History) -> Iterator[Finding]:
    """Usage ends as unavailable when nobody spoke, and when the session ended in error."""
    for session, read in replies(history, USAGE):
        talk = session.talk
        barren = read.json["status"] == "error" or (talk and _was_silent(talk))
        if barren and read.json["usage_status"] != "pending":
            yield expect(read, because=talk.exchange if talk else None, usage_status="unavailable")


@contract.promise("tokens-add-up", cites=schema("SessionTokenUsage"))
def tokens_add_up(history: History) -> Iterator[Finding]:
    """The total is the sum of input and output, and no part of either is larger than the whole."""
    for _, read in replies(history, USAGE):
        if counts := read.get("tokens"):
            given, made = counts.get("input_tokens", 0), counts.get("output_tokens", 0)
            yield equal("tokens.total_tokens", counts.get("total_tokens", 0), given + made, read)
            parts = [
                ("input", ["cached"]),
                ("input", ["text", "audio", "image"]),
                ("output", ["text", "audio"]),
            ]
            for side, kinds in parts:
                part = sum(counts.get(f"{side}_{kind}_tokens", 0) for kind in kinds)
                wanted = f"{' and '.join(kinds)} tokens within {side}_tokens"
                yield holds(part <= counts.get(f"{side}_tokens", 0), wanted, counts, read, field="tokens")


@contract.promise("timeline-follows-usage", cites=schema("SessionTimeline"))
def timeline_follows_usage(history: History) -> Iterator[Finding]:
    """The timeline settles together with usage, and only then has turns, in order from the start."""
    for session in sessions(history).values():
        settled = session.settled
        for read, state in session.summaries if settled else ():
            if settled and settled[0].before(read) and TIMELINE in (read.operation, settled[0].operation):
                name = "timeline_status" if read.operation == TIMELINE else "usage_status"
                yield equal(name, state, settled[1], read, settled[0])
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
        for exchange, record in session.records[:1]:
            same = abs(start - record["started_at"]) <= ROUNDING
            yield holds(
                same, f"started_at = {record['started_at']}", start, read, exchange, field="started_at"
            )


@contract.promise("turn-fields-fit-source", cites=[schema("SessionTurn"), schema("SessionResponsiveness")])
def turn_fields_fit_source(history: History) -> Iterator[Finding]:
    """Only the model's turns are numbered, a row has its own source's spans, and no median passes its p95."""
    for _, read in replies(history, TIMELINE):
        number = 0
        for place, turn in enumerate(read.get("turns") or ()):
            by_model = turn["source"] == "realtime_model"
            number += by_model
            yield equal(
                f"turns.{place}.index", turn.get("index"), number if by_model else None, read
            )._replace(cause="index")
            for span in SPANS["pipeline_eou" if by_model else "realtime_model"]:
                yield equal(f"turns.{place}.{span}", turn.get(span), None, read)._replace(cause=span)
        for name in ("response_ms", "generation_to_playout_ms"):
            median, tail = (read.get(f"responsiveness.{rank}_{name}") for rank in ("median", "p95"))
            if median is not None and tail is not None:
                field = f"responsiveness.median_{name}"
                yield holds(median <= tail, f"a median of at most {tail}", median, read, field=field)


def _was_silent(talk: Conversation) -> bool:
    """A log leaves out the audio, so only a socket that was seen from end to end can show this."""
    whole = talk.ready and talk.first("end") and not (talk.exchange.logged or talk.exchange.failure)
    return bool(whole) and not talk.first(*PROMPTS, *SPEECH, "server audio", "bad", "malformed")


def _duration(session: Session, read: Exchange) -> Iterator[Finding]:
    duration = read.get("duration_seconds")
    ended = next(((e, record) for e, record in session.records if record.get("ended_at") is not None), None)
    if read.json["status"] == "active":
        yield expect(read, duration_seconds=None)
    elif ended and 0 <= (span := ended[1]["ended_at"] - ended[1]["started_at"]) < 4e9:
        fits = duration is not None and abs(duration - span) <= 1
        yield holds(fits, f"a duration of {span:.1f} s", duration, read, ended[0], field="duration_seconds")
    elif session.start:
        yield holds(duration is not None, "a duration", None, read, field="duration_seconds")
