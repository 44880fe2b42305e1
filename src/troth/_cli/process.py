"""How the command meets its process: a closed pipe does not end a run, and Ctrl-C always does."""

import os
import sys
from _thread import interrupt_main
from io import TextIOWrapper
from threading import Timer
from typing import Any


class _Outlasting:
    """Once the reader has left, as `head` does, the rest is thrown away."""

    def __init__(self, stream: TextIOWrapper) -> None:
        self._stream = stream
        stream.reconfigure(errors="backslashreplace")

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self._stream.flush()
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def prepare_process() -> None:
    sys.unraisablehook = _interrupt_again
    for name in ("stdout", "stderr"):
        if isinstance(stream := getattr(sys, name), TextIOWrapper):
            setattr(sys, name, _Outlasting(stream))


def _interrupt_again(unraisable: Any) -> None:
    """Python drops a Ctrl-C that lands in a finalizer, and every import runs some."""
    if isinstance(unraisable.exc_value, KeyboardInterrupt):
        Timer(0.1, interrupt_main).start()
    else:
        sys.__unraisablehook__(unraisable)
