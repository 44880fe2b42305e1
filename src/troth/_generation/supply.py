"""Getting a request through: making what it names, filling its references, and learning from refusals."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import cast

from troth._gate.effects import guess_effects
from troth._gate.identifiers import Identifier, Use, structure_of
from troth._gate.needs import Skip, Withheld
from troth._gate.provenance import Origin
from troth._gate.slots import ROLES, KeyPlaces, Slot, Source, key_guesses, slots_of, texts, values_by_name
from troth._generation.attempts import MAX_TRIES, Attempts
from troth._generation.drafting import (
    is_write,
    make_names_unique,
    must_be_unique,
    parameter,
    settle_key,
    write_out,
)
from troth._generation.harmless import (
    disarm_addresses,
    disown_identifiers,
    first_fitting,
    given_value,
    inspect,
    set_value,
)
from troth._generation.inventory import Live, address_of, evaluate, inventory_of, located
from troth._generation.recipes import (
    Input,
    Recipe,
    Remedy,
    best_recipe,
    first_recipes,
    working_recipes,
)
from troth._generation.repair import Refusal
from troth._generation.sending import send
from troth._generation.unique import fresh
from troth._inference import Collection, Confidence
from troth._inference.bodies import request_of
from troth._inference.names import find, plain, singular, words
from troth._inference.routes import ANY, noun_of, route, variables
from troth._json import Json
from troth.checking._contract import Draft
from troth.checking._run import Run
from troth.history import Exchange
from troth.spec import Operation
from troth.spec._places import Place, pluck, put
from troth.spec._schema.view import SchemaView

PICKY = (400, 404, 409, 422)  # refusals after which another request may do
MAX_SEARCHES = 2  # for an operation's first success. After them, it gets one try each time.
MAX_DEFEATS = 5  # of a create, after which it is no longer called for the sake of others
MAX_NESTING = 8  # creates, each of which is waiting for the next
_DEFEATS = "the operations that were tried in vain"  # in `Run.learned`, as is the next
_KEY_PLACES = "where each slot's resources have their keys"

Fields = Mapping[Place, Json]


def may_make_for(run: Run, is_read: bool) -> bool:
    """Whether generated requests get new resources. A read gets them only on a throwaway deployment."""
    return run.can("write disposable" if is_read else "write")


class Supply:
    """Valid requests for one account in one task. With `making`, it creates what they need."""

    def __init__(self, run: Run, key: str = "key", making: bool = True) -> None:
        self._run = run
        self._key = key
        self._making = making
        self._slots = slots_of(run.spec)
        self._inventory = inventory_of(run, key)
        self._under_way: list[Operation] = []
        self._defeats = cast(Counter[str], run.learned.setdefault(_DEFEATS, Counter()))
        self._key_places = cast(dict[tuple[Slot, str], KeyPlaces], run.learned.setdefault(_KEY_PLACES, {}))

    # Paths.

    def path(
        self, operation: Operation, depth: int | None = None, known: tuple[Json, ...] = ()
    ) -> dict[str, Json]:
        """Values for a path's variables, or its first few. One that names nothing live gets a sample."""
        values = list(known)
        for slot in self._slots.of(operation):
            if depth is not None and slot.depth >= depth:
                break
            if slot.depth + len(slot.variables) > len(values):
                values[slot.depth :] = self._values_for(operation, slot, tuple(values[: slot.depth]))
        return values_by_name(operation, values[:depth])

    def find(self, slot: Slot, parents: tuple[Json, ...]) -> Live | None:
        """A resource for a slot: one that the task has, or else a new one, or else one from a list."""
        inventory, place = self._inventory, (slot, texts(parents))
        known = [each for each in inventory.live if (each.slot, each.parents) == place]
        if made := [each for each in known if each.made_by]:
            return made[0]
        could_make = any(each.creates and self._may_call(each) for each in self._slots.sources(slot))
        if place in inventory.not_made or (known and not could_make):
            return next(iter(known), None)
        live = next(self._candidates(slot, parents), None)
        if live:
            inventory.live.append(live)
        if self._making and not (self._under_way or (live and live.made_by)):
            inventory.not_made.add(place)
        return live

    def key_made_by(self, create: Exchange, collection: Collection) -> Json:
        """The key under which a collection has what a create made, if a read confirms one."""
        read = collection.first("read")
        slot = self._slots.of(read.operation)[-1] if read and self._slots.of(read.operation) else None
        if slot is None or slot.route[:-1] != collection.route:
            return None
        sources = (each for each in self._slots.sources(slot) if each.operation.id == create.operation)
        parents = address_of(self._run, create)[: slot.depth]
        lives = (self._made(slot, source, parents, create) for source in sources)
        return next((each.keys[-1] for each in lives if each), None)

    def _values_for(self, operation: Operation, slot: Slot, parents: tuple[Json, ...]) -> list[Json]:
        schemas = [parameter(self._run, operation, name) for name in slot.variables]
        given = [self._given(slot, name) for name in slot.variables]
        is_mode = all(each.values for each in schemas) and not self._slots.collection(slot)
        found: tuple[Json, ...] = ()
        if None in given and not is_mode:
            live = self.find(slot, parents)
            found = live.keys if live else self._mentioned(slot)
        if not found and None in given:
            sampled = self.draft(operation, {}, first_recipes(self._run, operation)[0]).path
            found = tuple(sampled.get(name) for name in slot.variables)
        return [found[index] if each is None else each for index, each in enumerate(given)]

    def _given(self, slot: Slot, name: str) -> str | None:
        """`--set project_id=7` serves `/projects/{id}` too."""
        values = self._run.values
        return values[spelled] if (spelled := find(values, name, slot.noun + plain(name))) else None

    def _mentioned(self, slot: Slot) -> tuple[Json, ...]:
        """The keys of a resource that lives elsewhere, for a slot that only mentions it."""
        referent = self._slots.referent(slot)
        live = self.find(referent, ()) if referent else None
        if live is None:
            return ()
        name = slot.variables[-1]
        if len(live.keys) == len(slot.variables) and words(name)[-1:] != ("id",):
            return live.keys
        guesses = self._slots.key_places(slot, live.shown)
        return tuple(pluck(live.shown, place) for place in guesses[0]) if guesses else ()

    def _candidates(self, slot: Slot, parents: tuple[Json, ...]) -> Iterator[Live]:
        sources = self._slots.sources(slot)
        for source in sources:
            shared = texts(parents[: self._slots.shared_depth(slot, source)])
            for creation in list(self._inventory.creations):
                if creation.operation != source.operation.id or not self._run.created(creation):
                    continue
                if address_of(self._run, creation)[: len(shared)] == shared:
                    yield from filter(None, [self._made(slot, source, parents, creation)])
        for source in filter(self._may_call, sources):
            with suppress(Skip):
                yield from filter(None, [self._call_source(slot, source, parents)])

    def _may_call(self, source: Source) -> bool:
        if source.operation in self._under_way or len(self._under_way) >= MAX_NESTING:
            return False
        is_given_up = self._has_only_failed(source.operation, MAX_DEFEATS)
        return not source.creates or (self._making and not is_given_up)

    def _call_source(self, slot: Slot, source: Source, parents: tuple[Json, ...]) -> Live | None:
        operation, shared = source.operation, parents[: self._slots.shared_depth(slot, source)]
        self._under_way.append(operation)
        try:
            depth = slot.depth if self._slots.is_keyed_by_caller(slot, source) else None
            exchange = self.send(operation, self.path(operation, depth, shared))
        finally:
            self._under_way.pop()
        if not exchange.ok:
            return None
        if source.creates or source.link:
            return self._made(slot, source, parents, exchange)
        first = pluck(exchange.json, (*source.shown, 0))
        return None if first is None else self._identified(slot, source, parents, first)

    def _made(self, slot: Slot, source: Source, parents: tuple[Json, ...], create: Exchange) -> Live | None:
        shown, keys = pluck(create.json, source.shown), tuple[Json, ...]()
        if source.link:
            keys = tuple(evaluate(source.link[name], create) for name in slot.variables)
        elif self._slots.is_keyed_by_caller(slot, source):
            keys = tuple(create.path.get(name) for name in variables(source.operation.path))[slot.depth :]
        elif key := self._firm_key(slot, create):
            keys = (key,)
        maker = create if source.creates else None
        if len(keys) == len(slot.variables) and None not in keys:
            return Live(slot, texts(parents), keys, shown, maker)
        # What the reply does not show, the request or the `Location` may.
        sent = create.sent if isinstance(create.sent, dict) else {}
        if shown is None or isinstance(shown, dict):
            shown = {"id": located(create), **sent, **(shown or {})}
        live = self._identified(slot, source, parents, shown)
        return live and replace(live, made_by=maker)

    def _firm_key(self, slot: Slot, create: Exchange) -> Json:
        collection, action = structure_of(self._run.spec).actions.get(create.operation, (None, None))
        is_own = collection is self._slots.collection(slot) and len(slot.variables) == 1
        if is_own and action and action.support >= Confidence.FIRM:
            return pluck(create.json, action.key_shown)
        return None

    def _identified(self, slot: Slot, source: Source, parents: tuple[Json, ...], shown: Json) -> Live | None:
        """A resource with its keys. The first time, reads tell which of its fields those are."""
        lesson = (slot, source.operation.id)
        guesses = (
            [self._key_places[lesson]] if lesson in self._key_places else self._slots.key_places(slot, shown)
        )
        lives = {
            places: Live(slot, texts(parents), tuple(pluck(shown, place) for place in places), shown)
            for places in guesses
        }
        lives = {places: live for places, live in lives.items() if None not in live.keys}
        read = self._slots.operation_at(slot, "GET")
        if len(lives) > 1 and read and guess_effects(read) == {"read"}:
            for places, live in lives.items():
                with suppress(Skip):
                    path = values_by_name(read, (*parents, *live.keys))
                    if self._send_as(None, self.draft(read, path)).ok:
                        self._key_places[lesson] = places
                        return live
        return next(iter(lives.values()), None)

    # Drafts.

    def draft(self, operation: Operation, path: Mapping[str, Json], recipe: Recipe | None = None) -> Draft:
        """The request that has worked so far, with new names. Its references may still be made up."""
        recipe = recipe or best_recipe(self._run, operation)
        draft = write_out(self._run, operation, path, recipe, self._key)
        for fix in recipe.fixes:
            if fix.remedy is Remedy.REFERENCE:
                self._refer(fix.input, draft)
        return draft

    def complete(self, draft: Draft) -> Draft:
        """Make a draft harmless, and give each reference in it a live key."""
        run = self._run
        if not run.has_own_world and guess_effects(draft.operation) != {"read"}:
            disown_identifiers(run, draft)
        disarm_addresses(run, draft)
        self.fill_references(draft)
        return draft

    def fill_references(self, draft: Draft) -> None:
        """The gate says whether a resource that was only found will do."""
        request = inspect(self._run, draft)
        kept = {fix.input.place for fix in best_recipe(self._run, draft.operation).fixes if fix.literal}
        for identifier in request.identifiers:
            value = identifier.value
            if identifier.use is not Use.REFERENCE or value.place in kept:
                continue
            if self._run.provenance.origin(identifier, request) in (Origin.OURS, Origin.GIVEN):
                continue
            if (key := given_value(self._run, identifier)) is None and self._is_foreign(identifier, draft):
                key = self._reference(draft, identifier.noun, value.name, value.schema)
            if key is not None:
                set_value(draft, value, key)

    def _is_foreign(self, identifier: Identifier, draft: Draft) -> bool:
        """Whether it names something else, and not the thing that the request makes."""
        name, noun = identifier.value.name, route(draft.operation.path)[-1:]
        if words(name)[:1] == ("new",):
            return identifier.noun in ROLES
        adds_a_person = bool(draft.path) and not ROLES.isdisjoint(noun)
        return adds_a_person or not must_be_unique(name, "") or not is_write(self._run, draft.operation)

    def _reference(self, draft: Draft, noun: str, name: str, schema: SchemaView) -> Json:
        slot = self._slots.named(noun, draft.operation)
        if slot is None or (slot.is_in(route(draft.operation.path)) and draft.operation in self._under_way):
            return None
        around = [draft.path.get(each) for each in variables(draft.operation.path)]
        source = self._slots.sources(slot)[0]
        shared = self._slots.shared_depth(slot, Source(draft.operation))
        self._under_way.append(draft.operation)
        try:
            parents = self.path(source.operation, slot.depth, tuple(around[:shared]))
            live = self.find(slot, tuple(parents.values())) if len(parents) == slot.depth else None
        finally:
            self._under_way.pop()
        if live is None:
            return None
        fields = [pluck(live.shown, place) for place in key_guesses(live.shown, name, slot.noun)]
        is_id = words(name)[-1:] in (("id",), ("ids",)) or "integer" in schema.types
        ids = [pluck(live.shown, place) for place in key_guesses(live.shown, "id", slot.noun)[:1]]
        by_name = fields[:1] if len(words(name)) > 1 else []
        names = sorted([*by_name, live.keys[-1], *fields], key=lambda each: not isinstance(each, str))
        return first_fitting(schema, [*ids, live.keys[-1]] if is_id else names)

    def _refer(self, wanted: Input, draft: Draft) -> None:
        """Give a live key to an input that a refusal has shown to be a reference."""
        parts, schema = words(wanted.name), wanted.schema
        nouns = [singular(each) for each in ("".join(parts), "".join(parts[:-1]), *parts[::-1])]
        if parts[-1:] == ("id",):  # as `manager_id` is, in an employee
            nouns.append(noun_of(route(draft.operation.path)))
        noun = next((each for each in nouns if self._slots.named(each, draft.operation)), "")
        key = self._reference(draft, noun, wanted.name, schema.items if schema.array else schema)
        if key is not None:
            wanted.set_in(draft, [key] if schema.array else key)

    # Sending.

    def send(
        self,
        operation: Operation,
        path: Mapping[str, Json],
        *,
        fields: Fields | None = None,
        extras: Fields | None = None,
        case: int | None = None,
        adapt: Callable[[Draft], None] = lambda _: None,
    ) -> Exchange:
        """Send a valid request, and mend it until it succeeds or the tries run out. Raises Skip.

        Args:
            operation: What to call.
            path: Its variables. A create that has its key in the path gets one if that is left out.
            fields: Values that the body must have, by place.
            extras: Values that the body is to have if the server takes them.
            case: The number of the generated case that these requests are.
            adapt: Has the last word on each try.
        """
        attempts = Attempts(
            self._run, operation, dict(extras or {}), chooses_key=self._lacks_key(operation, path)
        )
        allowed = 1 if self._has_only_failed(operation, MAX_SEARCHES) else MAX_TRIES
        for tries_left in reversed(range(allowed)):
            draft = self._attempt(operation, path, attempts, fields or {})
            adapt(draft)
            try:
                exchange = self._send_as(case, draft)
            except Withheld as withheld:
                if tries_left and attempts.after_objection(withheld, draft):
                    continue
                raise
            if exchange.ok:
                working_recipes(self._run)[operation.id] = attempts.recipe
                return exchange
            may_go_on = tries_left and self._is_worth_mending(exchange)
            if not (may_go_on and attempts.after(Refusal.of(exchange), draft)):
                break
        self._defeats[operation.id] += 1
        return exchange

    def has_tried(self, operation: Operation) -> bool:
        return operation.id in working_recipes(self._run) or operation.id in self._defeats

    def _attempt(
        self, operation: Operation, path: Mapping[str, Json], attempts: Attempts, fields: Fields
    ) -> Draft:
        draft = self.draft(operation, path, attempts.recipe)
        view = request_of(self._run.spec.views, operation)
        for place, value in list(attempts.extras.items()):
            body = put(draft.body, place, value)
            is_free = isinstance(draft.body, dict) and pluck(draft.body, place) is None
            if is_free and (view is None or view.accepts(body, "request")):
                draft.body = body
                make_names_unique(self._run, draft, only=place)
            else:
                del attempts.extras[place]
        if attempts.chooses_key:
            draft.path |= self._new_key(operation, attempts.recipe)
        settle_key(self._run, draft)
        chosen = {fix.input: fix.input.value_in(draft) for fix in attempts.recipe.fixes if fix.literal}
        self.complete(draft)
        for wanted, value in chosen.items():
            wanted.set_in(draft, value)
        for place, value in fields.items():
            draft.body = put(draft.body, place, value)
        disarm_addresses(self._run, draft)
        return draft

    def _lacks_key(self, operation: Operation, path: Mapping[str, Json]) -> bool:
        return route(operation.path)[-1:] == (ANY,) and variables(operation.path)[-1] not in path

    def _new_key(self, create: Operation, recipe: Recipe) -> dict[str, Json]:
        """A PUT with no body ties an existing thing to its parent, as a rule. Another makes a new one."""
        slot = self._slots.of(create)[-1]
        keys = self._mentioned(slot) if recipe.has_other_key == create.body_required else ()
        keys = keys or tuple(fresh(self._run, parameter(self._run, create, name)) for name in slot.variables)
        return {name: key for name, key in zip(slot.variables, keys, strict=True) if key is not None}

    def _send_as(self, case: int | None, draft: Draft) -> Exchange:
        before, self._run.case = self._run.case, case
        try:
            return send(self._run, draft)
        finally:
            self._run.case = before

    def _has_only_failed(self, operation: Operation, times: int) -> bool:
        return self._defeats[operation.id] >= times and operation.id not in working_recipes(self._run)

    def _is_worth_mending(self, refused: Exchange) -> bool:
        if refused.status == 500:  # some servers crash on what they ought to refuse
            return refused.request.method != "GET" and self._run.can("disposable")
        return refused.status in PICKY and not (refused.status == 404 and refused.request.method == "GET")
