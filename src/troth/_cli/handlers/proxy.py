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
from troth._gate.settings import check_url, client_tls, without_secrets
from troth._proxy import Docket, Proxy
from troth._reporting.conclusion import plural
from troth.checking.judging import Checked, Verdict
from troth.conduct import Judged, promises_for
from troth.history._record import Circumstances, Record
from troth.serving._http.listener import raise_file_limit, url_of

MOST_CAUSES = 5  # that are shown of one promise as they happen


def run_proxy(
    *,
    api: str,
    project: Path,
    overlays: Sequence[Path],
    url: str,
    port: int | None,
    host: str,
    judged: Judged,
    only: Sequence[str],
    values: Sequence[tuple[str, str]],
    ca: Path | None,
    cert: Path | None,
    cert_key: Path | None,
    **options: Any,
) -> int:
    ending = Ending.take(options)
    found, say = ending.find(api, project, overlays, only, judged), ending.terminal.say
    check_url(url)
    tls = client_tls(*(str(file) if file else None for file in (ca, cert, cert_key)))
    known = Circumstances(
        mode="proxy",
        url=url.rstrip("/"),
        values=without_secrets(dict(values)),
        only=list(only),
        certified=bool(cert),
    )
    docket = Docket(found, promises_for(found, only, judged), known)
    proxy = Proxy(docket, tls, warn=lru_cache(maxsize=1)(say))  # the same trouble is told once
    told: dict[str, set[str]] = {}

    def tell(verdict: Verdict) -> None:
        causes, breaches = told.setdefault(verdict.promise.id, set()), verdict.tally.breaches
        verdict.tally.breaches = {cause: each for cause, each in breaches.items() if cause not in causes}
        if verdict.tally.breaches and len(causes) < MOST_CAUSES:
            causes.update(breaches)
            ending.show_breaches(Checked(found, Record(found.name, known), [verdict]))

    async def run() -> None:
        await proxy.reach()  # before listening, or the proxy could reach itself
        ending.prepare()
        stopped, listening = until_stopped(), listen_on(host, port)
        await proxy.listen(listening)
        say(f"Proxying {found.name} at {url_of(listening)}{urlsplit(known.url).path}")
        say(f"  to {known.url}. Ctrl-C writes the reports.")
        watching = asyncio.create_task(docket.watch(tell))
        await stopped
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)  # a second one must not cost the reports
        watching.cancel()
        await proxy.close()

    raise_file_limit()
    asyncio.run(run())
    checked = docket.checked()
    ending.show(checked)
    if docket.forgotten:
        say(f"To bound memory, history.har leaves out {plural(docket.forgotten, 'earlier request')}.")
    return ending.finish([checked])
