"""What a download of a document may use."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Access:
    """How to download a document.

    The `headers`, the `key` and the client certificate are for the deployment at `url`, and are used only
    if the document is on that origin. `ca` is the file of the certificate authority to trust.
    """

    url: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    key: str | None = field(default=None, repr=False)
    ca: str | Path | None = None
    cert: str | Path | None = None
    cert_key: str | Path | None = None
