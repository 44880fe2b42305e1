"""HAR files in few words."""

import json
from datetime import UTC, datetime

START = 1_900_000_000.123456
FIRING = {"id": "0b5c1f0e-6a5d-4f0b-9c3e-2d7f8a9b1c4d", "state": "hot"}
KEY = "kiln_4f9a1c77e2b04d1b"


def pairs(headers):
    items = headers.items() if isinstance(headers, dict) else headers
    return [{"name": name, "value": value} for name, value in items]


def entry(url="https://kiln.test/v1/firings/1", body=FIRING, *, status=200, sent=None, at=0, **more):
    """`asked` and `told` are headers. `request`, `response` and `content` add to those objects."""
    asked, told = more.pop("asked", {"Authorization": f"Bearer {KEY}"}), more.pop("told", None)
    request = {"method": "GET" if sent is None else "POST", "url": url, "headers": pairs(asked)}
    if sent is not None:
        request["postData"] = {"mimeType": "application/json", "text": json.dumps(sent)}
    content = {} if body is None else {"text": body if isinstance(body, str) else json.dumps(body)}
    response = {
        "status": status,
        "headers": pairs({"Content-Type": "application/json"} if told is None else told),
        "content": content | more.pop("content", {}),
    }
    return {
        "startedDateTime": datetime.fromtimestamp(START + at, UTC).isoformat(),
        "time": 10.5,
        "request": request | more.pop("request", {}),
        "response": response | more.pop("response", {}),
    } | more


def archive(*entries, creator="recorder"):
    return json.dumps({"log": {"version": "1.2", "creator": {"name": creator}, "entries": entries}}, indent=1)


def verdicts_in(folder):
    """By the promise's id without its API."""
    promises = json.loads((folder / "report.json").read_text())["promises"]
    return {each["id"].partition("/")[2]: each["verdict"] for each in promises}


def having(verdict, verdicts):
    return {name for name, each in verdicts.items() if each == verdict}
