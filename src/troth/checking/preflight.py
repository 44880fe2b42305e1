"""What keeps a run from giving any verdict: a server that cannot be reached, or that refuses the key."""

import socket
import ssl
from collections.abc import Iterable

from troth._errors import TrothError
from troth._gate.settings import KEY_VARIABLES, Settings, client_tls, origin_of, unreachable
from troth.history import Exchange
from troth.history.aliases import PREFIX
from troth.spec import Spec


def reach(url: str, settings: Settings) -> None:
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
    """A run whose key is refused everywhere would pass by judging nothing but refusals."""
    refusals = (401,) if any("401" in each.responses for each in spec.operations.values()) else (401, 403)
    tried = [
        each
        for each in exchanges
        if each.caller == PREFIX + role and each.status and not each.faults
        if each.operation and spec.operation(each.operation).secured
    ]
    if settings.url and tried and all(each.status in refusals for each in tried):
        given = KEY_VARIABLES[role] if role in settings.keys else "the credential"
        raise TrothError(f"The server refused {given}: {tried[0]}.")
