"""`mycouncil` is an MCP server that relays tools to the API. Here it runs in the test's own process."""

import asyncio
from pathlib import Path

import httpx
import pytest
from mcp.shared.memory import create_connected_server_and_client_session
from mycouncil.client import MyCouncilClient, MyCouncilError
from mycouncil.server import mcp

from support.attachments import docx, pdf, words_of_pdf

QUESTION = "Should we move billing to Postgres?"


@pytest.fixture
def point(served, monkeypatch, tmp_path):
    def at_a_fresh_world(**conditions):
        world, url = served("mycouncil", **conditions)
        monkeypatch.setenv("MYCOUNCIL_BASE_URL", url)
        monkeypatch.setenv("MYCOUNCIL_API_KEY", world.key)
        monkeypatch.chdir(tmp_path)  # where the client saves a PDF
        return world

    return at_a_fresh_world


@pytest.fixture
def world(point):
    # The blocking tool sleeps for six seconds unless its first poll finds the job ended.
    return point(pace="instant")


def tool(name, **arguments):
    async def call():
        async with create_connected_server_and_client_session(mcp) as session:
            result = await session.call_tool(f"mycouncil_{name}", arguments)
        assert not result.isError, result.content
        return result.structuredContent

    return asyncio.run(call())


def method(name, *arguments):
    async def call():
        async with MyCouncilClient() as client:
            return await getattr(client, name)(*arguments)

    return asyncio.run(call())


def rounds():
    return tool("balance")["questions_remaining"]


def test_the_balance_and_the_roles(world):
    assert tool("balance") == {
        "questions_remaining": 1000,
        "questions_total": 1000,
        "autoconfig_mode": "standard",
    }
    assert {"technology", "legal"} <= {role["id"] for role in tool("list_roles", scope="system")["roles"]}
    assert [tool("list_roles", scope=scope)["count"] for scope in ("all", "team")] == [6, 0]


def test_a_debate_ends_in_a_pdf_by_default(world):
    result = tool("debate", content=QUESTION)
    assert QUESTION in words_of_pdf(Path(result["pdf_path"]).read_bytes())
    assert (result["status"], result["llm_cost"] > 0, rounds()) == ("complete", True, 999)


def test_a_debate_ends_in_a_link(world):
    assert QUESTION in httpx.get(tool("debate", content=QUESTION, return_as="link")["share_url"]).text


@pytest.mark.parametrize(("mode", "fee"), [("standard", 0), ("advanced", 1)])
def test_a_plan_comes_back_with_models_of_the_clients_choosing(world, mode, fee):
    world.stage(autoconfig_mode=mode)
    plan = tool("auto_config", content=QUESTION, file_names=["contract.pdf"])
    assert (plan["mode_used"], plan["rounds_charged"], plan["tier"]) == (mode, fee, "balanced")
    result = tool("debate", content=QUESTION, config=plan["config"], return_as="transcript")
    assert [said["role_name"] for said in result["stage1"]] == [r["role_name"] for r in plan["roles_summary"]]
    assert rounds() == 999 - fee


@pytest.mark.parametrize("tier", ["fast", "balanced", "deep"])
@pytest.mark.parametrize(
    ("session_type", "limits", "cost"), [(1, {}, 1), (2, {"max_rounds": 3}, 2), (3, {"initial_budget": 4}, 4)]
)
def test_each_type_of_debate_in_each_tier(world, tier, session_type, limits, cost):
    world.stage(autoconfig_mode="advanced")
    experts = [{"role_name": "Counsel", "role_preset": "legal"}, {"role_preset": "technology"}]
    config = {"session_type": session_type, "tier": tier, "experts": experts}
    result = tool("debate", content=QUESTION, config=config, return_as="transcript", **limits)
    tiers = {model["name"]: model["tier"] for model in method("list_models")}
    assert [tiers[said["model"]] for said in (*result["stage1"], result["stage3"])] == [tier] * 3
    assert rounds() == 1000 - cost


def test_starting_with_files_then_polling_and_sharing(point):
    world, files = point(), {"report.pdf": pdf(), "plan.docx": docx(), "notes.txt": b"Invoices are late."}
    for name, content in files.items():
        Path(name).write_bytes(content)
    started = tool("debate_start", content=QUESTION, file_paths=list(files))
    assert tool("debate_status", job_id=started["job_id"])["status"] == "ocr_in_progress"
    world.clock.advance(360)
    verdict = tool("debate_status", job_id=started["job_id"])["stage3"]["final_recommendation"]
    conversation = {"conversation_id": started["conversation_id"]}
    assert verdict in httpx.get(tool("share", **conversation)["share_url"]).text
    tool("share", **conversation, format="pdf", save_path="saved.pdf")
    assert "Files report.pdf plan.docx notes.txt" in words_of_pdf(Path("saved.pdf").read_bytes())


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ("job-fails", {"status": "failed", "error": "A model provider failed after the first answers."}),
        ("job-fails-early", {"status": "failed", "error": "A model provider failed before any answer."}),
        ("job-slow", {"status": "still_running", "last_status": "stage1_in_progress"}),
        ("planner-fails", {"error": "api_error", "status_code": 500}),
        ("reset", {"error": "ReadError"}),
        ("stream-cut", {"error": "RemoteProtocolError"}),
    ],
)
def test_a_debate_under_a_fault(world, fault, expected):
    world.faults.add(fault, "startDebate")
    assert tool("debate", content=QUESTION, timeout_minutes=0).items() >= expected.items()


def test_refusals_that_come_about_by_themselves(world, monkeypatch):
    def status(result):
        assert result["error"] == "api_error"
        return result["status_code"]

    private = tool("debate_start", content=QUESTION, private=True)
    assert status(tool("share", conversation_id=private["conversation_id"])) == 403
    Path("broken.pdf").write_bytes(pdf()[:100])
    assert status(tool("debate", content=QUESTION, file_paths=["broken.pdf"])) == 422
    world.stage(questions_remaining=4)
    assert tool("debate", content=QUESTION, config={"session_type": 2})["detail"].endswith("need 5, have 4.")
    monkeypatch.setenv("MYCOUNCIL_API_KEY", world.keys["other"])
    assert status(tool("debate_status", job_id=private["job_id"])) == 404
    monkeypatch.setenv("MYCOUNCIL_API_KEY", "mc_unknown")
    assert status(tool("balance")) == 401


CALLS = {
    "getBalance": ("balance",),
    "listRoles": ("list_roles",),
    "listModels": ("list_models",),
    "autoConfig": ("auto_config", QUESTION),
    "startDebate": ("debate_start", QUESTION),
    "getJob": ("job", "any"),
    "shareConversation": ("share_enable", "any"),
    "exportPdf": ("export_pdf", "any", Path("never.pdf")),
}


@pytest.mark.parametrize("operation", CALLS)
def test_every_call_raises_the_clients_own_error_for_every_status(world, monkeypatch, operation):
    monkeypatch.setattr(MyCouncilClient, "_models_cache", None)  # kept for the life of a process
    for status in sorted(world.api.spec.operation(operation).responses.keys() - {"2XX"}):
        world.faults.add(f"status-{status}", operation)
        with pytest.raises(MyCouncilError) as raised:
            method(*CALLS[operation])
        assert (raised.value.status_code, raised.value.detail) == (
            int(status),
            world.journal[-1].json["detail"],
        )


def test_the_calls_above_are_all_that_the_client_has():
    public = {name for name in vars(MyCouncilClient) if not name.startswith("_")}
    assert public == {name for name, *_ in CALLS.values()} | {"aclose"}
