"""The GitHub Actions job in the implementer's guide."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import yaml

from support.command import run_troth

GUIDE = (Path(__file__).parents[2] / "docs" / "implementers.md").read_text()
[WORKFLOW] = re.findall(r"```yaml\n(# \.github/workflows/.*?)```", GUIDE, re.DOTALL)
[APP] = re.findall(r"```python\n(# main\.py.*?)```", GUIDE, re.DOTALL)
[KNOWN_FAILURES] = re.findall(r"```toml\n(# known-failures\.toml.*?)```", GUIDE, re.DOTALL)


def lint(workflow):
    assert shutil.which("actionlint"), "This test needs `actionlint` on the PATH. conda-forge has it."
    return subprocess.run(["actionlint", "-"], input=workflow, capture_output=True, text=True)


def test_actionlint_accepts_it_and_would_not_accept_a_slip():
    assert (done := lint(WORKFLOW)).returncode == 0, done.stdout + done.stderr
    assert "canceled" in lint(WORKFLOW.replace("cancelled()", "canceled()")).stdout


def test_troth_accepts_its_command(tmp_path):
    steps = yaml.safe_load(WORKFLOW)["jobs"]["check"]["steps"]
    [line] = [step["run"] for step in steps if step.get("run", "").startswith("troth ")]
    (tmp_path / "known-failures.toml").write_text(KNOWN_FAILURES)
    (tmp_path / "main.py").write_text(APP)
    words = shlex.split(line)

    done = run_troth(*words[1:], "--dry-run", cwd=tmp_path)

    assert (done.returncode, done.stderr) == (0, "")
    assert "--require" in words
