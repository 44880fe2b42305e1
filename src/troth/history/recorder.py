"""The way into a history: match an exchange to its operation, check its shapes, then hide its secrets."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from troth.history.aliases import PREFIX, SECRET_HEADER, Aliases
from troth.history.exchange import Exchange, Message
from troth.spec import Operation, Problem, Request, Spec, media
from troth.spec.replies import frame_problems, message_problems, reply_problems
from troth.spec.requests import read_request

MOST_PROBLEMS = 20


class Recorder:
    def __init__(self, spec: Spec, aliases: Aliases) -> None:
        self._spec = spec
        self.aliases = aliases
        self._credential_headers = {s.parameter.lower() for s in spec.schemes.values() if s.where == "header"}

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
        exchange.inputs = replace(inputs, problems=[self._hide_problem(each) for each in problems])
        found_problems = list(dict.fromkeys(self._reply_problems(operation, raw)))[:MOST_PROBLEMS]
        exchange.problems = [self._hide_problem(each) for each in found_problems]
        return exchange

    def hide_message(self, message: Message) -> Message:
        return message if message.text is None else replace(message, text=self._text(message.text))

    def _reply_problems(self, operation: Operation, raw: Exchange) -> Iterator[Problem]:
        if raw.status is None:
            return
        body = None if raw.failure or raw.media_type == media.EVENT_STREAM else raw.body
        yield from reply_problems(self._spec, operation, raw.status, raw.headers, body)
        response = operation.response(raw.status)
        if raw.frames and response and (stream := media.select(response.content, media.EVENT_STREAM)):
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
        sent, body = learn(request.body), raw.body and learn(raw.body)
        messages = [self.hide_message(message) for message in raw.messages]
        request_headers, headers = self._headers(request.headers), self._headers(raw.headers)
        path = self.aliases.hide_text(f"{request.path}?{request.query}").partition("?")
        hidden = Request(request.method, path[0], self._text(path[2]), request_headers, hide(sent))
        credential = raw.credential if raw.credential != "unknown" or caller is None else "offered"
        return replace(
            raw,
            url=self._text(self.aliases.hide_text(raw.url)),
            request=hidden,
            headers=headers,
            body=body and hide(body),
            messages=messages,
            caller=caller,
            credential=credential,
        )

    def _caller(self, request: Request) -> str | None:
        tokens = (scheme.credential(request) for scheme in self._spec.schemes.values())
        aliases = [
            token if token.startswith(PREFIX) else self.aliases.add(token) for token in tokens if token
        ]
        return aliases[0] if aliases else None

    def _headers(self, headers: Mapping[str, str]) -> dict[str, str]:
        return {name: self._header(name, value) for name, value in headers.items()}

    def _header(self, name: str, value: str) -> str:
        if name in ("cookie", "set-cookie"):
            return PREFIX + "cookie"
        hidden = self._text(value)
        if PREFIX in hidden or not (name in self._credential_headers or SECRET_HEADER.search(name)):
            return hidden
        prefix, space, token = value.rpartition(" ") if value.count(" ") == 1 else ("", "", value)
        return prefix + space + self.aliases.conceal(token)

    def _text(self, text: str) -> str:
        return self.aliases.hide(self.aliases.learn(text.encode(errors="replace"))).decode()

    def _hide_problem(self, problem: Problem) -> Problem:
        # A message quotes the value, perhaps shortened, and part of a secret would not be recognised.
        if problem.field and self.aliases.is_secret(str(problem.field[-1])):
            return replace(problem, message=f"breaks the schema's `{problem.kind}`")
        return replace(problem, message=self._text(problem.message))


def _within(name: str, problems: list[Problem]) -> Iterator[Problem]:
    return (replace(problem, field=(f"<{name}>", *problem.field)) for problem in problems)
