"""A document's operations, and which of them a request calls."""

import hashlib
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from troth._errors import unknown_name
from troth._json import Json, encode_json
from troth.spec import _servers
from troth.spec._flaws import Flaw, Origins
from troth.spec._loader.grammar import operations_of
from troth.spec._operations import Callback, Link, Operation, Parameter, Part, Response
from troth.spec._routing import Router
from troth.spec._schema import pointers
from troth.spec._schema.dropped import ANY_VALUE, DroppedParts
from troth.spec._schema.schemas import Schemas
from troth.spec._schema.view import SchemaViews
from troth.spec._security import read_schemes
from troth.spec._wire import media

__all__ = ["Operation", "Parameter", "Part", "Response", "Route", "Spec"]

# The standard describes these elsewhere, and says to ignore them as parameters.
_RESERVED_HEADERS = ("accept", "content-type", "authorization")


class Route(NamedTuple):
    """Where a request goes."""

    operation: Operation
    variables: dict[str, str]  # of the path, still percent-encoded
    path: str  # without its base


class Spec:
    """An OpenAPI document, upgraded to 3.1 or 3.2, whose references are all local.

    Get one from `load_document`. `document` is its JSON, `operations` holds each `Operation` by id,
    `schemes` each security `Scheme` by name, and `files` the local files that it was read from.
    `base_path` is the path of its first server.
    """

    def __init__(
        self,
        document: Json,
        origins: Origins | None = None,
        files: Sequence[Path] = (),
        load_without_errata: Callable[[], "Spec"] | None = None,
    ) -> None:
        self.document = document
        self.origins = origins or Origins()
        self.files = list(files)
        self._load_without_errata = load_without_errata
        self.schemas = Schemas(document)
        self.views = SchemaViews(self)
        self.schemes = read_schemes(document)
        self._reader = _OperationReader(self)
        self.base_path = self._reader.base_path
        self.operations: dict[str, Operation] = {}
        self.router: Router[Operation] = Router()
        for path in document.get("paths", {}):
            for operation in self._reader.read_item(pointers.join("#/paths", path), path):
                self._add(operation)
        own = (template for each in self.operations.values() for template in each.base_templates)
        self._bases = _servers.in_order([*self._reader.base_templates, *own])
        self.base_paths = [base.template for base in self._bases if "{" not in base.template]

    def _add(self, operation: Operation) -> None:
        self.operations[operation.id] = operation
        spans = {each.name: each.span for each in operation.parameters if each.where == "path" and each.span}
        names = [each.name for each in operation.parameters if each.where == "query"]
        self.router.add(operation.method, operation.path, operation, spans=spans, parameters=names)

    @cached_property
    def flaws(self) -> list[Flaw]:
        """What was wrong in the document, and left out or mended. For wrong examples, see `example_flaws`."""
        return self.origins.flaws(self.origins.noted)

    @property
    def title(self) -> str:
        """The name of the API."""
        return str(self.document.get("info", {}).get("title", ""))

    @property
    def version(self) -> str:
        """The version of the API, not that of OpenAPI."""
        return str(self.document.get("info", {}).get("version", ""))

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of the document as it was loaded."""
        return hashlib.sha256(encode_json(self.document)).hexdigest()

    @cached_property
    def webhooks(self) -> dict[str, list[Operation]]:
        """By name, the requests that the server makes to a URL that was registered some other way."""
        return {
            name: self._reader.read_item(pointers.join("#/webhooks", name), name, outgoing=True)
            for name in self.document.get("webhooks", {})
        }

    @cached_property
    def without_errata(self) -> "Spec":
        """The document as its vendor published it. That is this one, if no errata were applied."""
        return self._load_without_errata() if self._load_without_errata else self

    def operation(self, name: str) -> Operation:
        """The operation with this id. An unknown one raises `TrothError`, with the nearest id."""
        if name not in self.operations:
            raise unknown_name("operation", name, self.operations)
        return self.operations[name]

    def dropped_parts(self, pointer: str, value: Json = ANY_VALUE) -> list[str]:
        """The flaws that keep the schema at `pointer` from judging all of a value, or of any value."""
        return self._dropped.reasons(pointer, value) if self.origins.loosened else []

    def skipped_patterns(self, pointer: str, value: Json = ANY_VALUE) -> list[str]:
        """The patterns under the schema at `pointer` for which a text in a value, or in any, is too long."""
        return self._dropped.skipped_patterns(pointer, value)

    @cached_property
    def _dropped(self) -> DroppedParts:
        return DroppedParts(self.document, self.origins, self.flaws)

    def route(self, method: str, path: str, query: str | None = None, base: str = "") -> Route | None:
        """The operation that a request calls, at the root or under one of that operation's servers.

        `base` is the path of the deployment's URL, which may itself end in a server's path.
        """
        if found := self._route_under(base, method, path, query):
            return found
        root = self.split_base(base)
        found = self._route_under(root, method, path, query) if root != base else None
        return found if found and found.operation.base_path != self.base_path else None

    def _route_under(self, root: str, method: str, path: str, query: str | None) -> Route | None:
        if not (path + "/").startswith(root + "/"):
            return None
        for base in self._bases:
            rest = base.rest_of(path[len(root) :])
            found = self.router.find(method, rest, query) if rest else None
            if rest and found and (not base.template or base.template in found[0].base_templates):
                return Route(*found, rest)
        return None

    def methods_at(self, path: str) -> list[str]:
        """The methods that have an operation at a path."""
        rests = filter(None, (base.rest_of(path) for base in self._bases))
        methods = {method for rest in rests for method in self.router.methods(rest)}
        return sorted(method for method in methods if self.route(method, path))

    def split_base(self, prefix: str) -> str:
        """What is left of a path once a server's path has been cut from its end."""
        starts = (base.start_of(prefix) for base in self._bases)
        return next((start for start in starts if start is not None), prefix)

    def base_path_for(self, operation: Operation, base: str) -> str:
        """The path to send an operation under, at a deployment whose URL has the path `base`."""
        if operation.base_path == self.base_path:
            return base
        return self.split_base(base) + operation.base_path


