"""What may be had only once: a unique name, and the right to change one version of a record."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from contextlib import suppress
from itertools import combinations
from typing import NamedTuple

from troth._json import Json
from troth.checking import Exchange, Finding, History, Run, Skip, derived, witness
from troth.checking._findings import short_json
from troth.patterns._lag import if_complete, look_twice, unless_lagging
from troth.patterns._observations import Observation
from troth.patterns._order import Series, grouped
from troth.patterns._pattern import Cites, Pattern
from troth.patterns._records import RecordHistory, Records, is_name, with_tag
from troth.patterns._traffic import key_of
from troth.patterns._values import is_given, is_id, is_prose, is_state, marks_in, new_value, same
from troth.patterns._witnesses import breach

MAX_NAMES = 3  # fields of one create that are tried
MAX_COMPARED = 12  # records with one value
COPIES = 5
BURSTS = 3
_TAKEN = (b"already", b"unique", b"duplicate", b"taken", b"in use")


class _Rule(NamedTuple):
    """A refusal which shows that two records may not agree in `field` and in all of `within` as well."""

    field: str
    within: frozenset[str]
    refusal: Exchange


class _Holder(NamedTuple):
    """A record, as it was last seen."""

    life: RecordHistory
    seen: Observation


def is_conflict(reply: Exchange) -> bool:
    """Whether a refusal says that something is there already, as Rails and Django do without a 409."""
    body = (reply.body or b"").lower()
    return reply.status == 409 or (reply.status in (400, 422) and any(word in body for word in _TAKEN))


class Duplicates(Pattern):
    """Promises that hold a server to its own rules on what is unique, also under a race.

    No field has to be named as unique. One counts as such once a write was refused for repeating its value,
    while the same write with a new value was accepted.

    Args:
        records: The kind of record.
        proves: See `Pattern`.
    """

    def __init__(self, records: Records, *, proves: str = "") -> None:
        super().__init__(records.contract, proves=proves)
        self._records = records
        self._needs = self.effects(*records.creates)
        self._repeats = derived(lambda history: list(self._find_repeats(history)))
        self._rules = derived(self._find_rules)
        self._breaches = derived(lambda history: list(self._find_breaches(history)))

    def stay_unique(self, promise: str, *, cites: Cites = (), says: str = "") -> None:
        """A value that was refused as a duplicate once is not let in by another route or at another time."""

        def judge(history: History) -> Iterator[Finding]:
            ruled = {rule.field for rule in self._rules(history)}
            for name, write, holder in self._repeats(history):
                if is_conflict(write) if name in ruled else write.ok:
                    yield witness(write, holder.made)
            yield from (finding for raced, finding in self._breaches(history) if not raced)

        sentence = (
            "A field is unique on every route or on none: what was refused as a duplicate never gets in."
        )
        self.add_promise(promise, if_complete(judge), sentence, cites, says)
        name = f"repeat_a_name_in_{self._records.name}"
        self.add_scenario(
            name, lambda run: self.repeat_names(run, self._records.make(run)), promise, self._needs
        )

    def creates_race(self, promise: str, *, cites: Cites = (), says: str = "") -> None:
        """Of simultaneous creates with one unique name, only one succeeds."""

        def judge(history: History) -> Iterator[Finding]:
            creates = history.decided(*self._records.creates)
            for copies in grouped(creates, lambda each: (each.caller, each.url, each.request.body)).values():
                for burst in Series(copies).bursts():
                    winners = sum(each.ok for each in burst)
                    is_keyed = any("idempoten" in name for name in burst[0].request.headers)
                    if len(burst) < 2 or is_keyed:
                        continue
                    if winners == 1 or not self._rules(history):
                        yield witness(*burst)
                    yield from self._judge_shared_key(history, burst)
            yield from (finding for raced, finding in self._breaches(history) if raced)

        sentence = "Of simultaneous creates with one name, only one succeeds if that name must be unique."
        self.add_promise(promise, if_complete(judge), sentence, cites, says)
        name = f"race_for_a_name_in_{self._records.name}"
        self.add_scenario(
            name, lambda run: self.race_creates(run, self._records.make(run)), promise, self._needs
        )

    def updates_race(
        self, promise: str, operation: str, *, stated: bool = True, cites: Cites = (), says: str = ""
    ) -> None:
        """Of simultaneous updates with one If-Match, only one succeeds.

        Unless it is `stated` that the operation heeds If-Match, it is judged once it has given 412.
        """

        def judge(history: History) -> Iterator[Finding]:
            if not (stated or any(each.status == 412 for each in history.of(operation))):
                return
            for life in self._records.lives(history):
                writes = (each for each in life.writes if each.operation == operation)
                for tag, rivals in grouped(writes, lambda each: each.request.headers.get("if-match")).items():
                    if not tag or tag == "*":
                        continue
                    for burst in Series(rivals).bursts():
                        yield from self._one_winner(life, tag, burst)

        def play(run: Run) -> None:
            self.race_updates(run, self._records.make(run), operation)

        sentence = "Of simultaneous updates with one If-Match, only one succeeds."
        self.add_promise(promise, if_complete(judge), sentence, cites, says)
        self.add_scenario(f"race_{operation}_with_one_etag", play, promise, self._needs)

    # Judging.

    def _one_winner(self, life: RecordHistory, tag: str, burst: list[Exchange]) -> Iterator[Finding]:
        records, winners = self._records, [each for each in burst if each.ok]
        source = next((each for each in life.reads if each.headers.get("etag") == tag), None)
        if len(burst) < 2 or not winners or source is None:
            return
        if len(winners) == 1:
            yield witness(*burst)
            return
        # An update that changes nothing leaves the tag current for the next one.
        before = records.shown(source)
        later = [records.shown(each) for each in (*winners, *life.reads) if not each.before(burst[0])]
        for name in records.sent(winners[0]):
            values = [records.sent(each).get(name) for each in winners]
            are_new = not any(same(value, before.get(name)) for value in values)
            if are_new and any(same(seen.get(name), value) for seen in later for value in values):
                cause = f"{burst[0].operation} lets two writers with one ETag win"
                yield breach(
                    "one success, and 412 for the rest",
                    f"{len(winners)} successes",
                    *winners,
                    source,
                    cause=cause,
                )
                return

    def _judge_shared_key(self, history: History, burst: list[Exchange]) -> Iterator[Finding]:
        """Where the unique name is the key, each winner overwrites the last, and only one record shows."""
        records, winners = self._records, [each for each in burst if each.status == 201]
        if len(winners) < 2:
            return
        keys = {str(key).casefold() for each in winners for key in records.address(history.spec, each)[-1:]}
        deletes = history.sent(records.delete) if records.delete else ()
        if any(delete.overlaps(winner) for delete in deletes for winner in winners):
            return
        for rule in self._rules(history):
            if keys == {str(records.sent(burst[0]).get(rule.field)).casefold()}:
                cause = f"{burst[0].operation} lets a duplicate {rule.field} in"
                wanted, actual = "one success, and a refusal for the rest", f"{len(winners)} successes"
                yield breach(wanted, actual, *winners, rule.refusal, cause=cause)
                return

    def _place_of(self, life: RecordHistory, history: History) -> Hashable:
        """Names need be unique only within one account and under one parent."""
        return life.made.caller, *map(str, self._records.scope_of(history.spec, life.made))

    def _find_repeats(self, history: History) -> Iterator[tuple[str, Exchange, RecordHistory]]:
        """Each write that sent a field's value which another record had been made with, and that record."""
        records, holders = self._records, dict[Hashable, RecordHistory]()
        lives = records.lives(history)
        for life in sorted(lives, key=lambda each: each.made.started):
            for name, value in records.sent(life.made).items():
                if isinstance(value, str) and self._is_name(history, life.made, name):
                    holders.setdefault((self._place_of(life, history), name, value), life)
        writes: list[tuple[Exchange, RecordHistory | None]] = [
            (each, None) for each in history.decided(*records.creates)
        ]
        writes += [(w, life) for life in lives for w in life.writes if w.operation in records.updates]
        for write, target in writes:
            place = self._place_of(target or RecordHistory(write, ()), history)
            for name, value in records.sent(write).items():
                holder = holders.get((place, name, value)) if isinstance(value, str) else None
                if not (holder and holder is not target and holder.is_there_for(write) and write.valid):
                    continue
                if not any(each.ok and not write.before(each) for each in holder.writes):
                    yield name, write, holder

    def _is_name(self, history: History, write: Exchange, name: str) -> bool:
        schema = self._records.request_schema(history.spec, write.operation).inside((name,))
        return is_name(name, schema) or (bool(marks_in(self._records.sent(write)[name])) and not is_id(name))

    def _find_rules(self, history: History) -> list[_Rule]:
        records, rules = self._records, dict[Hashable, _Rule]()
        made_by = {write: life.made for life in records.lives(history) for write in life.writes}
        for name, refusal, holder in self._repeats(history):
            if not is_conflict(refusal):
                continue
            sent = records.sent(refusal)
            rest = {each: value for each, value in sent.items() if each != name}
            controls = (
                records.sent(each)
                for each in history.ok(refusal.operation)
                if (each.caller, each.request.path) == (refusal.caller, refusal.request.path)
            )
            if any(
                each.get(name) not in (None, sent[name]) and each == rest | {name: each[name]}
                for each in controls
            ):
                ours, theirs = records.sent(made_by.get(refusal, refusal)) | sent, records.sent(holder.made)
                within = frozenset(each for each in ours if each != name and ours[each] == theirs.get(each))
                rules.setdefault((name, within), _Rule(name, within, refusal))
        return list(rules.values())

    def _find_breaches(self, history: History) -> Iterator[tuple[bool, Finding]]:
        """Each pair of records that break a rule, and whether a race made them."""
        for rule in self._rules(history):
            holders: dict[Hashable, list[_Holder]] = defaultdict(list)
            for life in self._records.lives(history):
                if (seen := self._last_seen(life)) and isinstance(value := seen.get(rule.field), str):
                    holders[self._place_of(life, history), value].append(_Holder(life, seen))
            for some in holders.values():
                for one, other in combinations(some[:MAX_COMPARED], 2):
                    yield from self._judge_pair(history, rule, one, other)

    def _last_seen(self, life: RecordHistory) -> Observation | None:
        """None if a command may have freed its name, as archiving can."""
        records = self._records
        reads = [each for each in life.reads if life.is_there_for(each)] if records.read else [life.made]
        commands = (each for each in life.writes if each.ok and each.operation not in records.updates)
        if not reads or any(not reads[-1].before(each) for each in commands):
            return None
        return records.shown(reads[-1])

    def _judge_pair(
        self, history: History, rule: _Rule, one: _Holder, other: _Holder
    ) -> Iterator[tuple[bool, Finding]]:
        records = self._records
        first, last = sorted((one, other), key=lambda each: each.seen.exchange.started)
        views = [records.sent(each.life.made) | each.seen.data for each in (first, last)]
        alike = {*rule.within, *filter(is_state, views[0])}
        if any(not same(views[0].get(name), views[1].get(name)) for name in alike):
            return
        reads = first.seen.exchange, last.seen.exchange
        if records.is_disturbed(history, first.life, *reads, but=first.life.made):
            return
        setters = [self._setter(each.life, rule.field, each.seen) for each in (first, last)]
        earlier, later = sorted(setters, key=lambda each: each.started)
        raced = earlier.overlaps(later)
        cause = f"{later.operation} lets a duplicate {rule.field} in"
        actual = f"two records with {rule.field} {short_json(first.seen.get(rule.field))}"
        finding = breach(
            "a refusal, as for another duplicate", actual, later, earlier, rule.refusal, *reads, cause=cause
        )
        settled = all(records.is_settled(history, each.life, each.seen.exchange) for each in (first, last))
        yield raced, unless_lagging(settled or not records.read, finding)

    def _setter(self, life: RecordHistory, name: str, seen: Observation) -> Exchange:
        """The write that gave a record the value that a read shows."""
        writes = (each for each in life.writes if each.ok and each.before(seen.exchange))
        return next((each for each in reversed(list(writes)) if name in self._records.sent(each)), life.made)

    # Making traffic. Each step takes the reply to a create, so that a move can use it too.

    def repeat_names(self, run: Run, made: Exchange) -> None:
        """Give a record's names to others: by a create, by each update, and in another spelling."""
        since, everything = len(run.exchanges), [made]
        for name in self._names(run, made):
            with suppress(Skip):
                self._repeat(run, made, name, everything)
        self._look_at(run, everything, since)

    def race_creates(self, run: Run, made: Exchange) -> None:
        """Learn whether a name must be unique, and then send copies of one create together."""
        records, since = self._records, len(run.exchanges)
        refusals = [self._learn(run, made, name)[0] for name in self._names(run, made)]
        is_unique = any(map(is_conflict, refusals))
        for _ in range(BURSTS if is_unique else 1):
            draft = records.copy_of(run, made)
            replies = run.together(*(records.call(run, draft) for _ in range(COPIES if is_unique else 2)))
            winners = [each for each in replies if each.ok]
            if is_unique and len(winners) > 1:
                self._look_at(run, winners, since)
                return

    def race_updates(self, run: Run, made: Exchange, operation: str) -> None:
        """Send updates together that all have the current ETag, and each a value of its own."""
        records = self._records
        read = records.find(run, made)
        if not (first_tag := read.headers.get("etag")):
            raise Skip(f"{records.read} gave no ETag")

        def update(turn: int, tag: str) -> Json:
            fields = records.new_fields(run, operation, records.shown(read).data, turn)
            chosen = sorted(fields, key=lambda name: (not is_prose(name), is_state(name)))[:1]
            draft = records.edit(run, operation, made, read, {name: fields[name] for name in chosen})
            return records.call(run, with_tag(draft, tag))

        for _ in range(BURSTS):
            run.together(*(update(turn, read.headers.get("etag", first_tag)) for turn in range(COPIES)))
            read = records.look(run, made)
        run.send(update(0, first_tag))  # which shows whether the operation heeds If-Match at all

    def _names(self, run: Run, made: Exchange) -> list[str]:
        records, sent = self._records, self._records.sent(made)
        inputs = records.inputs(run.spec, made.operation)
        names = [name for name, schema in inputs.items() if is_name(name, schema)]
        names += [name for name in inputs if name not in names and not is_id(name) and not is_prose(name)]
        usable = [name for name in names if marks_in(sent.get(name)) or is_name(name, inputs[name])]
        return [name for name in usable if isinstance(sent.get(name), str) and not is_given(run, name)][
            :MAX_NAMES
        ]

    def _learn(self, run: Run, made: Exchange, name: str) -> tuple[Exchange, Exchange]:
        """Send a create with a name that is taken, and then the same with one that is not."""
        records = self._records
        draft = records.copy_of(run, made)
        repeat = records.send(run, records.with_fields(draft, {name: records.sent(made)[name]}))
        return repeat, records.send(run, records.copy_of(run, made) if repeat.ok else draft)

    def _repeat(self, run: Run, made: Exchange, name: str, everything: list[Exchange]) -> None:
        records, taken = self._records, self._records.sent(made)[name]
        repeat, other = self._learn(run, made, name)
        everything += [each for each in (repeat, other) if each.ok]

        def create(value: Json) -> None:
            if (
                reply := records.send(run, records.with_fields(records.copy_of(run, made), {name: value}))
            ).ok:
                everything.append(reply)

        def rename(operation: str, value: Json) -> Exchange:
            return records.send(
                run, records.edit(run, operation, other, records.find(run, other), {name: value})
            )

        schema = records.inputs(run.spec, made.operation)[name]
        if is_conflict(repeat):
            # A server may look for the name as it was sent, and then store it in another spelling.
            for value in (taken, taken.swapcase(), f"{taken} "):
                if schema.accepts(value, "request"):
                    create(value)
        if not (other.ok and records.read):
            return
        for operation in records.updates:
            inputs = records.inputs(run.spec, operation)
            new = new_value(run, name, inputs[name], avoid=[taken]) if name in inputs else None
            if not (new and rename(operation, new).ok):
                continue
            if not rename(operation, taken).ok:
                create(new)  # the name that an update gave must be as taken as any
            elif is_conflict(repeat):
                return  # the next update would undo the duplicate before it is seen

    def _look_at(self, run: Run, everything: list[Exchange], since: int) -> None:
        records = self._records

        def look() -> None:
            for made in (each for each in everything if records.read and records.address(run.spec, each)):
                records.look(run, made, key_of(made))

        def judge(history: History) -> Iterator[Finding]:
            return (finding for _, finding in self._breaches(history))

        look_twice(run, look, judge, records.lag, since)
