"""Writes docs/reference.md from the docstrings of the public names: `python tools/reference.py`."""

import ast
import importlib
import inspect
import textwrap
from collections.abc import Iterator
from itertools import dropwhile
from pathlib import Path
from types import ModuleType
from typing import Any

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
MODULES = (
    "troth.pytest_items",
    "troth.testing",
    "troth.patterns",
    "troth.checking",
    "troth.checking.runner",
    "troth.implied",
    "troth.history",
    "troth.conduct",
    "troth.serving",
    "troth.inferred",
    "troth.spec",
)
MAX_WIDTH = 80  # of the parameters that stay on one line
INTRODUCTION = """# Python reference

These are all of troth's public names. Anything that is not listed here is private, and may change.
`python tools/reference.py` writes this page from the docstrings."""


def reference() -> str:
    """The whole page."""
    contents = "\n".join(f"- [`{name}`](#{name.replace('.', '')})" for name in MODULES)
    parts = [INTRODUCTION, contents]
    described: dict[int, str] = {}  # the module under which each object stands
    for module in map(importlib.import_module, MODULES):
        parts += [f"## {module.__name__}", inspect.getdoc(module) or ""]
        for name in module.__all__:
            thing = getattr(module, name)
            home = described.setdefault(id(thing), module.__name__)
            if home == module.__name__:
                parts += _describe(name, thing, module)
            else:
                parts += [f"### `{name}`", f"The same as `{home}.{name}`."]
    return "\n\n".join(filter(None, parts)) + "\n"


def undocumented() -> list[str]:
    """The public functions, classes, methods and properties that lack a docstring of their own."""
    missing = set()
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            thing = getattr(module, name)
            if _is_ours(thing) and not ast.get_docstring(_node(thing)):
                missing.add(f"{thing.__module__}.{name}")
            for owner, method in _methods(thing) if _is_ours(thing) and inspect.isclass(thing) else ():
                if not _method_doc(owner, method):
                    missing.add(f"{owner.__module__}.{owner.__name__}.{method.name}")
    return sorted(missing)


def _describe(name: str, thing: Any, module: ModuleType) -> Iterator[str]:
    yield f"### `{name}`"
    if inspect.ismodule(thing):
        functions = [each for _, each in inspect.getmembers(thing, inspect.isfunction)]
        own = [_node(each) for each in functions if each.__module__ == thing.__name__]
        yield inspect.getdoc(thing) or ""
        yield "\n".join(_item(each, ast.get_docstring(each) or "") for each in own if each.name[0] != "_")
    elif not _is_ours(thing):
        yield _code(_assignment(name, module))
    elif isinstance(node := _node(thing), ast.ClassDef):
        yield _code(_class_outline(thing, node))
        yield ast.get_docstring(node) or ""
        yield "\n".join(_item(method, _method_doc(owner, method)) for owner, method in _methods(thing))
    else:
        yield _code(_signature(node, wrap=True))
        yield ast.get_docstring(node) or ""


def _class_outline(thing: type, node: ast.ClassDef) -> str:
    """How the class is called, and its public fields with their comments."""
    bases = f"({', '.join(map(ast.unparse, node.bases))})" if node.bases else ""
    lines = [f"class {node.name}{bases}:"]
    source = textwrap.dedent(inspect.getsource(thing)).splitlines()
    for each in node.body:
        if isinstance(each, ast.FunctionDef) and each.name == "__init__":
            lines.append(textwrap.indent(_signature(each, wrap=True), "    "))
        elif isinstance(each, ast.AnnAssign | ast.Assign) and not ast.unparse(each).startswith("_"):
            lines += source[each.lineno - 1 : each.end_lineno]
    return "\n".join(lines).removesuffix(":")


def _methods(thing: type) -> Iterator[tuple[type, Any]]:
    """Its public methods and properties, with those that it inherits from a private class."""
    public = {id(getattr(m, n)) for m in map(importlib.import_module, MODULES) for n in m.__all__}
    seen = set()
    for owner in thing.__mro__:
        if not _is_ours(owner) or (owner is not thing and id(owner) in public):
            continue
        for each in _node(owner).body:
            is_function = isinstance(each, ast.FunctionDef | ast.AsyncFunctionDef)
            if is_function and each.name[0] != "_" and each.name not in seen:
                seen.add(each.name)
                yield owner, each


def _method_doc(owner: type, method: Any) -> str:
    """An override takes the docstring of what it overrides."""
    inherited = (getattr(base, method.name, None) for base in owner.__mro__ if _is_ours(base))
    return next((inspect.cleandoc(each.__doc__) for each in inherited if each and each.__doc__), "")


def _item(function: Any, doc: str) -> str:
    return f"- `{_signature(function)}`\n\n{textwrap.indent(doc, '  ')}\n"


def _signature(function: Any, wrap: bool = False) -> str:
    returns = ast.unparse(function.returns) if function.returns else "None"
    if any("property" in ast.unparse(each) for each in function.decorator_list):
        return f"{function.name}: {returns}"
    parameters = _parameters(function.args)
    listed = ", ".join(parameters)
    if wrap and len(listed) > MAX_WIDTH:
        listed = "\n" + "".join(f"    {each},\n" for each in parameters)
    prefix = "async " if isinstance(function, ast.AsyncFunctionDef) else ""
    return f"{prefix}{function.name}({listed})" + ("" if returns == "None" else f" -> {returns}")


def _parameters(arguments: ast.arguments) -> list[str]:
    """Each parameter as it is written, apart from `self` and `cls`."""

    def written(parameter: ast.arg, default: ast.expr | None) -> str:
        return ast.unparse(parameter) + (f" = {ast.unparse(default)}" if default else "")

    positional = [*arguments.posonlyargs, *arguments.args]
    defaults = [*[None] * (len(positional) - len(arguments.defaults)), *arguments.defaults]
    parameters = list(map(written, positional, defaults))
    if arguments.posonlyargs:
        parameters.insert(len(arguments.posonlyargs), "/")
    if arguments.vararg:
        parameters.append(f"*{ast.unparse(arguments.vararg)}")
    elif arguments.kwonlyargs:
        parameters.append("*")
    parameters += map(written, arguments.kwonlyargs, arguments.kw_defaults)
    if arguments.kwarg:
        parameters.append(f"**{ast.unparse(arguments.kwarg)}")
    return list(dropwhile(lambda each: each in ("self", "cls", "/"), parameters))


def _assignment(name: str, module: ModuleType) -> str:
    """The source of a constant or a type alias, with the comment above it."""
    source = inspect.getsource(module)
    for each in ast.parse(source).body:
        if isinstance(each, ast.ImportFrom) and name in (alias.name for alias in each.names):
            return _assignment(name, importlib.import_module(each.module or ""))
        if isinstance(each, ast.AnnAssign | ast.Assign) and ast.unparse(each).split()[0].rstrip(":") == name:
            lines, start = source.splitlines(), each.lineno - 1
            while lines[start - 1].startswith("#"):
                start -= 1
            return "\n".join(lines[start : each.end_lineno])
    raise LookupError(f"{module.__name__} does not define {name}")


def _is_ours(thing: Any) -> bool:
    return (inspect.isclass(thing) or inspect.isfunction(thing)) and thing.__module__.startswith("troth.")


def _node(thing: Any) -> Any:
    return ast.parse(textwrap.dedent(inspect.getsource(thing))).body[0]


def _code(text: str) -> str:
    return f"```py\n{text}\n```"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
