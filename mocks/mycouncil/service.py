"""Who is let in, how a refusal looks, and the faults and variants on offer."""

from troth._json import Json
from troth.serving import Call, Mock, Refusal, World
from troth.spec import Problem
from troth.spec._wire import media

from .account import FREE_ROUNDS, CouncilAccount, Key, account_of
from .council import SessionType, council_of, resolved
from .job import Course, Order, bill_of, new_job
from .refusals import invalid, refusal, unprocessable
from .stages import Fate
from .variants import bare_list, on_success, other_status, without_nulls

FUNDED_ROUNDS = 1000
OWNER_ONLY = {"listMembers", "getMember", "listMemberKeys", "createMemberKey", "revokeMemberKey"}
CLIENT_ONLY_FIELDS = ("private", "retrieval", "file_names")


class MyCouncil(Mock):
    key_prefix = "mc_"
    free_text = ("detail", "msg", "observation", "error")
    first_request = "/api/v1/debate -F 'content=Is SQLite enough for us?'"

    def new_account(self, world: World, name: str) -> CouncilAccount:
        return CouncilAccount(world, name, FUNDED_ROUNDS if name in ("test", "other") else FREE_ROUNDS)

    def new_key(self, account: CouncilAccount) -> Key:
        return account.new_key()

    def populate(self, world: World) -> None:
        owner = account_of(world, "test")
        world.keys["member"] = world.add_account("member")
        account_of(world, "member").join(owner)
        owner.invites[world.uuid()] = "invited@example.com"
        if world.has_variant(LIVED_IN):
            _live_in(world)

    def admit(self, call: Call, account: CouncilAccount | None) -> None:
        if account and account.owner and call.operation_id in OWNER_ONLY:
            raise refusal(403, "Only a team's owner can manage its members.")
        if call.operation and call.world.has_variant(PAGE_ONLY):
            if call.operation.raw.get("x-troth-client-only"):
                raise refusal(404)
            encoding = media.essence(call.header("content-type") or "")
            if call.operation_id == "startDebate" and encoding == media.FORM:
                raise invalid("content", f"must be sent as {media.MULTIPART}")

    def refuse_invalid(self, call: Call, problems: list[Problem]) -> Refusal | None:
        if call.operation_id == "createOwnKey":
            return None  # the key is refused whatever the body holds
        if call.world.has_variant(PAGE_ONLY):
            problems = [p for p in problems if not (p.field and p.field[0] in CLIENT_ONLY_FIELDS)]
        return unprocessable(problems) if problems else None

    def usual_refusal(self, call: Call, status: int) -> Refusal:
        return refusal(status)

    def error_body(self, call: Call, refusal: Refusal) -> Json:
        if refusal.status == 422 and call.world.has_variant(DETAIL_LIST):
            whole = {"loc": ["body"], "msg": refusal.message, "type": "value_error"}
            return {"detail": refusal.extras.get("items", [whole])}
        return {"detail": refusal.message}


def _live_in(world: World) -> None:
    """Each account has held a council, an adversarial debate and one that failed."""
    past = (
        (40, "Should we move billing to Postgres?", SessionType.COUNCIL, Fate.COMPLETES),
        (2, "Is a monorepo right for five teams?", SessionType.ADVERSARIAL, Fate.COMPLETES),
        (1, "Which region should we open next?", SessionType.COUNCIL, Fate.FAILS),
    )
    for days, question, session_type, fate in past:
        then, course = world.clock.now() - days * 86400, Course(fate)
        order = Order(question, council_of(resolved({"session_type": session_type})))
        for name in world.accounts:
            job = new_job(world, order, course, then)
            account_of(world, name).take_on(job, bill_of(job, course, then))


mock = MyCouncil()

_PLANNING = ("autoConfig", "startDebate")
PLANNER_FAILS = mock.fault("planner-fails", "Planning ends in 500, and no round is lost.", *_PLANNING)
PLANNER_PICKS_ADVERSARIAL = mock.fault(
    "planner-picks-adversarial", "The plan is an adversarial debate of up to three rounds.", *_PLANNING
)
JOB_FAILS = mock.fault("job-fails", "The job fails after the experts' first answers.", "startDebate")
JOB_FAILS_EARLY = mock.fault("job-fails-early", "The job fails before any answer, for free.", "startDebate")
JOB_SLOW = mock.fault("job-slow", "The job takes 30 minutes at any pace.", "startDebate")
ALL_ROUNDS_USED = mock.fault("all-rounds-used", "The debate uses all the rounds that it may.", "startDebate")

RESERVE_UPFRONT = mock.variant("reserve-upfront", "An adversarial debate takes `max_rounds` at its start.")
FAILED_JOB_REFUNDED = mock.variant("failed-job-refunded", "A failed job costs nothing.")
DETAIL_LIST = mock.variant("detail-list", "In a 422, `detail` is a list of objects.")
KEY_CAP_409 = mock.variant("key-cap-409", "A sixth active key gets 409.")
MEMBER_KEYS_UNCAPPED = mock.variant("member-keys-uncapped", "A member may have any number of keys.")
mock.variant("other-success-statuses", "Successes are also 201, 202 and 204.", on_success(other_status))
mock.variant("bare-lists", "Members and keys come as bare arrays.", on_success(bare_list))
mock.variant("nulls-omitted", "A job's fields are absent until they have a value.", on_success(without_nulls))
BLANK_CONTENT_ACCEPTED = mock.variant("blank-content-accepted", "A blank `content` is a question too.")
KEY_NAME_REQUIRED = mock.variant("key-name-required", "A key with no name, or a blank one, gets 422.")
PAGE_ONLY = mock.variant("page-only", "What only the vendor's client knows of is not served.")
LIVED_IN = mock.variant("lived-in", "Every account has already held, and paid for, three debates.")
