"""A write changes what it was sent to change, and nothing else."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import combinations
from typing import TypeAlias

from troth._errors import TrothError
from troth._inference.names import mentions, plain, words
from troth._json import Json
from troth.checking import Draft, Exchange, Finding, History, Run, Skip, derived, parse_timestamp, witness
from troth.checking._findings import short_json
from troth.patterns._lag import if_complete, look_twice, looks_wrong, unless_lagging, wait_out_lag
from troth.patterns._observations import Observation, id_text
from troth.patterns._pattern import Cites, Judgement, Pattern
from troth.patterns._records import (
    GONE,
    Change,
    RecordHistory,
    Records,
    is_name,
    is_write,
    takes_tag,
    with_tag,
    with_tag_if_required,
)
from troth.patterns._traffic import key_of
from troth.patterns._values import (
    invalid_value,
    is_bookkeeping,
    is_creation_time,
    is_given,
    is_id,
    is_number,
    is_prose,
    is_state,
    marks_in,
    rule_breakers,
    same,
    telling_value,
)
from troth.patterns._witnesses import breach
from troth.spec import Spec

MAX_FIELDS = 10  # of one operation that are tried
MAX_REFUSALS = 30  # that are tried for one operation
MAX_WAITS = 2  # for lag, in one scenario
DAY = 86400
_OUTDATED = '"outdated"'  # an ETag

# A refusal may well be noted: as a failed attempt, or as the last error.
_NOTES = {"attempt", "attempts", "failed", "failure", "failures", "error", "errors", "last", "locked"}
_RULE = re.compile(
    r"(?i)\b(resets?|clear(s|ed)|back to|reverts?|whenever|unless|automatically|chang(ing|es to))\b"
)
_SERVERS_OWN = {"created", "owner", "creator", "author"}
_ENDED = {"deleted", "archived", "removed", "trashed", "orphaned", "cancelled", "canceled", "inactive"}

# Takes the latest read of a record, and gives the write to send.
Attempt: TypeAlias = Callable[[Exchange], Draft]


def server_fields(records: Records, spec: Spec, operation: str) -> list[str]:
    """The fields of a record that no client may set: those that are read-only, or that no request has."""
    writes = (*records.creates, *records.updates)
    requests = [records.request_schema(spec, each) for each in writes]
    taken = {plain(name) for each in requests for name, view in each.properties.items() if not view.read_only}
    request, found = records.request_schema(spec, operation), []
    for name, view in records.schema(spec).properties.items():
        # An operation's own schema may take what the record's calls read-only, such as a new status.
        is_marked = request.properties.get(name, view).read_only
        is_absent = not taken.intersection([plain(name), f"{plain(name)}id"]) and bool(request.properties)
        # A request that takes any field may be meant to store this one too.
        is_servers = not request.free_form or not _SERVERS_OWN.isdisjoint(words(name))
        if (is_marked or (is_absent and is_servers)) and view.types and view.scalar:
            found.append(name)
    return found


def _ruled_fields(records: Records, spec: Spec, operation: str) -> set[str]:
    """The fields that the document's prose may tie to others, as in "a new text resets `review`"."""
    said = str(spec.operation(operation).raw.get("description", ""))
    states_a_rule = _RULE.search(" ".join(words(said)))
    return {
        name
        for name, view in records.schema(spec).properties.items()
        if (states_a_rule and mentions(said, name)) or _RULE.search(str(view.first("description") or ""))
    }


