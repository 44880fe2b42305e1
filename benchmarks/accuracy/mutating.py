"""Mutants: small mechanical changes to a mock's source, made in memory."""

import ast
import sys
from collections import Counter
from collections.abc import Iterator
from copy import copy
from functools import cache
from importlib import import_module
from importlib.machinery import SourceFileLoader
from pathlib import Path
from textwrap import shorten
from types import CodeType
from typing import Any, NamedTuple
from unittest.mock import patch

from troth._registry import Api, find_api

_OPPOSITES: list[tuple[Any, Any]] = [
    (ast.Lt, ast.LtE),
    (ast.Gt, ast.GtE),
    (ast.Eq, ast.NotEq),
    (ast.In, ast.NotIn),
    (ast.Is, ast.IsNot),
    (ast.And, ast.Or),
    (ast.Add, ast.Sub),
    (ast.Mult, ast.Div),
    ("min", "max"),
    ("any", "all"),
]
_OTHER = dict(_OPPOSITES) | {second: first for first, second in _OPPOSITES}
# Types and registrations are not behaviour. A changed key is a crash or a missing field, too easy to notice.
_SKIPPED = {"annotation", "returns", "decorator_list", "bases", "keys"}


class Mutant(NamedTuple):
    api: str
    name: str  # says where and what with no line number, so that edits nearby leave it as it is
    file: Path
    old: Any
    new: ast.AST

    def load(self) -> Api:
        """The API with this change in its mock. It stays imported, so call this in a forked child."""
        package = f"troth.mocks.{self.api}"
        usual = SourceFileLoader.get_code
        tree = ast.fix_missing_locations(_Swap(self.old, self.new).visit(sources_of(self.api)[self.file]))

        def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            if Path(loader.path) != self.file:
                return usual(loader, name)
            return compile(tree, self.file, "exec")

        for name in [name for name in sys.modules if f"{name}.".startswith(f"{package}.")]:
            del sys.modules[name]
        with patch.object(SourceFileLoader, "get_code", get_code):
            return find_api(self.api).with_mock(import_module(package).mock)


class _Swap(ast.NodeTransformer):
    def __init__(self, old: ast.AST, new: ast.AST) -> None:
        self.old, self.new = old, new

    def visit(self, node: ast.AST) -> Any:
        if node is not self.old:
            return self.generic_visit(node)
        return ast.copy_location(self.new, node)


@cache
def sources_of(api: str) -> dict[Path, ast.Module]:
    files = Path(import_module("troth.mocks").__path__[0], api).glob("[!_]*.py")
    return {file: ast.parse(file.read_bytes()) for file in sorted(files)}


def mutants_of(api: str) -> Iterator[Mutant]:
    seen: Counter[str] = Counter()
    for file, tree in sources_of(api).items():
        for scope, old, new in _changes(tree, ""):
            name = f"{api}/{file.stem}{scope}: {_text(old)} => {_text(new)}"
            seen[name] += 1
            yield Mutant(api, name + (f" ({seen[name]})" if seen[name] > 1 else ""), file, old, new)


def _changes(parent: ast.AST, scope: str) -> Iterator[tuple[str, ast.AST, ast.AST]]:
    if isinstance(parent, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        scope += f".{parent.name}"
    elif not scope and isinstance(parent, ast.Assign):
        scope = f".{_text(parent.targets[0])}"
    for part, value in ast.iter_fields(parent):
        for node in value if isinstance(value, list) else [value]:
            if isinstance(node, ast.AST) and part not in _SKIPPED and not isinstance(node, ast.Assert):
                if part == "test" and isinstance(parent, ast.If | ast.IfExp):
                    yield from ((scope, node, ast.Constant(always)) for always in (True, False))
                if not (part == "slice" and _is_word(node)):
                    yield from ((scope, node, new) for new in _replacements(node))
                yield from _changes(node, scope)


def _replacements(node: ast.AST) -> Iterator[ast.AST]:
    match node:
        case ast.Compare(ops=[first, *rest]):
            yield _with(node, ops=[_OTHER[type(first)](), *rest])
        case ast.BoolOp(op=op) | ast.BinOp(op=op) | ast.AugAssign(op=op) if type(op) in _OTHER:
            yield _with(node, op=_OTHER[type(op)]())
        case ast.UnaryOp(op=ast.Not() | ast.USub(), operand=operand):
            yield operand
        case ast.Call(func=ast.Name(id=name)) if name in _OTHER:
            yield _with(node, func=ast.Name(_OTHER[name], ast.Load()))
        case ast.Constant(value=bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(value=int(value) | float(value)):
            yield ast.Constant(value + 1)
        case ast.Constant(value=str(value)) if _is_word(node):
            yield ast.Constant(f"{value}x")
    match node:
        case ast.Expr(value=ast.Call() | ast.Await() | ast.Yield()) | ast.AugAssign() | ast.Raise():
            yield ast.Pass()
        case ast.Assign(targets=[ast.Attribute() | ast.Subscript()]) | ast.Delete():
            yield ast.Pass()


def _is_word(node: ast.AST) -> bool:
    """Whether it is a string such as a status or a code, and no sentence."""
    text = node.value if isinstance(node, ast.Constant) else None
    return isinstance(text, str) and text.replace("-", "_").isidentifier()


def _with(node: ast.AST, **parts: Any) -> ast.AST:
    changed = copy(node)
    vars(changed).update(parts)
    return changed


def _text(node: ast.AST) -> str:
    return shorten(ast.unparse(node), 90, placeholder=" ...")
