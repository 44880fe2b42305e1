overlay: 1.0.0
info:
  title: Errata for the mumo REST API
  version: 1.0.0
actions:
  - target: $.paths['/api/sessions'].get.parameters[?@.name == 'limit' || @.name == 'offset'].schema['minimum', 'maximum']
    description: The text has the server clamp `limit` and `offset`, so a value out of range is a valid request.
    remove: true

  - target: $.paths['/api/sessions'].get.responses
    description: >-
      The list's query has types and enums, yet no status is listed for breaking them.
      A server may refuse such a query, as it does a bad path parameter, or ignore the bad value.
    update:
      "400":
        description: ""
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Error" }

  - target: $.components.schemas['CreateDeliberationRequest', 'AppendRoundRequest'].properties.prompt
    description: A prompt is trimmed before its length is tested, so white space alone is refused.
    update:
      pattern: '\S'

  - target: $.components.schemas.CreateDeliberationRequest.properties
    description: The text refuses these two retired fields, which the schema lets in as unknown keys.
    update:
      moderator_model: { not: {} }
      recap_session: { not: {} }

  - target: $.components.schemas.AppendRoundRequest.properties
    description: The text refuses a change of consent on an append, which the schema lets in as an unknown key.
    update:
      improvement_consent: { not: {} }

  - target: $.components.schemas.ReplayAck
    description: The text gives a reshaped replay all the fields of an ack, and the schema lists only four of them.
    update:
      required: [idempotency_key, client_request_id, poll_after_ms, progress_url, progress_version]
      properties:
        idempotency_key: { type: [string, "null"] }
        client_request_id: { type: [string, "null"] }
        poll_after_ms: { type: integer }
        progress_url: { type: string }
        progress_version: { type: integer }
        disclosure: { type: [string, "null"] }

  - target: $.paths['/api/deliberation'].post.responses['202'].content['application/json'].schema['$ref']
    description: Makes room for the next action.
    remove: true

  - target: $.paths['/api/deliberation'].post.responses['202'].content['application/json'].schema
    description: >-
      Only an append lists the reshaped replay, but its definition covers any replay of a refunded round.
      A replayed create may take either shape.
    update:
      oneOf:
        - $ref: "#/components/schemas/Ack"
        - $ref: "#/components/schemas/ReplayAck"

  - target: $.paths['/api/deliberation'].post.responses['201']
    description: Only the `wait` shim answers 201, and the text promises these three headers on the shim's replies.
    update:
      headers:
        Deprecation: { required: true, schema: { type: string } }
        Sunset: { required: true, schema: { type: string } }
        Link: { required: true, schema: { type: string } }

  - target: $.paths['/api/sessions/{id}/progress'].get.responses['200', '304'].headers['ETag', 'Cache-Control']
    description: The text promises both headers on each poll, and the schema leaves them optional.
    update:
      required: true

  - target: $.paths['/api/credit'].get
    description: >-
      The text gives a caller with no account a wallet of zeros, and also lists 401 for a missing key.
      Both are legal, so the key is optional here. A bad key is still refused.
    update:
      security:
        - {}
        - bearerAuth: []
