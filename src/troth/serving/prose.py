"""Text that reads like an answer to a prompt, and is the same for the same source of chance."""

import itertools
import re
from functools import lru_cache
from random import Random

__all__ = ["fragments", "sentences", "terms", "topic"]

_OPENINGS = (
    "On “{topic}”, I would start with the simplest option that can be undone.",
    "The short answer to “{topic}” is that it depends on what a mistake would cost you.",
    "For “{topic}”, the evidence favours a small trial over a long debate.",
    "I read “{topic}” as a question about trade-offs more than about tools.",
    "My view on “{topic}” is a cautious yes, with conditions.",
    "Before you settle “{topic}”, decide how you would know that you were wrong.",
)
_POINTS = (
    "The case for {term} is strongest where the team already knows it well.",
    "The main risk with {term} is a cost that shows only after the first year.",
    "Most of the benefit of {term} can be had with a fraction of the effort.",
    "Claims about {term} are best tested on your own workload.",
    "People tend to underrate how hard {term} is to reverse.",
    "What looks like a problem with {term} is often a problem of ownership.",
    "A plan for {term} needs one number that everybody agrees to watch.",
    "The assumptions behind {term} should be written down before work begins.",
)
_CLOSINGS = (
    "Run a two-week pilot, and decide on the results.",
    "Pick the option that is cheapest to leave, and review it next quarter.",
    "Name an owner, set a date, and keep the first step small.",
    "If the figures are close, keep what you have.",
)
_FILLER = re.compile(
    "about|after|could|does|explain|from|have|into|name|please|should|tell|than|that|their|there|these"
    "|this|what|when|where|which|while|will|with|would|your",
    re.IGNORECASE,
)
_MAX_READ = 2000  # characters of a prompt: the rest adds nothing but time


def topic(prompt: str, most_words: int = 12) -> str:
    """The prompt's opening words, on one line."""
    return " ".join(prompt[:_MAX_READ].split()[:most_words])[:120].rstrip(".?!:;, ") or "this"


def terms(prompt: str) -> list[str]:
    """The words that the prompt seems to be about."""
    return list(_terms(prompt[:_MAX_READ]))


@lru_cache(maxsize=256)  # each model of a panel answers the same prompt
def _terms(prompt: str) -> tuple[str, ...]:
    words = re.findall(r"[^\W\d_][\w+#-]{3,29}", prompt)
    telling = list(dict.fromkeys(word for word in words if not _FILLER.fullmatch(word)))
    names = [word for word in telling if not word.islower() and not prompt.startswith(word)]
    return tuple(names or sorted(telling, key=len, reverse=True))[:4] or ("this",)


def sentences(prompt: str, chance: Random, points: int = 3) -> list[str]:
    """An opening, up to eight points and a closing. Join them with spaces."""
    about = terms(prompt)
    middle = [point.format(term=chance.choice(about)) for point in chance.sample(_POINTS, points)]
    return [chance.choice(_OPENINGS).format(topic=topic(prompt)), *middle, chance.choice(_CLOSINGS)]


def fragments(text: str, chance: Random, count: int = 6) -> list[str]:
    """Cut text into about `count` uneven pieces that join back into it."""
    inner = range(1, len(text))
    cuts = [0, *sorted(chance.sample(inner, min(count - 1, len(inner)))), len(text)]
    return [text[start:end] for start, end in itertools.pairwise(cuts)]
