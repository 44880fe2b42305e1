"""An operation and its parts, as plain objects."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from troth._json import Json
from troth.spec._loader.grammar import VARIANTS
from troth.spec._routing import fixed_query
from troth.spec._schema import pointers
from troth.spec._schema.view import SchemaView, SchemaViews
from troth.spec._security import Scheme
from troth.spec._wire import media
from troth.spec._wire.forms import Encoding
from troth.spec._wire.styles import Style

EVENT_FIELDS = frozenset({"event", "data", "id", "retry"})

# The pattern of a resource name as grpc-gateway writes it, such as `shelves/[^/]+/books/.+`.
_NAME_SEGMENT = r"(?:[\w-]++|\[\^/\]\+|\.[+*])"
_RESOURCE_NAME = re.compile(rf"\^?(\.[+*]|{_NAME_SEGMENT}(?:/{_NAME_SEGMENT})++)\$?")


@dataclass(frozen=True)
class Part:
    """An object of the document that may carry a schema: a parameter, a header or a media type."""

    pointer: str
    raw: dict[str, Json]
    media_type: str = field(default="", kw_only=True)  # if that is what it is
    views: SchemaViews | None = field(default=None, kw_only=True, compare=False, repr=False)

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
    def view(self) -> SchemaView:
        """Its schema, seen through references and combinations."""
        if self.views is None:
            raise ValueError("This part belongs to no document.")
        return self.views.at(self.schema_pointer)

    @cached_property
    def lists_events(self) -> bool:
        """Whether it is an event stream whose `schema` describes the list of its events."""
        if self.media_type != media.EVENT_STREAM or self.views is None or self.view.types != {"array"}:
            return False
        if str(self.views.spec.document.get("openapi")).startswith("3.2"):
            return True
        # Before 3.2 nothing says what `schema` describes, so it must look the part.
        names = self.view.items.properties.keys()
        return bool(names - {"id"}) and names <= EVENT_FIELDS

    @cached_property
    def item_pointer(self) -> str | None:
        """The schema of each event or line of a stream."""
        if "itemSchema" in self.raw:
            return pointers.join(self.pointer, "itemSchema")
        if not (self.lists_events and self.views and self.schema_pointer):
            return None
        pointer, schema = pointers.follow(self.views.spec.document, self.schema_pointer)
        alike = isinstance(schema, dict) and "items" in schema and "prefixItems" not in schema
        return pointers.join(pointer, "items") if alike else None

    @cached_property
    def examples(self) -> dict[str, Json]:
        """The values of its named examples, valid or not."""
        document = self.views.spec.document if self.views else {}
        listed = self._carrier[1].get("examples") or self.raw.get("examples", {})
        found = {name: pointers.resolve(document, example) for name, example in listed.items()}
        return {name: example["value"] for name, example in found.items() if "value" in example}

    @cached_property
    def variants(self) -> dict[str, "Part"]:
        """By full name, the media types that differ only in their parameters, if this stands for several."""
        return {
            name: Part(
                pointers.join(self.pointer, VARIANTS, name), raw, media_type=self.media_type, views=self.views
            )
            for name, raw in self.raw.get(VARIANTS, {}).items()
        }

    @cached_property
    def encoding(self) -> dict[str, Encoding]:
        """How the fields of a form are written."""
        return {name: Encoding.of(name, raw) for name, raw in self._carrier[1].get("encoding", {}).items()}

    @cached_property
    def style(self) -> Style:
        """How a header is written."""
        return Style.of("", "header", self.raw)

    @cached_property
    def required(self) -> bool:
        return bool(self.raw.get("required"))


@dataclass(frozen=True)
class Parameter(Part):
    """A parameter of an operation. `where` is path, query, querystring, header or cookie."""

    name: str
    where: str

    @property
    def key(self) -> tuple[str, str]:
        return self.where, self.name.lower() if self.where == "header" else self.name

    @cached_property
    def style(self) -> Style:
        return Style.of(self.name, self.where, self.raw)

    @cached_property
    def span(self) -> str | None:
        """For a path variable that may hold slashes, the pattern of its whole value."""
        if self.where != "path":
            return None
        name = _RESOURCE_NAME.fullmatch(self._pattern)
        if name:
            return f"^{name[1]}$"
        return "." if self._is_unescaped else None

    @cached_property
    def sends_slashes(self) -> bool:
        """Whether clients leave its slashes unescaped. Spring's `.+` only means that it may hold dots."""
        return self.span is not None and ("/" in self.span or self._is_unescaped)

    @property
    def _pattern(self) -> str:
        return str(self.schema.get("pattern", "")) if isinstance(self.schema, dict) else ""

    @property
    def _is_unescaped(self) -> bool:
        return self.raw.get("allowReserved") is True or self.raw.get("x-ms-skip-url-encoding") is True


class Link(NamedTuple):
    """How a reply leads to another operation. Values are constants or runtime expressions."""

    operation_id: str
    parameters: dict[str, Json]
    body: Json


@dataclass(frozen=True)
class Response:
    """What the document says of the replies with one status."""

    pointer: str
    content: dict[str, Part]  # by media type, without its parameters
    headers: dict[str, Part]
    links: dict[str, Link] = field(default_factory=dict)

    @cached_property
    def offers(self) -> dict[str, Part]:
        """Each media type as the document names it, with its parameters."""
        offers: dict[str, Part] = {}
        for part in self.content.values():
            offers |= part.variants or {pointers.split(part.pointer)[-1]: part}
        return offers


class Callback(NamedTuple):
    """A request that the server makes, to the URL that a runtime expression gives."""

    name: str
    url: str
    operation: "Operation"


@dataclass(frozen=True, eq=False)
class Operation:
    """One method on one path. Its `id` is its `operationId`, or else `METHOD /path`."""

    id: str
    method: str
    path: str  # its key in `paths`
    pointer: str
    raw: dict[str, Json]
    parameters: list[Parameter]
    body: dict[str, Part]  # by media type
    body_required: bool
    responses: dict[str, Response]  # by status, range such as 4XX, or "default"
    security: list[list[Scheme]]  # alternatives, each of which needs all its schemes
    scopes: list[dict[str, list[str]]]  # for each of those alternatives, by scheme
    takes_certificate: bool  # whether a client certificate alone will do, which no request shows
    base_path: str  # of its first server
    base_templates: frozenset[str]  # of all its servers
    other_host: str  # the host of its own server, if that is none of the document's
    callbacks: list[Callback]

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
        declared = [each.name for each in self.parameters if each.where == "query"]
        return frozenset([*keys, *declared, *fixed_query(self.path)])

    def response(self, status: int) -> Response | None:
        """The response for a status: its own, that of its range, or the default."""
        found = self.responses.get
        return found(str(status)) or found(f"{status // 100}XX") or found("default")
