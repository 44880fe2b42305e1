"""`troth list`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from troth._cli.options import complete_api, finding_apis, in_root
from troth._errors import printable

if TYPE_CHECKING:
    from troth._registry import Api
    from troth.serving import Fault


@click.command("list", short_help="Show the APIs, or what one of them has.")
@click.argument("name", metavar="[API]", required=False, shell_complete=complete_api)
@finding_apis
@in_root
def list_(name: str | None, project: Path, overlays: Sequence[Path], root: Path | None) -> None:
    """Show the APIs, or one API's operations, promises, faults, variants and errata.

    For a bare document, also what troth infers from it, and its flaws.
    """
    from troth._registry import catalogue, find_api

    if name:
        lines = _describe(find_api(name, project, overlays, root=root))
    else:
        apis = catalogue(project).values()
        lines = _table(
            "APIs", [(a.name, f"{a.spec.title}, {len(a.spec.operations)} operations") for a in apis]
        )
    click.echo("\n".join(map(printable, lines)).rstrip())


def _describe(api: Api) -> Iterator[str]:
    from troth._inference import describe, infer_structure
    from troth._runner.judging import promises_of
    from troth._runner.sides import conduct_promises
    from troth.serving._variants import offered
    from troth.spec import example_flaws
    from troth.spec._loader.sources import read_file

    spec, effects = api.spec, api.contract.effects_of
    yield from (f"{api.name}: {spec.title} {spec.version}", "")
    operations = spec.operations.values()
    yield from _table(
        "Operations", [(o.id, f"{o.method} {o.path} ({', '.join(sorted(effects(o)))})") for o in operations]
    )
    if not api.package:
        yield from ("Inferred", *(f"  {line}" for line in describe(infer_structure(spec)).splitlines()), "")
    yield from _table("Promises", [(f"{api.name}/{each.id}", each.sentence) for each in promises_of(api)])
    rules = conduct_promises(api)
    yield from _table("Client conduct", [(f"{api.name}/{each.id}", each.sentence) for each in rules])
    yield from _table("Faults", [(each.name, _about(each)) for each in api.mock.faults(spec).values()])
    yield from _table("Variants", [(each.name, each.about) for each in offered(api.mock).values()])
    actions = [action for overlay in api.overlays for action in read_file(overlay)["actions"]]
    yield from _table("Errata", [("-", " ".join(a.get("description", a["target"]).split())) for a in actions])
    yield from _table("Flaws", [("-", str(flaw)) for flaw in [*spec.flaws, *example_flaws(spec)]])


def _about(fault: Fault) -> str:
    if fault.status or not fault.operations:
        return fault.about
    return f"{fault.about} ({', '.join(sorted(fault.operations))})"


def _table(title: str, rows: Iterable[tuple[str, str]]) -> Iterator[str]:
    if rows := list(rows):
        width = min(48, max(len(name) for name, _ in rows))
        yield from (title, *(f"  {name:<{width}}  {text}" for name, text in rows), "")
