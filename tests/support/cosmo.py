"""Short ways to call the Cosmo mock, over HTTP and on a socket."""

import json
import struct
from base64 import b64decode, b64encode
from contextlib import suppress

from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

API = "/api/v1/external"
LOUD = struct.pack("<2h", 8000, -8000) * 1600  # 0.2 s
QUIET = bytes(16000)  # 0.5 s
CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
WEATHER = {"kind": "client", "name": "get_weather", "description": "The weather.", "parameters": CITY}


def config(session=None, **agent):
    body = {"type": "session-config", "sdk": {"name": "tests", "version": "1"}}
    return body | ({"agent": {"type": "inline"} | agent} if agent else {}) | {"session": session or {}}


def hook(seconds, action=None, **more):
    return {"timeout_seconds": seconds, "action": action or {"type": "say", "text": "Hello?"}} | more


def chunk(piece, seq, total, name="e1"):
    data = b64encode(piece).decode()
    return {"type": "envelope-chunk", "envelope_id": name, "seq": seq, "total": total, "data": data}


def refusal(reply):
    return reply.status_code, reply.json()["error"].get("code")


def types(messages):
    """With each run of transcript or text fragments as one."""
    kinds = [message["type"] for message in messages]
    streamed = ("transcript", "model-text")
    return [
        kind
        for before, kind in zip([None, *kinds], kinds, strict=False)
        if kind != before or kind not in streamed
    ]


def only(messages, kind):
    return [message for message in messages if message["type"] == kind]


def finals(messages):
    return [message["text"] for message in only(messages, "transcript") if message["is_final"]]


class Cosmo:
    def __init__(self, world, client, exits):
        self.world = world
        self.client = client
        self._exits = exits

    def call(self, method, path, body=None, key=None, fault="", **query):
        headers = {"X-Troth-Fault": fault} | ({"Authorization": f"Bearer {key}"} if key else {})
        return self.client.request(method, API + path, json=body, headers=headers, params=query)

    def get(self, path, key=None, **query):
        return self.call("GET", path, key=key, **query).raise_for_status().json()

    def read(self, session_id, part="", key=None):
        return self.get(f"/sessions/{session_id}/{part}".rstrip("/"), key)

    def try_start(self, fault="", key=None, **fields):
        return self.call("POST", "/realtime/session/start", config(**fields), key, fault)

    def start(self, fault="", key=None, **fields):
        return self.try_start(fault, key, **fields).raise_for_status().json()["session_id"]

    def played(self, fault="session-plays", **fields):
        """A session that has ended and settled."""
        session_id = self.start(fault, **fields)
        self.world.clock.advance(33)
        return session_id

    def mint(self, user="ann", key=None, **fields):
        return (
            self.call("POST", "/auth/token", {"external_user_id": user} | fields, key)
            .raise_for_status()
            .json()
        )

    def dial(self, session_id, key=None, **fields):
        body = {"phone_number": "+14155550199"} | fields
        return self.call("POST", f"/realtime/session/{session_id}/dial", body, key)

    def import_call(self, key="user_test", **fields):
        return self.call("POST", "/sessions/import", {"started_at": 1000} | fields, key)

    def invite(self, fault="", key=None, **fields):
        return (
            self.call("POST", "/realtime/session/ws-start", config(**fields), key, fault)
            .raise_for_status()
            .json()
        )

    def join(self, invitation, fault=""):
        socket = connect(
            invitation["ws_url"],
            subprotocols=[invitation["ws_subprotocol"]],
            additional_headers={"X-Troth-Fault": fault},
            proxy=None,
            max_queue=None,
            open_timeout=60,
        )
        return Live(self._exits.enter_context(socket), invitation["session_id"])

    def live(self, fault="", key=None, **fields):
        """A session that is ready and has said its greeting. `opening` holds what came until then."""
        live = self.join(self.invite(fault, key, **fields))
        live.opening = live.drain()
        return live


class Live:
    def __init__(self, socket, session_id):
        self.socket = socket
        self.id = session_id
        self.audio = b""
        self.frames = []  # every message as it travelled
        self._pieces = []

    def send(self, kind, **fields):
        self.socket.send(json.dumps({"type": kind} | fields))

    def receive(self):
        while True:
            frame = self.socket.recv(timeout=60)
            if isinstance(frame, bytes):
                self.audio += frame
                continue
            self.frames.append(message := json.loads(frame))
            if message["type"] != "server-envelope-chunk":
                return message
            assert message["seq"] == len(self._pieces)
            self._pieces.append(b64decode(message["data"]))
            if len(self._pieces) == message["total"]:
                whole, self._pieces = b"".join(self._pieces), []
                return json.loads(whole)

    def drain(self):
        """All that the mock has to say so far. It takes frames in order, so a pong marks the end of that."""
        self.send("ping")
        return list(iter(lambda: None if (message := self.receive())["type"] == "pong" else message, None))

    def exchange(self, kind, **fields):
        self.send(kind, **fields)
        return self.drain()

    def say(self, text):
        return self.exchange("send-text", content=text)

    def rest(self):
        """All that comes before the close."""
        messages = []
        with suppress(ConnectionClosed):
            while True:
                messages.append(self.receive())
        return messages

    def end(self):
        self.send("end")
        return self.rest()
