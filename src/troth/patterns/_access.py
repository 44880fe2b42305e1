"""Whatever an API lets another account do with a record, it does so consistently."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from troth._gate.provenance import is_unguessable
from troth._generation.unique import PREFIX, fresh
from troth._inference.names import plain, words
from troth._json import Json
from troth.checking import Exchange, Finding, History, Run, Skip, derived, witness
from troth.patterns._lag import if_complete, looks_wrong, unless_lagging, wait_out_lag
from troth.patterns._observations import id_text
from troth.patterns._order import Series, grouped
from troth.patterns._pattern import Cites, Pattern
from troth.patterns._records import GONE, RecordHistory, Records, is_write, with_tag_if_required
from troth.patterns._traffic import key_of, try_every_way
from troth.patterns._values import is_bookkeeping, is_id, is_prose, is_state, marks_in, same
from troth.patterns._witnesses import breach
from troth.spec import Operation

DENIED = (403, *GONE)
MAX_ROUTES = 24  # beneath one record that are tried
MAX_CHILDREN = 4
# Commands that are meant for those who have no access yet.
_FOR_STRANGERS = {"join", "accept", "decline", "claim", "redeem", "report", "request", "apply", "unsubscribe"}
_FOR_STRANGERS |= {"public", "shared", "available", "availability", "exists"}
_MARKS = {"deleted", "archived", "removed", "trashed", "cancelled", "canceled", "closed", "active", "enabled"}
_SEARCHES = {"q", "query", "search", "term", "keyword", "keywords", "text"}


class Access(Pattern):
    """A promise about another account's reach, for an API that does not say who may see what.

    Where the document does say so, `Tenancy` is the stricter pattern. This one finds contradictions:

    - A record that the other account cannot read shows in one of its lists or replies, or can be changed,
      commanded, added to, referred to or deleted by it.
    - A record can be read though the other account's list leaves it out, or its parent is hidden.
    - A record can be deleted by an account that may not change it.

    The last two count only if each account can do so to the other, since one of them may be an admin's.

    Args:
        records: The kind of record. It must have a `read`.
        may_be_unlisted: Whether a record may be open to all and yet be in its owner's list only.
        elsewhere: The ids of further reads that could show a record, such as a search.
        proves: See `Pattern`.
    """

    def __init__(
        self,
        records: Records,
        *,
        may_be_unlisted: bool = False,
        elsewhere: Sequence[str] = (),
        proves: str = "",
    ) -> None:
        super().__init__(records.contract, proves=proves)
        self._records = records
        self._may_be_unlisted = may_be_unlisted
        self._elsewhere = elsewhere

    def is_consistent(self, promise: str, *, cites: Cites = (), says: str = "") -> None:
        """What is hidden from another account on one route is out of its reach on all."""
        sentence = "What is hidden from another account on one route is out of its reach on every other."
        self.add_promise(promise, if_complete(self._judge), sentence, cites, says)
        needs = f"{self.effects(*self._records.creates)} key:other"
        self.add_scenario(f"intrude_on_{self._records.name}", self._play, promise, needs)

    # Judging.

    def _judge(self, history: History) -> Iterator[Finding]:
        records = self._records
        one_sided: dict[str, dict[str | None, Finding]] = defaultdict(dict)  # by cause and by stranger
        for life in records.lives(history):
            owner = life.made.account
            foreign = (each for each in life.requests if owner and each.account not in (None, owner))
            for stranger, requests in grouped(foreign, lambda each: each.account).items():
                reads = [
                    e for e in requests if records.is_plain_read(history.spec, e) and life.is_there_for(e)
                ]
                shown = [each for each in reads if records.is_shown(life, records.shown(each).data)]
                if reads and all(each.status in DENIED for each in reads):
                    yield from self._judge_hidden(history, life, reads[-1], requests)
                elif shown:
                    yield witness(shown[-1], life.made)
                    for finding in self._judge_readable(history, life, shown[-1], requests):
                        one_sided[finding.cause][stranger] = finding
        for findings in one_sided.values():
            yield from findings.values() if len(findings) > 1 else ()

    def _judge_hidden(
        self, history: History, life: RecordHistory, denial: Exchange, requests: list[Exchange]
    ) -> Iterator[Finding]:
        own_read = Series(life.reads).before(denial)
        if not (own_read and own_read.ok) or self._records.is_disturbed(history, life, own_read, denial):
            return  # it may not be there for its owner either
        settled = denial.status == 403 or denial.started - life.made.ended >= self._records.lag
        yield witness(denial, life.made)
        through = [each for each in requests if each.ok and self._gets_through(history, life, each)]
        for request in dict.fromkeys(
            [*through, *self._leaks(history, life, denial), *self._attachments(history, life, denial)]
        ):
            operation = history.spec.operation(request.operation)
            if _is_open(operation) or self._may_have_been_shared(life, denial, request):
                continue
            actual = _intrusion(request)
            wanted, cause = (
                f"no access, as its read gets {denial.status}",
                f"{operation.id} lets another account in",
            )
            yield unless_lagging(settled, breach(wanted, actual, request, denial, life.made, cause=cause))

    def _may_have_been_shared(self, life: RecordHistory, one: Exchange, other: Exchange) -> bool:
        first, last = min(one.started, other.started), max(one.ended, other.ended)
        owners = (each for each in life.writes if each.account == life.made.account and not each.refused)
        return any(first <= each.ended and each.started <= last for each in owners)

    def _gets_through(self, history: History, life: RecordHistory, request: Exchange) -> bool:
        """Whether a success was one. A server may also answer 200 with nothing, or 204 and do nothing."""
        records, spec = self._records, history.spec
        if not life.made.before(request) or (life.removal and life.removal.before(request)):
            return False
        is_item = records.is_item(spec.operation(request.operation), spec)
        if records.is_shown(life, records.shown(request).data):
            return True
        if not is_write(request):
            return not is_item and request.request.method == "GET" and _has_substance(request, life.address)
        is_stored = request.status == 201 or marks_in(request.request.body) & marks_in(request.body)
        if request.request.method == "POST" and is_stored and not is_item:
            return True
        return self._has_effect(history, life, request)

    def _has_effect(self, history: History, life: RecordHistory, write: Exchange) -> bool:
        """Whether the owner's reads show that a write did something."""
        records = self._records
        change = next((each for each in records.changes(history) if each.write is write), None)
        if change is None:
            return False
        if change.after.data is None:
            return write.operation == records.delete
        watched = {*records.settable(history.spec), *filter(is_state, change.before.data)} - records.moving
        # A delete or a command may only leave a mark.
        watched |= {name for name in change.after.data if _MARKS.intersection(words(name))}
        return any(not same(change.before.get(name), change.after.get(name)) for name in watched)

    def _leaks(self, history: History, life: RecordHistory, denial: Exchange) -> Iterator[Exchange]:
        """The replies to a stranger that have the record as an item, or a text that only it has."""
        records = self._records
        for listing in records.lists:
            for page in listing.pages(history):
                items = page.items if page.exchange.account == denial.account else ()
                if any(each.key == life.address[-1] and records.is_shown(life, each.data) for each in items):
                    yield page.exchange
        texts = [value for name, value in records.sent(life.made).items() if is_prose(name)]
        for mark in marks_in(texts):
            yield from (
                each for each in _foreign_showings(history).get(mark, ()) if each.account == denial.account
            )

    def _attachments(self, history: History, life: RecordHistory, denial: Exchange) -> Iterator[Exchange]:
        """A stranger's creates that refer to the record, if the server refuses a reference to nothing."""
        for referrer, field in self._records.referrers:
            creates = [each for each in history.decided(*referrer.creates) if each.account == denial.account]
            refused = (
                referrer.sent(e).get(field) for e in creates if e.valid and e.status in (400, 404, 422)
            )
            if any(is_unguessable(key) or (isinstance(key, int) and key > 10**9) for key in refused):
                named = (e for e in creates if id_text(referrer.sent(e).get(field)) == life.address[-1])
                yield from (each for each in named if each.ok and life.is_there_for(each))

    def _judge_readable(
        self, history: History, life: RecordHistory, read: Exchange, requests: list[Exchange]
    ) -> Iterator[Finding]:
        records = self._records
        denials = [
            each for each in requests if each.status in DENIED and each.valid and life.is_there_for(each)
        ]
        if denied := next((each for each in denials if each.operation in records.updates), None):
            for write in requests:
                is_as_bad = write.operation in (records.delete, *records.updates)
                if write.ok and is_as_bad and self._has_effect(history, life, write):
                    wanted = f"a refusal, as {denied.operation} gets {denied.status}"
                    cause = f"{write.operation} lets another account in"
                    yield breach(wanted, _intrusion(write), write, denied, life.made, cause=cause)
        if self._may_be_unlisted or _is_open(history.spec.operation(records.read)):
            return
        if hiding := self._hiding(history, life, read, requests):
            wanted = f"a refusal, as {hiding.operation} hides it from that account"
            cause = f"{records.read} lets another account in"
            finding = breach(wanted, "another account was shown it", read, hiding, life.made, cause=cause)
            yield unless_lagging(hiding.started - life.made.ended >= records.lag, finding)

    def _hiding(
        self, history: History, life: RecordHistory, read: Exchange, requests: list[Exchange]
    ) -> Exchange | None:
        """A reply that hides a record from an account which can read it, if no list of theirs shows it."""
        records, spec, key = self._records, history.spec, life.address[-1]
        found: list[Exchange] = []
        for listing in records.lists:
            path = records.path_for(spec, listing.operation, life.made)
            pages = [p for p in listing.pages(history) if p.exchange.path == path and key in p.ids]
            if any(page.exchange.account == read.account for page in pages):
                return None
            if not any(listing.is_plain(spec, page) for page in pages):
                continue  # its owner's list may not have it either
            scans = (each for each in listing.scans(history) if listing.is_plain(spec, each.pages[0]))
            replies = [each.pages[0].exchange for each in scans]
            replies += [each for each in history.decided(listing.operation) if each.status in DENIED]
            found += [
                e for e in replies if (e.account, e.path) == (read.account, path) and life.is_there_for(e)
            ]
        if records.parent and records.parent.read:
            path = records.path_for(spec, records.parent.read, life.made)
            reads = history.decided(records.parent.read)
            denied = (each for each in reads if each.status in DENIED and each.account == read.account)
            found += [each for each in denied if each.path == path and life.is_there_for(each)]
        others = [e for e in requests if e.operation != records.read and e.valid and life.is_there_for(e)]
        if not found and not any(each.ok for each in others):
            granted = {each.operation for each in life.requests if each.ok and not is_write(each)}
            found = [each for each in others if each.status == 404 and each.operation in granted]
        return max(found, key=lambda each: each.started, default=None)

    # Making traffic.

    def _play(self, run: Run) -> None:
        records = self._records
        for patiently in (False, True):
            since, made = len(run.exchanges), [records.make_with_work(run)]
            with suppress(Skip):
                made.append(records.make_with_work(run, "other"))
            for each in made:
                self._furnish(run, each)
            if patiently:
                wait_out_lag(run, records.lag)
            # Each looks before either writes, so that each still has a record of its own in its lists.
            tried = [self.pry(run, each, next((o for o in made if o is not each), None)) for each in made]
            for each, may_write in zip(made, tried, strict=True):
                if may_write:
                    self.tamper(run, each)
            if not looks_wrong(run, self._judge, since):
                return

    def _furnish(self, run: Run, made: Exchange) -> None:
        """Give a record children and a result, so that there is something beneath it to leak."""
        records = self._records
        records.find(run, made)
        for child in records.children[:MAX_CHILDREN]:
            with suppress(Skip):
                child.make(run, key_of(made), scope=records.address(run.spec, made))
        with suppress(Skip):
            records.finish(run, made)

    def pry(self, run: Run, made: Exchange, own: Exchange | None = None) -> bool:
        """Try to see a record as the other account, which may have made one of its `own`.

        Returns whether writes may follow. They may not if its path shows that account something else.
        """
        records, spec, stranger = self._records, run.spec, _stranger_to(made)
        owners, theirs = records.look(run, made), records.look(run, made, stranger)
        life = RecordHistory(made, (), reads=[owners])
        if not owners.ok:
            return False
        if theirs.status not in DENIED and not records.is_shown(life, records.shown(theirs).data):
            return False
        record = records.shown(owners).data or {}
        for operation in [each for each in records.own_routes(spec) if each.method == "GET"][:MAX_ROUTES]:
            path = records.path_for(spec, operation.id, made)
            self._ask_every_way(run, operation, stranger, path, record)
            if theirs.ok and operation.id != records.read:
                with suppress(Skip):
                    records.send(run, records.request(run, operation.id, made))
        for listing in records.lists:
            path = records.path_for(spec, listing.operation, made)
            with suppress(Skip):
                listing.scan(run, key_of(made), path)
                listing.scan(run, stranger, path)
                listing.scan(run, stranger, path, small=True)
            self._ask_every_way(run, spec.operation(listing.operation), stranger, path, record)
        for name in self._elsewhere:
            self._ask_every_way(run, spec.operation(name), stranger, {}, record)
        with suppress(Skip):
            if records.parent and records.parent.read:
                path = records.path_for(spec, records.parent.read, made)
                records.send(run, records.draft(run, spec.operation(records.parent.read), path, stranger))
            if own and len(address := records.address(spec, made)) > 1:
                # A server may check the parent in a path, and not that the record is under it.
                path = records.path_for(spec, records.read, own)
                path[[*path][-1]] = address[-1]
                records.send(run, records.draft(run, spec.operation(records.read), path, stranger))
        return True

    def tamper(self, run: Run, made: Exchange) -> None:
        """Try to add to a record, command it, change it and delete it as the other account."""
        records, stranger = self._records, _stranger_to(made)
        read = records.look(run, made)
        is_hidden = records.look(run, made, stranger).status in DENIED
        beneath = [
            each.id
            for each in records.own_routes(run.spec)
            if each.method in ("POST", "PUT", "PATCH") and each.id not in records.updates
            if is_hidden and not _is_open(each)
        ]
        if is_hidden:
            self._attach(run, made, stranger)
        deletes = [records.delete] if records.delete else []
        for operation in (*beneath[:MAX_ROUTES], *records.updates, *deletes):
            with suppress(Skip):
                if operation in records.updates:
                    fields = records.new_fields(run, operation, records.shown(read).data)
                    chosen = sorted(fields, key=lambda name: (not is_prose(name), is_state(name)))[:1]
                    draft = records.edit(run, operation, made, read, {name: fields[name] for name in chosen})
                else:
                    draft = with_tag_if_required(records.request(run, operation, made), read)
                records.send(run, replace(draft, key=stranger))
                read = records.look(run, made)
            if not read.ok:
                return

    def _attach(self, run: Run, made: Exchange, key: str) -> None:
        """Make what refers to another's record. If that works, see whether any reference would do."""
        for referrer, field in self._records.referrers[:MAX_CHILDREN]:
            with suppress(Skip):
                attached = referrer.make(run, key, fields={field: self._records.address(run.spec, made)[-1]})
                nothing = fresh(run, referrer.inputs(run.spec, attached.operation)[field])
                referrer.send(run, referrer.with_fields(referrer.copy_of(run, attached), {field: nothing}))

    def _ask_every_way(
        self, run: Run, operation: Operation, key: str, path: dict[str, Json], record: dict[str, Json]
    ) -> None:
        """Send a read with each of its options, and with those that select the record by its own values."""
        by_name = {plain(name): value for name, value in record.items() if not is_bookkeeping(name)}
        options: dict[str, list[Json]] = {}
        for parameter in (each for each in operation.parameters if each.where == "query"):
            name = plain(parameter.name)
            value = PREFIX if name in _SEARCHES else by_name.get(name, by_name.get(f"{name}id"))
            if isinstance(value, str | int) and parameter.view.accepts(value, "request"):
                options[parameter.name] = [value]
        try_every_way(run, [operation.id], key, path=path, options=options)
        required = {each.name for each in operation.parameters if each.required} & options.keys()
        with suppress(Skip):
            if required:
                draft = self._records.draft(run, operation, path, key)
                draft.query |= {name: options[name][0] for name in required}
                self._records.send(run, draft)


