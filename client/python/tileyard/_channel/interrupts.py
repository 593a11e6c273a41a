"""Keeps KeyboardInterrupt out of grpcio, where it can leave a lock held and hang the channel for good."""

import signal
import threading
from types import FrameType
from typing import Any


class DeferredInterrupt:
    """Around a short step: Ctrl-C takes effect at its end. A second Ctrl-C takes effect at once."""

    def __init__(self) -> None:
        self._handler: Any = None
        self._pending = False

    def __enter__(self) -> None:
        if threading.current_thread() is threading.main_thread():
            handler = signal.getsignal(signal.SIGINT)
            if callable(handler):
                self._handler = handler
                signal.signal(signal.SIGINT, self._note)

    def _note(self, number: int, frame: FrameType | None) -> None:
        self._pending = not self._pending
        if not self._pending:
            signal.signal(signal.SIGINT, self._handler)
            self._handler(number, frame)

    def __exit__(self, *_: object) -> None:
        if self._handler is not None:
            signal.signal(signal.SIGINT, self._handler)
            if self._pending:
                signal.raise_signal(signal.SIGINT)
