import os

import pytest
from click.testing import CliRunner

from troth._cli import main


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Runs `troth` in this process, in an empty folder. Gives the exit status and the output."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    for name in [name for name in os.environ if name.startswith("TROTH_")]:
        monkeypatch.delenv(name)

    def run(*arguments):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        return result.exit_code, result.output

    return run
