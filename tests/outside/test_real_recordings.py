"""HAR files that Chromium's DevTools, Playwright and mitmproxy write, of clean and of defective mocks."""

import os
import re
import shutil
import signal
import socket
import subprocess
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass

import pytest

from support.archives import having
from support.seeding import all_defects
from troth._audit import read_recordings
from troth._registry import find_api
from troth._runner.judging import judge
from troth.testing import Server

# The page pauses between requests, as a person's clicks would, so that a millisecond clock can order them.
PRELUDE = """async ([url, key]) => {
  const pause = ms => new Promise(done => setTimeout(done, ms));
  const ask = async (path, body, more) => {
    await pause(40);
    const headers = {Authorization: `Bearer ${key}`, 'Content-Type': 'application/json', ...more};
    return fetch(url + path, body ? {method: 'POST', headers, body: JSON.stringify(body)} : {headers});
  };
  const json = async (...asked) => (await ask(...asked)).json();
"""
JOURNEYS = {
    "mumo": """
  const ack = await json('/api/deliberation', {prompt: 'Öl oder Gas?'});
  const progress = await ask(ack.progress_url);
  await progress.text();
  await (await ask(ack.progress_url, null, {'If-None-Match': progress.headers.get('ETag')})).text();
  await json(`/api/sessions/${ack.session_id}`);
  const headers = {Authorization: `Bearer ${key}`, 'X-Troth-Fault': 'delay=5'};
  await fetch(url + '/api/credit', {headers, signal: AbortSignal.timeout(200)}).catch(() => {});
""",
    "asktone": """
  await (await ask('/synthesize', {prompt: 'Öl oder Gas? 🔥', stream: true})).text();
  await json('/synthesize', {prompt: ''});
""",
    "cosmo": """
  const config = {type: 'session-config', sdk: {name: 'page', version: '1'}};
  const start = await json('/api/v1/external/realtime/session/ws-start', config);
  const live = new WebSocket(start.ws_url, [start.ws_subprotocol]);
  live.onmessage = ({data}) => {
    const type = typeof data === 'string' && JSON.parse(data).type;
    if (type === 'ready') live.send('{"type": "ping"}');
    if (type === 'pong') live.send('{"type": "end"}');
  };
  await new Promise(done => live.onclose = done);
""",
    "mycouncil": """
  const form = new FormData();
  form.append('content', 'Öl oder Gas?');
  form.append('files', new Blob(['Gas ist teuer, Öl auch.']), 'notes.txt');
  const headers = {Authorization: `Bearer ${key}`};
  const job = await (await fetch(url + '/api/v1/debate', {method: 'POST', headers, body: form})).json();
  await json(`/api/v1/jobs/${job.job_id}`);
  await (await ask(`/api/conversations/${job.conversation_id}/export/pdf`)).arrayBuffer();
""",
}
DEFECTS = {
    "mumo": "mumo/etag-match-is-304:condition_is_ignored",
    "asktone": "asktone/chunks-add-up:first_chunk_lost",
    "cosmo": "cosmo/ping-pong:two_handlers_answer_a_ping",
}
EXPORT = """async sanitize => {
  const [HAR, Logs, Common] = await Promise.all(
    ['models/har/har', 'models/logs/logs', 'core/common/common'].map(name => import(`./${name}.js`)));
  let text = '';
  const file = {write: async more => { text += more; }, close: async () => {}};
  const requests = Logs.NetworkLog.NetworkLog.instance().requests();
  await HAR.Writer.Writer.write(file, requests, {sanitize}, new Common.Progress.Progress());
  return text;
}"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@dataclass
class Trip:
    world: object
    defect: object
    url: str


@pytest.fixture
def trips():
    """A clean mock of each API, and three defective ones. One recording holds them all."""
    defects = {str(each): each for each in all_defects()}
    wanted = [(api, None) for api in JOURNEYS] + [(api, defects[name]) for api, name in DEFECTS.items()]
    with ExitStack() as stack:
        trips = []
        for name, defect in wanted:
            with defect.seeded() if defect else nullcontext(find_api(name)) as api:
                server = stack.enter_context(Server(api))
            world = stack.enter_context(server.world(pace="instant", frozen=False))
            trips.append(Trip(world, defect, world.url))
        yield trips


def open_page(context, trips):
    """On another origin, so that there are preflights and an entry that is none of the API's."""
    page = context.new_page()
    page.goto(trips[0].world.url.replace("127.0.0.1", "localhost") + "/nothing")
    return page


