"""One module for each topic of the report. Importing it registers its promises."""

from . import access, acks, artifacts, catalogue, conditional_polling, errors, idempotency  # noqa: F401

# isort: split
from . import lifecycle, listing, panels, progress, refunds, requests, rounds, sharing, waiting, wallet  # noqa: F401
