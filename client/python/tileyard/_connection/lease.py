"""The lease that a connection's arrays and jobs end with, and the deletion of dropped arrays."""

import collections
import contextlib
import queue
import threading
import time
from typing import Any

from tileyard._channel.channel import Channel
from tileyard._errors import NotFoundError, TileyardError
from tileyard.v1.tileyard_pb2 import (
    CreateLeaseRequest,
    DeleteArrayRequest,
    DeleteLeaseRequest,
    RenewLeaseRequest,
)

_CALL_SECONDS = 10
_LONGEST_SECONDS_UNHELD = 1


class Lease:
    """An open call keeps the lease alive. That runs no Python code, so a busy interpreter does no harm.

    A thread of the lease reopens the call if it breaks, and deletes dropped arrays. Any thread may call.
    """

    def __init__(self, channel: Channel, seconds: float) -> None:
        request = CreateLeaseRequest()
        request.ttl.FromMilliseconds(round(1000 * seconds))
        self.id: str = channel.call("CreateLease", request).id
        self._channel = channel
        self._interval = min(seconds / 4, _LONGEST_SECONDS_UNHELD)
        self._hold = self._open_hold()
        # Both hold at most one entry for each array in the cluster.
        self._dropped: collections.deque[str] = collections.deque()
        self._wake: queue.SimpleQueue[bool] = queue.SimpleQueue()
        self._deleting = threading.Lock()
        threading.Thread(target=self._keep, name="tileyard-lease", daemon=True).start()

    def drop(self, name: str) -> None:
        """Queues an array for deletion. It takes no lock and makes no call, so a finalizer may use it."""
        self._dropped.append(name)
        self._wake.put(True)

    def delete_dropped(self) -> None:
        """On return, the daemon has heard of every drop so far, so that new work can have the memory."""
        self._channel.check_open()
        with self._deleting:
            while self._dropped:
                with contextlib.suppress(NotFoundError):
                    self._channel.call("DeleteArray", DeleteArrayRequest(name=self._dropped[0]))
                self._dropped.popleft()

    def _open_hold(self) -> Any:
        return self._channel.hold("HoldLease", RenewLeaseRequest(id=self.id))

    def _keep(self) -> None:
        due = time.monotonic() + self._interval
        while True:
            with contextlib.suppress(queue.Empty):
                if not self._wake.get(timeout=max(due - time.monotonic(), 0)):
                    return
            # The user's own next call reports whatever is wrong.
            with contextlib.suppress(TileyardError):
                if time.monotonic() >= due:
                    due = time.monotonic() + self._interval
                    if self._hold.done():
                        self._hold = self._open_hold()
                self.delete_dropped()

    def close(self) -> None:
        self._wake.put(False)
        with contextlib.suppress(TileyardError):
            self._channel.call("DeleteLease", DeleteLeaseRequest(id=self.id), _CALL_SECONDS)
