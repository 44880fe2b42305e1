"""A document's operations, read into plain objects."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

from troth.errors import unknown
from troth.jsontext import Json, encode
from troth.spec import media, pointers
from troth.spec.routing import Router, base_paths
from troth.spec.schemas import Schemas
from troth.spec.security import Scheme, read_schemes

METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace")


@dataclass(frozen=True)
class Part:
    """An object of the document that may carry a schema: a parameter, a header or a media type."""

    pointer: str
    raw: dict[str, Json]

    @property
    def schema(self) -> Json:
        return self.raw.get("schema", {})

    @cached_property
    def schema_pointer(self) -> str | None:
        return pointers.join(self.pointer, "schema") if "schema" in self.raw else None

    @property
    def required(self) -> bool:
        return bool(self.raw.get("required"))


@dataclass(frozen=True)
class Parameter(Part):
    name: str
    where: str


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

    def response(self, status: int) -> Response | None:
        found = self.responses.get
        return found(str(status)) or found(f"{status // 100}XX") or found("default")


class Spec:
    """An OpenAPI 3.1 document whose references are all local."""

    def __init__(self, document: Json) -> None:
        self.document = document
        self.schemas = Schemas(document)
        self.schemes = read_schemes(document)
        self.base_paths = base_paths(document.get("servers", []))
        self.operations: dict[str, Operation] = {}
        self.router: Router[Operation] = Router()
        for path in document.get("paths", {}):
            item_pointer, item = pointers.follow(document, pointers.join("#/paths", path))
            for method in METHODS:
                if method in item:
                    operation = self._read_operation(path, method, item_pointer)
                    self.operations[operation.id] = operation
                    self.router.add(operation.method, path, operation)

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

    def _read_operation(self, path: str, method: str, item_pointer: str) -> Operation:
        pointer = pointers.join(item_pointer, method)
        raw = pointers.look_up(self.document, pointer)
        body_pointer, body = self._follow(pointer, "requestBody") if "requestBody" in raw else ("", {})
        parameters = {
            (p.where, p.name): p for p in self._parameters(item_pointer) + self._parameters(pointer)
        }
        security = raw.get("security", self.document.get("security", []))
        return Operation(
            id=raw.get("operationId") or f"{method.upper()} {path}",
            method=method.upper(),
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
            security=[[self.schemes[name] for name in alternative] for alternative in security],
        )

    def _parameters(self, owner: str) -> list[Parameter]:
        count = len(pointers.look_up(self.document, owner).get("parameters", ()))
        found = (self._follow(owner, "parameters", index) for index in range(count))
        return [Parameter(pointer, raw, raw["name"], raw["in"]) for pointer, raw in found]

    def _response(self, operation: str, status: str) -> Response:
        pointer, raw = self._follow(operation, "responses", status)
        headers = {name: Part(*self._follow(pointer, "headers", name)) for name in raw.get("headers", {})}
        return Response(pointer, self._content(pointer, raw), headers)

    def _content(self, pointer: str, owner: Json) -> dict[str, Part]:
        types = owner.get("content", {})
        return {media.essence(name): Part(*self._follow(pointer, "content", name)) for name in types}

    def _follow(self, pointer: str, *keys: str | int) -> tuple[str, Json]:
        return pointers.follow(self.document, pointers.join(pointer, *keys))
