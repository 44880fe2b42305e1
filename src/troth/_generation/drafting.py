"""Writing a recipe out as a draft, with names and keys that nothing has yet. Nothing here sends."""

import base64
import re
from collections.abc import Mapping

from troth._gate.effects import Kind, guess_effects, kind_of
from troth._gate.identifiers import NAMING, Inspection, Use, Value, key_text, structure_of
from troth._gate.needs import Skip
from troth._gate.slots import GENERIC_NAMES, slots_of, texts
from troth._generation.cases import attach_files
from troth._generation.harmless import disarm_addresses, first_fitting, inspect, set_value
from troth._generation.inventory import inventory_of
from troth._generation.recipes import Basis, Fix, Recipe, Remedy, inputs_of, remedied, set_if_valid, started
from troth._generation.unique import RARE, fresh, is_code, look_alike, made_unique
from troth._inference import Action, Collection
from troth._inference.bodies import main_part, request_of
from troth._inference.names import find, plain, singular, words
from troth._inference.routes import route, variables
from troth._json import Json
from troth._samples import Unsatisfiable
from troth.checking._contract import Draft
from troth.checking._run import Run
from troth.spec import Operation, Upload, media
from troth.spec._places import Place, pluck, put
from troth.spec._schema.view import SchemaView

_ALWAYS_UNIQUE = frozenset({"email", "username", "slug", "sku", "login", "handle"})
_TEXTS = ("body", "text", "content", "message", "comment", "note", "description")
_IMAGE = re.compile("image|photo|avatar|picture|logo", re.IGNORECASE)
_PNG = re.compile(r"png|/\*")
_PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg=="
)
# A write may have to say which state of the resource it means.
_VERSIONS = ("version", "revision", "rev", "etag", "sha", "lockversion", "resourceversion")


def write_out(
    run: Run,
    operation: Operation,
    path: Mapping[str, Json],
    recipe: Recipe,
    key: str = "key",
    whole_example: bool = False,
) -> Draft:
    """A recipe's request, apart from its references. Raises Skip if the schema allows none."""
    seed = str(run.random.random())
    try:
        draft = started(run, operation, recipe, seed, whole_example)
    except Unsatisfiable:
        raise Skip(f"troth found no valid request for {operation.id}") from None
    draft.path |= path
    draft.key, draft.has_new_names = key, True
    additions = [fix for fix in recipe.fixes if fix.remedy is Remedy.SAMPLE]
    for fix in additions:
        _apply(run, fix, draft, seed)
    if is_write(run, operation):
        _name_the_new(run, draft)
        make_names_unique(run, draft, are_examples=recipe.start in (Basis.USERS, Basis.EXAMPLE))
        if recipe.start is Basis.EXAMPLE:
            _replace_example_ids(run, draft)
        if recipe.start is not Basis.USERS:
            _mark_a_text(run, draft)
        _copy_versions(run, draft)
    for fix in recipe.fixes:
        if fix not in additions:
            _apply(run, fix, draft, seed)
    use_given_values(run, draft)
    renew_replay_key(run, draft)
    attach_files(run.spec, draft)
    _name_files(draft)
    return draft


def blended(run: Run, plain: Draft, drawn: Draft) -> Draft:
    """A request that has worked, with a few values of a random one: first those that break their schemas."""
    differing = [each for each in inputs_of(run, drawn) if each.value_in(drawn) is not None]
    run.random.shuffle(differing)
    differing.sort(
        key=lambda each: each.schema.binary or each.schema.accepts(each.value_in(drawn), "request")
    )
    for each in differing[: 2 if drawn.valid else 1]:
        each.set_in(plain, each.value_in(drawn))
        if each.where == "body" and is_write(run, plain.operation):
            make_names_unique(run, plain, only=each.place)
    plain.valid = drawn.valid
    disarm_addresses(run, plain)
    return plain


def is_write(run: Run, operation: Operation) -> bool:
    return guess_effects(operation) != {"read"} and kind_of(run.spec, operation) is not Kind.SEARCH


