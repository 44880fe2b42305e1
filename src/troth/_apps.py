"""Serving the user's own ASGI or WSGI app on loopback, so that a check needs no deployment."""

import importlib
import inspect
import io
import logging
import socket
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from dataclasses import replace
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any, TypeAlias
from urllib.parse import urlsplit

import uvicorn
from a2wsgi import WSGIMiddleware

from troth._errors import TrothError
from troth._json import Json
from troth._registry import Api, find_api, with_own_contract
from troth.spec import Access

App: TypeAlias = Callable[..., Any]

OWN_NAME = "app"  # of an API that an app describes itself, as in `app/no-server-error`
# Where the common frameworks serve their documents.
DOCUMENT_PATHS = (
    "/openapi.json",
    "/openapi.yaml",
    "/swagger.json",
    "/api/openapi.json",
    "/api/schema/",
    "/schema/openapi.json",
    "/openapi/openapi.json",
    "/apispec_1.json",
)
WSGI_THREADS = 32  # more than a check sends at once, so that a race in the app can show
SHUTDOWN_SECONDS = 5


def import_app(target: str, folder: Path) -> App:
    """The app that `MODULE:NAME` names, or that the factory `MODULE:NAME()` returns."""
    module, _, name = target.partition(":")
    if not module or not name:
        raise TrothError(f"--app must be written as MODULE:NAME, such as main:app, not {target!r}.")
    if str(folder.resolve()) not in sys.path:
        sys.path.insert(0, str(folder.resolve()))
    try:
        found: Any = importlib.import_module(module)
        for attribute in name.removesuffix("()").split("."):
            found = getattr(found, attribute)
        app: App = found() if name.endswith("()") else found
    except (Exception, SystemExit) as error:
        raise TrothError(f"Cannot load the app {target}: {_describe(error)}") from error
    if not _is_app(app):
        raise TrothError(f"{target} is not an ASGI or WSGI app. If it makes one, write {target}().")
    return app


@contextmanager
def serve(app: App) -> Iterator[str]:
    """Run an app, with its start-up and shutdown, and give its origin."""
    if not _is_app(app):
        raise TrothError(f"{app!r} is not an ASGI or WSGI app.")
    config = uvicorn.Config(
        app if _is_asgi(app) else WSGIMiddleware(app, workers=WSGI_THREADS),
        interface="asgi3",
        loop="none",  # uvicorn would otherwise choose the loop of the whole process
        ws="auto",
        log_config=None,
        access_log=False,
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
    )
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listening:
        origin = f"http://127.0.0.1:{listening.getsockname()[1]}"
        thread = threading.Thread(target=_run, args=(server, listening), name="troth app", daemon=True)
        thread.start()
        try:
            while thread.is_alive() and not server.started:
                thread.join(0.01)
            if not server.started:
                raise TrothError("The app failed during its start-up. Its log, above, says why.")
            yield origin
        finally:
            server.should_exit = True
            thread.join(2 * SHUTDOWN_SECONDS)


def own_api(
    app: App, origin: str | None, project: Path, overlays: Sequence[Path], root: Path | None, access: Access
) -> Api:
    """The API that an app describes itself. With no `origin`, the app is served for a moment if need be."""
    if document := _generated_document(app):
        return with_own_contract(find_api(document, None, overlays, name=OWN_NAME, root=root), project)
    with nullcontext(origin) if origin else serve(app) as running:
        access = replace(access, url=running)
        api = find_api(_served_document(running), None, overlays, name=OWN_NAME, root=root, access=access)
        api = with_own_contract(api, project)
        _ = api.spec  # loaded while the app is up
    return api


def base_url(origin: str, api: Api, path: str | None) -> str:
    """Where an app serves an API: under the given path, or else under the document's own."""
    if path is None:
        return origin + api.spec.base_path
    return f"{origin}/{path.strip('/')}".rstrip("/")


