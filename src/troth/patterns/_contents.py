"""A list has the records that there are, and shows them as they are."""

import re
from collections.abc import Iterator
from contextlib import suppress

from troth._inference.names import words
from troth._inference.references import prose_of
from troth._inference.routes import variables
from troth._json import Json
from troth.checking import Exchange, Finding, History, Run, Skip, parse_timestamp, witness
from troth.patterns._lag import if_complete, look_twice, unless_lagging
from troth.patterns._observations import Observation, id_text
from troth.patterns._order import Series, grouped
from troth.patterns._paging import Listing, Scan, place_of
from troth.patterns._pattern import Cites, Judgement, Pattern
from troth.patterns._records import RecordHistory, Records
from troth.patterns._traffic import key_of
from troth.patterns._values import is_bookkeeping, is_prose, is_secret, is_state, same
from troth.patterns._witnesses import breach

NEW = 30  # seconds for which a record is not expected to have expired, or been removed by somebody else
_KINDS = {"type", "kind", "role", "scope", "access"}
_ABRIDGED = re.compile(
    r"(?i)\b(omit|without|summar|brief|excerpt|not (be )?(includ|load|return)|empty|blank)"
)
_LINKS = {"url", "uri", "href", "link", "links", "self"}


class Contents(Pattern):
    """Promises that a list and the records in it agree.

    Args:
        records: The kind of record.
        listing: A list that shows all such records under one parent.
        proves: See `Pattern`.
    """

    def __init__(self, records: Records, listing: Listing, *, proves: str = "") -> None:
        super().__init__(records.contract, proves=proves)
        self._records = records
        self._listing = listing

    def shows_new_records(self, promise: str, *, cites: Cites = (), says: str = "") -> None:
        """A new record is in a list that shows others like it. A list may hide drafts and the like."""
        self._add(
            promise, self._judge_missing, "A new record is in a list that shows its siblings.", cites, says
        )

    def items_match_reads(self, promise: str, *, cites: Cites = (), says: str = "") -> None:
        """An item has the values that a read of it has. It may leave fields out, and cut texts short."""
        self._add(
            promise, self._judge_items, "An item in a list has the same values as its own read.", cites, says
        )

    def _add(self, promise: str, judge: Judgement, sentence: str, cites: Cites, says: str) -> None:
        self.add_promise(promise, if_complete(judge), sentence, cites, says)
        needs = self.effects(*self._records.creates)
        self.add_scenario(
            f"find_new_items_in_{self._listing.operation}", self._play, promise, needs, alone=True
        )

    # Judging.

    def _judge_missing(self, history: History) -> Iterator[Finding]:
        records, listing, spec = self._records, self._listing, history.spec

        def place(life: RecordHistory) -> tuple[str | None, ...]:
            return life.made.caller, *map(
                id_text, records.path_for(spec, listing.operation, life.made).values()
            )

        lives = grouped(records.lives(history), place)
        scans = [each for each in listing.scans(history) if listing.is_plain(spec, each.pages[0])]
        fullest = {place_of(each): each for each in sorted(scans, key=lambda each: len(each.items))}
        for scan in scans:
            first, last = scan.exchange, scan.pages[-1].exchange
            values = (first.path.get(name) for name in variables(spec.operation(listing.operation).path))
            listed = {item.key for item in scan.items}
            siblings = lives[first.caller, *map(id_text, values)]
            # An empty list says nothing of what it would show, but it may have done so at another time.
            shown = scan.items or fullest[place_of(scan)].items
            for life in siblings:
                if (
                    not (life.is_there_for(first) and life.is_there_for(last))
                    or last.ended > life.made.ended + NEW
                ):
                    continue
                if life.address[-1] in listed:
                    yield witness(first, life.made)
                elif self._is_due(history, life, scan, shown, siblings):
                    cause = f"{listing.operation} leaves a new record out"
                    actual = f"{life.address[-1]} is on no page"
                    finding = breach(
                        "a list with the new record", actual, *scan.pages, life.made, cause=cause
                    )
                    yield unless_lagging(records.is_settled(history, life, first), finding)

    def _is_due(
        self,
        history: History,
        life: RecordHistory,
        scan: Scan,
        shown: list[Observation],
        siblings: list[RecordHistory],
    ) -> bool:
        """Whether the record is there, and has nothing for which a list could hide it and show the others."""
        records, last = self._records, scan.pages[-1].exchange
        reads = Series(life.reads)
        sighting = reads.after(last) if records.read else life.made
        if sighting is None or not sighting.ok or (life.made.status == 202 and not records.read):
            return False
        if records.is_disturbed(
            history, life, life.made, max(sighting, last, key=lambda e: e.ended), life.made
        ):
            return False
        record = records.shown(sighting).data or records.sent(life.made)
        # An item may be a summary, which leaves out what its create showed.
        created = {each.address[-1]: records.shown(each.made).data or {} for each in siblings}
        items = (item for item in shown if isinstance(item.data, dict))
        others = [_traits(created.get(str(item.key), {}) | item.data, last.ended) for item in items]
        traits = _traits(record, last.ended)
        return bool(others) and all(
            any(each.get(n, False) == v for each in others) for n, v in traits.items()
        )

    def _judge_items(self, history: History) -> Iterator[Finding]:
        records, listing = self._records, self._listing
        lives = grouped(
            (each for each in records.lives(history) if len(each.reads) > 1), lambda e: e.address[-1]
        )
        is_whole = not _ABRIDGED.search(prose_of(history.spec.operation(listing.operation)))
        reads = {life: Series(life.reads) for some in lives.values() for life in some}
        for page in (each for each in listing.pages(history) if listing.is_plain(history.spec, each)):
            pairs = [(item, life) for item in page.items for life in lives[str(item.key)]]
            for item, life in pairs:
                around, reply = reads[life].around(page), page.exchange
                path = records.path_for(history.spec, listing.operation, life.made)
                if not (around and reply.caller == life.made.caller and isinstance(item.data, dict)):
                    continue
                if {name: id_text(each) for name, each in path.items()} != {
                    n: id_text(v) for n, v in reply.path.items()
                }:
                    continue
                if all(each.ok for each in around) and not records.is_disturbed(history, life, *around):
                    settled = records.is_settled(history, life, reply)
                    for finding in self._compare(life, item, is_whole, *map(records.shown, around)):
                        yield unless_lagging(settled, finding)

    def _compare(
        self, life: RecordHistory, item: Observation, is_whole: bool, before: Observation, after: Observation
    ) -> Iterator[Finding]:
        """Only a field that two reads agree on, one on either side of the list, is at rest."""
        sent = {name for write in (life.made, *life.writes) for name in self._records.sent(write)}

        def is_due(name: str) -> bool:
            # Null stands for a text that was not loaded. An empty one is a wrong value.
            return name in sent and (not _is_long_text(name) or (is_whole and item.get(name) == ""))

        differing = [
            name
            for name in sorted(item.data.keys() & (before.data or {}).keys())
            if before.get(name) == after.get(name) and name not in self._records.moving
            if not (is_secret(name) or _LINKS.intersection(words(name)) or "last" in words(name))
            if not _is_summary(item.get(name), before.get(name), is_due(name))
        ]
        # A stale item has a stale time of change too, which is not the point.
        for name in sorted(differing, key=is_bookkeeping)[:1]:
            finding = item.equal(name, before.get(name), before, after)
            yield finding._replace(cause=f"an item of {self._listing.operation} differs from its read")
        if not differing:
            yield witness(item.exchange, before.exchange)

    # Making traffic.

    def _play(self, run: Run) -> None:
        records = self._records
        made = [records.make(run)]
        self.compare(run, made)  # a cache may keep this list
        scope = records.scope_of(run.spec, made[0])
        fields = records.new_fields(run, made[0].operation)
        # A query may lose a record for a field that it has, or for one that it lacks.
        with suppress(Skip):
            made.append(
                records.make(run, scope=scope, fields={n: v for n, v in fields.items() if not is_state(n)})
            )
        with suppress(Skip):
            if made[0].operation not in records.updates:
                copy, schema = (
                    records.copy_of(run, made[0]),
                    records.request_schema(run.spec, made[0].operation),
                )
                replies = [records.send(run, each) for each in (records.with_only(copy, schema.required),)]
                replies.append(records.send(run, records.copy_of(run, made[0])))
                made += [each for each in replies if each.ok and records.address(run.spec, each)]
        self.compare(run, made)
        if not records.read:
            return
        for operation in records.updates:
            with suppress(Skip):
                read = records.find(run, made[0])
                fields = records.new_fields(run, operation, records.shown(read).data)
                for chosen in (fields, {n: v for n, v in fields.items() if is_prose(n)}):
                    plain_ones = {name: value for name, value in chosen.items() if not is_state(name)}
                    if records.send(run, records.edit(run, operation, made[0], read, plain_ones)).ok:
                        self.compare(run, made[:1])
                        break

    def compare(self, run: Run, made: list[Exchange]) -> None:
        """Go through the list between two reads of each of these records, which have one parent."""
        records, listing = self._records, self._listing
        path = records.path_for(run.spec, listing.operation, made[0])

        def read_each() -> None:
            if not records.read:
                return
            for each in made:
                records.look(run, each)

        def look() -> None:
            read_each()
            listing.scan(run, key_of(made[0]), path)
            read_each()

        def judge(history: History) -> Iterator[Finding]:
            yield from self._judge_missing(history)
            yield from self._judge_items(history)

        look_twice(run, look, judge, records.lag, len(run.exchanges))


