"""What a scenario or a move needs before it can run, and what to tell the user when that is missing."""

from collections.abc import Collection, Iterable

from msgspec import Struct

from troth._errors import unknown
from troth._gate.settings import EFFECTS, KEY_VARIABLES, PHONE, Settings, matches
from troth.history._record import Gap
from troth.spec import Operation

STAGING = ("clock", "accounts", "keys", "fault", "setting")
_KINDS = (*EFFECTS, *STAGING, "disposable", "exclusive", "key", "value")


class Unmet(Exception):
    """Ends a scenario without blame. Its promises that still lack a witness give this as the reason."""

    def __init__(self, *gaps: Gap | str) -> None:
        self.gaps = [Gap(gap) if isinstance(gap, str) else gap for gap in gaps]
        super().__init__("; ".join(map(str, self.gaps)))


class Hook(Struct):
    """What a staging hook says of itself."""

    supports: list[str] = []
    faults: list[str] = []
    settings: list[str] = []
    values: dict[str, str] = {}


def parse_needs(needs: str | Iterable[str]) -> frozenset[str]:
    """Needs such as `spend`, `key:other`, `value:models`, `clock`, `fault:NAME` and `setting:NAME`."""
    found = frozenset(needs.split() if isinstance(needs, str) else needs)
    for kind in {need.partition(":")[0] for need in found} - set(_KINDS):
        raise unknown("need", kind, _KINDS)
    return found


def changes_world(needs: Iterable[str]) -> bool:
    """Whether other traffic in the same world would disturb it, or be disturbed."""
    return any(need.partition(":")[0] in ("clock", "setting", "exclusive") for need in needs)


class Means:
    """What a run has to work with."""

    def __init__(self, settings: Settings, hook: Hook | None, roles: Collection[str]) -> None:
        self.settings = settings
        self.hook = hook or Hook()
        self._hooked = hook is not None
        self.roles = roles
        self.worlds = "worlds" in self.hook.supports
        self.exclusive = self.worlds or settings.throwaway
        self.values = self.hook.values | dict(settings.values)
        if settings.url is None:
            self.values.setdefault(PHONE, "+15555550123")  # the mock calls nobody
        elif PHONE not in settings.values:
            self.values.pop(PHONE, None)  # only the user can name a number to call

    def gaps(self, needs: Iterable[str]) -> list[Gap]:
        needs = {*needs, f"value:{PHONE}"} if "dial" in needs else needs
        return list(dict.fromkeys(filter(None, map(self._gap, sorted(needs)))))

    def closed(self, operation: Operation, effects: Iterable[str]) -> list[Gap]:
        """Why an operation may not be called at all."""
        if matches(
            self.settings.exclude, operation.id, operation.path, f"{operation.method} {operation.path}"
        ):
            return [Gap(f"{operation.id} was left out with --exclude")]
        return self.gaps(effects)

    def _gap(self, need: str) -> Gap | None:
        kind, _, name = need.partition(":")
        if kind in EFFECTS:
            return None if self.settings.allows(kind) else Gap(f"leave to {kind}", "--allow", kind)
        if kind == "key":
            variable = KEY_VARIABLES.get(name, "")
            missing = {"key": "a key", "other": "a second account's key"}.get(name, f"the {name} credential")
            return None if name in self.roles else Gap(missing, variable)
        if kind == "value":
            return None if name in self.values else Gap(f"the value of {name}", "--set", f"{name}=...")
        if kind == "exclusive":
            return None if self.exclusive else Gap("accounts that nobody else uses", "--disposable")
        if kind == "disposable":
            return None if self.settings.throwaway else Gap("a throwaway deployment", "--disposable")
        return self._staging_gap(kind, name)

    def _staging_gap(self, kind: str, name: str) -> Gap | None:
        offered = {"fault": self.hook.faults, "setting": self.hook.settings}.get(kind, self.hook.supports)
        what = f"the {kind} {name}" if name else "the clock" if kind == "clock" else kind
        if not self._hooked:
            return Gap(what, "--control", "URL")
        if (name or kind) not in offered:
            return Gap(f"the staging hook does not offer {what}")
        return None if self.exclusive else Gap("leave to stage outside a world of our own", "--disposable")
