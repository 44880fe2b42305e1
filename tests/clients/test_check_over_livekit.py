"""`troth check cosmo` in LiveKit rooms."""

import re
import socket

import pytest
from defects.cosmo import defects
from livekit.protocol import rtc as signals

from troth._gate.settings import Settings
from troth._livekit import host
from troth._livekit.peers import Peer
from troth._registry import find_api
from troth._reporting.build import compile_report
from troth._runner.judging import promises_of, tally
from troth.checking.runner import check
from troth.testing import Server

pytestmark = pytest.mark.usefixtures("isolated")

API = find_api("cosmo")
LIVE = sorted(each.id for each in API.contract.promises.values() if each.topic == "Live protocol")
DEFECTS = [each for each in defects if each.promise in LIVE and not each.searched]


def over_livekit(api, only, **settings):
    return check(api, Settings(only=only, values={"transport": "livekit"}, shrink=False, **settings))


def rooms(checked):
    return [each for each in checked.record.exchanges if each.is_room]


def check_hosted(api=API, only=("context-is-not-a-turn",), **settings):
    """Check a deployment that has no WebSocket route, as the hosted service has none."""
    with Server(api) as server, server.world(pace="instant") as world:
        world.stage(websocket_available=False)
        given = {"url": world.url, "keys": {"key": world.key}, "allow": ["write", "spend", "delete"]}
        return check(api, Settings(only=only, search=False, shrink=False, **given | settings))


def changing(operation, change):
    async def middleware(call, proceed):
        reply = await proceed(call)
        if call.operation_id == operation and reply.status == 200:
            change(reply.body)
        return reply

    return API.with_mock(API.mock.wrapped(middleware))


def test_every_live_promise_holds():
    checked = over_livekit(API, LIVE, search=False)

    promises = compile_report([checked]).promises
    assert {each.id: (each.verdict, each.missing) for each in promises if each.verdict != "held"} == {}
    assert len(promises) == len(LIVE)
    assert rooms(checked)
    assert not [each for each in checked.record.exchanges if each.operation == "connect_session"]


@pytest.mark.parametrize("defect", DEFECTS, ids=str)
def test_a_defect_breaks_its_promise(defect):
    with defect.seeded() as api:
        checked = over_livekit(api, [defect.promise], fail_fast=True, search=False)

    [verdict] = checked.verdicts
    assert verdict.result == "broken", (verdict.gaps, verdict.tally.error)
    assert rooms(checked)


def test_a_deployment_with_no_websocket_is_checked_in_rooms_that_count_against_the_budget():
    checked = check_hosted()

    assert {each.result for each in checked.verdicts} == {"held"}
    starts = [each for each in checked.record.exchanges if each.operation.endswith(("_start", "_session"))]
    started = [each for each in starts if each.request.method == "POST"]
    assert checked.record.metadata.spent == len(started) + len(rooms(checked))


def test_a_room_on_another_origin_needs_leave():
    def move(reply):
        reply["livekit_url"] = reply["livekit_url"].replace("127.0.0.1", "localhost")

    checked = check_hosted(changing("start_realtime_session", move))

    assert rooms(checked) == []
    for verdict in checked.verdicts:
        assert verdict.result == "not_exercised"
        assert "--origin" in {gap.flag for gap in verdict.gaps}


def test_the_stun_and_turn_servers_that_a_room_names_are_not_asked(monkeypatch):
    with socket.socket(type=socket.SOCK_DGRAM) as named:
        named.bind(("127.0.0.1", 0))
        named.setblocking(False)
        urls = [f"{kind}:127.0.0.1:{named.getsockname()[1]}" for kind in ("stun", "turn")]
        plain_welcome = host.join_response

        def welcome(*arguments):
            join = plain_welcome(*arguments)
            join.ice_servers.append(signals.ICEServer(urls=urls, username="user", credential="password"))
            return join

        monkeypatch.setattr(host, "join_response", welcome)
        [verdict] = over_livekit(API, ["session-state-is-whole"], search=False).verdicts

        assert verdict.result == "held"
        with pytest.raises(BlockingIOError):
            named.recv(1)


def test_an_agent_that_is_ready_only_by_its_attribute_is_judged(monkeypatch):
    send = host.Host.send
    monkeypatch.setattr(host.Host, "send", lambda self, text: '"ready"' in text or send(self, text))

    checked = over_livekit(API, ["session-state-is-whole"], search=False)

    assert [each.result for each in checked.verdicts] == ["held"]


def test_media_that_cannot_be_reached_is_not_held_against_the_deployment(monkeypatch):
    describe = Peer.describe

    async def without_candidates(peer):
        return re.sub("a=candidate:.*\n", "", await describe(peer))

    monkeypatch.setattr(Peer, "describe", without_candidates)
    monkeypatch.setattr(host, "CONNECT_SECONDS", 1)

    checked = check_hosted(only=["config-then-ready", "socket-does-not-crash"])

    for verdict in checked.verdicts:
        assert verdict.result == "not_exercised"
        assert "its media could not be reached" in str(verdict.gaps[0])


def test_a_malformed_packet_breaks_the_promise_about_schemas(monkeypatch):
    send = host.Host.send
    monkeypatch.setattr(host.Host, "send", lambda self, text: send(self, text.replace("false", '"no"')))

    checked = over_livekit(API, ["session-state-is-whole"], search=False)

    [history] = [each for _, each in checked.record.histories(API.spec) if any(e.is_room for e in each)]
    [promise] = [each for each in promises_of(API) if each.id == "body-matches-schema"]
    assert tally(promise, history).breaches


def test_a_proxy_in_the_environment_does_not_come_between_the_library_and_its_relay(monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for name in ("HTTP_PROXY", "http_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{closed.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        checked = over_livekit(API, ["session-state-is-whole"], search=False)

    assert [each.result for each in checked.verdicts] == ["held"]


def test_a_server_with_only_the_older_route_is_joined():
    async def hide_v1(call, proceed):
        reply = await proceed(call)
        return type(reply)(404) if "/rtc/v1" in call.request.path else reply

    checked = over_livekit(API.with_mock(API.mock.wrapped(hide_v1)), ["session-state-is-whole"], search=False)

    assert [each.result for each in checked.verdicts] == ["held"]
    assert {each.request.path.rpartition("/")[2] for each in rooms(checked)} == {"rtc"}


def test_without_the_extra_nothing_is_started_and_the_report_says_what_to_install(monkeypatch):
    monkeypatch.setattr("troth.checking._rooms.is_installed", lambda *_: False)

    checked = check_hosted()

    assert not [each for each in checked.record.exchanges if each.operation == "start_realtime_session"]
    for verdict in checked.verdicts:
        assert verdict.result == "not_exercised"
        assert any("pip install 'troth[livekit]'" in str(gap) for gap in verdict.gaps)
