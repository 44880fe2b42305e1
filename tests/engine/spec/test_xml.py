"""XML is read and written by its schema."""

import pytest

from troth.spec import Request
from troth.spec._wire.requests import read_request
from troth.spec._wire.serialize import write_request
from troth.spec._wire.xml import read_xml, write_xml

SHELF = {
    "type": "object",
    "xml": {"name": "shelf"},
    "required": ["id"],
    "properties": {
        "id": {"type": "integer", "xml": {"attribute": True}},
        "label": {"type": "string", "xml": {"name": "title", "prefix": "s", "namespace": "urn:s"}},
        "full": {"type": ["boolean", "null"]},
        "jars": {
            "type": "array",
            "xml": {"wrapped": True},
            "items": {"type": "number", "xml": {"name": "j"}},
        },
        "tag": {"type": "array", "items": {"type": "string", "xml": {"name": "##default"}}},
        "price": {
            "properties": {
                "unit": {"type": "string", "xml": {"nodeType": "attribute"}},
                "amount": {"type": "integer", "xml": {"nodeType": "text"}},
            }
        },
    },
}
VALUE = {
    "id": 4,
    "label": "A & é",
    "full": None,
    "jars": [1.5],
    "tag": ["7", ""],
    "price": {"unit": "p", "amount": 9},
}
TEXT = (
    '<shelf id="4"><s:title xmlns:s="urn:s">A &amp; é</s:title>'
    '<full xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:nil="true" />'
    '<jars><j>1.5</j></jars><tag>7</tag><tag /><price unit="p">9</price></shelf>'
)


@pytest.fixture
def shelves(load_operation):
    return load_operation(requestBody={"content": {"application/xml": {"schema": SHELF}}})


@pytest.fixture
def read(shelves):
    def read(body, content_type="application/xml"):
        data = body.encode() if isinstance(body, str) else body
        return read_request(*shelves, Request("POST", "/a", "", {"content-type": content_type}, data), {})

    return read


def test_a_value_is_written_as_the_xml_keywords_say_and_reads_back(shelves, read):
    assert write_request(shelves[1], {}, {}, {}, VALUE).body.decode().partition("\n")[2] == TEXT
    assert (read(TEXT).body, read(TEXT).problems) == (VALUE, [])


def test_an_object_without_an_element_lends_its_properties_to_its_parent(load):
    size = {"xml": {"nodeType": "none"}, "properties": {"width": {"type": "integer"}}}
    view = load(components={"schemas": {"Box": {"properties": {"size": size}}}}).views.of(
        {"$ref": "#/components/schemas/Box"}
    )
    text = write_xml(view, {"size": {"width": 2}})
    assert text.endswith(b"<Box><width>2</width></Box>")
    assert read_xml(view, text) == {"size": {"width": 2}}


def test_layout_and_encoding_do_not_change_the_value(read):
    text = '<shelf xmlns="urn:a" id="4">\r\n <title>é</title>\r\n <full> 1 </full>\r\n <jars> </jars></shelf>'
    declared = '<?xml version="1.0" encoding="ISO-8859-1"?>' + text
    readings = [
        read(text.encode("utf-8-sig")),
        read(text.encode("utf-16")),
        read(declared.encode("latin-1")),
        read(text.encode("latin-1"), "application/xml; charset=latin-1"),
    ]
    assert [each.body for each in readings] == [{"id": 4, "label": "é", "full": True, "jars": []}] * 4


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("not even xml", "syntax error"),
        ("<shelf/>", "body.id: is required"),
        ('<shelf id="x"/>', 'body.id: "x" is not of type'),
        ('<shelf id="1"><title/><title/></shelf>', "body.label: "),
        ("<shelf><id>1</id></shelf>", "id does not stand in <shelf>"),
        ('<rack id="1"/>', "the root element is <rack>"),
        ('<shelf id="1"><jars><k>1</k></jars></shelf>', "<jars> holds <k>"),
        ('<!DOCTYPE shelf [<!ENTITY a "b">]><shelf id="1">&a;</shelf>', "declares an entity"),
        ('<!DOCTYPE shelf [<!ENTITY a SYSTEM "api.yaml">]><shelf id="1">&a;</shelf>', "declares an entity"),
        ('<?xml version="1.0" encoding="none"?><shelf/>', "unknown encoding"),
        pytest.param("<shelf>" * 5000 + "</shelf>" * 5000, "nested more than", id="deep"),
    ],
)
def test_what_is_wrong_is_named(read, text, problem):
    assert problem in str(read(text).problems[0])
