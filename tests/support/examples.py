"""Running the examples of a docs page.

A block whose first line is a comment with a file name, such as `# mocks/jobs.py`, is written to that file.
The `sh` blocks run in one shell, in order with those files. Other `python` blocks run as one pytest file.
"""

import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from support.command import environment

BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"# ([\w./-]+\.\w+)\n")


def script_of(page):
    steps, python = [], []
    for language, code in BLOCK.findall(page.read_text()):
        if language != "sh" and (named := FILE_NAME.match(code)):
            steps.append(
                f"mkdir -p {Path(named[1]).parent}\ncat > {named[1]} <<'END_OF_FILE'\n{code}END_OF_FILE"
            )
        elif language == "sh":
            steps.append(code)
        elif language == "python":
            python.append(code)
    if python:
        steps.append(f"cat > test_page.py <<'END_OF_FILE'\n{''.join(python)}END_OF_FILE")
        steps.append("pytest -q -p no:schemathesis test_page.py")
    return "\n".join(steps)


def assert_runs(script, tmp_path):
    """Run a page's script in an empty folder, and show the end of its output if it fails."""
    variables = environment(PATH=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    (folder := tmp_path / "page").mkdir()

    with (tmp_path / "output").open("w") as output:
        command = ["bash", "-exo", "pipefail", "-c", script]
        shell = subprocess.Popen(
            command, cwd=folder, env=variables, stdout=output, stderr=output, start_new_session=True
        )
        try:
            status = shell.wait(600)
        finally:
            with suppress(ProcessLookupError):  # a server that the page left running
                os.killpg(shell.pid, signal.SIGKILL)

    assert status == 0, (tmp_path / "output").read_text()[-6000:]
