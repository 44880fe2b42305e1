"""The one way out: every request of a check is allowed, paid for, sent and recorded here."""
