"""How a thing may change from one observation to the next, and which fields belong to which state."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Generic, TypeVar

from troth.checking import Contract, Finding, History, derived
from troth.patterns._observations import (
    Expected,
    Fields,
    Observation,
    fields_in_words,
    fits,
    in_words,
    listing,
)
from troth.patterns._order import Series, series
from troth.patterns._pattern import Cites, Judgement, Pattern, names

Obs = TypeVar("Obs", bound=Observation)


class Lifecycle(Pattern, Generic[Obs]):
    """Promises about the states of things, judged on any observations of them.

    It makes no traffic, so it suits things that lie inside other replies. `Resource` adds the traffic for a
    thing that has a route of its own.

    Args:
        contract: The contract to add to.
        name: What one such thing is called, such as "job".
        observe: Gives every observation in a history. Those of one thing must have the same key.
        proves: See `Pattern`.
    """

    def __init__(
        self, contract: Contract, name: str, observe: Callable[[History], Iterable[Obs]], *, proves: str = ""
    ) -> None:
        super().__init__(contract, proves=proves)
        self.name = name
        self._observations = derived(lambda history: list(observe(history)))
        self._by_key = derived(lambda history: series(self.observations(history), lambda seen: seen.key))

    def observations(self, history: History) -> list[Obs]:
        """Every observation of every such thing."""
        return self._observations(history)

    def by_key(self, history: History) -> dict[Hashable, Series[Obs]]:
        """The observations of each thing."""
        return self._by_key(history)

    def first(self, history: History, key: Hashable, when: Fields) -> Obs | None:
        """The earliest observation of one thing that has these fields."""
        fitting = (seen for seen in self.by_key(history)[key] if seen.matches(when))
        return min(fitting, key=lambda seen: seen.exchange.ended, default=None)

    def moves_forward(
        self, promise: str, field: str, stages: Sequence[Expected], *, cites: Cites = (), says: str = ""
    ) -> None:
        """A field goes through these stages, and may skip one but never goes back.

        A stage is a value, a set of values or a `Rule`. If the last is a set, these are the endings, and a
        thing never changes from one to another. A value that is in no stage goes unjudged.
        """
        ends_differ = isinstance(stages[-1], set | frozenset)

        def stage_of(seen: Obs) -> int:
            value = seen.get(field)
            for index, stage in enumerate(stages):
                if fits(value, stage):
                    return index
            return -1

        def judge(history: History) -> Iterator[Finding]:
            for observed in self.by_key(history).values():
                ranks = {seen: stage_of(seen) for seen in observed}
                for earlier, later in observed.peaks(ranks.__getitem__):
                    was, now = ranks[earlier], ranks[later]
                    if was <= 0 or now < 0:
                        continue  # from the first stage there is no way back
                    if ends_differ and was == len(stages) - 1:
                        yield later.equal(field, earlier.get(field), earlier)
                    else:
                        yield later.holds(field, now >= was, f"{earlier.get(field)} or later", earlier)

        order = ", then ".join(map(in_words, stages))
        self._add(promise, judge, f"{self._a}'s `{field}` only moves forward: {order}.", cites, says)

    def never_falls(self, promise: str, field: str, *, cites: Cites = (), says: str = "") -> None:
        """A number is never less than it was."""

        def judge(history: History) -> Iterator[Finding]:
            for observed in self.by_key(history).values():
                numbered = Series(seen for seen in observed if isinstance(seen.get(field), int | float))
                for earlier, later in numbered.peaks(lambda seen: seen.get(field)):
                    least = earlier.get(field)
                    yield later.holds(field, later.get(field) >= least, f"{least} or more", earlier)

        self._add(promise, judge, f"{self._a}'s `{field}` never falls.", cites, says)

    def stays(
        self,
        promise: str,
        fields: str | Sequence[str],
        *,
        when: Fields | None = None,
        cites: Cites = (),
        says: str = "",
    ) -> None:
        """These fields never change, or never again once the thing has been seen `when` describes."""
        kept = names(fields)

        def judge(history: History) -> Iterator[Finding]:
            for key, observed in self.by_key(history).items():
                first = self.first(history, key, when or {})
                if first is None:
                    continue
                for later in observed:
                    if first.before(later) if when else later is not first:
                        yield from later.keeps(first, *kept)

        what = listing(f"`{field}`" for field in kept)
        sentence = f"{self._a} keeps its {what}" + (f" once {fields_in_words(when)}." if when else ".")
        self._add(promise, judge, sentence, cites, says)

    def has(
        self, promise: str, fields: Fields, *, when: Fields | None = None, cites: Cites = (), says: str = ""
    ) -> None:
        """Every observation has these fields, or every one that `when` describes."""

        def judge(history: History) -> Iterator[Finding]:
            for seen in self.observations(history):
                if seen.matches(when or {}):
                    yield from seen.check(fields)

        where = f"{self._a.lower()} whose {fields_in_words(when)}" if when else f"every {self.name}"
        self._add(promise, judge, f"In {where}, {fields_in_words(fields)}.", cites, says)

    def only_when(
        self,
        promise: str,
        fields: str | Sequence[str],
        when: Fields,
        *,
        required: bool = False,
        cites: Cites = (),
        says: str = "",
    ) -> None:
        """These fields are null, absent or empty text, except `when` describes.

        If they are `required` they must be set then, and only that state gives witnesses.
        """
        owned = names(fields)

        def judge(history: History) -> Iterator[Finding]:
            for seen in self.observations(history):
                in_state = seen.matches(when)
                if in_state and not required:
                    continue
                for field in owned:
                    is_set = seen.get(field) not in (None, "")
                    if in_state:
                        yield seen.holds(field, is_set, "a value")
                    elif is_set or not required:
                        yield seen.holds(field, not is_set, "no value")

        what = listing(f"`{field}`" for field in owned)
        how = "exactly" if required else "only"
        self._add(promise, judge, f"{self._a} has {what} {how} when {fields_in_words(when)}.", cites, says)

    def eventually(
        self,
        promise: str,
        fields: Fields,
        *,
        within: float,
        when: Fields | None = None,
        grace: float = 0,
        cites: Cites = (),
        says: str = "",
    ) -> None:
        """A thing has these fields at most `within` seconds after it is first seen, or seen as `when` says.

        With a `grace`, it breaks only if it is seen late twice, that many seconds apart. That gives
        background work time to catch up after the clock was moved.
        """

        def judge(history: History) -> Iterator[Finding]:
            for key, observed in self.by_key(history).items():
                first = self.first(history, key, when or {})
                if first is None:
                    continue
                late = [seen for seen in observed if first.before(seen, by=within)]
                for seen in late:
                    if not grace or seen.matches(fields) or late[0].before(seen, by=grace):
                        yield from seen.check(fields, first)

        since = f"its {fields_in_words(when)}" if when else "it is first seen"
        sentence = f"{self._a}'s {fields_in_words(fields)} within {within:g} seconds, once {since}."
        self._add(promise, judge, sentence, cites, says)

    @property
    def _a(self) -> str:
        return f"{'An' if self.name[0] in 'aeiou' else 'A'} {self.name}"

    def _add(self, promise: str, judge: Judgement, sentence: str, cites: Cites, says: str) -> None:
        self.add_promise(promise, judge, sentence, cites, says)
