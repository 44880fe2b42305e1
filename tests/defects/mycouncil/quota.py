from .seeds import defects, take


def billing(promise):
    """`def defect(bill, council)` returns the fields of a debate's bill that it gets wrong."""

    def register(defect):
        def wrap(bill_of):
            def wrong(job, options, now):
                bill = bill_of(job, options, now)
                return bill._replace(**(defect(bill, job.order.council) or {}))

            return wrong

        wrap.__name__ = defect.__name__
        return defects.patch(promise, "debates.bill_of")(wrap)

    return register


def checking(promise):
    """`def defect(needed)` returns the rounds that the balance is checked for in their place."""

    def register(defect):
        def wrap(require):
            return lambda call, account, needed: require(call, account, defect(needed))

        wrap.__name__ = defect.__name__
        return defects.patch(promise, "debates.require_rounds")(wrap)

    return register


@defects.patch("free-tier", "service.FREE_ROUNDS")
def five_free_rounds(original):
    return 5


@defects.middleware("refusals-and-reads-are-free")
async def charged_before_validation(call, proceed):
    reply = await proceed(call)
    take(call, reply.status == 422)
    return reply


@defects.middleware("refusals-and-reads-are-free")
async def export_costs_a_round(call, proceed):
    reply = await proceed(call)
    take(call, (call.operation_id, reply.status) == ("exportPdf", 200))
    return reply


@billing("council-costs-one")
def council_charged_again_at_its_end(bill, council):
    return {"final": bill.final + 1}


@billing("council-costs-one")
def council_charged_only_at_its_end(bill, council):
    return {"starts": bill.ends + 2, "ends": bill.ends + 2}


@checking("empty-quota-refused")
def empty_quota_admitted(needed):
    return needed - 1


@checking("empty-quota-refused")
def last_round_unusable(needed):
    return needed and needed + 1


@defects.patch("empty-quota-refused", "debates.bill_of")
def round_taken_after_the_reply(bill_of):
    return lambda job, options, now: bill_of(job, options, now + 0.9)._replace(ends=now + 2)


@checking("adversarial-precheck")
def one_round_is_enough(needed):
    return min(needed, 1)


@checking("adversarial-precheck")
def exact_balance_turned_away(needed):
    return needed + (needed > 1)


@billing("adversarial-settles")
def first_round_charged_twice(bill, council):
    return council.session_type == 2 and {"final": council.most_rounds + 1}


@billing("adversarial-settles")
def all_rounds_given_back(bill, council):
    return council.session_type == 2 and {"final": 0}


@defects.middleware("standard-is-free")
async def standard_plan_charged_unsaid(call, proceed):
    take(call, call.operation_id == "autoConfig")
    return await proceed(call)


@checking("standard-is-free")
def standard_plan_needs_a_round(needed):
    return max(needed, 1)


@defects.rewrite("standard-is-free", "autoConfig")
def council_of_one(body, call):
    del body["roles_summary"][1:]


@defects.patch("advanced-costs-one", "debates.pay_for_planning")
def advanced_plan_never_paid(pay):
    return lambda call, account, refunded=False: pay(call, account, True)


@checking("advanced-costs-one")
def advanced_plan_on_credit(needed):
    return needed - 1


@defects.patch("advanced-refunded-on-failure", "debates.pay_for_planning")
def failed_plan_kept(pay):
    return lambda call, account, refunded=False: pay(call, account)


@defects.rewrite("mode-is-the-accounts", "autoConfig")
def request_chooses_the_mode(body, call):
    body["mode_used"] = call.body.get("mode", body["mode_used"])


@defects.rewrite("quoted-balance-is-true", "autoConfig")
def balance_quoted_before_the_charge(body, call):
    body["questions_remaining"] += body["rounds_charged"]


@defects.rewrite("config-passes-through", "autoConfig")
def plan_spells_the_type_as_text(body, call):
    body["config"]["session_type"] = "council"


@defects.rewrite("config-passes-through", "startDebate")
def every_debate_is_a_council(body, call):
    body["session_type"] = 1


@defects.rewrite("auto-config-only-when-made", "startDebate")
def auto_config_always_there(body, call):
    body.setdefault("auto_config", {"mode_used": "standard", "rounds_charged": 0, "observation": ""})


@defects.rewrite("auto-config-only-when-made", "startDebate")
def auto_config_never_there(body, call):
    body.pop("auto_config", None)


@defects.middleware("auto-config-only-when-made")
async def inline_plan_charged_unsaid(call, proceed):
    reply = await proceed(call)
    take(call, reply.status == 200 and call.operation_id == "startDebate" and "config" not in call.body)
    return reply
