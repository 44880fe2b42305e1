"""A list's filters, its orders and its total."""

import re
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, groupby, pairwise
from typing import Literal, TypeAlias

from troth._inference.names import words
from troth._json import Json, decode_json_or_none
from troth.checking import Finding, History, Run, Skip, derived, parse_timestamp, witness
from troth.checking._findings import short_json
from troth.patterns._lag import LAG, if_complete, look_twice, unless_lagging, wait_out_lag
from troth.patterns._observations import Observation, id_text
from troth.patterns._order import Series, grouped
from troth.patterns._paging import Listing, Page, Scan, place_of
from troth.patterns._pattern import Cites, Pattern
from troth.patterns._values import as_number, is_number, same
from troth.patterns._witnesses import breach, witness_if

MAX_VALUES = 4  # of one filter that are tried
MAX_QUESTIONS = 30
DAY = 86400
_PLAIN_TEXT = re.compile(r"[A-Za-z0-9]+([ @._:-][A-Za-z0-9]+)*")
_PINNED = {"pinned", "pin", "sticky", "featured", "promoted"}
_NEGATIONS = ("un", "in", "non", "not", "dis", "de")

# `after` and `before` leave it open whether the bound itself is let through.
Test: TypeAlias = Literal["equal", "at_least", "at_most", "above", "below", "after", "before"]


@dataclass(frozen=True)
class Filter:
    """A parameter that selects items by one field.

    Attributes:
        parameter: Its name.
        field: The dotted path of the field in an item.
        test: How the field is compared with the parameter's value.
        choices: The values to try. Without them, those that the items have are tried.
        loose: Values that may let everything through, as `archived=true` often does.
    """

    parameter: str
    field: str
    test: Test = "equal"
    choices: Sequence[Json] = ()
    loose: Sequence[Json] = ()

    def verdict(self, item: Observation, wanted: Json) -> bool | None:
        """True if an item must be kept, False if it must not be, and None if servers differ on that."""
        value = item.get(self.field)
        if self.test != "equal":
            return self._compared(as_number(value), as_number(wanted))
        asked = wanted if isinstance(wanted, list) else [wanted]
        if isinstance(value, list):  # of several, a server may want any or all
            found = [_matches_any(value, each) for each in asked]
            verdict = found[0] if len(set(found)) == 1 else None
        else:
            verdict = None if value is None else _matches_any(asked, value)
            if self.choices and all(_are_opposites(each, value) for each in asked):
                verdict = False  # though one is a part of the other
        return None if verdict is False and wanted in self.loose else verdict

    def _compared(self, value: Json, bound: Json) -> bool | None:
        ours, theirs = _magnitude(value), _magnitude(bound)
        if ours is None or not theirs or is_number(value) != is_number(bound):
            return None  # many servers take a bound of 0 for none
        # A bare date may mean either end of its day, in any zone.
        slack = 0
        if not is_number(value):
            slack = 2 * DAY if 10 in (len(value), len(bound)) else 1
        excess = ours - theirs if self.test in ("at_least", "above", "after") else theirs - ours
        if abs(excess) > slack:
            return excess > 0
        if value != bound or self.test in ("after", "before") or slack == 1:
            return None
        return self.test in ("at_least", "at_most")


@dataclass(frozen=True)
class Order:
    """A way to ask for a list in the order of one field.

    Attributes:
        asked: The parameters and their values.
        field: The dotted path of the field in an item.
        descending: None if either direction will do.
        ranked: Whether its values are names that the server may rank as it likes, such as priorities.
        stated: If not, the server may ignore it, and it is judged only where it has changed the order.
        numeric: Whether its values are numbers even where they are written as text, as prices may be.
    """

    asked: Mapping[str, Json]
    field: str
    descending: bool | None = None
    ranked: bool = False
    stated: bool = True
    numeric: bool = False


