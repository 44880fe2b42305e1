overlay: 1.0.0
info:
  title: Errata for the CosmoRealtime API
  version: 0.1.0
actions:
  # The WebSocket transport

  - target: $.paths
    description: >-
      The vendor's SDK opens a WebSocket session through these two routes, and the document has neither.
      The hosted service does not offer them, so a 404 from `ws_start` is legal.
    update:
      /api/v1/external/realtime/session/ws-start:
        post:
          operationId: ws_start
          x-troth-client-only: true
          tags: [external-realtime]
          security: [{ApiKeyAuth: []}]
          x-required-scopes: ["realtime:start"]
          requestBody:
            required: true
            content: {application/json: {schema: {$ref: "#/components/schemas/SessionConfig"}}}
          responses:
            "200":
              description: Where to connect, and the single-use credential to offer as a subprotocol.
              content: {application/json: {schema: {$ref: "#/components/schemas/WsStartResponse"}}}
            "401": &unauthenticated
              description: The credential was refused.
              content:
                application/json:
                  schema: {type: object, required: [detail], properties: {detail: {type: string}}}
            "422": &refused
              description: Refused.
              content: {application/json: {schema: {$ref: "#/components/schemas/ErrorEnvelope"}}}
      /api/v1/external/realtime/session/{session_id}/connect:
        get:
          operationId: connect_session
          x-troth-client-only: true
          tags: [external-realtime]
          security: []
          parameters:
            - {name: session_id, in: path, required: true, schema: {type: string, format: uuid}}
          responses:
            "101": {description: "A text frame is one JSON message, and a binary frame is mono 16-bit PCM."}
            "400": *refused
            "401": *unauthenticated
            "404": *refused
            "409": *refused
            "422": *refused
            "4XX": {description: A refused handshake may have any body.}
          x-troth-messages:
            server: {$ref: "#/components/schemas/ServerMessage"}
            client: {$ref: "#/components/schemas/ClientMessage"}

  - target: $.components.schemas
    description: The reply and the four frames that only the SDK knows.
    update:
      WsStartResponse:
        x-troth-client-only: true
        type: object
        required: [session_id, ws_url, ws_subprotocol]
        properties:
          session_id: {type: string}
          ws_url: {type: string}
          ws_subprotocol: {type: string, pattern: "^[!#$%&'*+.^_`|~0-9A-Za-z-]+$"}
      WsAudioFormat:
        x-troth-client-only: true
        type: object
        required: [type, input_sample_rate_hz, output_sample_rate_hz, num_channels]
        properties:
          type: {const: ws-audio-format}
          input_sample_rate_hz: {type: integer, minimum: 1}
          output_sample_rate_hz: {type: integer, minimum: 1}
          num_channels: {const: 1}
      RpcRequest:
        x-troth-client-only: true
        type: object
        required: [type, request_id, method, payload]
        properties:
          type: {const: rpc-request}
          request_id: {type: string}
          method: {type: string}
          payload: {type: string, contentMediaType: application/json}
      RpcCancel:
        x-troth-client-only: true
        type: object
        required: [type, request_id]
        properties:
          type: {const: rpc-cancel}
          request_id: {type: string}
      RpcResponse:
        x-troth-client-only: true
        type: object
        required: [type, request_id]
        properties:
          type: {const: rpc-response}
          request_id: {type: string}
          payload: {type: [string, "null"]}
          error: {}

  - target: $.components.schemas
    description: >-
      The document describes each live message but never says which side sends it. A server may add types
      and fields, which clients pass over. A client may send only what is listed.
    update:
      ServerMessage:
        type: object
        required: [type]
        properties: {type: {type: string}}
        allOf:
          - if: {properties: {type: {const: bot-llm-started}}}
            then: {$ref: "#/components/schemas/BotLlmStartedEvent"}
          - if: {properties: {type: {const: bot-llm-stopped}}}
            then: {$ref: "#/components/schemas/BotLlmStoppedEvent"}
          - if: {properties: {type: {const: bot-started-speaking}}}
            then: {$ref: "#/components/schemas/BotStartedSpeakingEvent"}
          - if: {properties: {type: {const: bot-stopped-speaking}}}
            then: {$ref: "#/components/schemas/BotStoppedSpeakingEvent"}
          - if: {properties: {type: {const: bot-tts-started}}}
            then: {$ref: "#/components/schemas/BotTtsStartedEvent"}
          - if: {properties: {type: {const: bot-tts-stopped}}}
            then: {$ref: "#/components/schemas/BotTtsStoppedEvent"}
          - if: {properties: {type: {const: delegation-created}}}
            then: {$ref: "#/components/schemas/DelegationCreatedEvent"}
          - if: {properties: {type: {const: error}}}
            then: {$ref: "#/components/schemas/ErrorEvent"}
          - if: {properties: {type: {const: model-text}}}
            then: {$ref: "#/components/schemas/ModelTextEvent"}
          - if: {properties: {type: {const: pong}}}
            then: {$ref: "#/components/schemas/PongEvent"}
          - if: {properties: {type: {const: ready}}}
            then: {$ref: "#/components/schemas/ReadyEvent"}
          - if: {properties: {type: {const: reconnecting}}}
            then: {$ref: "#/components/schemas/ReconnectingEvent"}
          - if: {properties: {type: {const: server-envelope-chunk}}}
            then: {$ref: "#/components/schemas/ServerEnvelope"}
          - if: {properties: {type: {const: session-ended}}}
            then: {$ref: "#/components/schemas/SessionEndedEvent"}
          - if: {properties: {type: {const: session-ending-soon}}}
            then: {$ref: "#/components/schemas/SessionEndingSoonEvent"}
          - if: {properties: {type: {const: cosmo.session-state}}}
            then: {$ref: "#/components/schemas/SessionStateWriteEvent"}
          - if: {properties: {type: {const: tool-call}}}
            then: {$ref: "#/components/schemas/ToolCallEvent"}
          - if: {properties: {type: {const: tool-dispatch-started}}}
            then: {$ref: "#/components/schemas/ToolDispatchStartedEvent"}
          - if: {properties: {type: {const: tool-invocation}}}
            then: {$ref: "#/components/schemas/ToolInvocationEvent"}
          - if: {properties: {type: {const: tool-result}}}
            then: {$ref: "#/components/schemas/ToolResultEvent"}
          - if: {properties: {type: {const: transcript}}}
            then: {$ref: "#/components/schemas/TranscriptDeltaEvent"}
          - if: {properties: {type: {const: turn-complete}}}
            then: {$ref: "#/components/schemas/TurnCompleteEvent"}
          - if: {properties: {type: {const: cosmo.usage}}}
            then: {$ref: "#/components/schemas/UsageEvent"}
          - if: {properties: {type: {const: user-speech-timeout}}}
            then: {$ref: "#/components/schemas/UserSpeechTimeoutEvent"}
          - if: {properties: {type: {const: user-started-speaking}}}
            then: {$ref: "#/components/schemas/UserStartedSpeakingEvent"}
          - if: {properties: {type: {const: user-stopped-speaking}}}
            then: {$ref: "#/components/schemas/UserStoppedSpeakingEvent"}
          - if: {properties: {type: {const: ws-audio-format}}}
            then: {$ref: "#/components/schemas/WsAudioFormat"}
          - if: {properties: {type: {const: rpc-request}}}
            then: {$ref: "#/components/schemas/RpcRequest"}
          - if: {properties: {type: {const: rpc-cancel}}}
            then: {$ref: "#/components/schemas/RpcCancel"}
      ClientMessage:
        oneOf:
          - $ref: "#/components/schemas/ClientActivityEnd"
          - $ref: "#/components/schemas/ClientBindInput"
          - $ref: "#/components/schemas/ClientConnectTimings"
          - $ref: "#/components/schemas/ClientContext"
          - $ref: "#/components/schemas/ClientEnd"
          - $ref: "#/components/schemas/ClientEnvelope"
          - $ref: "#/components/schemas/ClientImage"
          - $ref: "#/components/schemas/ClientMute"
          - $ref: "#/components/schemas/ClientPing"
          - $ref: "#/components/schemas/ClientText"
          - $ref: "#/components/schemas/DelegationAppend"
          - $ref: "#/components/schemas/ToolJobResult"
          - $ref: "#/components/schemas/SessionConfig"
          - $ref: "#/components/schemas/RpcResponse"

  # Statuses that the text or the SDK gives and no operation lists

  - target: $.paths.*.*.responses
    description: The error family `internal_error` needs a status, and any operation can meet it.
    update: {"500": *refused}

  - target: $.paths.*[?@['x-required-scopes'] || @['x-required-scopes-any-of'] || @['x-required-capability']].responses
    description: A good credential that lacks the scope or capability is refused.
    update: {"403": *refused}

  - target: $.paths.*[?@.parameters[0].in == 'path'].responses
    description: The session or token in the path may be unknown, deleted or another workspace's.
    update: {"404": *refused}

  - target: $.paths['/api/v1/external/auth/token'].post.responses
    description: The text gives 400 for a scope that a token may not hold.
    update: {"400": *refused}

  - target: $.paths['/api/v1/external/realtime/session/start','/api/v1/external/realtime/session/ws-start'].post.responses
    description: >-
      The text gives 503 for a provider that is not set up, and the SDK tells 400, 402, 404 and 429 apart.
      Many refusals of a start have no stated status, so any 4xx is legal.
    update: {"400": *refused, "402": *refused, "404": *refused, "429": *refused, "503": *refused, "4XX": *refused}

  - target: $.paths['/api/v1/external/realtime/session/{session_id}/dial'].post.responses
    description: >-
      The text gives 400 for a caller number and 409 for an ended session, and no status for the
      phone-calls switch or the weekly limit.
    update: {"400": *refused, "409": *refused, "4XX": *refused}

  - target: $.paths['/api/v1/external/sessions/import'].post.responses
    description: An API key is refused here, with no stated status.
    update: {"4XX": *refused}

  - target: $.components.schemas.ErrorBody.properties.type
    description: The text names exactly three families.
    update: {enum: [api_error, validation_error, internal_error]}

  # Values that the text allows and the schemas forbid

  - target: $.components.schemas.NoiseCancellation
    description: The older spellings, true and false, are still taken.
    update: {type: [string, boolean], enum: [true, false]}

  - target: $.components.schemas['AudioConfig','CosmoVadConfig','ResolvedAgent','VoiceConfig','WorkspaceInfo']
    description: &nullable The text gives null a meaning here, and the schema leaves it out.
    update: {type: [object, "null"]}

  - target: $.components.schemas['EndOfSpeechSensitivity','GrokReasoningEffort','OpenAILiveDelegation','OpenAILiveReasoningEffort','OpenAILiveServiceTier','OpenAILiveToolChoice','OpenAILiveVerbosity','SemanticEagerness','ThinkingLevel','TurnDetectionMode']
    description: *nullable
    update: {type: [string, "null"], enum: [null]}

  - target: $.components.schemas['EndCall','GeminiModel','GrokModel','InlineAgentConfig','OpenAILiveModel','OpenAIMiniModel','OpenAIModel','SessionStateWriteEvent','VerifyResponse','VoiceConfig'].properties[?@.type == 'string' && !@.const]
    description: *nullable
    update: {type: [string, "null"]}

  - target: $.components.schemas['GeminiModel','GrokModel','OpenAILiveModel','OpenAIModel','ReadyEvent','SessionTurn'].properties[?@.type == 'integer']
    description: *nullable
    update: {type: [integer, "null"]}

  - target: $.components.schemas['GeminiModel','GrokModel','ReconnectingEvent'].properties[?@.type == 'number']
    description: *nullable
    update: {type: [number, "null"]}

  - target: $.components.schemas['GeminiModel','OpenAILiveModel','SessionResponsiveness'].properties['include_thoughts','parallel_tool_calls','first_response_anchor_measured']
    description: *nullable
    update: {type: [boolean, "null"]}

  - target: $.components.schemas['CatalogAgentConfig','InlineAgentConfig'].properties.tools
    description: *nullable
    update: {type: [array, "null"]}

  - target: $.components.schemas
    description: *nullable
    update:
      CatalogAgentConfig: {properties: {inputs: {type: [object, "null"]}}}
      DelegationAppend: {properties: {delegation_id: {type: [string, "null"]}}}
      InlineAgentConfig: {properties: {model: {anyOf: [{type: "null"}]}}}

  # Rules that only the text states

  - target: $.components.schemas.InlineAgentConfig.properties.instructions
    description: The text caps instructions at 131,072 characters.
    update: {maxLength: 131072}

  - target: $.components.schemas['CatalogToolSpec','ServerToolSpec']
    description: One kind is not yet in use and the other no longer is. A start with either is refused.
    update: {not: {}}

  - target: $.components.schemas
    description: >-
      A client tool's arguments are an object, described with six keywords. The vendor's SDK sends six more
      (`anyOf`, `default` and four bounds), so those are legal too.
    update:
      ClientToolSpec:
        properties:
          parameters:
            $ref: "#/components/schemas/ToolSchema"
            required: [type]
            properties: {type: {const: object}}
      ToolSchema:
        type: object
        additionalProperties: false
        properties:
          type:
            anyOf:
              - &json-type {enum: [object, array, string, integer, number, boolean, "null"]}
              - {type: array, minItems: 1, items: *json-type}
          properties: {type: object, additionalProperties: {$ref: "#/components/schemas/ToolSchema"}}
          required: {type: array, items: {type: string}}
          items: {$ref: "#/components/schemas/ToolSchema"}
          enum: {type: array, minItems: 1}
          description: {type: string}
          anyOf: {type: array, minItems: 1, items: {$ref: "#/components/schemas/ToolSchema"}}
          default: {}
          minLength: {type: integer, minimum: 0}
          maxLength: {type: integer, minimum: 0}
          minimum: {type: number}
          maximum: {type: number}

  - target: $.components.schemas.Say
    description: A `say` action has exact words or a prompt, never both.
    update: {not: {type: object, required: [text, prompt]}}

  - target: $.components.schemas
    description: Each provider runs only some of the three turn detectors.
    update:
      GeminiModel: {properties: {turn_detection: {not: {const: semantic_vad}}}}
      OpenAIModel: {properties: {turn_detection: {not: {const: cosmo_vad}}}}
      GrokModel: {properties: {turn_detection: {not: {enum: [semantic_vad, cosmo_vad]}}}}

  - target: $.components.schemas.GeminiModel
    description: Once a detector is named, the other one's knobs are refused. With none named, all are taken.
    update:
      allOf:
        - if: {required: [turn_detection], properties: {turn_detection: {const: server_vad}}}
          then: {properties: {cosmo_vad: &unset {type: "null"}}}
        - if: {required: [turn_detection], properties: {turn_detection: {const: cosmo_vad}}}
          then:
            properties: {end_of_speech_sensitivity: *unset, silence_duration_ms: *unset, prefix_padding_ms: *unset}

  - target: $.components.schemas.OpenAIModel
    description: Eagerness goes with `semantic_vad` alone, and the two windows with the default detector alone.
    update:
      if: {required: [turn_detection], properties: {turn_detection: {const: semantic_vad}}}
      then: {properties: {silence_duration_ms: *unset, prefix_padding_ms: *unset}}
      else: {properties: {eagerness: *unset}}

  - target: $.components.schemas.InlineAgentConfig
    description: An agent that hands its work to the client or to Cosmo has no tools of its own.
    update:
      if:
        required: [model]
        properties:
          model: {type: object, required: [delegation], properties: {delegation: {enum: [client, cosmo]}}}
      then: {properties: {tools: {maxItems: 0}}}

  - target: $.components.schemas.DialBody.properties.phone_number
    description: The text asks for an E.164 number.
    update: {pattern: '^\+[1-9][0-9]{1,14}$'}
