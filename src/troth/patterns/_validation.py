"""How an API refuses input that breaks its schemas."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache

from troth._json import Json
from troth.checking import Contract, Exchange, Finding, History, Run, expect, get_path, holds
from troth.patterns._observations import Fields, Observation, fields_in_words
from troth.patterns._pattern import Cites, Judgement, Pattern
from troth.patterns._traffic import Body, prepare
from troth.spec import Problem, Spec, encode_json

TELLING, ENOUGH = 10, 24  # the fewest characters of a value that show it was copied, and the most compared


class Validation(Pattern):
    """Promises about the refusal of invalid requests.

    Args:
        contract: The contract to add to.
        requests: Takes a history and gives the requests to judge. Leave out those that were refused for
            another reason first. By default they are the successes and those refused as invalid.
        operation: An operation with a JSON body, to which the scenarios send invalid requests. Without it,
            the promises rely on your scenarios and on generated requests.
        body: A valid body for it, or a function that makes one. By default it comes from the schema.
        proves: See `Pattern`.
    """

    def __init__(
        self,
        contract: Contract,
        *,
        requests: Callable[[History], Iterable[Exchange]] | None = None,
        operation: str = "",
        body: Body = None,
        proves: str = "",
    ) -> None:
        super().__init__(contract, proves=proves)
        self._requests = requests or self._judged_on_input
        self._operation = operation
        self._body = body

    def bad_json_refused(
        self, promise: str, fields: Fields, *, status: int = 400, cites: Cites = (), says: str = ""
    ) -> None:
        """A body that even a lenient parser cannot read gets this status and these fields."""

        def judge(history: History) -> Iterator[Finding]:
            for each in self._requests(history):
                broken = any(problem.kind == "syntax" for problem in each.inputs.problems)
                if broken and _unparseable(each.request.body):
                    yield expect(each, status)
                    yield from Observation.of(each).check(fields) if each.status == status else ()

        sentence = f"A body that is not JSON gets {status}, where {fields_in_words(fields)}."
        self._add(promise, judge, sentence, cites, says)

    def unknown_fields_refused(
        self, promise: str, *, but_under: str = "", cites: Cites = (), says: str = ""
    ) -> None:
        """A key that a closed object does not define is refused, except under the field `but_under`."""

        def judge(history: History) -> Iterator[Finding]:
            for each in self._requests(history):
                problems = each.inputs.problems
                strays = [problem for problem in problems if problem.kind == "additionalProperties"]
                unknown = [problem for problem in strays if but_under not in problem.field[:-1]]
                if unknown and (each.ok or (self.contract.refused_as_invalid(each) and unknown == problems)):
                    wanted = f"a refusal of {_path(unknown[0])}"
                    yield holds(not each.ok, wanted, f"status {each.status}", each, cause=each.operation)

        sentence = "A key that a request's object does not define is refused, however deep it lies."
        self._add(promise, judge, sentence, cites, says)

    def names_the_field(
        self,
        promise: str,
        violations: str,
        place: str,
        *,
        tags: Sequence[str] = (),
        only: Callable[[History, Exchange], object] = lambda history, refusal: True,
        cites: Cites = (),
        says: str = "",
    ) -> None:
        """A refusal has a list of violations, and one of them gives the path of what was wrong.

        Args:
            promise: See `Pattern`.
            violations: The dotted path of the list.
            place: The field of a violation that holds the path, as a list of steps. It may have more steps
                than the path in the request, such as "body" or the name of a union's member.
            tags: The fields that choose a union's member. A bad one may be laid at the union.
            only: Says whether a refusal's path is to be judged.
            cites: See `Pattern`.
            says: See `Pattern`.
        """

        def leads_to(given: Json, problem: Problem) -> bool:
            wanted = problem.field[:-1] if problem.field[-1] in tags else problem.field
            steps = map(str, given if isinstance(given, list) else ())
            return all(str(step) in steps for step in wanted)

        def judge(history: History) -> Iterator[Finding]:
            for each in self._refusals(history):
                listed = each.get(violations)
                problems = each.inputs.problems
                items = listed if isinstance(listed, list) else []
                places = [item.get(place) for item in items if isinstance(item, dict)]
                if not places:
                    yield holds(False, "a list of violations", listed, each, field=violations)
                elif problems and all(problem.field for problem in problems) and only(history, each):
                    found = any(leads_to(given, problem) for given in places for problem in problems)
                    wanted = f"a `{place}` that leads to {_path(problems[0])}"
                    yield holds(found, wanted, places, each, field=violations)

        sentence = "A validation error lists its violations, and one gives the path of what was wrong."
        self._add(promise, judge, sentence, cites, says)

    def echoes_nothing(self, promise: str, *, cites: Cites = (), says: str = "") -> None:
        """The offending value appears nowhere in a refusal."""

        def judge(history: History) -> Iterator[Finding]:
            for each in self._refusals(history):
                said = "\n".join(_texts(each.json))
                for problem in each.inputs.problems:
                    part = each.sent if problem.where == "body" else getattr(each.inputs, problem.where, None)
                    for text in _texts(get_path(part, _path(problem))):
                        if _is_telling(history.spec, value := text[:ENOUGH]):
                            yield holds(value not in said, "no value from the request", value, each)

        self._add(promise, judge, "The offending value appears nowhere in a validation error.", cites, says)

    def _judged_on_input(self, history: History) -> Iterator[Exchange]:
        return (each for each in history.decided() if each.ok or self.contract.refused_as_invalid(each))

    def _refusals(self, history: History) -> Iterator[Exchange]:
        return (each for each in self._requests(history) if each.refused)

    def _add(self, promise: str, judge: Judgement, sentence: str, cites: Cites, says: str) -> None:
        self.add_promise(promise, judge, sentence, cites, says)
        if operation := self._operation:
            self.add_scenario(f"misuse_{operation}", self._misuse, promise, self.effects(operation))

    def _misuse(self, run: Run) -> None:
        stray = {"troth_stray": "teal-30981-stray"}
        run.send(prepare(run, self._operation, b'{"cut": '))
        run.send(prepare(run, self._operation, self._body, fields=stray))


def _path(problem: Problem) -> str:
    return ".".join(map(str, problem.field))


def _unparseable(body: bytes) -> bool:
    """Whether even a parser that takes NaN, a BOM, bad UTF-8 or no body at all would give up."""
    try:
        json.loads(body.decode("utf-8-sig", errors="replace") if body.strip() else "null")
    except (ValueError, RecursionError) as error:
        return isinstance(error, json.JSONDecodeError)
    return False


def _texts(value: Json) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(inner)


def _is_telling(spec: Spec, text: str) -> bool:
    """Whether a message could hold this text only by copying it from the request."""
    mixed = len(text) >= TELLING and re.search(r"[0-9]{3}", text) and re.search(r"[A-Za-z]", text)
    return bool(mixed) and text not in _vocabulary(spec)


@cache
def _vocabulary(spec: Spec) -> str:
    return encode_json(spec.document).decode()
