"""Reading a document and its errata from disk."""

from pathlib import Path

import yaml
import yamlcore

from troth.errors import TrothError
from troth.jsontext import Json, decode
from troth.spec.document import Spec
from troth.spec.overlay import apply_overlay

ERRATA = "errata.overlay.yaml"


def load_folder(folder: Path) -> Spec:
    """The spec in a folder such as `specs/mumo`, with its errata applied."""
    document = read_file(min(folder.glob("openapi.*")))
    if (folder / ERRATA).exists():
        apply_overlay(document, read_file(folder / ERRATA), str(folder / ERRATA))
    return Spec(document)


def read_file(path: Path) -> Json:
    try:
        text = path.read_text(encoding="utf-8-sig")
        return decode(text) if path.suffix == ".json" else yaml.load(text, yamlcore.CCoreLoader)
    except (OSError, ValueError, yaml.YAMLError) as error:
        raise TrothError(f"{path}: {error}") from None
