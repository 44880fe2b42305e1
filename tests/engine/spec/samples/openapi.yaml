openapi: 3.2.0
info: {title: Café, version: "1"}
servers: [{url: "https://{host}/{base}", variables: {host: {default: a.test}, base: {default: v1, enum: [v1, v2]}}}]
security: [{key: []}, {basic: [], token: [read]}]
paths:
  /pets/{id}/{tags}.{kind}:
    parameters:
      - {name: id, in: path, required: true, style: matrix, explode: true, schema: {$ref: "#/components/schemas/Pet"}}
      - {name: tags, in: path, required: true, style: label, schema: &numbers {type: array, items: {type: number}}}
      - $ref: "#/components/parameters/Kind"
    post:
      operationId: save
      parameters:
        - {name: a, in: query, style: deepObject, schema: {$ref: "#/components/schemas/Pet"}}
        - {name: b, in: query, style: pipeDelimited, schema: *numbers, example: [1]}
        - {name: c, in: query, schema: {type: object, additionalProperties: {type: [integer, boolean]}}}
        - {name: d, in: query, content: {application/json: {schema: *numbers}}}
        - {name: X-A, in: header, explode: true, schema: {type: [object, array, integer]}}
        - {name: a, in: cookie, explode: false, schema: {$ref: "#/components/schemas/Pet"}}
      requestBody:
        required: true
        content:
          application/json: &pet
            schema: {$ref: "#/components/schemas/Pet"}
            examples: {one: {$ref: "#/components/examples/Rex"}}
          application/x-www-form-urlencoded:
            <<: *pet
            encoding: {friend: {style: form, explode: true}, tags: {contentType: application/json}}
          multipart/form-data: *pet
          application/x-ndjson: {itemSchema: {$ref: "#/components/schemas/Pet"}}
          text/*: {schema: {type: integer}}
      responses:
        200: {$ref: "#/components/responses/Pet"}
        4XX: {description: "", content: {text/event-stream: {itemSchema: {required: [data]}}}}
      callbacks: {done: {"{$url}": {$ref: "#/components/pathItems/Search"}}}
  /search: {$ref: "#/components/pathItems/Search"}
components:
  pathItems:
    Search:
      additionalOperations:
        FIND:
          parameters: [{name: q, in: querystring, content: {application/x-www-form-urlencoded: *pet}}]
  parameters:
    Kind: {name: kind, in: path, required: true, schema: {enum: [json, 7]}}
  examples:
    Rex: {dataValue: {name: Rex}}
  responses:
    Pet:
      description: |
        One pet.
      headers: {X-A: {required: true, schema: *numbers}}
      content: {application/json: *pet}
      links: {again: {operationId: save, parameters: {id: $response.body#/id}}}
  securitySchemes:
    key: {type: apiKey, in: query, name: key}
    basic: {type: http, scheme: basic}
    token: {type: oauth2, flows: {}}
  schemas:
    Pet:
      type: object
      required: [id, name]
      additionalProperties: {type: [string, array], items: {maxLength: 3}}
      properties:
        id: {type: integer, readOnly: true, minimum: 0, exclusiveMinimum: true}
        name: {type: string, pattern: "^[A-Z]", nullable: true, example: Rex}
        born: {type: string, format: date, default: 2024-01-01}
        photo: {type: string, format: binary}
        tags: *numbers
        friend:
          oneOf: [{$ref: "#/components/schemas/Pet"}, {$ref: "#nobody"}]
          discriminator: {propertyName: name, mapping: {Rex: "#/components/schemas/Pet"}}
    Nobody: {$anchor: nobody, not: {required: [name]}, dependencies: {a: [b]}, items: [{const: 1}]}
