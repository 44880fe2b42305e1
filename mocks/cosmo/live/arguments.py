"""Arguments that fit a client tool's schema, which is in the API's restricted dialect."""

import math

import jsonschema_rs

from troth.spec import Json

MAX_DEPTH = 16
MAX_TRIES = 1000  # alternatives multiply, so depth alone would not bound the search
MAX_STRING_LENGTH = 4096


def arguments_for(schema: Json, word: str) -> Json:
    """Strings are made of `word`. None if nothing was found that fits."""
    return _Search(word).value(schema, MAX_DEPTH)


class _Search:
    def __init__(self, word: str) -> None:
        self._word = word
        self._tries = 0

    def value(self, schema: Json, depth: int) -> Json:
        self._tries += 1
        if not depth or self._tries > MAX_TRIES:
            return None
        try:
            fits = jsonschema_rs.Draft202012Validator(schema, offline=True).is_valid
        except ValueError:
            return None
        if "enum" in schema:
            found = iter(schema["enum"])
        elif "anyOf" in schema:
            common = {keyword: value for keyword, value in schema.items() if keyword != "anyOf"}
            found = (self.value(common | branch, depth - 1) for branch in schema["anyOf"])
        else:
            types = schema.get("type", "object" if "properties" in schema else "string")
            kinds = [types] if isinstance(types, str) else types
            found = (self._of_type(schema, kind, depth - 1) for kind in kinds)
        return next((value for value in found if value is not None and fits(value)), None)

    def _of_type(self, schema: Json, kind: str, depth: int) -> Json:
        least = schema.get("minimum", -math.inf)
        most = schema.get("maximum", math.inf)
        match kind:
            case "object":
                required: Json = {name: {} for name in schema.get("required", ())}
                properties = required | schema.get("properties", {})
                values = {name: self.value(inner, depth) for name, inner in properties.items()}
                return {name: each for name, each in values.items() if each is not None or name in required}
            case "array":
                item = self.value(schema.get("items", {}), depth)
                return [] if item is None else [item]
            case "string":
                shortest = min(schema.get("minLength", 0), MAX_STRING_LENGTH)
                longest = min(schema.get("maxLength", MAX_STRING_LENGTH), MAX_STRING_LENGTH)
                return self._word.ljust(int(shortest), "x")[: int(longest)]
            case "integer":
                return math.ceil(least) if least > 1 else math.floor(min(most, 1))
            case "number":
                return min(max(least, 1), most)
            case "boolean":
                return True
        return None
