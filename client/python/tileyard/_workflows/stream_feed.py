"""The messages of one streamed job: sent as they come, and all again to a daemon that has restarted."""

import contextlib
import threading
from collections.abc import Generator, Iterator
from typing import Any

from tileyard._channel.channel import Channel
from tileyard._channel.interrupts import DeferredInterrupt
from tileyard._errors import StateError, TileyardError
from tileyard.v1.tileyard_pb2 import StreamJobRequest, SubmitJobRequest

_MESSAGES_AHEAD = 4
_MAX_KEPT_BYTES = 128 << 20
_POLL_SECONDS = 0.1

_Replies = Generator[Any, None, None]


class StreamFeed:
    """One thread calls `open` and `send`, and any may call `end`."""

    def __init__(self, channel: Channel, opening: SubmitJobRequest) -> None:
        self._channel = channel
        self._changed = threading.Condition()
        self._kept = [StreamJobRequest(open=opening).SerializeToString()]
        self._forgotten = 0  # how many earlier messages are no longer kept
        self._bytes = 0  # of all messages so far
        self._calls = 0
        self._taken = 0  # how many messages the latest call has sent
        self._closed = self._ended = False

    def open(self) -> int:
        """Returns the job's id."""

        def attempt() -> tuple[int, _Replies]:
            replies = self._call()
            return next(replies).id, replies

        job, replies = self._channel.persist(attempt)
        threading.Thread(target=self._follow, args=[[replies]], name="tileyard-stream", daemon=True).start()
        return job

    def send(self, request: StreamJobRequest) -> bool:
        """Waits while it is far ahead of the daemon. False after `end`."""
        message = request.SerializeToString()
        while True:
            with DeferredInterrupt(), self._changed:
                if self._ended:
                    return False
                if self._count() - self._taken < _MESSAGES_AHEAD:
                    self._kept.append(message)
                    self._bytes += len(message)
                    self._closed = request.close
                    self._changed.notify_all()
                    return True
                self._changed.wait(_POLL_SECONDS)

    def end(self) -> None:
        """Sends no more, which cancels a job whose stream is not closed."""
        with DeferredInterrupt(), self._changed:
            self._ended = True
            self._kept.clear()
            self._changed.notify_all()

    def _count(self) -> int:
        return self._forgotten + len(self._kept)

    def _call(self) -> _Replies:
        with DeferredInterrupt(), self._changed:
            if self._ended or self._forgotten:
                raise StateError("the stream of tasks cannot be sent again")
            self._calls += 1
            self._taken = 0
            self._changed.notify_all()
            return self._channel.replies("StreamJob", self._messages(self._calls))

    def _follow(self, first: list[_Replies]) -> None:
        """Sends the stream again whenever it breaks. The job's outcome is left to the Job."""
        with contextlib.suppress(TileyardError):
            self._channel.persist(lambda: list(first.pop() if first else self._call()))

    def _messages(self, call: int) -> Iterator[bytes]:
        """Runs on a thread of grpc's."""
        last = False
        while not last:
            with self._changed:
                self._changed.wait_for(
                    lambda: self._ended or self._calls != call or self._taken < self._count()
                )
                if self._ended or self._calls != call:
                    return
                message = self._kept[self._taken - self._forgotten]
                self._taken += 1
                if self._bytes > _MAX_KEPT_BYTES:
                    del self._kept[: self._taken - self._forgotten]
                    self._forgotten = self._taken
                last = self._closed and self._taken == self._count()
                self._changed.notify_all()
            yield message
