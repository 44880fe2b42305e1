"""Auto-config, on its own and inside a debate."""

from collections.abc import Iterator

from troth.checking import Exchange, Finding, History, equal, expect, get_path, holds
from troth.patterns import SUCCESS, Statement, by_caller, restaged

from ..api import AUTO_CONFIG, DEBATE, ERRORS, QUOTA
from ..contract import contract, for_each
from ..steps import MODE, ROUNDS, SPEND, race_plans
from ..views.debates import PRICES, config_sent, files_sent, is_plain, plan_behind, plans
from ..views.ledger import quota


@contract.promise("standard-is-free", cites=[AUTO_CONFIG, QUOTA])
def standard_is_free(history: History) -> Iterator[Finding]:
    """A standard plan has two to five preset roles and costs nothing, so it needs no rounds."""
    for plan in plans(history):
        if plan.get("mode_used") == "standard" and isinstance(roles := plan.get("roles_summary"), list):
            presets = [get_path(role, "role_preset") for role in roles]
            fits = 2 <= len(roles) <= 5 and all(preset not in (None, "", "custom") for preset in presets)
            yield expect(plan, rounds_charged=0)
            yield holds(fits, "2 to 5 preset roles", presets, plan, field="roles_summary")
    for each, refusal in _refused_plans(history, "standard"):
        yield expect(refusal, SUCCESS, because=each.opening)


quota.adds_up("standard-is-free", "standard", beside=())


@contract.promise("advanced-costs-one", cites=[AUTO_CONFIG, QUOTA])
def advanced_costs_one(history: History) -> Iterator[Finding]:
    """An advanced plan takes one round, and gets 403 if there is none to take."""
    for plan in plans(history):
        if plan.get("mode_used") == "advanced":
            yield expect(plan, rounds_charged=1)
    for each, refusal in _refused_plans(history, "advanced"):
        yield expect(refusal, 403 if each.had() < 1 else SUCCESS, because=each.opening)


quota.adds_up("advanced-costs-one", "advanced", beside=["refusal"])
quota.never_overdrawn("advanced-costs-one", "advanced", spend=race_plans, needs=f"{SPEND} {ROUNDS} {MODE}")


@for_each(quota.statements, "advanced-refunded-on-failure", cites=[AUTO_CONFIG, ERRORS])
def advanced_refunded_on_failure(history: History, each: Statement) -> Iterator[Finding]:
    """The round for an advanced plan comes back if planning ends in 500."""
    if each.kinds == {"failed plan"} and each.before("autoconfig_mode") == "advanced":
        yield each.adds_up()


@contract.promise("mode-is-the-accounts", cites=AUTO_CONFIG)
def mode_is_the_accounts(history: History) -> Iterator[Finding]:
    """Planning uses the mode that the balance shows, and a request cannot choose another."""
    readings = by_caller(history.ok("getBalance") if history.complete else ())
    for exchange in history.ok("autoConfig", "startDebate"):
        path = "mode_used" if exchange.operation == "autoConfig" else "auto_config.mode_used"
        both = readings[exchange.caller].around(exchange) if exchange.caller else None
        if not (both and exchange.get(path)) or restaged(history, *both, "autoconfig_mode"):
            continue
        before, after = (each.get("autoconfig_mode") for each in both)
        if before and before == after:
            yield equal(path, exchange.get(path), before, exchange, *both)


@for_each(quota.statements, "quoted-balance-is-true", cites=[AUTO_CONFIG, QUOTA])
def quoted_balance_is_true(history: History, each: Statement) -> Iterator[Finding]:
    """The `questions_remaining` in a plan is what the balance shows straight afterwards."""
    if (plan := each.only("autoConfig")) and plan.ok:
        yield expect(plan, because=each.closing, questions_remaining=each.left())


@contract.promise("config-passes-through", cites=[AUTO_CONFIG, DEBATE])
def config_passes_through(history: History) -> Iterator[Finding]:
    """A plan's `config` starts a debate unchanged, and that debate is of the plan's `session_type`."""
    for exchange in history.decided("startDebate"):
        if not (plan := plan_behind(history, exchange)):
            continue
        if exchange.ok:
            yield expect(exchange, because=plan, session_type=plan.get("session_type"))
        elif exchange.status in (400, 422) and is_plain(history, exchange) and not files_sent(exchange):
            yield expect(exchange, SUCCESS, because=plan)


@contract.promise("auto-config-only-when-made", cites=DEBATE)
def auto_config_only_when_made(history: History) -> Iterator[Finding]:
    """A debate reports `auto_config` if and only if it came without a `config`, and pays what that says."""
    for exchange in history.ok("startDebate"):
        if not (exchange.valid and isinstance(exchange.sent, dict) and exchange.json):
            continue
        made, mode = exchange.get("auto_config"), str(exchange.get("auto_config.mode_used"))
        if config_sent(exchange):  # an empty one may count as none
            yield expect(exchange, auto_config=None)
        elif "config" not in exchange.sent:
            yield holds(made, "an auto_config", made, exchange, field="auto_config")
        if mode in PRICES:
            yield expect(exchange, auto_config__rounds_charged=PRICES[mode])


quota.adds_up("auto-config-only-when-made", "inline plan", "council", beside=())


def _refused_plans(history: History, mode: str) -> Iterator[tuple[Statement, Exchange]]:
    """Each plain request for a plan that was refused for want of rounds, with the readings around it."""
    for each in quota.statements(history):
        request = each.only("autoConfig") if each.before("autoconfig_mode") == mode else None
        if request and request.status in (402, 403) and is_plain(history, request):
            yield each, request
