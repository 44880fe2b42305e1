"""One module for each topic of the report. Importing it registers its promises."""

from . import access, conversations, jobs, member_keys, planning, quota, teams  # noqa: F401
