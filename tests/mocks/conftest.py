import ssl

import httpx
import pytest

from support.judges import judge

# Loading certificates takes longer than most of these tests, and none of them uses TLS.
NO_CERTIFICATES = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


@pytest.fixture
def connect(troth, caplog):
    """`connect("mumo")` gives a fresh world and a client that holds its key.

    Afterwards, independent judges must accept every reply that the world gave.
    """
    opened = []

    def open_world(api, **conditions):
        world = troth(api, **conditions)
        client = httpx.Client(base_url=world.url, headers=world.headers, verify=NO_CERTIFICATES, timeout=60)
        opened.append((world, client))
        return world, client

    yield open_world
    for world, client in opened:
        client.close()
        for entry in world.journal:
            judge(world.api.spec, entry)
    ours = [each for each in caplog.get_records("call") if not each.name.startswith("websockets")]
    assert not [record for record in ours if record.levelname == "ERROR"]
