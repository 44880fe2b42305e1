"""The rules that apply to one API's clients, as promises."""

from collections.abc import Callable, Iterable
from functools import partial, update_wrapper
from typing import Any, Literal

from troth._gate.settings import matches
from troth._registry import Api
from troth.checking._contract import Promise
from troth.checking.judging import promises_of
from troth.conduct._polling import stops_polling
from troth.conduct._requests import nothing_deprecated, valid_requests
from troth.conduct._retries import keeps_key, key_headers, no_futile_retry, waits_as_told

Judged = Literal["server", "client", "both"]


def conduct_promises(api: Api) -> list[Promise]:
    """Those that have something to apply to."""
    conduct, spec = api.conduct, api.spec
    endings = conduct.endings(spec)
    return [
        _rule(valid_requests, api.contract),
        *([_rule(keeps_key, conduct)] if key_headers(spec) else []),
        _rule(waits_as_told, conduct),
        _rule(no_futile_retry, conduct),
        *([_rule(stops_polling, endings)] if endings else []),
        _rule(nothing_deprecated, conduct.deprecations(spec)),
    ]


def promises_for(api: Api, only: Iterable[str] = (), judged: Judged = "both") -> list[Promise]:
    """The server's promises, the client's, or both, or those of them that a glob names."""
    clients = conduct_promises(api) if judged != "server" else []
    chosen = [each for each in clients if not only or matches(only, each.id, f"{api.name}/{each.id}")]
    return (promises_of(api, only) if judged != "client" else []) + chosen


def _rule(judge: Callable[..., Any], particulars: object) -> Promise:
    name = "conduct-" + judge.__name__.replace("_", "-")
    return Promise.of(name, update_wrapper(partial(judge, particulars), judge), "#/paths", "Client conduct")
