"""What an operation does when nobody has written a handler for it."""

from dataclasses import dataclass, fields
from functools import cached_property

from troth._inference import Action, Collection
from troth._inference.bodies import reply_of, request_of, successes, usual_status
from troth._inference.names import find, plain
from troth._inference.paging import describing, inputs_of
from troth._inference.protocols import is_stream
from troth._inference.references import cascades
from troth._json import Json
from troth._samples import ANY, Draft
from troth.inferred import _echo, _fields, _jobs, _references, _streams
from troth.inferred._answers import body_for, build_reply, choose_type
from troth.inferred._examples import example_of, paired_example, usual_part
from troth.inferred._links import path_to
from troth.inferred._listing import Listing
from troth.inferred._lookup import Lookup
from troth.inferred._preferences import preferred_status
from troth.inferred._records import Record, key_text
from troth.inferred._refusals import documented
from troth.inferred._streamed_reply import StreamedReply
from troth.inferred._writes import Writer
from troth.serving import Call, Refusal, Reply, etags
from troth.spec import Operation, Problem
from troth.spec._operations import Part
from troth.spec._places import pluck, put
from troth.spec._wire import media

_POLL_URLS = ("statusurl", "pollurl", "pollingurl", "statusuri", "location", "href", "url")


@dataclass(slots=True)
class Outcome(Reply):
    """The reply that the mock would have given. `record` is the resource that the request made or named."""

    record: Record | None = None


