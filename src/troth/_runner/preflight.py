"""Whether a run can get in: that the server can be reached, and that its keys work and go on working."""

import socket
import ssl
from collections.abc import Iterable
from itertools import dropwhile

from troth._env_proxy import proxy_for
from troth._errors import TrothError
from troth._gate.settings import Settings, client_tls, origin_of, unreachable
from troth._runner.refusals import is_accepted
from troth.history import Exchange, alias_of
from troth.spec import Spec

SHARED = "shared"  # the name of the deployment's own world
ACCOUNTS = ("key", "other")  # the roles whose credentials the user gives, and no scenario revokes
ACCESS_REFUSALS = (401, 403)
# A lapsed login or plan may also get a redirect, one of these, or a 200 with an error in it.
_LOCKOUTS = (*ACCESS_REFUSALS, 302, 303, 307, 402, 404, 410, 419, 423, 440, 498)
ENOUGH_OPERATIONS = 3  # that once took a key and now refuse it, to rule out a reason of their own


def reach(url: str, settings: Settings) -> None:
    """Raise unless a connection can be opened to the URL, or to the proxy that leads there."""
    url = proxy_for(url) or url
    secure, host, port = origin_of(url)
    tls = client_tls(settings.ca, settings.cert, settings.cert_key)
    try:
        with socket.create_connection((host, port), timeout=settings.timeout or 10) as connection:
            if secure:
                context = tls if isinstance(tls, ssl.SSLContext) else ssl.create_default_context()
                context.wrap_socket(connection, server_hostname=host).close()
    except (OSError, UnicodeError) as error:
        raise unreachable(url, error) from None


def refuse_dead_key(spec: Spec, settings: Settings, role: str, exchanges: Iterable[Exchange]) -> None:
    """Raise if the server refused a key each time. The run would judge nothing but refusals."""
    lists_401 = any("401" in each.responses for each in spec.operations.values())
    refusals = (401,) if lists_401 else ACCESS_REFUSALS
    tried = uses_of_key(spec, role, exchanges)
    if settings.url and tried and all(each.status in refusals for each in tried):
        raise TrothError(
            f"The server refused {settings.source_of_key(role)}: {tried[0]}.{_on_prefixes(spec)}"
        )


def _on_prefixes(spec: Spec) -> str:
    """Documents often declare a token as an API key, and leave out the word that must precede it."""
    for scheme in spec.schemes.values():
        if scheme.parameter.lower() == "authorization" and not (scheme.prefix or scheme.described_prefix):
            return " If the Authorization header needs a prefix, such as `Bearer `, put that in the key."
    return ""


def roles_in_doubt(spec: Spec, settings: Settings, exchanges: Iterable[Exchange]) -> list[str]:
    """The keys that were refused after their last success. One more probe shows whether they still work."""
    shared = [each for each in exchanges if each.world == SHARED]
    if not settings.url:
        return []
    finals = {role: _final_refusals(uses_of_key(spec, role, shared)) for role in ACCOUNTS}
    return [role for role, refusals in finals.items() if not all(map(_is_about_an_id, refusals))]


def refusals_after_expiry(spec: Spec, role: str, exchanges: Iterable[Exchange]) -> list[Exchange]:
    """The refusals that a key got once it had stopped working, in order. Empty if it worked to the end."""
    uses = uses_of_key(spec, role, (each for each in exchanges if each.world == SHARED))
    refusals = _final_refusals(uses)
    if not refusals:
        return []
    accepted = [each for each in uses if each.ok and each not in refusals]
    once_accepted = {_read_identity(each) for each in accepted} - {None}
    reversals = [each for each in refusals if _read_identity(each) in once_accepted]
    if len({each.operation for each in reversals if not each.path}) > 1:
        return list(dropwhile(_is_about_an_id, refusals))
    plain = [each for each in refusals if each.status in ACCESS_REFUSALS]
    turned = {each.operation for each in plain} & {each.operation for each in accepted}
    # Many APIs give a 403 for what is gone or foreign, so one alone shows little.
    is_telling = any(each.status == 401 or (each.status == 403 and not each.path) for each in reversals)
    return plain if len(turned) >= ENOUGH_OPERATIONS or is_telling else []


def uses_of_key(spec: Spec, role: str, exchanges: Iterable[Exchange]) -> list[Exchange]:
    """The answered requests to secured operations that carried this role's key, in order."""
    uses = (
        each
        for each in exchanges
        if each.caller == alias_of(role) and each.credential == "offered" and each.status and not each.faults
        if each.operation and spec.operation(each.operation).secured
    )
    return sorted(uses, key=lambda each: each.started)


def _final_refusals(uses: list[Exchange]) -> list[Exchange]:
    """The possible lockouts that no success came after, if there was one before."""
    last = next(filter(is_accepted, reversed(uses)), None)
    later = (each for each in uses if last and each.ended > last.started)
    return [each for each in later if each.status in _LOCKOUTS or (each.ok and not is_accepted(each))]


def _is_about_an_id(refusal: Exchange) -> bool:
    return refusal.status in (404, 410) and bool(refusal.path)


def _read_identity(exchange: Exchange) -> tuple[str, str] | None:
    request = exchange.request
    if request.method != "GET":
        return None
    return (request.path, request.query)
