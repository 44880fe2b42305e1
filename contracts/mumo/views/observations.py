"""What the replies showed of sessions, rounds and models."""

from collections.abc import Iterator

from troth.checking import History, derived
from troth.patterns import firsts

from ..api import LIST, PROGRESS, ROUNDS, SESSION, Shown, whole
from .writes import Write, creations, writes

UNFINISHED = ("absent", "queued", "streaming")


@derived
def sessions(history: History) -> list[Shown]:
    """Whole sessions. A replayed `wait=true` is left out, since it may be a cached reply."""
    awaited = [w for w in writes(history).values() if w.fresh and w.exchange.ok and w.get("rounds")]
    return [*map(whole, history.ok(SESSION)), *(w.but(key=w.session) for w in awaited)]


def own_sessions(history: History) -> Iterator[tuple[Shown, Write]]:
    """Each whole session whose create is in the history, with that create."""
    return ((each, made) for each in sessions(history) if (made := creations(history).get(each.session)))


@derived
def distinct_sessions(history: History) -> list[Shown]:
    """For what one reply shows by itself, the same bytes need no second look."""
    return list(firsts(sessions(history), lambda each: each.exchange.body).values())


@derived
def summaries(history: History) -> list[Shown]:
    """Whole sessions and the list's items, which have their first few fields in common."""
    items = (item for page in history.ok(LIST) for item in whole(page).each("items", key="id"))
    return [*sessions(history), *(item.but(session=item["id"]) for item in items)]


@derived
def polls(history: History) -> list[Shown]:
    return [whole(each) for each in history.ok(PROGRESS)]


def rounds_of(view: Shown) -> list[Shown]:
    """The rounds of a session, of a poll or of the raw list."""
    rounds = view.each("" if isinstance(view.data, list) else "rounds", key="id")
    return [each.but(round=each["id"]) for each in rounds]


def models_of(round_: Shown, path: str) -> list[Shown]:
    return [model.but(key=(round_.round, model["model"])) for model in round_.each(path)]


@derived
def round_lists(history: History) -> list[tuple[Shown, list[Shown]]]:
    """Each reply that shows all of a session's rounds, with them."""
    views = [*sessions(history), *polls(history), *map(whole, history.ok(ROUNDS))]
    return [(view, rounds_of(view)) for view in views]


@derived
def session_rounds(history: History) -> list[Shown]:
    return [each for view in sessions(history) for each in rounds_of(view)]


@derived
def answers(history: History) -> list[Shown]:
    return [answer for each in session_rounds(history) for answer in models_of(each, "responses")]


@derived
def polled_rounds(history: History) -> list[Shown]:
    return [r for view, rounds in round_lists(history) if view.exchange.operation == PROGRESS for r in rounds]


@derived
def raw_rounds(history: History) -> list[Shown]:
    return [r for view, rounds in round_lists(history) if view.exchange.operation == ROUNDS for r in rounds]


@derived
def polled_models(history: History) -> list[Shown]:
    return [model for each in polled_rounds(history) for model in models_of(each, "models")]


@derived
def panels(history: History) -> dict[str, Shown]:
    """By session, an observation of its panel. The rules of the web's own sessions are not documented."""
    ours = {each.session for each in sessions(history) if each["source"] in ("api", "mcp")}
    ours |= creations(history).keys()
    remote = (each for each in summaries(history) if each.session in ours and each["mode"] == "remote")
    return firsts(remote, lambda each: each.session)


@derived
def retried(history: History) -> set[str]:
    """The rounds in which a model had a second attempt, and so may have gone back from an error."""
    return {
        each.round
        for each in session_rounds(history)
        if any(model.get("attempt") for model in (*each["responses"], *each["failed_models"]))
    }


def outcome(polled: Shown) -> str | None:
    """`complete` or `failed`, once a poll shows that its round has ended."""
    statuses = (polled["moderation_status"], polled["execution_status"])
    return next((each for each in statuses if each in ("complete", "failed")), None)


def states(polled: Shown) -> set[str]:
    return {model["state"] for model in polled["models"]}


def is_working(round_: Shown) -> bool:
    """Whether a model was still at work, in a session's round or a polled one."""
    if round_.exchange.operation == PROGRESS:
        return not states(round_).isdisjoint(UNFINISHED)
    return bool(round_["in_progress_models"])


def lengths(text: str) -> tuple[int, int]:
    """A count of characters may be of code points or of UTF-16 units."""
    return len(text), len(text.encode("utf-16-le")) // 2
