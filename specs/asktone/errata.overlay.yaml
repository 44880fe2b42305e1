overlay: 1.0.0
info: {title: Errata for the Ask Tone API, version: "1"}
actions:
  - description: >-
      The stream is typed as one string. Tools that apply a stream's schema to each event would reject
      every good stream, and the frames' schemas below say more.
    target: $.paths['/synthesize'].post.responses['200'].content['text/event-stream'].schema
    remove: true

  - description: >-
      The six frames are given only as samples, under `x-sse-events`. These schemas are ours. They require
      each field that a sample shows, and allow any other.
    target: $.paths['/synthesize'].post.responses['200'].content['text/event-stream']
    update:
      x-troth-frames:
        response_chunk:
          type: object
          required: [type, modelId, delta]
          properties:
            type: {const: response_chunk}
            modelId: {type: string, format: uuid}
            delta: {type: string}
        response_complete:
          type: object
          required: [type, modelId]
          properties:
            type: {const: response_complete}
            modelId: {type: string, format: uuid}
        synthesis_start:
          type: object
          required: [type]
          properties:
            type: {const: synthesis_start}
        synthesis_chunk:
          type: object
          required: [type, delta]
          properties:
            type: {const: synthesis_chunk}
            delta: {type: string}
        error:
          type: object
          required: [type, code, message]
          properties:
            type: {const: error}
            code: {type: string, enum: [provider_error, internal]}
            message: {type: string}
        done:
          allOf:
            - $ref: "#/components/schemas/SynthesizeResponse"
            - type: object
              required: [type]
              properties:
                type: {const: done}
