"""`troth mock FILE` on real documents, judged by the corpus's own runners."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
CORPUS = ROOT.parent / "shared/corpus"
SERVE = f"{shlex.quote(sys.executable)} -m troth mock {{spec}} --port {{port}}"


def run(*arguments):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_every_case_passes():
    assert run(CORPUS / "run_cases.py", CORPUS / "cases", "--serve", SERVE).splitlines()[-1] == "15/15"


def test_every_document_starts_and_answers_well():
    printed = run(CORPUS / "run_specs.py", CORPUS / "specs", "--serve", SERVE)
    found = re.search(r"^started 16/16, 2xx (\d+)/210, other \d+, bad 0$", printed, re.MULTILINE)
    assert found, printed
    assert int(found[1]) >= 205


def test_nine_collections_in_ten_give_back_what_was_created():
    printed = run(ROOT / "tools/corpus_collections.py", CORPUS / "specs")
    good, counted = map(int, re.search(r"^(\d+)/(\d+) give back", printed, re.MULTILINE).groups())
    assert counted > 80
    assert good >= 0.9 * counted
