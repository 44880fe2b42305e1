"""Removing what a run has made."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from troth._gate.calls import Call
from troth._gate.needs import Unmet
from troth.history import Exchange


@dataclass(frozen=True)
class Removal:
    call: Call
    after: int  # how many calls came before the thing did: it may have been removed and made again
    visible: bool  # to the call's credential, so that a 404 means that it is gone

    def see_to(self, sent: Mapping[Exchange, Call], send: Callable[[Call], Exchange]) -> bool:
        """Send the call, unless the scenario has done so. Returns whether the thing is gone."""
        for exchange, call in list(sent.items())[self.after :]:
            if (
                exchange.ok
                and call.request == self.call.request
                and (call.key == self.call.key or not self.visible)
            ):
                return True
        try:
            reply = send(replace(self.call, patient=False))
        except Unmet:
            return False
        return reply.ok or (reply.status in (404, 410) and self.visible)
