"""Imports point one way, the engine knows no vendor, and a mock and its contract share only the spec."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

from troth._registry import catalogue

ROOT = Path(__file__).parents[1]
ENGINE = ROOT / "src" / "troth"
PLUMBING = {"_errors", "_json", "_background", "__version__"}
# What each package may import, beside the plumbing.
BELOW = {
    "spec": set(),
    "_inference": {"spec"},
    "history": {"spec"},
    "serving": {"spec", "history"},
    "inferred": {"spec", "_inference", "serving"},
    "checking": {"spec", "_inference", "history", "_registry", "testing"},
    "implied": {"spec", "_inference", "history", "checking"},
    "_xdist": {"spec", "history", "checking", "_registry"},
    "conduct": {"spec", "_inference", "history", "checking", "_registry"},
    "_audit": {"spec", "history", "checking", "_registry"},
    "_proxy": {"spec", "history", "serving", "checking", "_registry"},
    "_reporting": {"spec", "history", "checking", "conduct", "_registry"},
}
# The packages that belong to another one's layer.
PARTS = {"checking": {"_gate", "_generation", "_runner"}, "_inference": {"_samples"}}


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


def strays(folder, allowed):
    for layer in allowed & PARTS.keys():
        allowed = allowed | PARTS[layer]
    ours = ((file, name.split(".")) for file, name in imports(folder))
    return {
        f"{file.name}: {'.'.join(parts)}"
        for file, parts in ours
        if parts[0] in ("mocks", "contracts") or (parts[0] == "troth" and parts[1] not in allowed | PLUMBING)
    }


@pytest.mark.parametrize("package", BELOW)
def test_imports_point_one_way(package):
    assert strays(ENGINE / package, {package, *BELOW[package]}) == set()


@pytest.mark.parametrize("api", catalogue())
def test_a_mock_and_its_contract_share_only_the_spec(api):
    assert strays(ROOT / "mocks" / api, {"spec", "_inference", "serving"}) == set()
    assert strays(ROOT / "contracts" / api, {"spec", "_inference", "history", "checking", "conduct"}) == set()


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
