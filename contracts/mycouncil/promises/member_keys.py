"""The keys that an owner issues for a member."""

from collections.abc import Iterator

from troth.checking import Finding, History, equal, expect, holds
from troth.patterns import SUCCESS, Keys, breach

from ..api import ERRORS, INTRODUCTION, MEMBER_ROUTES, TEAM, WORK_ROUTES
from ..contract import contract
from ..steps import name_sent, plain_body
from ..views.roster import entries, issues, key_lists, keys_in, member_of, steady_keys

MAX_KEYS = 5


@contract.promise("raw-key-shown-once", cites=[TEAM, INTRODUCTION])
def raw_key_shown_once(history: History) -> Iterator[Finding]:
    """An issued key can be used, and no reply but the one that issued it ever holds it."""
    issued = issues(history)
    for exchange in history.of():
        issue = issued.get(exchange.caller)
        answered = exchange.ok or (exchange.status == 401 and not exchange.faults)
        reads_balance = answered and exchange.operation == "getBalance"
        if issue and reads_balance and issue.surely_active(history, exchange):
            yield expect(exchange, SUCCESS, because=issue.exchange)
        if exchange.operation == "createMemberKey" or not exchange.body:
            continue
        for key, shown in issued.items():
            if key and key.encode() in exchange.body:
                yield breach("no sign of the key", "the key itself", exchange, shown.exchange)
    for listing in history.ok("listMemberKeys"):
        if listed := entries(listing.json):
            yield holds(not any(key.get("raw_key") for key in listed), "no raw_key", "a raw_key", listing)


@contract.promise("issued-key-is-listed", cites=TEAM)
def issued_key_is_listed(history: History) -> Iterator[Finding]:
    """A new key is in the member's list straight away, and `api_keys_count` is that list's length."""
    for issue in issues(history).values():
        listing = key_lists(history)[issue.member].after(issue.exchange)
        if listing and issue.surely_active(history, listing):
            listed = sorted(keys_in(listing) or ())
            yield holds(issue.id in listed, "the new key in the list", listed, listing, issue.exchange)
    if not history.exclusive:
        return
    for card in history.ok("getMember"):
        if card.get("usage") and (listing := steady_keys(history, card, member_of(card))):
            yield expect(card, because=listing, usage__api_keys_count=len(keys_in(listing) or ()))


@contract.promise("revoked-key-is-dead", cites=[TEAM, ERRORS])
def revoked_key_is_unlisted(history: History) -> Iterator[Finding]:
    """A key that was revoked gets 401 from every route, and is gone from the member's list."""
    for revocation in history.of("revokeMemberKey"):
        if revocation.ok and (listing := key_lists(history)[member_of(revocation)].after(revocation)):
            gone = revocation.path["key_id"] not in (keys_in(listing) or ())
            yield holds(gone, "a list without the revoked key", "it is listed", listing, revocation)


keys = Keys(
    contract,
    operations=["getBalance", "autoConfig", "startDebate", *WORK_ROUTES, *MEMBER_ROUTES],
    revocations=lambda history: {key: issue.revoked for key, issue in issues(history).items()},
    body=plain_body,
)
keys.revoked_refused("revoked-key-is-dead")


@contract.promise("five-active-keys", cites=[INTRODUCTION, TEAM])
def five_active_keys(history: History) -> Iterator[Finding]:
    """Where a member's keys are capped, the cap is five, and a revoked key does not count."""
    # The page states the cap for an account's own keys, so a server that never refuses is not judged.
    owners = {(issue.exchange.caller, issue.member) for issue in issues(history).values()}
    names = history.group(name_sent, history.sent("createMemberKey"))
    full = {}
    for refusal in history.decided("createMemberKey"):
        name, member = name_sent(refusal), member_of(refusal)
        plain = name.replace("-", "").isalnum() and name.isascii()
        innocent = refusal.valid and plain and len(names[name]) == 1
        if not (refusal.refused and innocent and (refusal.caller, member) in owners):
            continue
        if not (listing := steady_keys(history, refusal, member)):
            continue
        active = len(keys_in(listing) or ())
        telling = refusal.status not in (404, 422) and (history.exclusive or active > MAX_KEYS)
        if active == MAX_KEYS or telling:
            yield equal("the active keys at a refusal", active, MAX_KEYS, refusal, listing)
        if active == MAX_KEYS:
            full[member] = refusal
    for listing in history.ok("listMemberKeys"):
        if (capped := full.get(member_of(listing))) and capped.before(listing):
            count = len(entries(listing.json))
            yield holds(count <= MAX_KEYS, f"{MAX_KEYS} keys at most", count, listing, capped)
