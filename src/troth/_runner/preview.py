"""What a check would do, worked out without sending anything."""

from collections.abc import Iterable, Iterator

from troth._gate.destinations import credentials
from troth._gate.needs import STAGING, Capabilities
from troth._gate.settings import KEY_VARIABLES, Settings
from troth._registry import Api
from troth._runner.judging import promises_of
from troth._runner.plan import Planner
from troth._runner.withholding import foreseen_reasons
from troth._runner.worker import settings_for
from troth.history._record import SkipReason, Task


class _Assumed(Capabilities):
    """A staging hook cannot be asked what it offers, so it is taken to offer everything."""

    def gaps(self, needs: Iterable[str]) -> list[SkipReason]:
        hooked = self.settings.control or not self.settings.is_deployment
        supplied = (*STAGING, "value", "key", "exclusive") if hooked else ()
        return super().gaps([need for need in needs if need.partition(":")[0] not in supplied])


def preview(api: Api, settings: Settings) -> Iterator[str]:
    """The lines of `--dry-run`."""
    settings = settings_for(api, settings)
    capabilities = _Assumed(settings, api.contract, None, credentials(api.spec, settings)[0])
    planner = Planner(api, capabilities, promises_of(api, settings.only))
    yield f"{api.name} at {settings.url or 'its mock'}. Nothing is sent."
    for operation in api.spec.operations.values():
        effects = ", ".join(sorted(api.contract.effects_of(operation)))
        call = f"{operation.method} {operation.path} ({effects})"
        if settings.excludes(operation):
            yield f"  never call {call}: it is excluded"
        elif reasons := foreseen_reasons(api, capabilities, operation):
            yield f"  never call {call}: it is withheld, and needs {_joined(reasons)}"
        else:
            yield f"    may call {call}"
    generated = [Task("generated", name) for name in api.spec.operations]
    for task in [*planner.scenarios(), *generated]:
        gaps = planner.gaps(task)
        what = f"{task.kind} requests for {task.name}" if task.kind == "generated" else task.label
        yield f"   skip {what}: {_joined(gaps)}" if gaps else f"    run {what}"
    if moves := planner.moves():
        yield f"    run walks with the moves {', '.join(move.name for move in moves)}"
    if not settings.throwaway and settings.allows("spend"):
        yield f"At most {settings.budget} calls would spend."
    if settings.is_deployment and not capabilities.roles:
        yield f"{KEY_VARIABLES['key']} is not set, so what needs a key would not be sent."


def _joined(reasons: list[SkipReason]) -> str:
    return "; ".join(map(str, reasons))
