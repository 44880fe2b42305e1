"""Defects that show only in an order, or a race, that no scenario has."""

from dataclasses import replace

from .seeds import asked, defects


class Admitted(set):
    """The keys that have been served."""


class Tripped(set):
    """The slugs whose circuit breaker is open."""


class Streaming(list):
    """The prompts of the streams that are open."""


@defects.patch("blocked-account", "service.AskTone.admit", searched=True)
def standing_cached_after_a_call(admit):
    def cached(mock, call, account):
        admitted, blocked = call.world.shared(Admitted), account.settings.blocked
        account.settings.blocked = blocked and call.credential not in admitted
        try:
            admit(mock, call, account)
        finally:
            account.settings.blocked = blocked
        admitted.add(call.credential)

    return cached


@defects.patch("one-answer-per-model", "synthesize.ask_board", searched=True)
def model_that_failed_is_left_out_afterwards(ask_board):
    def breaking(call, settings):
        answers, tripped = ask_board(call, settings), call.world.shared(Tripped)
        tripped.update(answer.slug for answer in answers if not answer.complete)
        return (
            answers
            if call.faults
            else [answer for answer in answers if answer.slug not in tripped] or answers[:1]
        )

    return breaking


@defects.middleware("chunks-add-up", searched=True)
async def streams_at_once_share_a_buffer(call, proceed):
    streaming, prompt = call.world.shared(Streaming), asked(call).get("prompt")

    async def crossed(events):
        try:
            async for event in events:
                if event.name == "response_chunk" and streaming[-1] != prompt:
                    event = replace(event, data=event.data | {"delta": streaming[-1]})
                yield event
        finally:
            streaming.remove(prompt)

    reply = await proceed(call)
    if reply.events:
        streaming.append(prompt)
    return replace(reply, events=crossed(reply.events)) if reply.events else reply
