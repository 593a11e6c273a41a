"""Calls to the daemon, with the token, the cluster's id and our exceptions. Any thread may call."""

import contextlib
import copy
import itertools
import math
import os
import time
from collections.abc import Callable, Generator, Iterator
from typing import Any, TypeVar

import grpc

from tileyard._channel.access import Access
from tileyard._channel.certificate import pin
from tileyard._channel.interrupts import DeferredInterrupt
from tileyard._channel.supervision import seconds_to_come_back
from tileyard._errors import AccessError, ClusterError, NotFoundError, TileyardError, exception_for
from tileyard.v1 import cluster_pb2, error_pb2, job_pb2, tileyard_pb2, tileyard_pb2_grpc

T = TypeVar("T")

# gRPC's own resolver knows only /etc/hosts and DNS, and not such sources of names as Slurm's.
os.environ.setdefault("GRPC_DNS_RESOLVER", "native")

_OPTIONS = {
    "grpc.use_local_subchannel_pool": 1,
    "grpc.enable_http_proxy": 0,
    "grpc.enable_retries": 0,  # they would buffer the start of every stream
    "grpc.service_config_disable_resolution": 1,
    "grpc.keepalive_time_ms": 10_000,
    "grpc.keepalive_timeout_ms": 20_000,
    "grpc.http2.ping_timeout_ms": 20_000,
    "grpc.http2.max_pings_without_data": 0,
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.max_reconnect_backoff_ms": 1_000,
    "grpc.max_receive_message_length": 64 << 20,
}
_INTERRUPT_SECONDS = 0.1
# The daemon attaches an Error to its own failures. Without one, these codes mean that the connection broke.
_CONNECTION_BROKE = (
    grpc.StatusCode.UNAVAILABLE,
    grpc.StatusCode.DEADLINE_EXCEEDED,
    grpc.StatusCode.CANCELLED,
    grpc.StatusCode.UNKNOWN,
)
_PROBE_SECONDS = 1
# A call that fails this often with no restart or recovery between has another cause.
_ATTEMPTS_IN_ONE_STATE = 3
# A connection that has lasted this long did not break because of the call.
_HEALTHY_SECONDS = 5


