"""Finding an API by name: a built-in one, or one in the user's own project."""

from __future__ import annotations

import hashlib
import importlib
import sys
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from troth.errors import unknown
from troth.spec import Spec, load_folder

if TYPE_CHECKING:
    from troth.checking import Contract
    from troth.serving import Mock


@dataclass
class Api:
    """An API's three parts. Each is loaded when first used, so that a mock never pays for a contract."""

    name: str
    folder: Path
    package: str = field(compare=False)

    @cached_property
    def spec(self) -> Spec:
        return load_folder(self.folder)

    @cached_property
    def mock(self) -> Mock:
        mock: Mock = importlib.import_module(f"{self.package}.mocks.{self.name}").mock
        return mock

    @cached_property
    def contract(self) -> Contract:
        contract: Contract = importlib.import_module(f"{self.package}.contracts.{self.name}").contract
        return contract


def catalogue(project: Path | None = None) -> dict[str, Api]:
    """Every API that has a name. One in the project hides a built-in one of the same name."""
    built_in = _built_in()
    own = _in_project(project.resolve()) if project else {}
    # In a checkout of troth itself, the project's folders are the built-in ones.
    return built_in | {name: api for name, api in own.items() if api not in built_in.values()}


def find_api(name: str, project: Path | None = None) -> Api:
    known = catalogue(project)
    if name not in known:
        raise unknown("API", name, known)
    return known[name]


@cache
def _built_in() -> dict[str, Api]:
    return _apis_under(Path(importlib.import_module("troth.specs").__path__[0]).resolve(), "troth")


@cache
def _in_project(project: Path) -> dict[str, Api]:
    # A package name of its own keeps the project's `mocks` apart from any other module called that.
    package = ModuleType("troth_project_" + hashlib.sha256(bytes(project)).hexdigest()[:8])
    package.__path__ = [str(project)]
    sys.modules[package.__name__] = package
    return _apis_under(project / "specs", package.__name__)


def _apis_under(specs: Path, package: str) -> dict[str, Api]:
    folders = sorted(document.parent for document in specs.glob("*/openapi.*"))
    return {folder.name: Api(folder.name, folder, package) for folder in folders}
