"""Journeys through states that must be staged, or that only a throwaway deployment should be put in."""

from troth.checking import Run

from ..contract import contract
from ..steps import (
    COUNT,
    MODE,
    QUESTION,
    ROUNDS,
    SPEND,
    adversarial,
    balance,
    council_config,
    debate,
    finish,
    plan,
    settle,
    start,
)
from .basics import ask_for_the_other_mode

FEW_ROUNDS = 12  # an account with no more can be emptied by debating


@contract.scenario(proves="free-tier", needs="accounts keys")
def sign_up(run: Run) -> None:
    balance(run, run.add_account()[1])


@contract.scenario(
    proves="advanced-costs-one mode-is-the-accounts quoted-balance-is-true auto-config-only-*",
    needs=f"{COUNT} {ROUNDS} {MODE}",
)
def plan_in_advanced_mode(run: Run) -> None:
    run.stage(autoconfig_mode="advanced", questions_remaining=10)
    ask_for_the_other_mode(run)
    settle(run, "key", run.send(debate(run)))
    run.stage(questions_remaining=1)
    for _ in range(2):
        balance(run)
        run.call("autoConfig", {"content": QUESTION})
    balance(run)


@contract.scenario(
    proves="advanced-refunded-on-failure error-is-detail", needs=f"{COUNT} {MODE} fault:planner-fails"
)
def lose_the_planner(run: Run) -> None:
    run.stage(autoconfig_mode="advanced")
    balance(run)
    settle(run, "key", run.call("autoConfig", {"content": QUESTION}, fault="planner-fails"))
    settle(run, "key", run.send(debate(run, fault="planner-fails")))


@contract.scenario(proves="config-passes-through", needs=f"{SPEND} fault:planner-picks-adversarial")
def debate_an_adversarial_plan(run: Run) -> None:
    finish(run, start(run, plan(run, fault="planner-picks-adversarial").get("config")), every=0.5)


@contract.scenario(proves="adversarial-precheck", needs=COUNT)
def ask_for_one_round_too_many(run: Run) -> None:
    config = council_config(run)
    settle(run, "key", run.send(debate(run, adversarial(config, balance(run) + 1))))


@contract.scenario(proves="adversarial-*", needs=f"{COUNT} {ROUNDS}")
def have_just_enough_rounds(run: Run) -> None:
    config = adversarial(council_config(run), 3)
    for fault in (None, "all-rounds-used") if run.can("fault:all-rounds-used") else (None,):
        run.stage(questions_remaining=3)
        balance(run)
        settle(run, "key", run.send(debate(run, config, fault=fault)))


@contract.scenario(
    proves="empty-quota-refused adversarial-precheck standard-is-free refusals-and-*", needs=COUNT
)
def use_the_last_rounds(run: Run) -> None:
    key = "other" if run.can("key:other") and not run.can(ROUNDS) else "key"
    if balance(run, key) > FEW_ROUNDS:
        run.need(ROUNDS)
    config = council_config(run, key)

    def councils(count: int) -> None:
        settle(run, key, *run.together(*[debate(run, config, key=key)] * count))

    if run.can(ROUNDS):
        run.stage(questions_remaining=1)
        balance(run)
        councils(1)
        run.stage(questions_remaining=2)
    if (spare := balance(run, key) - 2) > 0:
        councils(spare)
    settle(run, key, run.send(debate(run, adversarial(config, 3), key=key)))
    councils(4)
    councils(1)
    run.call("autoConfig", {"content": QUESTION}, key=key)
    balance(run, key)
