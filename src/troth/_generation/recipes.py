"""How to write a valid request for an operation: what to start from, and what to change in that.

A recipe holds no id and no unique name, so one that has worked serves every task of a run.
"""

import base64
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field
from enum import Enum
from typing import cast

from troth._generation.cases import plain_draft
from troth._generation.examples import Example, examples_of
from troth._generation.harmless import PARTS, inspect
from troth._generation.unique import RARE, fresh, look_alike
from troth._inference.bodies import request_of
from troth._inference.names import words
from troth._json import Json
from troth._samples import Unsatisfiable, sample
from troth.checking._contract import Draft
from troth.checking._run import Run
from troth.spec import Operation
from troth.spec._places import Place, pluck, put
from troth.spec._schema.view import SchemaView

MAX_OPTIONAL = 24  # fields in a full request
USERS_BODIES = "the bodies that the user gave"  # in `Run.learned`, as are the next
_RECIPES = "the recipes that have worked"
# A parent that is set up with first content lets more be done under it than an empty one.
_FURNISHING = frozenset({"init", "initialize", "initialise", "bootstrap"})


class Basis(Enum):
    """What a request is made from, in the order in which they are tried."""

    USERS = "the user's body"
    EXAMPLE = "an example in the document"
    LEAN = "what is required"
    FULL = "the optional fields too"


class Remedy(Enum):
    SAMPLE = "a believable value"
    LITERAL = "this very value"
    UNIQUE = "a value that nothing has"
    WORD = "new letters, with no digit or sign"
    ALIKE = "another value of the same pattern"
    RENUMBERED = "the same letters with other digits"
    BASE64 = "base64"
    REFERENCE = "the key of something that exists"
    OMIT = "nothing"


@dataclass(frozen=True)
class Input:
    """A parameter or a field of an operation, whether or not a request has it."""

    where: str
    place: Place  # which begins with the name, for a parameter
    schema: SchemaView = field(compare=False)
    required: bool = field(default=False, compare=False)

    @property
    def name(self) -> str:
        return next((key for key in reversed(self.place) if isinstance(key, str)), "")

    def value_in(self, draft: Draft) -> Json:
        return pluck(getattr(draft, PARTS[self.where]), self.place)

    def set_in(self, draft: Draft, value: Json) -> None:
        """None takes it out."""
        whole = getattr(draft, PARTS[self.where])
        if value is not None:
            setattr(draft, PARTS[self.where], put(whole, self.place, value))
        elif isinstance(holder := pluck(whole, self.place[:-1]), dict):
            rest = {name: each for name, each in holder.items() if name != self.place[-1]}
            setattr(draft, PARTS[self.where], put(whole, self.place[:-1], rest))


@dataclass(frozen=True)
class Fix:
    input: Input
    remedy: Remedy
    literal: Json = None


@dataclass(frozen=True)
class Recipe:
    start: Basis
    example: int = 0  # which of the operation's examples
    fixes: tuple[Fix, ...] = ()
    has_other_key: bool = False  # of a create with the key in its path: the less likely kind of key


def first_recipes(run: Run, operation: Operation) -> list[Recipe]:
    """Those with no fixes, the likeliest first."""
    found = [Recipe(Basis.USERS)] if operation.id in users_bodies(run) else []
    found += [Recipe(Basis.EXAMPLE, index) for index in range(len(examples_of(operation)[:2]))]
    return [*found, Recipe(Basis.LEAN), *([Recipe(Basis.FULL)] if operation.body else [])]


def users_bodies(run: Run) -> dict[str, Json]:
    return cast(dict[str, Json], run.learned.get(USERS_BODIES, {}))


def working_recipes(run: Run) -> dict[str, Recipe]:
    """By operation."""
    return cast(dict[str, Recipe], run.learned.setdefault(_RECIPES, {}))


def best_recipe(run: Run, operation: Operation) -> Recipe:
    return working_recipes(run).get(operation.id) or first_recipes(run, operation)[0]


def started(run: Run, operation: Operation, recipe: Recipe, seed: str, whole_example: bool = False) -> Draft:
    """The draft that a recipe starts from. Raises Unsatisfiable.

    An example's optional parameters are left out unless it is wanted whole, since they filter or rehearse.
    """
    draft = plain_draft(run.spec, operation, seed, with_files=False)
    view = request_of(run.spec.views, operation)
    if recipe.start is Basis.USERS:
        draft.body = deepcopy(users_bodies(run)[operation.id])
        for value in inspect(run, draft).values:
            if value.where == "body":
                run.provenance.give(operation.id, value)
    elif recipe.start is Basis.EXAMPLE:
        _lay_example(draft, examples_of(operation)[recipe.example], view, seed, whole_example)
    elif recipe.start is Basis.FULL:
        for each in [each for each in inputs_of(run, draft) if each.where == "body"][:MAX_OPTIONAL]:
            if each.value_in(draft) is None and not each.schema.object:
                set_if_valid(run, draft, each, sampled(each, seed))
    if recipe.start is not Basis.USERS:
        _heed_descriptions(run, draft)
    return draft


