"""Starting a throwaway Gitea, Kinto or Jupyter Server, as a user who can change nothing else."""

import base64
import os
import pwd
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import click

from troth._json import encode_json

LONGEST_START = 180  # seconds
PASSWORD = "tester-pass-1"

# It must not call other hosts. The weak hash is for speed: with Basic auth, each request pays for one.
GITEA_SETTINGS = """\
RUN_USER = {user}
WORK_PATH = {home}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
PATH = {home}/gitea.db
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
DISABLE_WEBHOOKS = true
PASSWORD_HASH_ALGO = pbkdf2$1$50
[repository]
DISABLE_MIGRATIONS = true
[mirror]
ENABLED = false
[cron.update_checker]
ENABLED = false
"""
# These could call another host, or lock the run out.
GITEA_EXCLUDED = (
    *("*migrate*", "*mirror*", "*/hooks*", "*/avatar", "/activitypub/*", "/admin/cron*", "*/merge-upstream"),
    *("/admin/users/{username}", "/admin/users/{username}/rename", "/users/{username}/tokens*"),
)


@dataclass(frozen=True)
class Deployment:
    """A running server, and what a checker is told about it."""

    document: str
    url: str
    excluded: tuple[str, ...]  # globs of paths
    key: str = ""  # as `user:password`, where the document declares its security
    other_key: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)


class Sandbox:
    """An empty home and a free port. Under root, the programs run as `nobody`."""

    def __init__(self, home: Path, program: str) -> None:
        found = shutil.which(program)
        if found is None:
            raise click.ClickException(f"This needs `{program}` on the PATH. See docs/accuracy.md.")
        self.home = home
        self.user = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
        self._program = found
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.origin = f"http://127.0.0.1:{self.port}"
        self._give(home)

    def folder(self, name: str) -> Path:
        (self.home / name).mkdir()
        return self._give(self.home / name)

    def copy_program(self) -> None:
        """For a program that is one file, which may lie where the user `nobody` cannot go."""
        self._program = shutil.copy(self._program, str(self.home))

    def write(self, name: str, text: str) -> Path:
        (self.home / name).write_text(text)
        return self._give(self.home / name)

    def run(self, *arguments: str | Path) -> None:
        if self._start(arguments).wait():
            raise self._failure()

    @contextmanager
    def serving(self, *arguments: str | Path, first_request: Request) -> Iterator[None]:
        """The server, from when it has answered the first request."""
        with self._start(arguments) as server:
            try:
                deadline = time.monotonic() + LONGEST_START
                while not _is_answered(first_request):
                    if server.poll() is not None or time.monotonic() > deadline:
                        raise self._failure()
                    time.sleep(0.3)
                yield
            finally:
                server.kill()

    def _give(self, path: Path) -> Path:
        os.chown(path, self.user.pw_uid, -1)
        return path

    def _start(self, arguments: tuple[str | Path, ...]) -> "subprocess.Popen[bytes]":
        is_root = os.geteuid() == 0
        with (self.home / "log").open("a") as log:
            return subprocess.Popen(
                [self._program, *arguments],
                cwd=self.home,
                env={"HOME": str(self.home), "USER": self.user.pw_name, "PATH": os.defpath},
                stdout=log,
                stderr=log,
                user=self.user.pw_uid if is_root else None,
                group=self.user.pw_gid if is_root else None,
                extra_groups=[] if is_root else None,
            )

    def _failure(self) -> click.ClickException:
        return click.ClickException(f"{self._program} failed:\n{(self.home / 'log').read_text()[-2000:]}")


def _is_answered(request: Request) -> bool:
    with suppress(OSError), build_opener(ProxyHandler({})).open(request, timeout=60):
        return True
    return False


@contextmanager
def gitea(home: Path) -> Iterator[Deployment]:
    box = Sandbox(home, "gitea")
    box.copy_program()
    settings = box.write("app.ini", GITEA_SETTINGS.format(user=box.user.pw_name, home=home, port=box.port))
    box.run("-c", settings, "migrate")
    for name, rights in (("tester", ["--admin"]), ("other", [])):
        account = ("--username", name, "--password", PASSWORD, "--email", f"{name}@example.com", *rights)
        box.run("-c", settings, "admin", "user", "create", *account, "--must-change-password=false")
    document = f"{box.origin}/swagger.v1.json"
    with box.serving("-c", settings, "web", first_request=Request(document)):
        yield Deployment(
            document, f"{box.origin}/api/v1", GITEA_EXCLUDED, f"tester:{PASSWORD}", f"other:{PASSWORD}"
        )


@contextmanager
def kinto(home: Path) -> Iterator[Deployment]:
    box = Sandbox(home, "kinto")
    box.run("init", "--ini", "kinto.ini", "--backend=memory", "--cache-backend=memory", "--host=127.0.0.1")
    url, account = f"{box.origin}/v1", encode_json({"data": {"password": PASSWORD}})
    sign_up = Request(f"{url}/accounts/admin", account, {"Content-Type": "application/json"}, method="PUT")
    login = {"Authorization": "Basic " + base64.b64encode(f"admin:{PASSWORD}".encode()).decode()}
    with box.serving("start", "--ini", "kinto.ini", "--port", str(box.port), first_request=sign_up):
        # The account routes could change the run's own password.
        yield Deployment(f"{url}/__api__", url, ("/accounts*", "/__user_data__*"), headers=login)


@contextmanager
def jupyter(home: Path) -> Iterator[Deployment]:
    box = Sandbox(home, "jupyter-server")
    options = (
        *("--ip=127.0.0.1", f"--port={box.port}", "--ServerApp.port_retries=0", "--no-browser"),
        *(f"--IdentityProvider.token={PASSWORD}", "--ServerApp.terminals_enabled=False"),
        *("--FileContentsManager.delete_to_trash=False", f"--ServerApp.root_dir={box.folder('files')}"),
    )
    login, document = {"Authorization": f"token {PASSWORD}"}, f"{box.origin}/api/spec.yaml"
    with box.serving(*options, first_request=Request(document, headers=login)):
        starting_processes = ("/api/kernels*", "/api/sessions*", "/api/terminals*")
        yield Deployment(document, box.origin, starting_processes, headers=login)


SERVERS = {"gitea": gitea, "kinto": kinto, "jupyter": jupyter}
