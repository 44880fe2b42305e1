import json
import re
import time
import zlib
from codecs import BOM_UTF8
from datetime import datetime
from pathlib import Path

import httpx
import pytest
from httpx_sse import EventSource

from support.judges import judge
from support.kiln import api, client_of, talk
from troth.serving import Mock, Reply
from troth.serving._variants import offered

STATES = ["loading", "hot", "cooling", "cold"]


def frames(content):
    """As another library reads them. It does not know that a stream may start with a byte order mark."""
    reply = httpx.Response(
        200, headers={"Content-Type": "text/event-stream"}, content=content.removeprefix(BOM_UTF8)
    )
    return [(event.event, event.json()) for event in EventSource(reply).iter_sse() if event.data]


def stream_of(kiln, firing):
    with kiln.watch(firing) as stream:
        return stream.read()


def meaning(value):
    """What is left of a firing when all that is free to differ is taken out."""
    if isinstance(value, list):
        return [meaning(item) for item in value]
    if not isinstance(value, dict):
        return value
    free = ("created_at", "ticket", "shelf")
    return {name: meaning(v) for name, v in value.items() if not name.startswith("x_") and name not in free}


def test_keys_are_reordered_by_the_seed_and_stay_so(open_kiln):
    plain, kiln = open_kiln().fire(), open_kiln(variants=["reordered-keys"])
    firing = kiln.fire()
    assert meaning(firing) == meaning(plain)
    assert list(plain) != list(firing) == list(kiln.fire())
    assert list(firing) != list(open_kiln(seed=1, variants=["reordered-keys"]).fire())


def test_extra_fields_go_into_open_objects_and_not_into_closed_ones_or_maps(open_kiln):
    kiln = open_kiln(pace="instant", variants=["extra-fields"])
    firing = kiln.fire(labels={"a": "b"})
    assert (firing["shelf"], firing["labels"]) == ({"row": 1}, {"a": "b"})
    frame, message = frames(stream_of(kiln, firing))[0][1], talk(kiln.world.url, "hello")[0]
    for extended in (firing, firing["cones"][0], frame, message, kiln.post(name="").json()):
        assert sum(name.startswith("x_") for name in extended) == 2
    assert kiln.client.get("/whoami").json() == {"name": "test"}


def test_free_text_is_reworded_and_what_was_alike_stays_alike(open_kiln):
    kiln = open_kiln(variants=["other-messages"])
    first, again, other = (kiln.client.get(f"/firings/{name}").json() for name in "aab")
    assert first == again != other
    assert first["error"] == "not_found"
    assert "firing" not in first["message"]
    assert "operation" not in kiln.client.get("/pots").json()["message"]
    [message] = talk(kiln.world.url, "hello")
    assert message["heard"] == "hello"
    assert message["message"] != "Go on."


def test_a_clients_own_data_is_never_taken_for_free_text_or_a_moment(open_kiln):
    moment = "2030-01-01T00:00:00Z"
    sent = {"name": moment, "labels": {"due_at": moment, "message": "Mine."}}
    firing = open_kiln(variants=["other-timestamps", "other-messages"]).fire(**sent)
    assert {name: firing[name] for name in sent} == sent


@pytest.mark.parametrize(("seed", "offset"), [(0, "+00:00"), (1, "+05:30"), (2, "-08:00")])
def test_a_moment_is_respelled_and_stays_the_same(open_kiln, seed, offset):
    kiln = open_kiln(seed=seed, variants=["other-timestamps"])
    created = kiln.fire()["created_at"]
    assert re.fullmatch(r".*\.\d{6}" + re.escape(offset), created)
    assert datetime.fromisoformat(created).timestamp() == pytest.approx(kiln.world.clock.now(), abs=0.0011)


def test_a_variant_leaves_a_cached_reply_as_it_is(open_kiln):
    cached = Reply(404, b'{"error":"not_found","message":"Gone."}')
    kiln = open_kiln(handlers={"look": lambda *_: cached}, variants=["other-messages"])
    assert kiln.client.get("/firings/x").json()["message"] != "Gone."
    assert cached.body == b'{"error":"not_found","message":"Gone."}'


def test_odd_frames_try_every_liberty_and_carry_the_same_events(open_kiln):
    kiln = open_kiln(pace="instant", variants=["odd-frames"])
    firing = kiln.fire(name=" 茶碗\u2028\n")
    streams = [stream_of(kiln, firing) for _ in range(20)]
    for stream in streams:
        assert frames(stream) == [("firing", firing | {"state": state}) for state in STATES]
    liberties = [b"^" + BOM_UTF8, b"\r\r", b"\r\n\r\n", b"\n\n", b"data:{", b'data:  +"id', b"}[\r\n]+event"]
    for liberty in [*liberties, b"[\r\n]id: ", b"retry: ", b"trace: ", b"[\r\n]:"]:
        assert any(re.search(liberty, stream) for stream in streams), liberty