def travel(page, trips):
    for trip in trips:
        with trip.defect.seeded() if trip.defect else nullcontext():
            page.evaluate(PRELUDE + JOURNEYS[trip.world.api.name] + "}", [trip.url, trip.world.key])


def assert_right_verdicts(trips, file):
    for trip in trips:
        api = trip.world.api
        # Where there is one deployment of the API, its URL is worked out.
        record = read_recordings(api, [file], trip.url if api.name in DEFECTS else None).record
        verdicts = {each.promise.id: each.result for each in judge(api, record).verdicts}
        called = [entry.operation for entry in trip.world.journal if entry.operation]
        # The fifth is aborted, which a proxy may not have noticed by the time that it stops.
        assert [each.operation for each in record.exchanges][:4] == called[:4]
        assert trip.world.key not in repr(record)
        assert having("broken", verdicts) | having("error", verdicts) == {
            trip.defect and trip.defect.promise
        } - {None}
        witnessed = {"body-matches-schema", *re.findall("/(.*):", DEFECTS.get(api.name, ""))}
        assert trip.defect or witnessed <= having("held", verdicts)


def test_what_the_network_panel_exports(launch, trips, tmp_path):
    port = free_port()
    debugger = f"127.0.0.1:{port}"
    with launch(f"--remote-debugging-port={port}", f"--remote-allow-origins=http://{debugger}") as browser:
        context = browser.new_context()
        context.set_default_timeout(300_000)
        page, tools = open_page(context, trips), context.new_page()
        target = context.new_cdp_session(page).send("Target.getTargetInfo")["targetInfo"]["targetId"]
        tools.goto(f"http://{debugger}/devtools/devtools_app.html?ws={debugger}/devtools/page/{target}")
        tools.wait_for_selector(".root-view", state="attached")

        def catch_up(mark):
            while mark not in tools.evaluate(EXPORT, True):
                page.evaluate("mark => fetch(mark).then(reply => reply.text())", mark)

        catch_up("/the-beginning")
        travel(page, trips)
        catch_up("/the-end")
        for name, sanitize in {"whole.har": False, "sanitized.har": True}.items():
            (tmp_path / name).write_text(tools.evaluate(EXPORT, sanitize))

    assert_right_verdicts(trips, tmp_path / "whole.har")
    assert_right_verdicts(trips, tmp_path / "sanitized.har")
    assert "Bearer" not in (tmp_path / "sanitized.har").read_text()


def test_what_playwright_records(browser, trips, tmp_path):
    with browser.new_context(record_har_path=tmp_path / "traffic.har") as context:
        travel(open_page(context, trips), trips)

    assert_right_verdicts(trips, tmp_path / "traffic.har")


def test_what_mitmproxy_records(browser, trips, tmp_path):
    mitmdump = os.environ.get("MITMDUMP") or shutil.which("mitmdump")
    assert mitmdump, "This test needs mitmproxy: put `mitmdump` on the PATH, or name it in MITMDUMP."
    settings = ["hardump=traffic.har", "confdir=.", "keep_host_header=true", "flow_detail=0"]
    command = [mitmdump, *(f"--set={each}" for each in settings)]
    for trip in trips:
        trip.url = f"http://127.0.0.1:{free_port()}"
        command += ["--mode", f"reverse:{trip.world.url}@{trip.url.removeprefix('http://')}"]
    unbuffered = os.environ | {"PYTHONUNBUFFERED": "1"}
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, env=unbuffered) as process:
        try:
            assert all(any(b"listening" in line for line in process.stdout) for _ in trips)
            with browser.new_context() as context:
                page = open_page(context, trips)
                travel(page, trips)
                page.goto(f"{trips[0].url}/nothing")  # by now it has seen the last socket end
        finally:
            process.send_signal(signal.SIGINT)

    assert_right_verdicts(trips, tmp_path / "traffic.har")
