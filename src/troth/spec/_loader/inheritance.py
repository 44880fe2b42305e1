"""Discriminators and inheritance, as plain JSON Schema, so that validators and samplers agree on them."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from troth._json import Json, decode_json_or_none
from troth.spec._flaws import Origins
from troth.spec._loader.grammar import INHERITED
from troth.spec._schema import pointers
from troth.spec._schema.dialect import Schema
from troth.spec._schema.roles import branches
from troth.spec._wire.styles import text_of

_SCHEMAS = "#/components/schemas"
_CLOSED = (
    "`allOf` joins a schema that has `additionalProperties: false` with others that add properties, "
    "so the properties of all are allowed"
)


def resolve_inheritance(document: Json, schemas: list[Schema], origins: Origins) -> None:
    """Change the schemas in place."""
    added = []
    if any("discriminator" in schema for schema in schemas):
        added = _Discriminators(document).apply(schemas)
    if any(map(_is_closed, schemas)):
        for schema in [*schemas, *added]:
            if inherited := _inherited_properties(document, schema):
                schema[INHERITED] = inherited
                if "allOf" in schema and origins.of(schema):
                    origins.note((*origins.of(schema), "allOf"), _CLOSED)


def _is_closed(schema: Schema) -> bool:
    return schema.get("additionalProperties") is False


def _alternatives(schema: Json) -> list[Json]:
    if not isinstance(schema, dict):
        return []
    return list(schema.get("oneOf") or schema.get("anyOf") or ())


def _name(schema: Json) -> str | None:
    """The component that a schema refers to."""
    if isinstance(schema, dict) and "$ref" in schema:
        return pointers.split(schema["$ref"])[-1]
    return None


def _inherited_properties(document: Json, schema: Schema) -> list[str]:
    """All the properties of a child and its parents, if one of them is closed against the others'."""
    if not ("allOf" in schema or "discriminator" in schema or ("$ref" in schema and len(schema) > 1)):
        return []
    parts = list(branches(document, schema, ("allOf",)))
    closed = list(filter(_is_closed, parts))
    if not closed:
        return []
    if any("discriminator" in part for part in parts):
        parts += [part for each in _alternatives(schema) for part in branches(document, each, ("allOf",))]
    if not any("$ref" in part for part in parts):
        return []
    names = {name for part in parts for name in part.get("properties", ())}
    if all(names <= part.get("properties", {}).keys() for part in closed):
        return []
    if _picks_from_parent(schema, parts, closed):
        return []
    return sorted(names)


def _picks_from_parent(child: Schema, parts: list[Schema], closed: list[Schema]) -> bool:
    """Whether a closed child lists some of an open parent's properties, so as to rule out the rest."""
    if len(closed) > 1 or _alternatives(child):
        return False
    if not any(closed[0] is each for each in (child, *child.get("allOf", ()))):
        return False
    others = {name for part in parts if part is not closed[0] for name in part.get("properties", ())}
    return bool(closed[0].get("properties")) and closed[0]["properties"].keys() <= others


