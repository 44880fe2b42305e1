"""The past of an account that has been in use."""

from .account import DAY, MumoAccount
from .script import FAILURE_CODES, Luck

_FINE = Luck()
_PAST = (
    ("Should we move billing to a separate service?", [_FINE, _FINE]),
    ("Is Kubernetes worth it for a team of five?", [_FINE]),
    ("Kafka or RabbitMQ for order events?", [Luck(last_model_error="stream_interrupted")]),
    ("How should we price the Enterprise plan?", [Luck(failure_code=FAILURE_CODES[0])]),
    ("How should we price the Enterprise plan?", [_FINE, _FINE, _FINE]),
    ("Do we need a native Android app?", [Luck(first_truncated=True)]),
    ("Should code review need two approvals?", [_FINE]),
    ("Is GraphQL a good fit for our public API?", [_FINE]),
    ("When should we hire a first designer?", [_FINE]),
)
_FOLLOW_UP = "What would change your mind?"
_BETWEEN_ROUNDS = 600


def add_past_work(account: MumoAccount, now: float) -> None:
    """More sessions than fit on a default page, one a day until yesterday."""
    for days, (prompt, lucks) in enumerate(_PAST, -len(_PAST)):
        session = account.open_session(account.curated)
        for index, luck in enumerate(lucks):
            start = now + days * DAY + index * _BETWEEN_ROUNDS
            account.commit(
                session, account.draft_round(session, start, _FOLLOW_UP if index else prompt, luck)
            )
