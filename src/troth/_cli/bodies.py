"""`--body`: a valid body for an operation, as JSON or in a file."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from troth._errors import TrothError


class Body(click.ParamType):  # type: ignore[type-arg]  # generic only in newer versions
    """An operation and the text after it. That is never repeated in an error, as it may hold a secret."""

    name = "body"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> tuple[str, str]:
        if isinstance(value, tuple):
            return value
        operation, found, text = value.partition("=")
        if not (found and operation.strip() and text.strip()):
            self.fail("must be written as OPERATION=JSON or OPERATION=@FILE.", param, ctx)
        return operation.strip(), text.strip()


def as_options(table: dict[str, Any], folder: Path) -> list[str]:
    """The bodies of a troth.toml as the command line would give them. A file is relative to its folder."""

    def text(body: Any) -> str:
        if not isinstance(body, str):
            return json.dumps(body, default=lambda moment: moment.isoformat())
        return f"@{folder / body[1:]}" if body.startswith("@") else body

    return [f"{operation}={text(body)}" for operation, body in table.items()]


def read_bodies(given: Iterable[tuple[str, str]]) -> dict[str, Any]:
    """By operation. A file may hold JSON or YAML."""
    from troth._json import decode_json
    from troth.spec._loader.sources import read_file

    bodies = {}
    for operation, text in given:
        try:
            bodies[operation] = read_file(Path(text[1:])) if text.startswith("@") else decode_json(text)
        except ValueError as error:
            raise TrothError(f"The body for {operation} is not JSON: {error}. A file needs an @.") from None
    return bodies
