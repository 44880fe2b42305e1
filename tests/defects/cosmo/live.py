"""Defects on the socket."""

import base64
from dataclasses import replace

from troth._json import decode_json_or_none
from troth.mocks.cosmo.audio import tone

from .seeds import (
    STARTS,
    TRANSCRIPT,
    USAGE,
    defects,
    instead,
    misreading,
    sending,
)


def hearing(promise, kind):
    """`async def defect(listener, message)` takes the client's messages of one type."""

    def register(defect):
        def receive(original, listener, frame):
            message = decode_json_or_none(frame) if isinstance(frame, str) else None
            taken = isinstance(message, dict) and message.get("type") == kind
            return defect(listener._conversation, message) if taken else original(listener, frame)

        receive.__name__ = defect.__name__
        return instead(promise, "live.listener.Listener.receive")(receive)

    return register


@sending("config-then-ready", "ready")
async def ready_has_an_id_of_its_own(send, kind, fields, channel):
    await send(kind, **fields | {"session_id": channel.world.uuid()})


@sending("config-then-ready", "ready")
async def an_inline_agent_is_resolved(send, kind, fields, channel):
    await send(kind, **fields | {"agent": {"name": channel.agent.catalog_name or "default"}})


@sending("config-then-ready", "reconnecting")
async def ready_comes_again_after_a_swap(send, kind, fields, channel):
    await send(kind, **fields)
    await send("ready", session_id=channel.session.id)


@instead("cap-only-shortens", "starting.cap_of")
def the_requested_cap_is_ignored(original, call, workspace):
    return workspace.settings.max_session_seconds


@instead("cap-only-shortens", "starting.cap_of")
def a_request_can_extend_the_cap(original, call, workspace):
    return call.body.get("session", {}).get("max_session_seconds") or original(call, workspace)


@sending("unavailable-tools-reported", "ready")
async def a_tool_is_dropped_in_silence(send, kind, fields, channel):
    await send(kind, **fields | {"rejected_tools": []})


@instead("unavailable-tools-reported", "starting.resolve")
def a_rejected_tool_still_runs(original, call, settings):
    agent = original(call, settings)
    return replace(agent, tools=agent.tools | {name: {"kind": name} for name in agent.rejected_tools})


@misreading("greeting-once", *STARTS)
def a_resumed_session_greets_again(body):
    del body["session"]["experimental"]


@misreading("greeting-once", *STARTS)
def the_greeting_is_lost(body):
    del body["agent"]["greeting"]


@sending("ping-pong", "pong")
async def two_handlers_answer_a_ping(send, kind, fields, channel):
    await send(kind)
    await send(kind)


@hearing("ping-pong", "ping")
async def pings_are_dropped(conversation, message):
    pass


@sending("text-is-a-turn", "turn-complete")
async def a_turn_is_never_closed(send, kind, fields, channel):
    pass


@hearing("context-is-not-a-turn", "send-context")
async def context_is_taken_as_text(conversation, message):
    await conversation.user_turn(message["content"])


@sending("final-is-cumulative", "transcript")
async def the_final_is_the_last_fragment(send, kind, fields, channel):
    await send(kind, **fields | ({"text": fields["text"][-12:]} if fields["is_final"] else {}))


@sending("final-is-cumulative", "transcript")
async def an_audible_session_gets_user_suffixes(send, kind, fields, channel):
    suffix = fields["is_final"] and fields["role"] == "USER"
    await send(kind, **fields | ({"text": fields["text"][4:]} if suffix else {}))


@sending("activity-events-pair", "bot-llm-stopped")
async def the_model_never_stops(send, kind, fields, channel):
    pass


@sending("activity-events-pair", "user-stopped-speaking")
async def the_user_never_stops(send, kind, fields, channel):
    pass


@sending("activity-events-pair", "bot-tts-started", "bot-started-speaking")
async def speaking_precedes_synthesis(send, kind, fields, channel):
    await send("bot-started-speaking" if kind == "bot-tts-started" else "bot-tts-started")


@misreading("silent-agent-never-speaks", *STARTS)
def the_output_switch_is_ignored(body):
    del body["agent"]["audio"]["output"]


@sending("silent-agent-never-speaks", "model-text")
async def audio_leaks_past_the_gate(send, kind, fields, channel):
    await send(kind, **fields)
    await channel.connection.send(tone("assistant"))


@sending("server-tool-triple", "tool-dispatch-started")
async def the_dispatch_is_not_announced(send, kind, fields, channel):
    pass


@sending("server-tool-triple", "tool-result")
async def the_result_has_a_new_id(send, kind, fields, channel):
    await send(kind, **fields | {"tool_call_id": channel.new_id("call")})


@instead("only-declared-tools-invoked", "live.tools.ask_client")
def a_tool_gets_a_namespace(original, channel, name, arguments):
    return original(channel, f"client.{name}", arguments)


@instead("only-declared-tools-invoked", "live.tools.ask_client")
def arguments_are_all_text(original, channel, name, arguments):
    return original(channel, name, {key: str(value) for key, value in arguments.items()})


@hearing("delegation-round-trip", "delegation-append")
async def every_channel_is_spoken(conversation, message):
    await conversation.announce(message["content"])


@hearing("delegation-round-trip", "delegation-append")
async def no_channel_is_spoken(conversation, message):
    pass


@sending("session-state-is-whole", "cosmo.session-state")
async def only_the_change_is_sent(send, kind, fields, channel):
    await send(kind, **fields | {"state": {key: fields["state"][key] for key in fields["updated_keys"]}})


