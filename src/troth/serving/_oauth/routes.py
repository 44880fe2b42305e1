"""Where the OAuth2 routes are. The mock serves their paths on its own origin, whatever host they name."""

from collections.abc import Awaitable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from posixpath import normpath
from typing import Self
from urllib.parse import urlsplit

from troth.serving._mock import Call, Handler, Mock
from troth.serving._replies import Reply
from troth.spec import Scheme, Spec


@dataclass(frozen=True)
class OAuth:
    scheme: Scheme  # the first, since all take a bearer token
    token_paths: tuple[str, ...]
    authorization_paths: tuple[str, ...]
    flows: frozenset[str]
    scopes: tuple[str, ...]

    @classmethod
    def of(cls, spec: Spec) -> Self | None:
        """None for a document that declares no OAuth2 flow."""
        schemes = {name: scheme for name, scheme in spec.schemes.items() if scheme.flows}
        if not schemes:
            return None
        flows = [flow for scheme in schemes.values() for flow in scheme.flows]
        scopes = [scope for flow in flows for scope in flow.scopes]
        # Documents often require a scope that they forget to declare.
        for operation in spec.operations.values():
            for required in operation.scopes:
                scopes += [scope for name in required if name in schemes for scope in required[name]]
        return cls(
            scheme=next(iter(schemes.values())),
            token_paths=_paths(url for flow in flows for url in (flow.token_url, flow.refresh_url)),
            authorization_paths=_paths(flow.authorization_url for flow in flows),
            flows=frozenset(flow.name for flow in flows),
            scopes=tuple(dict.fromkeys(scopes)),
        )

    @property
    def paths(self) -> dict[str, str]:
        """The first `token` and `authorization` paths, of those that there are."""
        both = {"token": self.token_paths, "authorization": self.authorization_paths}
        return {name: paths[0] for name, paths in both.items() if paths}

    def handler(self, mock: Mock, method: str, readings: Iterable[str]) -> Handler | None:
        """What answers a request for one of the routes, given its path with and without its base."""
        for path in readings:
            if method == "POST" and (path.rstrip("/") or "/") in self.token_paths:
                return partial(self._token, mock)
            if method == "GET" and (path.rstrip("/") or "/") in self.authorization_paths:
                return partial(self._authorize, mock)
        return None

    # oauthlib is imported only when a client logs in, so that no mock pays for it at start.

    def _token(self, mock: Mock, call: Call, _: object) -> Reply | Awaitable[Reply]:
        from troth.serving._oauth.grants import issue_token

        return issue_token(mock, call, self.scheme, self.flows, self.scopes)

    def _authorize(self, mock: Mock, call: Call, _: object) -> Reply:
        from troth.serving._oauth.grants import authorize

        return authorize(mock, call, self.scheme, self.flows, self.scopes)


def _paths(urls: Iterable[str | None]) -> tuple[str, ...]:
    paths = []
    for url in filter(None, urls):
        with suppress(ValueError):
            paths.append(normpath("/" + urlsplit(url).path.lstrip("/")))
    return tuple(dict.fromkeys(paths))