class Behaviour:
    """One request's inferred answer. `extras` are fields to store, or else to show."""

    def __init__(self, call: Call, operation: Operation, extras: dict[str, Json]) -> None:
        self._call = call
        self._operation = operation
        self._extras = extras
        self._headers: dict[str, Json] = {}
        self._views = call.world.spec.views
        self._reply_view = reply_of(self._views, operation) or self._views.of()
        self._lookup = Lookup(call, operation)
        self._inventory = self._lookup.inventory
        self._structure = self._inventory.structure
        self._paired = None if extras else paired_example(call, operation)

    def answer(self) -> Outcome:
        self._check_answerable()
        collection, action = self._structure.actions.get(self._operation.id, (None, None))
        if self._paired and self._is_as_documented(collection, action):
            return self._as_paired()
        if read_only := self._structure.read_only_lists.get(self._operation.id):
            if collection and action:  # it is a view of a resource, which must exist
                self._lookup.named(collection, action)
            return self._read_only_list(read_only)
        if collection is None or action is None:
            return self._stateless()
        if action.role == "list":
            return self._list(Listing(self._lookup, collection, action), action)
        if action.role == "count":
            count = len(Listing(self._lookup, collection, action).matches)
            return self._reply(self._lone_value(count, "integer", "count", "total", "result"))
        if action.role == "exists" and "boolean" in {*self._reply_view.types, *self._scalar_types()}:
            exists = self._lookup.find(collection, action) is not None
            return self._reply(self._lone_value(exists, "boolean", "exists", "found", "result"))
        if create := self._as_create(collection, action):
            return self._create(collection, create)
        if action.keys_sent:
            return self._delete_several(collection, action)
        return self._act_on(self._lookup.named(collection, action), action)

    def _check_answerable(self) -> None:
        """Refuse now, before anything has changed, if no reply could be sent."""
        operation, status = self._operation, usual_status(self._operation)
        self._part(status)
        if operation.response(status):
            return
        # A write that lists only refusals still has to work. A read that does has nothing to show.
        refusals = [int(name) for name in operation.responses if name[0] == "4" and name.isdecimal()]
        if (operation.method == "GET" and refusals) or any(name[0] in "13" for name in operation.responses):
            status = documented(operation, 404, *refusals)
            raise Refusal(status, "no_success", "The document lists no success that the mock can give here.")

    # Requests that equal a named example.

    def _is_as_documented(self, collection: Collection | None, action: Action | None) -> bool:
        """Whether the paired example is the whole answer: no state says otherwise, or is to change."""
        listed = self._structure.read_only_lists.get(self._operation.id)
        if listed or (action and action.role in ("list", "count")):
            owner = listed or collection
            assert owner
            return not (
                self._inventory.empty
                or self._inventory.store.partition(owner, self._lookup.scope(owner)).filled
            )
        if collection is None or action is None:
            return True
        if self._lookup.stored(collection, action):
            return False
        if self._paired and self._paired.status >= 300:
            return True
        is_closed = self._inventory.is_closed(collection, self._lookup.scope(collection))
        return action.role in ("read", "view", "exists") and not is_closed

    def _as_paired(self, record: Record | None = None) -> Outcome:
        assert self._paired
        wanted = self._inventory.links.localised(self._paired.value, self._call.url(""), self._was_sent)
        if self._paired.status >= 400:
            status, response = self._paired.status, self._operation.response(self._paired.status)
            return _outcome(build_reply(self._call, status, response, self._paired.part, wanted), None)
        return self._reply(wanted, record, self._paired.status, tagged=True)

    def _paired_resource(self, action: Action) -> Json:
        return pluck(self._paired.value, action.shown) if self._paired and self._paired.status < 300 else None

    # Resources.

    def _as_create(self, collection: Collection, action: Action) -> Action | None:
        """The operation as a create, if that is what this request is. A PUT may be either."""
        create = next((each for each in collection.all("create") if each.operation is self._operation), None)
        if create is None or create is action:
            return create
        stored = self._lookup.stored(collection, action)
        if stored and not stored.deleted:
            return None
        self._check_preconditions(None)
        return create

    def _create(self, collection: Collection, action: Action) -> Outcome:
        if action.sent[-1:] == (0,):
            bodies = pluck(self._call.body, action.sent[:-1]) or []
        else:
            bodies = [pluck(self._call.body, action.sent)]
        self._inventory.store.check_room(len(bodies))
        writer, paired = Writer(self._lookup, action, self._extras), self._paired_resource(action)
        records = [writer.create(collection, body, paired) for body in bodies]
        if not records:
            return self._stateless()
        record, read = records[0], collection.first("read")
        if read and read.key_parameter:
            keys = (*record.scope[: len(read.scope)], key_text(record.key))
            self._headers["Location"] = self._call.url(path_to(read.operation, keys))
        if paired is not None and key_text(pluck(paired, collection.key)) in ("", key_text(record.key)):
            return self._as_paired(record)
        if action.shown and action.shown[-1] == 0:
            wanted = put(Draft(), action.shown[:-1], [each.draft() for each in records], Draft)
        else:
            wanted = self._shown(action, record)
        polled = find(self._reply_view.properties.keys() - collection.resource.properties.keys(), *_POLL_URLS)
        if polled and isinstance(wanted, Draft) and "Location" in self._headers:
            wanted[polled] = self._headers["Location"]
        status = 201 if 201 in successes(self._operation) and action.key_parameter else None
        return self._with_local_links(self._reply(wanted, record, status, tagged=True), action)

    def _act_on(self, record: Record, action: Action) -> Outcome:
        self._check_preconditions(record)
        if action.role == "update":
            Writer(self._lookup, action, self._extras).update(record, self._paired_resource(action))
        elif action.role == "command":
            Writer(self._lookup, action, {}).command(record)
        elif action.role == "delete":
            self._inventory.store.delete(record)
            self._delete_referrers(record)
        if self._paired and self._paired.status < 300 and action.role in ("command", "delete"):
            return self._as_paired(record)
        outcome = self._reply(self._shown(action, record), record, tagged=action.role in ("read", "update"))
        return self._with_local_links(outcome, action)

    def _with_local_links(self, outcome: Outcome, action: Action) -> Outcome:
        """What stands beside the resource comes from the document's examples, whose URLs are the vendor's."""
        if action.shown == () or not isinstance(outcome.body, dict):
            return outcome
        beside = {name: each for name, each in outcome.body.items() if (name,) != (action.shown or ())[:1]}
        local = self._inventory.links.localised(beside, self._call.url(""), self._was_sent)
        if local != beside and self._reply_view.accepts(outcome.body | local):
            outcome.body = outcome.body | local
        return outcome

    def _delete_referrers(self, parent: Record) -> None:
        store, home = self._inventory.store, parent.collection.home or parent.collection
        for children in (each for each in self._structure.collections if each.references):
            for field in cascades(home, children):
                for child in store.everything(children):
                    if key_text(child.fields.get(field)) == key_text(parent.key):
                        store.delete(child)

    def _delete_several(self, collection: Collection, action: Action) -> Outcome:
        for key in pluck(self._call.body, action.keys_sent) or ():
            if record := self._inventory.get(collection, self._lookup.scope(collection), key_text(key)):
                self._inventory.store.delete(record)
        return self._stateless()

    def _shown(self, action: Action, record: Record) -> Json:
        """What a reply about one resource should hold."""
        view = self._reply_view
        gone = _fields.matching(view, {"deleted": True}) if action.role == "delete" else {}
        if action.shown is None:
            if isinstance(record.content, bytes) and action.role in ("read", "view"):
                return record.content
            wanted = Draft(self._echoed() | gone | self._extras)
            if action.role == "view" and record.collection.lifecycle and record.is_object:
                part = usual_part(self._operation)
                output = _jobs.output(record.shown(), view, part.media_type if part else "")
                if not isinstance(output, dict):
                    return output
                wanted = Draft(output | wanted)
            if action.key_shown is not None:
                return put(wanted, action.key_shown, record.key, Draft)
            return wanted or ANY
        if not record.is_object:
            return put(Draft(), action.shown, record.content, Draft)
        draft = record.draft(action.lifecycle, view.inside(action.shown) if action.lifecycle else None)
        depth = len(action.shown)
        place = (
            action.key_shown[depth:] if action.key_shown and action.key_shown[:depth] == action.shown else ()
        )
        if place and place != record.collection.key:
            draft = record.drafted(put(draft, place, record.key))
        if action.role == "delete":
            draft.update(_fields.matching(view.inside(action.shown), {"deleted": True}))
        draft = self._expanded(record, draft)
        draft.update(self._extras)
        return put(Draft(record.beside | gone), action.shown, draft, Draft)

    def _expanded(self, record: Record, draft: Draft) -> Draft:
        return _references.expanded(self._inventory, record, draft, self._to_expand)

    @cached_property
    def _to_expand(self) -> list[list[str]]:
        return _references.asked_to_expand(self._call)

    def _check_preconditions(self, record: Record | None) -> None:
        conditional = self._structure.conditionals.get(self._operation.id)
        if conditional and conditional.precondition:
            etags.check_preconditions(self._call, _tag_of(record) if record else None)

    # Lists.

    def _list(self, listing: Listing, action: Action) -> Outcome:
        whole = listing.envelope(self._reply_view)
        whole.update(self._extras)
        self._headers |= listing.headers()
        items = [self._item(action, record) for record in listing.page.items]
        return self._reply(put(whole, action.shown or (), items, Draft))

    def _read_only_list(self, collection: Collection) -> Outcome:
        action = collection.actions[0]
        listing = Listing(self._lookup, collection, action)
        is_seeded = self._inventory.store.partition(collection, self._lookup.scope(collection)).seeded
        is_plain = not (action.paging or listing.filters or is_seeded or self._inventory.empty)
        if is_plain and example_of(self._operation) is not None:
            return self._stateless()
        return self._list(listing, action)

    def _item(self, action: Action, record: Record) -> Json:
        if action.key_shown == ():
            return pluck(record.fields, record.collection.key) or record.key
        if not record.is_object:
            return record.content
        draft = record.draft()
        if action.key_shown and action.key_shown != record.collection.key:
            draft = record.drafted(put(draft, action.key_shown, record.key))
        return self._expanded(record, draft)

    # Replies with no state behind them.

    def _stateless(self) -> Outcome:
        """The document's example or a sample, with what it repeats of the request."""
        body = self._call.body
        if isinstance(body, list) and self._reply_view.types == {"array"}:
            wanted: Json = _echo.results_for(body, self._reply_view.items)
        else:
            wanted = Draft(self._echoed() | self._extras) or ANY
        outcome = self._reply(wanted)
        if isinstance(outcome.body, dict | list):
            local = self._inventory.links.localised(outcome.body, self._call.url(""), self._was_sent)
            if local != outcome.body and self._reply_view.accepts(local):
                outcome.body = local
        return outcome

    def _echoed(self) -> dict[str, Json]:
        request, body = request_of(self._views, self._operation) or self._views.of(), self._call.body
        return _echo.echoed(self._reply_view, body, self._call.path) | _echo.outputs(
            self._reply_view, request, body
        )

    def _was_sent(self, text: str) -> bool:
        return text in str(self._call.body)

    def _scalar_types(self) -> set[str]:
        return {kind for _, view in describing(self._reply_view) for kind in view.types}

    def _lone_value(self, value: Json, kind: str, *names: str) -> Json:
        """A reply that gives one value, alone or in the field that is most likely meant for it."""
        places = [place for place, view in describing(self._reply_view) if kind in view.types]
        if not places:
            return value if kind in self._reply_view.types else ANY
        named = (place for name in names for place in places if plain(str(place[-1])) == name)
        return put(Draft(self._extras), next(named, places[-1]), value, Draft)

    # Sending.

    def _part(self, status: int) -> Part | None:
        response = self._operation.response(status)
        if not response or not response.content or status == 204:
            return None
        stream = self._structure.streams.get(self._operation.id)
        if stream and stream.media_type in response.content and self._asks_for_stream(stream.switch):
            return response.content[stream.media_type]
        if part := choose_type(response, self._call.header("accept")):
            return part
        offered = " or ".join(response.content)
        if self._call.tolerate(Problem("header", "accept", ("Accept",), f"does not accept {offered}")):
            return choose_type(response, None)
        raise Refusal(406, "not_acceptable", f"This operation answers with {offered}.")

    def _asks_for_stream(self, switch: str | None) -> bool:
        if switch is None:
            return False
        inputs = (self._call.body if isinstance(self._call.body, dict) else {}) | self._call.query
        if inputs.get(switch) is not None:
            return inputs[switch] is True
        is_usual = inputs_of(self._views, self._operation)[switch].first("default") is True
        return is_usual and self._call.header("accept") != media.JSON

    def _reply(
        self, wanted: Json, record: Record | None = None, status: int | None = None, tagged: bool = False
    ) -> Outcome:
        """`tagged` says that the reply shows the record, and so has its ETag."""
        call = self._call
        status = preferred_status(call, self._operation) or status or usual_status(self._operation)
        response, part = self._operation.response(status), self._part(status)
        if part and is_stream(part.media_type):
            reply = build_reply(call, status, response, None, headers={"Cache-Control": "no-cache"})
            reply.media_type = media.concrete(part.media_type)
            follows = (
                record is not None and record.collection.lifecycle is not None and record.ends > call.now
            )
            story = self._story(wanted, record, follows)
            reply.events = _streams.stream(call, part, story, record.ends if record and follows else 0)
            return _outcome(reply, record)
        # A client needs a tag from somewhere, also if the document mentions only If-Match.
        actions = record.collection.actions if record and tagged else ()
        names = (self._operation.id, *(each.operation.id for each in actions))
        if any(name in self._structure.conditionals for name in names):
            if record and tagged:
                self._headers["ETag"] = _tag_of(record)
            else:
                self._headers["ETag"] = etags.tag_of(build_reply(call, status, None, part, wanted).content())
        return _outcome(build_reply(call, status, response, part, wanted, self._headers), record)

    def _story(self, wanted: Json, record: Record | None, follows: bool) -> StreamedReply:
        body = self._call.body if isinstance(self._call.body, dict) else {}
        if record:
            return StreamedReply(record.shown, record.collection.resource, record.sent, follows)
        part = usual_part(self._operation)
        if part and not is_stream(part.media_type):
            whole = body_for(self._call, part, wanted)
            return StreamedReply(lambda: whole, part.view, body, follows)
        repeated = {name: each for name, each in body.items() if plain(name) == "model"}
        return StreamedReply(
            lambda: self._call.path | repeated | self._extras, self._views.of(), body, follows
        )


def _outcome(reply: Reply, record: Record | None) -> Outcome:
    return Outcome(**{each.name: getattr(reply, each.name) for each in fields(reply)}, record=record)


def _tag_of(record: Record) -> str:
    """A resource has one tag, whichever operation shows it."""
    record.settle()
    collection = record.collection
    # Every resource has a stage, which moves with the clock, but only a job shows it.
    is_job = collection.lifecycle or any(action.lifecycle for action in collection.actions)
    stage = record.stage if is_job else None
    return etags.tag_of(repr((record.number, record.fields, stage, record.beside, record.content)).encode())
