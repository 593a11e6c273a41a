"""A cluster of real processes, driven through the CLI and over gRPC."""

import collections
import contextlib
import copy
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
        self._channels = []
        self._pids = []
        # Stops the cluster when its input closes, which it also does if pytest is killed.
        self._reaper = subprocess.Popen(
            ["sh", "-c", 'read -r _ || exec "$0" down --discard', self.cli.program],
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
            self.connect()
        except BaseException:
            self.close()
            raise

    def connect(self):
        """Call it again when another cluster has started in the directory."""
        self.address = (self.directory / "address").read_text().strip()
        self.token = (self.directory / "token").read_text().strip()
        self.metadata = (("authorization", f"Bearer {self.token}"),)
        options = [("grpc.enable_http_proxy", 0), ("grpc.max_receive_message_length", -1)]
        options += [("grpc.initial_reconnect_backoff_ms", 100), ("grpc.max_reconnect_backoff_ms", 200)]
        options.append(("grpc.use_local_subchannel_pool", 1))
        if (certificate := self.directory / "certificate.pem").exists():
            trust = grpc.ssl_channel_credentials(certificate.read_bytes())
            options.append(("grpc.default_authority", "tileyard"))
            self.channel = grpc.secure_channel(self.address, trust, options)
        else:
            self.channel = grpc.insecure_channel(self.address, options)
        self._channels.append(self.channel)
        self.stub = tileyard_pb2_grpc.TileyardStub(
            grpc.intercept_channel(self.channel, _Authorize(self.metadata))
        )
        cluster = self.stub.GetCluster(tileyard_pb2.GetClusterRequest())
        self.agents = len(cluster.agents)
        self._pids = [cluster.pid, *(agent.pid for agent in cluster.agents)]

    @contextlib.contextmanager
    def another_connection(self):
        other = copy.copy(self)
        other._channels = []
        other.connect()
        with other.channel:
            yield other

    def status(self):
        return self.cli.json("status")

    def pids(self):
        """The daemon's, then the agents', as they were when it connected."""
        return list(self._pids)

    def processes(self, program=None):
        """The ids of those that run now, also restarted and joined ones: all, or those of one program."""
        found = []
        for folder in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                words = (folder / "cmdline").read_text(errors="replace").split("\0")
                name = Path(words[0]).name
                if name.startswith("tileyard") and program in (None, name) and self._owns(folder, words):
                    found.append(int(folder.name))
        return sorted(found)

    def _owns(self, folder, words):
        if Path(words[0]).name != "tileyard":
            return any(str(self.directory) in word for word in words)
        return folder.name in (self.directory / "supervisor").read_text().splitlines()[2:3]

    def signal(self, number, pids=None):
        """To all its processes, unless some are named."""
        for pid in self.processes():
            if pids is None or pid in pids:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, number)

    def kill(self):
        """As when the allocation is lost. All stop first, so that none sees another die."""
        pids = self.processes()
        self.signal(signal.SIGSTOP)
        pids += self.processes()
        self.signal(signal.SIGKILL)
        wait_until(lambda: not any(map(is_running, pids)))

    def resume(self, *options):
        self.cli("up", "--resume", self.directory, *options)
        self.connect()

    def healthy(self):
        return all(map(is_running, self._pids))

    def down(self):
        self.cli("down")

    def close(self):
        self.cli.close()
        for channel in self._channels:
            channel.close()
        self.signal(signal.SIGCONT)
        try:
            self._reaper.communicate(timeout=30)
        finally:
            self._reaper.kill()
            self.kill()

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