def log_each_crash_once() -> None:
    """Show the app's errors on the terminal, without a traceback for every request that meets one bug."""
    is_new = _DistinctErrors()
    logging.basicConfig(level=logging.ERROR, format="app: %(message)s")
    # The app may have set up handlers of its own. Those that write elsewhere are left as they are.
    for logger in (logging.root, *logging.root.manager.loggerDict.values()):
        for handler in getattr(logger, "handlers", ()):
            if getattr(handler, "stream", None) in (sys.stdout, sys.stderr):
                handler.addFilter(is_new)


@contextmanager
def capture_crashes() -> Iterator[io.StringIO]:
    """Collect the distinct errors that are logged meanwhile, with their tracebacks."""
    handler = logging.StreamHandler(io.StringIO())
    handler.addFilter(_DistinctErrors())
    logging.root.addHandler(handler)
    try:
        yield handler.stream
    finally:
        logging.root.removeHandler(handler)


class _DistinctErrors(logging.Filter):
    """Passes the first error of each cause."""

    def __init__(self) -> None:
        super().__init__()
        self._seen: set[tuple[object, ...]] = set()

    def filter(self, record: logging.LogRecord) -> bool:
        if record.levelno < logging.ERROR:  # Django warns of every 4xx, and a check causes thousands
            return False
        cause: tuple[object, ...] = (record.pathname, record.lineno)
        if record.exc_info and record.exc_info[2]:
            raised_at = traceback.extract_tb(record.exc_info[2])[-1]
            cause = (record.exc_info[0], raised_at.filename, raised_at.lineno)
        is_new = cause not in self._seen
        self._seen.add(cause)
        return is_new


def _generated_document(app: App) -> dict[str, Json] | None:
    """FastAPI gives its document even where it does not serve it."""
    generate = getattr(app, "openapi", None)
    if not callable(generate):
        return None
    try:
        document = generate()
    except Exception as error:
        raise TrothError(f"The app cannot generate its OpenAPI document: {_describe(error)}") from error
    return document if isinstance(document, dict) else None


def _served_document(origin: str) -> str:
    """The URL at which a running app serves its document."""
    statuses = {path: _status_of(origin, path) for path in DOCUMENT_PATHS}
    for wanted in (200, 401, 403):  # a document may be behind the key
        for path, status in statuses.items():
            if status == wanted:
                return origin + path
    raise TrothError(
        f"The app serves no OpenAPI document at {', '.join(DOCUMENT_PATHS)}. "
        "Name the document too: troth check openapi.yaml --app MODULE:NAME."
    )


def _run(server: uvicorn.Server, listening: socket.socket) -> None:
    try:
        server.run([listening])
    except SystemExit:  # how uvicorn ends a start-up that failed
        return


def _is_asgi(app: App) -> bool:
    return inspect.iscoroutinefunction(app) or inspect.iscoroutinefunction(type(app).__call__)


def _is_app(app: object) -> bool:
    """Whether it can be called as a server calls an app. A factory, which is a common slip, cannot."""
    if not callable(app):
        return False
    parameters = inspect.signature(app).parameters.values()
    if any(each.kind is each.VAR_POSITIONAL for each in parameters):
        return True
    required = [
        each for each in parameters if each.default is each.empty and each.kind is not each.VAR_KEYWORD
    ]
    return len(required) == (3 if _is_asgi(app) else 2)


def _status_of(origin: str, path: str) -> int | None:
    """None for a page, which is how an app with a catch-all route answers any path."""
    try:
        with closing(HTTPConnection(urlsplit(origin).netloc, timeout=60)) as connection:
            connection.request("GET", path)
            reply = connection.getresponse()
    except (OSError, HTTPException):
        return None
    if reply.headers.get_content_type() == "text/html":
        return None
    return reply.status


def _describe(error: BaseException) -> str:
    """An exception in one line, with the place in the user's code where it was raised."""
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [each for each in frames if each.filename != __file__ and "importlib" not in each.filename]
    place = f" ({theirs[-1].filename}:{theirs[-1].lineno})" if theirs else ""
    return f"{type(error).__name__}: {error}{place}"
