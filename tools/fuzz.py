"""Fuzz the parsers of `troth.spec` with atheris.

Usage: python tools/fuzz.py {text,structure,overlay,request} CORPUS_FOLDER -max_total_time=60

A copy of tests/engine/spec/samples is a good first corpus for `text`.
"""

import runpy
import sys
from importlib import import_module
from pathlib import Path

if len(sys.argv) < 2 or sys.argv[1] not in ("text", "structure", "overlay", "request"):
    sys.exit(__doc__)
atheris = import_module("atheris")
with atheris.instrument_imports(include=["troth", "jsonpath"]):
    targets = runpy.run_path(str(Path(__file__).parent.parent / "tests/engine/spec/targets.py"))
    import_module("troth.spec._loader.yamltext")  # loading imports these late
    import_module("jsonpath")
atheris.Setup([sys.argv[0], *sys.argv[2:]], targets[sys.argv[1]])
atheris.Fuzz()