class _Discriminators:
    """Narrows each alternative to the tags that choose it, a tag being a value of the named property."""

    def __init__(self, document: Json) -> None:
        self._document = document
        self._components: dict[str, Json] = document.get("components", {}).get("schemas", {})

    def apply(self, schemas: list[Schema]) -> list[Schema]:
        """Gives the schemas that it added."""
        # All is worked out first, since a narrowed schema would look as if its author had listed the tags.
        unions = [(each, own) for each in schemas if (own := self._discriminator_of_union(each))]
        plans = [self._choice(own, _alternatives(union)).plan() for union, own in unions]
        children = {name: self._children(name) for name in self._components}
        families = {name: self._choice_among(name, listed) for name, listed in children.items() if listed}
        family_plans = {name: choice.plan() for name, choice in families.items()}
        settled = {id(each) for union, _ in unions for each in _alternatives(union)} | self._inheriting
        for plan in [*plans, *family_plans.values()]:
            for alternative, narrowing in plan:
                _narrow(alternative, narrowing)
        chosen = {name: self._chosen(name, plan) for name, plan in family_plans.items()}
        for schema in schemas:
            listed = chosen.get(_name(schema) or "")
            if listed and id(schema) not in settled and not _alternatives(schema):
                schema["anyOf"] = listed
        return [alternative for listed in chosen.values() for alternative in listed]

    def _choice(self, discriminator: Json, alternatives: list[Json]) -> "_Choice":
        return _Choice(self._document, self._descendants, discriminator, alternatives)

    def _discriminator_of_union(self, schema: Schema) -> Json:
        """Its own, or else the one that all its alternatives inherit, as in Swashbuckle and springdoc."""
        alternatives = _alternatives(schema)
        if not alternatives or "discriminator" in schema:
            return alternatives and schema["discriminator"]
        named = [each for each in alternatives if _name(each)]
        first = self._inherited_discriminator(named[0]) if len(named) > 1 else None
        if first and all(self._inherited_discriminator(each) is first for each in named):
            return first
        return None

    def _inherited_discriminator(self, schema: Schema) -> Json:
        parts = branches(self._document, schema, ("allOf",))
        return next((part["discriminator"] for part in parts if "discriminator" in part), None)

    @cached_property
    def _classes(self) -> dict[str, Schema]:
        """The components that are more than another name for one."""
        components = self._components.items()
        return {name: each for name, each in components if isinstance(each, dict) and [*each] != ["$ref"]}

    @cached_property
    def _inheriting(self) -> set[int]:
        """The ids of the schemas by which a component refers to its parents."""
        classes = self._classes.values()
        return {id(part) for each in classes for part in branches(self._document, each, ("allOf",))}

    @cached_property
    def _descendants(self) -> dict[str, list[str]]:
        descendants = defaultdict(list)
        for name, schema in self._classes.items():
            for parent in filter(None, map(_name, branches(self._document, schema, ("allOf",)))):
                descendants[parent].append(name)
        return descendants

    def _children(self, name: str) -> list[str]:
        """What may stand for a parent that has a discriminator and lists no alternatives."""
        parent = self._classes.get(name, {})
        if "discriminator" not in parent or _alternatives(parent):
            return []
        mapped = _mapping(parent["discriminator"]).values()
        names = dict.fromkeys([*mapped, *self._descendants.get(name, ())])
        return [each for each in names if each in self._components and each != name]

    def _choice_among(self, parent: str, children: list[str]) -> "_Choice":
        alternatives = [{"$ref": pointers.join(_SCHEMAS, name)} for name in (*children, parent)]
        return self._choice(self._classes[parent]["discriminator"], alternatives)

    def _chosen(self, parent: str, plan: list[tuple[Json, Schema]]) -> list[Schema]:
        """The alternatives of a reference to a parent. Each child also gets its tag as an example."""
        discriminator = self._classes[parent]["discriminator"]
        mapped = _mapping(discriminator).values()
        field = discriminator["propertyName"]
        *children, (own, own_narrowing) = plan
        for child, narrowing in children:
            tags = narrowing.get("properties", {}).get(field, {}).get("enum")
            if tags and (component := self._classes.get(_name(child) or "")):
                component.setdefault("properties", {}).setdefault(field, {"examples": tags[:1]})
        # A parent that a mapping leaves out is abstract, unless its own `enum` has a tag to spare.
        named_only = "required" in own_narrowing and mapped and parent not in mapped
        concrete = own_narrowing and not named_only
        return [child for child, _ in children] + ([own] if concrete or parent in mapped else [])


