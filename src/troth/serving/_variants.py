"""Legal differences between servers that any mock can serve, beside its API's own variants."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from dataclasses import replace
from random import Random

from troth._errors import unknown_name
from troth.serving._http import framing, reshaping
from troth.serving._mock import Call, Middleware, Mock, Proceed, Variant
from troth.serving._replies import Event, Reply
from troth.serving._world import WorldOptions

GZIP, BASE_PATH, MIXED = "gzip", "base-path", "mixed"
GATEWAY = "/gateway/eu-1"

_USUAL_LAG, _STALL, _STALL_SHARE = 0.01, 0.25, 0.02


def offered(mock: Mock) -> dict[str, Variant]:
    """Every variant of a mock. The earlier ones wrap the later ones."""
    general = [
        Variant("slow-replies", "Requests, replies and frames are held up, unevenly.", _slowly),
        Variant(framing.CRLF, "A stream's lines end in CRLF.", framing.reframe),
        Variant(framing.COMMENTS, "A comment comes before each frame.", framing.reframe),
        Variant(framing.ODD, "Each stream is framed in some other legal way.", framing.reframe),
        Variant("reordered-keys", "Objects have their keys in another order.", reshaping.reordered()),
        Variant("extra-fields", "Objects whose schema is open have more fields.", reshaping.extended()),
        Variant("other-messages", "Free text is worded otherwise.", reshaping.reworded(mock.free_text)),
        Variant("other-timestamps", "Moments are spelled otherwise.", reshaping.redated(mock.timestamps)),
        Variant(GZIP, "Replies and streams are compressed for a client that accepts it."),
        Variant(BASE_PATH, f"The API is served under {GATEWAY}."),
        Variant(MIXED, "The seed picks about half of all the other variants."),
    ]
    return {variant.name: variant for variant in general} | mock.variants


def in_force(known: dict[str, Variant], conditions: WorldOptions) -> frozenset[str]:
    for name in sorted(conditions.variants - known.keys()):
        raise unknown_name("variant", name, known)
    if MIXED not in conditions.variants:
        return conditions.variants
    # Each name has a coin of its own, so that a new variant does not change what old seeds pick.
    picked = {name for name in known if Random(f"{conditions.seed} {name}").random() < 0.5}
    return (conditions.variants | picked) - {MIXED}


def middleware_of(known: dict[str, Variant], names: Iterable[str]) -> list[Middleware]:
    """Outermost first. Variants that share a middleware get it once."""
    chosen = (variant.middleware for name, variant in known.items() if name in names)
    return list(dict.fromkeys(filter(None, chosen)))


async def _slowly(call: Call, proceed: Proceed) -> Reply:
    chance = call.world.chance("lag", call.world.journal.total)
    # A lag on the way in lets a later request overtake this one.
    await asyncio.sleep(_lag(chance))
    call.now = call.world.clock.now()
    reply = await proceed(call)
    await asyncio.sleep(_lag(chance))
    return replace(reply, events=_lagging(reply.events, chance)) if reply.events else reply


async def _lagging(events: AsyncIterator[Event | bytes], chance: Random) -> AsyncIterator[Event | bytes]:
    async for event in events:
        await asyncio.sleep(_lag(chance) / 4)
        yield event


def _lag(chance: Random) -> float:
    return _STALL if chance.random() < _STALL_SHARE else min(chance.expovariate(1 / _USUAL_LAG), _STALL)
