"""`troth drift`."""

from pathlib import Path

import click

from troth._cli.options import complete_api, in_project, in_root


@click.command(short_help="Find what a new version of a document changes for the contract.")
@click.argument("name", metavar="API", shell_complete=complete_api)
@click.argument("document", metavar="FILE")
@click.option("--record", is_flag=True, help="Store FILE's hashes, as the version that the contract follows.")
@in_project
@in_root
@click.pass_context
def drift(
    context: click.Context, name: str, document: str, record: bool, project: Path, root: Path | None
) -> None:
    """Name the promises whose cited passage changed or vanished, and new operations that none covers.

    FILE is the vendor's document: OpenAPI, or a Markdown page. It is compared with the hashes that --record
    stored in specs/API/passages.json.

    Exit status: 0 nothing to review, 1 something is, 2 could not compare.
    """
    from troth._registry import find_api
    from troth._reporting.changes import show_drift, show_recorded
    from troth._reporting.drift import find_drift, passages_file, record_passages

    api = find_api(name, project, root=root)
    if record:
        show_recorded(record_passages(api, document), passages_file(api))
    else:
        found = find_drift(api, document)
        show_drift(found)
        context.exit(1 if any(found) else 0)
