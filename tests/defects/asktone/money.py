from troth.serving import Ledger

from .seeds import defects, outcome


@outcome("failed-work-refunded")
def estimate_kept(outcome, call):
    return {"cost": outcome.estimate}


@defects.patch("charge-is-authoritative", "account.Ledger.refund")
def refund_reported_and_not_paid(original):
    return lambda *_: None


@defects.middleware("charge-is-authoritative")
async def concurrent_debit_lost(call, proceed):
    ledger, clock = call.world.accounts["test"].ledger, call.world.clock
    read = ledger.balance(clock.now(), "subscription")
    reply = await proceed(call)
    if reply.status == 200 and not reply.events and read > 1000:
        ledger.set(clock.now(), "subscription", read - reply.body["creditsCharged"])
    return reply


@defects.patch("spend-order", "account.Ledger")
def top_ups_spent_first(original):
    return lambda subscription, topup: Ledger(topup=topup, subscription=subscription)


@defects.middleware("spend-order")
async def promotional_credits_admit_a_call(call, proceed):
    account = call.world.accounts["test"]
    if not account.ledger.balance(call.now):
        account.ledger.set(call.now, "topup", account.settings.promotional_credits)
    return await proceed(call)


@defects.patch("spend-order", "account.Ledger.balance")
def top_ups_do_not_admit_a_call(balance):
    return lambda ledger, now, bucket="subscription": balance(ledger, now, bucket)


@defects.rewrite("insufficient-credits", status=402)
def options_sorted(body, call):
    body["error"]["options"].sort()


@defects.middleware("insufficient-credits")
async def empty_account_served(call, proceed):
    ledger, clock = call.world.accounts["test"].ledger, call.world.clock
    if not ledger.balance(clock.now()):
        ledger.set(call.now, "topup", 100)
    return await proceed(call)


def charging_for(status):
    async def charged(call, proceed):
        reply = await proceed(call)
        for account in call.world.accounts.values() if reply.status == status else ():
            if account.ledger.balance(now := call.world.clock.now()):
                account.ledger.charge(now, 1)
        return reply

    charged.__name__ = f"a_{status}_costs_a_credit"
    return charged


for status in (400, 402, 429):
    defects.middleware("refusals-are-free")(charging_for(status))
