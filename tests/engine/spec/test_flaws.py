import pytest

from troth.spec import Flaw, example_flaws

FLAWED = """\
openapi: 3.0.3
paths:
  /broken:
    get: []
  /pets/{id}:
    get:
      operationId: read
      parameters:
        - {name: pet, in: path}
        - {name: limit}
        - $ref: "#/components/parameters/Lost"
      security: [lost: [], key: []]
      responses:
        ok: {}
        200:
          content:
            application/json:
              schema: {type: object, required: true, properties: {a: {pattern: "("}}}
              example: 5
        404: {$ref: lost.yaml}
  /pets/{name}:
    get: {operationId: read, parameters: [{name: name, in: path}]}
  toys:
    get: {summary: a, summary: b}
components:
  securitySchemes: {key: {type: apiKey, in: header, name: Key}}
  schemas:
    Loop: {$ref: "#/components/schemas/Loop"}
    Unquoted:
      $ref: #/components/schemas/Loop
"""


def test_each_flaw_has_its_line_and_the_rest_is_served(load):
    spec = load(FLAWED)
    assert [(flaw.line, flaw.message.split(", ")[0].split(": /")[0]) for flaw in spec.flaws] == [
        (4, "must be an object"),
        (6, "the path variable 'id' is not declared; any text fits"),
        (9, "the path has no variable 'pet'"),
        (10, "a parameter needs a `name`"),
        (11, "the reference '#/components/parameters/Lost' is not followed: there is nothing at that place"),
        (12, "the security scheme 'lost' is not defined"),
        (14, "is not a status"),
        (18, '"(" is not a usable regular expression'),
        (18, "true is not a list of property names"),
        (20, "the reference 'lost.yaml' is not followed"),
        (22, "GET /pets/{id} has the same URLs"),
        (22, "the operationId 'read' is taken"),
        (23, "a path must begin with /"),
        (24, "the key is repeated; the last is used"),
        (28, "the reference '#/components/schemas/Loop' leads only to more references"),
        (30, "the reference None is not followed: it must be text"),
    ]
    assert list(spec.operations) == ["read", "GET /pets/{name}", "GET /toys"]
    read = spec.operation("read")
    assert ([each.name for each in read.parameters], list(read.responses)) == (["id"], ["200", "404"])
    assert [[scheme.name for scheme in schemes] for schemes in read.security] == [["key"]]


def test_a_wrong_example_is_reported_where_it_stands(load, flaws):
    assert flaws(example_flaws(load(FLAWED))) == [
        "api.yaml:19: #/paths/~1pets~1{id}/get/responses/200/content/application~1json/example: "
        'the example breaks its schema: value: 5 is not of type "object"'
    ]


def test_a_flaw_in_json_has_its_line_too(load, flaws):
    assert flaws(load(info={"title": "\N{DOG}"}, servers={}).flaws) == [
        "api.yaml:6: #/servers: must be a list, so it is ignored"
    ]


def test_a_flaw_cannot_drive_the_terminal():
    assert str(Flaw("a", 1, "#/\x1b[2J", "b\nc")) == r"a:1: #/\x1b[2J: b\nc"


@pytest.mark.parametrize("lost", [{"pattern": "("}, {"$ref": "#/lost"}, {"$recursiveRef": "#"}, 7])
def test_a_lost_keyword_never_makes_a_valid_value_invalid(load, lost):
    reference = {"$ref": "#/components/schemas/Lost"}
    schemas = {"Lost": lost, "A": {"oneOf": [reference, {"const": "a"}], "not": reference, "type": "string"}}
    spec = load(components={"schemas": schemas})
    assert len(spec.flaws) == 1
    assert [len(spec.schemas.problems("#/components/schemas/A", value)) for value in ("a", 1)] == [0, 1]
