"""The way into a history: match an exchange to its operation, check its shapes, then hide its secrets."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from urllib.parse import parse_qsl

from troth.history._exchange import Content, Exchange, Message, Original, content_of, copy_of, set_content
from troth.history._hiding import Hider
from troth.history._redaction import Redactor, Secret, hide_quotations
from troth.spec import Inputs, Operation, Problem, Request, Spec
from troth.spec._schema.validation_errors import MAX_PROBLEMS
from troth.spec._wire import media
from troth.spec._wire.replies import (
    MESSAGES,
    frame_problems,
    message_problems,
    reply_problems,
    stream_problems,
)
from troth.spec._wire.requests import read_request


class Recorder:
    def __init__(self, spec: Spec, redactor: Redactor) -> None:
        self._spec = spec
        self.redactor = redactor
        self._hider = Hider(spec, redactor)

    def record(self, raw: Exchange, routed: bool = True) -> Exchange:
        """A copy that is safe to show. With `routed` false it belongs to no operation, whatever its path."""
        exchange = copy_of(raw)
        operation, variables = self._route(raw.request) if routed else (None, {})
        if operation:
            exchange.operation = operation.id
            exchange.inputs = self._read_request(operation, raw, variables)
            exchange.problems = _first_few(self._reply_problems(operation, raw))
        elif raw.is_room:
            exchange.problems = _first_few(self._room_problems(raw))
        exchange.caller = self._hider.caller(raw.request)
        if raw.credential == "unknown" and exchange.caller is not None:
            exchange.credential = "offered"
        exchange.request = self._hider.hide_credentials(raw.request)
        content = content_of(exchange)
        hidden = self._hider.hide(content, operation, variables)
        if hidden is not content or _has_credential_as_input(exchange, raw.request):
            self._show_as(exchange, hidden)
        else:
            self._hide_problems(exchange, ())
        return exchange

    def is_anonymous(self, request: Request) -> bool:
        """Whether nothing in a request could say who sent it, in a documented way or in any other."""
        if any(scheme.offered(request) is not None for scheme in self._spec.schemes.values()):
            return False
        names = [*request.headers, *(name for name, _ in parse_qsl(request.query))]
        return not any(map(self._hider.has_secret_name, names))

    def public_values(self, values: Mapping[str, str]) -> dict[str, str]:
        """Those of the user's `--set` values that are no secrets. The others are hidden from now on."""
        return self.redactor.add_values(values, self._hider.names())

    def hide_in_hindsight(self, exchanges: Sequence[Exchange]) -> None:
        """Hide in recorded exchanges what only a later one, or another recorder, showed to be a secret.

        They are changed in place, since verdicts may already point at them.
        """
        for exchange in exchanges:
            if not exchange.original:
                continue
            for secret in exchange.original.secrets:
                self.redactor.remember(secret)
        for exchange in exchanges:
            content = content_of(exchange)
            hidden = self._hider.hide_known(content)
            if hidden is not content:
                self._show_as(exchange, hidden)

    def set_problems(self, exchange: Exchange, of_request: list[Problem], of_reply: list[Problem]) -> None:
        """Give a recorded exchange the problems that were found in its real values."""
        exchange.inputs.problems, exchange.problems = of_request, of_reply
        self._hide_problems(exchange, exchange.original.secrets if exchange.original else ())
        if exchange.original:
            exchange.original.inputs.problems = exchange.inputs.problems

    def hide_message(self, message: Message) -> Message:
        if message.text is None:
            return message
        return replace(message, text=self._hider.hide_text(message.text))

    # Shapes.

    def _route(self, request: Request) -> tuple[Operation | None, dict[str, str]]:
        return self._spec.router.find(request.method, request.path, request.query) or (None, {})

    def _read_request(self, operation: Operation, raw: Exchange, variables: dict[str, str]) -> Inputs:
        inputs = read_request(self._spec, operation, raw.request, variables)
        if not raw.request_seen:
            inputs.problems = [each for each in inputs.problems if each.where != "body"]
        return inputs

    def _reply_problems(self, operation: Operation, raw: Exchange) -> Iterator[Problem]:
        if raw.status is None:
            return
        is_events = raw.media_type == media.EVENT_STREAM
        body = None if raw.failure or is_events else raw.body
        yield from reply_problems(self._spec, operation, raw.status, raw.headers, body)
        if is_events:
            yield from self._event_problems(operation, raw.status, raw)
        if raw.messages:
            yield from self._message_problems(operation, raw)

    def _event_problems(self, operation: Operation, status: int, raw: Exchange) -> Iterator[Problem]:
        response = operation.response(status)
        stream = media.select(response.content, media.EVENT_STREAM) if response else None
        if stream is None:
            return
        for frame in raw.frames:
            problems = frame_problems(self._spec, stream, frame.event, frame.data, frame.fields)
            yield from _within(frame.event, problems)
        if raw.body is not None and not raw.failure:
            events = [(frame.event, frame.data, frame.fields) for frame in raw.frames]
            yield from stream_problems(self._spec, stream, events)

    def _room_problems(self, raw: Exchange) -> Iterator[Problem]:
        """A LiveKit room carries the messages that the document describes for its socket."""
        sockets = (each for each in self._spec.operations.values() if MESSAGES in each.raw)
        if socket := next(sockets, None):
            yield from self._message_problems(socket, raw)

    def _message_problems(self, operation: Operation, raw: Exchange) -> Iterator[Problem]:
        for message in raw.messages:
            if message.sender == "server" and message.text is not None:
                problems = message_problems(self._spec, operation, "server", message.text)
                yield from _within(str(message.get("type") or "message")[:40], problems)

    # Secrets.

    def _show_as(self, exchange: Exchange, hidden: Content) -> None:
        """Put the hidden content in place, and keep the real one beside it for the promises."""
        real = exchange.revealed()
        earlier = exchange.original.secrets if exchange.original else ()
        secrets = tuple(dict.fromkeys([*earlier, *self._hider.secrets_in(hidden)]))
        exchange.original = Original(content_of(real), hidden, real.inputs, secrets)
        inputs = exchange.inputs
        if exchange.operation and (hidden.request != exchange.request or inputs.header or inputs.cookie):
            exchange.inputs = self._read_hidden_request(exchange, hidden.request)
        set_content(exchange, hidden)
        self.set_problems(exchange, inputs.problems, exchange.problems)

    def _read_hidden_request(self, exchange: Exchange, hidden: Request) -> Inputs:
        operation, variables = self._route(hidden)
        if operation is None or operation.id != exchange.operation:
            operation, variables = self._spec.operation(exchange.operation), {}
        return read_request(self._spec, operation, hidden, variables)

    def _hide_problems(self, exchange: Exchange, secrets: Sequence[Secret]) -> None:
        if exchange.problems:
            exchange.problems = [self._hide_problem(each, secrets) for each in exchange.problems]
        if exchange.inputs.problems:
            exchange.inputs.problems = [
                self._hide_problem(each, secrets) for each in exchange.inputs.problems
            ]

    def _hide_problem(self, problem: Problem, secrets: Sequence[Secret]) -> Problem:
        """A message quotes the value, and a secret may also serve as the name of a field."""
        message = hide_quotations(self.redactor.hide_text(problem.message), secrets)
        field = tuple(self.redactor.hide_text(key) if isinstance(key, str) else key for key in problem.field)
        return replace(problem, field=field, message=message)


def _has_credential_as_input(exchange: Exchange, raw: Request) -> bool:
    """Whether the document describes a cookie, or the header with the key, as a parameter too."""
    names = (name.lower() for name in exchange.inputs.header)
    is_hidden = (exchange.request.headers.get(name) != raw.headers.get(name) for name in names)
    return bool(exchange.inputs.cookie) or any(is_hidden)


def _first_few(problems: Iterable[Problem]) -> list[Problem]:
    return list(islice(dict.fromkeys(problems), MAX_PROBLEMS))


def _within(name: str, problems: list[Problem]) -> Iterator[Problem]:
    return (replace(problem, field=(f"<{name}>", *problem.field)) for problem in problems)
