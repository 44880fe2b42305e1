"""Sharing and exporting a conversation."""

from troth.serving import Call, Reply

from .account import CouncilAccount
from .exports import as_page, as_pdf, as_text
from .job import Job
from .refusals import refusal
from .service import mock


class Links(dict[str, Job]):
    """A world's public conversations, by the id in their link."""


@mock.operation("shareConversation")
def share(call: Call, account: CouncilAccount) -> Reply:
    job = own_conversation(call, account)
    if job.order.private:
        raise refusal(403, "A private debate cannot have a public link.")
    job.share_id = job.share_id or call.world.hex(16)
    call.world.shared(Links)[job.share_id] = job
    return Reply(200, {"share_url": f"{call.base_url}/s/{job.share_id}", "is_public": True})


@mock.operation("unshareConversation")
def unshare(call: Call, account: CouncilAccount) -> Reply:
    job = own_conversation(call, account)
    if job.share_id:
        del call.world.shared(Links)[job.share_id]
        job.share_id = None
    return Reply(200)


@mock.page("GET", "/s/{share_id}")
def public_page(call: Call, _: None) -> Reply:
    job = call.world.shared(Links).get(call.path["share_id"])
    if job is None:
        raise refusal(404, "Nothing is shared under this link.")
    return Reply(200, as_page(as_text(job, call.now)), media_type="text/html; charset=utf-8")


@mock.operation("exportPdf")
def export_pdf(call: Call, account: CouncilAccount) -> Reply:
    job = own_conversation(call, account)
    pdf = job.final_pdf or as_pdf(as_text(job, call.now))
    if call.now >= job.timeline.end:
        job.final_pdf = pdf
    return Reply(200, pdf, _attachment(job, "pdf"), "application/pdf")


@mock.operation("exportTxt")
def export_txt(call: Call, account: CouncilAccount) -> Reply:
    job = own_conversation(call, account)
    return Reply(200, as_text(job, call.now), _attachment(job, "txt"), "text/plain; charset=utf-8")


def own_conversation(call: Call, account: CouncilAccount) -> Job:
    job = account.conversations.get(call.path["conversation_id"])
    if job is None:
        raise refusal(404, "No such conversation.")
    return job


def _attachment(job: Job, extension: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="session-{job.conversation_id}.{extension}"'}