class Writes(Pattern):
    """Promises about what a write may change.

    Each is judged on a read before a write and a read after it. Times of change, version numbers and values
    that a server derives from what it was sent are left alone, and a read may lag.

    Args:
        records: The kind of record. It must have a `read`, except for `go_with_parent`.
        proves: See `Pattern`.
    """

    def __init__(self, records: Records, *, proves: str = "") -> None:
        super().__init__(records.contract, proves=proves)
        self._records = records
        self._needs = self.effects(*records.creates)

    # The promises.

    def patch_is_partial(self, promise: str, operation: str, *, cites: Cites = (), says: str = "") -> None:
        """An update leaves alone the fields that it was not sent."""
        sentence = "A partial update changes only the fields that it was sent."
        self.add_promise(promise, if_complete(partial(self._judge_patches, operation)), sentence, cites, says)
        self._add_scenario(f"patch_with_{operation}", partial(self.patch_each, operation=operation), promise)

    def put_is_idempotent(self, promise: str, operation: str, *, cites: Cites = (), says: str = "") -> None:
        """The same update twice leaves a record as once does. It may be one beneath the record's path."""
        sentence = "The same PUT twice leaves a record as once does."
        self.add_promise(promise, if_complete(partial(self._judge_puts, operation)), sentence, cites, says)
        self._add_scenario(f"repeat_{operation}", partial(self.put_twice, operation=operation), promise)

    def refusals_change_nothing(self, promise: str, *, cites: Cites = (), says: str = "") -> None:
        """After a 4xx, a record is as it was, and no list has a record that a refused create described."""

        def play(run: Run, made: Exchange) -> None:
            self.provoke_refusals(run, made)
            self.create_wrongly(run, made)

        for judge in (self._judge_refusals, self._judge_refused_creates):
            self.add_promise(promise, if_complete(judge), "A refused write changes nothing.", cites, says)
        self._add_scenario(f"provoke_refusals_in_{self._records.name}", play, promise)

    def ignore_read_only(self, promise: str, *, cites: Cites = (), says: str = "") -> None:
        """A field that is read-only, or that no request has, is ignored or refused if a client sends it."""
        sentence = "A field that is the server's to set is never taken from the client."
        self.add_promise(promise, if_complete(self._judge_read_only), sentence, cites, says)
        self._add_scenario(f"send_read_only_fields_of_{self._records.name}", self.overreach, promise)

    def go_with_parent(self, promise: str, *, field: str = "", cites: Cites = (), says: str = "") -> None:
        """Once its parent is gone, a record can be neither read nor listed. The delete may be refused.

        The parent is the one in the record's path, or the one that a `field` refers to.
        """
        parent = self._parent(field)

        def play(run: Run) -> None:
            self.orphan(run, parent.make(run), field)

        judge = if_complete(partial(self._judge_orphans, field))
        self.add_promise(promise, judge, "A record does not outlive its parent.", cites, says)
        name = f"delete_the_{field or 'parent'}_of_{self._records.name}"
        self.add_scenario(name, play, promise, f"{self._needs} delete")

    def _parent(self, field: str) -> Records:
        parent = self._records.references.get(field) if field else self._records.parent
        if parent is None or not (parent.read and parent.delete):
            raise TrothError(f"{self._records.name} needs a parent that can be read and deleted.")
        return parent

    # Judging.

    def _judge_patches(self, operation: str, history: History) -> Iterator[Finding]:
        records, settable = self._records, self._records.settable(history.spec)
        ruled = _ruled_fields(records, history.spec, operation)
        # A rule may tie one field to another, but hardly to two that have nothing in common.
        doubtful: dict[str, list[tuple[set[str], Finding]]] = defaultdict(list)
        for change in records.changes(history):
            _, before, write, after = change
            sent = records.sent(write)
            if write.operation != operation or not (write.ok and write.valid and sent and after.data):
                continue
            new = {name for name, value in sent.items() if not same(value, before.get(name))}
            for name in [each for each in before.data if each not in sent]:
                is_clients = name in settable and self._was_set(change, name)
                if not (is_clients or is_creation_time(name)) or _is_derived(after.get(name), sent):
                    continue
                finding = self._kept(
                    history, change, name, f"{operation} changes a field that it was not sent"
                )
                is_unruled = all(map(is_prose, new)) or is_prose(name) or not is_clients
                if finding.held or (is_unruled and not is_state(name) and name not in ruled):
                    yield finding
                else:
                    doubtful[name].append((new, finding))
        for found in doubtful.values():
            for (one, first), (other, second) in combinations(found[:20], 2):
                if one.isdisjoint(other):
                    yield from (first, second)
                    break

    def _was_set(self, change: Change, name: str) -> bool:
        """Whether the last value that a client gave a field is the one that the first read shows."""
        life = change.life
        earlier = (each for each in (life.made, *life.writes) if each.ok and each.before(change.write))
        values = [fields[name] for fields in map(self._records.sent, earlier) if name in fields]
        return bool(values) and values[-1] is not None and _is_like(change.before.get(name), values[-1])

    def _kept(self, history: History, change: Change, name: str, cause: str) -> Finding:
        life, before, write, after = change
        if same(before.get(name), after.get(name)):
            return witness(after.exchange, write, before.exchange)
        finding = after.equal(name, before.get(name), write, before)._replace(cause=cause)
        return unless_lagging(self._records.is_settled(history, life, after.exchange), finding)

    def _judge_puts(self, operation: str, history: History) -> Iterator[Finding]:
        records = self._records
        cause = f"{operation} twice differs from once"
        for change in records.changes(history):
            life, before, write, after = change
            first = next((each for each in reversed(life.writes) if each.before(write)), None)
            if write.operation != operation or not (write.ok and after.data and first and first.ok):
                continue
            is_repeat = (first.request.path, first.query, first.sent) == (
                write.request.path,
                write.query,
                write.sent,
            )
            if first.operation != operation or not is_repeat or first.status == 202:
                continue
            if records.is_disturbed(history, life, first, before.exchange, but=first):
                continue
            for name in self._put_fields(write, before):
                if self._is_current(history, change, name):
                    yield self._kept(history, change, name, cause)
                else:  # the first read may not have shown the first write yet
                    yield unless_lagging(False, self._kept(history, change, name, cause))

    def _put_fields(self, write: Exchange, before: Observation) -> list[str]:
        """The fields that a PUT is about, and the lists to which it could add."""
        named = {*map(plain, self._records.sent(write)), *map(plain, write.request.path.split("/")[-2:])}
        return [
            name
            for name in before.data
            if plain(name) in named or is_creation_time(name)
            if not is_bookkeeping(name) and name not in self._records.moving
        ]

    def _is_current(self, history: History, change: Change, name: str) -> bool:
        """Whether the first read of a change cannot have been behind the write before it, in one field."""
        life, before = change.life, change.before
        if self._records.is_settled(history, life, before.exchange):
            return True
        accepted = [each for each in (life.made, *life.writes) if each.ok and each.before(change.write)]
        told = self._records.shown(accepted[-1]).data or self._records.sent(accepted[-1])
        return name in told and same(told[name], before.get(name))

    def _judge_refusals(self, history: History) -> Iterator[Finding]:
        records, settable = self._records, self._records.settable(history.spec)
        restless = self._restless(history)
        # A field of the server's may have moved by itself, but not with one refusal after another.
        servers: dict[str, list[Finding]] = defaultdict(list)
        for change in records.changes(history):
            life, before, write, after = change
            if not write.refused or write.faults or write.status in (408, 429):
                continue
            cause, sent = f"{write.operation} is refused, and yet has an effect", records.sent(write)
            evidence = after.exchange, write, before.exchange
            settled = after.exchange.started - write.ended >= records.lag
            if after.data is None:
                if write.operation == records.delete and life.removal is None:
                    lost = breach("the record, as it was", f"status {after.exchange.status}", *evidence)
                    yield unless_lagging(settled, lost._replace(cause=cause))
                continue
            changed = [
                name
                for name in before.data.keys() & after.data.keys()
                if name not in restless and not same(before.get(name), after.get(name))
            ]
            if not changed:
                yield witness(*evidence)
            for name in sorted(changed):
                finding = after.equal(name, before.get(name), write, before)._replace(cause=cause)
                if marks_in(sent.get(name)) & marks_in(after.get(name)) - _accepted_marks(history):
                    yield finding  # nothing else has sent that text
                    continue
                is_sure = self._is_current(history, change, name)
                is_sure = is_sure and records.is_settled(history, life, after.exchange)
                if name in settable:
                    yield unless_lagging(is_sure, finding)
                elif _NOTES.isdisjoint(words(name)) and not records.moving:
                    servers[name].append(unless_lagging(is_sure, finding))
        for found in servers.values():
            is_repeated = len(found) > 1 and len({each.evidence[1] for each in found if not each.doubt}) > 1
            yield from (unless_lagging(is_repeated, each) for each in found)

    def _restless(self, history: History) -> set[str]:
        """The fields that have been seen to change with no write, such as a count of views."""
        found = set(self._records.moving)
        for life in self._records.lives(history):
            for first, second in zip(life.reads, life.reads[1:], strict=False):
                if first.body == second.body or not self._records.is_settled(history, life, first):
                    continue
                if not any(
                    first.started < each.ended and each.started < second.ended for each in life.writes
                ):
                    one, other = self._records.shown(first), self._records.shown(second)
                    found |= {
                        name for name in one.data or () if other.data and one.get(name) != other.get(name)
                    }
        return found

    def _judge_refused_creates(self, history: History) -> Iterator[Finding]:
        records = self._records
        refused = {
            mark: create
            for create in history.decided(*records.creates)
            if create.status in (400, 403, 404, 409, 422) and not records.moving
            for mark in marks_in(create.request.body) - _accepted_marks(history)
        }
        for page in (page for listing in records.lists for page in listing.pages(history) if refused):
            if marks_in(page.exchange.body).isdisjoint(refused):
                continue
            for item in page.items:
                for mark in marks_in(item.data) & refused.keys():
                    if not {"failed", "rejected", "declined", "error"} & _state_words(item.data):
                        cause = f"{refused[mark].operation} is refused, and yet has an effect"
                        actual = f"{item.key} is listed"
                        yield breach(
                            "nothing new", actual, page, refused[mark], field=item.at[:-1], cause=cause
                        )

    def _judge_read_only(self, history: History) -> Iterator[Finding]:
        records, spec = self._records, history.spec
        fields = {each: server_fields(records, spec, each) for each in (*records.creates, *records.updates)}
        for operation, names in fields.items():
            for write in history.decided(operation):
                if write.status in (400, 422) and records.sent(write).keys() & set(names):
                    yield witness(write)
        for _, before, write, after in records.changes(history):
            if not write.ok:
                continue
            for name in fields.get(write.operation, ()):
                # Under a new key, the record may be gone from its old path.
                shown = after if after.data else records.shown(write)
                yield from self._not_taken(write, name, shown, [before.get(name)])
        lives = records.lives(history)
        for life in lives:
            for name in records.sent(life.made).keys() & set(fields[life.made.operation]):
                others = (each.made for each in lives if name not in records.sent(each.made))
                usual = [records.shown(each).get(name) for each in others]
                first = next((each for each in life.reads if each.ok), None)
                if first and usual and not any(not first.before(each) for each in life.writes):
                    yield from self._not_taken(life.made, name, records.shown(first), usual)

    def _not_taken(
        self, write: Exchange, name: str, shown: Observation, usual: list[Json]
    ) -> Iterator[Finding]:
        """`usual` has the values that the field has when no client sends it."""
        value = self._records.sent(write).get(name)
        if value is None or shown.data is None or any(same(value, each) for each in usual):
            return
        # A flag or a state may follow from another field, and a job's moves by itself.
        is_choice = isinstance(value, bool) or is_state(name)
        is_alone = is_choice and None not in usual and not self._records.moving
        if _is_telling(value, write) or (is_alone and write.operation in self._records.updates):
            taken = same(shown.get(name), value)
            finding = shown.holds(name, not taken, f"not the client's {short_json(value)}", write)
            yield finding._replace(cause=f"{write.operation} takes a field that is the server's")

    def _judge_orphans(self, field: str, history: History) -> Iterator[Finding]:
        records, parent, spec = self._records, self._parent(field), history.spec
        children: dict[tuple[str, ...], list[RecordHistory]] = defaultdict(list)
        for child in records.lives(history):
            keys = [records.sent(child.made).get(field)] if field else records.scope_of(spec, child.made)
            children[tuple(map(id_text, keys))].append(child)
        for life in parent.lives(history):
            for child in children.get(life.address, ()):
                deletes = (each for each in life.writes if each.operation == parent.delete)
                for delete in (each for each in deletes if child.is_there_for(each)):
                    if delete.status == 409:
                        yield witness(delete, child.made)
                    elif delete is life.removal and delete.ok and life.made.before(child.made):
                        yield from self._judge_orphan(history, life, child, delete)

    def _judge_orphan(
        self, history: History, life: RecordHistory, child: RecordHistory, delete: Exchange
    ) -> Iterator[Finding]:
        records = self._records
        gone = next((each for each in reversed(life.reads) if delete.before(each)), None)
        if gone is None or delete.status == 202:
            return
        if gone.status not in GONE:  # it may only be marked as deleted, or the read may lag
            if gone.started - delete.ended < records.lag:
                yield unless_lagging(False, breach("a parent that is gone", "it is there", gone, delete))
            return
        # The last look by each route decides. Its item is None if it does not show the child.
        looks: dict[str, tuple[Exchange, Observation | None]] = {}
        for read in (each for each in child.reads if delete.before(each)):
            looks[read.operation] = read, records.shown(read)
        for listing in records.lists:
            path = records.path_for(history.spec, listing.operation, child.made)
            for reply in history.decided(listing.operation):
                if delete.before(reply) and reply.path == path and reply.caller == child.made.caller:
                    items = (each for each in listing.page_of(reply).items if each.key == child.address[-1])
                    looks[reply.operation] = reply, next(items, None)
        for look, item in looks.values():
            if item is None or not records.is_shown(child, item.data):
                yield witness(look, delete, child.made)
            elif not _is_let_go(item.data, records.shown(child.made).data or {}, life.address[-1]):
                cause = f"{delete.operation} leaves a child in {records.name}"
                actual = f"{child.address[-1]} is still there"
                finding = breach("no child of a deleted parent", actual, look, delete, child.made, gone)
                yield unless_lagging(
                    look.started - delete.ended >= records.lag, finding._replace(cause=cause)
                )

    # Making traffic. Each step takes the reply to a create, so that a move can use it too.

    def patch_each(self, run: Run, made: Exchange, operation: str, most: int = MAX_FIELDS) -> None:
        """Set each field alone, and after each change a text, which must leave that field as it is."""
        records = self._records
        names = list(records.new_fields(run, operation))
        texts = sorted(names, key=lambda name: (not is_prose(name), is_state(name)))[:2]
        order = [*texts, *texts[:1]]
        # A state comes last, since it may lock the record.
        others = [each for each in names if each not in texts]
        for name in sorted(run.random.sample(others, min(most, len(others))), key=is_state):
            order += [name, texts[0], name, texts[-1]]

        def patch(name: str, read: Exchange) -> Draft:
            value = records.new_fields(run, operation, records.shown(read).data).get(name)
            if value is None:
                raise Skip(f"troth found no other value for {name}")
            return records.edit(run, operation, made, read, {name: value})

        self._try_each(
            run, made, [partial(patch, name) for name in order], partial(self._judge_patches, operation)
        )

    def put_twice(self, run: Run, made: Exchange, operation: str) -> None:
        """Send one PUT twice: with new values in all its fields, or in fewer if that is refused."""
        records = self._records
        read = records.find(run, made)
        fields = records.new_fields(run, operation, records.shown(read).data)
        choices = [{n: v for n, v in fields.items() if not is_state(n)}]
        choices += [{n: v for n, v in fields.items() if is_prose(n) or isinstance(v, list)}, {}]
        for chosen in choices:
            draft = self._write(run, operation, made, read, chosen)
            if records.send(run, draft).ok:
                break

        def again(read: Exchange) -> Draft:
            return with_tag_if_required(draft, read)

        # After a wait for lag, a further one shows what a first read that lagged could not.
        self._try_each(run, made, [again, again], partial(self._judge_puts, operation))

    def provoke_refusals(self, run: Run, made: Exchange, most: int = MAX_REFUSALS) -> None:
        """Send writes that have new values in all their fields, and one reason each to be refused."""
        records, attempts = self._records, list[Attempt]()
        sibling: dict[str, Json] = {}
        with suppress(Skip):
            other = records.make(run, key_of(made), scope=records.scope_of(run.spec, made))
            sibling = records.sent(other)
        commands = [
            each.id
            for each in records.own_routes(run.spec)
            if each.method in ("POST", "PUT", "PATCH") and each.id not in records.updates
            if run.can("disposable") and not any(each.id in child.creates for child in records.children)
        ]

        def write(operation: str, wrong: dict[str, Json], tag: str, read: Exchange) -> Draft:
            fields = records.new_fields(run, operation, records.shown(read).data)
            fields = {name: value for name, value in fields.items() if not is_state(name)}
            draft = self._write(run, operation, made, read, fields | wrong)
            return with_tag(draft, tag) if tag else draft

        for operation in (*records.updates, *commands[:4]):
            if takes_tag(run.spec.operation(operation)):
                attempts += [partial(write, operation, {}, _OUTDATED)] * 2
            wrong = self._wrong_fields(run, operation, sibling)
            wrong = wrong if len(wrong) <= most else run.random.sample(wrong, most)
            # A command may be refused the second time.
            attempts += [partial(write, operation, each, "") for each in wrong or ({}, {})]
        if records.delete and "412" in run.spec.operation(records.delete).responses:
            attempts.append(lambda read: with_tag(records.request(run, records.delete, made), _OUTDATED))
        self._try_each(run, made, attempts, self._judge_refusals, rereads=True)

    def create_wrongly(self, run: Run, made: Exchange) -> None:
        """Send creates with one reason each to be refused, and then go through the lists."""
        records = self._records
        if not records.lists or made.operation in records.updates:
            return
        for wrong in self._wrong_fields(run, made.operation, records.sent(made))[:MAX_FIELDS]:
            with suppress(Skip):
                texts = {n: v for n, v in records.new_fields(run, made.operation).items() if is_prose(n)}
                records.send(run, records.with_fields(records.copy_of(run, made), texts | wrong))
        for listing in records.lists:
            listing.scan(run, key_of(made), records.path_for(run.spec, listing.operation, made))

    def overreach(self, run: Run, made: Exchange) -> None:
        """Send the server's own fields to each update and to the create: together, and alone if refused."""
        records, schema = self._records, self._records.schema(run.spec).properties
        read = records.find(run, made)

        def update(operation: str, fields: dict[str, Json]) -> Exchange:
            nonlocal read
            reply = records.send(run, records.edit(run, operation, made, read, fields))
            read = records.look(run, made)
            return reply

        def create(operation: str, fields: dict[str, Json]) -> Exchange:
            reply = records.send(run, records.with_fields(records.copy_of(run, made), fields))
            if reply.ok and records.address(run.spec, reply):
                records.find(run, reply)
            return reply

        for operation in dict.fromkeys([made.operation, *records.updates]):
            send = update if operation in records.updates else create
            values = {
                name: telling_value(run, name, schema[name], records.shown(read).get(name))
                for name in server_fields(records, run.spec, operation)
            }
            values = {name: value for name, value in values.items() if value is not None}
            # Under another key or another owner, the record would be out of reach for the rest.
            rest = {name: value for name, value in values.items() if not is_id(name)}
            singles = [{name: value} for name, value in values.items() if name not in rest]
            with suppress(Skip):
                if rest and not send(operation, rest).ok and len(rest) > 1:
                    singles = [{name: value} for name, value in rest.items()] + singles
            for fields in singles[:MAX_FIELDS]:
                with suppress(Skip):
                    send(operation, fields)

    def orphan(self, run: Run, parent_made: Exchange, field: str = "") -> None:
        """Make a record under a parent, delete the parent, and look for the record."""
        records, parent = self._records, self._parent(field)
        address = parent.address(run.spec, parent_made)
        if field:
            made = records.make(run, key_of(parent_made), fields={field: address[-1]})
        else:
            made = records.make(run, key_of(parent_made), scope=address)

        def look() -> None:
            parent.look(run, parent_made)
            if records.read:
                records.look(run, made)
            for listing in records.lists:
                listing.ask(run, {}, key_of(made), records.path_for(run.spec, listing.operation, made))

        look()  # which a cache may keep
        delete = with_tag_if_required(
            parent.request(run, parent.delete, parent_made), parent.find(run, parent_made)
        )
        parent.send(run, delete)
        look_twice(run, look, partial(self._judge_orphans, field), records.lag, len(run.exchanges))

    def _add_scenario(self, name: str, step: Callable[[Run, Exchange], object], promise: str) -> None:
        self.add_scenario(name, lambda run: step(run, self._records.make(run)), promise, self._needs)

    def _try_each(
        self, run: Run, made: Exchange, attempts: Iterable[Attempt], judge: Judgement, rereads: bool = False
    ) -> None:
        """Send each write between two reads. With `rereads`, a wait also shows what moves by itself."""
        records, waits = self._records, 0
        read = records.find(run, made)

        def look() -> None:
            nonlocal read
            read = records.look(run, made)

        for attempt in attempts:
            since, before = len(run.exchanges), read.body
            try:
                records.send(run, attempt(read))
            except Skip:
                continue
            look()
            if read.body != before and looks_wrong(run, judge, since):
                wait_out_lag(run, records.lag)
                look()
                if rereads:
                    run.sleep(1.1)
                    look()
                waits += 1
            if waits > MAX_WAITS or not read.ok:
                return

    def _write(self, run: Run, operation: str, made: Exchange, read: Exchange, fields: Json) -> Draft:
        records = self._records
        if operation in records.updates:
            return records.edit(run, operation, made, read, fields)
        return records.with_fields(records.request(run, operation, made), fields)

    def _wrong_fields(self, run: Run, operation: str, sibling: dict[str, Json]) -> list[dict[str, Json]]:
        """Fields that may get a write refused, the likeliest to reach the server's own code first."""
        inputs = self._records.inputs(run.spec, operation)
        inputs = {name: schema for name, schema in inputs.items() if not is_given(run, name)}
        named = (name for name in sibling if name in inputs and not is_id(name))
        taken = [
            {name: sibling[name]} for name in named if marks_in(sibling[name]) or is_name(name, inputs[name])
        ]
        ruled = [{name: each} for name, view in inputs.items() for each in rule_breakers(run, name, view)]
        invalid = [{name: invalid_value(view)} for name, view in inputs.items()]
        invalid = [each for each in invalid if None not in each.values()]
        states = [each for each in ruled if any(map(is_state, each))]  # which may lock the record
        ruled = [each for each in ruled if each not in states]
        return [*taken[:3], *invalid[-1:], *ruled[:MAX_FIELDS], *invalid[:-1][:4], *states]


