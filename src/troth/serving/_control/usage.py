"""How to call a mock, as its page and `troth mock` tell a newcomer."""

import shlex

from troth._json import Json
from troth.serving._mock import Mock
from troth.serving._names import how_to_send
from troth.serving._world import World
from troth.serving._worlds import Worlds
from troth.spec import Request


def usage(worlds: Worlds, world: World, url: str) -> dict[str, Json]:
    """`url` is the world's, as the client spelled it."""
    spec = world.spec
    return {
        "base_url": url + spec.base_path,
        "credentials": list(dict.fromkeys(map(how_to_send, spec.schemes.values()))),
        "example": example_call(worlds.mock, world, url),
        "oauth": {name: url + path for name, path in (worlds.oauth.paths if worlds.oauth else {}).items()},
        "operations": [
            {
                "id": operation.id,
                "method": operation.method,
                "path": operation.path,
                "base_url": url + operation.base_path,
                "summary": str(operation.raw.get("summary") or ""),
            }
            for operation in spec.operations.values()
        ],
    }


def example_call(mock: Mock, world: World, url: str) -> str:
    """A curl command that works, or nothing if the mock knows none."""
    if not mock.first_request:
        return ""
    request = Request("GET", "")
    for scheme in list(world.spec.schemes.values())[:1]:
        request = scheme.attach(request, scheme.format_credential(world.keys["key"]))
    headers = [f"-H {shlex.quote(f'{name.title()}: {value}')}" for name, value in request.headers.items()]
    query = [f"--url-query {shlex.quote('+' + request.query)}"] if request.query else []
    return " ".join(["curl", *headers, *query, shlex.quote(url) + mock.first_request])
