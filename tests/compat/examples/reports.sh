troth check asktone --only 'unknown-*' --report-dir before
python -c 'import json; print({p["id"]: p["verdict"] for p in json.load(open("before/report.json"))["promises"]})'

mkdir -p .
cat > known-failures.toml <<'END_OF_FILE'
# known-failures.toml
"asktone/prompt-bounds" = "Ticket 412: the gateway will limit the length"

[mumo]
replay-conflict = "Ticket 430"
END_OF_FILE
troth check asktone --only unknown-ids-dropped --known-failures known-failures.toml --report-dir after
troth diff before after

mkdir -p specs/jobs
cat > specs/jobs/openapi.yaml <<'END_OF_FILE'
# specs/jobs/openapi.yaml
openapi: 3.1.0
info: {title: Jobs, version: "1"}
paths:
  /jobs:
    get:
      operationId: listJobs
      description: A page has at most 20 jobs.
      responses: {"200": {description: The jobs.}}
END_OF_FILE
mkdir -p contracts
cat > contracts/jobs.py <<'END_OF_FILE'
# contracts/jobs.py
from troth.checking import Contract, holds

contract = Contract()


@contract.promise("page-size", cites="#/paths/~1jobs/get/description")
def page_size(history):
    """No page is longer than 20."""
    for page in history.ok("listJobs"):
        yield holds(len(page.json) <= 20, "at most 20 jobs", len(page.json), page)
END_OF_FILE
troth drift jobs specs/jobs/openapi.yaml --record
sed 's/20 jobs/50 jobs/' specs/jobs/openapi.yaml > new.yaml
troth drift jobs new.yaml > drift.txt || grep jobs/page-size drift.txt

