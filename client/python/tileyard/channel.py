"""Calls to the daemon, with the token, the cluster's id and our exceptions. Any thread may call."""

import contextlib
import os
from collections.abc import Generator, Iterator
from typing import Any

import grpc

from tileyard.access import Access
from tileyard.certificate import pin
from tileyard.errors import AccessError, ClusterError, TileyardError, exception_for
from tileyard.interrupts import DeferredInterrupt
from tileyard.v1 import error_pb2, tileyard_pb2_grpc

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
_UNREACHABLE = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED)


class Channel:
    def __init__(self, access: Access) -> None:
        if not (access.token.isascii() and access.token.isprintable()):
            raise AccessError("the token is not one that a cluster gives: read it from the file 'token'")
        self.access = access
        self.closed = False
        self._pid = os.getpid()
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

    @property
    def inherited(self) -> bool:
        """True in a forked child, which must leave the parent's connection alone."""
        return os.getpid() != self._pid

    def expect_cluster(self, cluster_id: str) -> None:
        """From now on, any other cluster at this address refuses our calls."""
        self._metadata.append(("tileyard-cluster", cluster_id))

    def check_open(self) -> None:
        if self.inherited:
            raise ClusterError("a connection cannot be used after fork: connect again in the child")
        if self.closed:
            raise ClusterError("the connection is closed, and its unnamed arrays are gone: connect again")

    def call(self, method: str, request: object, timeout: float | None = None) -> Any:
        """For a call that the daemon answers at once, since Ctrl-C waits for it."""
        return self._invoke(getattr(self._stub, method), request, timeout)

    def wait(self, method: str, request: object) -> Any:
        """For a call that may take long. Ctrl-C ends it."""
        return self.finish(self.start(method, request))

    def start(self, method: str, request: object) -> Any:
        """A grpc.Future, for `finish`."""
        return self._invoke(getattr(self._stub, method).future, request, None)

    def finish(self, future: Any) -> Any:
        try:
            while True:
                with DeferredInterrupt(), contextlib.suppress(grpc.FutureTimeoutError):
                    return future.result(_INTERRUPT_SECONDS)
        except (grpc.RpcError, grpc.FutureCancelledError) as error:
            raise self.failure(error) from None
        finally:
            with DeferredInterrupt():
                future.cancel()

    def replies(self, method: str, request: object) -> Generator[Any, None, None]:
        """For a stream whose next reply never takes long."""
        stream = self.call(method, request)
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

    def pages(self, method: str, request: Any) -> Iterator[Any]:
        while True:
            page = self.call(method, request)
            yield page
            request.page_token = page.next_page_token
            if not request.page_token:
                return

    def _invoke(self, method: Any, request: object, timeout: float | None) -> Any:
        self.check_open()
        try:
            with DeferredInterrupt():
                return method(request, timeout=timeout, metadata=self._metadata)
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
        if call.code() in _UNREACHABLE:
            return ClusterError(f"the cluster at {self.access.address} does not answer: {call.details()}")
        return TileyardError(call.details())

    def close(self) -> None:
        self.closed = True
        with DeferredInterrupt():
            self._grpc.close()
