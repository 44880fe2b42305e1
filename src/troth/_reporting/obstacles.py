"""What makes a run's verdicts worth too little to be a result: a wrong URL, or a key that did not get in."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from urllib.parse import urlsplit

from troth._gate.settings import KEY_VARIABLES
from troth._json import Json, shorten
from troth._reporting.coverage import is_success
from troth._runner.judging import Checked
from troth._runner.preflight import ACCESS_REFUSALS, ACCOUNTS, refusals_after_expiry, uses_of_key
from troth.checking._general import GENERAL
from troth.checking._leniency import retry_after
from troth.history import Exchange

FEWEST_RECORDED = 3  # refused operations in a recording, which may well be of a client without a key

_HEALTH_PATH = re.compile(
    r"(?i)/|.*/_*(health(z|[_-]?check)?|ping|(live|ready)z?|(live|readi)ness|version)_*/?"
)


def wrong_url(checked: Checked) -> str:
    """Says so if the URL lacks the document's base path, and the API is not there."""
    spec = checked.api.spec
    metadata = checked.record.metadata
    base = spec.base_path.rstrip("/")
    url = metadata.url.rstrip("/")
    if metadata.mode != "check" or not url or urlsplit(url).path.endswith(base):
        return ""
    tried = _by_operation(each for each in checked.record.exchanges if each.status)
    found = [name for name, replies in tried.items() if not all(map(_is_from_elsewhere, replies))]
    # A server may have `/` or `/health` outside its base path too.
    if len(found) > 1 or 2 * len(found) >= len(tried):
        return ""
    # Where only made-up ids were sent, a 404 is the API's own answer.
    if found and all(replies[0].path for name, replies in tried.items() if name not in found):
        return ""
    return (
        f"the API was not found at {url}, which lacks the document's base path {base}. "
        f"Try --url {_with_base(url, base)}."
    )


def obstacle(checked: Checked) -> str:
    """Why the run tested next to nothing, or only for a while. Empty if it had no such trouble."""
    metadata = checked.record.metadata
    if metadata.mode != "check":
        if not _tests_operations(checked):
            return ""
        return _recorded_refusals(checked)
    if not metadata.url:
        return ""
    if expired := _expired_key(checked):
        return expired
    if not _tests_operations(checked):
        return ""
    tests = (_refused_key, _missing_key, _undeclared_login, _long_wait, _no_success)
    return next(filter(None, (test(checked) for test in tests)), "")


def _tests_operations(checked: Checked) -> bool:
    """Whether the selected promises need successes. One about refusals may be chosen alone."""
    chosen = {verdict.promise.id for verdict in checked.verdicts}
    return bool(chosen & (GENERAL.keys() - {"auth-enforced"}))


def _expired_key(checked: Checked) -> str:
    for role in ACCOUNTS:
        if refusals := refusals_after_expiry(checked.api.spec, role, checked.record.exchanges):
            return (
                f"{KEY_VARIABLES[role]} stopped working during the run, from {_example(refusals[0])} on. "
                "Give a key that lasts, or --key-command."
            )
    return ""


def _refused_key(checked: Checked) -> str:
    uses = uses_of_key(checked.api.spec, "key", checked.record.exchanges)
    lists = {each.request.path.rstrip("/"): each for each in uses if each.ok and not each.path}
    tried = _by_operation(each for each in uses if not _hides_an_unknown_id(each, lists))
    refusals = _only_refusals(checked, tried)
    if 2 * len(refusals) <= len(tried):
        return ""
    return (
        f"{len(refusals)} of the {len(tried)} secured operations that were tried only ever refused the key, "
        f"as in {_example(refusals[0])}. Give a key with more access, or --exclude those operations."
    )


def _hides_an_unknown_id(exchange: Exchange, lists: dict[str, Exchange]) -> bool:
    """Some servers answer 403 for an id that does not exist. An empty account has no other to try."""
    if exchange.status != 403 or not exchange.path:
        return False
    above = (reply for path, reply in lists.items() if path and exchange.request.path.startswith(f"{path}/"))
    return any(_is_empty_list(reply.json) for reply in above)


def _is_empty_list(body: Json) -> bool:
    members = body.values() if isinstance(body, dict) else [body]
    arrays = [each for each in members if isinstance(each, list)]
    return bool(arrays) and not any(arrays)


def _missing_key(checked: Checked) -> str:
    spec = checked.api.spec
    metadata = checked.record.metadata
    gaps = (gap for outcome in metadata.outcomes for gap in outcome.gaps)
    secured = [
        each for each in checked.record.exchanges if each.operation and spec.operation(each.operation).secured
    ]
    if not any(gap.flag == KEY_VARIABLES["key"] for gap in gaps):
        return ""
    if any(each.credential == "offered" for each in secured):
        return ""
    tried = _by_operation(secured)
    if tried and 2 * len(_only_refusals(checked, tried)) <= len(tried):
        return ""
    return "no key was given, so the secured operations were not tested. Set TROTH_KEY, or --exclude them."


