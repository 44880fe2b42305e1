from dataclasses import replace

from troth.serving import Event

from .seeds import defects, misreading


def without(events, *names):
    return [event for event in events if event.name not in names]


def only(events, *names):
    return [event for event in events if event.name in names]


@misreading("stream-media-type")
def stream_flag_ignored(body):
    body.pop("stream", None)


@misreading("stream-media-type")
def stream_false_taken_as_true(body):
    body["stream"] = "stream" in body


@defects.frames("frame-names-its-type")
def type_left_out(events, call):
    del events[0].data["type"]
    return events


@defects.frames("frame-names-its-type")
def keep_alive_event(events, call):
    return [Event("ping", {"type": "ping"}), *events]


@defects.frames("frame-names-its-type")
def delta_called_text(events, call):
    for event in only(events, "synthesis_chunk"):
        event.data["text"] = event.data.pop("delta")
    return events


@defects.frames("done-is-last")
def done_left_out(events, call):
    return events[:-1]


@defects.frames("done-is-last")
def done_sent_twice(events, call):
    return [*events, events[-1]]


@defects.frames("done-is-the-result")
def done_lacks_the_charge(events, call):
    del events[-1].data["creditsCharged"]
    return events


@defects.frames("done-is-the-result")
def done_has_another_id_form(events, call):
    events[-1].data["id"] = events[-1].data["id"].replace("apiv1", "stream")
    return events


@defects.frames("chunks-add-up")
def first_chunk_lost(events, call):
    return events[1:]


@defects.frames("chunks-add-up")
def synthesis_chunks_trimmed(events, call):
    for event in only(events, "synthesis_chunk"):
        event.data["delta"] = event.data["delta"].strip()
    return events


@defects.frames("complete-ends-a-model")
def no_model_completes(events, call):
    return without(events, "response_complete")


@defects.frames("complete-ends-a-model")
def complete_overtakes_the_chunks(events, call):
    return only(events, "response_complete") + without(events, "response_complete")


@defects.frames("synthesis-comes-after")
def synthesis_starts_at_once(events, call):
    return only(events, "synthesis_start") + without(events, "synthesis_start")


@defects.frames("synthesis-comes-after")
def synthesis_unannounced(events, call):
    return without(events, "synthesis_start")


@defects.frames("synthesis-comes-after")
def synthesis_starts_in_side_by_side(events, call):
    start = [] if only(events, "synthesis_start") else [Event("synthesis_start", {"type": "synthesis_start"})]
    return [*events[:-1], *start, events[-1]]


@defects.frames("error-then-done")
def error_ends_the_stream(events, call):
    return events[:-1] if only(events, "error") else events


@defects.frames("synthesis-failure-is-announced")
def error_frame_swallowed(events, call):
    return without(events, "error")


@defects.frames("model-failure-is-silent")
def failing_model_announced(events, call):
    error = Event("error", {"type": "error", "code": "provider_error", "message": "A model failed."})
    return [error, *events] if "model-fails" in call.faults else events


@defects.middleware("error-then-done")
async def a_failure_aborts_the_stream(call, proceed):
    async def aborted(events):
        async for event in events:
            if event.name == "error":
                raise RuntimeError("the synthesizer failed")
            yield event

    reply = await proceed(call)
    return replace(reply, events=aborted(reply.events)) if reply.events else reply
