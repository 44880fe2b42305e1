"""Putting aliases in place of the secrets in each part of an exchange."""

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from urllib.parse import unquote

from troth.history._exchange import Content, Message
from troth.history._redaction import SHORTEST, Redactor, Secret, hide_echoes
from troth.history._scanner import Scanner
from troth.history._secret_names import Secrecy, SecretNames, document_of, is_about_secrets, secret_names
from troth.spec import Operation, Request, Spec

_PROTOCOL = "sec-websocket-protocol"  # a browser has no other header in which to offer a socket a token
_LONG_PROTOCOL = re.compile(r"[^,\s]{16,}")
_BARE_VALUE = re.compile(rb'\s*"?([\w.~+/=-]{12,})"?\s*')
_CREDENTIAL_HEADERS = frozenset({"authorization", "proxy-authorization", "cookie"})

Change = Callable[[bytes], bytes]


class Hider:
    """A method returns the very object that it was given if that holds no secret."""

    def __init__(self, spec: Spec, redactor: Redactor) -> None:
        self._spec = spec
        self._redactor = redactor
        schemes = spec.schemes.values()
        self._credential_headers = _CREDENTIAL_HEADERS | {
            scheme.parameter.lower() for scheme in schemes if scheme.where == "header"
        }
        document = document_of(spec)
        redactor.spare(document.constants, document.words)

    def names(self, operation: Operation | None = None) -> SecretNames:
        return secret_names(self._redactor.names, self._spec, operation)

    def caller(self, request: Request) -> str | None:
        """The alias of the credential that a request offers."""
        aliases = []
        for scheme in self._spec.schemes.values():
            if credential := scheme.credential(request):
                aliases.append(self._redactor.conceal(credential))
                if scheme.prefix == "Basic":
                    user, _, password = credential.partition(":")
                    self._redactor.conceal(password or user)  # some APIs take the key as the user
        return aliases[0] if aliases else None

    def has_secret_name(self, name: str) -> bool:
        """Whether a header or a query parameter of this name may hold a credential."""
        return name == _PROTOCOL or _secrecy_of(self.names(), name) >= Secrecy.TEXT

    def hide_credentials(self, request: Request) -> Request:
        """Hide the headers that say who is calling. Not even a promise sees those: it has `caller`."""
        present = self._credential_headers.intersection(request.headers)
        if not present:
            return request
        hidden = {name: self._credential(name, request.headers[name]) for name in present}
        headers = {**request.headers, **hidden}
        return Request(request.method, request.path, request.query, headers, request.body)

    def hide(self, content: Content, operation: Operation | None, variables: Mapping[str, str]) -> Content:
        """`variables` are those of the request's path."""
        given, scanner = content, self._redactor.scanner(self.names(operation))
        # A URL that a reply gave as a secret goes whole, before a look at its parts would change it.
        if content.request.query or not operation:
            content = _rewritten_url(content, self._redactor.hide)
        content = self._hide_path_variables(content, scanner, variables)
        content = self._hide_secret_headers(content, scanner)
        if operation and is_about_secrets(operation) and (bare := _BARE_VALUE.fullmatch(content.body or b"")):
            self._redactor.conceal(bare[1].decode())
        # Look through all parts first: a secret that the reply names may stand unnamed in the request.
        hidden = self.hide_known(_rewritten(content, scanner.scan))
        return hidden if hidden is given else self._hide_echoes(hidden)

    def hide_known(self, content: Content) -> Content:
        whole = _whole(content)
        if self._redactor.hide(whole) is whole:
            return content
        return _rewritten(content, self._redactor.hide)

    def hide_text(self, text: str) -> str:
        scanned = self._redactor.scanner(self.names()).scan(text.encode(errors="replace"))
        return self._redactor.hide(scanned).decode(errors="replace")

    def secrets_in(self, hidden: Content) -> list[Secret]:
        return self._redactor.secrets_in(_whole(hidden))

    def _hide_echoes(self, content: Content) -> Content:
        """A reply may quote a short secret of its own request, as in "Wrong PIN 4921"."""
        request = content.request
        sent = _target(request).encode(errors="replace") + b"\n" + _as_utf8(request.body)
        short = [each for each in self._redactor.secrets_in(sent) if len(each.value) < SHORTEST]
        if not (short and content.body):
            return content
        return content._replace(body=_rewritten_body(content.body, lambda text: hide_echoes(text, short)))

    def _credential(self, header: str, value: str) -> str:
        if header == "cookie":
            return self._redactor.conceal_cookies(header, value)
        scheme, space, token = value.partition(" ")
        if space and " " not in token and scheme.isalpha():
            return f"{scheme} {self._redactor.conceal(token)}"
        return self._redactor.conceal(value)

    def _hide_path_variables(
        self, content: Content, scanner: Scanner, variables: Mapping[str, str]
    ) -> Content:
        for name, value in variables.items():
            secrecy = _secrecy_of(scanner.names, name, in_path=True)
            if secrecy < Secrecy.TEXT:
                continue
            alias = scanner.value(secrecy, unquote(value).encode()).decode()
            segment = re.compile(rf"(?<=/){re.escape(value)}(?=[/?]|\Z)")
            if alias != unquote(value):
                request = replace(content.request, path=segment.sub(alias, content.request.path))
                content = content._replace(url=segment.sub(alias, content.url), request=request)
        return content

    def _hide_secret_headers(self, content: Content, scanner: Scanner) -> Content:
        request = content.request
        if changed := self._secret_headers(request.headers, scanner):
            content = content._replace(request=replace(request, headers={**request.headers, **changed}))
        if changed := self._secret_headers(content.headers, scanner):
            content = content._replace(headers=content.headers | changed)
        return content

    def _secret_headers(self, headers: Mapping[str, str], scanner: Scanner) -> dict[str, str]:
        """Those that are secrets by their names, with their aliases."""
        changed = {}
        for name, value in headers.items():
            if name == "cookie" or name == "set-cookie":
                hidden = self._redactor.conceal_cookies(name, value)
            elif name == _PROTOCOL:
                hidden = _LONG_PROTOCOL.sub(lambda token: self._redactor.conceal(token[0]), value)
            elif secrecy := _secrecy_of(scanner.names, name):
                hidden = scanner.value(secrecy, value.encode(errors="replace")).decode(errors="replace")
            else:
                continue
            if hidden != value:
                changed[name] = hidden
        return changed


