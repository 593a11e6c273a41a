"""A job as a concurrent.futures.Future."""

import concurrent.futures
import contextlib
import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

from tileyard._channel.interrupts import DeferredInterrupt
from tileyard._connection.connection import Connection
from tileyard._connection.job_chain import JobChain
from tileyard._connection.progress import REFRESH_SECONDS, ProgressBar
from tileyard._errors import TileyardError, exception_for
from tileyard._values.scalars import parameter_text
from tileyard.v1 import job_pb2
from tileyard.v1.tileyard_pb2 import CancelJobRequest, GetJobRequest, SteerJobRequest, WaitJobRequest

T = TypeVar("T")


class Job(concurrent.futures.Future[T]):
    """Works with `wait`, `as_completed` and `asyncio.wrap_future`. Any thread may call.

    Callbacks run on a thread of their own, and may use the connection.
    """

    __module__ = "tileyard"

    def __init__(self, connection: Connection, chain: JobChain, conclude: Callable[[job_pb2.Job], T]) -> None:
        super().__init__()
        self.id = chain.job
        self._connection = connection
        self._chain = chain
        self._conclude: Callable[[job_pb2.Job], T] | None = conclude
        # grpc cancels a call that nobody refers to. The cycle keeps both alive until it ends.
        self._waiting: Any = connection.channel.start("WaitJob", WaitJobRequest(id=self.id))
        with DeferredInterrupt():
            self._waiting.add_done_callback(self._ended)

    def _ended(self, call: Any) -> None:
        """Runs on grpc's only thread, which must not block."""
        threading.Thread(target=self._settle, args=[call], name="tileyard-job", daemon=True).start()

    def _settle(self, call: Any) -> None:
        conclude, self._conclude, self._waiting = self._conclude, None, None
        assert conclude is not None
        try:
            channel, calls = self._connection.channel, [call]
            job = channel.persist(
                lambda: channel.finish(
                    calls.pop() if calls else channel.start("WaitJob", WaitJobRequest(id=self.id))
                )
            )
            self._chain.settle()
            if job.state == job_pb2.Job.SUCCEEDED:
                self.set_result(conclude(job))
            elif job.state == job_pb2.Job.FAILED:
                self.set_exception(exception_for(job.error))
            else:
                super().cancel()
                self.set_running_or_notify_cancel()
        except Exception as error:
            self.set_exception(error)

    def status(self) -> job_pb2.Job:
        """The API's description of the job, as it is now."""
        job: job_pb2.Job = self._connection.channel.call("GetJob", GetJobRequest(id=self.id))
        return job

    def running(self) -> bool:
        return not self.done() and self.status().state == job_pb2.Job.RUNNING

    def cancel(self) -> bool:
        """Stops a running job too, and returns once it has stopped. False if it ended in another way."""
        if not self.done():
            with contextlib.suppress(TileyardError):  # the job's result will report it
                self._connection.channel.call("CancelJob", CancelJobRequest(id=self.id))
            concurrent.futures.wait([self])
        return self.cancelled()

    def steer(self, **params: object) -> int:
        """Changes parameters of the running workflow. Returns the first iteration that has them."""
        texts = {name: parameter_text(value) for name, value in params.items()}
        return int(
            self._connection.channel.call("SteerJob", SteerJobRequest(id=self.id, params=texts)).iteration
        )

    def result(self, timeout: float | None = None, *, progress: bool | None = None) -> T:
        """Ctrl-C cancels the job; a timeout does not."""
        self._wait(timeout, self._connection.progress if progress is None else progress)
        return super().result(0)

    def exception(self, timeout: float | None = None) -> BaseException | None:
        self._wait(timeout, False)
        return super().exception(0)

    def _wait(self, timeout: float | None, progress: bool) -> None:
        if self.done():
            return
        try:
            if progress:
                self._show_progress(time.monotonic() + (float("inf") if timeout is None else timeout))
            else:
                concurrent.futures.wait([self], timeout)
        except KeyboardInterrupt:
            self._connection.cancel(self._chain.jobs())
            raise

    def _show_progress(self, deadline: float) -> None:
        with contextlib.closing(ProgressBar()) as bar:
            while (left := deadline - time.monotonic()) > 0:
                if concurrent.futures.wait([self], min(left, REFRESH_SECONDS)).done:
                    return
                with contextlib.suppress(TileyardError):  # the job's result will report it
                    bar.show(self.status())

    def __repr__(self) -> str:
        state = "cancelled" if self.cancelled() else "finished" if self.done() else "unfinished"
        return f"<tileyard.Job {self.id}, {state}>"
