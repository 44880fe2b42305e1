from collections import Counter

from troth.serving import Reply

from .seeds import defects


class Polls(Counter):
    """How often each job has been polled."""

    def count(self, call):
        self[call.path["job_id"]] += 1
        return self[call.path["job_id"]]


@defects.middleware("job-is-readable")
async def first_poll_misses(call, proceed):
    if call.operation_id == "getJob" and call.world.shared(Polls).count(call) == 1:
        return Reply(404, {"detail": "No such job."})
    return await proceed(call)


@defects.patch("stages-move-forward", "job.stages")
def stages_run_backwards(stages):
    return lambda *order: [*reversed(stages(*order)[:-1]), stages(*order)[-1]]


@defects.rewrite("stages-move-forward", "getJob")
def council_shows_an_adf_status(body, call):
    if body["status"] != "complete":
        body["status"] = "adf_waiting"


@defects.middleware("ocr-only-with-files")
async def one_file_at_most(call, proceed):
    if call.operation_id == "startDebate" and len(call.body.get("files", ())) > 1:
        return Reply(422, {"detail": "One file at most."})
    return await proceed(call)


@defects.rewrite("progress-in-range", "getJob")
def progress_overshoots(body, call):
    body["progress"] += 10


@defects.patch("job-ends-and-stays", "job.stages")
def job_stuck_in_its_last_stage(stages):
    return lambda *order: stages(*order)[:-1]


@defects.rewrite("job-ends-and-stays", "getJob")
def cost_grows_with_each_poll(body, call):
    if body["llm_cost"]:
        body["llm_cost"] += call.world.shared(Polls).count(call)


@defects.rewrite("complete-has-transcript", "getJob")
def reviews_left_out(body, call):
    body["stage2"] = None


@defects.rewrite("cost-only-when-complete", "getJob")
def cost_starts_at_zero(body, call):
    body["llm_cost"] = body["llm_cost"] or 0


@defects.rewrite("error-only-when-failed", "getJob")
def failure_gives_no_reason(body, call):
    body["error"] = None


@defects.rewrite("error-only-when-failed", "getJob")
def warning_left_in_error(body, call):
    body["error"] = body["error"] or "One model was retried."
