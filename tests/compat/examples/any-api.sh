mkdir -p specs/jobs
cat > specs/jobs/openapi.yaml <<'END_OF_FILE'
# specs/jobs/openapi.yaml
openapi: 3.1.0
info: {title: Jobs, version: "1"}
paths:
  /jobs:
    post:
      operationId: createJob
      requestBody:
        content:
          application/json:
            schema: {type: object, required: [prompt], properties: {prompt: {type: string}}}
      responses:
        "202": {$ref: "#/components/responses/Job"}
  /jobs/{id}:
    get:
      parameters: [{name: id, in: path, required: true, schema: {type: string}}]
      responses:
        "200": {$ref: "#/components/responses/Job"}
components:
  responses:
    Job:
      description: A job.
      content:
        application/json:
          schema:
            type: object
            properties:
              id: {type: string}
              prompt: {type: string}
              status: {enum: [queued, running, done, failed]}
END_OF_FILE
mkdir -p .
cat > skip-running.yaml <<'END_OF_FILE'
# skip-running.yaml
overlay: 1.0.0
info: {title: Corrections, version: "1"}
actions:
  - description: Jobs are never seen running.
    target: $.paths['/jobs'].post
    update:
      x-troth-lifecycle: {field: status, waiting: queued, succeeded: done, failed: failed}
END_OF_FILE
troth list specs/jobs/openapi.yaml --overlay skip-running.yaml | grep 'queued > done'

