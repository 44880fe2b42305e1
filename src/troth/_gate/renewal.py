"""Sending calls under a login: one that was refused for an expired key goes again with a fresh one.

A server has not acted on what it refused, so even a write is safe to repeat. Such a refusal is about the
login and not about the API, so it never enters the history.
"""

from collections.abc import Callable, Sequence

from troth._gate.calls import PlannedCall
from troth._gate.destinations import Destination
from troth._gate.login import Login, Token
from troth.history import Exchange
from troth.history._exchange import FAULT

MAX_RENEWALS = 3  # for one call: other threads may use up a fresh key before it gets its turn

Transmit = Callable[[Sequence[PlannedCall]], list[Exchange]]


def send_logged_in(
    destination: Destination,
    calls: Sequence[PlannedCall],
    transmit: Transmit,
    is_read: Callable[[PlannedCall], bool],
) -> list[Exchange]:
    """The last exchange of each call, in the order of the calls."""
    logins = {index: login for index, call in enumerate(calls) if (login := _login_of(destination, call))}
    exchanges: dict[int, Exchange] = {}
    due = list(range(len(calls)))
    for attempt in range(MAX_RENEWALS + 1):
        tokens = {index: logins[index].current() for index in due if index in logins}
        exchanges |= zip(due, transmit([calls[index] for index in due]), strict=True)
        for index, token in tokens.items():
            if exchanges[index].ok:
                _note_success(logins[index], token, calls[index], is_read)
        due = [
            index
            for index, token in tokens.items()
            if _may_have_expired(logins[index], token, calls[index], exchanges[index], transmit, attempt)
            if attempt < MAX_RENEWALS and logins[index].renew(token)
        ]
        if not due:
            break
    return [exchanges[index] for index in range(len(calls))]


def _login_of(destination: Destination, call: PlannedCall) -> Login | None:
    """None for a call whose refusal would say nothing about the key."""
    if FAULT in call.request.headers or call.origin:
        return None
    return destination.login_for(call.key)


def _note_success(
    login: Login, token: Token, call: PlannedCall, is_read: Callable[[PlannedCall], bool]
) -> None:
    if call.operation is None:
        return
    login.note_accepted(token)
    login.always_refusing.discard(call.operation.id)
    if (
        login.known_read is None
        and call.operation.secured
        and is_read(call)
        and "{" not in call.operation.path
    ):
        login.known_read = call


def _may_have_expired(
    login: Login, token: Token, call: PlannedCall, exchange: Exchange, transmit: Transmit, attempt: int
) -> bool:
    if exchange.status == 403 and login.known_read:
        # Some servers answer 403 for a dead key, and most for what a live one may not touch.
        return _is_dead(login, token, transmit, (401, 403))
    if exchange.status != 401:
        return False
    operation = call.operation.id if call.operation else call.request.path
    if operation in login.always_refusing:
        return False
    if attempt and not _is_dead(login, token, transmit, (401,)):
        login.always_refusing.add(operation)
        return False
    return True


def _is_dead(login: Login, token: Token, transmit: Transmit, refusals: tuple[int, ...]) -> bool:
    """Whether a read that once worked is now refused too."""
    if login.known_read and transmit([login.known_read])[0].status in refusals:
        return True
    # If another thread has renewed the token meanwhile, the read may have gone with the new one.
    return login.token is not token
