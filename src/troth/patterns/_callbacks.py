"""The requests that an API makes to a URL which a client has given it."""

import re
from collections.abc import Callable, Iterator, Sequence

from troth._json import Json
from troth.checking import Contract, Exchange, Finding, History, Run, Skip, holds, witness
from troth.checking._findings import Doubt, undecided
from troth.patterns._pattern import Cites, Pattern
from troth.patterns._traffic import Body, prepare, succeeded
from troth.spec import Operation, Problem, Spec
from troth.spec._operations import Callback
from troth.spec._wire.requests import read_request

PATIENCE = 3  # seconds for a callback that is due
_EXPRESSION = re.compile(r"\{\$[^{}]*\}")
_GREETINGS = (b"ping", b"verif", b"challenge", b"handshake")
_UNDECLARED = Doubt(
    "the receiver got a request that may be no declared callback", "Declare it in the document."
)


def url_input(operation: Operation) -> str:
    """The name of the field or the parameter from which an operation's callbacks take their URL."""
    first = operation.callbacks[0].url if operation.callbacks else ""
    expression = first if first.startswith("$") else next(iter(_EXPRESSION.findall(first)), "")
    is_whole = first.startswith(expression) and not expression.startswith("{$response")
    return re.split(r"[./$]", expression.strip("{}"))[-1] if expression and is_whole else ""


class Callbacks(Pattern):
    """A promise that callbacks and webhooks keep to their schemas.

    Its scenario gives the API the URL of a receiver on the loopback interface, so it runs only against a
    server on this machine. A server that sends nothing breaks nothing.

    Args:
        contract: The contract to add to.
        operation: The id of the operation that takes the URL. If it declares no callbacks, the document's
            webhooks are expected.
        field: The field of its body, or its query parameter, that takes the URL. By default it is the one
            that its callbacks name.
        body: The body for `operation`, or a function that makes it.
        subscribe: Takes a run and a URL, and sends `operation` with it, in place of `field` and `body`.
        provoke: Takes a run and the reply to `operation`, and brings about what the API has to tell.
        proves: See `Pattern`.
    """

    def __init__(
        self,
        contract: Contract,
        operation: str,
        *,
        field: str = "",
        body: Body = None,
        subscribe: Callable[[Run, str], Exchange] | None = None,
        provoke: Callable[[Run, Exchange], object] = lambda run, reply: None,
        proves: str = "",
    ) -> None:
        super().__init__(contract, proves=proves)
        self._operation = operation
        self._field = field
        self._body = body
        self._subscribe = subscribe or self._send_url
        self._provoke = provoke

    def match_schemas(self, promise: str, *, cites: Cites = (), says: str = "") -> None:
        """Each request that the API sends to the URL is one that the document declares."""
        self.add_promise(promise, self._judge, "A callback satisfies its schema.", cites, says)
        name = f"receive_callbacks_of_{self._operation}"
        self.add_scenario(name, self._play, promise, self.effects(self._operation))

    def _judge(self, history: History) -> Iterator[Finding]:
        spec = history.spec
        declared = spec.operation(self._operation).callbacks or [
            Callback(name, "", request) for name, requests in spec.webhooks.items() for request in requests
        ]
        received = [each for each in history if not each.operation and each.request_seen]
        for cause in history.sent(self._operation):
            for url in _urls([cause.sent, cause.query, cause.inputs.header]):
                for request in (e for e in received if e.url.startswith(url) and not e.before(cause)):
                    yield self._judge_one(spec, declared, request, request.url.removeprefix(url), cause)

    def _judge_one(
        self, spec: Spec, declared: Sequence[Callback], request: Exchange, rest: str, cause: Exchange
    ) -> Finding:
        """Where several callbacks could be meant, any of them will do, and the nearest is blamed."""
        by_url = [each for each in declared if _leads_to(each.url, rest)] or declared
        meant = [each for each in by_url if each.operation.method == request.request.method]
        readings = [(read_request(spec, e.operation, request.request, {}).problems, e) for e in meant]
        readings = [([each for each in found if _counts(each)], callback) for found, callback in readings]
        if any(not problems for problems, _ in readings):
            return witness(request, cause)
        told = (request.request.body[:200] + str(request.request.headers).encode()).lower()
        if not readings or any(re.search(rb"\b" + word, told) for word in _GREETINGS):
            return undecided(_UNDECLARED, request)
        problems, callback = min(readings, key=lambda reading: len(reading[0]))
        place = ".".join(each for each in problems[0].field if isinstance(each, str)) or problems[0].where
        wanted = f"a request that satisfies the callback {callback.name}"
        return holds(False, wanted, str(problems[0]), request, cause, cause=f"{callback.name}: {place}")

    def _send_url(self, run: Run, url: str) -> Exchange:
        operation = run.spec.operation(self._operation)
        name = self._field or url_input(operation)
        path = self.contract.fixtures_for(run, operation)
        query, fields = ({name: url}, None) if name in operation.query_names else (None, {name: url})
        return run.send(prepare(run, operation.id, self._body, path=path, query=query, fields=fields))

    def _play(self, run: Run) -> None:
        receiver = run.receive()
        self._provoke(run, succeeded(self._subscribe(run, receiver.url)))
        waited, heard = 0.0, 0
        # Once something has come, a pause in which nothing more does ends the wait.
        while waited < PATIENCE and not (heard and heard == receiver.count):
            heard = receiver.count
            receiver.wait(0.3)
            waited += 0.3
        if not receiver.count:
            raise Skip(f"the server sent no callback after {self._operation}, or cannot reach this machine")


def _urls(value: Json) -> Iterator[str]:
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _urls(each)
    elif isinstance(value, str) and re.match(r"https?://[^/]+/.", value):
        yield value


def _leads_to(template: str, rest: str) -> bool:
    """Whether a callback's URL goes on like this after the client's own."""
    _, *literals = _EXPRESSION.split(template)
    return bool(re.fullmatch(".*".join(map(re.escape, literals)), rest.partition("?")[0]))


def _counts(problem: Problem) -> bool:
    return problem.where != "path"  # the URL is the client's own
