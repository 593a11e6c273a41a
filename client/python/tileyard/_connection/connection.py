"""One client's connection to one cluster, which submits jobs and waits for them. Any thread may call."""

import contextlib
import functools
import itertools
import secrets
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from tileyard._channel.access import Access
from tileyard._channel.channel import Channel
from tileyard._connection.job_chain import JobChain
from tileyard._connection.lease import Lease
from tileyard._connection.paging_notice import PagingNotice
from tileyard._connection.progress import REFRESH_SECONDS, ProgressBar, bar_type
from tileyard._connection.shared_folder import SharedFolder
from tileyard._errors import ClusterError, TileyardError, exception_for
from tileyard.v1.cluster_pb2 import Cluster
from tileyard.v1.error_pb2 import Error
from tileyard.v1.job_pb2 import Job
from tileyard.v1.tileyard_pb2 import (
    CancelJobRequest,
    GetClusterRequest,
    ListFunctionsRequest,
    SubmitJobRequest,
    WaitJobRequest,
)
from tileyard.v1.workflow_pb2 import Function

_FINAL_STATES = (Job.SUCCEEDED, Job.FAILED, Job.CANCELLED)
_RETRY_SECONDS = 0.05
_CANCEL_SECONDS = 5
_SHORT_JOB_SECONDS = 0.1
_LONGEST_CHAIN = 10_000

_open: list["Connection"] = []


def latest_connection() -> "Connection":
    """The connection that serves a call whose operands are all NumPy arrays."""
    for connection in reversed(_open[:]):
        if not connection.channel.inherited:
            return connection
    raise ClusterError("there is no open connection: call tileyard.connect() or tileyard.local() first")


class Connection:
    def __init__(self, access: Access, lease_seconds: float, progress: bool) -> None:
        if progress:
            bar_type()  # fails now if tqdm is missing
        self.progress = progress
        self.download_limit = 256 << 20
        self.downloaded_for: set[str] = set()  # the functions that have said so
        self.paging = True
        self.channel = Channel(access)
        self.paging_notice = PagingNotice(self.channel)
        try:
            self.cluster: Cluster = self.channel.wait("GetCluster", GetClusterRequest(wait=True))
            if self.cluster.state not in (Cluster.READY, Cluster.RECOVERING):
                raise ClusterError(self.cluster.error.message or "the cluster is stopping")
            self.channel.expect_cluster(self.cluster.id)
            self.lease = Lease(self.channel, lease_seconds)
        except BaseException:
            self.channel.close()
            raise
        self.shared_folder = SharedFolder(self.cluster)
        self._prefix = f"py-{secrets.token_hex(8)}-"
        self._names = itertools.count()
        self._closing = threading.Lock()
        _open.append(self)

    def __repr__(self) -> str:
        return f"<the tileyard cluster at {self.channel.access.address}>"

    @functools.cached_property
    def memory(self) -> int:
        """The bytes of all agents, when it connected."""
        return sum(agent.memory for agent in self.cluster.agents)

    @functools.cached_property
    def functions(self) -> list[Function]:
        pages = self.channel.pages("ListFunctions", ListFunctionsRequest())
        return [function for page in pages for function in page.functions]

    @functools.cached_property
    def elementwise_functions(self) -> frozenset[str]:
        """The cluster's table, which are the choices of the routine `elementwise`."""
        (table,) = (
            f for f in self.functions if f.name.removeprefix("builtin.") == "elementwise" and not f.plugin
        )
        return frozenset(table.signature.partition("function: ")[2].partition(",")[0].split("|"))

    def new_name(self) -> str:
        return f"{self._prefix}{next(self._names)}"

    def submit(self, request: SubmitJobRequest, inputs: Iterable[JobChain]) -> JobChain:
        """With the request's `wait`, a short job ends within this call, and `wait` then needs no other."""
        self.lease.delete_dropped()
        request.request_id, request.no_paging, waits = self.new_name(), not self.paging, request.wait
        try:
            job = self._submit_when_there_is_room(request)
        except KeyboardInterrupt:
            # The daemon may have accepted the job. Sending the same request id again gives the job's id.
            with contextlib.suppress(TileyardError):
                accepted = self.channel.call("SubmitJob", request, _CANCEL_SECONDS)
                self.cancel(JobChain(accepted.id, inputs if waits else ()).jobs())
            raise
        chain = JobChain(job.id, inputs, job if waits and job.state in _FINAL_STATES else None)
        if chain.length > _LONGEST_CHAIN:  # which bounds the memory of a loop that never waits
            self.wait(chain)
        return chain

    def _submit_when_there_is_room(self, request: SubmitJobRequest) -> Job:
        """Waits while the queue is full, which holds back a program that is far ahead of the cluster."""
        # The daemon answers once the job's files have been read.
        reads_files = any(source.file for source in request.workflow.arrays.values())
        send: Callable[[str, object], Any] = self.channel.wait if reads_files else self.channel.call
        if request.wait:
            try:
                # If this fails or times out, the same request id below finds the job, or else the error.
                with contextlib.suppress(TileyardError):
                    ended: Job = self.channel.call("SubmitJob", request, _SHORT_JOB_SECONDS)
                    return ended
            finally:
                request.wait = False
        while True:
            try:
                job: Job = send("SubmitJob", request)
                return job
            except TileyardError as error:
                if error._cause != Error.QUEUE_FULL:
                    raise
            time.sleep(_RETRY_SECONDS)

    def wait(self, chain: JobChain) -> Job:
        """Waits for the job, and returns it in its final state."""
        with self.waiting_for(chain):
            job: Job = chain.take_ended() or self.channel.wait(
                "WaitJob", WaitJobRequest(id=chain.job), self.paging_notice.watch(chain)
            )
        self.paging_notice.consider(job)
        return job

    def result(self, chain: JobChain) -> Job:
        """Waits for the job, and raises its error unless it succeeds."""
        job = self.wait(chain)
        if job.state != Job.SUCCEEDED:
            raise exception_for(job.error)
        return job

    @contextlib.contextmanager
    def waiting_for(self, chain: JobChain | None) -> Iterator[None]:
        """Wraps a call that waits for the job. It shows progress, and cancels the chain on Ctrl-C."""
        if chain is None:
            yield
            return
        try:
            for job in chain.jobs() if self.progress else ():
                with contextlib.suppress(KeyError):  # too old to be retained
                    self._show_progress(job)
            yield
        except KeyboardInterrupt:
            self.cancel(chain.jobs())
            raise
        chain.settle()

    def _show_progress(self, job_id: int) -> None:
        request = WaitJobRequest(id=job_id)
        request.timeout.FromMilliseconds(round(1000 * REFRESH_SECONDS))
        with contextlib.closing(ProgressBar()) as bar:
            while (job := self.channel.call("WaitJob", request)).state not in _FINAL_STATES:
                bar.show(job)

    def cancel(self, jobs: list[int]) -> None:
        """Cancels the newest job first, so that none starts meanwhile. Errors are ignored."""
        with contextlib.suppress(TileyardError):
            for job in reversed(jobs):
                self.channel.call("CancelJob", CancelJobRequest(id=job), _CANCEL_SECONDS)

    def close(self) -> None:
        if self.channel.inherited:
            return
        with self._closing:
            if self.channel.closed:
                return
            _open.remove(self)
            try:
                self.lease.close()
            finally:
                self.channel.close()
                self.shared_folder.close()
