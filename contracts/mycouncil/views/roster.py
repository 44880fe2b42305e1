"""Members and their keys. The page names no id field and no list wrapper, so any usual one will do."""

from dataclasses import dataclass

from troth.checking import Exchange, History, derived, get_path
from troth.history import Span
from troth.patterns import Series, changes, series
from troth.spec import Json

from ..api import KEY_CHANGES


@dataclass(eq=False)
class Issue:
    """A key that an owner made for a member."""

    exchange: Exchange
    member: str
    id: str | None
    revocations: list[Exchange]  # all attempts

    def surely_active(self, history: History, exchange: Exchange) -> bool:
        untouched = all(each.refused or exchange.before(each) for each in self.revocations)
        return history.complete and self.id is not None and self.exchange.before(exchange) and untouched

    @property
    def revoked(self) -> Exchange | None:
        return Series(each for each in self.revocations if each.ok).earliest()


def id_of(entry: Json, kind: str) -> str | None:
    paths = (f"{kind}_id", "id", f"{kind}.id", f"api_{kind}.id", "user_id" if kind == "member" else "id")
    return next((str(found) for path in paths if (found := get_path(entry, path)) is not None), None)


def entries(body: Json) -> list[Json]:
    lists = [each for each in body.values() if isinstance(each, list)] if isinstance(body, dict) else [body]
    return [entry for each in lists if isinstance(each, list) for entry in each if isinstance(entry, dict)]


def members_in(listing: Exchange) -> dict[str, Json]:
    """The active ones, by id. An invitation has no usage."""
    active = (each for each in entries(listing.json) if isinstance(each.get("usage"), dict))
    return {member: each for each in active if (member := id_of(each, "member"))}


def keys_in(listing: Exchange) -> set[str] | None:
    """None if the entries cannot be told apart."""
    ids = [id_of(each, "key") for each in entries(listing.json)]
    return None if None in ids or listing.json is None else set(filter(None, ids))


def member_of(exchange: Exchange) -> str:
    return str(exchange.path.get("member_id"))


@derived
def members_seen(history: History) -> set[str]:
    return {member for listing in history.ok("listMembers") for member in members_in(listing)}


@derived
def issues(history: History) -> dict[str | None, Issue]:
    """By the key's alias, which is the `caller` of what is sent with it."""
    attempts = history.group(lambda e: (member_of(e), e.path.get("key_id")), history.sent("revokeMemberKey"))
    found: dict[str | None, Issue] = {}
    for each in history.ok("createMemberKey"):
        if isinstance(raw_key := each.get("raw_key"), str):
            member, key_id = member_of(each), id_of(each.json, "key")
            found[raw_key] = Issue(each, member, key_id, attempts.get((member, key_id), []))
    return found


@derived
def key_lists(history: History) -> dict[str, Series[Exchange]]:
    return series((each for each in history.ok("listMemberKeys") if keys_in(each) is not None), member_of)


@derived
def key_changes(history: History) -> Series[Span]:
    return changes(history.sent(*KEY_CHANGES))


def steady_keys(history: History, exchange: Exchange, member: str) -> Exchange | None:
    """A list of the keys that a member had during an exchange: the lists before and after it agree.

    Unless the history is exclusive, another client's key may have come and gone between them.
    """
    lists = key_lists(history)[member].around(exchange)
    steady = lists and history.complete and not key_changes(history).touching(*lists)
    return lists[0] if lists and steady and keys_in(lists[0]) == keys_in(lists[1]) else None
