mkdir -p .
cat > service.py <<'END_OF_FILE'
# service.py
import socket
from uuid import uuid4

from aiohttp import web

accounts = {"main": {"key": "tone_live_staging", "blocked": False}}  # by tenant


def refuse(status, code):
    return web.json_response({"error": {"code": code, "message": "Refused."}}, status=status)


async def synthesize(request):
    account = accounts[request.match_info.get("tenant", "main")]
    if request.headers.get("Authorization") != f"Bearer {account['key']}":
        return refuse(401, "unauthorized")
    if account["blocked"]:
        return refuse(403, "forbidden")
    if not (await request.json()).get("prompt"):
        return refuse(400, "invalid")
    answers = [{"model": "echo", "text": "Yes.", "status": "complete"}]
    result = {"id": f"apiv1:{uuid4()}", "synthesis": None, "responses": answers, "creditsCharged": 1}
    return web.json_response(result)


def serve(*more_routes):
    app = web.Application()
    app.add_routes([web.post("/synthesize", synthesize), *more_routes])
    listening = socket.create_server(("127.0.0.1", 0))
    print(f"http://127.0.0.1:{listening.getsockname()[1]}", flush=True)
    web.run_app(app, sock=listening, print=None)


if __name__ == "__main__":
    serve()
END_OF_FILE
read -r URL < <(python service.py)  # starts it, and leaves it running
expect() { local status=0; "${@:2}" || status=$?; test $status = "$1"; }  # a command must end with this status

export TROTH_KEY=tone_live_staging
troth check asktone --url "$URL" --dry-run

expect 1 troth check asktone --url "$URL" --allow write,spend --budget 10 --only prompt-bounds

mkdir -p .
cat > troth.toml <<'END_OF_FILE'
# troth.toml
api = "asktone"
only = ["prompt-bounds", "blocked-account"]

[check]
allow = ["write", "spend"]
budget = 10
END_OF_FILE
expect 1 troth check --url "$URL" --replay reports/replays/asktone.prompt-bounds.json

mkdir -p .
cat > known-failures.toml <<'END_OF_FILE'
# known-failures.toml
[asktone]
prompt-bounds = "Ticket 412: the gateway will limit the length"
END_OF_FILE
troth check --url "$URL" --known-failures known-failures.toml

mkdir -p .
cat > staging.py <<'END_OF_FILE'
# staging.py
import os
from hmac import compare_digest
from uuid import uuid4

from aiohttp import web

from service import accounts, serve, synthesize

BEARER = f"Bearer {os.environ['TROTH_CONTROL_TOKEN']}".encode()


def admit(request):
    if not compare_digest(request.headers.get("Authorization", "").encode(errors="replace"), BEARER):
        raise web.HTTPUnauthorized


async def describe(request):
    admit(request)
    return web.json_response({"supports": ["worlds", "accounts"], "settings": ["blocked"]})


async def make_world(request):
    admit(request)
    tenant, key = uuid4().hex, f"tone_live_{uuid4().hex}"
    accounts[tenant] = {"key": key, "blocked": False}
    return web.json_response({"id": tenant, "path": f"/t/{tenant}", "keys": {"key": key}}, status=201)


async def drop_world(request):
    admit(request)
    del accounts[request.match_info["tenant"]]
    return web.Response(status=204)


async def stage(request):
    admit(request)
    account = accounts[request.match_info["tenant"]]
    if request.method == "PATCH":
        account["blocked"] = (await request.json())["blocked"]
    return web.json_response({"settings": {"blocked": account["blocked"]}})


serve(
    web.get("/_troth/", describe),
    web.post("/_troth/worlds", make_world),
    web.delete("/_troth/worlds/{tenant}", drop_world),
    web.route("*", "/t/{tenant}/_troth/accounts/test", stage),
    web.post("/t/{tenant}/synthesize", synthesize),
)
END_OF_FILE
export TROTH_CONTROL_TOKEN=$(python -c 'import secrets; print(secrets.token_urlsafe())')
read -r URL < <(python staging.py)

expect 2 troth check --url "$URL" --only blocked-account --require blocked-account
troth check --url "$URL" --only blocked-account --require blocked-account --control "$URL"

mkdir -p .github/workflows
cat > .github/workflows/contract.yml <<'END_OF_FILE'
# .github/workflows/contract.yml
name: Contract
on:
  push:
    branches: [main]
permissions:
  contents: read
concurrency: staging  # two checks at once would share the accounts
jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install -r requirements-test.txt  # which pins troth
      - name: Check staging
        env:
          STAGING_URL: ${{ vars.STAGING_URL }}
          TROTH_KEY: ${{ secrets.TROTH_KEY }}
        run: >-
          troth check asktone --url "$STAGING_URL" --allow write,spend
          --known-failures known-failures.toml --require id-form,prompt-bounds
      - name: Show the summary
        if: ${{ !cancelled() && hashFiles('reports/summary.md') != '' }}
        run: cat reports/summary.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: contract-reports
          path: reports/
END_OF_FILE
