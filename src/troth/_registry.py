"""Finding an API: a built-in one, one in the user's own project, or a bare document."""

from __future__ import annotations

import hashlib
import importlib
import os
import re
import sys
import traceback
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path, PurePosixPath
from types import ModuleType
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from troth._errors import TrothError, unknown_name
from troth.spec import Access, Json, Spec, load_document
from troth.spec._loader.load import ERRATA
from troth.spec._loader.sources import Location, is_url

if TYPE_CHECKING:
    from troth.checking import Contract
    from troth.conduct import Conduct
    from troth.serving import Mock

CHECK_KEY = "troth:test"  # well formed under every security scheme, Basic included


@dataclass
class Api:
    """An API's three parts. Each is loaded when first used, so that a mock never pays for a contract."""

    name: str
    location: str  # of its document
    overlays: tuple[Path, ...] = ()
    package: str = field(default="", compare=False)  # where its Python is, if it has any
    root: Path | None = None  # a further folder that references may reach
    access: Access | None = field(default=None, compare=False)
    document: Mapping[str, Json] | None = field(default=None, repr=False)  # given in place of a location
    project: Path | None = field(default=None, compare=False)  # the user's folder that is its package

    @cached_property
    def spec(self) -> Spec:
        location = self.location if self.document is None else self.document
        return load_document(location, self.overlays, root=self.root, access=self.access)

    @cached_property
    def mock(self) -> Mock:
        own: Mock | None = self._own("mock")
        if own is None:
            from troth.inferred._mock import infer_mock

            return infer_mock(self.spec)
        return own

    @cached_property
    def mock_to_check(self) -> Mock:
        """As `mock`, but one that is inferred must refuse a made-up key."""
        from troth.inferred import InferredMock

        keyless = isinstance(self.mock, InferredMock) and not self.mock.key
        return self.inferred_mock(key=CHECK_KEY) if keyless else self.mock

    @cached_property
    def contract(self) -> Contract:
        from troth.checking._validation import validate_contract
        from troth.implied import ImpliedContract

        contract: Contract = self._own("contract") or ImpliedContract()
        return validate_contract(contract.bind(self.spec), self.spec)

    @cached_property
    def conduct(self) -> Conduct:
        from troth.conduct import Conduct

        return self._own("contract", "conduct") or Conduct()

    def inferred_mock(self, key: str | None = None, empty: bool = False) -> Mock:
        """Its mock, with a project's overrides, but accepting only this key or making nothing up."""
        from troth.inferred import InferredMock

        if not isinstance(self.mock, InferredMock):
            raise TrothError(f"--key and --empty are for an inferred mock, and {self.name} has its own.")
        changed = copy(self.mock)
        changed.key, changed.empty = key or changed.key, empty or changed.empty
        return changed

    def reloaded(self) -> Api:
        """The same API, whose document will be read again."""
        return replace(self)

    def with_mock(self, mock: Mock) -> Api:
        """The same API with another mock, such as one with a seeded defect."""
        changed = copy(self)
        changed.mock = changed.mock_to_check = mock
        return changed

    def _own(self, part: str, inner: str = "") -> Any:
        """The `mock` or the `contract` that the API's package defines, or an `inner` module of it does."""
        if not self.package:
            return None
        module = f"{self.package}.{part}s.{self.name}" + (f".{inner}" if inner else "")
        try:
            return getattr(importlib.import_module(module), inner or part)
        except Exception as error:
            if isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(f"{error.name}."):
                return None
            ours = [
                f for f in traceback.extract_tb(error.__traceback__) if f"{part}s" in Path(f.filename).parts
            ]
            place = f"{ours[-1].filename}:{ours[-1].lineno}" if ours else f"{part}s/{self.name}"
            raise TrothError(f"{place}: cannot load the {part}: {type(error).__name__}: {error}") from error


def catalogue(project: Path | None = None) -> dict[str, Api]:
    """Every API that has a name. One in the project hides a built-in one of the same name."""
    return _built_in() | project_apis(project)


def project_apis(project: Path | None) -> dict[str, Api]:
    own = _in_project(project.resolve()) if project else {}
    # In a checkout of troth itself, the project's folders are the built-in ones.
    return {name: api for name, api in own.items() if api not in _built_in().values()}


def find_api(
    wanted: Location,
    project: Path | None = None,
    overlays: Sequence[Path] = (),
    *,
    name: str | None = None,
    root: Path | None = None,
    access: Access | None = None,
) -> Api:
    """The API with a name, or that of a bare document: a path, a URL or a dict. `name` renames a bare one."""
    if isinstance(wanted, Mapping):
        return Api(name or "api", "", tuple(overlays), root=root, document=wanted)
    location = os.fspath(wanted)
    if isinstance(wanted, str):
        known = catalogue(project)
        if api := known.get(wanted):
            if overlays or root:
                return replace(api, overlays=(*api.overlays, *overlays), root=root)
            return api
        if not (re.search(r"[./\\]", wanted) or (wanted and Path(wanted).exists())):
            raise unknown_name("API", wanted, known)
    return Api(name or _name_of(location), location, tuple(overlays), root=root, access=access)


def _name_of(location: str) -> str:
    path = PurePosixPath(urlsplit(location).path) if is_url(location) else Path(location).resolve()
    return re.sub(r"[^\w-]+", "-", path.name.partition(".")[0]).strip("-_") or "api"


@cache
def _built_in() -> dict[str, Api]:
    return _apis_under(Path(importlib.import_module("troth.specs").__path__[0]).resolve(), "troth")


def with_own_contract(api: Api, project: Path) -> Api:
    """A bare document's API with the contract that the project has under its name, if there is one."""
    contracts = project.resolve() / "contracts"
    if not ((contracts / f"{api.name}.py").is_file() or (contracts / api.name).is_dir()):
        return api
    return replace(api, package=package_of(project.resolve()), project=project.resolve())


@cache
def package_of(project: Path) -> str:
    """A package name of its own keeps the project's `mocks` apart from any other module called that."""
    package = ModuleType("troth_project_" + hashlib.sha256(bytes(project)).hexdigest()[:8])
    package.__path__ = [str(project)]
    sys.modules[package.__name__] = package
    return package.__name__


@cache
def _in_project(project: Path) -> dict[str, Api]:
    apis = _apis_under(project / "specs", package_of(project))
    return {name: replace(api, project=project) for name, api in apis.items()}


def _apis_under(specs: Path, package: str) -> dict[str, Api]:
    folders = sorted({document.parent for document in specs.glob("*/openapi.*")})
    return {each.name: Api(each.name, str(each), tuple(each.glob(ERRATA)), package) for each in folders}