class _OperationReader:
    def __init__(self, spec: Spec) -> None:
        self._document = spec.document
        self._views = spec.views
        self._schemes = spec.schemes
        servers = spec.document.get("servers", [])
        self._hosts = _servers.hosts(servers)
        self.base_path = _servers.default_path(servers)
        self.base_templates = _servers.path_templates(servers)

    def read_item(self, pointer: str, path: str, outgoing: bool = False) -> list[Operation]:
        """The operations of a path item. `outgoing` ones are requests that the server makes."""
        pointer, item = pointers.follow(self._document, pointer)
        return [
            self._operation(method, path, pointer, pointers.join(pointer, *keys), outgoing)
            for method, keys, _ in operations_of(item)
        ]

    def _operation(
        self, method: str, path: str, item_pointer: str, pointer: str, outgoing: bool
    ) -> Operation:
        item = pointers.look_up(self._document, item_pointer)
        raw = pointers.look_up(self._document, pointer)
        body_pointer, body = self._follow(pointer, "requestBody") if "requestBody" in raw else ("", {})
        parameters = {
            each.key: each
            for each in self._parameters(item_pointer, item) + self._parameters(pointer, raw)
            if each.where != "header" or each.name.lower() not in _RESERVED_HEADERS
        }
        stated = raw.get("security", [] if outgoing else self._document.get("security", []))
        requirements = self._visible_requirements(stated)
        servers = raw.get("servers") or item.get("servers")
        return Operation(
            id=raw.get("operationId") or f"{method} {path}",
            method=method,
            path=path,
            pointer=pointer,
            raw=raw,
            parameters=list(parameters.values()),
            body=self._content(body_pointer, body),
            body_required=bool(body.get("required")),
            responses={
                status if status == "default" else status.upper(): self._response(pointer, status)
                for status in raw.get("responses", {})
                if not status.startswith("x-")
            },
            security=[[self._schemes[name] for name in names] for names in requirements],
            scopes=requirements,
            takes_certificate=any(map(self._is_certificate, stated)),
            base_path=_servers.default_path(servers) if servers else self.base_path,
            base_templates=_servers.path_templates(servers) if servers else self.base_templates,
            other_host=self._other_host(servers) if servers else "",
            callbacks=[] if outgoing else self._callbacks(pointer, raw),
        )

    def _is_certificate(self, requirement: dict[str, Json]) -> bool:
        return bool(requirement) and requirement.keys().isdisjoint(self._schemes)

    def _visible_requirements(self, stated: list[dict[str, Json]]) -> list[dict[str, list[str]]]:
        """The alternatives that show in a request. A certificate counts as met only if nothing else would."""
        visible = [each for each in stated if not self._is_certificate(each)] or stated
        return [{name: each[name] for name in each if name in self._schemes} for each in visible]

    def _other_host(self, servers: list[Json]) -> str:
        own = _servers.hosts(servers)
        return "" if any(not host or host in self._hosts for host in own) else own[0]

    def _parameters(self, owner_pointer: str, owner: Json) -> list[Parameter]:
        count = len(owner.get("parameters", ()))
        found = (self._follow(owner_pointer, "parameters", index) for index in range(count))
        return [Parameter(pointer, raw, raw["name"], raw["in"], views=self._views) for pointer, raw in found]

    def _response(self, operation: str, status: str) -> Response:
        pointer, raw = self._follow(operation, "responses", status)
        names = [name for name in raw.get("headers", {}) if name.lower() != "content-type"]
        headers = {name: Part(*self._follow(pointer, "headers", name), views=self._views) for name in names}
        links = {name: link for name, each in raw.get("links", {}).items() if (link := self._link(each))}
        return Response(pointer, self._content(pointer, raw), headers, links)

    def _link(self, listed: Json) -> Link | None:
        raw = pointers.resolve(self._document, listed)
        target = raw.get("operationId") or self._id_at(raw.get("operationRef", ""))
        return Link(target, raw.get("parameters", {}), raw.get("requestBody")) if target else None

    def _id_at(self, reference: str) -> str | None:
        """The id of the operation that a reference such as `#/paths/~1pets/get` names."""
        match pointers.split(reference.partition("#")[2]):
            case ["paths", path, *keys]:
                for method, own, raw in operations_of(self._document.get("paths", {}).get(path, {})):
                    if list(own) == keys:
                        return str(raw.get("operationId") or f"{method} {path}")
        return None

    def _callbacks(self, operation: str, raw: Json) -> list[Callback]:
        callbacks = []
        for name in raw.get("callbacks", {}):
            pointer, items = self._follow(operation, "callbacks", name)
            for url in [key for key in items if not key.startswith("x-")]:
                requests = self.read_item(pointers.join(pointer, url), url, outgoing=True)
                callbacks += [Callback(name, url, request) for request in requests]
        return callbacks

    def _content(self, pointer: str, owner: Json) -> dict[str, Part]:
        types = {media.essence(name): name for name in owner.get("content", {})}
        return {
            essence: Part(*self._follow(pointer, "content", name), media_type=essence, views=self._views)
            for essence, name in types.items()
        }

    def _follow(self, pointer: str, *keys: str | int) -> tuple[str, Json]:
        return pointers.follow(self._document, pointers.join(pointer, *keys))
