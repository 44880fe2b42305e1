"""The other legal readings of the document."""

from troth.serving import Mock

REPLAY_200 = "replay-200"
CREATE_RESHAPED = "create-replay-reshaped"
KEY_PER_SESSION = "key-per-session"
ANONYMOUS_WALLET = "anonymous-wallet"
PROMPT_AS_AUTHORED = "prompt-as-authored"
FILTER_EXACT = "streaming-filter-exact"
OLDEST_FIRST = "oldest-first"
BAD_QUERY_IGNORED = "bad-query-ignored"
LIVED_IN = "lived-in"


def offer(mock: Mock) -> None:
    mock.variant(REPLAY_200, "A replayed append answers 200.")
    mock.variant(CREATE_RESHAPED, "A replayed create tells of a refund too.")
    mock.variant(KEY_PER_SESSION, "Each session has idempotency keys of its own.")
    mock.variant(ANONYMOUS_WALLET, "Without a key, the wallet answers with zeros.")
    mock.variant(PROMPT_AS_AUTHORED, "A prompt reads back untrimmed.")
    mock.variant(FILTER_EXACT, "`status=streaming` leaves out processing sessions.")
    mock.variant(OLDEST_FIRST, "Sessions are listed oldest first.")
    mock.variant(BAD_QUERY_IGNORED, "Bad values in the list's query are ignored.")
    mock.variant(LIVED_IN, "Both accounts start with ended sessions and a part-spent wallet.")
