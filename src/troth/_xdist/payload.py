"""All that a worker needs, since it may share no folder with the run."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from troth._gate.settings import Settings
from troth._json import Json
from troth._registry import Api, package_of
from troth.spec import Spec

_TLS_FILES = ("ca", "cert", "cert_key")


@dataclass
class WorkerPayload:
    name: str
    document: Json
    package: str | None  # None for the user's project, which is among the files
    files: dict[str, bytes]  # of the user's project and for TLS, by relative path
    settings: Settings
    salt: bytes

    @classmethod
    def pack(cls, api: Api, settings: Settings, salt: bytes) -> Self:
        files = {name: Path(path).read_bytes() for name in _TLS_FILES if (path := getattr(settings, name))}
        if project := api.project:
            folders = (project / "specs" / api.name, project / "mocks", project / "contracts")
            found = (file for folder in folders for file in folder.rglob("*") if file.is_file())
            files |= {f.relative_to(project).as_posix(): f.read_bytes() for f in found if f.suffix != ".pyc"}
        return cls(api.name, api.spec.document, None if project else api.package, files, settings, salt)

    def unpack(self, folder: Path) -> tuple[Api, Settings]:
        for name, content in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        api = Api(self.name, "", package=package_of(folder) if self.package is None else self.package)
        api.spec = Spec(self.document)
        ca, cert, cert_key = (str(folder / name) if name in self.files else None for name in _TLS_FILES)
        return api, replace(self.settings, ca=ca, cert=cert, cert_key=cert_key)
