"""From what the user names to a `Spec`: read, bundle, apply overlays, mend and upgrade."""

import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urljoin

from troth._errors import TrothError
from troth._json import Json
from troth.spec._document import Spec
from troth.spec._loader import limits
from troth.spec._loader.access import Access
from troth.spec._loader.bundle import bundle
from troth.spec._loader.coherence import reconcile
from troth.spec._loader.inheritance import resolve_inheritance
from troth.spec._loader.normalize import mend
from troth.spec._loader.overlay import apply_overlay
from troth.spec._loader.parse import parse
from troth.spec._loader.sources import Location, Sources, read_file, read_text
from troth.spec._loader.swagger import upgrade_swagger
from troth.spec._schema.complexity import refuse_heavy

__all__ = ["ERRATA", "load_document", "load_folder", "read_as_written", "read_file"]

ERRATA = "errata.overlay.yaml"


def load_document(
    location: Location,
    overlays: Sequence[str | Path] = (),
    *,
    root: str | Path | None = None,
    access: Access | None = None,
) -> Spec:
    """Load an OpenAPI document from a file, a folder, a URL or a dict.

    `overlays` are applied in order, to the document in its own version. References may reach the document's
    folder, its git repository, the working folder and `root`. `access` says how to download it.

    Raises `TrothError` for a document that cannot be used. Lesser mistakes are in the result's `flaws`.
    """
    sources = Sources(location, Path(root) if root else None, access)
    return _load(sources, [Path(overlay) for overlay in overlays])


def _load(sources: Sources, overlays: list[Path]) -> Spec:
    origins = sources.origins
    document = sources.read(sources.entry)
    root = _root_kind(document, sources)
    try:
        if overlays:
            document = bundle(document, root, sources, final=False)
            for overlay in overlays:
                name = str(overlay)
                text = origins.texts[name] = read_text(overlay)
                origins.noted += apply_overlay(document, parse(text, name), name, text)
            root = _root_kind(document, sources)
        document = bundle(document, root, sources, final=True)
        schemas = mend(document, root, origins)
        refuse_heavy(document, schemas, origins)
    except RecursionError:
        raise TrothError(f"{sources.entry}: with its references, it is {limits.TOO_DEEP}") from None
    if root == "swagger":
        upgrade_swagger(document, schemas)
    elif sources.url:
        for server in document.get("servers", ()):
            if server.get("url", "").startswith("."):
                server["url"] = urljoin(sources.entry, server["url"])
    resolve_inheritance(document, schemas, origins)
    reconcile(document, origins)
    _label(document)
    others = [overlay for overlay in overlays if overlay.name != ERRATA]
    without_errata = None if others == overlays else lambda: _load(sources.again(), others)
    return Spec(document, origins, [*sources.files, *overlays], without_errata)


def load_folder(folder: Path) -> Spec:
    """The spec in a folder under `specs/`, with its errata applied. An erratum that is stale is an error."""
    errata = folder / ERRATA
    spec = load_document(folder, [errata] if errata.exists() else [])
    if stale := [flaw for flaw in spec.flaws if flaw.file == str(errata)]:
        raise TrothError(str(stale[0]))
    return spec


def read_as_written(location: str, root: Path | None = None) -> Json:
    """A document with its other files bundled in, and nothing mended or upgraded."""
    sources = Sources(location, root)
    document = sources.read(sources.entry)
    try:
        kind = _root_kind(document, sources)
        bundled = bundle(document, kind, sources, final=False)
        bundle(bundled, kind, sources, final=True)  # refuses a reference that is out of reach
        return bundled
    except RecursionError:
        raise TrothError(f"{sources.entry}: with its references, it is {limits.TOO_DEEP}") from None


def _root_kind(document: Json, sources: Sources) -> str:
    if not isinstance(document, dict) or not document.keys() & {"openapi", "swagger"}:
        raise TrothError(
            f"{sources.entry}:1: is not an OpenAPI document: it has no `openapi` or `swagger` field."
        )
    if "openapi" in document:
        key, versions, kind = "openapi", r"3\.[012](\..*)?", "document"
    else:
        key, versions, kind = "swagger", r"2(\.0)*", "swagger"
    if not re.fullmatch(versions, str(document[key])):
        cause = f"troth reads Swagger 2.0 and OpenAPI 3.0 to 3.2, not version {document[key]!r:.40}."
    elif not isinstance(document.get("paths") or {}, dict):
        key, cause = "paths", "must be an object."
    else:
        return kind
    raise TrothError(str(sources.origins.flaws([((sources.entry, key), cause)])[0]))


def _label(document: Json) -> None:
    # 3.2 adds to 3.1, and other tools look for its additions only under its number.
    document["openapi"] = "3.2.0" if str(document.get("openapi")).startswith("3.2") else "3.1.0"
    document.pop("jsonSchemaDialect", None)
    info = document.setdefault("info", {})
    for key in ("title", "version"):
        info[key] = "" if info.get(key) is None else str(info[key])
