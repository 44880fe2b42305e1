"""Where each security scheme puts its credential."""

import base64
import binascii
from dataclasses import dataclass, replace
from urllib.parse import parse_qsl, urlencode

from troth._json import Json
from troth.spec._messages import Request
from troth.spec._schema import pointers


@dataclass(frozen=True)
class Scheme:
    name: str
    where: str  # header, query or cookie
    parameter: str
    prefix: str = ""  # such as Bearer

    def offered(self, request: Request) -> str | None:
        """What the request holds in this scheme's place, well formed or not."""
        if self.where == "header":
            return request.headers.get(self.parameter.lower())
        found = dict(parse_qsl(request.query)) if self.where == "query" else cookies(request)
        return found.get(self.parameter)

    def credential(self, request: Request) -> str | None:
        """The credential, if it is well formed. For Basic that is `user:password`."""
        value = self.offered(request)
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

    def spell(self, credential: str) -> str:
        """The credential as it travels."""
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
            name, value = (
                "cookie",
                "; ".join(filter(None, [request.headers.get("cookie"), f"{self.parameter}={value}"])),
            )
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
    """The schemes that show in a request. Mutual TLS does not, so it is taken as met."""
    schemes = {}
    for name in document.get("components", {}).get("securitySchemes", {}):
        _, raw = pointers.follow(document, pointers.join("#/components/securitySchemes", name))
        if raw.get("type") == "apiKey":
            schemes[name] = Scheme(name, raw["in"], raw["name"])
        elif raw.get("type") != "mutualTLS":
            prefix = raw.get("scheme") if raw.get("type") == "http" else None
            schemes[name] = Scheme(name, "header", "Authorization", (prefix or "bearer").capitalize())
    return schemes
