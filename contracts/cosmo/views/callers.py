"""Who stands behind each credential, and what it may do."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property

from troth.checking import Exchange, History, derived, get_path
from troth.patterns import Series
from troth.spec import Json

from ..api import DAY, MAY_START, MINT, REVOKE, VERIFY

SLACK = 3  # seconds either side of an expiry, in which both answers are right


@dataclass(eq=False)
class Caller:
    alias: str | None
    account: str | None = None
    mint: Exchange | None = None  # of a minted token
    minter: "Caller | None" = None
    requests: list[Exchange] = field(default_factory=list)
    verifications: list[Exchange] = field(default_factory=list)
    revocations: list[Exchange] = field(default_factory=list)  # every attempt, by anyone
    restaged: bool = False  # its workspace's settings were changed along the way
    _told: dict[str, Json] = field(default_factory=dict)

    def told(self, path: str) -> Json:
        """What every verification said, or None if they differ."""
        if path not in self._told:
            said = [each.get(path) for each in self.verifications]
            steady = said and not self.restaged and said.count(said[0]) == len(said)
            self._told[path] = said[0] if steady else None
        return self._told[path]

    @property
    def is_key(self) -> bool:
        return not self.mint and (bool(self.account) or self.told("credential") == "api_key")

    @property
    def end_user(self) -> Json:
        return get_path(self.mint.sent, "external_user_id") if self.mint else None

    @cached_property
    def viewer(self) -> Hashable:
        """Credentials with the same viewer see the same sessions."""
        return (self.minter.alias, self.end_user) if self.minter and self.minter.alias else self

    @cached_property
    def scopes(self) -> list[str] | None:
        scopes: list[str] | None = (
            self.mint.sent.get("scopes", [MAY_START]) if self.mint else self.told("scopes")
        )
        return scopes

    @property
    def lifetime(self) -> float:
        return float(self.mint.sent.get("ttl_seconds", DAY)) if self.mint else float("inf")

    @property
    def own_revocations(self) -> list[Exchange]:
        """The attempts by the key that minted it."""
        return [e for e in self.revocations if self.minter and e.caller and e.caller == self.minter.alias]

    @cached_property
    def revoked(self) -> Exchange | None:
        return Series(e for e in self.own_revocations if e.ok and e.get("revoked") is True).earliest()

    def is_young(self, at: Exchange) -> bool:
        return bool(self.mint and at.ended < self.mint.started + self.lifetime - SLACK)

    def is_expired(self, at: Exchange) -> bool:
        return bool(self.mint and at.started > self.mint.ended + self.lifetime + SLACK)

    def is_untouched(self, at: Exchange) -> bool:
        """Whether nobody had tried to revoke it yet, as far as the history shows."""
        return not self.revocations or at.before(self.revocations[0])

    def is_foreign(self, other: "Caller") -> bool:
        """Whether the two are known to be of different workspaces."""
        one, two = self.minter or self, other.minter or other
        names = [(one.account, two.account), (one.told("workspace.slug"), two.told("workspace.slug"))]
        return any(mine and theirs and mine != theirs for mine, theirs in names)


def caller_of(history: History, exchange: Exchange) -> Caller:
    return callers(history).get(exchange.caller or "") or Caller(None)


def tokens(history: History) -> list[Caller]:
    return [each for each in callers(history).values() if each.mint]


@derived
def callers(history: History) -> dict[str, Caller]:
    restaged = {each.account for each in history.stagings if each.action == "stage"}
    found = {
        alias: Caller(alias, requests[0].account, requests=requests, restaged=requests[0].account in restaged)
        for alias, requests in history.group(lambda each: each.caller, history).items()
    }
    revocations = history.group(lambda each: str(each.path.get("token_id")), history.sent(REVOKE))
    for mint in history.ok(MINT):
        if mint.valid and not mint.malformed:
            token = found.setdefault(mint.json["jwt"], Caller(mint.json["jwt"]))
            token.mint, token.minter = mint, found.get(mint.caller or "") or Caller(None)
            token.revocations = revocations.get(mint.json["token_id"], [])
    for verification in history.ok(VERIFY):
        if verification.caller and not verification.malformed:
            found[verification.caller].verifications.append(verification)
    return found
