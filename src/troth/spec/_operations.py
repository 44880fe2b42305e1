"""A document's operations, read into plain objects."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from troth._errors import unknown
from troth._json import Json, encode
from troth.spec._flaws import Flaw, Origins
from troth.spec._loader.grammar import operations_of
from troth.spec._schema import pointers
from troth.spec._security import Scheme, read_schemes
from troth.spec._wire import media
from troth.spec._wire.forms import Encoding
from troth.spec._wire.styles import Style
from troth.spec.routing import Router, base_paths, server_paths
from troth.spec.schemas import Schemas

# The standard describes these elsewhere, and says to ignore them as parameters.
_RESERVED_HEADERS = ("accept", "content-type", "authorization")


@dataclass(frozen=True)
class Part:
    """An object of the document that may carry a schema: a parameter, a header or a media type."""

    pointer: str
    raw: dict[str, Json]
    media_type: str = field(default="", kw_only=True)  # if that is what it is

    @cached_property
    def _carrier(self) -> tuple[str, dict[str, Json]]:
        """A parameter or a header may have its schema inside `content`."""
        for name, described in self.raw.get("content", {}).items():
            return pointers.join(self.pointer, "content", name), described
        return self.pointer, self.raw

    @property
    def schema(self) -> Json:
        return self._carrier[1].get("schema", {})

    @cached_property
    def schema_pointer(self) -> str | None:
        pointer, raw = self._carrier
        return pointers.join(pointer, "schema") if "schema" in raw else None

    @cached_property
    def item_pointer(self) -> str | None:
        """The schema of each event or line of a stream."""
        return pointers.join(self.pointer, "itemSchema") if "itemSchema" in self.raw else None

    @cached_property
    def encoding(self) -> dict[str, Encoding]:
        """How the fields of a form are spelled."""
        return {name: Encoding.of(name, raw) for name, raw in self._carrier[1].get("encoding", {}).items()}

    @cached_property
    def style(self) -> Style:
        """How a header is spelled."""
        return Style.of("", "header", self.raw)

    @property
    def required(self) -> bool:
        return bool(self.raw.get("required"))


@dataclass(frozen=True)
class Parameter(Part):
    name: str
    where: str

    @property
    def key(self) -> tuple[str, str]:
        return self.where, self.name.lower() if self.where == "header" else self.name

    @cached_property
    def style(self) -> Style:
        return Style.of(self.name, self.where, self.raw)


@dataclass(frozen=True)
class Response:
    pointer: str
    content: dict[str, Part]  # by media type
    headers: dict[str, Part]


@dataclass(frozen=True, eq=False)
class Operation:
    id: str
    method: str
    path: str
    pointer: str
    raw: dict[str, Json]
    parameters: list[Parameter]
    body: dict[str, Part]  # by media type
    body_required: bool
    responses: dict[str, Response]  # by status, range such as 4XX, or "default"
    security: list[list[Scheme]]  # alternatives, each of which needs all its schemes

    @cached_property
    def secured(self) -> bool:
        """Whether a caller with no credential must be refused."""
        return bool(self.security) and all(self.security)

    @cached_property
    def query_names(self) -> frozenset[str]:
        """The names in a query that are spoken for, and so belong to no free-form object."""
        keys = [
            scheme.parameter for schemes in self.security for scheme in schemes if scheme.where == "query"
        ]
        return frozenset([*keys, *(each.name for each in self.parameters if each.where == "query")])

    def response(self, status: int) -> Response | None:
        found = self.responses.get
        return found(str(status)) or found(f"{status // 100}XX") or found("default")


class Spec:
    """An OpenAPI 3.1 document whose references are all local."""

    def __init__(self, document: Json, origins: Origins | None = None, files: Sequence[Path] = ()) -> None:
        self.document = document
        self.origins = origins or Origins()
        self.files = list(files)  # the local ones that it was read from
        self.schemas = Schemas(document)
        self.schemes = read_schemes(document)
        servers = list(document.get("servers", ()))
        self.base_path = server_paths(servers[0])[0] if servers else ""  # the one to show to people
        self.operations: dict[str, Operation] = {}
        self.router: Router[Operation] = Router()
        for path in document.get("paths", {}):
            item_pointer, item = pointers.follow(document, pointers.join("#/paths", path))
            for method, keys, raw in operations_of(item):
                operation = self._read_operation(path, method, item_pointer, keys)
                self.operations[operation.id] = operation
                self.router.add(method, path, operation)
                servers += raw.get("servers") or item.get("servers", ())
        self.base_paths = base_paths(servers)

    @cached_property
    def flaws(self) -> list[Flaw]:
        """What was wrong in the document, and left out or mended. For wrong examples, see `example_flaws`."""
        return self.origins.flaws(self.origins.noted)

    @property
    def title(self) -> str:
        return str(self.document.get("info", {}).get("title", ""))

    @property
    def version(self) -> str:
        return str(self.document.get("info", {}).get("version", ""))

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(encode(self.document)).hexdigest()

    def operation(self, name: str) -> Operation:
        if name not in self.operations:
            raise unknown("operation", name, self.operations)
        return self.operations[name]

    def locate(self, method: str, path: str, base: str) -> tuple[Operation, str] | None:
        """The operation that a path under a deployment's base calls, and the path as the document has it."""
        for prefix in (base + each for each in self.base_paths):
            rest = path[len(prefix) :] or "/"
            if (path + "/").startswith(prefix + "/") and (found := self.router.find(method, rest)):
                return found[0], rest
        return None

    def _read_operation(self, path: str, method: str, item_pointer: str, keys: tuple[str, ...]) -> Operation:
        pointer = pointers.join(item_pointer, *keys)
        raw = pointers.look_up(self.document, pointer)
        body_pointer, body = self._follow(pointer, "requestBody") if "requestBody" in raw else ("", {})
        parameters = {
            p.key: p
            for p in self._parameters(item_pointer) + self._parameters(pointer)
            if p.where != "header" or p.name.lower() not in _RESERVED_HEADERS
        }
        security = raw.get("security", self.document.get("security", []))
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
            security=[[self.schemes[name] for name in names if name in self.schemes] for names in security],
        )

    def _parameters(self, owner: str) -> list[Parameter]:
        count = len(pointers.look_up(self.document, owner).get("parameters", ()))
        found = (self._follow(owner, "parameters", index) for index in range(count))
        return [Parameter(pointer, raw, raw["name"], raw["in"]) for pointer, raw in found]

    def _response(self, operation: str, status: str) -> Response:
        pointer, raw = self._follow(operation, "responses", status)
        names = [name for name in raw.get("headers", {}) if name.lower() != "content-type"]
        headers = {name: Part(*self._follow(pointer, "headers", name)) for name in names}
        return Response(pointer, self._content(pointer, raw), headers)

    def _content(self, pointer: str, owner: Json) -> dict[str, Part]:
        types = {media.essence(name): name for name in owner.get("content", {})}
        return {
            essence: Part(*self._follow(pointer, "content", name), media_type=essence)
            for essence, name in types.items()
        }

    def _follow(self, pointer: str, *keys: str | int) -> tuple[str, Json]:
        return pointers.follow(self.document, pointers.join(pointer, *keys))
