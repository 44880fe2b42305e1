"""XML bodies, read into JSON values and written from them, as a schema's `xml` keywords lay them out."""

import re
from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError, SubElement, tostring

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from troth._json import Json
from troth.spec._loader.limits import MAX_DEPTH, TOO_DEEP
from troth.spec._schema import pointers
from troth.spec._schema.view import SchemaView
from troth.spec._wire.styles import text_of

_XSI = "http://www.w3.org/2001/XMLSchema-instance"
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_NOT_IN_NAME = re.compile(r"^(?![^\W\d])|[^\w.-]")
_UNSET = "##default"  # JAXB's name or namespace where there is none
_BOOLEANS = {"0": False, "1": True}


class _Node(NamedTuple):
    """How one property stands in its element."""

    view: SchemaView
    kind: str  # attribute, text, element, wrapper, repeated, or inline for an object with no element
    names: list[str]  # those that it is read under. It is written under the first.


def read_xml(view: SchemaView, text: bytes | str) -> Json:
    """The value of a document. Raises ValueError for one that is malformed or declares entities."""
    try:
        root = fromstring(text)
    except DefusedXmlException:
        raise ValueError("it declares an entity, which troth does not expand") from None
    except (ParseError, LookupError) as error:
        raise ValueError(str(error)) from None
    named = [name for branch in view.branches if (name := _hints_in(branch).get("name"))]
    if view.array and not _is_wrapped(view):
        named = []
    if named and _local(root.tag) not in [*map(_local, named), *map(_component, view.names)]:
        raise ValueError(f"the root element is <{_local(root.tag)}>, and must be <{named[0]}>")
    return _read(root, view, 0)


def write_xml(view: SchemaView, value: Json) -> bytes:
    """A value as a document in UTF-8."""
    view = _narrowed(view, value)
    name = _hint(view, "name") or (_component(view.names[0]) if view.names else "root")
    holder = Element("holder")
    _write(holder, name, view, value)
    document: bytes = tostring(holder[0], "utf-8", xml_declaration=True)
    return document.replace(b"\r", b"&#13;")  # a parser would read a bare one as a line feed


def _hints_in(schema: dict[str, Json]) -> dict[str, Json]:
    return {key: value for key, value in schema.get("xml", {}).items() if value != _UNSET}


def _hint(view: SchemaView, key: str) -> Json:
    return next((_hints_in(each)[key] for each in view.branches if key in _hints_in(each)), None)


def _is_wrapped(view: SchemaView) -> bool:
    return bool(_hint(view, "wrapped")) or _hint(view, "nodeType") == "element"


def _local(name: str) -> str:
    return name.rpartition("}")[2].rpartition(":")[2]


def _component(reference: str) -> str:
    return pointers.split(reference)[-1]


@lru_cache(maxsize=256)
def _layout(view: SchemaView) -> dict[str, _Node]:
    nodes = {name: _node(name, view.property(name)) for name in view.properties}
    # Two properties of one named component, such as a billing and a shipping address, keep their own names.
    taken = [node.names[0] for node in nodes.values() if node.kind != "attribute"]
    return {
        name: node._replace(names=[name]) if taken.count(node.names[0]) > 1 and node.names[1:] else node
        for name, node in nodes.items()
    }


def _node(name: str, view: SchemaView) -> _Node:
    node_type = _hint(view, "nodeType")
    if node_type == "attribute" or _hint(view, "attribute"):
        return _Node(view, "attribute", _names(view, name))
    if node_type in ("text", "cdata") or _hint(view, "x-text"):
        return _Node(view, "text", [name])
    if view.array and _is_wrapped(view):
        return _Node(view, "wrapper", _names(view, name))
    if view.array:
        return _Node(view, "repeated", _names(view.items, _hint(view, "name") or name))
    if node_type == "none" and view.object:
        return _Node(view, "inline", [name])
    return _Node(view, "element", _names(view, name))


def _names(view: SchemaView, default: str) -> list[str]:
    """Frameworks differ on whether a component's name or its property's comes first, so both are read."""
    stated = _hint(view, "name")
    if not stated:
        return [default]
    own = any("name" in _hints_in(schema) for schema in view.schemas)
    return [_local(stated)] if own else [_local(stated), default]


def _read(element: Element, view: SchemaView, depth: int) -> Json:
    if depth > MAX_DEPTH:
        raise ValueError(f"it is {TOO_DEEP}")
    if element.get(f"{{{_XSI}}}nil") in ("true", "1"):
        return None
    text = "".join([element.text or "", *(child.tail or "" for child in element)])
    if view.array and (len(element) or not text.strip()):
        return _read_list(element, view.items, depth)
    holds_text = any(node.kind == "text" for node in _layout(view).values())
    if len(element) or (view.object and (holds_text or not text.strip())):
        return _read_object(element, view, text, depth)
    return _scalar(view, text)


