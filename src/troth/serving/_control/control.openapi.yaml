openapi: 3.1.0
info:
  title: troth control API
  version: "1"
  description: >-
    Steers a mock. It is also the staging hook: serve any part of it beside a deployment, list those parts
    in `supports`, and `troth check --control` stages the states that ordinary traffic cannot reach.
    Each world has a control API of its own, under that world's path.
servers:
  - url: /_troth
paths:
  /:
    get:
      operationId: describe
      summary: What this hook supports. The one operation that every hook must have.
      responses:
        "200":
          description: The description. A mock gives a browser its page instead.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Description"}}
            text/html: {}
  /openapi.json:
    get:
      operationId: getDocument
      summary: This document.
      responses:
        "200": {description: The document., content: {application/json: {schema: {type: object}}}}
  /usage:
    get:
      operationId: getUsage
      summary: How to call a mock, for its page. It has the base URL, where a key goes, an example and the operations.
      responses:
        "200": {description: The usage., content: {application/json: {schema: {type: object}}}}
  /overview:
    get:
      operationId: getOverview
      summary: A mock's clock, queued faults, stubs, newest records and accounts, for its page. Secrets are hidden.
      responses:
        "200":
          description: The overview.
          content:
            application/json:
              schema:
                type: object
                required: [instance]
                properties:
                  instance: {type: string, description: "Changes with each restart, reload and reset."}
  /worlds:
    post:
      operationId: createWorld
      summary: Make a world that shares nothing with any other. Part `worlds`.
      description: What the request leaves out is as in this world.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                seed: {type: integer}
                pace: {enum: [instant, quick, real]}
                frozen: {type: boolean}
                variants: {type: array, items: {type: string}}
                strict: {type: boolean, description: Refuse the departures that a mock otherwise lets pass.}
                data: {$ref: "#/components/schemas/Records"}
                webhook_url: {type: string, description: Where the document's webhooks go.}
                callback_origins:
                  type: array
                  description: Origins beside loopback to which callbacks and webhooks may go.
                  items: {type: string}
                port:
                  type: integer
                  minimum: 0
                  maximum: 65535
                  description: Serve the world at the root of this port too. 0 takes any free one.
      responses:
        "201":
          description: The new world.
          content:
            application/json:
              schema:
                type: object
                required: [id, path, keys]
                properties:
                  id: {type: string}
                  path:
                    type: string
                    description: Goes after the deployment's URL, and before `/_troth`, to reach this world.
                  url: {type: string, description: "A mock's URL for this world, on its own port if it has one."}
                  keys:
                    type: object
                    description: The world's credentials by role, such as `key` and `other`.
                    additionalProperties: {type: string}
        "400": {$ref: "#/components/responses/Refused"}
  /worlds/{id}:
    delete:
      operationId: deleteWorld
      summary: Drop a world, and close its own port. Part `worlds`.
      parameters: [{name: id, in: path, required: true, schema: {type: string}}]
      responses:
        "204": {description: It is gone.}
  /reset:
    post:
      operationId: reset
      summary: Put this world back as it started. Part `reset`.
      responses:
        "204": {description: Done.}
  /clock:
    get:
      operationId: getClock
      summary: Read the clock. Part `clock`.
      responses:
        "200": {$ref: "#/components/responses/Clock"}
    post:
      operationId: advanceClock
      summary: Move the clock forward. Part `clock`.
      description: A mock answers once it has sent the callbacks and webhooks that fell due.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [seconds]
              additionalProperties: false
              properties: {seconds: {type: number, minimum: 0}}
      responses:
        "200": {$ref: "#/components/responses/Clock"}
        "400": {$ref: "#/components/responses/Refused"}
  /accounts:
    get:
      operationId: listAccounts
      summary: Every account, with the newest of what it holds.
      responses:
        "200":
          description: The accounts.
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Account"}}}}
    post:
      operationId: createAccount
      summary: Open a funded account. Part `keys`.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [name]
              additionalProperties: false
              properties:
                name: {type: string, pattern: "^[A-Za-z0-9_-]{1,64}$"}
                settings: {type: object}
      responses:
        "201": {$ref: "#/components/responses/Key"}
        "400": {$ref: "#/components/responses/Refused"}
  /accounts/{name}:
    parameters: [{$ref: "#/components/parameters/Account"}]
    get:
      operationId: getAccount
      summary: An account's settings as they are now, balances included. Part `accounts`.
      responses:
        "200": {$ref: "#/components/responses/Account"}
        "400": {$ref: "#/components/responses/Refused"}
    patch:
      operationId: stageAccount
      summary: Change some of an account's settings. Part `accounts`.
      requestBody:
        required: true
        content: {application/json: {schema: {type: object}}}
      responses:
        "200": {$ref: "#/components/responses/Account"}
        "400": {$ref: "#/components/responses/Refused"}
  /accounts/{name}/keys:
    parameters: [{$ref: "#/components/parameters/Account"}]
    post:
      operationId: createKey
      summary: Issue one more key for an account, or one that is already revoked. Part `keys`.
      requestBody:
        content:
          application/json:
            schema: {type: object, additionalProperties: false, properties: {revoked: {type: boolean}}}
      responses:
        "201": {$ref: "#/components/responses/Key"}
        "400": {$ref: "#/components/responses/Refused"}
  /faults:
    get:
      operationId: listFaults
      summary: The faults on offer, and those that wait for a request.
      responses:
        "200": {$ref: "#/components/responses/Faults"}
    post:
      operationId: queueFault
      summary: Apply a fault to the next requests that it fits, for clients that cannot add a header.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [name]
              additionalProperties: false
              properties:
                name: {type: string}
                operation: {type: string}
                times: {type: integer, minimum: 1, default: 1}
      responses:
        "200": {$ref: "#/components/responses/Faults"}
        "400": {$ref: "#/components/responses/Refused"}
    delete:
      operationId: clearFaults
      summary: Drop the queued faults.
      responses:
        "204": {description: Done.}
  /stubs:
    get:
      operationId: listStubs
      summary: A mock's stubs, oldest first.
      responses:
        "200":
          description: The stubs.
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Stub"}}}}
    post:
      operationId: addStub
      summary: Dictate an operation's reply. The stub is checked against the API's document.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [operation]
              additionalProperties: false
              properties:
                operation: {type: string, description: "Its id, or its method and path, such as `GET /pets/{id}`."}
                status:
                  type: integer
                  minimum: 200
                  maximum: 599
                  description: An error status with no body gets the API's own error shape.
                json: {description: "The body, as JSON."}
                body: {type: string, description: "The body, as text."}
                merge: {type: object, description: Fields to lay over the real reply.}
                headers: {type: object, additionalProperties: {type: [string, number, boolean]}}
                when:
                  type: object
                  description: Places such as `path.id`, `query.limit`, `header.x-tenant` or `body.name`, each with its value.
                skip: {type: integer, minimum: 0, description: Let this many matching requests pass first.}
                times: {type: integer, minimum: 1, description: Answer at most this many.}
                valid: {type: boolean, default: true, description: False allows a reply that breaks the document.}
      responses:
        "201":
          description: The stub.
          content: {application/json: {schema: {$ref: "#/components/schemas/Stub"}}}
        "400": {$ref: "#/components/responses/Refused"}
    delete:
      operationId: clearStubs
      summary: Remove all stubs.
      responses:
        "204": {description: Done.}
  /stubs/{id}:
    delete:
      operationId: deleteStub
      summary: Remove one stub.
      parameters: [{name: id, in: path, required: true, schema: {type: integer}}]
      responses:
        "204": {description: It is gone.}
        "400": {$ref: "#/components/responses/Refused"}
  /records:
    get:
      operationId: getRecords
      summary: What an inferred mock stores, in the form that `PUT` and `troth mock --data` take.
      responses:
        "200": {$ref: "#/components/responses/Records"}
    put:
      operationId: putRecords
      summary: Replace the records of the named collections, and leave the others alone.
      description: The reply has the records as stored, with what they lacked filled in.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Records"}}}
      responses:
        "200": {$ref: "#/components/responses/Records"}
        "400": {$ref: "#/components/responses/Refused"}
  /webhooks:
    post:
      operationId: sendWebhook
      summary: Send one of the webhooks in the API's document now.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [name]
              additionalProperties: false
              properties:
                name: {type: string}
                json: {description: "Its body. Without this, one is made up."}
                url: {type: string, description: "Without this, it goes to the world's webhook URL."}
      responses:
        "200":
          description: Its entry in the journal, with the receiver's reply.
          content: {application/json: {schema: {$ref: "#/components/schemas/Entry"}}}
        "400": {$ref: "#/components/responses/Refused"}
  /journal:
    get:
      operationId: getJournal
      summary: The latest requests and replies, oldest first, without credentials. Part `journal`.
      parameters:
        - {name: after, in: query, description: Only entries with a higher number., schema: {type: integer}}
        - {name: last, in: query, description: At most this many of the newest., schema: {type: integer, minimum: 0}}
        - {name: operation, in: query, description: "Only those of one operation, callback or webhook.", schema: {type: string}}
        - name: search
          in: query
          description: Only those that have each of these words in their method, target, status, operation, account or notes.
          schema: {type: string}
        - {name: brief, in: query, description: Leave out headers and bodies., schema: {type: boolean}}
      responses:
        "200":
          description: The entries.
          content:
            application/json:
              schema:
                type: object
                required: [total, entries]
                properties:
                  total: {type: integer}
                  entries: {type: array, items: {$ref: "#/components/schemas/Entry"}}
        "400": {$ref: "#/components/responses/Refused"}
  /journal.har:
    get:
      operationId: getRecording
      summary: A mock's journal as a HAR file, for `troth audit --judge client`. A staging hook need not serve it.
      responses:
        "200":
          description: The recording, with aliases in place of credentials.
          content: {application/json: {schema: {type: object, required: [log]}}}
  /journal/{number}:
    get:
      operationId: getEntry
      summary: One request and its reply.
      parameters:
        - {name: number, in: path, required: true, schema: {type: integer}}
        - {name: whole, in: query, description: Do not shorten long bodies and messages., schema: {type: boolean}}
      responses:
        "200":
          description: The entry.
          content: {application/json: {schema: {$ref: "#/components/schemas/Entry"}}}
        "400": {$ref: "#/components/responses/Refused"}
        "404": {$ref: "#/components/responses/Refused"}
components:
  parameters:
    Account:
      name: name
      in: path
      required: true
      description: A check calls the account of its key `test`, and that of its second key `other`.
      schema: {type: string}
  responses:
    Refused:
      description: What was wrong.
      content:
        application/json: {schema: {type: object, required: [error], properties: {error: {type: string}}}}
    Clock:
      description: The time.
      content:
        application/json:
          schema: {type: object, properties: {now: {type: string, format: date-time}, frozen: {type: boolean}}}
    Account:
      description: The account.
      content: {application/json: {schema: {$ref: "#/components/schemas/Account"}}}
    Key:
      description: The key.
      content:
        application/json: {schema: {type: object, required: [key], properties: {key: {type: string}}}}
    Records:
      description: The records.
      content: {application/json: {schema: {$ref: "#/components/schemas/Records"}}}
    Faults:
      description: The faults.
      content:
        application/json:
          schema: {type: object, properties: {offered: {type: array}, queued: {type: array}}}
  schemas:
    Description:
      type: object
      required: [supports]
      properties:
        api: {type: string}
        supports:
          type: array
          description: Part `faults` means that the deployment obeys the header `X-Troth-Fault`.
          items: {enum: [worlds, reset, clock, accounts, keys, faults, journal]}
        operations: {type: array, items: {type: string}}
        faults: {type: array, items: {type: string}, description: The faults that can be had.}
        settings: {type: array, items: {type: string}, description: The account settings that can be staged.}
        values:
          type: object
          description: What a check would otherwise be told by `--set`.
          additionalProperties: {type: string}
        world: {type: object, description: "A mock's seed, pace, variants, base path, keys and OAuth2 paths, for people."}
    Entry:
      type: object
      required: [number, method, path, status]
      properties:
        number: {type: integer}
        started: {type: string, format: date-time}
        ended: {type: [string, "null"], format: date-time, description: Null while the reply is being sent.}
        method: {type: string}
        path: {type: string}
        target: {type: string, description: "The path and the query as they were sent, with credentials masked."}
        refusal: {type: string, description: "Why a mock refused the request, in troth's words."}
        shortened: {type: array, items: {enum: [request_body, body, messages]}, description: The parts that lack their middle.}
        status: {type: [integer, "null"], description: Null if the client got no reply.}
        operation: {type: [string, "null"], description: Or the name of a callback or webhook.}
        stub: {type: [integer, "null"], description: The id of the stub that answered.}
        near_misses: {type: array, items: {type: string}, description: Why other stubs did not.}
        replayed: {type: boolean, description: Whether the reply came from a recording.}
        tolerated: {type: array, items: {type: string}, description: Departures from the document that were let pass.}
        sent_to: {type: [string, "null"], description: "For a callback or webhook, the receiver's origin."}
        failure: {type: string, description: Why a callback or webhook has no reply.}
    Stub:
      type: object
      description: With the fields that it was added with.
      required: [id, operation, matched, answered]
      properties:
        id: {type: integer}
        operation: {type: string}
        matched: {type: integer, description: How many requests met its `when`.}
        answered: {type: integer, description: How many got its reply.}
    Records:
      type: object
      required: [collections]
      additionalProperties: false
      properties:
        format: {type: integer}
        collections:
          type: object
          description: By path, such as `/pets` or `/owners/7/pets`.
          additionalProperties: {type: array}
    Account:
      type: object
      required: [settings]
      properties:
        name: {type: string}
        settings: {type: object}
        resources: {type: array, items: {type: object, required: [kind, id, state]}}
