"""Hypothesis as a source of data only: no test fails here, so nothing is shrunk or stored."""

import gzip
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from unicodedata import unidata_version
from unittest.mock import patch

from hypothesis import HealthCheck, Phase, Verbosity, settings
from hypothesis.configuration import set_hypothesis_home_dir
from hypothesis.internal.conjecture import providers
from hypothesis.internal.constants_ast import Constants

from troth._json import encode_json

_ENCODABLE = {"ascii": [(0, 127)], "utf-8": [(0, 0xD7FF), (0xE000, sys.maxunicode)]}
_one_at_a_time = threading.RLock()


@cache
def _home() -> tempfile.TemporaryDirectory[str]:
    """Hypothesis would otherwise leave a `.hypothesis` folder wherever the user stands."""
    home = tempfile.TemporaryDirectory(prefix="troth-")
    tables = Path(home.name, "unicode_data", unidata_version)
    tables.mkdir(parents=True)
    # Without these it spends two seconds on encoding every character there is.
    for codec, ranges in _ENCODABLE.items():
        (tables / f"codec-v2-{codec}.json.gz").write_bytes(gzip.compress(encode_json([ranges, []])))
    return home


@contextmanager
def drawing(examples: int) -> Iterator[settings]:
    """Draws share caches and a random state, so a seed repeats only if they take turns."""
    # Nor may they use the literals of whichever modules happen to be loaded, which could be secrets.
    with _one_at_a_time, patch.object(providers, "_get_local_constants", Constants):
        set_hypothesis_home_dir(_home().name)
        try:
            yield settings(
                max_examples=max(examples, 1),
                database=None,
                deadline=None,
                derandomize=False,
                phases=[Phase.generate],
                suppress_health_check=list(HealthCheck),
                verbosity=Verbosity.quiet,
            )
        finally:
            set_hypothesis_home_dir(None)
