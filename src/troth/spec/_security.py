"""Where each security scheme puts its credential."""

import base64
import binascii
import re
from dataclasses import dataclass, replace
from urllib.parse import parse_qsl, urlencode

from troth._json import Json
from troth.spec._messages import Request
from troth.spec._schema import pointers

# How descriptions say it: `with required prefix "Token"`, `prepended with "token"`, or `Bearer <key>`.
_DESCRIBED_PREFIX = re.compile(
    r"""(?:[Pp]refix|(?:[Pp]refixed|[Pp]repended) with):? ["'`]([A-Za-z][\w-]*[A-Za-z]) ["'`]"""
    r"""|(?:required prefix|[Pp]refixed with|[Pp]repended with) ["'`](?i:(bearer|token|api-?key|jwt))["'`]"""
    r"""|\b(Bearer|Token|Api-?Key|JWT) [<{\[]"""
)


@dataclass(frozen=True)
class Flow:
    """One way to get an OAuth2 token. A URL that the flow lacks is empty, and any may be relative."""

    name: str  # clientCredentials, password, authorizationCode, implicit or deviceAuthorization
    token_url: str
    refresh_url: str
    authorization_url: str
    scopes: tuple[str, ...]


@dataclass(frozen=True)
class Scheme:
    """A security scheme: where a request carries its credential, and how."""

    name: str
    where: str  # header, query or cookie
    parameter: str
    prefix: str = ""  # such as Bearer
    kind: str = "http"  # or apiKey, oauth2 or openIdConnect
    flows: tuple[Flow, ...] = ()
    described_prefix: str = ""  # of an API key. Only prose names it, so it is sent but never demanded.

    def offered(self, request: Request) -> str | None:
        """What the request holds in this scheme's place, well formed or not."""
        if self.where == "header":
            return request.headers.get(self.parameter.lower())
        found = dict(parse_qsl(request.query)) if self.where == "query" else cookies(request)
        return found.get(self.parameter)

    def credential(self, request: Request) -> str | None:
        """The credential, if it is well formed. For Basic that is `user:password`."""
        value = self.offered(request)
        if value and self.described_prefix:
            return value.removeprefix(f"{self.described_prefix} ")
        if not value or not self.prefix:
            return value or None
        prefix, _, token = value.partition(" ")
        if prefix.lower() != self.prefix.lower():
            return None
        if self.prefix != "Basic":
            return token.strip() or None
        try:
            pair = base64.b64decode(token.strip(), validate=True).decode()
        except (binascii.Error, ValueError):
            return None
        return pair if ":" in pair else None

    def format_credential(self, credential: str) -> str:
        """The credential as it travels."""
        if self.described_prefix and " " not in credential:  # with a space, it has a prefix of its own
            return f"{self.described_prefix} {credential}"
        token = base64.b64encode(credential.encode()).decode() if self.prefix == "Basic" else credential
        return f"{self.prefix} {token}".strip()

    def attach(self, request: Request, value: str) -> Request:
        """A copy of the request with a value in this scheme's place."""
        if self.where == "query":
            return replace(
                request, query="&".join(filter(None, [request.query, urlencode({self.parameter: value})]))
            )
        name = self.parameter.lower()
        if self.where == "cookie":
            name = "cookie"
            value = "; ".join(filter(None, [request.headers.get(name), f"{self.parameter}={value}"]))
        return replace(request, headers={**request.headers, name: value})


def cookie_pairs(request: Request) -> dict[str, list[str]]:
    pairs: dict[str, list[str]] = {}
    for pair in request.headers.get("cookie", "").split(";"):
        name, _, value = pair.strip().partition("=")
        if name:
            pairs.setdefault(name, []).append(value[1:-1] if value[:1] == '"' == value[-1:] else value)
    return pairs


def cookies(request: Request) -> dict[str, str]:
    return {name: values[-1] for name, values in cookie_pairs(request).items()}


def read_schemes(document: Json) -> dict[str, Scheme]:
    """The schemes that show in a request, which mutual TLS does not."""
    schemes = {}
    for name in document.get("components", {}).get("securitySchemes", {}):
        _, raw = pointers.follow(document, pointers.join("#/components/securitySchemes", name))
        if raw.get("type") != "mutualTLS":
            schemes[name] = _scheme(name, raw)
    return schemes


def _scheme(name: str, raw: Json) -> Scheme:
    kind = raw.get("type")
    if kind == "apiKey":
        return Scheme(name, raw["in"], raw["name"], kind=kind, described_prefix=_described_prefix(raw))
    if kind not in ("oauth2", "openIdConnect"):
        return Scheme(name, "header", "Authorization", (raw.get("scheme") or "bearer").capitalize())
    flows = tuple(
        Flow(
            name=flow,
            token_url=own.get("tokenUrl", ""),
            refresh_url=own.get("refreshUrl", ""),
            authorization_url=own.get("authorizationUrl", ""),
            scopes=tuple(own.get("scopes", ())),
        )
        for flow, own in raw.get("flows", {}).items()
        if not flow.startswith("x-")
    )
    return Scheme(name, "header", "Authorization", "Bearer", kind, flows)


def _described_prefix(api_key: Json) -> str:
    if (api_key["in"], str(api_key["name"]).lower()) != ("header", "authorization"):
        return ""
    found = _DESCRIBED_PREFIX.search(str(api_key.get("description", "")))
    return next(filter(None, found.groups())) if found else ""
