"""Planning a debate, starting it and polling it.

Every check and every ledger entry comes before a handler's one wait, so concurrent calls cannot overdraw.
"""

from typing import NoReturn

from troth.serving import Call, Reply
from troth.spec import Json

from . import retrieval
from .account import CouncilAccount
from .catalogue import MODELS
from .council import Council, council_of
from .faults import (
    ALL_ROUNDS_USED,
    JOB_FAILS,
    JOB_FAILS_EARLY,
    JOB_SLOW,
    PLANNER_FAILS,
    PLANNER_PICKS_ADVERSARIAL,
)
from .form import config_of, embedded, question_of
from .job import JobOptions, Order, bill_of, new_job
from .planner import Plan, plan
from .quota import Bill
from .refusals import refusal
from .service import mock
from .stages import JobResult
from .uploads import file_names
from .variants import FAILED_JOB_REFUNDED, PAGE_ONLY, RESERVE_UPFRONT


@mock.operation("autoConfig")
async def auto_config(call: Call, account: CouncilAccount) -> Reply:
    named = [] if call.world.has_variant(PAGE_ONLY) else call.body.get("file_names", [])
    planned = _plan(call, account, question_of(call), named)
    require_rounds(call, account, planning_fee(account))
    if PLANNER_FAILS in call.faults:
        await _fail_planning(call, account)
    report = _report(account, planned)
    await call.world.clock.work_until(pay_for_planning(call, account))
    left = account.pool.remaining(call.world.clock.now())
    return Reply(200, _described(planned.config) | report | {"questions_remaining": left})


@mock.operation("startDebate")
async def start_debate(call: Call, account: CouncilAccount) -> Reply:
    question = question_of(call)
    files = file_names(call.body.get("files", []), account.settings.max_file_bytes)
    if "config" in call.body:
        config = config_of(call, account)
        order = _order(call, question, council_of(config), files)
        require_rounds(call, account, order.council.most_rounds)
        return Reply(200, _launch(call, account, order, call.now) | {"config_used": config})

    planned = _plan(call, account, question, list(files))
    order = _order(call, question, council_of(planned.config), files)
    require_rounds(call, account, order.council.most_rounds + planning_fee(account))
    if PLANNER_FAILS in call.faults:
        await _fail_planning(call, account)
    starts = pay_for_planning(call, account)
    started = _launch(call, account, order, starts) | {"auto_config": _report(account, planned)}
    await call.world.clock.work_until(starts)
    return Reply(200, started | {"config_used": planned.config})


@mock.operation("getJob")
def get_job(call: Call, account: CouncilAccount) -> Reply:
    job = account.jobs.get(call.path["job_id"])
    if job is None:
        raise refusal(404, "No such job.")
    return Reply(200, job.view(call.now) | _privacy(call, job.order))


def require_rounds(call: Call, account: CouncilAccount, needed: int) -> None:
    if needed > (left := account.pool.remaining(call.now)):
        raise refusal(403, f"Too few rounds: need {needed}, have {left}.")


def planning_fee(account: CouncilAccount) -> int:
    return 1 if account.is_advanced else 0


def pay_for_planning(call: Call, account: CouncilAccount, refunded: bool = False) -> float:
    """Returns the moment at which planning ends."""
    ends = call.now + call.world.takes(quick=0.05, real=2)
    if fee := planning_fee(account):
        account.pay(Bill(call.now, fee, ends, 0 if refunded else fee))
    return ends


def options_of(call: Call) -> JobOptions:
    result = JobResult.FAILS if JOB_FAILS in call.faults else JobResult.COMPLETES
    return JobOptions(
        result=JobResult.FAILS_EARLY if JOB_FAILS_EARLY in call.faults else result,
        slow=JOB_SLOW in call.faults,
        uses_all_rounds=ALL_ROUNDS_USED in call.faults,
        reserves_upfront=call.world.has_variant(RESERVE_UPFRONT),
        failure_is_free=call.world.has_variant(FAILED_JOB_REFUNDED),
    )


def _launch(call: Call, account: CouncilAccount, order: Order, starts: float) -> dict[str, Json]:
    options = options_of(call)
    job = new_job(call.world, order, options, starts)
    account.take_on(job, bill_of(job, options, call.now))
    return job.identity() | _privacy(call, order)


async def _fail_planning(call: Call, account: CouncilAccount) -> NoReturn:
    await call.world.clock.work_until(pay_for_planning(call, account, refunded=True))
    raise refusal(500, "The planner's model failed. No round was charged.")


def _plan(call: Call, account: CouncilAccount, question: str, files: list[str]) -> Plan:
    adversarial = PLANNER_PICKS_ADVERSARIAL in call.faults
    return plan(question, files, call.world.chance(question), account.is_advanced, adversarial)


def _order(call: Call, question: str, council: Council, files: tuple[str, ...]) -> Order:
    if call.world.has_variant(PAGE_ONLY):
        return Order(question, council, files)
    if "retrieval" not in call.body:
        return Order(question, council, files, call.body.get("private", False))
    summary = retrieval.summary(embedded(call, "retrieval", "Retrieval"), len(council.experts))
    return Order(question, council, files, private=True, retrieval=summary)


def _privacy(call: Call, order: Order) -> dict[str, Json]:
    if call.world.has_variant(PAGE_ONLY):
        return {}
    return {"private": order.private} | ({"retrieval": order.retrieval} if order.retrieval else {})


def _report(account: CouncilAccount, planned: Plan) -> dict[str, Json]:
    return {
        "mode_used": account.settings.autoconfig_mode,
        "rounds_charged": planning_fee(account),
        "observation": planned.observation,
    }


def _described(config: Json) -> dict[str, Json]:
    roles = [
        {
            "role_name": seat["role_name"],
            "role_preset": seat["role_preset"],
            "model_display_name": MODELS[seat["model"]].display_name,
            "role_description": seat.get("role_description"),
        }
        for seat in config["experts"]
    ]
    return {
        "config": config,
        "session_type": config["session_type"],
        "tier": config["tier"],
        "roles_summary": roles,
        "chairman_display_name": MODELS[config["chairman"]["model"]].display_name,
        "chairman_temperature": config["chairman"]["temperature"],
    }
