"""Journal entries without their secrets. A client may send a real password or key to a mock."""

from dataclasses import dataclass, replace

from msgspec import structs

from troth.history._exchange import Content, Message
from troth.history._hiding import Hider
from troth.history._redaction import Redactor, hide_quotations
from troth.serving._journal import Entry, Journal
from troth.serving._world import World
from troth.spec import Spec


def secrets_of(world: World) -> "JournalSecrets":
    """What hides a world's secrets, also one that only another entry of its journal names."""
    secrets = world.shared(_SecretsOf(world.spec, tuple(world.keys.values())))
    secrets.catch_up(world.journal)
    return secrets


@dataclass(frozen=True)
class _SecretsOf:
    """Makes a world's `JournalSecrets`. Two for one document are equal, so the world keeps only one."""

    spec: Spec
    keys: tuple[str, ...]

    def __call__(self) -> "JournalSecrets":
        return JournalSecrets(self.spec, self.keys)


class JournalSecrets:
    def __init__(self, spec: Spec, keys: tuple[str, ...]) -> None:
        self._spec = spec
        self._redactor = Redactor()
        self._hider = Hider(spec, self._redactor)
        for key in keys:  # a client may send one under any name
            self._redactor.conceal(key)
        self._read = 0  # the number of the last entry that was looked through

    def catch_up(self, journal: Journal) -> None:
        if self._read < journal.total:
            self._redactor.forget_older()
            for entry in journal:
                if entry.number > self._read:
                    self.hide(entry)
            self._read = journal.total

    def hide_text(self, text: str) -> str:
        return self._hider.hide_text(text)

    def hide_head(self, entry: Entry) -> Entry:
        """As `hide`, for those who will not look at the bodies, which take most of the time."""
        if entry.refusal or entry.near_misses or entry.tolerated:  # these may quote a body
            return self.hide(entry)
        request = replace(entry.request, body=b"")
        return self.hide(structs.replace(entry, request=request, body=b"", streaming=None, messages=[]))

    def hide(self, entry: Entry) -> Entry:
        """A copy with an alias for each secret. The body of an open stream is what it has sent so far."""
        request, hider = entry.request, self._hider
        operation, variables = self._spec.router.find(request.method, request.path) or (None, {})
        hider.caller(request)
        messages = [Message(at, "server", text) for at, _, text in entry.messages]
        headers = {name.lower(): value for name, value in entry.headers.items()}
        body = entry.body if entry.streaming is None else bytes(entry.streaming)
        url = entry.base_url if entry.outgoing else entry.sent_path
        real = Content(url, hider.hide_credentials(request), headers, body, messages)
        shown = hider.hide(real, operation, variables)
        quoted = hider.secrets_in(shown)
        texts = zip(entry.messages, shown.messages, strict=True)
        return structs.replace(
            entry,
            base_url=shown.url if entry.outgoing else "",
            sent_path=shown.url,
            refusal=hide_quotations(self._redactor.hide_text(entry.refusal), quoted),
            request=shown.request,
            headers={name: shown.headers[name.lower()] for name in entry.headers},
            body=shown.body or b"",
            messages=[(at, sender, message.text or "") for (at, sender, _), message in texts],
            near_misses=tuple(hide_quotations(text, quoted) for text in entry.near_misses),
            tolerated=tuple(replace(p, message=hide_quotations(p.message, quoted)) for p in entry.tolerated),
        )
