"""How much of a document troth reads. `docs/documents.md` states these."""

MOST_BYTES = 64 * 2**20  # in all of its files together
MOST_FILES = 20_000
MOST_DEPTH = 128
MOST_REPEATED = 1_000_000  # values that YAML aliases, or references that must be copied, may add
FETCH_SECONDS = 60

TOO_DEEP = f"nested more than {MOST_DEPTH} levels deep"
