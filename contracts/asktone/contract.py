"""What the engine must know about Ask Tone."""

from collections.abc import Mapping

from troth.checking import Contract, Draft, Exchange, History, Run
from troth.patterns import Pattern
from troth.spec import Json, Operation

from .views.boards import listed_ids, must_run

RATE_LIMIT = 30
RATE_WINDOW = 60
LONGEST_CALL = 130  # the server's bound of 120 s, and the margin that the document tells clients to add


class AskTone(Contract):
    effects: Mapping[str, str] = {"synthesize": "write spend"}
    key_prefix = "tone_live_"
    rate = (RATE_LIMIT, RATE_WINDOW)
    walks = 16

    def longest_reply(self, operation: Operation) -> float:
        return LONGEST_CALL + 5

    def wait_after(self, refusal: Exchange) -> float | None:
        told = refusal.get("error.retryAfter")
        return min(told, RATE_WINDOW) if isinstance(told, int) else RATE_WINDOW / 2

    def adapt_request(self, run: Run, draft: Draft, stock: Mapping[str, Json]) -> None:
        if not (isinstance(draft.body, dict) and "models" in draft.body):
            return
        if ids := listed_ids(run.values):
            draft.body["models"][0] = run.random.choice(ids)
        else:
            del draft.body["models"]

    def keeps_rules(self, history: History, exchange: Exchange) -> bool:
        return must_run(history, exchange)

    def is_transient(self, exchange: Exchange) -> bool:
        return bool(exchange.get("error.code") == "provider_error")


contract = AskTone()
for_each = Pattern(contract).for_each
