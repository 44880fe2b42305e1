openapi: 3.1.0
info: {title: Kiln, version: "1"}
servers: [{url: /v1}]
security: [{bearer: []}, {query: []}]
paths:
  /firings:
    post:
      operationId: fire
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [name]
              properties:
                name: {type: string, minLength: 1}
                labels: {type: object, additionalProperties: {type: string}}
      responses:
        "201": {$ref: "#/components/responses/Firing"}
        "400": {$ref: "#/components/responses/Error"}
        "402": {$ref: "#/components/responses/Error"}
  /firings/{id}:
    parameters: [{$ref: "#/components/parameters/Id"}]
    get:
      operationId: look
      responses:
        "200": {$ref: "#/components/responses/Firing"}
        "404": {$ref: "#/components/responses/Error"}
        "429": {$ref: "#/components/responses/Error"}
  /firings/{id}/events:
    parameters: [{$ref: "#/components/parameters/Id"}]
    get:
      operationId: watch
      responses:
        "200":
          description: A frame for each state.
          content: {text/event-stream: {x-troth-frames: {firing: {$ref: "#/components/schemas/Firing"}}}}
        "404": {$ref: "#/components/responses/Error"}
  /talk:
    get:
      operationId: talk
      x-troth-messages:
        server: {type: object, required: [heard], properties: {heard: {type: string}, message: {type: string}}}
      responses: {"101": {description: A socket.}}
  /whoami:
    get:
      operationId: whoami
      security: [{}, {bearer: []}]
      responses:
        "200": {description: A name or null., content: {application/json: {schema: {type: object}}}}
components:
  securitySchemes:
    bearer: {type: http, scheme: bearer}
    query: {type: apiKey, in: query, name: api_key}
  parameters:
    Id: {name: id, in: path, required: true, schema: {type: string}}
  responses:
    Firing:
      description: The firing.
      content: {application/json: {schema: {$ref: "#/components/schemas/Firing"}}}
    Error:
      description: A refusal.
      content:
        application/json:
          schema: {type: object, required: [error], properties: {error: {type: string}, message: {type: string}}}
  schemas:
    Firing:
      type: object
      required: [id, state]
      properties:
        id: {type: string, format: uuid}
        name: {type: string}
        state: {enum: [loading, hot, cooling, cold]}
        created_at: {type: string, format: date-time}
        ticket: {type: string, format: uri}
        labels: {type: object, additionalProperties: {type: string}}
        shelf: {type: object, additionalProperties: false, properties: {row: {type: integer}}}
        cones: {type: array, items: {type: object, properties: {number: {type: integer}}}}
