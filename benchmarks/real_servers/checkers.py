"""Running troth or Schemathesis on a deployment, and counting what came of it in the same way for both."""

import fnmatch
import os
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit
from xml.etree import ElementTree

import click

from benchmarks.real_servers.servers import Deployment
from troth._json import decode_json_or_none
from troth.spec import Spec


@dataclass
class Tally:
    """Operations are named as `METHOD /path`."""

    requests: int = 0
    succeeded: set[str] = field(default_factory=set)
    crashed: set[str] = field(default_factory=set)  # with a 500
    findings: int = 0
    withheld: dict[str, str] = field(default_factory=dict)  # by operation, why troth would not call it


def run_troth(deployment: Deployment, spec: Spec, seconds: int, seed: int, folder: Path) -> Tally:
    arguments = ["troth", "check", str(folder / "document"), "--url", deployment.url]
    arguments += ["--allow", "write,delete", "--disposable", "--max-time", str(seconds), "--seed", str(seed)]
    arguments += [f"--exclude={glob}" for glob in deployment.excluded]
    _run(arguments, deployment, folder, TROTH_KEY=deployment.key, TROTH_OTHER_KEY=deployment.other_key)
    tally = _traffic(deployment, spec, folder / "reports/history.har")
    report = decode_json_or_none((folder / "reports/report.json").read_bytes())
    tally.findings = sum(len(promise.get("breaches", ())) for promise in report["promises"])
    for operation in (each for run in report["runs"] for each in run["operations"]):
        if operation["reach"] == "withheld":
            tally.withheld[f"{operation['method']} {operation['path']}"] = operation["reason"]
    return tally


def run_schemathesis(deployment: Deployment, spec: Spec, seconds: int, seed: int, folder: Path) -> Tally:
    arguments = ["st", "run", str(folder / "document"), "--url", deployment.url, "--request-timeout", "10"]
    arguments += ["--max-time", str(seconds), "--seed", str(seed)]
    arguments += ["--exclude-path-regex", "^(" + "|".join(map(fnmatch.translate, deployment.excluded)) + ")"]
    arguments += ["--report", "har,junit", "--report-har-path=history.har", "--report-junit-path=junit.xml"]
    arguments += ["--auth", deployment.key] if deployment.key else []
    _run(arguments, deployment, folder)
    tally = _traffic(deployment, spec, folder / "history.har")
    tally.findings = sum(1 for _ in _failed_checks(folder / "junit.xml"))
    return tally


def _run(arguments: list[str], deployment: Deployment, folder: Path, **variables: str) -> None:
    program = Path(sys.executable).with_name(arguments[0])
    headers = [f"-H{name}: {value}" for name, value in deployment.headers.items()]
    with (folder / "output.txt").open("w") as output:
        command = [str(program), *arguments[1:], *headers]
        done = subprocess.run(command, cwd=folder, env=os.environ | variables, stdout=output, stderr=output)
    if done.returncode > 1:
        raise click.ClickException(f"{program.name} failed:\n{(folder / 'output.txt').read_text()[-2000:]}")


def _traffic(deployment: Deployment, spec: Spec, archive: Path) -> Tally:
    tally, base = Tally(), urlsplit(deployment.url).path
    for entry in decode_json_or_none(archive.read_bytes())["log"]["entries"]:
        tally.requests += 1
        method, status = entry["request"]["method"], entry["response"]["status"]
        url = urlsplit(entry["request"]["url"])
        found = spec.router.find(method, url.path.removeprefix(base), url.query)
        if found and found[0].method == method and status // 100 == 2:
            tally.succeeded.add(f"{method} {found[0].path}")
        elif found and status == 500:
            tally.crashed.add(f"{method} {found[0].path}")
    return tally


def _failed_checks(junit: Path) -> Iterator[str]:
    """Schemathesis lists each as a line that begins with a dash."""
    for failure in ElementTree.parse(junit).iter("failure"):
        text = failure.text or failure.get("message", "")
        yield from (line for line in text.splitlines() if line.startswith("- "))
