"""The files sent with a debate. Each must be whole and of its kind, and only its name is kept."""

from collections.abc import Callable
from io import BytesIO

from troth.spec import Json, Upload, shorten

from .refusals import invalid

MAX_FILES = 100
_PDF_MARGIN = 1024  # readers put up with this much before a PDF's header


def file_names(files: Json, most_bytes: int) -> tuple[str, ...]:
    if not isinstance(files, list) or not all(isinstance(file, Upload) for file in files):
        raise invalid("files", "must be files in a multipart body")
    # A browser sends a part with no name and no content when no file was chosen.
    chosen = [file for file in files if file.filename or file.content]
    if len(chosen) > MAX_FILES:
        raise invalid("files", f"are more than {MAX_FILES}")
    return tuple(_accepted(file, most_bytes) for file in chosen)


def _accepted(file: Upload, most_bytes: int) -> str:
    # The vendor's client types every file as application/octet-stream, so only the name tells its kind.
    _, dot, kind = file.filename.upper().rpartition(".")
    name = shorten(file.filename)
    if not dot or kind not in _IS_WHOLE:
        raise invalid("files", f"{name!r} is not named .pdf, .docx or .txt")
    if len(file.content) > most_bytes:
        raise invalid("files", f"{name!r} is larger than {most_bytes:,} bytes")
    if not _IS_WHOLE[kind](file.content):
        raise invalid("files", f"{name!r} is not a whole {kind} file")
    return name


def _is_pdf(content: bytes) -> bool:
    return b"%PDF-" in content[:_PDF_MARGIN] and b"%%EOF" in content


def _is_docx(content: bytes) -> bool:
    from zipfile import BadZipFile, ZipFile

    try:
        # Only the directory is read, so nothing is unpacked.
        return any(name.startswith("word/") for name in ZipFile(BytesIO(content)).namelist())
    except (BadZipFile, NotImplementedError, ValueError):
        return False


_IS_WHOLE: dict[str, Callable[[bytes], bool]] = {"PDF": _is_pdf, "DOCX": _is_docx, "TXT": lambda _: True}
