"""A quick slice of the accuracy table, on the smallest API. `tox -e accuracy` measures it all."""

import json
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def measure(results, *arguments):
    """The last column of each row, as how many out of how many."""
    command = [sys.executable, "-m", "benchmarks.accuracy", "--api", "asktone", "--results", results]
    done = subprocess.run([*command, *arguments], cwd=ROOT, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    rows = re.findall(r"^\| \**(.+?)\** \|.*\| (\d+) of (\d+)", done.stdout, re.MULTILINE)
    return {name: (int(counted), int(among)) for name, counted, among in rows}


def test_defects_and_mutants_are_caught_and_a_clean_mock_is_not(tmp_path):
    sizes = ["--defects", "8", "--seeds", "2", "--mutants", "6", "--runs", "1"]

    table = measure(tmp_path / "results.jsonl", "defects", "mutants", "mixed", *sizes)

    assert table["Defects: caught by troth on each of 2 seeds"] == (8, 8)
    killed, breaking = table["Mutants, sample 1: killed, of those that break the document"]
    assert killed == breaking > 0
    assert table["Runs with a false alarm: troth, mixed variants with a control API"] == (0, 1)


def test_schemathesis_is_credited_only_with_what_the_clean_mock_does_not_give(tmp_path):
    # The kept results stand in for the clean runs, which is also how an interrupted measurement resumes.
    usual = {"found": {"positive_data_acceptance POST /synthesize 400": ""}}
    kept = {"asktone/timed": {"cpu": 1}, **{f"asktone/schemathesis #{seed}": usual for seed in range(3)}}
    results = tmp_path / "results.jsonl"
    results.write_text("".join(json.dumps(pair) + "\n" for pair in kept.items()))

    table = measure(results, "schemathesis", "--rival-defects", "1", "--variants", "1")

    [(_, seeded), _] = map(json.loads, results.read_text().splitlines()[len(kept) :])
    new = seeded.get("found", {}).keys() - usual["found"].keys()
    assert table["Defects: caught by Schemathesis"] == (bool(new), 1)
    assert table["Runs with a false alarm: Schemathesis, one run for each variant"][1] == 1
