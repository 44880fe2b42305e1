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
                  keys:
                    type: object
                    description: The world's credentials by role, such as `key` and `other`.
                    additionalProperties: {type: string}
        "400": {$ref: "#/components/responses/Refused"}
  /worlds/{id}:
    delete:
      operationId: deleteWorld
      summary: Drop a world. Part `worlds`.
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
  /journal:
    get:
      operationId: getJournal
      summary: The latest requests and replies, oldest first, without credentials. Part `journal`.
      parameters:
        - {name: after, in: query, description: Only entries with a higher number., schema: {type: integer}}
        - {name: last, in: query, description: At most this many of the newest., schema: {type: integer, minimum: 0}}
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
      parameters: [{name: number, in: path, required: true, schema: {type: integer}}]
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
        world: {type: object, description: "A mock's seed, pace, variants, base path and keys, for people."}
    Entry:
      type: object
      required: [number, method, path, status]
      properties:
        number: {type: integer}
        started: {type: string, format: date-time}
        ended: {type: [string, "null"], format: date-time, description: Null while the reply is being sent.}
        method: {type: string}
        path: {type: string}
        status: {type: [integer, "null"], description: Null if the client got no reply.}
    Account:
      type: object
      required: [settings]
      properties:
        name: {type: string}
        settings: {type: object}
        resources: {type: array, items: {type: object, required: [kind, id, state]}}
