"""A small part of an operation's schemas, so that drawing from it is quick however large they are.

Another seed keeps other properties and alternatives. What the part lacks, the whole still judges.
"""

import re
from dataclasses import dataclass
from random import Random

from troth._inference import Outline, Outlines, Unsatisfiable, sample
from troth._inference.bodies import main_part
from troth._json import Json
from troth.spec import Operation

ROOM = 16  # values in one request, after which only what is required is kept, and as it is
_SCALAR = {"enum", "const", "format", "pattern", "minLength", "maxLength", "multipleOf"}
_SCALAR |= {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"}
_LONGEST = 1000  # of a text, and a hundredth of it of a list
_REACHING = re.compile(
    "ur[il]|iri|host|email|^ip"
)  # a server might call a random address, which is someone's
_ANYTHING = ("string", "integer", "number", "boolean")


def trimmed(outlines: Outlines, operation: Operation, seed: str) -> Json:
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

    def trim(self, outline: Outline, where: str, unnamed: tuple[str, ...] = _ANYTHING) -> Json:
        self.room -= 1
        if self.room < 0:
            return _fixed(outline, self.chance)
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
        if schema.get("minLength", 0) > _LONGEST or _REACHING.search(str(schema.get("format"))):
            return _fixed(outline, self.chance)
        if kind == "string" and where in ("header", "cookie") and not schema.keys() & {"pattern", "format"}:
            schema["pattern"] = "^[!-~]*$"
        return schema

    def _object(self, outline: Outline, where: str) -> Json:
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

    def _array(self, outline: Outline, where: str) -> Json:
        least = max(outline.stated("minItems"), default=0)
        if least > _LONGEST // 100 or outline.keywords & {"prefixItems", "contains"}:
            return _fixed(outline, self.chance)
        most, unique = min([least + 3, *outline.stated("maxItems")]), any(outline.stated("uniqueItems"))
        items = self.trim(outline.item(0), where)
        return {"type": "array", "items": items, "minItems": least, "maxItems": most, "uniqueItems": unique}


def _fixed(outline: Outline, chance: Random) -> Json:
    try:
        return {"const": sample(outline, str(chance.random()), role="request", lean=True, examples=False)}
    except Unsatisfiable:
        return False


def _closed(properties: dict[str, Json], required: list[str]) -> Json:
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
