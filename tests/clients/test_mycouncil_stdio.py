"""`python -m mycouncil` as an agent starts it: a process of its own, set up by its environment alone."""

import asyncio
import os
import sys
from contextlib import asynccontextmanager

import pytest
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client

QUESTION = {"content": "Should we move billing to Postgres?"}


@pytest.fixture
def mock(served):
    return served("mycouncil", pace="instant")


@pytest.fixture
def launch(mock, tmp_path):
    @asynccontextmanager
    async def started(**variables):
        world, url = mock
        environment = os.environ | {"MYCOUNCIL_BASE_URL": url, "MYCOUNCIL_API_KEY": world.key} | variables
        server = StdioServerParameters(
            command=sys.executable, args=["-m", "mycouncil"], env=environment, cwd=tmp_path
        )
        async with stdio_client(server, sys.stderr) as pipes, ClientSession(*pipes) as session:
            await session.initialize()
            unused = {tool.name for tool in (await session.list_tools()).tools}

            async def tool(name, **arguments):
                unused.discard(f"mycouncil_{name}")
                return (await session.call_tool(f"mycouncil_{name}", arguments)).structuredContent

            yield tool, unused

    return started


def test_every_tool_completes(launch):
    async def session():
        async with launch() as (tool, unused):
            assert "guide" in await tool("info")
            assert (await tool("list_roles"))["count"] == 6
            plan = await tool("auto_config", **QUESTION)
            started = await tool("debate_start", **QUESTION, config=plan["config"])
            assert (await tool("debate_status", job_id=started["job_id"]))["status"] == "complete"
            assert (await tool("share", conversation_id=started["conversation_id"]))["is_public"] is True
            assert (await tool("debate", **QUESTION))["status"] == "complete"
            assert (await tool("balance"))["questions_remaining"] == 998
            assert unused == set()

    asyncio.run(session())


def test_retrieval_during_a_debate(launch, mock):
    # In this mode the client only passes the address on, and the mock only reads its spelling.
    public = {"rag_access_token": "s3cret", "rag_base_url": "https://search.example.com"}

    async def session():
        async with launch(MYCOUNCIL_RAG_MODE="debate") as (tool, _):
            result = await tool("debate", **QUESTION, **public, rag_max_requests=4)
            assert result["rag"] == {"agents": ["agent_0", "agent_1"], "max_requests": 4, "used": 0}
            assert (await tool("debate_start", **QUESTION, **public))["private"] is True
            refused = await tool("debate_start", **QUESTION, **public, rag_search_url=mock[1])
            assert (refused["error"], refused["status_code"]) == ("api_error", 422)

    asyncio.run(session())


def test_a_private_server_with_retrieval_before_the_debate(launch, mock):
    # The mock stands in for the search service too. It has no such route, so the client goes on without.
    search = {"rag_access_token": "s3cret", "rag_base_url": mock[1]}

    async def session():
        async with launch(MYCOUNCIL_RAG_MODE="prelude", MYCOUNCIL_PRIVATE="1") as (tool, _):
            result = await tool("debate", **QUESTION, **search)
            assert (result["status"], result["rag_prelude"].split()[0]) == ("complete", "skipped")
            assert (await tool("debate_start", **QUESTION))["private"] is True

    asyncio.run(session())
