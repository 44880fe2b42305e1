"""`troth new`: what it does."""

import keyword
import os
import re
from contextlib import suppress
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from troth._errors import TrothError
from troth._inference import infer_structure
from troth._json import pretty_json
from troth.spec import Spec, load_document
from troth.spec._loader.load import read_as_written


def scaffold(name: str, location: str, project: Path, root: Path | None = None) -> list[Path]:
    """Write all the files or none, and return them."""
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,59}", name) or keyword.iskeyword(name):
        raise TrothError(f"{name!r} cannot name a Python module. Use lower-case letters, digits and _.")
    spec = load_document(location, root=root)
    if not spec.operations:
        raise TrothError(f"{spec.origins.entry}: has no operation to mock or to check.")
    suffix, document = _document(spec, location, root)
    templates = Environment(
        loader=PackageLoader("troth._cli"), undefined=StrictUndefined, keep_trailing_newline=True
    )
    # It is quoted as Python does, so that a document cannot put code into these files.
    facts = {"name": name, "operation": ascii(_first_write(spec))}
    paths = {"mock": f"mocks/{name}.py", "contract": f"contracts/{name}.py", "test": f"tests/test_{name}.py"}
    files = {project / "specs" / name / f"openapi{suffix}": document} | {
        project / path: templates.get_template(f"{part}.py.jinja").render(facts).encode()
        for part, path in paths.items()
    }
    folders = [project / part / name for part in ("specs", "mocks", "contracts")]
    if taken := [str(each) for each in [*folders, *list(files)[1:]] if os.path.lexists(each)]:
        raise TrothError(f"Nothing was written, since there is already {', '.join(taken)}.")
    _write(files)
    return list(files)


def _document(spec: Spec, location: str, root: Path | None) -> tuple[str, bytes]:
    """One file is copied as it is, with its comments."""
    if len(spec.files) == 1:
        return ".json" if spec.files[0].suffix.lower() == ".json" else ".yaml", spec.files[0].read_bytes()
    return ".json", pretty_json(read_as_written(location, root))


def _first_write(spec: Spec) -> str:
    creates = (
        action.operation.id for each in infer_structure(spec).collections for action in each.all("create")
    )
    return next(creates, next(iter(spec.operations)))


def _write(files: dict[Path, bytes]) -> None:
    made: list[Path] = []
    try:
        for file, content in files.items():
            for folder in reversed([each for each in file.parents if not each.exists()]):
                folder.mkdir()
                made.append(folder)
            with file.open("xb") as opened:
                made.append(file)
                opened.write(content)
    except OSError as error:
        for each in reversed(made):
            with suppress(OSError):
                each.rmdir() if each.is_dir() else each.unlink()
        raise TrothError(f"Nothing was written. {error.filename or file}: {error.strerror}.") from None
