"""One kind of record: the operations that act on it, what a history shows of each, and requests for one."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import NamedTuple, TypeAlias

from troth._gate.identifiers import NAMING, structure_of
from troth._generation.cases import plain_draft
from troth._generation.harmless import disarm_addresses
from troth._generation.sending import write_draft
from troth._inference.bodies import reply_of, request_of
from troth._inference.names import singular, words
from troth._inference.routes import ANY, Route, route, variables
from troth._json import Json
from troth._samples import Unsatisfiable
from troth.checking import Contract, Draft, Exchange, History, PlannedCall, Run, Skip, derived
from troth.history import Span
from troth.patterns._lag import LAG, wait_out_lag
from troth.patterns._observations import Observation, id_text
from troth.patterns._order import NEVER, Series
from troth.patterns._paging import Listing
from troth.patterns._traffic import Body, key_of, succeeded
from troth.patterns._values import is_bookkeeping, is_given, is_id, is_secret, marks_in, new_value
from troth.spec import Operation, Spec
from troth.spec._places import Place, pluck, put
from troth.spec._schema.view import SchemaView

GONE = (404, 410)
_DISTINCTIVE = 12  # characters of a text that two records do not share by chance

# A collection's noun and a key in it. `_ANYTHING` is for a write that may change any record.
_Label: TypeAlias = tuple[str, str]
_ANYTHING: _Label = ("", "")
_BY_NAME = "/"  # in place of a noun, for a made-up name anywhere in a path


@dataclass(frozen=True)
class Endpoint:
    """An operation, and where its bodies hold a record. Its id alone will do if there is no envelope.

    Attributes:
        operation: The operation's id.
        sent: The dotted path of the record in the request.
        shown: The dotted path of the record in the reply, or None if the reply does not show it.
        key: For a create, the dotted path of the new record's key in the reply.
    """

    operation: str
    sent: str = ""
    shown: str | None = ""
    key: str = "id"


Endpoints: TypeAlias = str | Endpoint | Sequence[str | Endpoint]


@dataclass(eq=False)
class RecordHistory:
    """What a history shows of one record.

    Attributes:
        made: The create that made it.
        address: The values of its path's variables, in order.
        requests: Every later request for its path, or for one beneath that, by whichever account.
        reads: Its maker's plain reads.
        writes: Those of the requests that are not reads, whatever came of them.
        removal: The first delete of it that may have taken effect.
    """

    made: Exchange
    address: tuple[str, ...]
    requests: list[Exchange] = field(default_factory=list)
    reads: list[Exchange] = field(default_factory=list)
    writes: list[Exchange] = field(default_factory=list)
    removal: Exchange | None = None

    def is_there_for(self, request: Span) -> bool:
        """Whether the record had been made before a request, and no delete had begun by its end."""
        return self.made.before(request) and not (self.removal and not request.before(self.removal))


class Change(NamedTuple):
    """One write between two reads of a record, with nothing else in between that could have changed it."""

    life: RecordHistory
    before: Observation
    write: Exchange
    after: Observation  # of the last read before any further write. Its data is None after a 404.


class Records:
    """Describes one kind of record to the patterns that judge it, such as `Writes` and `Access`.

    It makes no promise itself. Only the records that a history shows being created are judged.

    Args:
        contract: The contract to add to.
        name: What such records are called. It must differ from the name of any other kind.
        create: The operations that make one.
        read: The operation that reads one. The last variable of its path is the record's key.
        update: The operations that change one, on the path of `read`.
        delete: The id of the operation that removes one.
        lists: The lists that show them.
        parent: The records under whose path these are created.
        moving: The fields that change by themselves, such as a job's status.
        body: The body for `create`, or a function that makes it. By default it comes from the schema.
        lag: The seconds for which a read may be behind a write.
    """

    def __init__(
        self,
        contract: Contract,
        name: str,
        *,
        create: Endpoints,
        read: str | Endpoint = "",
        update: Endpoints = (),
        delete: str = "",
        lists: Sequence[Listing] = (),
        parent: Records | None = None,
        moving: Collection[str] = (),
        body: Body = None,
        lag: float = LAG,
    ) -> None:
        self.contract = contract
        self.name = name
        self.creates = _by_operation(create)
        self.updates = _by_operation(update)
        self.read = next(iter(_by_operation(read)), "")
        self.delete = delete
        self.lists = list(lists)
        self.parent: Records | None = None
        self.children: list[Records] = []
        self.references: dict[str, Records] = {}  # by the field that holds the key
        self.referrers: list[tuple[Records, str]] = []
        self.moving = frozenset(moving)
        self.lag = lag
        # Waits until a new record is at rest. `Jobs` sets it.
        self.finish: Callable[[Run, Exchange], object] = lambda run, made: None
        self._body = body
        self._endpoints = self.creates | self.updates | _by_operation(read)
        self._lives = derived(self._find_lives)
        self._changes = derived(lambda history: list(self._find_changes(history)))
        if parent:
            parent.adopt(self)

    def adopt(self, child: Records) -> None:
        """Say that other records are created under the path of these, as their `parent` does."""
        child.parent = self
        self.children.append(child)

    def refer_to(self, other: Records, field: str) -> None:
        """Say that a field of a create holds the key of another kind of record."""
        self.references[field] = other
        other.referrers.append((self, field))

    # The document.

    def routes(self, spec: Spec) -> list[Operation]:
        """The operations on one record's path, and on those beneath it."""
        own = self._item_route(spec)
        return _beneath(spec).get(own, []) if own else []

    def is_item(self, operation: Operation, spec: Spec) -> bool:
        """Whether an operation is on a record's own path."""
        return _route(operation.path) == self._item_route(spec)

    def own_routes(self, spec: Spec) -> list[Operation]:
        """Those of the `routes` that name no further thing."""
        depth = self._item_route(spec).count(ANY)
        return [each for each in self.routes(spec) if len(variables(each.path)) == depth]

    def schema(self, spec: Spec) -> SchemaView:
        """What a record looks like in a reply."""
        endpoint = self._endpoints[self.read or next(iter(self.creates))]
        reply = reply_of(spec.views, spec.operation(endpoint.operation)) or spec.views.of()
        return reply.inside(_place(endpoint.shown or ""))

    def request_schema(self, spec: Spec, operation: str) -> SchemaView:
        """What a record looks like in a request of this operation."""
        request = request_of(spec.views, spec.operation(operation)) or spec.views.of()
        return request.inside(self._sent_place(operation))

    def inputs(self, spec: Spec, operation: str) -> dict[str, SchemaView]:
        """The fields that a client may send to an operation, without keys of the record's own and secrets."""
        keys = {each.key.rpartition(".")[2] for each in self.creates.values()}
        shown = self.schema(spec).properties
        return {
            name: schema
            for name, schema in self.request_schema(spec, operation).properties.items()
            if not (schema.read_only or (name in shown and shown[name].read_only))
            if not (is_secret(name) or is_bookkeeping(name) or name in self.moving)
            if name not in keys or (operation in self.creates and operation not in self.updates)
        }

    def settable(self, spec: Spec) -> set[str]:
        """The fields that some create or update takes."""
        return {name for each in (*self.creates, *self.updates) for name in self.inputs(spec, each)}

    # A history.

    def lives(self, history: History) -> list[RecordHistory]:
        """Every record that the history shows being made."""
        return self._lives(history)

    def changes(self, history: History) -> list[Change]:
        """Every write, accepted or refused, that its maker's reads show a record before and after."""
        return self._changes(history)

    def sent(self, write: Exchange) -> dict[str, Json]:
        """The fields that a request gives a record."""
        fields = pluck(write.sent, self._sent_place(write.operation))
        return fields if isinstance(fields, dict) else {}

    def shown(self, reply: Exchange) -> Observation:
        """The record in a reply. Its data is None if the reply shows none."""
        path = self._endpoints.get(reply.operation, Endpoint("")).shown
        data = pluck(reply.json, _place(path)) if reply.ok and path is not None else None
        return Observation(reply, data if isinstance(data, dict) else None, f"{path}." if path else "")

    def address(self, spec: Spec, made: Exchange) -> list[Json]:
        """The values for the path of the record that a create made, or none if its reply does not say."""
        operation = spec.operation(made.operation)
        values = _path_values(operation, made)
        if operation not in self.routes(spec):
            values.append(made.get(self.creates[operation.id].key))
        depth = self._item_route(spec).count(ANY) or len(values)
        is_known = len(values) >= depth and isinstance(values[-1], str | int)
        return values[-depth:] if is_known else []

    def is_plain_read(self, spec: Spec, exchange: Exchange) -> bool:
        """Whether it reads a record with no option that could change what shows, and got an answer."""
        if exchange.operation != self.read or not exchange.valid or exchange.faults or exchange.failure:
            return False
        required = {each.name for each in spec.operation(self.read).parameters if each.required}
        is_answered = exchange.status in (200, 403, *GONE) and exchange.body is not None
        return is_answered and required.issuperset([*exchange.query, *exchange.inputs.header])

    def is_shown(self, life: RecordHistory, shown: Json) -> bool:
        """Whether this is that very record. Its key alone may be another's in another account, or later."""
        if not isinstance(shown, dict):
            return False
        for known in (self.shown(each).data for each in (life.made, *life.reads)):
            texts = {
                name: each
                for name, each in (known or {}).items()
                if isinstance(each, str) and len(each) >= _DISTINCTIVE
                if marks_in(each) or is_id(name) or "T" in each[10:11]  # or a time
            }
            if known == shown or any(shown.get(name) == text for name, text in texts.items()):
                return True
        return False

    def is_disturbed(
        self, history: History, life: RecordHistory, first: Span, last: Span, but: Exchange | None = None
    ) -> bool:
        """Whether any write, `but` for one, may have changed a record between two requests."""
        index = _write_index(history)
        parents = _path_labels(history.spec.operation(life.made.operation), life.made)
        near = [index.naming[label] for label in self._labels(history.spec, life)]
        near += [index.aimed_at[label] for label in (_ANYTHING, *parents)]
        return any(each.touching(first, last) > (but in each.exchanges) for each in near)

    def is_settled(self, history: History, life: RecordHistory, read: Span) -> bool:
        """Whether every write to a record had had time to show when a read began."""
        window = Span(started=read.started - self.lag, ended=read.ended)
        naming = _write_index(history).naming
        is_written = any(naming[label].touching(window) for label in self._labels(history.spec, life))
        return life.made.before(window) and not is_written

    def _labels(self, spec: Spec, life: RecordHistory) -> list[_Label]:
        own = self._item_route(spec) or (*_route(spec.operation(life.made.operation).path), ANY)
        labels = [(own[-2] if len(own) > 1 else "", life.address[-1]), ("", life.address[-1])]
        if not self.read:  # it may be reached by its name, at a path that is not known to be its own
            labels += [(_BY_NAME, mark) for mark in marks_in(life.made.request.body)]
        return labels

    def _find_lives(self, history: History) -> list[RecordHistory]:
        spec = history.spec
        depth, routes = self._item_route(spec).count(ANY), {each.id for each in self.routes(spec)}
        lives: dict[tuple[str, ...], list[RecordHistory]] = defaultdict(list)
        # A create goes by its end, since a delete that began later may have freed the key that it got.
        exchanges = history.sent(*(routes | self.creates.keys()))
        for each in sorted(exchanges, key=lambda e: e.ended if e.operation in self.creates else e.started):
            operation, makes = spec.operation(each.operation), each.ok and each.operation in self.creates
            if makes:
                address = tuple(map(id_text, self.address(spec, each)))
            elif each.operation in routes:
                address = tuple(map(id_text, _path_values(operation, each)[:depth]))
            else:
                continue
            life = _life_for(each, lives[address])
            if makes and address and not (life and life.made.caller == each.caller and not life.removal):
                lives[address].append(RecordHistory(each, address))
            elif life:
                self._add(spec, life, each)
        return [life for some in lives.values() for life in some]

    def _add(self, spec: Spec, life: RecordHistory, request: Exchange) -> None:
        life.requests.append(request)
        if is_write(request):
            life.writes.append(request)
            if request.operation == self.delete and not request.refused:
                life.removal = life.removal or request
        elif request.caller == life.made.caller and self.is_plain_read(spec, request):
            life.reads.append(request)

    def _find_changes(self, history: History) -> Iterator[Change]:
        end = Span(started=NEVER, ended=NEVER)
        for life in (each for each in self.lives(history) if len(each.reads) > 1):
            reads, previous = Series(life.reads), life.made
            for write, following in zip(life.writes, [*life.writes[1:], end], strict=False):
                earlier = [each for each in reads.begun_between(previous, write) if each.before(write)]
                later = [each for each in reads.begun_between(write, following) if each.before(following)]
                previous = max(previous, write, key=lambda each: each.ended)
                if not (earlier and later and self.shown(earlier[-1]).data is not None):
                    continue
                if not self.is_disturbed(history, life, earlier[-1], later[-1], but=write):
                    yield Change(life, self.shown(earlier[-1]), write, self.shown(later[-1]))

    def _item_route(self, spec: Spec) -> Route:
        operation = self.read or self.delete or next(iter(self.updates), "")
        return _route(spec.operation(operation).path) if operation else ()

    def _sent_place(self, operation: str) -> Place:
        return _place(self._endpoints.get(operation, Endpoint("")).sent)

    # Requests. A subclass that knows better how to write valid ones overrides the first three.

    def make(
        self, run: Run, key: str = "key", *, scope: Sequence[Json] | None = None, fields: Json = None
    ) -> Exchange:
        """Create a record with these `fields`, or end the scenario. `scope` has the keys of its parents."""
        operation = run.spec.operation(next(iter(self.creates)))
        if scope is None and self.parent:
            scope = self.parent.address(run.spec, self.parent.make(run, key))
        path = dict(zip(variables(operation.path), scope or (), strict=False))
        draft = self.draft(run, operation, path or self.contract.fixtures_for(run, operation), key)
        if self._body is not None:
            draft.body = self._body(run, operation.id) if callable(self._body) else self._body
        else:
            draft = self.renewed(run, draft)
        made = succeeded(self.send(run, self.with_fields(draft, fields or {})))
        is_followed = self.contract.follows_structure or operation.id not in self.contract.effects
        if not is_followed and (address := self.address(run.spec, made)):
            noun = next(each for each in reversed(_route(operation.path)) if each != ANY)
            removal = self.call(run, self.request(run, self.delete, made)) if self.delete else None
            run.made(noun, address[-1], removal)
        return made

    def draft(self, run: Run, operation: Operation, path: Mapping[str, Json], key: str) -> Draft:
        """A valid request for any operation."""
        try:
            draft = plain_draft(run.spec, operation, str(run.random.random()))
        except Unsatisfiable:
            raise Skip(f"troth found no valid request for {operation.id}") from None
        return replace(draft, path={**draft.path, **path}, key=key)

    def send(self, run: Run, draft: Draft) -> Exchange:
        """Send a request."""
        return run.send(self.call(run, draft))

    def call(self, run: Run, draft: Draft) -> PlannedCall:
        """A request as it is to be sent: with no address that reaches anybody, and never as a replay."""
        renewed = {name: run.uuid() for name in draft.headers if "idempoten" in name.lower()}
        draft = replace(draft, headers=draft.headers | renewed)
        disarm_addresses(run, draft)
        if call := write_draft(run, draft):
            return call
        raise Skip(f"troth could not write a request for {draft.operation.id}")

    def scope_of(self, spec: Spec, made: Exchange) -> list[Json]:
        """The keys of a record's parents."""
        operation = spec.operation(made.operation)
        values = _path_values(operation, made)
        return values[:-1] if operation in self.routes(spec) else values

    def path_for(self, spec: Spec, operation: str, made: Exchange) -> dict[str, Json]:
        """The path of an operation on a record, or on the collection that it is in."""
        found = spec.operation(operation)
        values = self.address(spec, made) if found in self.routes(spec) else self.scope_of(spec, made)
        return dict(zip(variables(found.path), values, strict=False))

    def request(self, run: Run, operation: str, made: Exchange, key: str = "") -> Draft:
        """A valid request for an operation on a record, by its maker unless there is a `key`."""
        path = self.path_for(run.spec, operation, made)
        return self.draft(run, run.spec.operation(operation), path, key or key_of(made))

    def look(self, run: Run, made: Exchange, key: str = "") -> Exchange:
        """Read a record."""
        return self.send(run, self.request(run, self.read, made, key))

    def find(self, run: Run, made: Exchange) -> Exchange:
        """Read a new record, and give it time to show. Ends the scenario if it does not."""
        if (read := self.look(run, made)).status in GONE:
            wait_out_lag(run, self.lag)
            read = self.look(run, made)
        return succeeded(read)

    def edit(self, run: Run, operation: str, made: Exchange, read: Exchange, fields: Json) -> Draft:
        """An update that gives a record these fields, and otherwise leaves it as a read has shown it."""
        draft, schema = self.request(run, operation, made), self.request_schema(run.spec, operation)
        place, current = self._sent_place(operation), self.shown(read).data or {}
        sampled = pluck(draft.body, place)
        is_whole = draft.operation.method == "PUT"
        body = {
            name: value
            for name, value in (sampled if isinstance(sampled, dict) else {}).items()
            if is_whole or name in schema.required
        }
        for name, view in schema.properties.items():
            is_wanted = name in schema.required or (is_whole and not view.read_only)
            if is_wanted and current.get(name) is not None and view.accepts(current[name], "request"):
                body[name] = current[name]
        draft.body = put(draft.body, place, body | fields)
        return with_tag_if_required(draft, read)

    def with_fields(self, draft: Draft, fields: Mapping[str, Json]) -> Draft:
        """A copy of a create or an update, with these fields laid over its record's."""
        place = self._sent_place(draft.operation.id)
        if not fields or not isinstance(sent := pluck(draft.body, place) or {}, dict):
            return draft
        return replace(draft, body=put(draft.body, place, {**sent, **fields}))

    def with_only(self, draft: Draft, names: Collection[str]) -> Draft:
        """A copy of a create or an update, whose record has only these fields."""
        place = self._sent_place(draft.operation.id)
        if not isinstance(sent := pluck(draft.body, place), dict):
            return draft
        return replace(draft, body=put(draft.body, place, {n: v for n, v in sent.items() if n in names}))

    def copy_of(self, run: Run, made: Exchange) -> Draft:
        """The create of a record again, with names that nothing has."""
        operation, inputs = run.spec.operation(made.operation), made.inputs
        media_type = made.request.headers.get("content-type", "").partition(";")[0] or None
        parts = (dict(each) for each in (inputs.path, inputs.query, inputs.header, inputs.cookie))
        path, query, headers, cookies = parts
        draft = Draft(operation, True, path, query, headers, cookies, inputs.body, media_type, key_of(made))
        # A mark that an earlier write had sent is the name of something else, to which this one refers.
        earlier = (each for each in run.exchanges if each.ok and is_write(each) and each.before(made))
        others = {mark for each in earlier for mark in marks_in(each.request.body)}
        return self.renewed(run, draft, keep=others)

    def renewed(self, run: Run, draft: Draft, keep: Collection[str] = ()) -> Draft:
        """A create with new values for its names, and for its made-up texts except those to `keep`."""
        sent = pluck(draft.body, self._sent_place(draft.operation.id))
        fields = {}
        for name, schema in self.inputs(run.spec, draft.operation.id).items():
            value = sent.get(name) if isinstance(sent, dict) else None
            marks = marks_in(value)
            if isinstance(value, str) and (marks or is_name(name, schema)) and marks.isdisjoint(keep):
                if is_given(run, name):
                    continue
                fields[name] = new_value(run, name, schema, avoid=[value]) or value
        return self.with_fields(draft, fields)

    def new_fields(self, run: Run, operation: str, current: Json = None, turn: int = 0) -> dict[str, Json]:
        """A new value for each plain field of an operation: not its current one, nor its default."""
        found = {}
        for name, schema in self.inputs(run.spec, operation).items():
            now = (current or {}).get(name)
            if is_id(name) or self._refers(run.spec, name) or is_given(run, name):
                continue
            value = new_value(run, name, schema, turn, avoid=[now, schema.first("default")])
            found[name] = new_value(run, name, schema, turn, avoid=[now]) if value is None else value
        return {name: value for name, value in found.items() if value is not None}

    def make_with_work(self, run: Run, key: str = "key") -> Exchange:
        """Make a record. If it is a job, its parent and what it refers to are given records to work on."""
        if not self.moving:
            return self.make(run, key)
        scope = self.parent._make_with_children(run, key) if self.parent else None
        fields = {}
        for name, target in self.references.items():
            if target.children and not (target.parent or target.moving):
                with suppress(Skip):
                    fields[name] = target._make_with_children(run, key)[-1]
        return self.make(run, key, scope=scope, fields=fields)

    def _make_with_children(self, run: Run, key: str) -> list[Json]:
        """Returns its address."""
        address = self.address(run.spec, self.make(run, key))
        for child in [each for each in self.children if not each.moving][:3] * 2:
            with suppress(Skip):
                child.make(run, key, scope=address)
        return address

    def fill(self, run: Run, count: int, fields: Collection[str] = ()) -> list[Exchange]:
        """Make records under one parent, which differ in these fields and have ties in them too."""
        made = [self.make(run)]
        scope, inputs = self.scope_of(run.spec, made[0]), self.inputs(run.spec, made[0].operation)
        varied = [name for name in fields if name in inputs and not (is_id(name) or is_given(run, name))]
        for turn in range(count - 1):
            # Each field goes through its values at its own pace, so that no two go together.
            turns = {name: turn + index * (turn // 2) for index, name in enumerate(varied)}
            values = {name: new_value(run, name, inputs[name], turns[name]) for name in varied}
            chosen = {name: value for name, value in values.items() if value is not None}
            for attempt in [chosen, *_halves(chosen, turn), {}]:
                with suppress(Skip):
                    made.append(self.make(run, scope=scope, fields=attempt))
                    break
        for operation in list(self.updates)[:1]:
            later = [
                name for name in self.inputs(run.spec, operation) if name in fields and name not in inputs
            ]
            if not (later and self.read):
                break
            for turn, each in enumerate(made[1::2]):
                with suppress(Skip):
                    read = self.look(run, each)
                    new = self.new_fields(run, operation, self.shown(read).data, turn)
                    chosen = {name: new[name] for name in later if name in new}
                    self.send(run, self.edit(run, operation, each, read, chosen))
        return made

    def _refers(self, spec: Spec, name: str) -> bool:
        """Whether a field is named after another collection, and so holds a key of that."""
        return singular(name) in _nouns(spec)


def is_write(exchange: Exchange) -> bool:
    return bool(exchange.operation) and exchange.request.method not in ("GET", "HEAD", "OPTIONS", "QUERY")


def is_name(name: str, schema: SchemaView) -> bool:
    """Whether a field is one that a server may want to be unique."""
    naming = {*NAMING, "number", "isbn", "serial", "barcode", "reference"}
    is_named = not naming.isdisjoint(words(name)[-1:]) or "unique" in str(schema.first("description")).lower()
    return is_named and "string" in schema.types and not schema.values


def takes_tag(operation: Operation) -> bool:
    """Whether the document says that an operation heeds If-Match."""
    return "412" in operation.responses or any(p.key == ("header", "if-match") for p in operation.parameters)


def with_tag_if_required(draft: Draft, read: Exchange) -> Draft:
    """A write with the ETag of a read, if the operation will not do without one."""
    operation, tag = draft.operation, read.headers.get("etag")
    declared = next((each for each in operation.parameters if each.key == ("header", "if-match")), None)
    if not tag or not ("428" in operation.responses or (declared and declared.required)):
        return draft
    return with_tag(draft, tag)


def with_tag(draft: Draft, tag: str) -> Draft:
    others = {name: value for name, value in draft.headers.items() if name.lower() != "if-match"}
    declared = (each.name for each in draft.operation.parameters if each.key == ("header", "if-match"))
    return replace(draft, headers={**others, next(declared, "If-Match"): tag})


def _halves(fields: dict[str, Json], turn: int) -> Iterator[dict[str, Json]]:
    """Fewer of the fields, for a server that refuses them all together."""
    names = list(fields)
    if len(names) < 2:
        return
    for start in (turn % 2, 1 - turn % 2):
        yield {name: fields[name] for name in names[start::2]}


def _life_for(request: Exchange, lives: list[RecordHistory]) -> RecordHistory | None:
    """Each account may count its keys from 1, and the key of a deleted record may be given out again."""
    own = (each for each in reversed(lives) if each.made.caller == request.caller and not each.removal)
    return next(own, lives[-1] if lives else None)


def _by_operation(endpoints: Endpoints) -> dict[str, Endpoint]:
    listed = [endpoints] if isinstance(endpoints, str | Endpoint) else endpoints
    found = (Endpoint(each) if isinstance(each, str) else each for each in listed if each)
    return {each.operation: each for each in found}


def _place(path: str) -> Place:
    return tuple(path.split(".")) if path else ()


_route = lru_cache(maxsize=2**12)(route)
_variables = lru_cache(maxsize=2**12)(variables)


@lru_cache(maxsize=16)
def _beneath(spec: Spec) -> dict[Route, list[Operation]]:
    """By each route that ends in a variable, the operations on it and beneath it."""
    found: dict[Route, list[Operation]] = {}
    for operation in spec.operations.values():
        own = _route(operation.path)
        for end in (index + 1 for index, segment in enumerate(own) if segment == ANY):
            found.setdefault(own[:end], []).append(operation)
    return found


@lru_cache(maxsize=16)
def _nouns(spec: Spec) -> set[str]:
    return {each.noun for each in structure_of(spec).by_route.values()}


def _path_values(operation: Operation, exchange: Exchange) -> list[Json]:
    return [exchange.path.get(name) for name in _variables(operation.path)]


def _path_labels(operation: Operation, exchange: Exchange) -> list[_Label]:
    own = _route(operation.path)
    nouns = [own[index - 1] if index else "" for index, segment in enumerate(own) if segment == ANY]
    return list(zip(nouns, map(id_text, _path_values(operation, exchange)), strict=False))


def _body_labels(write: Exchange) -> Iterator[_Label]:
    """What a body refers to. A new order may well change the stock of the item that it names."""
    outer = write.sent if isinstance(write.sent, dict) else {}
    inner = [each for value in outer.values() for each in (value if isinstance(value, list) else [value])]
    for part in [outer, *(each for each in inner[:20] if isinstance(each, dict))]:
        for name, value in part.items():
            for key in value[:20] if isinstance(value, list) else [value]:
                if isinstance(key, str) and len(key) >= _DISTINCTIVE:
                    yield "", id_text(key)
                elif isinstance(key, str | int) and is_id(name) and len(words(name)) > 1:
                    yield singular(words(name)[-2]), id_text(key)


class _Writes:
    """Some writes that may have taken effect. One that got no reply may do so at any later time."""

    def __init__(self) -> None:
        self.exchanges: set[Exchange] = set()

    @cached_property
    def _spans(self) -> Series[Span]:
        return Series(
            each if each.status else Span(started=each.started, ended=NEVER) for each in self.exchanges
        )

    def touching(self, first: Span, last: Span | None = None) -> int:
        return self._spans.touching(first, last)


class _WriteIndex(NamedTuple):
    naming: dict[_Label, _Writes]  # those that name a record anywhere
    aimed_at: dict[_Label, _Writes]  # those that change or command it, and so perhaps all beneath it


@derived
def _write_index(history: History) -> _WriteIndex:
    index = _WriteIndex(defaultdict(_Writes), defaultdict(_Writes))
    actions = structure_of(history.spec).actions
    for write in (each for each in history if is_write(each) and not each.refused):
        labels = _path_labels(history.spec.operation(write.operation), write)
        names = ((_BY_NAME, mark) for mark in marks_in(write.request.path))
        for label in (*labels, *names, *_body_labels(write)):
            index.naming[label].exchanges.add(write)
        action = actions.get(write.operation, (None, None))[1]
        only_adds = write.status == 201 or (action is not None and action.role in ("create", "list"))
        if not only_adds and (labels or write.status):
            index.aimed_at[labels[-1] if labels else _ANYTHING].exchanges.add(write)
    return index
