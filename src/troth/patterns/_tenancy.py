"""What one account makes is out of every other account's reach."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from math import inf

from troth._json import Json
from troth.checking import Contract, Exchange, Finding, History, Key, Run, derived, expect, holds, witness
from troth.patterns._observations import Fields, Observation, id_text
from troth.patterns._order import firsts, grouped
from troth.patterns._pattern import Cites, Pattern, names
from troth.patterns._traffic import NOTHING, Body, Options, key_of, prepare, try_every_way
from troth.spec import Spec

MAX_OWNERS = 50  # that are tried for a witness of one page

IsStranger = Callable[[History, Exchange, Exchange], bool]


def in_other_accounts(history: History, owner: Exchange, exchange: Exchange) -> bool:
    return bool(owner.account and exchange.account and owner.account != exchange.account)


class Tenancy(Pattern):
    """Promises that a thing is hidden from other accounts, and that one which never existed is not found.

    Its scenarios try every route that names a thing with the other account's key, with each optional
    parameter and with the owner's own ETag, and go through that account's lists in the same way.

    Args:
        contract: The contract to add to.
        name: What one such thing is called, such as "job".
        create: The ids of the operations that make one.
        read: The id of the operation that reads one. The last variable of its path is the thing's id.
        key: The dotted path of the id in a reply to `create`, or several of which the first that is set
            counts. For a thing with several ids, it maps each path variable to its dotted path.
        routes: The operations that name a thing. By default they are `read` and all beneath its path.
        lists: The operations that list things, each with the dotted path of its items. An item's id is `id`.
        make: Creates a thing with the first account's key, and returns the reply. Without it, the scenarios
            try only things that a list shows, and your own scenarios can call `intrude`.
        finish: Takes that reply and waits until the thing is at rest.
        body: The body for a route that takes one, or a function that makes it.
        options: The values to try for optional parameters. See `try_every_way`.
        excused: Says whether a refusal is one that a server may give before it has looked the thing up.
        proves: See `Pattern`.
    """

    def __init__(
        self,
        contract: Contract,
        name: str,
        *,
        create: str | Sequence[str],
        read: str,
        key: str | Sequence[str] | Mapping[str, str] = "id",
        routes: Sequence[str] = (),
        lists: Mapping[str, str] | None = None,
        make: Callable[[Run], Exchange] | None = None,
        finish: Callable[[Run, Exchange], object] | None = None,
        body: Body = None,
        options: Options | None = None,
        excused: Callable[[Exchange], object] = lambda refusal: False,
        proves: str = "",
    ) -> None:
        super().__init__(contract, proves=proves)
        self.name = name
        self._creates = names(create)
        self._read = read
        self._key = key
        self._given_routes = routes
        self._lists = lists or {}
        self._make = make
        self._finish = finish
        self._body = body
        self._options = options or {}
        self._excused = excused
        self._owners = derived(self._find_owners)

    def hidden_from_others(
        self,
        promise: str,
        *,
        status: int | Collection[int] = 404,
        fields: Fields | None = None,
        like_missing: Sequence[str] = (),
        is_stranger: IsStranger = in_other_accounts,
        cites: Cites = (),
        says: str = "",
    ) -> None:
        """Another account gets this status and these fields on every route, and sees the thing in no list.

        `like_missing` names fields of the refusal that must be as they are for an id that does not exist.
        If `status` includes 204, a stranger's delete may be answered so, but the thing must survive it.
        `is_stranger` takes the history, the exchange that shows whose a thing is, and a request for it.
        """
        statuses = [status] if isinstance(status, int) else list(status)
        refusals = [each for each in statuses if each >= 400]

        def judge(history: History) -> Iterator[Finding]:
            usual = {miss.operation: miss for miss in self._misses(history)}
            deletes = grouped(self._deletes(history), lambda each: self._named(history.spec, each))
            for exchange in self._lookups(history):
                name = self._named(history.spec, exchange)
                owner = self._owners(history).get(name)
                if not owner or not is_stranger(history, owner, exchange):
                    continue
                if exchange.ok and exchange.request.method == "DELETE" and 204 in statuses:
                    yield from self._survival(history, owner, exchange, deletes[name])
                    continue
                # A thing that was not there yet, or not any more, is hidden with no effort.
                deleted_from = min((each.started for each in deletes[name]), default=inf)
                was_there = owner.before(exchange) and exchange.ended < deleted_from
                if was_there or exchange.status not in refusals:
                    yield from _refused(exchange, refusals, fields or {}, owner)
                if exchange.status in refusals and (miss := usual.get(exchange.operation)):
                    yield from Observation.of(exchange).keeps(Observation.of(miss), *like_missing)
            yield from self._judge_lists(history, is_stranger)

        wanted = " or ".join(map(str, refusals))
        sentence = f"Another account's {self.name} gets {wanted} on every route, and is in no list."
        self.add_promise(promise, judge, sentence, cites, says)
        if self._lists:
            self.add_scenario(f"read_another_accounts_{self.name}", self._pry, promise, "key:other")
        if self._make:
            needs = f"{self.effects(self._creates[0])} key:other"
            self.add_scenario(f"intrude_on_a_new_{self.name}", self._make_and_intrude, promise, needs)

    def missing_not_found(
        self, promise: str, *, fields: Fields | None = None, cites: Cites = (), says: str = ""
    ) -> None:
        """An id that names nothing gets 404 and these fields, on every route."""

        def judge(history: History) -> Iterator[Finding]:
            spec = history.spec
            unread = (miss for miss in self._misses(history) if miss.operation == self._read)
            missing = firsts(unread, lambda miss: (miss.caller, self._named(spec, miss)))
            for exchange in self._lookups(history):
                name = self._named(spec, exchange)
                miss = missing.get((exchange.caller, name))
                # A server whose ids have another form may call ours invalid.
                if exchange.status in (400, 422) or exchange.credential != "offered":
                    continue
                if name == NOTHING or (miss and miss.before(exchange)):
                    yield from _refused(exchange, [404], fields or {}, miss)

        def ask(run: Run, reading: bool) -> None:
            nothing = NOTHING if reading else run.uuid()
            routes = [name for name in self._routes(run.spec) if _is_read(run.spec, name) == reading]
            path = dict.fromkeys(self._fields(run.spec), nothing)
            try_every_way(run, dict.fromkeys([self._read, *routes]), "key", path=path, body=self._body)

        self.add_promise(
            promise, judge, f"A {self.name} that never existed gets 404 on every route.", cites, says
        )
        self.add_scenario(f"read_a_missing_{self.name}", lambda run: ask(run, True), promise)
        self.add_scenario(f"change_a_missing_{self.name}", lambda run: ask(run, False), promise, "write")

    def intrude(self, run: Run, made: Exchange, key: Key = "other") -> None:
        """Try the thing that a reply to `create` names with another's key, in every way."""
        if key == "other":
            run.need("key:other")
        ids = {variable: _first_set(made, paths) for variable, paths in self._fields(run.spec).items()}
        self._try(run, self._routes(run.spec), {**made.path, **ids}, made, key)

    def _try(self, run: Run, routes: Sequence[str], path: dict[str, Json], own: Exchange, key: Key) -> None:
        owner = key_of(own)
        for route in routes:
            options = dict(self._options)
            for parameter in run.spec.operation(route).parameters:
                if parameter.name.lower() == "if-none-match" and _is_read(run.spec, route):
                    tag = run.send(prepare(run, route, key=owner, path=path)).headers.get("etag")
                    options[parameter.name] = [tag] if tag else []
            try_every_way(run, [route], key, path=path, body=self._body, options=options)
        try_every_way(run, self._lists, key, path=path, options=self._options)
        # This shows whether a delete that was answered with 204 did anything, and how a miss looks.
        run.send(prepare(run, self._read, key=owner, path=path))
        run.send(
            prepare(run, self._read, key=key, path={**path, **dict.fromkeys(self._fields(run.spec), NOTHING)})
        )

    def _pry(self, run: Run) -> None:
        reads = [name for name in self._routes(run.spec) if _is_read(run.spec, name)]
        for operation, items in self._lists.items():
            for owner, stranger in (("key", "other"), ("other", "key")):
                page = run.send(prepare(run, operation, key=owner))
                if not page.ok:
                    continue
                for item in Observation.of(page).each(items)[:1]:
                    path = dict.fromkeys(self._fields(run.spec), item.get("id"))
                    self._try(run, reads, path, page, stranger)

    def _make_and_intrude(self, run: Run) -> None:
        assert self._make
        made = self._make(run)
        if run.can("disposable"):
            self.intrude(run, made)  # while it is still at work
            for _ in range(2 if self._lists else 0):
                self._make(run)  # so that a list which leaks has a later page
        if self._finish:
            self._finish(run, made)
        self.intrude(run, made)

    def _judge_lists(self, history: History, is_stranger: IsStranger) -> Iterator[Finding]:
        owners = self._owners(history)
        one_each = list(firsts(owners.values(), lambda owner: owner.caller).values())[:MAX_OWNERS]
        for page, items in self._pages(history):
            leaked = [item for item in items if is_stranger(history, owners[str(item.key)], page)]
            for item in leaked[:1]:
                yield item.holds("id", False, f"only the caller's own {self.name}s", owners[str(item.key)])
            hidden = (owner for owner in one_each if owner.before(page) and is_stranger(history, owner, page))
            if not leaked and (owner := next(hidden, None)):
                yield witness(page, owner)

    def _survival(
        self, history: History, owner: Exchange, deletion: Exchange, deletes: list[Exchange]
    ) -> Iterator[Finding]:
        name = self._named(history.spec, deletion)
        alone = history.exclusive and deletes == [deletion]
        for look in history.decided(self._read):
            if (
                deletion.before(look)
                and look.caller == owner.caller
                and self._named(history.spec, look) == name
            ):
                if look.ok or (look.status == 404 and alone):
                    wanted = f"the {self.name}, which a stranger cannot delete"
                    yield holds(look.ok, wanted, "status 404", look, deletion)
                return

    def _find_owners(self, history: History) -> dict[str, Exchange]:
        """By id, the exchange that says whose a thing is: its create, or else the first that showed it."""
        shown = [(self._named(history.spec, read), read) for read in history.ok(self._read)]
        shown += [(str(item.key), page) for page, items in self._pages(history) for item in items]
        shown.sort(key=lambda pair: pair[1].started)
        made = [
            (id_text(_first_set(reply, paths)), reply)
            for reply in history.ok(*self._creates)
            for paths in self._fields(history.spec).values()
        ]
        first = firsts([*made, *shown], lambda pair: pair[0])
        return {name: exchange for name, exchange in first.values() if name}

    def _pages(self, history: History) -> Iterator[tuple[Exchange, list[Observation]]]:
        for operation, path in self._lists.items():
            for page in history.ok(operation):
                if page.json is not None:
                    yield page, [item for item in Observation.of(page).each(path, key="id") if item.key]

    def _lookups(self, history: History) -> list[Exchange]:
        """The requests whose answer turns on whether the thing is there for their caller."""
        return [
            exchange
            for exchange in history.decided(*self._routes(history.spec))
            if exchange.caller and (not exchange.refused or (exchange.valid and not self._excused(exchange)))
        ]

    def _misses(self, history: History) -> list[Exchange]:
        unknown = (each for each in self._lookups(history) if each.status == 404)
        return [each for each in unknown if self._named(history.spec, each) not in self._owners(history)]

    def _deletes(self, history: History) -> list[Exchange]:
        """Those of the thing itself that may have taken effect."""
        path = history.spec.operation(self._read).path
        return [
            exchange
            for exchange in history.sent(*self._routes(history.spec))
            if exchange.request.method == "DELETE" and not exchange.refused
            if history.spec.operation(exchange.operation).path == path
        ]

    def _routes(self, spec: Spec) -> Sequence[str]:
        if self._given_routes:
            return self._given_routes
        own = spec.operation(self._read).path
        beneath = (each for each in spec.operations.values() if f"{each.path}/".startswith(f"{own}/"))
        # A delete comes last, so that the others find the thing still there.
        return [each.id for each in sorted(beneath, key=lambda each: each.method == "DELETE")]

    def _fields(self, spec: Spec) -> dict[str, tuple[str, ...]]:
        """For each path variable that names a thing, where a reply to a create shows its value."""
        if isinstance(self._key, Mapping):
            return {variable: (path,) for variable, path in self._key.items()}
        return {re.findall(r"\{([^}]+)\}", spec.operation(self._read).path)[-1]: names(self._key)}

    def _named(self, spec: Spec, exchange: Exchange) -> str:
        named = (exchange.path[variable] for variable in self._fields(spec) if variable in exchange.path)
        return id_text(next(named, None))


def _refused(
    exchange: Exchange, statuses: list[int], fields: Fields, because: Exchange | None
) -> Iterator[Finding]:
    yield expect(exchange, statuses, because=because)._replace(cause=exchange.operation)
    if exchange.status in statuses:
        yield from Observation.of(exchange).check(fields, because)


def _first_set(reply: Exchange, paths: Sequence[str]) -> Json:
    return next((reply.get(path) for path in paths if reply.get(path) is not None), None)


def _is_read(spec: Spec, operation: str) -> bool:
    return spec.operation(operation).method in ("GET", "HEAD")
