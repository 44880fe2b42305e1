"""URL-encoded and multipart forms, read into typed objects. What is malformed raises ValueError."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from urllib.parse import quote_plus

from troth._json import Json, decode_json, decode_json_or_none
from troth.spec._messages import Problem, Upload
from troth.spec._schema.view import SchemaView
from troth.spec._wire import media
from troth.spec._wire.styles import ABSENT, Pairs, Style, split_pairs

MAX_PARTS = 10_000
_PLAIN = Style.of("", "query", {})


@dataclass(frozen=True)
class Encoding:
    """How one field of a form is written."""

    style: Style | None  # only if the document states one
    content_types: tuple[str, ...]  # types or ranges

    @classmethod
    def of(cls, name: str, raw: dict[str, Json]) -> "Encoding":
        styled = raw.keys() & {"style", "explode"} or raw.get("allowReserved") is True
        types = filter(None, map(media.essence, raw.get("contentType", "").split(",")))
        return cls(Style.of(name, "query", raw) if styled else None, tuple(types))

    @property
    def content_type(self) -> str | None:
        return self.content_types[0] if self.content_types else None

    @property
    def json(self) -> bool:
        return self.style is None and media.is_json(self.content_type or "")

    def admits(self, content_type: str) -> bool:
        covering = media.select(dict.fromkeys(self.content_types, True), media.essence(content_type))
        return not self.content_types or bool(covering)


UNSTATED = Encoding(None, ())


def read_form(view: SchemaView, encodings: Mapping[str, Encoding], text: str) -> dict[str, Json]:
    return _read_fields(view, encodings, split_pairs(text))


def read_multipart(
    view: SchemaView, encodings: Mapping[str, Encoding], content_type: str, body: bytes
) -> dict[str, Json]:
    pairs: Pairs = {}
    values: dict[str, list[Json]] = {}
    for name, filename, own_type, content in _parts(content_type, body):
        name = name if name in view.properties else name.removesuffix("[]")
        own = view.property(name)
        each = own.items if own.array else own
        if filename is None:
            textual = each.json_text or not each.binary
        else:
            textual = bool(each.types) and "string" not in each.types and not each.binary
        if not textual:
            values.setdefault(name, []).append(Upload(filename or "", content, own_type or media.BINARY))
        elif media.is_json(media.essence(own_type)):
            values.setdefault(name, []).append(_json_field(each, content.decode()))
        elif media.is_xml(media.essence(own_type)) and each.object:
            from troth.spec._wire.xml import read_xml

            values.setdefault(name, []).append(read_xml(each, content))
        else:
            # Parts are not escaped, so a comma in one is always a delimiter.
            text = content.decode(media.charset(own_type))
            pairs.setdefault(name, []).append(quote_plus(text, safe=","))
    form = _read_fields(view, encodings, pairs)
    for name, items in values.items():
        own = view.property(name)
        if name in form and isinstance(form[name], list):
            items = [*form[name], *items]
        form[name] = _gather(own, items)
    return form


def upload_problems(encodings: Mapping[str, Encoding], form: dict[str, Json]) -> list[Problem]:
    """The files whose type is not their field's. Clients send octet-stream when they cannot tell."""
    problems = []
    for name, encoding in encodings.items():
        sent = form.get(name)
        types = [each.content_type for each in as_items(sent) if isinstance(each, Upload)]
        if encoding.admits(media.BINARY) or all(
            each == media.BINARY or encoding.admits(each) for each in types
        ):
            continue
        message = f"the file's content type must be {' or '.join(encoding.content_types)}"
        problems.append(Problem("body", "contentType", (name,), message))
    return problems


def as_items(value: Json) -> list[Json]:
    return value if isinstance(value, list) else [value]


def without_uploads(form: dict[str, Json]) -> dict[str, Json]:
    """Schemas describe a file as a string."""
    return {name: _as_text(value) for name, value in form.items()}


