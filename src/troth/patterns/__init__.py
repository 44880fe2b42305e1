"""The promises that many APIs make, each written once, and the parts to write others with.

A pattern adds ordinary promises to a contract, under ids that you give. It brings the scenarios that put them
to the test, and it keeps the rules on overlapping requests, partial recordings, shared accounts and faults.
"""

from troth.patterns._access import Access
from troth.patterns._balance import Balance, Movement, Statement, total
from troth.patterns._callbacks import Callbacks
from troth.patterns._census import Census, Commit, Count
from troth.patterns._conditions import Setting, restaged, server_time, setting
from troth.patterns._contents import Contents
from troth.patterns._dialogue import Dialogue, Event
from troth.patterns._duplicates import Duplicates
from troth.patterns._errors import Errors
from troth.patterns._etags import ETags
from troth.patterns._idempotency import Attempt, Idempotency, Reuse
from troth.patterns._jobs import Jobs
from troth.patterns._keys import Keys
from troth.patterns._lifecycle import Lifecycle
from troth.patterns._observations import (
    FILLED,
    PRESENT,
    Observation,
    Rule,
    at_least,
    between,
    id_text,
    other_than,
)
from troth.patterns._order import NEVER, Series, by_caller, changes, firsts, grouped, peaks, repeats, series
from troth.patterns._paging import Listing, Page, Scan
from troth.patterns._pattern import Pattern, schema
from troth.patterns._queries import Filter, Order, Queries
from troth.patterns._rates import RateLimit, wait_fits
from troth.patterns._records import Endpoint, Records
from troth.patterns._resource import Resource
from troth.patterns._streams import Stream, events_of, joined
from troth.patterns._tenancy import Tenancy
from troth.patterns._traffic import accounts, key_of, pass_time, poll, succeeded, try_every_way, varied
from troth.patterns._validation import Validation
from troth.patterns._witnesses import SUCCESS, breach, breach_if, expect_refusal, only_breach, witness_if
from troth.patterns._writes import Writes

__all__ = [
    "FILLED",
    "NEVER",
    "PRESENT",
    "SUCCESS",
    "Access",
    "Attempt",
    "Balance",
    "Callbacks",
    "Census",
    "Commit",
    "Contents",
    "Count",
    "Dialogue",
    "Duplicates",
    "ETags",
    "Endpoint",
    "Errors",
    "Event",
    "Filter",
    "Idempotency",
    "Jobs",
    "Keys",
    "Lifecycle",
    "Listing",
    "Movement",
    "Observation",
    "Order",
    "Page",
    "Pattern",
    "Queries",
    "RateLimit",
    "Records",
    "Resource",
    "Reuse",
    "Rule",
    "Scan",
    "Series",
    "Setting",
    "Statement",
    "Stream",
    "Tenancy",
    "Validation",
    "Writes",
    "accounts",
    "at_least",
    "between",
    "breach",
    "breach_if",
    "by_caller",
    "changes",
    "events_of",
    "expect_refusal",
    "firsts",
    "grouped",
    "id_text",
    "joined",
    "key_of",
    "only_breach",
    "other_than",
    "pass_time",
    "peaks",
    "poll",
    "repeats",
    "restaged",
    "schema",
    "series",
    "server_time",
    "setting",
    "succeeded",
    "total",
    "try_every_way",
    "varied",
    "wait_fits",
    "witness_if",
]
