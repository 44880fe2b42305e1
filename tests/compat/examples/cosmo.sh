cat > test_page.py <<'END_OF_FILE'
import json

import httpx
from websockets.sync.client import connect


def test_a_scripted_call(troth):
    world = troth("cosmo")
    world.stage(script=[{"say": "Your table is booked."}])
    config = {"type": "session-config", "sdk": {"name": "my-client", "version": "1.0"}}
    with httpx.Client(base_url=f"{world.url}/api/v1/external", headers=world.headers) as api:
        call = api.post("/realtime/session/ws-start", json=config).json()
        with connect(call["ws_url"], subprotocols=[call["ws_subprotocol"]]) as socket:
            socket.send(json.dumps({"type": "send-text", "content": "A table for two, please."}))
            socket.send(json.dumps({"type": "end"}))
            events = [json.loads(frame) for frame in socket if isinstance(frame, str)]
        assert events[-1]["type"] == "session-ended"

        session = f"/sessions/{call['session_id']}"
        assert api.get(f"{session}/transcript").json()[-1]["text"] == "Your table is booked."
        assert api.get(f"{session}/usage").json()["usage_status"] == "pending"
        world.clock.advance(3)
        assert api.get(f"{session}/usage").json()["usage_status"] == "recorded"
END_OF_FILE
pytest -q -p no:schemathesis test_page.py