@derived
def _accepted_marks(history: History) -> set[str]:
    """The made-up texts of all writes that may have taken effect."""
    writes = (each for each in history if is_write(each) and not each.refused)
    return {mark for each in writes for mark in marks_in(each.request.body) | marks_in(each.request.path)}


def _is_like(shown: Json, sent: Json) -> bool:
    """Whether a value is the one sent, as a server may have tidied it."""
    if isinstance(shown, str) and isinstance(sent, str) and plain(sent.lower()) == plain(shown.lower()):
        return True
    return same(shown, sent)


def _is_derived(value: Json, sent: dict[str, Json]) -> bool:
    """Whether a text was made from one that was sent, as a slug or a display name is."""
    texts = (plain(each.lower()) for each in sent.values() if isinstance(each, str) and len(each) > 3)
    return isinstance(value, str) and any(text in plain(value.lower()) for text in texts)


def _is_telling(value: Json, write: Exchange) -> bool:
    """Whether a server could not have come to this value by itself."""
    if (moment := parse_timestamp(value)) is not None:
        return moment < write.started - 365 * DAY
    if is_number(value):
        return bool(value > 10**8 and abs(value - write.started) > 365 * DAY)
    if not isinstance(value, str) or str(write.sent).count(value) > 1:
        return False
    return bool(marks_in(value)) or (len(value) >= 32 and value not in write.request.path)


def _state_words(record: Json) -> set[str]:
    fields = record.items() if isinstance(record, dict) else ()
    return {word for name, value in fields if is_state(name) for word in words(str(value))}


def _is_let_go(child: dict[str, Json], at_first: dict[str, Json], parent_key: str) -> bool:
    """Whether a child is marked as ended, or has been moved to another parent or to none."""
    marks = {word for name, value in child.items() if value for word in words(name)} | _state_words(child)
    links = [name for name, value in at_first.items() if id_text(value) == parent_key and name != "id"]
    return bool(_ENDED & marks) or any(child.get(name) != at_first[name] for name in links if is_id(name))