def _scalar(view: SchemaView, text: str) -> Json:
    if "string" in view.types or not view.types:
        return view.convert(text)
    text = text.strip()
    if not text and view.accepts(None):
        return None
    if view.types == {"boolean"} and text in _BOOLEANS:
        return _BOOLEANS[text]
    return view.convert(text.removeprefix("+"))


def _read_list(wrapper: Element, items: SchemaView, depth: int) -> list[Json]:
    stated = [_hints_in(schema)["name"] for schema in items.schemas if "name" in _hints_in(schema)]
    for child in wrapper:
        if stated and _local(child.tag) != _local(stated[0]):
            raise ValueError(f"<{_local(wrapper.tag)}> holds <{_local(child.tag)}>, not <{stated[0]}>")
    return [_read(child, items, depth + 1) for child in wrapper]


def _read_object(element: Element, view: SchemaView, text: str, depth: int) -> dict[str, Json]:
    attributes = {_local(key): value for key, value in element.attrib.items() if _XSI not in key}
    children: dict[str, list[Element]] = defaultdict(list)
    for child in element:
        children[_local(child.tag)].append(child)
    value = _take_properties(view, attributes, children, text, depth)
    for name in [*attributes, *children]:
        if name in view.properties:
            raise ValueError(f"{name} does not stand in <{_local(element.tag)}> as its `xml` keywords say")
    value |= {name: _scalar(view.others, own) for name, own in attributes.items()}
    return value | {name: _read_some(own, view.others, depth) for name, own in children.items()}


def _take_properties(
    view: SchemaView,
    attributes: dict[str, str],
    children: dict[str, list[Element]],
    text: str,
    depth: int,
    inlined: tuple[str, ...] = (),
) -> dict[str, Json]:
    """Read the declared properties, and remove their nodes from `attributes` and `children`."""
    value: dict[str, Json] = {}
    for name, node in _layout(view).items():
        if node.kind == "attribute":
            if found := next((each for each in node.names if each in attributes), None):
                value[name] = _scalar(node.view, attributes.pop(found))
        elif node.kind == "text":
            if text.strip() or name in view.required:
                value[name] = _scalar(node.view, text)
        elif node.kind == "inline":
            if name not in inlined and (attributes or children):
                value[name] = _take_properties(node.view, attributes, children, "", depth, (*inlined, name))
        else:
            elements = next((children.pop(each) for each in node.names if each in children), [])
            if node.kind == "repeated" and (elements or name in view.required):
                value[name] = [_read(each, node.view.items, depth + 1) for each in elements]
            elif elements:
                value[name] = _read_some(elements, node.view, depth)
    return value


def _read_some(elements: list[Element], view: SchemaView, depth: int) -> Json:
    """One element's value. Several give a list, for the schema to judge."""
    values = [_read(element, view, depth + 1) for element in elements]
    return values[0] if len(values) == 1 else values


def _narrowed(view: SchemaView, value: Json) -> SchemaView:
    """The alternative that a value belongs to."""
    branches = view.choice[1] if view.choice else []
    return next((branch for branch in branches if branch.accepts(value, None)), view)


def _write(parent: Element, name: str, view: SchemaView, value: Json) -> None:
    element = SubElement(parent, "")
    element.tag = _qualified(element, name, view)
    if value is None:
        element.attrib |= {"xmlns:xsi": _XSI, "xsi:nil": "true"}
    elif isinstance(value, list):
        for item in value:
            _write(element, _names(view.items, name)[0], view.items, item)
    elif isinstance(value, dict):
        _write_properties(element, view, value)
    else:
        element.text = _text(value)


def _write_properties(element: Element, view: SchemaView, value: dict[str, Json]) -> None:
    layout = _layout(view)
    for name in [
        *(name for name in layout if name in value),
        *(name for name in value if name not in layout),
    ]:
        node = layout.get(name) or _node(name, view.others)
        own = value[name]
        if own is None and node.kind not in ("element", "wrapper"):
            continue
        if node.kind == "attribute":
            element.set(_qualified(element, node.names[0], node.view, attribute=True), _text(own))
        elif node.kind == "text":
            element.text = _text(own)
        elif node.kind == "inline" and isinstance(own, dict):
            _write_properties(element, node.view, own)
        elif node.kind != "wrapper" and isinstance(own, list):
            for item in own:
                _write(element, node.names[0], node.view.items, item)
        else:
            _write(element, node.names[0], node.view, own)


def _qualified(element: Element, name: str, view: SchemaView, attribute: bool = False) -> str:
    """A name with its prefix, whose namespace is then declared on the element."""
    name = _NOT_IN_NAME.sub("_", _local(name))
    namespace = _hint(view, "namespace")
    prefix = _hint(view, "prefix")
    if namespace and prefix:
        prefix = _NOT_IN_NAME.sub("_", prefix)
        element.set(f"xmlns:{prefix}", _text(namespace))
        return f"{prefix}:{name}"
    if namespace and not attribute:
        element.set("xmlns", _text(namespace))
    return name


def _text(value: Json) -> str:
    return _NOT_XML.sub("", text_of(value))
