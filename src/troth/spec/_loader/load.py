"""From what the user names to a `Spec`: read, bundle, apply overlays, mend and upgrade."""

import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urljoin

from troth._errors import TrothError
from troth._json import Json
from troth.spec._loader import limits
from troth.spec._loader.bundle import bundle
from troth.spec._loader.coherence import reconcile
from troth.spec._loader.normalize import mend
from troth.spec._loader.overlay import apply_overlay
from troth.spec._loader.parse import parse
from troth.spec._loader.sources import Sources, is_url, read_file, read_text
from troth.spec._loader.swagger import upgrade_swagger
from troth.spec._operations import Spec
from troth.spec._schema.complexity import refuse_heavy

__all__ = ["ERRATA", "load_document", "load_folder", "read_as_written", "read_file"]

ERRATA = "errata.overlay.yaml"


def load_document(location: str, overlays: Sequence[Path] = ()) -> Spec:
    """The spec in a file, in a folder or at a URL. Overlays see the document in its own version."""
    sources = Sources(location)
    origins = sources.origins
    document = sources.read(sources.entry)
    root = _root_kind(document, sources)
    try:
        if overlays:
            document = bundle(document, root, sources, final=False)
            for overlay in overlays:
                text = read_text(overlay)
                apply_overlay(document, parse(text, str(overlay)), str(overlay), text)
            root = _root_kind(document, sources)
        document = bundle(document, root, sources, final=True)
        schemas = mend(document, root, origins)
        refuse_heavy(document, schemas, origins)
    except RecursionError:
        raise TrothError(f"{sources.entry}: with its references, it is {limits.TOO_DEEP}") from None
    if root == "swagger":
        upgrade_swagger(document, schemas)
    elif is_url(location):
        for server in document.get("servers", ()):
            if server.get("url", "").startswith("."):
                server["url"] = urljoin(sources.entry, server["url"])
    reconcile(document, origins)
    _label(document)
    return Spec(document, origins, [*sources.files, *overlays])


def load_folder(folder: Path) -> Spec:
    """The spec in a folder under `specs/`, with its errata applied."""
    return load_document(str(folder), [folder / ERRATA] if (folder / ERRATA).exists() else [])


def read_as_written(location: str) -> Json:
    """A document with its other files bundled in, and nothing mended or upgraded."""
    sources = Sources(location)
    document = sources.read(sources.entry)
    try:
        return bundle(document, _root_kind(document, sources), sources, final=False)
    except RecursionError:
        raise TrothError(f"{sources.entry}: with its references, it is {limits.TOO_DEEP}") from None


def _root_kind(document: Json, sources: Sources) -> str:
    if not isinstance(document, dict) or not document.keys() & {"openapi", "swagger"}:
        raise TrothError(
            f"{sources.entry}:1: is not an OpenAPI document: it has no `openapi` or `swagger` field."
        )
    key = "openapi" if "openapi" in document else "swagger"
    if not re.fullmatch(r"3\.[012](\..*)?" if key == "openapi" else r"2(\.0)*", str(document[key])):
        cause = f"troth reads Swagger 2.0 and OpenAPI 3.0 to 3.2, not version {document[key]!r:.40}."
    elif not isinstance(document.get("paths") or {}, dict):
        key, cause = "paths", "must be an object."
    else:
        return "document" if key == "openapi" else "swagger"
    raise TrothError(str(sources.origins.flaws([((sources.entry, key), cause)])[0]))


def _label(document: Json) -> None:
    # 3.2 adds to 3.1, and other tools look for its additions only under its number.
    document["openapi"] = "3.2.0" if str(document.get("openapi")).startswith("3.2") else "3.1.0"
    document.pop("jsonSchemaDialect", None)
    info = document.setdefault("info", {})
    for key in ("title", "version"):
        info[key] = "" if info.get(key) is None else str(info[key])