def inputs_of(run: Run, draft: Draft, deepest: int = 1) -> Iterator[Input]:
    """The parameters that are not in the path, and the fields of the body down to a depth."""
    for each in draft.operation.parameters:
        if each.where in PARTS:
            yield Input(each.where, (each.name,), each.view, each.required)
    view = request_of(run.spec.views, draft.operation)
    if view is None or isinstance(draft.body, bytes):
        return
    level = [Input("body", (0,), view.items) if view.array else Input("body", (), view)]
    for _ in range(deepest):
        level = [
            Input("body", (*outer.place, name), inner, name in outer.schema.required)
            for outer in level
            for name, inner in outer.schema.properties.items()
            if not inner.read_only
        ]
        yield from level
        level = [
            Input("body", (*each.place, 0), each.schema.items) if each.schema.array else each
            for each in level[:MAX_OPTIONAL]
        ]


def sampled(wanted: Input, seed: str) -> Json:
    """A believable value, which is not an empty list. None if there is none."""
    with suppress(Unsatisfiable):
        seed, name, view = f"{seed}/{wanted.name}", wanted.name, wanted.schema
        value = sample(view, seed, role="request", name=name, lean=not view.object)
        return [sample(view.items, seed, role="request", name=name, lean=True)] if value == [] else value
    return None


def remedied(run: Run, draft: Draft, fix: Fix, seed: str) -> Json:
    """The value that a fix gives its input, or None. A reference is not for this module to find."""
    schema, now = fix.input.schema, fix.input.value_in(draft)
    text = now if isinstance(now, str) else ""
    match fix.remedy:
        case Remedy.SAMPLE:
            return sampled(fix.input, seed)
        case Remedy.LITERAL:
            return deepcopy(fix.literal)
        case Remedy.UNIQUE:
            return fresh(run, schema, fix.input.name)
        case Remedy.WORD:
            return look_alike(run, "x" * 12, RARE)
        case Remedy.ALIKE:
            return look_alike(run, str(fix.literal), RARE / 2)
        case Remedy.RENUMBERED:
            return look_alike(run, str(fix.literal), RARE / 2, keep_letters=True)
        case Remedy.BASE64:
            return base64.b64encode(text.encode()).decode()
    return None


def _lay_example(draft: Draft, example: Example, view: SchemaView | None, seed: str, whole: bool) -> None:
    for (where, name), value in example.parameters.items():
        values = draft.path if where == "path" else getattr(draft, PARTS.get(where, "query"))
        if whole or name in values:
            values[name] = deepcopy(value)
    if view is None or example.body is None:
        return
    if view.accepts(example.body, "request"):
        draft.body = deepcopy(example.body)
    else:
        draft.body = deepcopy(sample(view, seed, example.body, role="request", lean=True, examples=False))


def _heed_descriptions(run: Run, draft: Draft) -> None:
    """What a document says only in a field's name or its description."""
    for each in inputs_of(run, draft):
        value, parts = each.value_in(draft), words(each.name)
        if each.where != "body":
            continue
        if value is None and each.schema.types == {"boolean"} and _FURNISHING.intersection(parts):
            set_if_valid(run, draft, each, draft.operation.method == "POST" or None)
        elif isinstance(value, str) and _wants_base64(each) and not _is_base64(value):
            set_if_valid(run, draft, each, base64.b64encode(value.encode()).decode())


def _wants_base64(wanted: Input) -> bool:
    said = f"{wanted.name} {wanted.schema.first('description')}".lower()
    return "base64" in said and not (wanted.schema.examples or wanted.schema.first("format"))


def _is_base64(text: str) -> bool:
    with suppress(ValueError):
        return bool(base64.b64decode(text, validate=True))
    return False


def set_if_valid(run: Run, draft: Draft, wanted: Input, value: Json) -> None:
    """Set a field, unless that makes a valid body invalid, as one of another alternative would."""
    before, view = draft.body, request_of(run.spec.views, draft.operation)
    wanted.set_in(draft, value)
    if view and view.accepts(before, "request") and not view.accepts(draft.body, "request"):
        draft.body = before
