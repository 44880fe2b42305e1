"""The `troth` command, run as a user runs it."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager

TROTH = [sys.executable, "-m", "troth"]


def environment(**variables):
    return {name: value for name, value in os.environ.items() if not name.startswith("TROTH_")} | variables


def run_troth(*arguments, cwd, **variables):
    command = [*TROTH, *map(str, arguments)]
    done = subprocess.run(command, cwd=cwd, env=environment(**variables), capture_output=True, text=True)
    assert "Traceback" not in done.stderr and "troth failed" not in done.stderr, done.stderr
    return done


@contextmanager
def started(*arguments, cwd, **variables):
    """A command that goes on running. It is killed at the end, unless the test has ended it."""
    command, pipe = [*TROTH, *map(str, arguments)], subprocess.PIPE
    options = {"cwd": cwd, "env": environment(**variables), "stdout": pipe, "stderr": pipe, "text": True}
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def url_from(process):
    """The URL in the first line that a server prints."""
    line = process.stdout.readline()
    assert line, process.stderr.read()
    return re.search(r"https?://\S+", line)[0]
