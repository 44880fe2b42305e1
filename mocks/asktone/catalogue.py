"""The models and their prices. The vendor publishes neither, so both are made up."""

from uuid import UUID

MODELS = {
    # The first two ids are those of the vendor's sample request.
    UUID("3f2c1a9e-6f0d-4a2f-b1c8-3f6a1f2f9d10"): "atlas-large",
    UUID("8a1b2c3d-4e5f-4a6b-8c9d-0e1f2a3b4c5d"): "birch-large",
    UUID("c47d90b2-15e8-4c63-9a7f-52d0e6b8a131"): "cedar-large",
    UUID("e9b05f74-a3c1-4d28-b6e4-7c19f08d2a56"): "dune-large",
}
# Each fallback has one of its own, so that a second hop could be told from the first.
FALLBACKS = {
    f"{family}-{size}": f"{family}-{smaller}"
    for family in ("atlas", "birch", "cedar", "dune")
    for size, smaller in (("large", "medium"), ("medium", "small"))
}

SYNTHESIS_PRICE = 1


def answer_price(prompt: str) -> int:
    return 2 + len(prompt) // 10_000