def _apply(run: Run, fix: Fix, draft: Draft, seed: str) -> None:
    value, schema = remedied(run, draft, fix, seed), fix.input.schema
    if fix.remedy is Remedy.OMIT or (value is not None and schema.accepts(value, "request")):
        fix.input.set_in(draft, value)


def _name_the_new(run: Run, draft: Draft) -> None:
    """A name, though optional, is what shows a new resource to be the run's own."""
    if kind_of(run.spec, draft.operation) is not Kind.CREATE or not isinstance(draft.body, dict):
        return
    fields = (each for each in inputs_of(run, draft) if each.where == "body" and not each.schema.values)
    by_name = {each.name: each for each in fields if each.schema.types == {"string"}}
    if not any(must_be_unique(name, "") for name in draft.body) and (name := find(by_name, "name", "title")):
        set_if_valid(run, draft, by_name[name], fresh(run, by_name[name].schema, name))


def _mark_a_text(run: Run, draft: Draft) -> None:
    """Where a new resource has no name, a word at the start of its text serves."""
    if kind_of(run.spec, draft.operation) is not Kind.CREATE:
        return
    request = inspect(run, draft)
    free_texts = [each for each in request.values if each.name in _TEXTS and " " in each.text]
    if free_texts and not run.provenance.fresh_marks(request):
        marked = f"{fresh(run, run.spec.views.text)} {free_texts[0].text}"
        if free_texts[0].schema.accepts(marked, "request"):
            set_value(draft, free_texts[0], marked)


def _name_files(draft: Draft) -> None:
    """Servers judge an upload by its name, and an image by its content too."""
    part = main_part(draft.operation.body)
    if not (part and draft.media_type == media.MULTIPART and isinstance(draft.body, dict)):
        return
    for name, value in draft.body.items():
        encoding = part.encoding.get(name)
        stated = (encoding and encoding.content_type) or part.view.inside((name,)).first("contentMediaType")
        if not isinstance(value, bytes):
            continue
        if _IMAGE.search(f"{name} {stated} {draft.operation.path}") and (not stated or _PNG.search(stated)):
            draft.body[name] = Upload("troth.png", _PIXEL, "image/png")
        elif stated in (None, "", media.BINARY, media.TEXT):
            draft.body[name] = Upload("troth.txt", value, stated or media.TEXT)


def _replace_example_ids(run: Run, draft: Draft) -> None:
    """A deployment may hold the very records that its examples were taken from."""
    for identifier in inspect(run, draft).identifiers:
        value = identifier.value
        is_id = words(value.name)[-1:] in (("id",), ("ids",), ("uuid",)) or identifier.use is Use.KEY
        if is_id and not run.provenance.mark_in(value.text):
            made_up = fresh(run, value.schema, value.name)
            set_value(draft, value, value.value if made_up is None else made_up)


def _copy_versions(run: Run, draft: Draft) -> None:
    slots = slots_of(run.spec).of(draft.operation)[-1:]
    address = texts([draft.path.get(name) for name in variables(draft.operation.path)])
    inventory = inventory_of(run, draft.key)
    shown = next(
        (each.shown for each in inventory.live if each.slot in slots and each.address == address), None
    )
    shown = inventory.updated.get((route(draft.operation.path), address)) or shown
    if not isinstance(shown, dict):
        return
    parts = [shown, *(each for each in shown.values() if isinstance(each, dict))]
    for each in inputs_of(run, draft):
        if plain(each.name) in _VERSIONS and each.value_in(draft) is not None:
            version = first_fitting(each.schema, [part[each.name] for part in parts if each.name in part])
            each.set_in(draft, each.value_in(draft) if version is None else version)


def use_given_values(run: Run, draft: Draft) -> None:
    """Put what `--set` gives into each parameter and field of that name, unless that could mean anything."""
    given = {plain(name): text for name, text in run.values.items() if plain(name) not in GENERIC_NAMES}
    if not given:
        return
    request = inspect(run, draft)
    keys = {each.value.place for each in request.identifiers if each.use is Use.KEY}
    for each in inputs_of(run, draft, deepest=3):
        text = given.get(plain(each.name))
        is_wanted = each.value_in(draft) is not None or (each.where == "body" and len(each.place) == 1)
        names_a_new_thing = each.where == "body" and must_be_unique(each.name, request.noun)
        if text is None or not is_wanted or each.place in keys or names_a_new_thing:
            continue
        items = [first_fitting(each.schema.items, [part]) for part in text.split(",")]
        if (value := first_fitting(each.schema, [text, items])) is not None:
            each.set_in(draft, value)


