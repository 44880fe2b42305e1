"""Makes the parts of a document agree: paths, parameters, operations and security schemes."""

import re
from collections import defaultdict
from itertools import count

from troth._json import Json
from troth.spec._flaws import Origins, Place
from troth.spec._loader.grammar import VARIANTS, operations_of
from troth.spec._routing import VARIABLE, fixed_query, route_of
from troth.spec._schema import pointers
from troth.spec._wire import media

_STATUS = re.compile(r"[1-5](\d\d|XX|xx)|default|x-.*", re.ASCII)
_SPANNING = re.compile(r"\{([^{}=+]+)(?:=([\w*/-]+)|\+)\}")
_WILDCARDS = {"*": "[^/]+", "**": ".+"}


def reconcile(document: Json, origins: Origins) -> None:
    _Reconciler(document, origins).run()


class _Reconciler:
    def __init__(self, document: Json, origins: Origins) -> None:
        self._document = document
        self._origins = origins
        self._note = origins.note
        self._ids: set[str] = set()
        self._routes: dict[tuple[str, ...], str] = {}

    def run(self) -> None:
        self._security(self._document)
        paths: dict[str, Json] = {}
        for path, item in self._document.get("paths", {}).items():
            if path.startswith("x-"):
                continue
            if not path.startswith("/"):
                self._note(self._place(item), "a path must begin with /, so one is added")
                path = f"/{path}"
            if _SPANNING.search(path):
                path = self._plain_key(path, item, {*paths, *self._document["paths"]})
            paths[path] = item
            self._drop_strays(item, path)
            for method, _, operation in operations_of(item):
                self._identity(method, path, item, operation)
                self._variables(path, item, operation)
                self._security(operation)
                self._bodies(operation)
        self._document["paths"] = paths

    def _place(self, node: Json, *keys: str) -> Place:
        return (*self._origins.of(node, (self._origins.entry,)), *keys)

    def _path_parameters(self, item: Json, operation: Json) -> dict[str, Json]:
        listed = [*item.get("parameters", ()), *operation.get("parameters", ())]
        parameters = (pointers.resolve(self._document, each) for each in listed)
        return {each["name"]: each for each in parameters if each["in"] == "path"}

    def _plain_key(self, path: str, item: Json, taken: set[str]) -> str:
        """Move what `{name=shelves/*}` or `{proxy+}` says of a variable to its parameter."""
        for name, template in _SPANNING.findall(path):
            segments = (_WILDCARDS.get(each, each) for each in (template or "**").split("/"))
            schema = {"type": "string", "pattern": f"^{'/'.join(segments)}$"}
            for _, _, operation in operations_of(item):
                known = self._path_parameters(item, operation)
                declared = known.get(name) or known.get(f"{name}+") or {"in": "path", "required": True}
                parameter = declared | {"name": name, "schema": schema, "allowReserved": template != "*"}
                kept = operation.get("parameters", ())
                operation["parameters"] = [*(each for each in kept if each is not declared), parameter]
        plain = _SPANNING.sub(r"{\1}", path)
        # A fragment is no part of a route, and keeps the key apart from another of the same form.
        keys = (f"{plain}#{number}" if number > 1 else plain for number in count(1))
        return next(key for key in keys if key not in taken)

    def _identity(self, method: str, path: str, item: Json, operation: Json) -> None:
        name = operation.get("operationId")
        if name in self._ids:
            message = f"the operationId {name!r} is taken, so this one is called '{method} {path}'"
            self._note(self._place(operation, "operationId"), message)
            del operation["operationId"]
        self._ids.add(operation.get("operationId") or f"{method} {path}")
        # Patterns with slashes in them, and a fixed query, tell routes apart.
        schemas = (each.get("schema") for each in self._path_parameters(item, operation).values())
        patterns = (each.get("pattern", "") for each in schemas if isinstance(each, dict))
        marks = [*(each for each in patterns if "/" in each), *map("=".join, fixed_query(path).items())]
        first = self._routes.setdefault((method, VARIABLE.sub("{}", route_of(path)), *sorted(marks)), path)
        if first != path:
            self._note(self._place(operation), f"{method} {first} has the same URLs, and gets the requests")

    def _variables(self, path: str, item: Json, operation: Json) -> None:
        self._drop_strays(operation, path)
        declared = self._path_parameters(item, operation)
        for name in dict.fromkeys(VARIABLE.findall(route_of(path))):
            if name not in declared:
                self._note(
                    self._place(operation), f"the path variable {name!r} is not declared; any text fits"
                )
                added = {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
                operation.setdefault("parameters", []).append(added)

    def _drop_strays(self, owner: Json, path: str) -> None:
        for listed in list(owner.get("parameters", ())):
            parameter = pointers.resolve(self._document, listed)
            if parameter["in"] != "path":
                continue
            parameter["required"] = True
            if f"{{{parameter['name']}}}" not in route_of(path):
                message = f"the path has no variable {parameter['name']!r}, so the parameter is ignored"
                self._note(self._origins.of(listed, self._place(owner)), message)
                owner["parameters"].remove(listed)

    def _security(self, owner: Json) -> None:
        known = self._document.get("components", {}).get("securitySchemes", {})
        kept = []
        for requirement in owner.get("security", ()):
            for name in requirement.keys() - known.keys():
                message = f"the security scheme {name!r} is not defined, so it is not asked for"
                self._note(self._place(requirement, name), message)
            usable = {
                name: scopes if isinstance(scopes, list) else []
                for name, scopes in requirement.items()
                if name in known
            }
            # Left empty, it would make the other alternatives optional.
            if usable or not requirement:
                kept.append(usable)
        if "security" in owner:
            owner["security"] = kept

    def _bodies(self, operation: Json) -> None:
        responses = operation.setdefault("responses", {})
        for status in list(responses):
            if not _STATUS.fullmatch(status):
                self._note(self._place(responses, status), "is not a status, so the response is ignored")
            if not _STATUS.fullmatch(status) or status.startswith("x-"):
                del responses[status]
        for owner in (operation.get("requestBody", {}), *responses.values()):
            _merge_variants(pointers.resolve(self._document, owner).get("content", {}))


def _merge_variants(content: dict[str, Json]) -> None:
    """Give `a/b; v=1` and `a/b; v=2` one entry, which admits what either does and keeps them both."""
    groups: dict[str, list[str]] = defaultdict(list)
    for name in content:
        groups[media.essence(name)].append(name)
    for first, *others in groups.values():
        if not others:
            continue
        variants = {first: content[first], **{name: content.pop(name) for name in others}}
        content[first] = content[first] | {VARIANTS: variants}
        schemas = [each.get("schema", {}) for each in variants.values()]
        if any(schema != schemas[0] for schema in schemas):
            content[first]["schema"] = {"anyOf": schemas}
