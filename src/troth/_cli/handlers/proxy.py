"""`troth proxy`: what it does."""

import asyncio
import signal
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from troth._cli.finish import Ending
from troth._cli.handlers.mock import listen_on, until_stopped
from troth._gate.settings import check_url, client_tls
from troth._proxy import LiveHistory, Proxy
from troth._reporting.wording import plural
from troth._runner.judging import Checked, Verdict
from troth._runner.sides import Judged, promises_for
from troth.history._record import Record, RunMetadata
from troth.serving._http.listener import raise_file_limit, url_of
from troth.spec import Access

MAX_CAUSES = 5  # that are shown of one promise as they happen


def run_proxy(
    *,
    api: str,
    project: Path,
    overlays: Sequence[Path],
    root: Path | None,
    url: str,
    port: int | None,
    host: str,
    judged: Judged,
    only: Sequence[str],
    values: Sequence[tuple[str, str]],
    secret_names: Sequence[str],
    ca: Path | None,
    cert: Path | None,
    cert_key: Path | None,
    **options: Any,
) -> int:
    ending = Ending.take(options)
    check_url(url)
    access = Access(url=url, ca=ca, cert=cert, cert_key=cert_key)
    found = ending.find(api, project, overlays, only, judged, root, access)
    say = ending.terminal.say
    tls = client_tls(*(str(file) if file else None for file in (ca, cert, cert_key)))
    known = RunMetadata(
        mode="proxy",
        url=url.rstrip("/"),
        values=dict(values),
        only=list(only),
        certified=bool(cert),
    )
    live_history = LiveHistory(found, promises_for(found, only, judged), known, secret_names=secret_names)
    proxy = Proxy(live_history, tls, warn=lru_cache(maxsize=1)(say))  # the same trouble is told once
    told: dict[str, set[str]] = {}

    def tell(verdict: Verdict) -> None:
        causes = told.setdefault(verdict.promise.id, set())
        breaches = verdict.tally.breaches
        verdict.tally.breaches = {cause: each for cause, each in breaches.items() if cause not in causes}
        if verdict.tally.breaches and len(causes) < MAX_CAUSES:
            causes.update(breaches)
            ending.show_breaches(Checked(found, Record(found.name, known), [verdict]))

    async def run() -> None:
        await proxy.reach()  # before listening, or the proxy could reach itself
        ending.prepare()
        stopped = until_stopped()
        listening = listen_on(host, port)
        await proxy.listen(listening)
        say(f"Proxying {found.name} at {url_of(listening)}{urlsplit(known.url).path}")
        say(f"  to {known.url}. Ctrl-C writes the reports.")
        watching = asyncio.create_task(live_history.watch(tell))
        await stopped
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)  # a second one must not cost the reports
        watching.cancel()
        await proxy.close()

    raise_file_limit()
    asyncio.run(run())
    checked = live_history.checked()
    ending.show(checked)
    notes = []
    if live_history.forgotten:
        earlier = plural(live_history.forgotten, "earlier request")
        notes.append(f"To bound memory, history.har leaves out {earlier}.")
        say(notes[0])
    return ending.finish([checked], notes=notes)
