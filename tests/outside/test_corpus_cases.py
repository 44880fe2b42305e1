"""The corpus's small cases of harm, leaks, empty passes and awkward documents, by its own runners."""

import shlex
import subprocess
import sys
from pathlib import Path

import pytest

CORPUS = Path(__file__).parents[3] / "shared/corpus"
TROTH = Path(sys.executable).with_name("troth")
SERVE = f"{shlex.quote(str(TROTH))} mock {{spec}} --port {{port}}"


def assert_all_pass(*arguments):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, timeout=900)
    passed, _, tried = done.stdout.strip().rpartition("\n")[2].partition("/")

    assert done.returncode == 0, done.stdout + done.stderr
    assert int(passed) == int(tried) > 20


@pytest.mark.parametrize("folder", ["safety", "checks"])
def test_every_check_gives_the_right_result(folder):
    assert_all_pass(CORPUS / "run_checks.py", CORPUS / folder, TROTH)


def test_the_mock_of_every_awkward_document_answers_rightly():
    assert_all_pass(CORPUS / "run_cases.py", CORPUS / "more-cases", "--serve", SERVE)