def _stranger_to(made: Exchange) -> str:
    return "key" if key_of(made) == "other" else "other"


def _is_open(operation: Operation) -> bool:
    """Whether a route is meant for anybody."""
    last = operation.path.rstrip("/").rpartition("/")[2]
    return not operation.secured or (not last.startswith("{") and not _FOR_STRANGERS.isdisjoint(words(last)))


def _has_substance(reply: Exchange, address: Sequence[str]) -> bool:
    """Whether a reply holds more than an empty list, or the key that it was asked for."""
    if reply.json is None:
        return (reply.body or b"").strip().count(b"\n") > 0  # more than the heading of a table
    parts = [reply.json]
    for part in parts:
        if isinstance(part, dict):
            parts += [each for name, each in part.items() if not is_bookkeeping(name) and not is_id(name)]
    if lists := [each for each in parts if isinstance(each, list)]:
        return any(lists)
    return any(each and str(each) not in address for each in parts if isinstance(each, str | int | float))


@derived
def _foreign_showings(history: History) -> dict[str, list[Exchange]]:
    """By each made-up text, the successes that showed it to an account which had never sent it."""
    found: dict[str, list[Exchange]] = defaultdict(list)
    if len({each.account for each in history} - {None}) < 2:
        return found
    stored = {
        (each.account, mark) for each in history if is_write(each) for mark in marks_in(each.request.body)
    }
    for reply in (each for each in history.ok() if each.account and each.operation):
        for mark in marks_in(reply.body) - marks_in(reply.url):
            if (reply.account, mark) not in stored:
                found[mark].append(reply)
    return found


def _intrusion(request: Exchange) -> str:
    if request.request.method == "DELETE":
        return "another account deleted it"
    return "another account changed it" if is_write(request) else "another account was shown it"
