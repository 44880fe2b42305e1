"""How the command meets its process: a closed pipe does not end a run, and Ctrl-C always does."""

import gc
import os
import signal
import sys
from _thread import interrupt_main
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from threading import Timer
from typing import Any

STOPPING = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


class _Outlasting:
    """Once the reader has left, as `head` or a closed terminal does, the rest is thrown away."""

    def __init__(self, stream: TextIOWrapper) -> None:
        self._stream = stream
        stream.reconfigure(errors="backslashreplace")

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self._stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def prepare_process() -> None:
    sys.unraisablehook = _interrupt_again
    for name in ("stdout", "stderr"):
        if isinstance(stream := getattr(sys, name), TextIOWrapper):
            setattr(sys, name, _Outlasting(stream))


def collect_garbage_seldom() -> None:
    """A run keeps nearly all that it makes, so the collector's usual pace costs a tenth of its time."""
    gc.freeze()
    gc.set_threshold(50_000)


def stop_as_on_ctrl_c() -> None:
    """A cancelled CI job and a closed terminal clean up too. What `nohup` ignores stays ignored."""
    for number in STOPPING:
        if number == signal.SIGTERM or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)


@contextmanager
def uninterrupted() -> Iterator[None]:
    usual = {number: signal.signal(number, signal.SIG_IGN) for number in STOPPING}
    try:
        yield
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)


def _interrupt_again(unraisable: Any) -> None:
    """Python drops a Ctrl-C that lands in a finalizer, and every import runs some."""
    if isinstance(unraisable.exc_value, KeyboardInterrupt):
        Timer(0.1, interrupt_main).start()
    else:
        sys.__unraisablehook__(unraisable)
