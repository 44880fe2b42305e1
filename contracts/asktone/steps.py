"""The requests that scenarios and moves are made of."""

from typing import Any

from troth.checking import Exchange, PlannedCall, Run, Skip, SkipReason
from troth.spec import Json, encode_json

from .views.boards import NO_MODELS, listed_ids
from .views.calls import result_of

SPEND = "write spend"
BOARD = f"{SPEND} value:models"
ANY_RESULT = "id-form one-answer-per-model stream-media-type"
ANY_STREAM = f"{ANY_RESULT} frame-* done-* chunks-add-up complete-ends-a-model synthesis-comes-after"
ANY_ERROR = "code-fits-status extras-only-where-due"

PROMPT = "In one short sentence: why is the sky blue? Begin with « Voilà »."
FLAWS = ["council", "empty board", "four ids", "no UUID", "broken JSON"]


def question(run: Run, size: int = 1, **fields: Json) -> dict[str, Json]:
    """For the first few of the user's models, or for the default board if there are none or `size` is 0."""
    board = listed_ids(run.values)[:size]
    return {"prompt": PROMPT, **({"models": board} if board else {}), **fields}


def cheap(run: Run, **fields: Json) -> dict[str, Json]:
    return question(run, mode="side_by_side", **fields)


def cheapest(run: Run, operation: str) -> dict[str, Json]:
    return cheap(run)


def pair(run: Run, **fields: Json) -> dict[str, Json]:
    if len(listed_ids(run.values)) == 1:
        raise Skip(SkipReason("the ids of two enabled models", "--set", "models=ID,ID"))
    return question(run, 2, **fields)


def flawed(run: Run, flaw: str, stream: bool) -> Json:
    """A request with one flaw, and real ids where it can have them, so that nothing else gets it refused."""
    body, ids = question(run, stream=stream), listed_ids(run.values)
    changes: dict[str, dict[str, Json]] = {
        "council": {"mode": "council"},
        "empty board": {"models": []},
        "four ids": {"models": [*ids, *NO_MODELS, *NO_MODELS][:4]},
        "no UUID": {"models": [*ids[:1], "not-a-uuid"]},
    }
    return encode_json(body)[:-1] if flaw == "broken JSON" else body | changes[flaw]


def prepare(run: Run, body: Json, **options: Any) -> PlannedCall:
    return run.prepare("synthesize", body, **options)


def ask(run: Run, body: Json, **options: Any) -> Exchange:
    exchange = run.send(prepare(run, body, **options))
    if exchange.valid and (exchange.status == 400 or exchange.ok):
        _try_ids_alone(run, exchange)
    return exchange


def _try_ids_alone(run: Run, exchange: Exchange) -> None:
    """A board that comes back short may be the user's slip. Each id on its own shows whose it is."""
    result, ids = result_of(exchange), listed_ids(run.values)
    due = [each for each in ids if each in exchange.sent.get("models", ids)]
    if len(due) > 1 and (exchange.refused or (result and len(result.answers) < len(due))):
        for each in due:
            run.call("synthesize", cheap(run, models=[each]))
