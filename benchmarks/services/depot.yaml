openapi: 3.0.3
info:
  title: Depot API
  version: "2.3"
  description: |
    Depots, their stock, shipments and stock counts. Everything except carriers is private to the
    account that made it; other accounts get 404. Free text is trimmed. Unknown and read-only fields
    in a request body are ignored. A refused request changes nothing.
servers:
  - url: /
security:
  - apiKey: []
paths:
  /carriers:
    get:
      operationId: listCarriers
      summary: List carriers, which all accounts share
      parameters:
        - $ref: "#/components/parameters/page"
        - $ref: "#/components/parameters/perPage"
      responses:
        "200":
          description: A page of carriers
          content:
            application/json:
              schema: {$ref: "#/components/schemas/CarrierPage"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
  /carriers/{carrierId}:
    parameters:
      - $ref: "#/components/parameters/carrierId"
    get:
      operationId: getCarrier
      summary: Read a carrier, which all accounts share
      responses:
        "200":
          description: The carrier
          content:
            application/json:
              schema: {$ref: "#/components/schemas/CarrierEnvelope"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
  /depots:
    get:
      operationId: listDepots
      summary: List depots, newest first
      parameters:
        - $ref: "#/components/parameters/page"
        - $ref: "#/components/parameters/perPage"
      responses:
        "200":
          description: A page of depots
          content:
            application/json:
              schema: {$ref: "#/components/schemas/DepotPage"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
    post:
      operationId: createDepot
      summary: Open a depot
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Depot"}
            example: {name: Harbour Road, city: Leeds, capacity: 5000}
      responses:
        "201":
          description: The new depot
          content:
            application/json:
              schema: {$ref: "#/components/schemas/DepotEnvelope"}
          links:
            getDepot:
              operationId: getDepot
              parameters:
                depotId: $response.body#/data/id
            createItem:
              operationId: createItem
              parameters:
                depotId: $response.body#/data/id
            startCount:
              operationId: startCount
              parameters:
                depotId: $response.body#/data/id
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "409": {$ref: "#/components/responses/Conflict"}
        "422": {$ref: "#/components/responses/Invalid"}
  /depots/{depotId}:
    parameters:
      - $ref: "#/components/parameters/depotId"
    get:
      operationId: getDepot
      summary: Read a depot
      responses:
        "200":
          description: The depot
          content:
            application/json:
              schema: {$ref: "#/components/schemas/DepotEnvelope"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
    patch:
      operationId: updateDepot
      summary: Change the given fields of a depot
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/DepotPatch"}
            example: {capacity: 7500}
      responses:
        "200":
          description: The changed depot
          content:
            application/json:
              schema: {$ref: "#/components/schemas/DepotEnvelope"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "422": {$ref: "#/components/responses/Invalid"}
    delete:
      operationId: deleteDepot
      summary: Remove a depot with its items, shipments and counts
      responses:
        "204": {description: Removed}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
  /depots/{depotId}/items:
    parameters:
      - $ref: "#/components/parameters/depotId"
    get:
      operationId: listItems
      summary: List the stock of a depot
      parameters:
        - $ref: "#/components/parameters/page"
        - $ref: "#/components/parameters/perPage"
        - name: category
          in: query
          schema: {$ref: "#/components/schemas/Category"}
        - name: minQuantity
          in: query
          description: Only items with at least this quantity.
          schema: {type: integer, minimum: 0, maximum: 1000000}
        - name: sortBy
          in: query
          schema: {type: string, enum: [id, sku, quantity], default: id}
        - name: order
          in: query
          schema: {type: string, enum: [asc, desc], default: asc}
      responses:
        "200":
          description: A page of items
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ItemPage"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
    post:
      operationId: createItem
      summary: Stock a new item
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Item"}
            example: {sku: TEA-250, label: Loose tea, category: ambient, quantity: 40}
      responses:
        "201":
          description: The new item
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ItemEnvelope"}
          headers:
            ETag: {$ref: "#/components/headers/ETag"}
          links:
            getItem:
              operationId: getItem
              parameters:
                depotId: $request.path.depotId
                itemId: $response.body#/data/id
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "422": {$ref: "#/components/responses/Invalid"}
  /depots/{depotId}/items/{itemId}:
    parameters:
      - $ref: "#/components/parameters/depotId"
      - $ref: "#/components/parameters/itemId"
    get:
      operationId: getItem
      summary: Read an item
      responses:
        "200":
          description: The item
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ItemEnvelope"}
          headers:
            ETag: {$ref: "#/components/headers/ETag"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
    put:
      operationId: replaceItem
      summary: Replace an existing item
      parameters:
        - name: If-Match
          in: header
          description: Write only if the item still has this ETag.
          schema: {type: string}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Item"}
      responses:
        "200":
          description: The replaced item
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ItemEnvelope"}
          headers:
            ETag: {$ref: "#/components/headers/ETag"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "412": {$ref: "#/components/responses/PreconditionFailed"}
        "422": {$ref: "#/components/responses/Invalid"}
    delete:
      operationId: deleteItem
      summary: Remove an item
      responses:
        "204": {description: Removed}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
  /depots/{depotId}/shipments:
    parameters:
      - $ref: "#/components/parameters/depotId"
    get:
      operationId: listShipments
      summary: List the shipments of a depot, oldest first
      parameters:
        - $ref: "#/components/parameters/perPage"
        - name: cursor
          in: query
          description: The nextCursor of the previous page.
          schema: {type: string, pattern: "^s[0-9]{1,10}$"}
        - name: status
          in: query
          schema: {type: string, enum: [booked, cancelled]}
      responses:
        "200":
          description: A page of shipments
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ShipmentPage"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
    post:
      operationId: createShipment
      summary: Book a shipment
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Shipment"}
            example: {recipient: Corner Stores, carrierId: 1, parcels: 3}
      responses:
        "201":
          description: The new shipment
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ShipmentEnvelope"}
          links:
            getShipment:
              operationId: getShipment
              parameters:
                shipmentId: $response.body#/data/id
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "422": {$ref: "#/components/responses/Invalid"}
  /shipments/{shipmentId}:
    parameters:
      - $ref: "#/components/parameters/shipmentId"
    get:
      operationId: getShipment
      summary: Read a shipment
      responses:
        "200":
          description: The shipment
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ShipmentEnvelope"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
    delete:
      operationId: cancelShipment
      summary: Cancel a shipment
      description: The shipment stays readable and listed, with the status cancelled.
      responses:
        "200":
          description: The cancelled shipment
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ShipmentEnvelope"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
  /depots/{depotId}/counts:
    parameters:
      - $ref: "#/components/parameters/depotId"
    post:
      operationId: startCount
      summary: Start counting the stock that a depot holds now
      responses:
        "202":
          description: The count, which takes a second or two
          content:
            application/json:
              schema: {$ref: "#/components/schemas/CountEnvelope"}
          headers:
            Location:
              description: Where to poll.
              schema: {type: string}
          links:
            getCount:
              operationId: getCount
              parameters:
                countId: $response.body#/data/id
            getCountResult:
              operationId: getCountResult
              parameters:
                countId: $response.body#/data/id
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
  /counts/{countId}:
    parameters:
      - $ref: "#/components/parameters/countId"
    get:
      operationId: getCount
      summary: Poll a count
      responses:
        "200":
          description: The count
          content:
            application/json:
              schema: {$ref: "#/components/schemas/CountEnvelope"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
  /counts/{countId}/result:
    parameters:
      - $ref: "#/components/parameters/countId"
    get:
      operationId: getCountResult
      summary: Read the lines of a completed count
      description: Answers 409 until the count completes. The totals are those of the count.
      responses:
        "200":
          description: The result
          content:
            application/json:
              schema: {$ref: "#/components/schemas/CountResultEnvelope"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
components:
  securitySchemes:
    apiKey: {type: apiKey, in: header, name: X-Api-Key}
  parameters:
    carrierId:
      name: carrierId
      in: path
      required: true
      schema: {type: integer, minimum: 1}
    depotId:
      name: depotId
      in: path
      required: true
      schema: {type: integer, minimum: 1}
    itemId:
      name: itemId
      in: path
      required: true
      schema: {type: integer, minimum: 1}
    shipmentId:
      name: shipmentId
      in: path
      required: true
      schema: {type: integer, minimum: 1}
    countId:
      name: countId
      in: path
      required: true
      schema: {type: integer, minimum: 1}
    page:
      name: page
      in: query
      schema: {type: integer, minimum: 1, maximum: 2147483647, default: 1}
    perPage:
      name: perPage
      in: query
      schema: {type: integer, minimum: 1, maximum: 50, default: 20}
  headers:
    ETag:
      description: The revision of the item, in quotes.
      schema: {type: string}
  responses:
    BadRequest:
      description: The body is not a JSON object, or a query parameter is not valid
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    Unauthorized:
      description: The API key is missing or unknown
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    NotFound:
      description: There is no such record in this account
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    Conflict:
      description: A unique value is taken, or the record is in the wrong state
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    PreconditionFailed:
      description: If-Match is not the current ETag
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    Invalid:
      description: A field is missing or not valid
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
  schemas:
    Error:
      type: object
      required: [error]
      properties:
        error:
          type: object
          required: [code, message]
          properties:
            code: {type: string, example: NOT_FOUND}
            message: {type: string}
    Category:
      type: string
      enum: [ambient, chilled, frozen]
    Carrier:
      type: object
      required: [id, name]
      properties:
        id: {type: integer}
        name: {type: string}
    Depot:
      type: object
      required: [id, name, city, capacity, createdAt, updatedAt]
      properties:
        id: {type: integer, readOnly: true}
        name: {type: string, minLength: 1, maxLength: 80, pattern: '\S', description: Unique in the account.}
        city: {type: string, minLength: 1, maxLength: 80, pattern: '\S'}
        capacity: {type: integer, minimum: 0, maximum: 1000000, description: Pallet spaces.}
        createdAt: {type: string, format: date-time, readOnly: true}
        updatedAt: {type: string, format: date-time, readOnly: true}
    DepotPatch:
      type: object
      properties:
        name: {type: string, minLength: 1, maxLength: 80, pattern: '\S'}
        city: {type: string, minLength: 1, maxLength: 80, pattern: '\S'}
        capacity: {type: integer, minimum: 0, maximum: 1000000}
    Item:
      type: object
      required: [id, depotId, sku, label, category, quantity, revision, createdAt, updatedAt]
      properties:
        id: {type: integer, readOnly: true}
        depotId: {type: integer, readOnly: true}
        sku:
          type: string
          pattern: "^[A-Za-z0-9-]{1,24}$"
          description: Unique in the depot; stored in upper case.
        label: {type: string, minLength: 1, maxLength: 120, pattern: '\S'}
        category: {$ref: "#/components/schemas/Category"}
        quantity: {type: integer, minimum: 0, maximum: 1000000}
        revision: {type: integer, readOnly: true, description: Rises with every write.}
        createdAt: {type: string, format: date-time, readOnly: true}
        updatedAt: {type: string, format: date-time, readOnly: true}
    Shipment:
      type: object
      required: [id, depotId, recipient, carrierId, parcels, status, createdAt, updatedAt]
      properties:
        id: {type: integer, readOnly: true}
        depotId: {type: integer, readOnly: true}
        recipient: {type: string, minLength: 1, maxLength: 120, pattern: '\S'}
        carrierId: {type: integer, enum: [1, 2, 3]}
        parcels: {type: integer, minimum: 1, maximum: 99}
        status: {type: string, enum: [booked, cancelled], readOnly: true}
        createdAt: {type: string, format: date-time, readOnly: true}
        updatedAt: {type: string, format: date-time, readOnly: true}
    Count:
      type: object
      required: [id, depotId, status, lineCount, totalUnits, createdAt]
      properties:
        id: {type: integer}
        depotId: {type: integer}
        status:
          type: string
          enum: [pending, running, completed]
          description: Moves forward only, in this order.
        lineCount: {type: integer, nullable: true, description: Null until completed.}
        totalUnits: {type: integer, nullable: true, description: Null until completed.}
        createdAt: {type: string, format: date-time}
    CountResult:
      type: object
      required: [countId, lineCount, totalUnits, lines]
      properties:
        countId: {type: integer}
        lineCount: {type: integer}
        totalUnits: {type: integer}
        lines:
          type: array
          items:
            type: object
            required: [itemId, sku, quantity]
            properties:
              itemId: {type: integer}
              sku: {type: string}
              quantity: {type: integer}
    PageMeta:
      type: object
      required: [page, perPage, totalCount]
      properties:
        page: {type: integer}
        perPage: {type: integer}
        totalCount: {type: integer}
    CursorMeta:
      type: object
      required: [nextCursor]
      properties:
        nextCursor: {type: string, nullable: true, description: Null on the last page.}
    CarrierEnvelope:
      type: object
      required: [data]
      properties:
        data: {$ref: "#/components/schemas/Carrier"}
    DepotEnvelope:
      type: object
      required: [data]
      properties:
        data: {$ref: "#/components/schemas/Depot"}
    ItemEnvelope:
      type: object
      required: [data]
      properties:
        data: {$ref: "#/components/schemas/Item"}
    ShipmentEnvelope:
      type: object
      required: [data]
      properties:
        data: {$ref: "#/components/schemas/Shipment"}
    CountEnvelope:
      type: object
      required: [data]
      properties:
        data: {$ref: "#/components/schemas/Count"}
    CountResultEnvelope:
      type: object
      required: [data]
      properties:
        data: {$ref: "#/components/schemas/CountResult"}
    CarrierPage:
      type: object
      required: [data, meta]
      properties:
        data:
          type: array
          items: {$ref: "#/components/schemas/Carrier"}
        meta: {$ref: "#/components/schemas/PageMeta"}
    DepotPage:
      type: object
      required: [data, meta]
      properties:
        data:
          type: array
          items: {$ref: "#/components/schemas/Depot"}
        meta: {$ref: "#/components/schemas/PageMeta"}
    ItemPage:
      type: object
      required: [data, meta]
      properties:
        data:
          type: array
          items: {$ref: "#/components/schemas/Item"}
        meta: {$ref: "#/components/schemas/PageMeta"}
    ShipmentPage:
      type: object
      required: [data, meta]
      properties:
        data:
          type: array
          items: {$ref: "#/components/schemas/Shipment"}
        meta: {$ref: "#/components/schemas/CursorMeta"}
