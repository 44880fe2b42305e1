"""What a scenario or a move needs before it can run, and what to tell the user when that is missing."""

from collections.abc import Collection, Iterable, Mapping
from typing import Protocol

from msgspec import Struct

from troth._errors import TrothError, unknown_name
from troth._gate.effects import Effect
from troth._gate.settings import EFFECTS, KEY_VARIABLES, Settings
from troth.history._record import SkipReason
from troth.spec import Operation

STAGING = ("clock", "accounts", "keys", "fault", "setting")
_NAMED = ("key", "value", "fault", "setting")  # the kinds that are written as `kind:NAME`
_KINDS = (*EFFECTS, *STAGING, "disposable", "exclusive", "key", "value")


class Skip(Exception):
    """Ends a scenario without blame. Its promises that still lack a witness give this as the reason.

    Raise it with the reasons, each a sentence or a `SkipReason`.
    """

    def __init__(self, *gaps: SkipReason | str) -> None:
        self.gaps = [SkipReason(gap) if isinstance(gap, str) else gap for gap in gaps]
        super().__init__("; ".join(map(str, self.gaps)))


class Withheld(Skip):
    """The gate could not show a request to be harmless."""

    def __init__(self, operation: Operation, reason: SkipReason) -> None:
        super().__init__(reason)
        self.operation = operation


class Declarations(Protocol):
    """What an API adds to the effects and the credentials that every API has."""

    @property
    def own_effects(self) -> Mapping[str, Effect]: ...

    @property
    def credentials(self) -> Mapping[str, str]: ...


class ControlCapabilities(Struct):
    """What a staging hook says of itself."""

    supports: list[str] = []
    faults: list[str] = []
    settings: list[str] = []
    values: dict[str, str] = {}


def parse_needs(needs: str | Iterable[str]) -> frozenset[str]:
    """Needs such as `spend`, `key:other`, `value:models`, `clock`, `fault:NAME` and `setting:NAME`."""
    return frozenset(needs.split() if isinstance(needs, str) else needs)


def check_need(need: str, declared: Declarations) -> None:
    """Raise if there is no such need."""
    kind, _, name = need.partition(":")
    if kind not in _KINDS and kind not in declared.own_effects:
        raise unknown_name("need", kind, [*_KINDS, *declared.own_effects])
    if bool(name) != (kind in _NAMED):
        raise TrothError(f"The need {need!r} must be written as {kind}{':NAME' if kind in _NAMED else ''}.")
    if kind == "key" and name not in KEY_VARIABLES and name not in declared.credentials:
        raise unknown_name("credential", name, [*KEY_VARIABLES, *declared.credentials])


def changes_world(needs: Iterable[str]) -> bool:
    """Whether other traffic in the same world would disturb it, or be disturbed."""
    return any(need.partition(":")[0] in ("clock", "setting", "exclusive") for need in needs)


class Capabilities:
    """What a run has to work with."""

    def __init__(
        self,
        settings: Settings,
        declared: Declarations,
        hook: ControlCapabilities | None,
        roles: Collection[str],
    ) -> None:
        self.settings = settings
        self._declared = declared
        self.key_variables = {**KEY_VARIABLES, **declared.credentials}
        self.hook = hook or ControlCapabilities()
        self._hooked = hook is not None
        self.roles = roles
        self.worlds = "worlds" in self.hook.supports
        self.exclusive = self.worlds or settings.throwaway
        self.values = self.hook.values | dict(settings.values)
        for effect in declared.own_effects.values():
            if effect.only_to and not settings.is_deployment:
                self.values.setdefault(effect.only_to, effect.on_mock)
            elif effect.only_to not in settings.values:
                self.values.pop(effect.only_to, None)  # only the user can name it, and no hook

    @property
    def shares_data(self) -> bool:
        """Whether the run's requests go where data may be that is not its own."""
        return self.settings.is_deployment and not self.worlds

    def confining_values(self, effects: Iterable[str]) -> list[str]:
        """The names of the user's values that a request with these effects must hold."""
        own = self._declared.own_effects
        return [own[name].only_to for name in effects if name in own and own[name].only_to]

    def gaps(self, needs: Iterable[str]) -> list[SkipReason]:
        """Those of the needs that are not met."""
        wanted = set(needs)
        wanted |= {f"value:{name}" for name in self.confining_values(wanted)}
        return list(dict.fromkeys(filter(None, map(self._gap, sorted(wanted)))))

    def closed(self, operation: Operation, effects: Iterable[str]) -> list[SkipReason]:
        """Why an operation may not be called at all."""
        if self.settings.excludes(operation):
            return [SkipReason(f"{operation.id} was left out with --exclude")]
        if operation.other_host and self.settings.is_deployment and not self.settings.includes(operation):
            return [SkipReason(f"a check of its own, as the document serves it from {operation.other_host}")]
        return self.gaps(effects)

    def _gap(self, need: str) -> SkipReason | None:
        check_need(need, self._declared)
        kind, _, name = need.partition(":")
        if kind in STAGING:
            return self._staging_gap(kind, name)
        if kind == "key":
            known = {"key": "a key", "other": "a second account's key"}
            met = name in self.roles
            gap = SkipReason(known.get(name, f"the {name} credential"), self.key_variables[name])
        elif kind == "value":
            met = name in self.values
            gap = SkipReason(f"the value of {name}", "--set", f"{name}=...")
        elif kind == "exclusive":
            met = self.exclusive
            gap = SkipReason("accounts that nobody else uses", "--disposable")
        elif kind == "disposable":
            met = self.settings.throwaway
            gap = SkipReason("a throwaway deployment", "--disposable")
        else:
            met = self.settings.allows(kind)
            gap = SkipReason(f"permission to {kind}", "--allow", kind)
        return None if met else gap

    def _staging_gap(self, kind: str, name: str) -> SkipReason | None:
        offered = {"fault": self.hook.faults, "setting": self.hook.settings}.get(kind, self.hook.supports)
        what = f"the {kind} {name}".strip() if name or kind == "clock" else kind
        if not self._hooked:
            return SkipReason(what, "--control", "URL")
        if (name or kind) not in offered:
            return SkipReason(f"the staging hook does not offer {what}")
        if not self.exclusive:
            return SkipReason("permission to stage outside a world of our own", "--disposable")
        return None
