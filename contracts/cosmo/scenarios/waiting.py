"""Scenarios about a minute or more. They move the clock, or wait if the deployment is a throwaway."""

from collections.abc import Callable

from troth.checking import Run
from troth.patterns import Pattern, try_every_way

from ..api import DAY, LIST, LONG_AFTER, PATIENCE, READS, REVOKE, TOKEN_SCOPES, VERIFY
from ..client import Client
from ..contract import contract
from ..payloads import config
from ..steps import download, mint, read_all, show_settings

SHORTEST = 60  # the least that a token's life and a session's cap can be
journey = Pattern(contract).journey


@journey(proves="token-expires revoke-is-idempotent", needs="write")
def outlive_a_token(run: Run, pass_time: Callable[[float], None]) -> None:
    token = mint(run, ttl_seconds=SHORTEST, scopes=list(TOKEN_SCOPES))
    for seconds in (SHORTEST - 10, 14):
        pass_time(seconds)
        run.call(VERIFY, key=token.jwt)
    try_every_way(run, [LIST, *READS], token.jwt)
    if run.can("delete"):
        run.call(REVOKE, token_id=token.id)


@journey(proves="cap-warns-then-ends", needs="write spend")
def outlive_the_cap(run: Run, pass_time: Callable[[float], None]) -> None:
    client = Client(run, config({"max_session_seconds": SHORTEST}))
    for seconds in (SHORTEST - 10, 11):
        pass_time(seconds)
        client.ping()
    if client.socket.open:
        pass_time(PATIENCE)
        client.ping()
    client.end()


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
    client = Client(run, config({"store_recording": False, "store_audio": True}))
    client.say("Please record this.")
    client.end()
    for _ in range(2):
        read_all(run, client.session)
        run.advance(LONG_AFTER + 60)
    read_all(run, client.session)
    listing = download(run, client.session)
    if listing.get("artifacts") and listing.date:
        life = listing.json["expires_at"] - listing.date
        for seconds in (min(life, DAY) / 2, min(life, 7 * DAY) / 2 + 30):
            run.advance(max(seconds, 1))
            run.fetch(listing.get("artifacts.0.download_url"))
        download(run, client.session)
