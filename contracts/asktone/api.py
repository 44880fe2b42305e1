"""Places in the vendor's document."""

OPERATION = "#/paths/~1synthesize/post"
STATUSES = f"{OPERATION}/responses"
EVENTS = f"{OPERATION}/x-sse-events"
OVERVIEW = "#/info/description"
REQUEST = "#/components/schemas/SynthesizeRequest"
RESULT = "#/components/schemas/SynthesizeResponse/properties"
ERROR = "#/components/schemas/ApiError/properties/error/properties"
