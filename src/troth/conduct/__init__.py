"""Whether a client behaves. The rules are promises like any other, but it is the client that makes them."""

from troth.conduct._hooks import Conduct, Deprecation, Ending, ends_at, seconds

__all__ = ["Conduct", "Deprecation", "Ending", "ends_at", "seconds"]
