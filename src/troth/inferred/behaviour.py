"""What an operation does when nobody has written a handler for it."""

from dataclasses import dataclass, fields
from urllib.parse import quote

from troth._inference import Action, Collection, Structure, pluck, put
from troth._inference.bodies import reply_of, successes, usual_status
from troth._inference.drafts import ANY, Draft
from troth._inference.names import find
from troth._inference.protocols import is_stream
from troth._json import Json
from troth.inferred import commands, conditions, listing, streams, writes
from troth.inferred._preferences import preferred_status
from troth.inferred._records import Record
from troth.inferred._refusals import documented
from troth.inferred.answers import build_reply, choose_type
from troth.inferred.examples import example_of, schema_example
from troth.inferred.resources import Resources
from troth.inferred.store import key_text
from troth.serving import Refusal, Reply
from troth.spec import Operation
from troth.spec._operations import Part
from troth.spec._wire import media
from troth.spec.routing import VARIABLE, route_of

_POLL_URLS = ("statusurl", "pollurl", "pollingurl", "statusuri", "location", "href", "url")


@dataclass(slots=True)
class Outcome(Reply):
    """A reply, with the resource that the request made or named."""

    record: Record | None = None


class Behaviour:
    """One request's inferred answer. `extras` are fields to store, or else to show."""

    def __init__(
        self, structure: Structure, resources: Resources, operation: Operation, extras: dict[str, Json]
    ) -> None:
        self._structure = structure
        self._resources = resources
        self._call = resources.call
        self._operation = operation
        self._extras = extras
        self._headers: dict[str, Json] = {}
        self._reply_outline = reply_of(structure.outlines, operation) or structure.outlines.of()

    def answer(self) -> Outcome:
        collection, action = self._structure.actions.get(self._operation.id, (None, None))
        self._check_answerable()
        self._resources.parents(action)
        if collection is None or action is None:
            return self._reply(self._echo())
        if action.role == "list":
            return self._list(collection, action)
        create = next((each for each in collection.all("create") if each.operation is self._operation), None)
        if create is action:
            return self._create(collection, action)
        stored = self._resources.stored(collection, action) if create else None
        if create and (stored is None or stored.deleted):
            self._check_preconditions(None)
            return self._create(collection, create)
        record = self._resources.named(collection, action)
        self._check_preconditions(record)
        if action.role == "update":
            self._resources.update(record, action, self._extras)
        elif action.role == "delete":
            self._resources.delete(record, collection, action)
        elif action.role == "command":
            commands.obey(self._call, self._operation, record)
        return self._reply(self._shown(action, record), record, tagged=action.role in ("read", "update"))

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

    def _create(self, collection: Collection, action: Action) -> Outcome:
        if action.sent[-1:] == (0,):
            bodies = pluck(self._call.body, action.sent[:-1]) or []
        else:
            bodies = [pluck(self._call.body, action.sent)]
        records = [self._resources.create(collection, action, body, self._extras) for body in bodies]
        status = 201 if 201 in successes(self._operation) and action.key_parameter else None
        record = records[0] if records else None
        if record and (read := collection.first("read")) and not collection.single:
            values = collection.path_values(read, [*self._resources.scope(collection)], record.key)
            path = VARIABLE.sub(
                lambda m: quote(key_text(values.get(m[1])), safe=""), route_of(read.operation.path)
            )
            base = self._call.world.spec.base_path
            self._headers["Location"] = self._call.base_url + quote(base) + quote(path, safe="/%:@")
        if action.shown and action.shown[-1] == 0:
            wanted = put(Draft(), action.shown[:-1], [each.draft() for each in records], Draft)
        else:
            wanted = self._shown(action, record) if record else ANY
        polled = find(
            self._reply_outline.properties.keys() - collection.resource.properties.keys(), *_POLL_URLS
        )
        if polled and isinstance(wanted, Draft) and "Location" in self._headers:
            wanted[polled] = self._headers["Location"]
        return self._reply(wanted, record, status, tagged=True)

    def _list(self, collection: Collection, action: Action) -> Outcome:
        records = self._resources.stock(collection, action)
        page = listing.cut_page(self._call, action, collection.resource, records)
        whole = listing.envelope(self._call, action, self._reply_outline, page)
        whole.update(self._extras)
        response = self._operation.response(usual_status(self._operation))
        declared = response.headers if response else {}
        if name := find(
            declared, "x-total-count", "total-count", "x-total", "total-records", "total-objects"
        ):
            self._headers[name] = page.total
        if url := listing.next_url(self._call, page):
            self._headers["Link"] = f'<{url}>; rel="next"'
            if name := find(declared, "x-next", "next-page", "x-next-page", "x-next-cursor"):
                self._headers[name] = url
        items = [listing.item(action, record) for record in page.records]
        return self._reply(put(whole, action.shown or (), items, Draft))

    def _shown(self, action: Action, record: Record) -> Json:
        outline = self._reply_outline
        if action.shown is None:
            if isinstance(record.content, bytes) and action.role in ("read", "view"):
                return record.content
            wanted = Draft(self._extras, **writes.matching(outline, {"deleted": action.role == "delete"}))
            if action.key_shown is not None:
                return put(wanted, action.key_shown, record.key, Draft)
            return wanted or self._echo()
        if not record.is_object:
            return put(Draft(), action.shown, record.content, Draft)
        draft = record.draft(action.lifecycle, outline.inside(action.shown) if action.lifecycle else None)
        place = (action.key_shown or ())[len(action.shown) :]
        if (
            place
            and place != record.collection.key
            and (action.key_shown or ())[: len(action.shown)] == action.shown
        ):
            draft = record.drafted(put(draft, place, record.key))
        draft.update(self._extras)
        return put(Draft(record.beside), action.shown, draft, Draft)

    def _echo(self) -> Json:
        """A reply with no state behind it: the document's example, or else one that echoes the request."""
        outline = self._reply_outline
        if example_of(self._structure.outlines, self._operation) is not None or schema_example(outline):
            return Draft(self._extras) if self._extras else ANY
        body = self._call.body if isinstance(self._call.body, dict) else {}
        shared = writes.matching(outline, self._call.path) | {
            name: Draft(value) if isinstance(value, dict) else value
            for name, value in body.items()
            if name in outline.properties
            and not outline.properties[name].read_only
            and not writes.has_upload(value)
        }
        return Draft(shared | self._extras) if shared or self._extras else ANY

    def _check_preconditions(self, record: Record | None) -> None:
        conditional = self._structure.conditionals.get(self._operation.id)
        if conditional and conditional.precondition:
            conditions.check_preconditions(self._call, conditions.etag(record) if record else None)

    def _part(self, status: int) -> Part | None:
        response = self._operation.response(status)
        if not response or not response.content or status == 204:
            return None
        stream = self._structure.streams.get(self._operation.id)
        inputs = (self._call.body if isinstance(self._call.body, dict) else {}) | self._call.query
        if stream and inputs.get(stream.switch) is True and stream.media_type in response.content:
            return response.content[stream.media_type]
        if part := choose_type(response, self._call.header("accept")):
            return part
        raise Refusal(406, "not_acceptable", f"This operation answers with {' or '.join(response.content)}.")

    def _reply(
        self, wanted: Json, record: Record | None = None, status: int | None = None, tagged: bool = False
    ) -> Outcome:
        call, outlines = self._call, self._structure.outlines
        status = preferred_status(call, self._operation) or status or usual_status(self._operation)
        response, part = self._operation.response(status), self._part(status)
        if part and is_stream(part.media_type):
            known = record.draft if record else lambda: wanted if isinstance(wanted, dict) else {}
            reply = build_reply(outlines, call, status, response, None, headers={"Cache-Control": "no-cache"})
            reply.media_type = media.concrete(part.media_type)
            follows = record is not None and record.collection.lifecycle is not None
            reply.events = streams.stream(
                outlines, call, part, known, record.ends if record and follows else 0
            )
        else:
            if self._operation.id in self._structure.conditionals:
                about = (
                    record
                    if record and tagged
                    else build_reply(outlines, call, status, None, part, wanted).content()
                )
                self._headers["ETag"] = conditions.etag(about)
            reply = build_reply(outlines, call, status, response, part, wanted, self._headers)
        return Outcome(**{each.name: getattr(reply, each.name) for each in fields(reply)}, record=record)
