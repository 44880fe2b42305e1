"""What a check would do, worked out without sending anything."""

from collections.abc import Iterable, Iterator

from troth._gate.destinations import credentials
from troth._gate.needs import STAGING, Means
from troth._gate.settings import KEY_VARIABLES, Settings
from troth._registry import Api
from troth._runner.plan import Planner
from troth.checking.judging import promises_of
from troth.history._record import Gap, Task


class _Assumed(Means):
    """A staging hook cannot be asked what it offers, so it is taken to offer everything."""

    def gaps(self, needs: Iterable[str]) -> list[Gap]:
        hooked = self.settings.control or not self.settings.url
        supplied = (*STAGING, "value", "key", "exclusive") if hooked else ()
        return super().gaps([need for need in needs if need.partition(":")[0] not in supplied])


def preview(api: Api, settings: Settings) -> Iterator[str]:
    means = _Assumed(settings, None, credentials(api.spec, settings)[0])
    planner = Planner(api, means, promises_of(api, settings.only))
    yield f"{api.name} at {settings.url or 'its mock'}. Nothing is sent."
    for operation in api.spec.operations.values():
        effects = ", ".join(sorted(api.contract.effects_of(operation)))
        verb = "never" if means.closed(operation, api.contract.effects_of(operation)) else "may"
        yield f"  {verb:>5} call {operation.method} {operation.path} ({effects})"
    generated = [Task("generated", name) for name in api.spec.operations]
    for task in [*planner.scenarios(), *generated]:
        gaps = planner.gaps(task)
        what = f"{task.kind} requests for {task.name}" if task.kind == "generated" else task.label
        yield f"   skip {what}: {'; '.join(map(str, gaps))}" if gaps else f"    run {what}"
    if moves := planner.moves():
        yield f"    run walks with the moves {', '.join(move.name for move in moves)}"
    if settings.url and settings.allows("spend") and not settings.disposable:
        yield f"At most {settings.budget} calls would spend."
    if settings.url and not means.roles:
        yield f"{KEY_VARIABLES['key']} is not set, so what needs a key would not be sent."
