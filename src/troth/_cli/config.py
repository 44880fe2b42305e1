"""`troth.toml`: any option, at the top for every command that has it, or in a table for one command."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from troth._cli.bodies import Body, as_options
from troth._cli.options import Pair
from troth._errors import TrothError, unknown_name
from troth.spec._loader.sources import read_toml


def read_config(file: Path, commands: Mapping[str, click.Command]) -> dict[str, dict[str, Any]]:
    """Each command's defaults. The whole file is checked, whichever command runs."""
    config = read_toml(file)
    options = {name: _options(command) for name, command in commands.items()}
    tables = {name: config.pop(name) for name in commands if isinstance(config.get(name), dict)}
    for key in config:
        if not any(key.replace("_", "-") in known for known in options.values()):
            names = {*commands, *(name for known in options.values() for name in known)}
            raise TrothError(f"{file}: {unknown_name('option', key, names)}")
    defaults: dict[str, dict[str, Any]] = {}
    for name, known in options.items():
        shared = {key: value for key, value in config.items() if key.replace("_", "-") in known}
        defaults[name] = {}
        for key, value in (shared | tables.get(name, {})).items():
            if not (option := known.get(key.replace("_", "-"))):
                raise TrothError(f"{file}: [{name}]: {unknown_name('option', key, known)}")
            try:
                defaults[name][str(option.name)] = _value(option, value, file.parent)
            except click.BadParameter as error:
                raise TrothError(f"{file}: {key}: {error.message}") from None
    return defaults


def _options(command: click.Command) -> dict[str, click.Parameter]:
    return {
        name.lstrip("-").replace("_", "-"): parameter
        for parameter in command.params
        for name in [max(parameter.opts, key=len), *(["api"] if parameter.name == "apis" else [])]
    }


def _value(option: click.Parameter, value: Any, folder: Path) -> Any:
    if isinstance(option.type, Pair) and isinstance(value, dict):
        value = [f"{name}{option.type.separator}{_text(each)}" for name, each in value.items()]
    if isinstance(option.type, Body) and isinstance(value, dict):
        value = as_options(value, folder)
    many = option.multiple or option.nargs == -1
    values = [_one(option, each, folder) for each in (value if many and isinstance(value, list) else [value])]
    return values if many else values[0]


def _one(option: click.Parameter, value: Any, folder: Path) -> Any:
    flag = isinstance(option, click.Option) and option.is_flag
    if flag != isinstance(value, bool) or isinstance(value, list | dict):
        raise click.BadParameter("must be true or false." if flag else "must be one text or number.")
    if isinstance(option.type, click.Path):
        return str(folder / str(value))  # whether it exists matters only to the command that uses it
    option.type.convert(value if flag else str(value), None, None)
    return value if flag else str(value)


def _text(value: Any) -> str:
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)
