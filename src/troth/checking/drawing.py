"""Hypothesis as a source of data only: no test fails here, so nothing is shrunk or stored."""

import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from hypothesis import HealthCheck, Phase, Verbosity, settings
from hypothesis.configuration import set_hypothesis_home_dir

_one_at_a_time = threading.RLock()


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="troth-")


@contextmanager
def drawing(examples: int) -> Iterator[settings]:
    """Draws share caches and a random state, so a seed repeats only if they take turns."""
    with _one_at_a_time:
        # Hypothesis would otherwise leave a `.hypothesis` folder wherever the user stands.
        set_hypothesis_home_dir(_scratch().name)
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
