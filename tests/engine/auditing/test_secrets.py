import json
from urllib.parse import urlencode

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support import kiln
from support.archives import FIRING, KEY, archive, entry, having
from support.command import run_troth
from troth._registry import find_api
from troth.history._matcher import MultiMatcher

LOOK = "https://kiln.test/v1/firings/1"
BOTH_KEYS = entry(f"{LOOK}?api_key={KEY}", at=9)


@pytest.mark.parametrize(
    "masked",
    [
        "Bearer [REDACTED]",
        "REDACTED",
        "Bearer ****",
        "Bearer kiln_...4d1b",
        "Bearer <key>",
        "Bearer redacted",
    ],
)
def test_a_masked_key_is_nobodys(read, masked):
    record = read(entry(asked={"Authorization": masked}), BOTH_KEYS)

    assert [(each.credential, bool(each.caller)) for each in record.exchanges] == [
        ("unknown", False),
        ("offered", True),
    ]


def test_a_missing_key_counts_only_if_the_recording_keeps_keys(audit):
    keyless = entry(asked={"Accept": "*/*"})
    by_cookie = entry(asked={"Cookie": "session=1"})
    sanitized = [entry(f"{LOOK}?api_key={KEY}", asked={"Sec-Fetch-Mode": "cors"}), keyless]

    assert audit(keyless, BOTH_KEYS)["auth-enforced"] == "broken"
    for entries in ([keyless], [by_cookie, BOTH_KEYS], sanitized):
        assert audit(*entries)["auth-enforced"] == "not_exercised"


def test_a_refusal_of_a_stripped_key_is_not_an_undocumented_status(audit):
    assert having("broken", audit(entry(body={"error": "no"}, status=401, asked={"Accept": "*/*"}))) == set()


def test_masked_idempotency_keys_are_not_one_key(read):
    asked = {"Idempotency-Key": "[REDACTED]"}

    [create] = read(
        entry("https://a.test/api/deliberation", sent={"prompt": "?"}, asked=asked), api=find_api("mumo")
    ).exchanges

    assert (create.inputs.header, create.request_seen) == ({}, False)


def test_a_key_that_is_a_json_word_changes_no_reply(read):
    [exchange] = read(entry(body=FIRING | {"note": None}, asked={"Authorization": "Bearer null"})).exchanges

    assert exchange.json == FIRING | {"note": None}


def test_no_secret_reaches_a_report(tmp_path):
    secrets = {name: f"{name}-8c1d5e7f90ab34cd" for name in "abcdefghij"}
    a, b, c, d, e, f, g, h, i, j = secrets.values()
    form = {
        "mimeType": "application/x-www-form-urlencoded",
        "text": urlencode({"x": json.dumps({"token": g})}),
    }
    parts = {
        "mimeType": "multipart/form-data",
        "text": f'--b\r\nContent-Disposition: form-data; name="password"\r\n\r\n{h}\r\n--b--',
    }
    wrong = {"state": f"{KEY} {a} {b} {c}"}
    entries = [
        entry(
            f"https://ann:{d}@kiln.test/v1/firings/1?api_key=k3y#{e}",
            wrong,
            asked={"Cookie": f"lang=en; sid={a}"},
        ),
        entry(body=wrong, told={"Content-Type": "application/json", "Set-Cookie": f"sid={b}; Path=/"}, at=1),
        entry(body=wrong | {"access_token": c, "note": json.dumps({"jwt": f}), "token": [j]}, at=2),
        *(
            entry("https://kiln.test/v1/firings", wrong, request={"method": "POST", "postData": each})
            for each in (form, parts)
        ),
        entry("wss://kiln.test/v1/talk", None, status=500, asked={"Sec-WebSocket-Protocol": f"chat, {i}"}),
    ]
    (tmp_path / "a.har").write_text(archive(*entries))

    done = run_troth("audit", "kiln", "a.har", "--judge", "both", "--project", kiln.PROJECT, cwd=tmp_path)

    written = done.stdout + "".join(file.read_text() for file in (tmp_path / "reports").iterdir())
    assert done.returncode == 1
    assert [each for each in (KEY, "k3y", *secrets.values()) if each in written] == []


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(
    st.lists(st.text("ab", min_size=1, max_size=20), max_size=30), st.lists(st.integers(0, 40), max_size=8)
)
def test_every_spelling_is_found_wherever_it_stands(words, picks):
    spellings, known = (
        MultiMatcher(),
        [f"filler{n}".encode() for n in range(8)] + [each.encode() for each in words],
    )
    for each in known:
        spellings.add(each, b"")
    text = b"".join(known[pick] if 8 <= pick < len(known) else b"a-b"[: pick % 4] for pick in picks)

    assert set(spellings.find(text)) == {
        (at, w) for w in known for at in range(len(text)) if text.startswith(w, at)
    }