class Queries(Pattern):
    """Promises about a list's filters, orders and total, which any sensible server keeps.

    A filter may ignore case or match a part of a text, and an order may follow any usual collation. Only
    requests whose every option is known are judged, and a list may lag behind a write.

    Args:
        listing: The list.
        filters: Its filters.
        orders: Its orders.
        lag: The seconds for which the list may be behind a write.
        proves: See `Pattern`.
    """

    def __init__(
        self,
        listing: Listing,
        *,
        filters: Sequence[Filter] = (),
        orders: Sequence[Order] = (),
        lag: float = LAG,
        proves: str = "",
    ) -> None:
        super().__init__(listing.contract, proves=proves)
        self._listing = listing
        self._filters = {each.parameter: each for each in filters}
        self._orders = orders
        self._ordering = {name for each in orders for name in each.asked}
        self._lag = lag
        self._judges: list[Callable[[History], Iterator[Finding]]] = []
        self._plain_scans = derived(self._find_plain_scans)
        self._seen = derived(self._find_seen_values)

    def filters_match(self, promise: str, *, cites: Cites = (), says: str = "") -> None:
        """A filter returns nothing that does not match, and drops nothing that does."""
        self._add(promise, self._judge_filters, "A filter keeps what matches, and nothing else.", cites, says)

    def sorts_in_order(self, promise: str, *, cites: Cites = (), says: str = "") -> None:
        """A sorted list is in order under some sensible collation, within each page and across them."""
        self._add(
            promise, self._judge_orders, "A sorted list is in the order that was asked for.", cites, says
        )

    def total_agrees(self, promise: str, *, cites: Cites = (), says: str = "") -> None:
        """The total is the number of items on all the pages, under a filter too."""
        self._add(
            promise, self._judge_totals, "A list's total is the number of items on its pages.", cites, says
        )

    def _add(
        self,
        promise: str,
        judge: Callable[[History], Iterator[Finding]],
        sentence: str,
        cites: Cites,
        says: str,
    ) -> None:
        def play(run: Run) -> None:
            fields = [each.field for each in self._filters.values()] + [each.field for each in self._orders]
            self.ask_around(run, self._listing.path(run, fields))

        self._judges.append(judge)
        self.add_promise(promise, if_complete(judge), sentence, cites, says)
        self.add_scenario(f"query_{self._listing.operation}", play, promise, alone=True)

    # Judging.

    def _chosen(self, history: History, page: Page) -> dict[str, Json] | None:
        """The filters of a request, or None if it has an option or a value whose meaning is not sure."""
        options = self._listing.options(history.spec, page)
        chosen = {name: value for name, value in options.items() if name not in self._ordering}
        for name, value in chosen.items():
            known = self._filters.get(name)
            values = value if isinstance(value, list) else [value]
            if known is None or not values:
                return None
            usual = set(map(id_text, known.choices)) or self._seen(history)[name]
            if known.test != "equal" and all(is_number(as_number(each)) for each in values):
                values = [each for each in values if not self._is_seen_amount(history, name, each)]
            if not usual.issuperset(map(id_text, values)):
                return None
        return chosen

    def _is_seen_amount(self, history: History, name: str, value: Json) -> bool:
        """A bound may be a number where the items have text."""
        return as_number(value) in map(as_number, self._seen(history)[name])

    def _find_seen_values(self, history: History) -> dict[str, set[str]]:
        items = [item for page in self._listing.pages(history) for item in page.items]
        return {
            name: set(map(id_text, _values_of(items, each.field))) for name, each in self._filters.items()
        }

    def _find_plain_scans(self, history: History) -> dict[Hashable, Series[Scan]]:
        plain = (e for e in self._listing.scans(history) if self._listing.is_plain(history.spec, e.pages[0]))
        return {place: Series(some) for place, some in grouped(plain, place_of).items()}

    def _is_settled(self, history: History, first: Page, last: Page) -> bool:
        return self._listing.is_quiet(history, first, last, self._lag)

    def _judge_filters(self, history: History) -> Iterator[Finding]:
        for page in self._listing.pages(history):
            filters = self._chosen(history, page) or {}
            for name, wanted in filters.items():
                known = self._filters[name]
                wrong = next((each for each in page.items if known.verdict(each, wanted) is False), None)
                if wrong:
                    finding = wrong.holds(known.field, False, f"a match for {name}={short_json(wanted)}")
                    cause = f"{self._listing.operation} lets through what does not match {name}"
                    yield unless_lagging(self._is_settled(history, page, page), finding._replace(cause=cause))
                elif page.items and wanted not in known.loose:
                    yield witness(page.exchange)
            yield from self._judge_next_link(history, page, filters)
        dropped: set[str] = set()
        scans = ((scan, self._chosen(history, scan.pages[0])) for scan in self._listing.scans(history))
        for scan, chosen in sorted(scans, key=lambda pair: len(pair[1] or ())):
            # A pair of filters is no further cause if one of them drops items alone.
            if not chosen:
                continue
            for finding in self._judge_drops(history, scan, chosen):
                if finding.held or len(chosen) == 1 or dropped.isdisjoint(chosen):
                    if not finding.held:
                        dropped.update(chosen)
                    yield finding

    def _judge_next_link(self, history: History, page: Page, chosen: dict[str, Json]) -> Iterator[Finding]:
        """A link that gives the next page by its number can keep a filter only by naming it."""
        linked = self._listing.linked_query(history.spec, page)
        if linked is None:
            return
        parameters = {each.name: each for each in history.spec.operation(self._listing.operation).parameters}
        for name, wanted in chosen.items():
            default = parameters[name].view.first("default") if name in parameters else wanted
            if name not in linked and wanted != default and wanted not in self._filters[name].loose:
                cause = f"{self._listing.operation} drops {name} from its next link"
                yield breach(f"a next link with {name}", "a link without it", page, cause=cause)

    def _judge_drops(self, history: History, scan: Scan, chosen: dict[str, Json]) -> Iterator[Finding]:
        """An item that matched, and was the same before and after, is on some page."""
        around = self._plain_scans(history).get(place_of(scan), Series()).around(scan)
        if around is None or not self._listing.is_quiet(history, around[0], around[1].pages[-1]):
            return
        later, kept = {item.key: item for item in around[1].items}, {item.key for item in scan.items}
        due = [
            item
            for item in around[0].items
            if item.key in later and same(item.data, later[item.key].data)
            if all(self._filters[name].verdict(item, wanted) for name, wanted in chosen.items())
        ]
        if missing := next((item for item in due if item.key not in kept), None):
            cause = f"{self._listing.operation} drops what matches {' and '.join(chosen)}"
            finding = breach(
                "every item that matches", f"{missing.key} is missing", scan, missing, cause=cause
            )
            yield unless_lagging(self._is_settled(history, scan.pages[0], scan.pages[-1]), finding)
        elif due:
            yield witness(scan.exchange, around[0].exchange)

    def _judge_orders(self, history: History) -> Iterator[Finding]:
        # Across pages, only a field that nobody else is changing is sure to be in order.
        whole = [
            scan.pages for scan in self._listing.scans(history) if len(scan.pages) > 1 and history.exclusive
        ]
        for pages in (*([page] for page in self._listing.pages(history)), *whole):
            options = self._listing.options(history.spec, pages[0])
            asked = {name: value for name, value in options.items() if name in self._ordering}
            order = next((each for each in self._orders if each.asked == asked), None)
            if order is None or self._chosen(history, pages[0]) is None:
                continue
            items = [item for page in pages for item in page.items if not _is_pinned(item)]
            if not order.stated and not self._has_reordered(history, pages[0], items):
                continue
            values = [each for item in items if (each := item.get(order.field)) not in (None, "")]
            if len(set(map(repr, values))) < 2:
                continue
            if _is_sorted(values, order):
                yield witness(*(page.exchange for page in pages))
                continue
            way = {None: "", True: "descending ", False: "ascending "}[order.descending]
            cause = f"{self._listing.operation} is out of order by {order.field}"
            finding = breach(f"items in {way}order of {order.field}", values, *pages, cause=cause)
            yield unless_lagging(self._is_settled(history, pages[0], pages[-1]), finding)

    def _has_reordered(self, history: History, page: Page, items: list[Observation]) -> bool:
        """Whether the items are neither in the list's usual order nor in the reverse of that."""
        usual = self._plain_scans(history).get(place_of(page), Series()).before(page)
        keys = [item.key for item in items]
        known = [item.key for item in usual.items if item.key in keys] if usual else []
        return len(known) == len(keys) and keys not in (known, known[::-1])

    def _judge_totals(self, history: History) -> Iterator[Finding]:
        wrong: list[tuple[Scan, Finding]] = []
        for scan in self._listing.scans(history):
            chosen, count = self._chosen(history, scan.pages[0]), len({item.key for item in scan.items})
            # Some servers count for the first page only, and some by the rows that they return.
            told = [self._listing.total(page) for page in scan.pages if page.items or page is scan.pages[0]]
            totals = [
                (page, total) for page, total in zip(scan.pages, told, strict=False) if type(total) is int
            ]
            totals = [
                (page, total) for page, total in totals if total > 0 or (total == 0 and page is scan.pages[0])
            ]
            if chosen is None or not totals:
                continue
            if odd := next((each for each in totals if each[1] != count), None):
                cause = f"{self._listing.operation} has a wrong total"
                actual = f"a total of {odd[1]}"
                wrong.append((scan, breach(f"a total of {count}", actual, odd[0], *scan.pages, cause=cause)))
            else:
                yield from witness_if(count, witness(scan.exchange))
        # An item may have moved between the count and a page, but hardly twice.
        for scan, finding in wrong:
            settled = self._is_settled(history, scan.pages[0], scan.pages[-1])
            yield unless_lagging(settled and len(wrong) > 1, finding)

    # Making traffic.

    def ask_around(self, run: Run, path: Mapping[str, Json], most: int = MAX_QUESTIONS) -> None:
        """Go through the list under each filter and in each order, between two plain looks at it."""
        listing, since = self._listing, len(run.exchanges)

        def look() -> None:
            pages = listing.scan(run, path=path)
            if self._seems_behind(run, pages):
                wait_out_lag(run, self._lag)
                pages = listing.scan(run, path=path)
            items = [item for page in pages for item in page.items]
            if not items:
                outcome = "lists nothing" if pages[0].exchange.ok else f"answered {pages[0].exchange.status}"
                raise Skip(f"{listing.operation} {outcome}")
            is_short = len(items) <= 12
            filtering, ordering = list(self._questions(run, items)), [each.asked for each in self._orders]
            for questions in (filtering, ordering):
                chosen = questions if len(questions) <= most else run.random.sample(questions, most)
                for number, asked in enumerate(chosen):
                    listing.scan(run, path=path, asked=asked)
                    # A server may filter or sort each page after it has cut it.
                    if is_short and number % 3 == 0:
                        listing.scan(run, path=path, asked=asked, small=True)
            listing.scan(run, path=path, small=is_short)
            listing.scan(run, path=path)

        def judge(history: History) -> Iterator[Finding]:
            return (finding for each in self._judges for finding in each(history))

        look_twice(run, look, judge, self._lag, since)

    def _seems_behind(self, run: Run, pages: list[Page]) -> bool:
        """Whether no item has a value to filter by yet, though the task has just written some."""
        items = [item for page in pages for item in page.items]
        since = pages[0].exchange.started - self._lag
        recent = (each for each in run.exchanges if each.ok and each.ended > since)
        written = b"".join(each.request.body for each in recent)
        fields = (each.field for each in self._filters.values())
        return any(f'"{field}"'.encode() in written and not _values_of(items, field) for field in fields)

    def _questions(self, run: Run, items: list[Observation]) -> Iterator[Mapping[str, Json]]:
        inputs = {each.name: each.view for each in run.spec.operation(self._listing.operation).parameters}

        def written(name: str, value: Json) -> Json:
            forms = (value, [value], str(value), as_number(value))
            return next((e for e in forms if name not in inputs or inputs[name].accepts(e, "request")), None)

        for name, known in self._filters.items():
            values = list(known.choices) or _spread(_values_of(items, known.field))
            values += [each for each in _last_members(items, known.field)[:1] if each not in values]
            asked = [each for value in values[:MAX_VALUES] if (each := written(name, value)) is not None]
            yield from ({name: each} for each in asked)
            if len(asked) > 1 and isinstance(asked[0], list):
                yield {name: asked[0] + asked[1]}
        for pair in list(combinations(self._filters.values(), 2))[:4]:
            # With values from two items, a filter that gives way to the other lets one of them through.
            for sources in ((items[0], items[0]), (items[0], items[-1]), (items[1 % len(items)], items[0])):
                found = (_values_of([item], each.field) for item, each in zip(sources, pair, strict=True))
                values = [next(iter(each), None) for each in found]
                both = {e.parameter: written(e.parameter, v) for e, v in zip(pair, values, strict=True)}
                if None not in (*values, *both.values()):
                    yield both


