"""A cluster of real processes, driven through the CLI and over gRPC."""

import collections
import contextlib
import math
import os
import signal
import subprocess
import time
from pathlib import Path

import grpc
import numpy as np

from harness.processes import Cli, is_running, wait_until
from harness.workflows import Result, dtype_of, element_type, make_workflow
from tileyard.v1 import array_pb2, error_pb2, job_pb2, tileyard_pb2, tileyard_pb2_grpc

DEADLINE = 120
CHUNK_BYTES = 1 << 20

_CallDetails = collections.namedtuple("_CallDetails", "method timeout metadata credentials wait_for_ready")


class _Authorize(
    grpc.UnaryUnaryClientInterceptor,
    grpc.UnaryStreamClientInterceptor,
    grpc.StreamUnaryClientInterceptor,
    grpc.StreamStreamClientInterceptor,
):
    """Gives each call the token unless it brings its own, and a deadline, so that a hang fails its test."""

    def __init__(self, metadata):
        self.metadata = metadata

    def intercept(self, proceed, call, request):
        metadata = list((dict(self.metadata) | dict(call.metadata or ())).items())
        timeout = DEADLINE if call.timeout is None else call.timeout
        return proceed(_CallDetails(call.method, timeout, metadata, None, call.wait_for_ready), request)

    intercept_unary_unary = intercept_unary_stream = intercept_stream_unary = intercept_stream_stream = (
        intercept
    )


def error_of(rpc_error):
    """The Error in the details of a failed call."""
    trailers = dict(rpc_error.trailing_metadata() or ())
    assert "grpc-status-details-bin" in trailers, f"the call failed with no details: {rpc_error}"
    error = error_pb2.Error()
    assert error_pb2.Status.FromString(trailers["grpc-status-details-bin"]).details[0].Unpack(error)
    return error


class Cluster:
    """Starts with `tileyard up OPTIONS` under `home`. close() leaves no process, even a frozen one."""

    def __init__(self, home, *options, env=None):
        self.directory = Path(home) / "cluster"
        self.cli = Cli(home, home, TILEYARD_CLUSTER=str(self.directory), **(env or {}))
        self.channel = None
        self._pids = []
        # Stops the cluster when its input closes, which it also does if pytest is killed.
        self._reaper = subprocess.Popen(
            ["sh", "-c", 'read -r _ || exec "$0" down', self.cli.program],
            env=self.cli.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            start = time.perf_counter()
            self.cli("up", *options)
            self.up_seconds = time.perf_counter() - start
            self._connect()
        except BaseException:
            self.close()
            raise

    def _connect(self):
        self.address = (self.directory / "address").read_text().strip()
        self.token = (self.directory / "token").read_text().strip()
        self.metadata = (("authorization", f"Bearer {self.token}"),)
        options = [("grpc.enable_http_proxy", 0), ("grpc.max_receive_message_length", -1)]
        self.channel = grpc.insecure_channel(self.address, options)
        self.stub = tileyard_pb2_grpc.TileyardStub(
            grpc.intercept_channel(self.channel, _Authorize(self.metadata))
        )
        cluster = self.stub.GetCluster(tileyard_pb2.GetClusterRequest())
        self.agents = len(cluster.agents)
        self._pids = [cluster.pid, *(agent.pid for agent in cluster.agents)]

    def status(self):
        return self.cli.json("status")

    def pids(self):
        """The daemon's, then the agents'."""
        return list(self._pids)

    def healthy(self):
        return all(map(is_running, self._pids))

    def down(self):
        self.cli("down")

    def close(self):
        self.cli.close()
        if self.channel is not None:
            self.channel.close()
        self._signal(signal.SIGCONT)
        try:
            self._reaper.communicate(timeout=30)
        finally:
            self._reaper.kill()
            self._signal(signal.SIGKILL)
        wait_until(lambda: not self._survivors())

    def _survivors(self):
        """A number may have passed to another process, so each must still name our directory."""

        def ours(pid):
            with contextlib.suppress(OSError):
                return os.fsencode(self.directory) in Path(f"/proc/{pid}/cmdline").read_bytes()

        return list(filter(ours, self._pids))

    def _signal(self, number):
        for pid in self._survivors():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)

    def upload(self, name, array, tile=0, **layout):
        """`layout` has Layout's fields, with the enumerations named as in a workflow."""
        layout = {key: value.upper() if isinstance(value, str) else value for key, value in layout.items()}
        layout = dict(shape=array.shape, type=element_type(array.dtype), tile_height=tile) | layout
        matrix = array.reshape(len(array), math.prod(array.shape[1:]))
        step = max(1, CHUNK_BYTES // max(1, matrix.shape[1] * matrix.itemsize))

        def requests():
            yield tileyard_pb2.UploadArrayRequest(array=dict(name=name, layout=layout))
            for row in range(0, len(matrix) if matrix.size else 0, step):
                part = matrix[row : row + step]
                block = array_pb2.Block(row=row, rows=len(part), cols=part.shape[1], data=part.tobytes())
                yield tileyard_pb2.UploadArrayRequest(block=block)

        return self.stub.UploadArray(requests())

    def download(self, name):
        replies = list(self.stub.DownloadArray(tileyard_pb2.DownloadArrayRequest(name=name)))
        data = bytearray().join(reply.block.data for reply in replies)
        return np.frombuffer(data, dtype_of(replies[0].layout.type)).reshape(tuple(replies[0].layout.shape))

    def submit(self, workflow, wait=True, **fields):
        return self.stub.SubmitJob(tileyard_pb2.SubmitJobRequest(workflow=workflow, wait=wait, **fields))

    def run(self, /, *args, **kwargs):
        """Takes the arguments of make_workflow, asserts that the job succeeds, and returns its Result."""
        job = self.submit(make_workflow(*args, **kwargs))
        assert job.state == job_pb2.Job.SUCCEEDED, job.error
        return Result(job)

    def fail(self, /, *args, **kwargs):
        """Takes the arguments of make_workflow, and returns the Error of the job or of the refused call."""
        try:
            job = self.submit(make_workflow(*args, **kwargs))
        except grpc.RpcError as refusal:
            return error_of(refusal)
        assert job.state == job_pb2.Job.FAILED, f"the job should have failed: {job}"
        return job.error
