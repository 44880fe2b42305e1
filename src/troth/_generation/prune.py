"""A small part of an operation's schemas, so that drawing from it is quick however large they are.

Another seed keeps other properties and alternatives. What the part lacks, the whole still judges.
"""

import re
from dataclasses import dataclass
from random import Random

from troth._inference.bodies import main_part
from troth._json import Json
from troth._samples import Unsatisfiable, sample
from troth.spec import Operation
from troth.spec._schema.view import SchemaView, SchemaViews

ROOM = 16  # values in one request, after which only what is required is kept, and as it is
_SCALAR = {"enum", "const", "format", "pattern", "minLength", "maxLength", "multipleOf"}
_SCALAR |= {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"}
_PATTERN_SAMPLES = 8
LONGEST = 1000  # of a text, and a hundredth of it of a list
REACHING = re.compile("ur[il]|iri|host|email|^ip")  # a server might call a random address, which is someone's
_ANYTHING = ("string", "integer", "number", "boolean")


def trimmed(outlines: SchemaViews, operation: Operation, seed: str) -> Json:
    """The schema of an object with the members of `Inputs`."""
    trimmer, chance = _Trimmer(Random(seed)), Random(seed)
    members: dict[str, Json] = {}
    for each in chance.sample(operation.parameters, len(operation.parameters)):
        needed = each.required or each.where == "path"
        if needed or trimmer.room > ROOM * 2 // 3:
            group: Json = members.setdefault(
                "query" if each.where == "querystring" else each.where, _closed({}, [])
            )
            group["properties"][each.name] = trimmer.trim(outlines.at(each.schema_pointer), each.where)
            group["required"] += [each.name] * needed
    if part := main_part(operation.body):
        trimmer.room = max(trimmer.room, ROOM // 2)
        members["body"] = trimmer.trim(outlines.at(part.schema_pointer), "body", unnamed=("object",))
    return _closed(members, list(members))


@dataclass
class _Trimmer:
    chance: Random
    room: int = ROOM

    def trim(self, outline: SchemaView, where: str, unnamed: tuple[str, ...] = _ANYTHING) -> Json:
        self.room -= 1
        if self.room < 0:
            return fixed(outline, self.chance)
        while outline.choice:
            real = [branch for branch in outline.choice[1] if branch.allowed not in (("null",), ())]
            outline = self.chance.choice(real or outline.choice[1])
        if listed := [value for value in outline.values if outline.accepts(value, "request")]:
            return {"enum": listed}
        kinds = [kind for kind in outline.allowed or outline.implied or unnamed if kind != "null"]
        kind = self.chance.choice(kinds or ["null"])
        if kind == "object":
            return self._object(outline, where)
        if kind == "array":
            return self._array(outline, where)
        schema: Json = {"type": kind} | {
            k: v for part in outline.parts for k, v in part.items() if k in _SCALAR
        }
        if schema.get("minLength", 0) > LONGEST or REACHING.search(str(schema.get("format"))):
            return fixed(outline, self.chance)
        # Schemathesis would run a pattern on Python's `re`, which has no bound.
        if schema.pop("pattern", None) is not None and kind == "string":
            drawn = (fixed(outline, self.chance) for _ in range(_PATTERN_SAMPLES))
            values = list(dict.fromkeys(each["const"] for each in drawn if each))
            return {"enum": values} if values else False
        if kind == "string" and where in ("header", "cookie") and "format" not in schema:
            schema["pattern"] = "^[!-~]*$"
        return schema

    def _object(self, outline: SchemaView, where: str) -> Json:
        required = [name for name in outline.required if not outline.field(name).read_only]
        optional = [n for n, inner in outline.own.items() if n not in required and not inner.read_only]
        kept = {name: self.trim(outline.field(name), where) for name in required}
        for name in self.chance.sample(optional, len(optional)):
            if self.room > 0:
                kept[name] = self.trim(outline.field(name), where)
        schema = _closed(kept, required)
        if not outline.own and outline.free_form:
            schema |= {"additionalProperties": self.trim(outline.field(""), where), "maxProperties": 3}
        return schema

    def _array(self, outline: SchemaView, where: str) -> Json:
        least = max(outline.stated("minItems"), default=0)
        if least > LONGEST // 100 or outline.keywords & {"prefixItems", "contains"}:
            return fixed(outline, self.chance)
        most, unique = min([least + 3, *outline.stated("maxItems")]), any(outline.stated("uniqueItems"))
        items = self.trim(outline.item(0), where)
        return {"type": "array", "items": items, "minItems": least, "maxItems": most, "uniqueItems": unique}


def fixed(outline: SchemaView, chance: Random) -> Json:
    """A schema that only one valid value satisfies."""
    try:
        return {"const": sample(outline, str(chance.random()), role="request", lean=True, examples=False)}
    except Unsatisfiable:
        return False


def _closed(properties: dict[str, Json], required: list[str]) -> Json:
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
