"""A list that is read in pages."""

from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from urllib.parse import parse_qsl

from troth._generation.cases import plain_draft
from troth._inference.names import words
from troth._json import Json
from troth._samples import Unsatisfiable
from troth.checking import (
    Contract,
    Exchange,
    Finding,
    History,
    PlannedCall,
    Run,
    Skip,
    derived,
    expect,
    holds,
    witness,
)
from troth.checking._listing import NEXT_LINK
from troth.checking._lookups import _hints_at_more
from troth.history import Span
from troth.patterns._observations import Expected, Observation, fits, id_text, in_words
from troth.patterns._order import Series, Timed, grouped, series, span_of
from troth.patterns._pattern import Cites, Pattern
from troth.patterns._traffic import Body, accounts, prepare, succeeded
from troth.patterns._witnesses import breach, witness_if
from troth.spec import Spec

SIZES = (2, 3)  # of the pages that are compared with a wide one
WIDE = 100
MAX_PAGES = 5
MAX_SCANNED = 8  # pages
ORDINARY = 2**31  # no document says how large a number a server has to take


@dataclass(eq=False)
class Page(Observation):
    """One reply of a list, whose `key` is all that was asked apart from the page's size and place."""

    items: Sequence[Observation] = ()

    @property
    def ids(self) -> list[Hashable]:
        """The keys of its items, in order."""
        return [item.key for item in self.items]

    @property
    def asked(self) -> dict[str, Json]:
        """The request's query, with the fields of its body if it has one."""
        sent = self.exchange.sent
        return {**(sent if isinstance(sent, dict) else {}), **self.exchange.query}


@dataclass(eq=False)
class Scan:
    """A list, read page by page from its start to its end while nothing was written."""

    pages: list[Page]

    @property
    def items(self) -> list[Observation]:
        """The items of all its pages, in order."""
        return [item for page in self.pages for item in page.items]

    @property
    def exchange(self) -> Exchange:
        """The request for the first page."""
        return self.pages[0].exchange


