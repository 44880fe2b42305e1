"""Defects in records, lists, usage, timelines, recordings and imports."""

from dataclasses import replace

from troth.serving import Reply

from .seeds import (
    ARTIFACTS,
    GET,
    IMPORT,
    LIST,
    TIMELINE,
    TRANSCRIPT,
    USAGE,
    answering,
    code_of,
    defects,
    instead,
    misreading,
    refusal,
    session_of,
)


@instead("status-is-final", "session.Session.status")
def a_sweeper_marks_old_sessions_as_failed(original, session, now):
    return "error" if now > session.ends + 600 else original(session, now)


@defects.rewrite("status-is-final", GET)
def the_end_is_never_written(body, call):
    body.pop("ended_at", None)


@instead("list-pages", "session.SessionIndex.page")
def the_default_page_is_ten(original, index, limit, before):
    return original(index, 10 if limit == 20 else limit, before)


@instead("list-pages", "session.SessionIndex.page")
def the_cursor_is_inclusive(original, index, limit, before):
    return original(index, limit, before and before + 1e-6)


@instead("list-pages", "session.SessionIndex.page")
def a_later_page_skips_one(original, index, limit, before):
    return original(index, limit + 1, before)[1:] if before else original(index, limit, before)


@defects.rewrite("list-pages", LIST)
def listed_times_are_whole_seconds(body, call):
    for record in body:
        record["started_at"] = int(record["started_at"]) - 1


@instead("delete-removes-everywhere", "session.SessionIndex.remove")
def a_deleted_session_stays_listed(original, index, session):
    return None


@answering("delete-removes-everywhere", TRANSCRIPT)
def the_transcript_never_looks_for_its_session(reply, call):
    return reply.status == 404 and not session_of(call) and Reply(200, [])


@defects.rewrite("usage-lifecycle", USAGE)
def running_usage_is_unavailable(body, call):
    if body["status"] == "active":
        body["usage_status"] = "unavailable"


@instead("usage-lifecycle", "session.Session.usage_status")
def the_summary_lives_in_a_cache(original, session, now):
    return "pending" if now > session.ends + 600 else original(session, now)


@defects.rewrite("usage-detail-when-recorded", USAGE)
def the_duration_is_in_milliseconds(body, call):
    if "duration_seconds" in body:
        body["duration_seconds"] *= 1000


@defects.rewrite("usage-detail-when-recorded", USAGE)
def pending_usage_has_zeroes(body, call):
    body.setdefault("turn_count", 0)


@defects.rewrite("usage-detail-when-recorded", USAGE)
def talk_time_goes_on_growing(body, call):
    if "agent_speaking_seconds" in body:
        body["agent_speaking_seconds"] += call.now - session_of(call).ends


@instead("silent-session-has-no-usage", "session.Session.usage_status")
def a_silent_session_is_recorded(original, session, now):
    return "recorded" if session.settled(now) and session.outcome == "completed" else original(session, now)


@instead("silent-session-has-no-usage", "session.Session.usage_status")
def a_failed_session_is_recorded(original, session, now):
    return "recorded" if session.settled(now) and not session.activity.empty else original(session, now)


@defects.rewrite("tokens-add-up", USAGE)
def cached_tokens_are_added_to_the_total(body, call):
    if tokens := body.get("tokens"):
        tokens["total_tokens"] += tokens["input_cached_tokens"]


@defects.rewrite("tokens-add-up", USAGE)
def cached_tokens_are_counted_every_turn(body, call):
    if tokens := body.get("tokens"):
        tokens["input_cached_tokens"] += tokens["input_tokens"]


@defects.rewrite("timeline-follows-usage", TIMELINE)
def a_missing_timeline_stays_pending(body, call):
    body["timeline_status"] = body["timeline_status"].replace("unavailable", "pending")


@defects.rewrite("timeline-follows-usage", TIMELINE)
def turns_come_newest_first(body, call):
    body["turns"].reverse()


@defects.rewrite("timeline-follows-usage", TIMELINE)
def turn_times_are_offsets(body, call):
    for turn in body["turns"]:
        turn["at"] -= body["started_at"]


@defects.rewrite("turn-fields-fit-source", TIMELINE)
def every_row_is_numbered(body, call):
    for number, turn in enumerate(body["turns"], 1):
        turn["index"] = number


@defects.rewrite("turn-fields-fit-source", TIMELINE)
def an_unmeasured_span_is_zero(body, call):
    for turn in body["turns"]:
        turn["ttft_ms"] = turn.get("ttft_ms") or 0


@defects.rewrite("turn-fields-fit-source", TIMELINE)
def the_median_and_the_tail_are_swapped(body, call):
    if "p95_response_ms" in (shown := body.get("responsiveness", {})):
        shown["median_response_ms"], shown["p95_response_ms"] = (
            shown["p95_response_ms"],
            shown["median_response_ms"],
        )


@answering("artifacts-empty-not-404", ARTIFACTS)
def no_recordings_is_not_found(reply, call):
    return b'"artifacts":[]' in reply.content() and refusal(404, "recording_not_found")


@instead("artifacts-empty-not-404", "artifacts.kinds_of")
def recordings_are_listed_before_they_exist(original, session, now):
    return ("audio",) if session.active(now) else original(session, now)


@defects.middleware("artifact-urls-expire")
async def a_url_works_for_ever(call, proceed):
    reply = await proceed(call)
    return Reply(200, b"RIFF", media_type="audio/wav") if code_of(reply) == "url_expired" else reply


@defects.middleware("artifact-urls-expire")
async def a_download_has_no_type(call, proceed):
    reply = await proceed(call)
    return replace(reply, media_type="application/octet-stream") if reply.media_type == "audio/wav" else reply


@defects.rewrite("artifact-urls-expire", ARTIFACTS)
def urls_are_signed_once(body, call):
    body["expires_at"] = session_of(call).ends + 900


@instead("storage-flags-narrow", "starting.keeps")
def the_general_flag_is_ignored(original, options, flag, consent):
    return original(options | {"store_recording": True}, flag, consent)


@instead("storage-flags-narrow", "starting.keeps")
def the_general_flag_wins(original, options, flag, consent):
    return options.get("store_recording", True) and original(options, flag, consent)


@instead("storage-flags-narrow", "starting.keeps")
def a_flag_outranks_the_consent(original, options, flag, consent):
    return options.get(flag) or original(options, flag, consent)


@defects.middleware("import-needs-user-token")
async def a_key_can_import(call, proceed):
    if call.operation_id == IMPORT and call.header("authorization") == "Bearer cosmo_test":
        call.request = replace(
            call.request, headers={**call.request.headers, "authorization": "Bearer user_test"}
        )
    return await proceed(call)


@misreading("import-reads-back", IMPORT)
def the_provider_is_lost(body):
    del body["provider"]


@misreading("import-reads-back", IMPORT)
def lines_are_grouped_by_speaker(body):
    body["transcript"].sort(key=lambda line: line["role"])


@misreading("import-reads-back", IMPORT)
def the_end_is_the_last_line(body):
    del body["ended_at"]


@instead("status-tells-the-ending", "session.Session.end")
def every_ending_is_normal(original, session, at, outcome):
    return original(session, at, "completed")


@defects.middleware("artifact-urls-expire")
async def a_download_crashes(call, proceed):
    reply = await proceed(call)
    return Reply(500) if reply.media_type == "audio/wav" else reply
