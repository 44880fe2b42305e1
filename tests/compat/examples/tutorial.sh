mkdir -p .
cat > jobs.yaml <<'END_OF_FILE'
# jobs.yaml
openapi: 3.1.0
info:
  title: Jobs
  version: "1"
  description: A job costs 10 credits. Once it has ended it stays so. If it fails, it is refunded within a minute.
security: [{key: []}]
paths:
  /jobs:
    post:
      operationId: createJob
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [prompt], properties: {prompt: {type: string, maxLength: 200}}}
      responses:
        "202": {$ref: "#/components/responses/Job"}
        "402": {description: Too few credits.}
  /jobs/{id}:
    get:
      operationId: getJob
      parameters: [{name: id, in: path, required: true, schema: {type: string}}]
      responses:
        "200": {$ref: "#/components/responses/Job"}
        "404": {description: No such job.}
  /balance:
    get:
      operationId: getBalance
      responses:
        "200":
          description: What is left.
          content:
            application/json:
              schema: {type: object, required: [credits], properties: {credits: {type: integer}}}
components:
  securitySchemes:
    key: {type: http, scheme: bearer}
  responses:
    Job:
      description: A job.
      content:
        application/json:
          schema:
            type: object
            required: [id, prompt, status, refunded]
            properties:
              id: {type: string}
              prompt: {type: string}
              status: {enum: [queued, running, done, failed]}
              refunded: {type: boolean}
END_OF_FILE
troth new jobs jobs.yaml
pytest -q

mkdir -p mocks
cat > mocks/jobs.py <<'END_OF_FILE'
# mocks/jobs.py
from troth.inferred import InferredMock
from troth.serving import Refusal

PRICE = 10
mock = InferredMock(balance=500)


@mock.operation("createJob")
def create_job(call, account):
    if account.ledger.balance(call.now) < PRICE:
        raise Refusal(402, "no_credit")
    charge = account.ledger.charge(call.now, PRICE)
    reply = mock.inferred(call, refunded=False)
    if (job := reply.record).fails:
        due = job.ends + 30
        account.ledger.refund(due, charge)
        job.change(due, refunded=True)
    return reply


@mock.operation("getBalance")
def get_balance(call, account):
    return mock.inferred(call, credits=account.ledger.balance(call.now))
END_OF_FILE
mkdir -p contracts
cat > contracts/jobs.py <<'END_OF_FILE'
# contracts/jobs.py
from itertools import pairwise

from troth.checking import equal, expect
from troth.implied import ImpliedContract

contract = ImpliedContract()
contract.effects = {"createJob": "write spend"}
PROSE = "#/info/description"


def later_reads(history, *statuses):
    for reads in history.group(lambda read: read.path["id"], history.ok("getJob")).values():
        first = next((read for read in reads if read.get("status") in statuses), None)
        yield from ((first, read) for read in reads if first and first.before(read))


@contract.promise("ended-job-stays", cites=PROSE)
def ended_job_stays(history):
    """A job that has ended keeps its status."""
    for ended, read in later_reads(history, "done", "failed"):
        yield expect(read, status=ended.get("status"), because=ended)


@contract.promise("failed-job-refunded", cites=PROSE)
def failed_job_refunded(history):
    """A failed job is refunded within a minute."""
    for failed, read in later_reads(history, "failed"):
        if read.started > failed.ended + 60:
            yield expect(read, refunded=True, because=failed)


@contract.promise("job-costs-ten", cites=PROSE)
def job_costs_ten(history):
    """Creating a job takes 10 credits."""
    for before, after in pairwise(history.ok("getBalance")) if history.exclusive else ():
        _, *between, _ = history.during(before, after)
        if [(each.operation, each.status) for each in between] == [("createJob", 202)]:
            yield equal("credits", after.get("credits"), before.get("credits") - 10, after, before)


@contract.scenario(proves="ended-* failed-* job-*", needs="write spend fault:job-fails", alone=True)
def fail_a_job(run):
    run.must("getBalance")
    job = run.must("createJob", {"prompt": "a fox"}, fault="job-fails").get("id")
    run.must("getBalance")
    run.until(lambda: run.must("getJob", id=job).get("status") == "failed")
    run.sleep(61)
    run.must("getJob", id=job)
END_OF_FILE
troth check jobs --require '*'

sed -i.orig 's/job.ends + 30/job.ends + 90/' mocks/jobs.py
(troth check jobs --only 'failed-*' || true) | grep 'BROKEN jobs/failed-job-refunded'

