"""Who is let in, and how a refusal looks."""

from troth.serving import Call, Mock, Refusal, World
from troth.spec import Json, Problem, media

from . import variants
from .account import FREE_ROUNDS, CouncilAccount, Key
from .council import SessionType, council_of, resolved
from .job import JobOptions, Order, bill_of, new_job
from .refusals import invalid, refusal, unprocessable
from .stages import JobResult

FUNDED_ROUNDS = 1000
OWNER_ONLY = {"listMembers", "getMember", "listMemberKeys", "createMemberKey", "revokeMemberKey"}
CLIENT_ONLY_FIELDS = ("private", "retrieval", "file_names")


class MyCouncil(Mock[CouncilAccount]):
    key_prefix = "mc_"
    free_text = ("detail", "msg", "observation", "error")
    first_request = "/api/v1/debate -F 'content=Is SQLite enough for us?'"

    def new_account(self, world: World, name: str) -> CouncilAccount:
        return CouncilAccount(world, name, FUNDED_ROUNDS if name in ("test", "other") else FREE_ROUNDS)

    def new_key(self, account: CouncilAccount) -> Key:
        return account.new_key()

    def populate(self, world: World) -> None:
        owner = self.account(world)
        world.keys["member"] = world.add_account("member")
        self.account(world, "member").join(owner)
        owner.invites[world.uuid()] = "invited@example.com"
        if world.has_variant(variants.LIVED_IN):
            _live_in(world, self.accounts(world))

    def admit(self, call: Call, account: CouncilAccount | None) -> None:
        if account and account.owner and call.operation_id in OWNER_ONLY:
            raise refusal(403, "Only a team's owner can manage its members.")
        if call.operation and call.world.has_variant(variants.PAGE_ONLY):
            if call.operation.raw.get("x-troth-client-only"):
                raise refusal(404)
            encoding = media.essence(call.header("content-type") or "")
            if call.operation_id == "startDebate" and encoding == media.FORM:
                raise invalid("content", f"must be sent as {media.MULTIPART}")

    def refuse_invalid(self, call: Call, problems: list[Problem]) -> Refusal | None:
        if call.operation_id == "createOwnKey":
            return None  # the key is refused whatever the body holds
        if call.world.has_variant(variants.PAGE_ONLY):
            problems = [p for p in problems if not (p.field and p.field[0] in CLIENT_ONLY_FIELDS)]
        return unprocessable(problems) if problems else None

    def usual_refusal(self, call: Call, status: int) -> Refusal:
        return refusal(status)

    def error_body(self, call: Call, refusal: Refusal) -> Json:
        if refusal.status == 422 and call.world.has_variant(variants.DETAIL_LIST):
            whole = {"loc": ["body"], "msg": refusal.message, "type": "value_error"}
            return {"detail": refusal.extras.get("items", [whole])}
        return {"detail": refusal.message}


def _live_in(world: World, accounts: list[CouncilAccount]) -> None:
    """Each account has held a council, an adversarial debate and one that failed."""
    past = (
        (40, "Should we move billing to Postgres?", SessionType.COUNCIL, JobResult.COMPLETES),
        (2, "Is a monorepo right for five teams?", SessionType.ADVERSARIAL, JobResult.COMPLETES),
        (1, "Which region should we open next?", SessionType.COUNCIL, JobResult.FAILS),
    )
    for days, question, session_type, result in past:
        then = world.clock.now() - days * 86400
        options = JobOptions(result)
        order = Order(question, council_of(resolved({"session_type": session_type})))
        for account in accounts:
            job = new_job(world, order, options, then)
            account.take_on(job, bill_of(job, options, then))


mock = MyCouncil()
variants.offer(mock)
