"""The proxy that the environment names, for the document and the check alike."""

from ipaddress import ip_address
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from troth._errors import TrothError


def proxy_for(url: str) -> str | None:
    """The URL of the proxy to reach a URL by: see HTTP_PROXY, HTTPS_PROXY, ALL_PROXY and NO_PROXY.

    This machine is always reached directly, since a proxy would take `localhost` for itself.
    """
    parts = urlsplit(url)
    if _is_loopback(parts.hostname or ""):
        return None
    proxies = getproxies()
    scheme = "https" if parts.scheme in ("https", "wss") else "http"
    variable = scheme if scheme in proxies else "all"
    proxy = proxies.get(variable)
    if not proxy or proxy_bypass(parts.netloc):
        return None
    if "://" not in proxy:
        return f"http://{proxy}"
    if not proxy.lower().startswith(("http://", "https://")):
        raise TrothError(
            f"{variable.upper()}_PROXY is not an HTTP proxy. Name one, or add {parts.hostname} to NO_PROXY."
        )
    return proxy


def _is_loopback(host: str) -> bool:
    try:
        address = ip_address(host)
    except ValueError:
        return host.rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified
