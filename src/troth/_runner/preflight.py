"""Whether a run can get in: that the server can be reached, and that its keys work and go on working."""

import socket
import ssl
from collections.abc import Iterable

from troth._env_proxy import proxy_for
from troth._errors import TrothError
from troth._gate.settings import Settings, client_tls, origin_of, unreachable
from troth.history import Exchange, alias_of
from troth.spec import Spec

SHARED = "shared"  # the name of the deployment's own world
ACCOUNTS = ("key", "other")  # the roles whose credentials the user gives, and no scenario revokes
ACCESS_REFUSALS = (401, 403)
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
    return [role for role in ACCOUNTS if _final_refusals(uses_of_key(spec, role, shared))]


def refusals_after_expiry(spec: Spec, role: str, exchanges: Iterable[Exchange]) -> list[Exchange]:
    """The refusals that a key got once it had stopped working, in order. Empty if it worked to the end."""
    uses = uses_of_key(spec, role, (each for each in exchanges if each.world == SHARED))
    refusals = _final_refusals(uses)
    accepted = [each for each in uses if each.ok]
    turned = {each.operation for each in refusals} & {each.operation for each in accepted}
    # Many APIs give a 403 for what is gone or foreign, so one alone shows little.
    once_accepted = {_read_identity(each) for each in accepted} - {None}
    telling = (each for each in refusals if each.status == 401 or not each.path)
    if len(turned) >= ENOUGH_OPERATIONS or any(_read_identity(each) in once_accepted for each in telling):
        return refusals
    return []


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
    """The 401s and 403s that no success came after, if there was one before."""
    successes = [each.started for each in uses if each.ok]
    if not successes:
        return []
    return [each for each in uses if each.status in ACCESS_REFUSALS and each.ended > successes[-1]]


def _read_identity(exchange: Exchange) -> tuple[str, str] | None:
    request = exchange.request
    if request.method != "GET":
        return None
    return (request.path, request.query)