class _Choice:
    """One discriminator and its alternatives."""

    def __init__(
        self, document: Json, descendants: dict[str, list[str]], discriminator: Json, alternatives: list[Json]
    ) -> None:
        self._document = document
        self._components = document.get("components", {}).get("schemas", {})
        self._descendants = descendants
        self._field: str = discriminator["propertyName"]
        self._mapping = _mapping(discriminator)
        self._default = _target(discriminator.get("defaultMapping", ""))
        self._alternatives = [each for each in alternatives if isinstance(each, dict)]
        self._listed = {_name(each) for each in self._alternatives}

    def plan(self) -> list[tuple[Json, Schema]]:
        """Each alternative, with the keywords that narrow it."""
        allowed = [self._own_tags(each, depth=3) for each in self._alternatives]
        claims = [self._claims(each, own) for each, own in zip(self._alternatives, allowed, strict=True)]
        claimed = dict.fromkeys(tag for each in claims for tag in each)
        plan = []
        for index, alternative in enumerate(self._alternatives):
            own = allowed[index]
            foreign = [tag for tag in claimed if tag not in claims[index]]
            if own is None:
                plan.append((alternative, self._for_open_tag(alternative, claims[index], foreign)))
                continue
            if any(tag in self._mapping for tag in claims[index]):
                rivals = (each for each in allowed if each is not own)
                foreign += [tag for each in rivals for tag in each or () if tag not in claims[index]]
            kept = [value for tag, value in own.items() if tag not in foreign]
            narrowed = 0 < len(kept) < len(own)
            plan.append((alternative, {"properties": {self._field: {"enum": kept}}} if narrowed else {}))
        return plan

    def _for_open_tag(self, alternative: Schema, claims: list[str], foreign: list[str]) -> Schema:
        """The keywords for an alternative whose own schema allows any tag."""
        parts = list(branches(self._document, alternative, ("allOf",)))
        if any("object" not in part.get("type", "object") for part in parts):
            return {}
        described = self._described(parts)
        if not claims or _name(alternative) == self._default:
            others = _typed(foreign, described)
            if not others:
                return {}
            return {"properties": {self._field: {"not": {"enum": others}}}}
        tags = _typed(claims, described)
        if not tags:
            return {}
        optional = self._default or any("default" in each for each in described)
        return {"properties": {self._field: {"enum": tags}}} | (
            {} if optional else {"required": [self._field]}
        )

    def _described(self, parts: list[Schema]) -> list[Schema]:
        """What these parts say of the tag."""
        schemas = [
            part["properties"][self._field] for part in parts if self._field in part.get("properties", ())
        ]
        return list(branches(self._document, {"allOf": schemas}, ("allOf",)))

    def _own_tags(self, alternative: Json, depth: int) -> dict[str, Json] | None:
        """The values that an alternative itself lists for the tag, by their text. None if it lists none."""
        parts = list(branches(self._document, alternative, ("allOf",)))
        lists = [listed for each in self._described(parts) if (listed := self._values(each))]
        if lists:
            return {text_of(value): value for value in lists[0] if all(value in each for each in lists)}
        # A parent that lists this very alternative says nothing more of it.
        unions = (_alternatives(part) for part in parts)
        members = next((each for each in unions if each and _name(alternative) not in map(_name, each)), [])
        found = [self._own_tags(member, depth - 1) for member in members] if depth else []
        if found and all(found):
            return {tag: value for own in found if own for tag, value in own.items()}
        return None

    def _values(self, schema: Schema) -> list[Json]:
        options = [part for each in _alternatives(schema) for part in branches(self._document, each)]
        values: list[Json] = []
        for each in [schema, *options]:
            values += [each["const"]] if "const" in each else each.get("enum", [])
        return values

    def _claims(self, alternative: Schema, own: dict[str, Json] | None) -> list[str]:
        """The tags that choose an alternative."""
        name = _name(alternative)
        tags = list(dict.fromkeys(self._tags(name, self._mapping, set()))) if name else []
        if own is None:
            return tags
        folded = {tag.casefold() for tag in tags if tag not in self._mapping}
        return [tag for tag in own if tag in tags or (tag.casefold() in folded and tag not in self._mapping)]

    def _tags(self, name: str, mapping: dict[str, str], seen: set[str]) -> Iterator[str]:
        """The tags of a component, and of those members and descendants that are not listed beside it."""
        seen.add(name)
        component = self._components.get(name)
        component = component if isinstance(component, dict) else {}
        inner = component.get("discriminator", {})
        if inner.get("propertyName") == self._field:
            mapping = _mapping(inner) | mapping
        members = list(filter(None, map(_name, _alternatives(component))))
        mapped = [tag for tag, target in mapping.items() if target == name]
        yield from mapped
        if mapped and members and inner.get("propertyName") != self._field:
            return
        stated = component.get("x-discriminator-value") or component.get("x-ms-discriminator-value")
        if not mapped and not (members and inner.get("propertyName") == self._field):
            yield from {text_of(stated or name)} - mapping.keys()
        for other in [*members, *self._descendants.get(name, ())]:
            if other not in seen and other not in self._listed:
                yield from self._tags(other, mapping, seen)


def _target(reference: str) -> str:
    """The name of the component that a mapping gives by name or by reference."""
    if "/" not in reference:
        return reference
    return pointers.split(reference)[-1]


def _mapping(discriminator: Json) -> dict[str, str]:
    return {tag: _target(reference) for tag, reference in discriminator.get("mapping", {}).items()}


def _typed(tags: list[str], described: list[Schema]) -> list[Json]:
    """A mapping's keys are text, also where the property is a number or a boolean."""
    if all("string" in each.get("type", "string") for each in described):
        return list(tags)
    return [value for value in map(decode_json_or_none, tags) if value is not None]


def _narrow(alternative: Schema, narrowing: Schema) -> None:
    if narrowing.keys().isdisjoint(alternative):
        alternative.update(narrowing)
    else:
        alternative["allOf"] = [narrowing, *alternative.get("allOf", ())]
