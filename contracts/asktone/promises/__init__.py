"""One module for each topic of the report. Importing it registers its promises."""

from . import errors, failures, money, rate_limit, results, stream  # noqa: F401
