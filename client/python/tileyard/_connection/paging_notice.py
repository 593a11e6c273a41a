"""Tells the user, once for each connection, that a job is paging."""

import contextlib
import time
import warnings
from collections.abc import Callable

from tileyard._channel.channel import Channel
from tileyard._connection.job_chain import JobChain
from tileyard._errors import PagingWarning, TileyardError, user_stacklevel
from tileyard._terminal import plain_text
from tileyard.v1.job_pb2 import Job
from tileyard.v1.tileyard_pb2 import ListJobsRequest

_FIRST_LOOK_SECONDS = 1.0
_LONGEST_PAUSE_SECONDS = 30.0


class PagingNotice:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._told = False

    def consider(self, job: Job) -> None:
        if self._told or not job.HasField("paging"):
            return
        self._told = True
        arrays, memory = job.paging.array_bytes >> 20, job.paging.memory_bytes >> 20
        why = f"its arrays take {arrays:,} MiB, and the agents have {memory:,} MiB"
        if not job.paging.array_bytes:
            why = "it has outgrown its estimate"
        message = f"job {job.id} ({plain_text(job.name)}) pages to disk: {why}"
        warnings.warn(message, PagingWarning, stacklevel=user_stacklevel())

    def watch(self, chain: JobChain | None) -> Callable[[], None]:
        """A function to call while waiting for the chain. It asks the daemon less and less often."""
        pause = _FIRST_LOOK_SECONDS
        due = time.monotonic() + pause

        def look() -> None:
            nonlocal pause, due
            if self._told or chain is None or time.monotonic() < due:
                return
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
            due = time.monotonic() + pause
            awaited = set(chain.jobs())
            with contextlib.suppress(TileyardError):  # the call that waits will report it
                for job in self._channel.call("ListJobs", ListJobsRequest(states=[Job.RUNNING]), pause).jobs:
                    if job.id in awaited:
                        self.consider(job)

        return look
