"""`troth new`: its options."""

from pathlib import Path

import click

from troth._cli.options import in_root


@click.command(short_help="Start a project with your own API's mock and contract.")
@click.argument("name")
@click.argument("spec")
@click.option(
    "--project",
    type=click.Path(file_okay=False, path_type=Path),
    default=".",
    help="The folder to write to. It may hold other APIs already.  [default: .]",
)
@in_root
def new(name: str, spec: str, project: Path, root: Path | None) -> None:
    """Write specs/NAME/, mocks/NAME.py, contracts/NAME.py and tests/test_NAME.py. Nothing is written over.

    SPEC is the path or URL of an OpenAPI document. One that spans files, or is at a URL, is bundled.
    """
    from troth._cli.handlers.new import scaffold
    from troth._errors import printable

    for file in scaffold(name, spec, project, root):
        click.echo(printable(f"Wrote {file}"))
    there = "" if project == Path() else " in that folder"
    click.echo(f"Now try{there}: `troth mock {name}`, `troth check {name}` or `pytest`.")