class Channel:
    def __init__(self, access: Access) -> None:
        if not (access.token.isascii() and access.token.isprintable()):
            raise AccessError("the token is not one that a cluster gives: read it from the file 'token'")
        self.access = access
        self.closed = False
        self._pid = os.getpid()
        self._reached = False
        self._gone: TileyardError | None = None  # why the cluster has stopped or failed
        self._metadata = [("authorization", f"Bearer {access.token}")]
        if access.certificate:
            root, name = pin(access.certificate)
            options = [*_OPTIONS.items(), ("grpc.default_authority", name)]
            self._grpc = grpc.secure_channel(access.address, grpc.ssl_channel_credentials(root), options)
        else:
            self._grpc = grpc.insecure_channel(access.address, list(_OPTIONS.items()))
        self._stub: Any = tileyard_pb2_grpc.TileyardStub(self._grpc)  # type: ignore[no-untyped-call]
        # These two carry bytes that wire.py makes and reads.
        self._stub.UploadArray = self._grpc.stream_unary("/tileyard.v1.Tileyard/UploadArray")
        self._stub.DownloadArray = self._grpc.unary_stream("/tileyard.v1.Tileyard/DownloadArray")
        # This one takes bytes too, since they are kept to be sent again.
        self._stub.StreamJob = self._grpc.stream_stream(
            "/tileyard.v1.Tileyard/StreamJob", response_deserializer=job_pb2.Job.FromString
        )

    @property
    def inherited(self) -> bool:
        """True in a forked child, which must leave the parent's connection alone."""
        return os.getpid() != self._pid

    def expect_cluster(self, cluster_id: str) -> None:
        """From now on, any other cluster at this address refuses our calls."""
        self._metadata.append(("tileyard-cluster", cluster_id))
        self._reached = True

    def check_open(self) -> None:
        if self.inherited:
            raise ClusterError("a connection cannot be used after fork: connect again in the child")
        if self.closed:
            raise ClusterError("the connection is closed, and its unnamed arrays are gone: connect again")

    def call(self, method: str, request: object, timeout: float | None = None) -> Any:
        """Makes a call that the daemon answers at once. Ctrl-C waits for it, and it may be sent twice."""
        attempts = itertools.count()

        def attempt() -> Any:
            repeated = next(attempts) > 0
            try:
                return self._invoke(getattr(self._stub, method), request, timeout)
            except NotFoundError:
                if repeated and method.startswith("Delete"):  # the previous attempt deleted it
                    return None
                raise

        return self.persist(attempt, timeout)

    def wait(self, method: str, request: object, meanwhile: Callable[[], None] = lambda: None) -> Any:
        """Makes a call that may take long. Ctrl-C ends it, and it may be sent twice."""
        return self.persist(lambda: self.finish(self.start(method, request), meanwhile))

    def persist(self, attempt: Callable[[], T], timeout: float | None = None) -> T:
        """Makes the attempt, and again after each restart of the daemon or recovery that breaks it."""
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        last_state, attempts = None, 0
        while True:
            start = time.monotonic()
            try:
                return attempt()
            except ClusterError as error:
                if not error.reason and time.monotonic() - start > _HEALTHY_SECONDS:
                    attempts = 0
                cluster = self._wait_for_daemon(deadline)
                if cluster is None:
                    if self._gone and not error.reason and not self.closed:
                        raise copy.copy(self._gone) from None
                    if not error.reason and not self.closed and (reason := self.access.stop_reason()):
                        raise ClusterError(f"the cluster has stopped: {reason}") from None
                    raise
                state = cluster.pid, cluster.recoveries
                last_state, attempts = state, attempts + 1 if state == last_state else 1
                if attempts > _ATTEMPTS_IN_ONE_STATE:
                    raise
            time.sleep(0.1 * (attempts - 1))  # the daemon may not have noticed the loss of an agent yet

    def _wait_for_daemon(self, deadline: float) -> cluster_pb2.Cluster | None:
        """Returns the cluster once its daemon answers again, or None if it will not.

        Patience is counted in probes, not in time, so that a pause of this process does not use it up.
        """
        probes = 0
        while not (self.closed or self.inherited or self._gone) and time.monotonic() < deadline:
            try:
                cluster: cluster_pb2.Cluster = self._invoke(
                    self._stub.GetCluster, tileyard_pb2.GetClusterRequest(), _PROBE_SECONDS, probes > 0
                )
                return None if cluster.HasField("error") else cluster
            except TileyardError as error:
                if error.reason:  # the daemon of another cluster has refused the call
                    return None
            probes += 1
            patience = seconds_to_come_back(self.access.directory, self._reached)
            if probes * _PROBE_SECONDS > patience or self.access.was_replaced():
                break
        return None

    def start(self, method: str, request: object) -> Any:
        """Starts a call, and returns a grpc.Future to pass to `finish`."""
        return self._invoke(getattr(self._stub, method).future, request, None)

    def finish(self, future: Any, meanwhile: Callable[[], None] = lambda: None) -> Any:
        try:
            while True:
                with DeferredInterrupt(), contextlib.suppress(grpc.FutureTimeoutError):
                    return future.result(_INTERRUPT_SECONDS)
                meanwhile()
        except (grpc.RpcError, grpc.FutureCancelledError) as error:
            raise self.failure(error) from None
        finally:
            with DeferredInterrupt():
                future.cancel()

    def replies(self, method: str, request: object) -> Generator[Any, None, None]:
        """Reads a stream whose replies come promptly. To repeat it after a break, use `persist`."""
        stream = self._invoke(getattr(self._stub, method), request, None)
        try:
            while True:
                with DeferredInterrupt():
                    reply = next(stream, None)
                if reply is None:
                    return
                yield reply
        except grpc.RpcError as error:
            raise self.failure(error) from None
        finally:
            with DeferredInterrupt():
                stream.cancel()

    def hold(self, method: str, request: object) -> Any:
        """Opens a stream, and returns it after its first reply. It stays open until it is `done`.

        If it ends because the cluster has stopped or failed, no later call waits for a daemon.
        """
        stream = self._invoke(getattr(self._stub, method), request, None)
        try:
            with DeferredInterrupt():
                next(stream)
                self._gone = None
                stream.add_done_callback(self._note_end)
        except grpc.RpcError as error:
            raise self.failure(error) from None
        return stream

    def _note_end(self, stream: Any) -> None:
        if (error := self.failure(stream)).reason == "CLUSTER_LOST":
            self._gone = error

    def pages(self, method: str, request: Any) -> Iterator[Any]:
        while True:
            page = self.call(method, request)
            yield page
            request.page_token = page.next_page_token
            if not request.page_token:
                return

    def _invoke(self, method: Any, request: object, timeout: float | None, reconnect: bool = False) -> Any:
        self.check_open()
        try:
            with DeferredInterrupt():
                return method(request, timeout=timeout, metadata=self._metadata, wait_for_ready=reconnect)
        except grpc.RpcError as error:
            raise self.failure(error) from None
        except ValueError:
            self.check_open()  # another thread has closed it meanwhile
            raise

    def failure(self, call: Any) -> TileyardError:
        if self.closed or isinstance(call, grpc.FutureCancelledError):
            return ClusterError("the connection was closed")
        details = dict(call.trailing_metadata() or ()).get("grpc-status-details-bin", b"")
        error = error_pb2.Error()
        if any(detail.Unpack(error) for detail in error_pb2.Status.FromString(details).details):
            return exception_for(error)
        if call.code() in _CONNECTION_BROKE:
            return ClusterError(f"the cluster at {self.access.address} does not answer: {call.details()}")
        return TileyardError(call.details())

    def close(self) -> None:
        self.closed = True
        with DeferredInterrupt():
            self._grpc.close()