def _traits(record: dict[str, Json], now: float) -> dict[str, Json]:
    """What a list could hide a record for: a flag, a state, a kind, a time or a parent."""
    found: dict[str, Json] = {}
    for name, value in record.items():
        parts = set(words(name))
        if isinstance(value, bool) or (isinstance(value, str) and (is_state(name) or parts & _KINDS)):
            found[name] = value
        elif parts & {"parent", "deleted", "archived", "published", "confirmed", "approved"}:
            found[name] = bool(value)
        elif (moment := parse_timestamp(value)) and abs(moment - now) > 2 * 86400:
            found[name] = moment > now
    return found


def _is_long_text(name: str) -> bool:
    return is_prose(name) and words(name)[-1] not in ("name", "title")


def _is_summary(listed: Json, read: Json, was_sent: bool) -> bool:
    """Whether an item's value stands for the read's. A list need not load what no client sent."""
    if same(listed, read) or (not listed and not was_sent):
        return True
    if isinstance(listed, str) and isinstance(read, str):
        start = listed.removesuffix("...").removesuffix("…").rstrip()
        return (start != listed or len(start) >= 20) and read.startswith(start)
    if isinstance(listed, list) and isinstance(read, list):
        return any(isinstance(each, dict) for each in (*listed, *read))
    return isinstance(listed, dict) or isinstance(read, dict)  # a reference may be expanded in one of them
