"""aiohttp with nothing on top of it: the least that a request to a mock could cost."""

import asyncio
from pathlib import Path

import click
import uvloop
from aiohttp import web

ACK_BYTES = 340


@click.command()
@click.argument("session", type=Path)
@click.option("--host")
@click.option("--port", type=int)
def main(session: Path, host: str, port: int) -> None:
    body = session.read_bytes()

    async def answer(request: web.BaseRequest) -> web.Response:
        posted = request.body_exists and await request.read()
        return web.Response(body=body[:ACK_BYTES] if posted else body, content_type="application/json")

    async def serve() -> None:
        server = await asyncio.get_running_loop().create_server(
            web.Server(answer, access_log=None), host, port
        )
        await server.serve_forever()

    uvloop.run(serve())


if __name__ == "__main__":
    main()
