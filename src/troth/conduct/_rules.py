"""The rules that apply to one API's clients, as promises."""

from collections.abc import Callable
from functools import partial, update_wrapper
from typing import Any

from troth.checking._contract import Contract, Promise
from troth.conduct._hooks import Conduct
from troth.conduct._polling import stops_polling
from troth.conduct._requests import nothing_deprecated, valid_requests
from troth.conduct._retries import keeps_key, key_headers, no_futile_retry, waits_as_told
from troth.spec import Spec


def rules_for(spec: Spec, contract: Contract, conduct: Conduct) -> list[Promise]:
    """The rules for an API's clients, without those that it gives nothing to apply to."""
    rules = [_rule(valid_requests, contract)]
    if key_headers(spec):
        rules.append(_rule(keeps_key, conduct))
    rules += [_rule(waits_as_told, conduct), _rule(no_futile_retry, conduct)]
    if endings := conduct.endings(spec):
        rules.append(_rule(stops_polling, endings))
    return [*rules, _rule(nothing_deprecated, conduct.deprecations(spec))]


def _rule(judge: Callable[..., Any], particulars: object) -> Promise:
    name = "conduct-" + judge.__name__.replace("_", "-")
    return Promise.of(name, update_wrapper(partial(judge, particulars), judge), "#/paths", "Client conduct")
