"""Calls in both directions over an execnet channel, from any number of threads."""

import pickle
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from itertools import count
from typing import Any

from troth._errors import TrothError


class ChannelClosed(Exception):
    """The other end has gone."""


class RpcChannel:
    """Both ends are the user's own processes, so what they send each other is trusted."""

    def __init__(self, channel: Any, **handlers: Callable[..., Any]) -> None:
        self._channel = channel
        self._handlers = handlers
        self._numbers = count()
        self._waiting: dict[int, Future[Any]] = {}
        self.down = threading.Event()
        channel.setcallback(self._receive, endmarker=None)

    def call(self, name: str, *arguments: Any) -> Any:
        number = next(self._numbers)
        answer = self._waiting[number] = Future[Any]()
        if not self._send(number, name, arguments) or self.down.is_set():
            raise ChannelClosed
        return answer.result()

    def hang_up(self) -> None:
        """Fail every call that still waits."""
        self.down.set()
        for number in list(self._waiting):
            if answer := self._waiting.pop(number, None):
                answer.set_exception(ChannelClosed())

    def _send(self, number: int, name: str, payload: Any) -> bool:
        try:
            self._channel.send(pickle.dumps((number, name, payload)))
        except OSError:
            return False
        return True

    def _receive(self, data: bytes | None) -> None:
        if data is None:
            return self.hang_up()
        number, name, payload = pickle.loads(data)
        if name:  # this is execnet's one receiving thread, which must never wait
            threading.Thread(target=self._answer, args=(number, name, payload), daemon=True).start()
        elif answer := self._waiting.pop(number, None):
            (answer.set_exception if isinstance(payload, TrothError) else answer.set_result)(payload)
        return None

    def _answer(self, number: int, name: str, arguments: tuple[Any, ...]) -> None:
        try:
            result = self._handlers[name](*arguments)
        except TrothError as error:
            result = TrothError(str(error))
        except Exception:
            result = TrothError(f"A worker failed:\n{traceback.format_exc(limit=-3)}")
        self._send(number, "", result)
