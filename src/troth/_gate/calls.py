"""A request that a scenario wants sent, and the credential that goes with it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias
from urllib.parse import quote, urljoin, urlsplit

from troth._gate.needs import Skip
from troth._gate.settings import origin_of
from troth.spec import Operation, Request, Spec
from troth.spec._security import Scheme


@dataclass(frozen=True)
class InvalidCredential:
    """A credential that no server has issued."""

    well_formed: bool


MALFORMED = InvalidCredential(False)
UNKNOWN = InvalidCredential(True)

# A role (`key`, `other`, or one that the contract declares), a token from an earlier reply, a bogus
# credential, or None for none.
Key: TypeAlias = str | InvalidCredential | None


@dataclass(frozen=True)
class PlannedCall:
    """A request that has not been sent. `Run.prepare` makes one, for `Run.send` or `Run.together`."""

    request: Request  # it may hold aliases, and holds no credential yet
    operation: Operation | None
    key: Key = "key"
    origin: str = ""  # of a URL that a reply gave, if that is outside the API's base
    retry: bool = True  # whether to wait out a rate limit, and repeat after a transient failure
    timeout: float | None = None
    generated: bool = False  # troth chose its values, and no author of a scenario did
    effects: frozenset[str] = frozenset({"read"})  # if it belongs to no operation


def call_to(spec: Spec, base_url: str, url: str, key: Key, headers: Mapping[str, str] | None) -> PlannedCall:
    """A GET of a URL that a reply gave."""
    base = urlsplit(base_url)
    is_under_base = bool(base.path) and url.startswith(base.path + "/")
    is_bare_path = url.startswith("/") and not url.startswith("//") and not is_under_base
    try:
        parts = urlsplit(base_url + url if is_bare_path else urljoin(base_url + "/", url))
        home = origin_of(parts.geturl()) == origin_of(base_url)
    except ValueError:
        raise Skip("a reply held a URL that cannot be read") from None
    if parts.scheme not in ("http", "https", "ws", "wss") or "@" in parts.netloc:
        raise Skip("a reply held a URL that is not plain HTTP")
    path, query = (quote(part, safe="%/?:@!$&'()*+,;=") for part in (parts.path or "/", parts.query))
    lowered = {name.lower(): value for name, value in (headers or {}).items()}
    if home and path.startswith(base.path + "/"):
        request = Request("GET", path.removeprefix(base.path), query, lowered)
        found = spec.router.find("GET", request.path, request.query)
        return PlannedCall(request, found[0] if found else None, key)
    return PlannedCall(Request("GET", path, query, lowered), None, key, f"{parts.scheme}://{parts.netloc}")


def schemes_for(spec: Spec, operation: Operation | None, given: Mapping[str, str], key: str) -> list[Scheme]:
    """The security alternative that the credentials at hand fit best."""
    options = [each for each in (operation.security if operation else ()) if each]
    options = options or [[scheme] for scheme in spec.schemes.values()]

    def fit(schemes: list[Scheme]) -> tuple[bool, bool, bool]:
        basic = any(scheme.prefix == "Basic" for scheme in schemes)
        return all(scheme.name in given for scheme in schemes), basic == (":" in key), len(schemes) == 1

    return max(options, key=fit, default=[])


def with_credential(request: Request, schemes: list[Scheme], given: Mapping[str, str], key: str) -> Request:
    for scheme in schemes:
        if credential := given.get(scheme.name, key):
            request = scheme.attach(request, scheme.format_credential(credential))
    return request


def with_bogus(request: Request, schemes: list[Scheme], bogus: InvalidCredential, prefix: str) -> Request:
    unknown = prefix + "0f3a9c1e7b5d4e2f8a6c0b9d7e5f3a1c"
    for scheme in schemes:
        made_up = f"{unknown}:{unknown}" if scheme.prefix == "Basic" else unknown
        request = scheme.attach(
            request, scheme.format_credential(made_up) if bogus.well_formed else "Malformed !not-a-key!"
        )
    return request