class Listing(Pattern):
    """Promises about a list that is read in pages.

    A list may change while it is paged through, so pages are compared only between two wide reads that agree,
    with no write in between.

    Args:
        contract: The contract to add to.
        operation: The id of the operation that lists.
        items: The dotted path of the items in its reply, or nothing if the reply is the list.
        key: The dotted path of an item's id, or nothing if an item is its id.
        total: The dotted path of the number of items on all pages, or a function from a `Page` to it.
        size: The parameter that sets a page's size.
        default_size: The size without that parameter, if the document states it.
        largest: The size beyond which a page never goes, if the document states it.
        sizes: The small sizes to ask for.
        wide: The size to ask for in order to see as much as possible. By default it is `largest`, or 100.
        offset: The parameter that skips a number of items. Give this or `cursor`, if there are pages.
        cursor: The parameter that says where to go on, such as a token or a page's number.
        following: The dotted path of the next page's cursor, or a function from a `Page` to it. None ends.
        first: The cursor of the first page, if it needs one.
        first_is_sure: If not, `first` counts only once it has given the same page as no cursor does.
        sorted_by: The field that a cursor is a value of. Items that tie on it may fall between two pages.
        create: The id of an operation that adds an item. With it, a scenario fills a second page.
        body: The body for `create`, or a function that makes it.
        twins: Makes calls that add items which tie, as in name and time. By default one call is sent twice.
        finish: Waits until new items have stopped changing.
        path: Makes or finds the values for the list's path, and may fill the list. It takes a `Run` and the
            fields in which new items should differ.
        proves: See `Pattern`.
    """

    def __init__(
        self,
        contract: Contract,
        operation: str,
        *,
        items: str = "",
        key: str = "id",
        total: str | Callable[[Page], Json] = "",
        size: str = "limit",
        default_size: int | None = None,
        largest: int | None = None,
        sizes: Sequence[int] = SIZES,
        wide: int | None = WIDE,
        offset: str = "",
        cursor: str = "",
        following: str | Callable[[Page], Json] = "",
        first: Json = None,
        first_is_sure: bool = True,
        sorted_by: str = "",
        create: str = "",
        body: Body = None,
        twins: Callable[[Run], Sequence[PlannedCall]] | None = None,
        finish: Callable[[Run], object] = lambda run: None,
        path: Callable[[Run, Collection[str]], Mapping[str, Json]] = lambda run, fields: {},
        proves: str = "",
    ) -> None:
        super().__init__(contract, proves=proves)
        self.operation = operation
        self.path = path
        self._items = items
        self._key = key
        self._total = total
        self._size = size
        self._default_size = default_size
        self._largest = largest
        self._sizes = sizes
        self._wide = largest or wide
        self._offset = offset
        self._step = offset or cursor
        self._following = following
        self._first = first
        self._first_is_sure = first_is_sure
        self._sorted_by = sorted_by
        self._create = create
        self._twins = twins or (lambda run: [prepare(run, create, body)] * 2)
        self._finish = finish
        self._pages = derived(self._find_pages)
        self._scans = derived(lambda history: list(self._find_scans(history)))
        self._writes = derived(self._find_writes)

    def pages(self, history: History) -> list[Page]:
        """Every reply to a valid request, in order."""
        return self._pages(history)

    def scans(self, history: History) -> list[Scan]:
        """Every time that the list was read from its start to its end."""
        return self._scans(history)

    def total(self, page: Page) -> Json:
        """The number of items that a page says there are, or None if it does not say."""
        if callable(self._total):
            return self._total(page)
        return page.get(self._total) if self._total else None

    def options(self, spec: Spec, page: Page) -> dict[str, Json]:
        """What a request asked for beyond its size, its place and what the operation requires."""
        required = (each.name for each in spec.operation(self.operation).parameters if each.required)
        known = {self._size, self._step, *required}
        asked = {**page.asked, **page.exchange.inputs.header, **page.exchange.inputs.cookie}
        return {name: value for name, value in asked.items() if name not in known}

    def is_plain(self, spec: Spec, page: Page) -> bool:
        """Whether a request had no filter, nor any other option."""
        return not self.options(spec, page)

    def linked_query(self, spec: Spec, page: Page) -> dict[str, str] | None:
        """The query of a page's link to the next. None unless that says plainly what it asks for."""
        url = _next_link(page)
        query = dict(parse_qsl(url.partition("?")[2])) if url else {}
        step = query.get(self._step, "")
        is_position = step.isdecimal() and int(step) <= WIDE * MAX_SCANNED  # a cursor may hold the filters
        is_documented = query.keys() <= set(spec.operation(self.operation).query_names)
        return query if is_position and is_documented and "cursor" not in self._step.lower() else None

    def is_quiet(self, history: History, first: Timed, last: Timed, lag: float = 0) -> bool:
        """Whether nothing was written from `lag` seconds before one request to the end of another."""
        window = Span(started=span_of(first).started - lag, ended=span_of(last).ended)
        return not self._writes(history).touching(window)

    def is_whole(self, page: Page) -> bool:
        """Whether a page holds everything that its filters let through."""
        if self._total:
            return bool(self.total(page) == len(page.items))
        size, _ = self._window(page)
        return self._is_first(page) and size is not None and len(page.items) < size

    def pages_add_up(self, promise: str, *, cites: Cites = (), says: str = "") -> None:
        """No page is longer than asked or disagrees with the total, and pages neither overlap nor skip."""

        def judge(history: History) -> Iterator[Finding]:
            for page in self.pages(history):
                if not self._is_clamped(page):
                    yield from self._sized(history, page)
                if page.items and all(page.ids):
                    yield from self._each_once(page)
            compared = list(self._compare(history))
            # Another client may have added and removed an item in between, but hardly twice.
            breaches = sum(not finding.held for finding in compared)
            certain = history.exclusive or (history.complete and breaches > 1)
            yield from (finding for finding in compared if finding.held or certain)

        def play(run: Run) -> None:
            self.page_through(run, path=self.path(run, ()))

        sentence = "A page is no longer than asked, and going through the pages gives each item once."
        self.add_promise(promise, judge, sentence, cites, says)
        self.add_scenario(f"page_through_{self.operation}", play, promise, alone=True)
        if self._create:
            needs = f"{self.effects(self._create)} disposable"
            self.add_scenario(f"fill_a_page_of_{self.operation}", self._fill, promise, needs, alone=True)

    def clamps(self, promise: str, *, cites: Cites = (), says: str = "") -> None:
        """A size or an offset that is out of range is moved to the nearest bound, and not refused."""
        largest = self._largest or WIDE

        def judge(history: History) -> Iterator[Finding]:
            for exchange in history.decided(self.operation):
                if _is_ordinary(exchange) and exchange.status != 403 and self._is_clamped(Page.of(exchange)):
                    yield expect(exchange, 200)
            for page in filter(self._is_clamped, self.pages(history)):
                yield from self._sized(history, page)

        def ask_too_much(run: Run, key: str = "key") -> None:
            for size in (0, -1, largest + 1):
                self._ask(run, key, size)
            if self._offset:
                self._ask(run, key, 5 * largest, 1)
                self._ask(run, key, None, -1)

        def overfill(run: Run) -> None:
            key = accounts(run)[-1]  # so that the first account's list stays short, if there is a second
            self._add_items(run, largest + 1 - len(self._ask(run, key, largest).items), key, at_once=12)
            ask_too_much(run, key)

        sentence = "A size or an offset out of range is moved to the nearest bound, and the list is served."
        self.add_promise(promise, judge, sentence, cites, says)
        self.add_scenario(f"ask_too_much_of_{self.operation}", ask_too_much, promise, alone=True)
        if self._create:
            needs = f"{self.effects(self._create)} disposable"
            self.add_scenario(f"overfill_{self.operation}", overfill, promise, needs, alone=True)

    def filters(
        self,
        promise: str,
        choices: Mapping[str, Mapping[Json, Expected]],
        *,
        cites: Cites = (),
        says: str = "",
    ) -> None:
        """A filter keeps and counts all the items that match, and no others.

        `choices` has, for each parameter, the values to try, and for each value what the item's field of the
        same name must then be.
        """

        def judge(history: History) -> Iterator[Finding]:
            whole = series(filter(self.is_whole, self.pages(history)), lambda page: page.key)
            for page in self.pages(history):
                chosen = {name: value for name, value in page.asked.items() if name in choices}
                if not chosen:
                    continue
                for name, value in chosen.items():
                    wanted = choices[name].get(value, value)
                    for item in page.items:
                        yield item.holds(name, fits(item.get(name), wanted), in_words(wanted))
                yield from self._sized(history, page)
                if around := whole[self._question(page, without=list(chosen))].around(page):
                    yield from self._keeps_matches(page, chosen, *around)

        def play(run: Run) -> None:
            wide = self._largest or WIDE
            self._ask(run, "key", wide)
            for name, values in choices.items():
                for value in values:
                    for size, step in ((wide, None), (1, None), (1, 1 if self._offset else None)):
                        self._ask(run, "key", size, step, {name: value})
            self._ask(run, "key", wide)

        def fill_first(run: Run) -> None:
            self._add_items(run, 2, "key")
            play(run)
            self._finish(run)
            play(run)

        sentence = f"Filtering by {' or '.join(choices)} keeps and counts all that match, and no others."
        self.add_promise(promise, judge, sentence, cites, says)
        self.add_scenario(f"filter_{self.operation}", play, promise, alone=True)
        if self._create:
            needs = f"{self.effects(self._create)} disposable"
            self.add_scenario(f"filter_new_items_of_{self.operation}", fill_first, promise, needs, alone=True)

    def page_through(self, run: Run, key: str = "key", path: Mapping[str, Json] | None = None) -> None:
        """Read the first pages at two small sizes, and those at the list's edges, between wide reads."""

        def ask(size: int | None, step: Json = None) -> Page:
            return self.ask(run, {self._size: size, self._step: step}, key, path)

        count = len(ask(self._wide).items)
        if not self._first_is_sure:
            ask(self._wide, self._first)
            ask(self._wide)
        for size in self._sizes:
            step = self._first
            for _ in range(MAX_PAGES):
                step = self._next(ask(size, step))
                if step is None:
                    break
            if self._offset:
                for offset in (1, max(count - 1, 0), count):
                    ask(size, offset)
            ask(self._wide)
        ask(None)

    def scan(
        self,
        run: Run,
        key: str = "key",
        path: Mapping[str, Json] | None = None,
        asked: Mapping[str, Json] | None = None,
        *,
        small: bool = False,
    ) -> list[Page]:
        """Read the list to its end, in wide pages or in `small` ones. A long one is cut short."""
        question = {**(asked or {}), self._size: self._sizes[0] if small and self._sizes else self._wide}
        if not self._first_is_sure:
            self.ask(run, question, key, path)
        pages = [self.ask(run, {**question, self._step: self._first}, key, path)]
        while len(pages) < MAX_SCANNED and pages[-1].exchange.ok:
            step, is_stuck = self._next(pages[-1]), len(pages) > 1 and pages[-1].ids == pages[-2].ids
            if step is None or is_stuck:
                break
            pages.append(self.ask(run, {**question, self._step: step}, key, path))
        return pages

    def ask(
        self, run: Run, asked: Mapping[str, Json], key: str = "key", path: Mapping[str, Json] | None = None
    ) -> Page:
        """Read one page. What is `asked` goes in the query, or else in the body."""
        operation = run.spec.operation(self.operation)
        try:
            # The seed is fixed, since what the operation requires must be the same for each page.
            draft = plain_draft(run.spec, operation, operation.id)
        except Unsatisfiable:
            raise Skip(f"troth found no valid request for {operation.id}") from None
        given = {name: value for name, value in asked.items() if name and value is not None}
        in_body = {n: v for n, v in given.items() if operation.body and n not in operation.query_names}
        query = {name: value for name, value in given.items() if name not in in_body}
        body = {**(draft.body or {}), **in_body} if in_body else draft.body
        call = prepare(
            run, operation.id, body, key=key, path=path, query=draft.query | query, headers=draft.headers
        )
        return self.page_of(run.send(call))

    # Judging.

    def _each_once(self, page: Page) -> Iterator[Finding]:
        # Items that only share the field which is taken for their id are no repeats.
        once = len(set(page.ids)) == len(page.ids) or len({repr(e.data) for e in page.items}) == len(page.ids)
        finding = holds(once, "each item once", "one twice", page.exchange, cause=self._cause("repeats"))
        yield from witness_if(len(page.items) > 1, finding)

    def _sized(self, history: History, page: Page) -> Iterator[Finding]:
        size, offset = self._window(page)
        shown, total = len(page.items), self.total(page)
        if size is None:
            return
        if shown > size:
            yield breach(
                f"at most {size} items", f"{shown} items", page, cause=self._cause("exceeds the page size")
            )
        elif (
            self._offset
            and self._largest
            and isinstance(total, int)
            and not self._writes(history).touching(page)
        ):
            due = min(size, max(total - offset, 0))
            wanted = f"{due} of the {total} items"
            finding = holds(
                shown == due, wanted, f"{shown} items", page.exchange, cause=self._cause("miscounts")
            )
            yield from witness_if(total, finding)
        elif shown == size:
            yield witness(page.exchange)

    def _compare(self, history: History) -> Iterator[Finding]:
        for pages in grouped(self.pages(history), lambda page: page.key).values():
            wide = [index for index, page in enumerate(pages) if self._is_wide(page)]
            for start, end in pairwise(wide):
                before, after = pages[start], pages[end]
                distinct = len({*before.ids, ""}) == len(before.ids) + 1
                if before.ids != after.ids or not distinct or self._writes(history).touching(before, after):
                    continue
                between = [
                    page for page in pages[start + 1 : end] if before.before(page) and page.before(after)
                ]
                if self._offset:
                    yield from self._in_place(before, between)
                elif self._step and self._knows_first(history) and (chain := self._chain(between)):
                    yield from self._in_sequence(before, chain)

    def _in_place(self, whole: Page, pages: list[Page]) -> Iterator[Finding]:
        for page in pages:
            _, offset = self._window(page)
            for item, due in zip(page.items, whole.items[offset:], strict=False):
                finding = item.equal(self._key, due.get(self._key), whole)
                yield from witness_if(offset, finding._replace(cause=self._cause("overlaps or skips")))
                if not finding.held:
                    return

    def _chain(self, looks: list[Page]) -> list[Page]:
        """The first page, and each that follows from the one before it."""
        chain: list[Page] = []
        for look in looks:
            if (not chain and self._is_first(look)) or (
                chain
                and (due := self._next(chain[-1])) is not None
                and str(look.asked.get(self._step)) == str(due)
                and look.asked.get(self._size) == chain[0].asked.get(self._size)
            ):
                chain.append(look)
        return chain

    def _in_sequence(self, whole: Page, chain: list[Page]) -> Iterator[Finding]:
        seen: dict[Hashable, Page] = {}
        for page in chain:
            if seen.keys() >= set(whole.ids):
                break  # past the end, some servers give the last page again
            for name in page.ids:
                if seen.setdefault(name, page) is not page:
                    actual = f"{name} is on two pages"
                    yield breach("each item once", actual, page, seen[name], cause=self._cause("overlaps"))
                    return
        missing = [item for item in self._passed(whole, chain, list(seen)) if item.key not in seen]
        if self._sorted_by:
            edges = [page.items[-1].get(self._sorted_by) for page in chain if page.items]
            missing = [item for item in missing if item.get(self._sorted_by) not in edges]
        if missing:
            actual = f"{missing[0].key} is on no page"
            yield breach("each item once", actual, *reversed(chain), whole, cause=self._cause("skips"))
        elif len(set(seen.values())) > 1:
            yield witness(*(page.exchange for page in chain))

    def _passed(self, whole: Page, chain: list[Page], seen: list[Hashable]) -> Sequence[Observation]:
        """The items that the chain must have reached. Short of the end, only the same order shows that."""
        if self._next(chain[-1]) is None:
            return whole.items
        if not seen or [name for name in whole.ids if name in seen] != seen:
            return ()
        # A cursor that is a field's value may choose the newest, and the page still show the oldest first.
        start = whole.ids.index(seen[0]) if self._sorted_by else 0
        return whole.items[start : whole.ids.index(seen[-1])]

    def _keeps_matches(
        self, page: Page, chosen: Mapping[str, Json], before: Page, after: Page
    ) -> Iterator[Finding]:
        """An item that matched, and was the same before and after, is among those that the filter counts."""
        unchanged = {item.key: item.data for item in after.items}
        due = [item for item in before.items if item.matches(chosen) and unchanged.get(item.key) == item.data]
        if due and self._total and isinstance(self._total, str):
            yield page.holds(
                self._total, page.get(self._total) >= len(due), f"at least {len(due)}", before, after
            )
        if due and self.is_whole(page):
            dropped = [item.key for item in due if item.key not in page.ids]
            evidence = page.exchange, before.exchange
            yield holds(
                not dropped, "every item that matches", dropped, *evidence, cause=self._cause("drops")
            )

    # Reading pages.

    def _find_pages(self, history: History) -> list[Page]:
        replies = (each for each in history.ok(self.operation) if _is_ordinary(each) and not each.malformed)
        return [self.page_of(reply) for reply in replies if reply.json is not None]

    def _find_scans(self, history: History) -> Iterator[Scan]:
        if not self._knows_first(history):
            return
        sized = (
            page for page in self.pages(history) if self._window(page)[0] or self._size not in page.asked
        )
        for pages in grouped(sized, lambda page: (page.key, page.asked.get(self._size))).values():
            chain: list[Page] = []
            for page in pages:
                if self._is_first(page):
                    chain = [page]
                elif chain and chain[-1].before(page) and len(self._chain([*chain, page])) > len(chain):
                    chain.append(page)
                else:
                    continue
                if self._is_last(page):
                    if self.is_quiet(history, chain[0], page) and all(all(each.ids) for each in chain):
                        yield Scan(chain)
                    chain = []

    def _is_last(self, page: Page) -> bool:
        if self._step:
            return self._next(page) is None
        # A list that has no pages may still be cut short, as a rule at a round number.
        size, count = self._window(page)[0], len(page.items)
        is_round = count >= 10 and count % 5 == 0
        return not (is_round or count == size or _hints_at_more(page.exchange, count))

    def _knows_first(self, history: History) -> bool:
        if self._first_is_sure:
            return True
        pages = [page for page in self.pages(history) if page.items and self._is_first(page)]
        found = grouped(pages, lambda page: (page.key, page.ids[0]))
        return any(len({self._step in page.asked for page in some}) > 1 for some in found.values())

    def _find_writes(self, history: History) -> Series[Exchange]:
        if history.spec.operation(self.operation).method == "GET":
            return _all_writes(history)
        return Series(each for each in _all_writes(history) if each.operation != self.operation)

    def page_of(self, reply: Exchange) -> Page:
        """A reply of the list, as a page."""
        page = Page(reply, reply.json, items=Observation.of(reply).each(self._items, key=self._key))
        if not self._key:
            for item in page.items:
                item.key = id_text(item.data)
        page.key = self._question(page)
        return page

    def _question(self, page: Page, without: Sequence[str] = ()) -> Hashable:
        left_out = (self._size, self._step, *without)
        rest = sorted((name, repr(value)) for name, value in page.asked.items() if name not in left_out)
        exchange = page.exchange
        # With no credential in a recording, two pages may be of different accounts.
        caller = exchange if exchange.credential == "unknown" else exchange.caller
        return caller, exchange.request.path, tuple(rest), repr(exchange.inputs.header)

    def _window(self, page: Page) -> tuple[int | None, int]:
        """The size and the offset that a request comes to, once they are clamped."""
        size = page.asked.get(self._size, self._default_size)
        if size is not None and self._largest:
            size = min(max(size, 1), self._largest)
        if not isinstance(size, int) or size < 1:
            size = None  # many servers take it to mean "all"
        return size, max(page.asked.get(self._offset, 0), 0)

    def _is_clamped(self, page: Page) -> bool:
        asked = page.asked.get(self._size, self._default_size), page.asked.get(self._offset, 0)
        return bool(self._largest) and self._window(page) != asked

    def _is_first(self, page: Page) -> bool:
        step = page.asked.get(self._step)
        return step in (None, self._first) or bool(self._offset and step == 0)

    def _is_wide(self, page: Page) -> bool:
        size, _ = self._window(page)
        return self._is_first(page) and (size is None or size > max(self._sizes, default=0))

    def _next(self, page: Page) -> Json:
        if self._offset:
            return page.asked.get(self._offset, 0) + len(page.items) if page.items else None
        if callable(self._following):
            return self._following(page)
        return (page.get(self._following) or None) if self._following else None

    def _cause(self, words: str) -> str:
        return f"{self.operation} {words}"

    # Making traffic.

    def _ask(
        self, run: Run, key: str, size: int | None, step: Json = None, query: Mapping[str, Json] | None = None
    ) -> Page:
        return self.ask(run, {self._size: size, self._step: step, **(query or {})}, key)

    def _fill(self, run: Run) -> None:
        key = self._add_items(run, (self._default_size or max(SIZES)) + 2)
        self._finish(run)
        self.page_through(run, key)

    def _add_items(self, run: Run, count: int, key: str = "", at_once: int = 1) -> str:
        """Add twins until there are this many new items, and return the key that they were added with."""
        while count > 0:
            calls = (list(self._twins(run)) * at_once)[: max(count, 2)]
            key = key or str(calls[0].key)
            replies = run.together(*(replace(call, key=key) for call in calls))
            # A server may refuse the second of two things that are alike.
            succeeded(max(replies, key=lambda reply: reply.ok))
            count -= sum(reply.ok for reply in replies)
        return key


@derived
def _all_writes(history: History) -> Series[Exchange]:
    possible = (each for each in history if each.operation and not each.refused)
    return Series(each for each in possible if each.request.method not in ("GET", "HEAD"))


def place_of(seen: Scan | Page) -> Hashable:
    """Whose list it is, and at which path."""
    return seen.exchange.caller, seen.exchange.request.path


def _next_link(page: Page) -> str | None:
    """From the Link header, or from a field such as `next` or `links.next`."""
    if link := NEXT_LINK.search(page.exchange.headers.get("link", "")):
        return link[1]
    outer = page.data if isinstance(page.data, dict) else {}
    holders = [outer, *(each for each in outer.values() if isinstance(each, dict))]
    links = (value for holder in holders for name, value in holder.items() if words(name)[:1] == ("next",))
    return next((each for each in links if isinstance(each, str) and "?" in each), None)


def _is_ordinary(exchange: Exchange) -> bool:
    huge = any(isinstance(value, int) and abs(value) >= ORDINARY for value in exchange.query.values())
    return exchange.valid and not huge and not exchange.faults
