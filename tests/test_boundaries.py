"""Imports point one way, the engine knows no vendor, and a mock and its contract share only the spec."""

import ast
import importlib
import re
import subprocess
import sys
from pathlib import Path

import pytest

from troth._registry import catalogue

ROOT = Path(__file__).parents[1]
ENGINE = ROOT / "src" / "troth"


def imports(folder):
    """Each file with the dotted name of all that it imports."""
    for file in folder.rglob("*.py"):
        depth = len(file.relative_to(folder).parts)
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                yield from ((file, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert node.level <= depth, f"{file} imports from outside its package"
                yield from ((file, f"{node.module}.{alias.name}") for alias in node.names if not node.level)


def ours(folder):
    """What the files in a folder import from troth, as the parts of each dotted name after `troth`."""
    return [name.split(".")[1:] for _, name in imports(folder) if re.match(r"troth\.(?!__version__)", name)]


@pytest.mark.parametrize("api", catalogue())
def test_a_mock_and_its_contract_share_only_the_spec(api):
    of_mock = {package for package, *_ in ours(ROOT / "mocks" / api)}
    of_contract = {package for package, *_ in ours(ROOT / "contracts" / api)}

    assert of_mock <= {"spec", "serving"}
    assert of_contract <= {"spec", "history", "checking", "conduct", "patterns"}


@pytest.mark.parametrize("folder", ["mocks", "contracts"])
def test_the_built_in_apis_use_only_public_names(folder):
    def is_public(package, name, *deeper):
        return not deeper and name in importlib.import_module(f"troth.{package}").__all__

    assert [".".join(parts) for parts in ours(ROOT / folder) if not is_public(*parts)] == []


def test_the_engine_names_no_vendor():
    vendor = re.compile("|".join(catalogue()), re.IGNORECASE)

    assert [file.name for file in ENGINE.rglob("*.py") if vendor.search(file.read_text())] == []


def test_one_module_knows_schemathesis():
    assert {file.name for file, name in imports(ENGINE) if name.startswith("schemathesis")} == {
        "schemathesis_adapter.py"
    }


@pytest.mark.parametrize(
    ("code", "spared"),
    [
        ("import troth._cli", {"aiohttp", "msgspec", "rich", "asyncio"}),
        ("import troth.pytest_plugin", {"aiohttp", "msgspec", "hypothesis", "schemathesis"}),
        (
            "import troth._cli.handlers.mock, troth._registry; troth._registry.find_api('mumo').mock",
            {"hypothesis", "schemathesis", "pytest", "rich", "jinja2", "troth.checking"},
        ),
    ],
)
def test_heavy_libraries_are_imported_only_where_needed(code, spared):
    loaded = subprocess.check_output(
        [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], text=True
    )

    assert spared & set(loaded.split()) == set()
