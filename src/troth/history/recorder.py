"""The way into a history: match an exchange to its operation, check its shapes, then hide its secrets."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from urllib.parse import parse_qsl, unquote_plus

from troth.history._exchange import Exchange, Message
from troth.history.aliases import PREFIX, SECRET_HEADER, Aliases
from troth.spec import Operation, Problem, Request, Spec
from troth.spec._schema.validation_errors import MOST_PROBLEMS
from troth.spec._wire import media
from troth.spec._wire.replies import frame_problems, message_problems, reply_problems
from troth.spec._wire.requests import read_request

_PROTOCOL = "sec-websocket-protocol"  # a browser has no other header in which to offer a socket a token
_LONG = 16  # a cookie or a subprotocol of this length may be a token, and is hidden wherever it shows
_COOKIE = re.compile(r'(?:^|[;,])\s*([^=;,\s]+)="?([^;,\s"]+)')


class Recorder:
    def __init__(self, spec: Spec, aliases: Aliases) -> None:
        self._spec = spec
        self.aliases = aliases
        self._credential_headers = {s.parameter.lower() for s in spec.schemes.values() if s.where == "header"}
        in_query = "|".join(re.escape(s.parameter) for s in spec.schemes.values() if s.where == "query")
        self._query_key = re.compile(rf"([?&](?:{in_query})=)([^&\s]+)") if in_query else None

    def record(self, raw: Exchange, routed: bool = True) -> Exchange:
        """A copy that is safe to keep. With `routed` false it belongs to no operation, whatever its path."""
        found = self._spec.router.find(raw.request.method, raw.request.path) if routed else None
        exchange = self._hidden(raw)
        if not found:
            return exchange
        operation, variables = found
        exchange.operation = operation.id
        # Shapes are judged before aliasing, so that an alias cannot change a verdict.
        inputs = read_request(self._spec, operation, raw.request, variables)
        problems = [p for p in inputs.problems if raw.request_seen or p.where != "body"]
        hidden, shown = exchange.request, raw.request
        same = (hidden.path, hidden.query, hidden.body) == (shown.path, shown.query, shown.body)
        if not same or inputs.header or inputs.cookie:
            variables = {name: self.aliases.hide_text(value) for name, value in variables.items()}
            inputs = read_request(self._spec, operation, hidden, variables)
        exchange.inputs, inputs.problems = inputs, [self._hide_problem(each) for each in problems]
        found_problems = list(dict.fromkeys(self._reply_problems(operation, raw)))[:MOST_PROBLEMS]
        exchange.problems = [self._hide_problem(each) for each in found_problems]
        return exchange

    def is_anonymous(self, request: Request) -> bool:
        """Whether nothing in a request could say who sent it, in a documented way or in any other."""
        names = [*request.headers, *(name.replace("_", "-") for name, _ in parse_qsl(request.query))]
        offered = (scheme.offered(request) is not None for scheme in self._spec.schemes.values())
        return not any(offered) and not any(map(_is_secret, names))

    def hide_late_secrets(self, exchange: Exchange) -> None:
        """Hide in a recorded exchange what only a later one showed to be a secret."""
        request, hide = exchange.request, self.aliases.hide
        problems = (each.message for each in (*exchange.problems, *exchange.inputs.problems))
        texts = (each.text or "" for each in exchange.messages)
        words = (exchange.url, *request.headers.values(), *exchange.headers.values(), *problems, *texts)
        whole = b"\n".join(["\n".join(words).encode(errors="replace"), request.body, exchange.body or b""])
        if hide(whole) is not whole:
            again = self.record(exchange, routed=bool(exchange.operation))
            again.problems = [self._hide_problem(each) for each in exchange.problems]
            again.inputs.problems = [self._hide_problem(each) for each in exchange.inputs.problems]
            again.caller, again.credential = exchange.caller, exchange.credential
            exchange.__dict__ = again.__dict__  # in place, since verdicts may already point at it

    def hide_message(self, message: Message) -> Message:
        return message if message.text is None else replace(message, text=self._text(message.text))

    def _reply_problems(self, operation: Operation, raw: Exchange) -> Iterator[Problem]:
        if raw.status is None:
            return
        events = raw.media_type == media.EVENT_STREAM
        body = None if raw.failure or events else raw.body
        yield from reply_problems(self._spec, operation, raw.status, raw.headers, body)
        response = operation.response(raw.status) if events else None
        if response and (stream := media.select(response.content, media.EVENT_STREAM)):
            for frame in raw.frames:
                yield from _within(frame.event, frame_problems(self._spec, stream, frame.event, frame.data))
        for message in raw.messages:
            if message.sender == "server" and message.text is not None:
                problems = message_problems(self._spec, operation, "server", message.text)
                yield from _within(str(message.get("type") or "message")[:40], problems)

    def _hidden(self, raw: Exchange) -> Exchange:
        request, learn, hide = raw.request, self.aliases.learn, self.aliases.hide
        caller = self._caller(request)
        # Learn from all parts first: a secret that the reply names may stand unnamed in the request.
        sent, body = request.body and learn(request.body), raw.body and learn(raw.body)
        exchange = raw.copy()
        exchange.messages = [self.hide_message(message) for message in raw.messages]
        target = f"{request.path}?{request.query}"
        lines = self._lines([raw.url, target, *request.headers.values(), *raw.headers.values()])
        exchange.url, (path, _, query), split = lines[0], lines[1].partition("?"), 2 + len(request.headers)
        request_headers = self._headers(request.headers, lines[2:split])
        exchange.headers = self._headers(raw.headers, lines[split:])
        exchange.request = Request(request.method, path, query, request_headers, sent and hide(sent))
        exchange.body, exchange.caller = body and hide(body), caller
        if raw.credential == "unknown" and caller is not None:
            exchange.credential = "offered"
        return exchange

    def _caller(self, request: Request) -> str | None:
        tokens = (scheme.credential(request) for scheme in self._spec.schemes.values())
        # A short one is not looked for elsewhere: `Bearer null` must not change every null in a reply.
        aliases = [
            token if token.startswith(PREFIX) else self.aliases.conceal(token) for token in tokens if token
        ]
        return aliases[0] if aliases else None

    def _headers(self, names: Iterable[str], values: list[str]) -> dict[str, str]:
        hidden = dict(zip(names, values, strict=True))
        for name, value in hidden.items():
            if name in self._credential_headers or _is_secret(name):
                hidden[name] = self._secret_header(name, value)
        return hidden

    def _secret_header(self, name: str, value: str) -> str:
        conceal = self.aliases.conceal
        if name in ("cookie", "set-cookie"):
            for key, token in _COOKIE.findall(value):
                if len(token) >= _LONG and key.lower() not in ("domain", "path"):
                    conceal(token)
            return PREFIX + "cookie"
        if name == _PROTOCOL:
            return re.sub(rf"[^,\s]{{{_LONG},}}", lambda token: conceal(token[0]), value)
        if PREFIX in value:
            return value
        prefix, space, token = value.rpartition(" ") if value.count(" ") == 1 else ("", "", value)
        return prefix + space + conceal(token)

    def _lines(self, lines: list[str]) -> list[str]:
        """Hide many short texts in one go, which costs little more than hiding one."""
        text = self.aliases.hide_text("\n".join([line.replace("\n", " ") for line in lines]))
        if self._query_key:
            text = self._query_key.sub(self._query_alias, text)
        return self._text(text).split("\n")

    def _query_alias(self, found: re.Match[str]) -> str:
        return found[1] + self.aliases.conceal(unquote_plus(found[2]))

    def _text(self, text: str) -> str:
        return self.aliases.hide(self.aliases.learn(text.encode(errors="replace"))).decode(errors="replace")

    def _hide_problem(self, problem: Problem) -> Problem:
        # A message quotes the value, perhaps shortened, and part of a secret would not be recognised.
        if problem.field and self.aliases.is_secret(str(problem.field[-1])):
            return replace(problem, message=f"breaks the schema's `{problem.kind}`")
        return replace(problem, message=self._text(problem.message))


def _within(name: str, problems: list[Problem]) -> Iterator[Problem]:
    return (replace(problem, field=(f"<{name}>", *problem.field)) for problem in problems)


@lru_cache(maxsize=1024)
def _is_secret(header: str) -> bool:
    return header == _PROTOCOL or bool(SECRET_HEADER.search(header))
