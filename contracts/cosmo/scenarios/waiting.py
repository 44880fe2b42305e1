"""Scenarios about a minute or more. They move the clock, or wait if the deployment is a throwaway."""

from collections.abc import Callable

from troth.checking import Run

from ..api import DAY, LONG_AFTER, PATIENCE, REVOKE, USAGE, VERIFY
from ..client import Line
from ..contract import contract
from ..payloads import config
from ..steps import download, mint, read_all, show_settings

SHORTEST = 60  # the least that a token's life and a session's cap can be


def either_way(proves: str, needs: str) -> Callable[[Callable[[Run, Callable[[float], None]], None]], None]:
    """Register a journey twice: to move the clock it must run alone, but it can wait beside others."""

    def register(journey: Callable[[Run, Callable[[float], None]], None]) -> None:
        def jump(run: Run) -> None:
            journey(run, run.advance)

        def wait(run: Run) -> None:
            if not run.can("clock"):
                journey(run, run.sleep)

        jump.__name__, wait.__name__ = journey.__name__, f"{journey.__name__}_in_real_time"
        contract.scenario(proves=proves, needs=f"{needs} clock")(jump)
        contract.scenario(proves=proves, needs=f"{needs} disposable")(wait)

    return register


@either_way("token-expires revoke-is-idempotent", "write")
def outlive_a_token(run: Run, pass_time: Callable[[float], None]) -> None:
    token = mint(run, ttl_seconds=SHORTEST)
    for seconds in (SHORTEST - 10, 14):
        pass_time(seconds)
        run.call(VERIFY, key=token.jwt)
    run.call(USAGE, session_id=run.uuid(), key=token.jwt)
    if run.can("delete"):
        run.call(REVOKE, token_id=token.id)


@either_way("cap-warns-then-ends", "write spend")
def outlive_the_cap(run: Run, pass_time: Callable[[float], None]) -> None:
    line = Line(run, config({"max_session_seconds": SHORTEST}))
    for seconds in (SHORTEST - 10, 11):
        pass_time(seconds)
        line.ping()
    if line.socket.open:
        pass_time(PATIENCE)
        line.ping()
    line.end()


@contract.scenario(proves="token-expires", needs="write clock")
def outlive_a_day(run: Run) -> None:
    token = mint(run)
    for seconds in (DAY - 60, 120):
        run.advance(seconds)
        run.call(VERIFY, key=token.jwt)


@contract.scenario(
    proves="artifact-urls-expire usage-* storage-flags-narrow status-is-final end-completes-session",
    needs="write spend clock",
)
def come_back_later(run: Run) -> None:
    show_settings(run)
    line = Line(run, config({"store_recording": False, "store_audio": True}))
    line.say("Please record this.")
    line.end()
    for _ in range(2):
        read_all(run, line.session)
        run.advance(LONG_AFTER + 60)
    read_all(run, line.session)
    listing = download(run, line.session)
    if listing.get("artifacts") and listing.date:
        life = listing.json["expires_at"] - listing.date
        for seconds in (min(life, DAY) / 2, min(life, 7 * DAY) / 2 + 30):
            run.advance(max(seconds, 1))
            run.fetch(listing.get("artifacts.0.download_url"))
        download(run, line.session)