@pytest.mark.parametrize(
    ("accepted", "encoding"),
    [
        ("br, GZIP", "gzip"),
        ("gzip;q=0.5", "gzip"),
        ("identity", None),
        ("gzip;q=0", None),
        ("x-gzipped", None),
    ],
)
def test_gzip_is_for_clients_that_accept_it(open_kiln, accepted, encoding):
    kiln = open_kiln(variants=["gzip"])
    reply = kiln.client.get("/whoami", headers={"Accept-Encoding": accepted})
    assert reply.headers.get("Content-Encoding") == encoding
    assert reply.json() == kiln.world.journal[0].json == {"name": "test"}


def test_a_compressed_stream_holds_no_frame_back(open_kiln):
    kiln, unpacker = open_kiln(variants=["gzip"]), zlib.decompressobj(wbits=31)
    with kiln.watch(kiln.fire()) as stream:
        pieces, first = stream.iter_raw(), b""
        while not first.endswith(b"\n\n"):
            first += unpacker.decompress(next(pieces))
        kiln.world.clock.advance(1800)
        rest = unpacker.decompress(b"".join(pieces))
    assert (len(frames(first)), len(frames(rest)), unpacker.eof) == (1, 3, True)


def test_under_a_base_path_the_root_serves_only_the_control_api(open_kiln):
    kiln = open_kiln(variants=["base-path"])
    root = kiln.world.url.removesuffix("/gateway/eu-1")
    assert kiln.fire()["ticket"] == f"{root}/gateway/eu-1/ticket"
    assert kiln.client.get(f"{root}/whoami").json() == {"error": "This API is served under /gateway/eu-1."}
    assert kiln.client.get(f"{root}/_troth/journal").json() == kiln.client.get("/_troth/journal").json()
    for variants in ([], ["base-path"]):
        url = kiln.world.url + kiln.client.post("/_troth/worlds", json={"variants": variants}).json()["path"]
        with client_of(url) as child:
            assert child.post("/firings", json={"name": "Jug"}).json()["ticket"] == f"{url}/ticket"
            assert child.get("/_troth/journal").json()["total"] == 1


def test_slow_replies_lag_in_real_time(open_kiln, monkeypatch):
    monkeypatch.setattr("troth.serving._variants._STALL_SHARE", 1)
    kiln = open_kiln(variants=["slow-replies"], frozen=False)
    start, sent = time.monotonic(), kiln.world.clock.now()
    created = datetime.fromisoformat(kiln.fire()["created_at"]).timestamp()
    assert created - sent > 0.24
    assert time.monotonic() - start > 0.49


def test_mixed_picks_by_the_seed_among_all_variants(open_kiln):
    picks = [open_kiln(seed=seed, variants=["mixed"]).world.variants for seed in range(12)]
    assert len(set(picks)) == 12
    assert set().union(*picks) == offered(api().mock).keys() - {"mixed"}
    assert open_kiln(seed=3, variants=["mixed", "gzip"]).world.variants == picks[3] | {"gzip"}


@pytest.mark.parametrize("seed", range(12))
def test_any_mix_means_the_same_and_keeps_the_spec(open_kiln, seed):
    variants = ["mixed"] if seed else offered(api().mock)
    kiln = open_kiln(seed=seed, pace="instant", variants=variants)
    firing = kiln.fire(labels={"a": "b"})
    assert meaning(firing) == meaning(open_kiln(seed=seed, pace="instant").fire(labels={"a": "b"}))
    assert frames(stream_of(kiln, firing)) == [("firing", firing | {"state": state}) for state in STATES]
    assert talk(kiln.world.url, "hello")[0]["heard"] == "hello"
    assert json.loads(kiln.post("no-fuel").content)["error"] == "no_fuel"
    for entry in kiln.world.journal:
        if entry.operation != "watch":
            judge(api().spec, entry)


def test_the_manual_lists_every_general_variant():
    page = (Path(__file__).parents[3] / "docs/mocks.md").read_text(encoding="utf-8")
    section = page.split("## Variants")[1].split("\n## ")[0]
    assert re.findall(r"^\| `(.*?)`", section, re.MULTILINE) == list(offered(Mock()))
