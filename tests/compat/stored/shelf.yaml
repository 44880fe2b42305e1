openapi: 3.1.0
info: {title: Shelf, version: "1"}
security: [{key: []}]
paths:
  /books:
    get:
      operationId: listBooks
      responses:
        "200":
          description: All books.
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Book"}}}}
        "401": {description: No key.}
    post:
      operationId: addBook
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [title], properties: {title: {type: string, maxLength: 20}}}
      responses:
        "201": {$ref: "#/components/responses/Book"}
        "400": {description: Not a book.}
        "401": {description: No key.}
  /books/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: string}}]
    get:
      operationId: getBook
      responses:
        "200": {$ref: "#/components/responses/Book"}
        "401": {description: No key.}
        "404": {description: No such book.}
    delete:
      operationId: removeBook
      responses:
        "204": {description: Removed.}
        "401": {description: No key.}
        "404": {description: No such book.}
components:
  securitySchemes:
    key: {type: http, scheme: bearer}
  responses:
    Book:
      description: A book.
      content: {application/json: {schema: {$ref: "#/components/schemas/Book"}}}
  schemas:
    Book:
      type: object
      required: [id, title]
      properties: {id: {type: string}, title: {type: string}}
