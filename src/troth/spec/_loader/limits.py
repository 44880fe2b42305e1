"""How much of a document troth reads. `docs/documents.md` states these."""

from troth._errors import TrothError

MAX_BYTES = 64 * 2**20  # in all of its files together
MAX_FILES = 20_000
MAX_DEPTH = 128
MAX_REPEATED = 1_000_000  # values that YAML aliases, an overlay, or references that must be copied may add
MAX_COMBINED = 100_000  # schemas that apply to one value, by way of references and `allOf` and its like
MAX_STEPS, STEPS_PER_VALUE = 200_000, 8  # of one JSONPath, which gets more in a larger document
FETCH_SECONDS = 60

TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep"

_BYTES_PER_VALUE = 32


class LimitError(TrothError):
    """Ends the load, where any other trouble with a referenced file is only a flaw."""


def values_in(json: bytes) -> int:
    """About how many values a JSON text holds. A long string counts for what it costs."""
    return 1 + max(json.count(b",") + json.count(b"["), len(json) // _BYTES_PER_VALUE)