@lru_cache(maxsize=4096)
def _secrecy_of(names: SecretNames, name: str, in_path: bool = False) -> Secrecy:
    return names.of_field(name) if in_path else names.of_parameter(name)


def _whole(content: Content) -> bytes:
    texts = "\n".join([_head(content), *[each.text or "" for each in content.messages]])
    bodies = (_as_utf8(content.request.body), _as_utf8(content.body or b""))
    return b"\n".join([texts.encode(errors="replace"), *bodies])


def _as_utf8(body: bytes) -> bytes:
    """A text in UTF-16 or UTF-32 is recoded. Any other body is returned itself."""
    encoding = json.detect_encoding(body)
    if not encoding.startswith("utf-8"):
        with suppress(UnicodeError):
            return body.decode(encoding).encode()
    return body


def _rewritten_body(body: bytes, change: Change) -> bytes:
    text = _as_utf8(body)
    changed = change(text)
    if changed == text:
        return body
    return changed if text is body else changed.decode(errors="replace").encode(json.detect_encoding(body))


def _head(content: Content) -> str:
    request = content.request
    return "\n".join([content.url, _target(request), *request.headers.values(), *content.headers.values()])


def _target(request: Request) -> str:
    return f"{request.path}?{request.query}"


def _rewritten(content: Content, change: Change) -> Content:
    """The content with a change made to each of its texts."""
    # One look at all the short texts together costs little more than a look at one, and mostly finds nothing.
    head = _head(content).encode(errors="replace")
    if change(head) != head:
        content = _rewritten_head(content, change)
    if (
        content.request.body
        and (sent := _rewritten_body(content.request.body, change)) != content.request.body
    ):
        content = content._replace(request=replace(content.request, body=sent))
    if content.body and (body := _rewritten_body(content.body, change)) != content.body:
        content = content._replace(body=body)
    if content.messages:
        messages = [_rewritten_message(each, change) for each in content.messages]
        if messages != content.messages:
            content = content._replace(messages=messages)
    return content


def _rewritten_head(content: Content, change: Change) -> Content:
    content = _rewritten_url(content, change)
    asked = {name: _rewritten_text(value, change) for name, value in content.request.headers.items()}
    told = {name: _rewritten_text(value, change) for name, value in content.headers.items()}
    return content._replace(request=replace(content.request, headers=asked), headers=told)


def _rewritten_url(content: Content, change: Change) -> Content:
    urls = f"{content.url}\n{_target(content.request)}".encode(errors="replace")
    if change(urls) == urls:
        return content
    path, _, query = _rewritten_text(_target(content.request), change).partition("?")
    request = replace(content.request, path=path, query=query)
    return content._replace(url=_rewritten_text(content.url, change), request=request)


def _rewritten_message(message: Message, change: Change) -> Message:
    if message.text is None or (text := _rewritten_text(message.text, change)) == message.text:
        return message
    return replace(message, text=text)


def _rewritten_text(text: str, change: Change) -> str:
    return change(text.encode(errors="replace")).decode(errors="replace")
