from support.seeding import Defects

defects = Defects("mycouncil")


def take(call, rounds, name="test"):
    """Take rounds from an account behind the mock's back, or give them."""
    pool = call.world.accounts[name].pool
    pool.set_remaining(call.now, pool.remaining(call.now) - rounds)


def anyones(call):
    """The job that a call names, and its account, whoever is calling."""
    for account in call.world.accounts.values():
        named = account.jobs | account.conversations
        if job := next((named[each] for each in call.path.values() if each in named), None):
            return job, account
    return None, None