def must_be_unique(name: str, noun: str) -> bool:
    """Whether a field names the thing itself, as `product_code` does in a product and `country_code` not."""
    *before, last = words(name) or ("",)
    qualifiers = {singular(each) for each in before} - {"new", "display", "unique", noun}
    return last in _ALWAYS_UNIQUE or (last in NAMING and not qualifiers)


def make_names_unique(run: Run, draft: Draft, are_examples: bool = False, only: Place = ()) -> None:
    """Give a write's body names that nothing has. An example keeps all else, and the pattern of a code."""
    request = inspect(run, draft)
    for value in request.values:
        if value.where != "body" or len(value.fields) > _depth_of_fields(request) or value.schema.binary:
            continue
        if value.place[: len(only)] != only or run.provenance.mark_in(value.text):
            continue
        if are_examples or value.value in value.schema.examples:
            set_value(draft, value, _unique_example(run, value, request.noun))
        else:
            set_value(draft, value, made_unique(run, value.schema, value.name, value.value))


def _depth_of_fields(request: Inspection) -> int:
    envelope = request.action.sent if request.action else ()
    return 1 + sum(isinstance(key, str) for key in envelope)


def _unique_example(run: Run, value: Value, noun: str) -> Json:
    if not isinstance(value.value, str) or value.schema.values or not must_be_unique(value.name, noun):
        return value.value
    others: list[Json]
    if "@" in value.text:
        name, _, host = value.text.rpartition("@")
        others = [f"{fresh(run, run.spec.views.text)}@{host}", f"{look_alike(run, name, 0)}@{host}"]
    else:
        others = [look_alike(run, value.text, RARE) if is_code(value.text) else None]
    others.append(fresh(run, value.schema, value.name))
    return next((each for each in others if each and value.schema.accepts(each, "request")), value.value)


def parameter(run: Run, operation: Operation, name: str) -> SchemaView:
    pointers = (each.schema_pointer for each in operation.parameters if each.name == name)
    return run.spec.views.at(next(pointers, None))


def renew_replay_key(run: Run, draft: Draft) -> None:
    if (replay := structure_of(run.spec).replays.get(draft.operation.id)) and replay.header in draft.headers:
        outline = parameter(run, draft.operation, replay.header)
        draft.headers[replay.header] = fresh(run, outline) or draft.headers[replay.header]


def settle_key(run: Run, draft: Draft) -> None:
    """Give a create's body a key that nothing has, and another write's body the key in its path."""
    collection, action = structure_of(run.spec).actions.get(draft.operation.id, (None, None))
    if not (collection and action) or action.role not in ("create", "update", "delete"):
        return
    if action.key_parameter:
        keep_key(draft, collection, action, draft.path[action.key_parameter])
    elif action.role == "create" and action.key_sent and 0 not in action.key_sent:
        sent, view = pluck(draft.body, action.key_sent), request_of(run.spec.views, draft.operation)
        is_new = sent is None or run.provenance.mark_in(key_text(sent))
        if view and not is_new and (key := fresh(run, view.inside(action.key_sent))) is not None:
            draft.body = put(draft.body, action.key_sent, key)


def may_move(run: Run, draft: Draft) -> bool:
    """Whether an update's body has another text for the key, which something else may go by already."""
    request = inspect(run, draft)
    if not (request.action and request.action.role == "update" and request.path):
        return False
    keys = (each for each in request.values if request.is_own_key(each) and isinstance(each.value, str))
    return any(each.text != request.path[-1].value.text for each in keys)


def keep_key(draft: Draft, collection: Collection, action: Action, key: Json) -> None:
    """A body that holds a key must hold this one, or it could move the thing or reach another."""
    place = action.key_sent or (collection.key and (*action.sent, *collection.key))
    if place and 0 not in place and (action.key_sent or pluck(draft.body, place) is not None):
        draft.body = put(draft.body, place, key)