def _undeclared_login(checked: Checked) -> str:
    """Many documents leave their security out. There, only a 401 is surely about the credential."""
    if any(operation.secured for operation in checked.api.spec.operations.values()):
        return ""
    tried = _by_operation(each for each in checked.record.exchanges if each.status)
    refusals = [each for each in _only_refusals(checked, tried) if each.status == 401]
    if 2 * len(refusals) <= len(tried):
        return ""
    return (
        f"{len(refusals)} of the {len(tried)} operations that were tried want a credential that the document "
        f"does not declare, as in {_example(refusals[0])}. Give one that works with -H."
    )


def _recorded_refusals(checked: Checked) -> str:
    spec = checked.api.spec
    tried = _by_operation(each for each in checked.record.exchanges if each.status)
    tried = {name: replies for name, replies in tried.items() if spec.operation(name).secured}
    refusals = _only_refusals(checked, tried)
    if len(refusals) < FEWEST_RECORDED or 2 * len(refusals) <= len(tried):
        return ""
    return (
        f"{len(refusals)} of the {len(tried)} secured operations in the traffic only ever refused access, "
        f"as in {_example(refusals[0])}."
    )


def _long_wait(checked: Checked) -> str:
    """A rate limit that outlasted the run, and came before most operations had their turn."""
    exchanges = checked.record.exchanges
    metadata = checked.record.metadata
    waits = [(retry_after(each) or 0, each) for each in exchanges if each.status == 429 and not each.faults]
    wait, refusal = max(waits, key=lambda pair: pair[0], default=(0, None))
    if refusal is None or refusal.ended + wait <= metadata.started + metadata.seconds + 60:
        return ""
    due = checked.api.spec.operations.keys() - metadata.withheld.keys() - set(metadata.excluded)
    if 2 * len(due & _succeeded(checked)) > len(due):
        return ""
    return (
        f"the server said to wait {wait:,.0f} s at {_example(refusal)}, so most operations were not tested."
    )


def _no_success(checked: Checked) -> str:
    """A health check answers anybody, and so does whatever needs no key. Neither shows that a run got in."""
    if checked.record.metadata.only:
        return ""
    spec, succeeded = checked.api.spec, _succeeded(checked)
    answered = [each for each in checked.record.exchanges if each.operation and each.status]
    groups = {
        "every request": answered,
        "every request but a health check": [
            each for each in answered if not _HEALTH_PATH.fullmatch(spec.operation(each.operation).path)
        ],
        "every request that needs a key": uses_of_key(spec, "key", answered),
    }
    for words, requests in groups.items():
        if requests and succeeded.isdisjoint(each.operation for each in requests):
            keyed = [each for each in requests if each.credential == "offered"]
            [(status, _)] = Counter(each.status for each in keyed or requests).most_common(1)
            how = f"{status} and an error in the body" if status == 200 else status
            return f"{words} was turned away, most with {how}. Are the URL and TROTH_KEY right?"
    return ""


def _succeeded(checked: Checked) -> set[str]:
    spec = checked.api.spec
    return {
        name
        for name, replies in _by_operation(checked.record.exchanges).items()
        if any(is_success(spec.operation(name), each) for each in replies)
    }


def _only_refusals(checked: Checked, tried: dict[str, list[Exchange]]) -> list[Exchange]:
    """One 401 or 403 of each operation that gave some, and never a success."""
    refusals = []
    for name, replies in tried.items():
        operation = checked.api.spec.operation(name)
        if not any(is_success(operation, each) for each in replies):
            refusals += [each for each in replies if each.status in ACCESS_REFUSALS][:1]
    return refusals


def _is_from_elsewhere(exchange: Exchange) -> bool:
    """Whether the reply is what a server gives for a path that it does not have: a web page, at best."""
    is_page = exchange.media_type == "text/html" or 300 <= (exchange.status or 0) < 400
    return exchange.status in (404, 405) or (is_page and exchange.malformed)


def _with_base(url: str, base: str) -> str:
    """The URL may have the first part of the base path already."""
    starts = (base[:end] for end in range(len(base), 0, -1) if base[end : end + 1] == "/")
    return url + base.removeprefix(next((each for each in starts if url.endswith(each)), ""))


def _by_operation(exchanges: Iterable[Exchange]) -> dict[str, list[Exchange]]:
    groups = defaultdict(list)
    for exchange in exchanges:
        if exchange.operation:
            groups[exchange.operation].append(exchange)
    return groups


def _example(exchange: Exchange) -> str:
    return shorten(str(exchange), 120)
