"""Whose promises are judged: the server's, the client's, or both."""

from collections.abc import Iterable
from typing import Literal

from troth._gate.settings import matches
from troth._registry import Api
from troth._runner.judging import promises_of
from troth.checking._contract import Promise
from troth.conduct._rules import rules_for

Judged = Literal["server", "client", "both"]


def conduct_promises(api: Api) -> list[Promise]:
    """The rules for an API's clients."""
    return rules_for(api.spec, api.contract, api.conduct)


def promises_for(api: Api, only: Iterable[str] = (), judged: Judged = "both") -> list[Promise]:
    """The server's promises, the client's, or both, or those of them that a glob names."""
    clients = conduct_promises(api) if judged != "server" else []
    chosen = [each for each in clients if not only or matches(only, each.id, f"{api.name}/{each.id}")]
    return (promises_of(api, only) if judged != "client" else []) + chosen
