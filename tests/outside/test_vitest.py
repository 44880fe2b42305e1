"""The Vitest recipe in the docs, run as it stands."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from support.command import environment

PAGE = Path(__file__).parents[2] / "docs" / "client-developers.md"
FILE = re.compile(r"^```(?:js|yaml)\n((?://|#) ([\w.]+)\n.*?)^```$", re.MULTILINE | re.DOTALL)


def test_the_recipe_passes(tmp_path):
    assert shutil.which("npm"), "This test needs Node.js 18 or later, with `npm` on the PATH."
    for code, name in FILE.findall(PAGE.read_text()):
        (tmp_path / name).write_text(code)
    (tmp_path / "package.json").write_text(json.dumps({"devDependencies": {"vitest": "^3.2", "vite": "^6"}}))
    variables = environment(PATH=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")

    for command in (
        "npm install --no-audit --no-fund --no-package-lock --ignore-scripts",
        "npm exec --no -- vitest run --testTimeout 60000 --reporter json --outputFile result.json",
    ):
        done = subprocess.run(
            command.split(), cwd=tmp_path, env=variables, capture_output=True, text=True, timeout=600
        )
        assert done.returncode == 0, done.stdout + done.stderr

    assert json.loads((tmp_path / "result.json").read_text())["numPassedTests"] == 2
