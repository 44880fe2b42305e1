"""The proxy on a thread of this process."""

from contextlib import contextmanager
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from troth._background import Background
from troth._gate.transport import now
from troth._proxy import LiveHistory, Proxy
from troth._runner.sides import promises_for
from troth.history._record import RunMetadata
from troth.serving._http.listener import bind, url_of


@dataclass
class Proxied:
    url: str
    live_history: LiveHistory
    warnings: list[str] = field(default_factory=list)
    checked: object = None  # once it has stopped

    @property
    def exchanges(self):
        return self.checked.record.exchanges

    @property
    def verdicts(self):
        return {each.promise.id: each.result for each in self.checked.verdicts}


@contextmanager
def proxying(api, url, tls=True, clock=now, tell=None):
    live_history = LiveHistory(api, promises_for(api), RunMetadata(mode="proxy", url=url), clock)
    background, listening = Background("proxy"), bind("127.0.0.1", 0)
    proxied = Proxied(url_of(listening) + urlsplit(url).path, live_history)
    proxy = Proxy(live_history, tls, proxied.warnings.append)
    background.run(proxy.listen(listening))
    watching = tell and background.submit(live_history.watch(tell))
    try:
        yield proxied
        assert not (watching and watching.done()), watching.exception()
    finally:
        background.run(proxy.close())
        background.close()
    proxied.checked = live_history.checked()