def _values_of(items: Sequence[Observation], field: str) -> list[Json]:
    """The plain values that items have in a field, or in a list there."""
    found = (item.get(field) for item in items)
    values = (each for value in found for each in (value if isinstance(value, list) else [value]))
    return [
        each
        for each in values
        if isinstance(each, int | float)
        or (isinstance(each, str) and (_PLAIN_TEXT.fullmatch(each) or parse_timestamp(each)))
    ]


def _last_members(items: Sequence[Observation], field: str) -> list[Json]:
    """The last value of each longer list, which a server that looks only at the first would miss."""
    lists = (_values_of([item], field) for item in items)
    return [values[-1] for values in lists if len(values) > 1]


def _spread(values: list[Json]) -> list[Json]:
    """The middle one of some values, and those at the ends."""
    distinct = sorted(set(values), key=lambda each: (_magnitude(each) or 0, str(each)))
    return list(dict.fromkeys([distinct[len(distinct) // 2], distinct[0], distinct[-1]])) if distinct else []


def _matches_any(values: list[Json], wanted: Json) -> bool | None:
    """None if one of them matches only loosely: in another case, or as a part of the other."""
    if any(isinstance(each, dict | list) for each in (*values, wanted)):
        return None
    if any(id_text(each) == id_text(wanted) or same(each, wanted) for each in values):
        return True
    if not isinstance(wanted, str):
        return False
    text, moment = wanted.casefold(), parse_timestamp(wanted)
    for each in (each.casefold() for each in values if isinstance(each, str)):
        other = parse_timestamp(each)
        if text in each or each in text or (moment and other and abs(moment - other) < 2 * DAY):
            return None
    return False


def _are_opposites(one: Json, other: Json) -> bool:
    """As `active` and `inactive` are."""
    shorter, longer = sorted((str(one).casefold(), str(other).casefold()), key=len)
    return longer.endswith(shorter) and longer.removesuffix(shorter).rstrip("_- ") in _NEGATIONS


def _magnitude(value: Json) -> float | None:
    number = as_number(value)
    return number if is_number(number) else parse_timestamp(value)


def _is_pinned(item: Observation) -> bool:
    fields = item.data.items() if isinstance(item.data, dict) else ()
    return any(value and not _PINNED.isdisjoint(words(name)) for name, value in fields)


def _is_sorted(values: list[Json], order: Order) -> bool:
    if order.ranked:
        runs = [name for name, _ in groupby(map(repr, values))]
        return len(runs) == len(set(runs))
    if order.numeric:
        values = list(map(as_number, values))
    directions = (False, True) if order.descending is None else (order.descending,)
    return any(
        all(b <= a if descending else a <= b for a, b in pairwise(keys))
        for keys in _collations(values)
        for descending in directions
    )


def _collations(values: list[Json]) -> Iterator[list[Json]]:
    """The sort keys of some values, in each sensible way."""
    if all(isinstance(each, int | float) for each in values):
        yield values
        return
    if not all(isinstance(each, str) for each in values):
        yield []  # there is no telling how they compare
        return
    for read in (parse_timestamp, decode_json_or_none):
        if all(is_number(each) for each in map(read, values)):
            yield list(map(read, values))
    # Locales differ most on accents, on other scripts and on articles, so such texts are passed over.
    texts = [e for e in values if e.isascii() and e.isprintable() and not re.match(r"(?i)\s|(the|an?) ", e)]
    yield texts
    for fold in (str.lower, str.upper):
        folded = [fold(each) for each in texts]
        yield folded
        yield [re.sub(r"[\W_]", "", each) for each in folded]
        yield [re.sub(r"\d+", lambda digits: digits[0].zfill(40), each) for each in folded]
    # Unicode's own order has all punctuation before the digits, in an order that locales change.
    yield [each.lower() for each in texts if re.fullmatch(r"[A-Za-z0-9 ]+", each)]