def _as_text(value: Json) -> Json:
    if isinstance(value, list) and any(isinstance(item, Upload) for item in value):
        return [_as_text(item) for item in value]
    if not isinstance(value, Upload):
        return value
    return value.content.decode("latin-1")


def _json_field(view: SchemaView, text: str) -> Json:
    """Where only a string will do, the field's own text is one, whatever JSON it spells."""
    value = decode_json(text)
    wanted = view.json_text or (view.types == {"string"} and value is not None)
    return text if wanted and not isinstance(value, str) else value


def _gather(view: SchemaView, items: list[Json]) -> Json:
    """One value from the parts or fields of one name."""
    if not view.array:
        return items[-1] if view.types or len(items) == 1 else items
    if len(items) > 1:
        return items
    whole = (view.scalar or view.object) or (isinstance(items[0], list) and not view.items.array)
    return view.choose([items[0], items]) if whole else items


def _read_fields(view: SchemaView, encodings: Mapping[str, Encoding], pairs: Pairs) -> dict[str, Json]:
    form: dict[str, Json] = {}
    # Grouped, so that each field looks at its own pairs alone.
    groups: dict[str, Pairs] = {}
    for name, texts in pairs.items():
        groups.setdefault(name if name in view.properties else name.partition("[")[0], {})[name] = texts
    for name, encoding in encodings.items():
        own, style = view.property(name), encoding.style
        if style and style.spreads(own) and name not in groups:
            loose = {key: texts for key, texts in pairs.items() if key not in view.properties}
            if (value := style.read_pairs(own, loose)) is not ABSENT:
                form[name] = value
                for key in value.keys() & loose:
                    groups.pop(key, None)
    for name, group in groups.items():
        form[name] = _read_field(name, view.property(name), encodings.get(name, UNSTATED), group)
    return form


def _read_field(name: str, view: SchemaView, encoding: Encoding, group: Pairs) -> Json:
    style = encoding.style or Style.of(name, "query", {})
    if name not in group:
        if (value := style.read_brackets(view, group)) is ABSENT:
            raise ValueError("a field's name has unbalanced brackets")
        return value
    if encoding.json:
        return _gather(view, [_json_field(view, _PLAIN.unescape(text)) for text in group[name]])
    if encoding.style:
        return style.read_pairs(view, group)
    texts = [_PLAIN.unescape(text) for text in group[name]]
    if not view.array:
        return _gather(view, [view.convert(text) for text in texts])
    readings = [[view.items.convert(text) for text in texts]]
    if len(texts) == 1 and (view.scalar or view.object):
        readings.insert(0, view.convert(texts[0]))
    if len(texts) == 1 and isinstance(listed := decode_json_or_none(texts[0]), list):
        readings.append(listed)
    return view.choose(readings)


def _parts(content_type: str, body: bytes) -> Iterator[tuple[str, str | None, str, bytes]]:
    """Each part's name, file name, content type and content."""
    # Imported here because few APIs take uploads, and every mock would pay for it at start.
    from werkzeug.exceptions import RequestEntityTooLarge
    from werkzeug.http import parse_options_header
    from werkzeug.sansio import multipart

    boundary = parse_options_header(content_type)[1].get("boundary")
    if not boundary:
        raise ValueError("the content type names no boundary")
    decoder = multipart.MultipartDecoder(boundary.encode(), max_parts=MAX_PARTS)
    decoder.receive_data(body)
    decoder.receive_data(None)
    head: Json = None
    content = b""
    try:
        while not isinstance(event := decoder.next_event(), multipart.Epilogue):
            if isinstance(event, multipart.Field | multipart.File):
                head, content = event, b""
            elif isinstance(event, multipart.Data):
                content += event.data
                if not event.more_data:
                    own_type = head.headers.get("content-type", "")
                    yield head.name or "", getattr(head, "filename", None), own_type, content
    except RequestEntityTooLarge:
        raise ValueError(f"it has more than {MAX_PARTS:,} parts") from None
