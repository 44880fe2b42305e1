"""What the replies showed of sessions, rounds and models."""

from collections.abc import Iterator
from dataclasses import dataclass

from troth._json import Json
from troth.checking import Exchange, Finding, History, derived, dig, equal, holds
from troth.history import Span

from ..api import LIST, PROGRESS, ROUNDS, SESSION, session_of
from .order import grouped
from .writes import creations, writes

UNFINISHED = ("absent", "queued", "streaming")


@dataclass(eq=False, slots=True)
class Sight:
    """One part of one reply."""

    exchange: Exchange
    data: Json
    at: str = ""  # its dotted path in the reply, with a dot after it
    session: str = ""
    round: str = ""

    def __getitem__(self, field: str) -> Json:
        return self.data[field]

    def get(self, path: str) -> Json:
        plain = "." not in path and isinstance(self.data, dict)  # the usual case, and much the quickest
        return self.data.get(path) if plain else dig(self.data, path)

    def each(self, path: str) -> Iterator["Sight"]:
        """The items of a list within it."""
        for index, item in enumerate(self.get(path) or ()):
            yield Sight(self.exchange, item, f"{self.at}{path}.{index}.", self.session, self.round)

    def equal(self, field: str, expected: Json, *because: Span | None) -> Finding:
        actual, evidence = self.get(field), self._evidence(because)
        if actual == expected and type(actual) is type(expected):
            return Finding(True, evidence)
        return equal(self.at + field, actual, expected, *evidence)._replace(cause=field)

    def holds(self, field: str, condition: object, expected: str, *because: Span | None) -> Finding:
        evidence = self._evidence(because)
        if condition:
            return Finding(True, evidence)
        return holds(False, expected, self.get(field), *evidence, field=self.at + field, cause=field)

    def _evidence(self, because: tuple[Span | None, ...]) -> tuple[Span, ...]:
        return self.exchange, *[each for each in because if each and each is not self.exchange]


def whole(exchange: Exchange) -> Sight:
    return Sight(exchange, exchange.json, session=session_of(exchange))


@derived
def sessions(history: History) -> list[Sight]:
    """Whole sessions. A replayed `wait=true` is left out, since it may be a cached reply."""
    awaited = [
        Sight(write.exchange, write.exchange.json, session=write.session)
        for write in writes(history)
        if write.fresh and write.exchange.ok and write.exchange.get("rounds")
    ]
    return [*map(whole, history.ok(SESSION)), *awaited]


@derived
def distinct_sessions(history: History) -> list[Sight]:
    """For what one reply shows by itself, the same bytes need no second look."""
    return list({each.exchange.body: each for each in reversed(sessions(history))}.values())[::-1]


@derived
def listed(history: History) -> list[Sight]:
    items = [item for page in history.ok(LIST) for item in whole(page).each("items")]
    for item in items:
        item.session = item["id"]
    return items


@derived
def summaries(history: History) -> list[Sight]:
    """Whole sessions and the list's items, which have their first few fields in common."""
    return [*sessions(history), *listed(history)]


@derived
def polls(history: History) -> list[Sight]:
    return [whole(each) for each in history.ok(PROGRESS)]


def rounds_of(view: Sight) -> list[Sight]:
    """The rounds of a session, of a poll or of the raw list."""
    bare = isinstance(view.data, list)
    return [
        Sight(view.exchange, each, f"{'' if bare else 'rounds.'}{index}.", view.session, each["id"])
        for index, each in enumerate(view.data if bare else view["rounds"])
    ]


@derived
def round_lists(history: History) -> list[tuple[Sight, list[Sight]]]:
    """Each reply that shows all of a session's rounds, with them."""
    views = [*sessions(history), *polls(history), *map(whole, history.ok(ROUNDS))]
    return [(view, rounds_of(view)) for view in views]


@derived
def session_rounds(history: History) -> list[Sight]:
    return [each for view in sessions(history) for each in rounds_of(view)]


@derived
def answers(history: History) -> list[Sight]:
    return [answer for each in session_rounds(history) for answer in each.each("responses")]


@derived
def answers_by_model(history: History) -> dict[tuple[str, str], list[Sight]]:
    """By session and model."""
    return grouped(answers(history), lambda answer: (answer.session, answer["model"]))


@derived
def polled_rounds(history: History) -> list[Sight]:
    return [r for view, rounds in round_lists(history) if view.exchange.operation == PROGRESS for r in rounds]


@derived
def raw_rounds(history: History) -> list[Sight]:
    return [r for view, rounds in round_lists(history) if view.exchange.operation == ROUNDS for r in rounds]


@derived
def polled_models(history: History) -> list[Sight]:
    return [model for each in polled_rounds(history) for model in each.each("models")]


@derived
def panels(history: History) -> dict[str, Sight]:
    """By session, a sight of its panel. The rules of the web's own sessions are not documented."""
    ours = {each.session for each in sessions(history) if each["source"] in ("api", "mcp")}
    ours |= creations(history).keys()
    return {s.session: s for s in reversed(summaries(history)) if s.session in ours and s["mode"] == "remote"}


@derived
def retried(history: History) -> set[str]:
    """The rounds in which a model had a second attempt, and so may have gone back from an error."""
    return {
        each.round
        for each in session_rounds(history)
        if any(model.get("attempt") for model in (*each["responses"], *each["failed_models"]))
    }


def outcome(polled: Sight) -> str | None:
    """`complete` or `failed`, once a poll shows that its round has ended."""
    statuses = (polled["moderation_status"], polled["execution_status"])
    return next((each for each in statuses if each in ("complete", "failed")), None)


def states(polled: Sight) -> set[str]:
    return {model["state"] for model in polled["models"]}


def is_working(round_: Sight) -> bool:
    """Whether a model was still at work, in a session's round or a polled one."""
    if round_.exchange.operation == PROGRESS:
        return not states(round_).isdisjoint(UNFINISHED)
    return bool(round_["in_progress_models"])


def lengths(text: str) -> tuple[int, int]:
    """A count of characters may be of code points or of UTF-16 units."""
    return len(text), len(text.encode("utf-16-le")) // 2
