"""What Ask Tone asks of its clients."""

from collections.abc import Mapping

from troth.conduct import Conduct, Ending, seconds
from troth.history import Exchange
from troth.spec import Spec


class AskTone(Conduct):
    lasting = Conduct.lasting | {402, 403}

    def told_to_wait(self, refusal: Exchange) -> float | None:
        return seconds(refusal.get("error.retryAfter")) or super().told_to_wait(refusal)

    def retries_allowed(self, refusal: Exchange) -> int | None:
        return 1 if refusal.status == 409 else super().retries_allowed(refusal)

    def endings(self, spec: Spec) -> Mapping[str, Ending]:
        return {}


conduct = AskTone()
