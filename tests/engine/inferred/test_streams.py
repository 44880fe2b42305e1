"""A stream tells one story."""

import json

from httpx_sse import EventSource

from support.documents import array, enum, obj, op

TAKES = obj(model="string", stream={"type": "boolean", "description": "It ends with `data: [DONE]`."})


def streaming(whole, media_type, frame, takes=TAKES, **more):
    content = {"application/json": {"schema": whole, **more}, media_type: {"schema": frame}}
    return {"POST /say": op(takes=takes, responses={"200": {"description": "", "content": content}})}


def events(client):
    return [
        each.data for each in EventSource(client.post("/say", json={"model": "m", "stream": True})).iter_sse()
    ]


def test_chunks_have_one_id_and_add_up_to_the_whole_reply(serve):
    def completion(holder):
        said = obj(role=enum("system user assistant"), content="string", tool_calls=array(obj(id="string")))
        choice = obj(
            f"{holder} finish_reason", index="integer", finish_reason={"enum": ["length", "stop", None]}
        )
        choice["properties"][holder] = said
        return obj("id choices", id="string", model="string", choices=array(choice))

    client = serve(streaming(completion("message"), "text/event-stream", completion("delta")))
    whole = client.post("/say", json={"model": "m"}).json()
    *texts, end = events(client)
    chunks = list(map(json.loads, texts))
    choices = [choice for chunk in chunks for choice in chunk["choices"]]
    assert (end, {(chunk["id"], chunk["model"]) for chunk in chunks}) == ("[DONE]", {(whole["id"], "m")})
    assert "".join(each["delta"]["content"] for each in choices) == whole["choices"][0]["message"]["content"]
    assert [each["finish_reason"] for each in choices] == [None, None, None, "stop"]
    assert {(each["index"], each["delta"]["role"], len(each["delta"])) for each in choices} == {
        (0, "assistant", 2)
    }


def test_events_open_and_close_from_the_outside_in(serve):
    block = obj("type text", type={"const": "text"}, text="string")
    message = obj(
        "id status content role",
        id="string",
        status=enum("in_progress completed"),
        content=array(block),
        role="string",
    )

    def event(name, **fields):
        return obj(
            f"type sequence_number {' '.join(fields)}",
            type={"const": name},
            sequence_number="integer",
            **fields,
        )

    kinds = [
        event("audio.delta", delta="string"),
        event("audio.done"),
        event("content_block.delta", delta="string", index="integer"),
        event("content_block.start", content_block=block, index="integer"),
        event("content_block.stop", text="string"),
        event("message.completed", message=message),
        event("message.created", message=message),
        event("message.failed", message=message),
    ]
    frames = list(
        map(
            json.loads,
            events(serve(streaming(message, "text/event-stream", {"oneOf": kinds}, obj(stream="boolean")))),
        )
    )
    created, started, *deltas, stopped, completed = frames
    order = [
        "message.created",
        "content_block.start",
        *["content_block.delta"] * 4,
        "content_block.stop",
        "message.completed",
    ]
    assert [(each["sequence_number"], each["type"]) for each in frames] == list(enumerate(order))
    assert created["message"] == completed["message"] | {"status": "in_progress", "content": []}
    assert (started["content_block"]["text"], completed["message"]["status"]) == ("", "completed")
    assert (
        "".join(each["delta"] for each in deltas)
        == stopped["text"]
        == completed["message"]["content"][0]["text"]
    )


def test_progress_rises_to_its_total_and_ends_in_success(serve):
    line = obj(status="string", total="integer", completed="integer")
    takes = obj(stream={"type": "boolean", "default": True})
    client = serve(
        streaming(obj(status="string"), "application/x-ndjson", line, takes, example={"status": "success"})
    )
    lines = [json.loads(each) for each in client.post("/say", json={}).text.splitlines()]
    assert [each["completed"] / each["total"] for each in lines] == [0.25, 0.5, 0.75, 1]
    assert [each["status"] == "success" for each in lines] == [False, False, False, True]