@instead("envelopes-reassemble", "live.channel.chunks_of")
def chunks_count_from_one(original, message, name):
    return [chunk | {"seq": chunk["seq"] + 1} for chunk in original(message, name)]


@instead("envelopes-reassemble", "live.envelopes.Assembler.add")
def each_chunk_is_decoded_alone(original, assembler, chunk, now):
    text = base64.b64decode(chunk["data"]).decode(errors="replace")
    return original(assembler, chunk | {"data": base64.b64encode(text.encode()).decode()}, now)


@instead("envelopes-reassemble", "live.envelopes.Assembler.add")
def all_envelopes_share_a_buffer(original, assembler, chunk, now):
    return original(assembler, chunk | {"envelope_id": "only"}, now)


@instead("bad-message-is-survivable", "live.channel.Channel.reject_message")
def a_bad_message_is_fatal(original, channel, message):
    return channel.fail("invalid_message", channel.clock.now())


@instead("bad-message-is-survivable", "live.channel.Channel.reject_message")
async def a_bad_message_crashes_the_reader(original, channel, message):
    channel.stop(channel.clock.now(), "error")


@sending("live-usage-is-cumulative", "cosmo.usage")
async def the_counters_start_afresh_each_turn(send, kind, fields, channel):
    await send(kind, **fields)
    channel.session.activity.tokens.clear()


@defects.rewrite("live-usage-is-cumulative", USAGE)
def the_record_misses_the_last_turn(body, call):
    if tokens := body.get("tokens"):
        for name in ("output_text_tokens", "output_tokens", "total_tokens"):
            tokens[name] -= 1


@sending("silence-hooks", "user-speech-timeout")
async def firings_count_from_zero(send, kind, fields, channel):
    await send(kind, **fields | {"trigger_count": fields["trigger_count"] - 1})


def rehook(**changes):
    return lambda body: [hook.update(changes) for hook in body["agent"]["hooks"]]


@misreading("silence-hooks", *STARTS)
def speech_always_resets_the_count(body):
    rehook(reset_mode="on_user_speech")(body)


@misreading("silence-hooks", *STARTS)
def speech_never_resets_the_count(body):
    rehook(reset_mode="never")(body)


@misreading("silence-hooks", *STARTS)
def every_timeout_is_a_second(body):
    rehook(timeout_seconds=1)(body)


@instead("silence-hooks", "live.channel.Channel.end")
async def the_hook_does_not_hang_up(original, channel, reason, at):
    if reason != "silence_timeout":
        await original(channel, reason, at)


@sending("cap-warns-then-ends", "session-ending-soon")
async def there_is_no_warning(send, kind, fields, channel):
    pass


@sending("cap-warns-then-ends", "session-ending-soon")
async def the_warning_has_another_reason(send, kind, fields, channel):
    await send(kind, **fields | {"reason": "time_limit"})


@sending("cap-warns-then-ends", "ready")
async def the_cap_is_only_announced(send, kind, fields, channel):
    channel.session.ends += 3600
    await send(kind, **fields)


@hearing("end-completes-session", "end")
async def end_is_ignored(conversation, message):
    pass


@instead("end-completes-session", "live.channel.Channel.stop")
def a_hang_up_is_an_error(original, channel, at, outcome):
    return original(channel, at, "error")


@defects.rewrite("end-completes-session", TRANSCRIPT)
def the_last_line_is_not_flushed(body, call):
    del body[-1:]


@instead("fatal-error-ends-session", "live.channel.Channel.stop")
def a_failure_is_recorded_as_completed(original, channel, at, outcome):
    return original(channel, at, "completed")


@sending("fatal-error-ends-session", "reconnecting")
async def a_swap_drops_the_socket(send, kind, fields, channel):
    await send(kind, **fields)
    channel.stop(channel.clock.now(), "completed")


@defects.middleware("socket-can-be-joined")
async def a_proxy_drops_the_upgrade_header(call, proceed):
    call.request.headers = {name: value for name, value in call.request.headers.items() if name != "upgrade"}
    return await proceed(call)


@hearing("socket-does-not-crash", "connect-timings")
async def timings_have_no_handler(conversation, message):
    await conversation.channel.connection.close(1011)


@instead("good-message-is-accepted", "live.listener.Listener._hear")
def all_audio_is_refused(original, listener, pcm):
    return original(listener, pcm[1:])


@instead("live-model-ignores-images", "live.channel.Channel.speak")
def every_model_is_shown_the_frames(original, channel, *turn):
    channel.session.activity.tokens["input_image_tokens"] += 258
    return original(channel, *turn)


@sending("delegation-round-trip", "bot-llm-started")
async def every_agent_hands_work_off(send, kind, fields, channel):
    await send("delegation-created", delegation_id=channel.new_id("delegation"), transcript="")
    await send(kind)


@sending("final-is-cumulative", "transcript")
async def the_users_turns_get_no_final(send, kind, fields, channel):
    if fields["role"] != "USER" or not fields["is_final"]:
        await send(kind, **fields)


@defects.rewrite("live-usage-is-cumulative", USAGE)
def the_record_has_no_tokens(body, call):
    body.pop("tokens", None)


@instead("silent-agent-never-speaks", "activity.Activity.speaking_seconds")
def the_speakers_times_are_swapped(original, activity, role):
    return original(activity, "user" if role == "assistant" else "assistant")


@sending("fatal-error-ends-session", "reconnecting")
async def a_swap_is_not_announced(send, kind, fields, channel):
    pass


@instead("activity-events-pair", "audio.blocks_for")
def the_agent_speaks_without_sound(original, text):
    return 0
