"""A call's result, whether it came as JSON or in a stream's `done`."""

from dataclasses import dataclass
from functools import cached_property

from troth.checking import Exchange, History, derived, get_path
from troth.spec import Json

MODEL_FAULTS = {"model-fails", "model-hangs"}


@dataclass(eq=False)
class Result:
    exchange: Exchange
    id: Json
    synthesis: Json
    answers: list[dict[str, Json]]
    charged: int

    @cached_property
    def complete(self) -> list[dict[str, Json]]:
        return [answer for answer in self.answers if answer.get("status") == "complete"]

    @cached_property
    def failed(self) -> list[dict[str, Json]]:
        return [answer for answer in self.answers if answer.get("status") == "error"]


def result_of(exchange: Exchange) -> Result | None:
    """None where there is none that can be read. Its shape is for other promises to judge."""
    done = (frame.json for frame in reversed(exchange.frames) if frame.event == "done")
    body = next(done, None) if exchange.streamed else exchange.json
    answers, charged = get_path(body, "responses"), get_path(body, "creditsCharged")
    if not (exchange.ok and isinstance(answers, list) and isinstance(charged, int | float)):
        return None
    if not all(isinstance(answer, dict) for answer in answers):
        return None
    return Result(exchange, get_path(body, "id"), get_path(body, "synthesis"), answers, int(charged))


@derived
def results(history: History) -> dict[Exchange, Result]:
    found = (result_of(exchange) for exchange in history.of("synthesize"))
    return {result.exchange: result for result in found if result}


@derived
def verdicts_on_input(history: History) -> list[Exchange]:
    """The calls that were run or refused for what they asked, with nothing about the account in the way."""
    return [e for e in history.decided("synthesize") if e.request_seen and e.status not in (402, 403, 409)]


def mode_of(exchange: Exchange) -> str | None:
    """None where the request is not known, or not valid."""
    return str(get_path(exchange.sent, "mode") or "synthesis") if exchange.valid else None


def question_of(exchange: Exchange) -> tuple[Json, ...]:
    """What two valid calls must share to be the same work, mode aside."""
    return exchange.caller, get_path(exchange.sent, "prompt"), tuple(get_path(exchange.sent, "models") or ())


def error_codes(exchange: Exchange) -> list[Json]:
    return [get_path(frame.json, "code") for frame in exchange.frames if frame.event == "error"]
