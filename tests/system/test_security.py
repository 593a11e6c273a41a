"""Tokens, TLS, the cluster directory and the metrics port, on daemons that are started by hand."""

import contextlib
import http.client
import os
import ssl
import subprocess

import grpc
import numpy as np
import pytest

from harness import BIN, make_certificate, make_workflow, wait_until
from tileyard.v1 import tileyard_pb2 as api
from tileyard.v1 import tileyard_pb2_grpc

Code = grpc.StatusCode
METHODS = [method.name for method in api.DESCRIPTOR.services_by_name["Tileyard"].methods]
OTHER_PATHS = [
    "/tileyard.internal.Link/Control",
    "/tileyard.internal.Link/Data",
    "/grpc.health.v1.Health/Check",
    "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo",
    "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
]
MONITORING = {
    *("GetCluster", "ListFunctions", "GetArray", "ListArrays"),
    *("GetJob", "ListJobs", "WatchJob", "WaitJob", "GetTrace"),
    *("Check", "ServerReflectionInfo"),
}


def daemon_command(directory, *options):
    return [BIN / "tileyard-daemon", "--cluster", directory, "--agents", "1", *map(str, options)]


class Daemon:
    """It stops when its standard input closes."""

    def __init__(self, stack, directory, *options):
        self.stack, self.directory = stack, directory
        command = daemon_command(directory, "--lifeline-fd", 0, *options)
        self.process = stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE))
        wait_until(lambda: (directory / "address").exists() or self.process.poll() is not None)
        self.port = int(self.read("address").rpartition(":")[2])
        self.address = f"127.0.0.1:{self.port}"

    def read(self, name):
        return (self.directory / name).read_text().strip()

    def add_agent(self):
        command = [BIN / "tileyard-agent", "--cluster", self.directory, "--address", self.address]
        environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        agent = subprocess.Popen([*command, "--cores", "1", "--memory", "64M"], env=environment)
        self.stack.enter_context(agent)
        self.stack.callback(agent.kill)

    def channel(self, certificate=None):
        options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
        if certificate is None:
            return self.stack.enter_context(grpc.insecure_channel(self.address, options))
        credentials = grpc.ssl_channel_credentials(certificate.encode())
        options.append(("grpc.default_authority", "tileyard"))
        return self.stack.enter_context(grpc.secure_channel(self.address, credentials, options))


@pytest.fixture
def start_daemon(tmp_path):
    with contextlib.ExitStack() as stack:
        yield lambda *options, name="cluster": Daemon(stack, tmp_path / name, *options)


def bearer(token):
    return [("authorization", f"Bearer {token}")]


def code_of(channel, path, metadata):
    """Of a call with one empty message, which suits a method of any kind."""
    call = channel.stream_stream(path)(iter([b""]), metadata=metadata, timeout=30)
    with contextlib.suppress(grpc.RpcError):
        list(call)
    return call.code()


def test_every_method_needs_a_token_and_the_read_only_one_changes_nothing(start_daemon):
    daemon = start_daemon()
    channel, token = daemon.channel(), daemon.read("token")
    for path in [f"/tileyard.v1.Tileyard/{name}" for name in METHODS] + OTHER_PATHS:
        for metadata in [[], bearer(""), bearer(token[:-1]), bearer(token + "0"), [("authorization", token)]]:
            assert code_of(channel, path, metadata) == Code.UNAUTHENTICATED, path
        code = code_of(channel, path, bearer(daemon.read("read-token")))
        assert code != Code.UNIMPLEMENTED, path
        assert (code != Code.PERMISSION_DENIED) == (path.rpartition("/")[2] in MONITORING), path


def test_the_read_only_token_sees_a_job_but_not_its_arrays(cluster):
    job = cluster.run([], ["A"], A=np.ones(3)).job
    metadata = bearer((cluster.directory / "read-token").read_text().strip())
    for seen in [
        cluster.stub.GetJob(api.GetJobRequest(id=job.id), metadata=metadata),
        cluster.stub.WaitJob(api.WaitJobRequest(id=job.id), metadata=metadata),
        *cluster.stub.WatchJob(api.WatchJobRequest(id=job.id), metadata=metadata),
    ]:
        assert seen.state == job.state and not seen.results


def test_bytes_that_are_no_request_are_refused(start_daemon):
    daemon = start_daemon()
    with pytest.raises(grpc.RpcError) as caught:
        call = daemon.channel().unary_unary("/tileyard.v1.Tileyard/SubmitJob")
        call(b"\xff" * 9, metadata=bearer(daemon.read("token")), timeout=30)
    assert caught.value.code() == Code.INVALID_ARGUMENT


def test_the_directory_is_private_and_the_log_holds_no_token(start_daemon, tmp_path):
    (tmp_path / "cluster").mkdir(mode=0o755)
    daemon = start_daemon()
    daemon.process.communicate(timeout=30)
    for path in [daemon.directory, *daemon.directory.iterdir()]:
        assert path.stat().st_mode & 0o077 == 0, path
    log = daemon.read("daemon.log")
    assert "has gone" in log and daemon.read("token") not in log and daemon.read("read-token") not in log
    assert not (daemon.directory / "address").exists()


def test_a_second_daemon_gets_neither_the_directory_nor_the_port(start_daemon, tmp_path):
    daemon = start_daemon()
    token = daemon.read("token")
    for command, words in [
        (daemon_command(daemon.directory), "another daemon"),
        (daemon_command(tmp_path / "other", "--listen", daemon.address), "cannot listen"),
    ]:
        second = subprocess.run(command, capture_output=True, text=True, timeout=30)
        assert second.returncode == 2 and words in second.stderr
    assert (daemon.read("token"), daemon.read("address")) == (token, daemon.address)


def test_a_token_file_gives_the_same_credentials_after_a_restart(start_daemon, tmp_path):
    (tmp_path / "secret").write_text("0123456789abcdef\r\n")
    first, second = (start_daemon("--token-file", tmp_path / "secret", name=name) for name in "ab")
    assert (
        code_of(second.channel(), "/tileyard.v1.Tileyard/GetCluster", bearer("0123456789abcdef")) == Code.OK
    )
    assert first.read("read-token") == second.read("read-token")


def test_bad_settings_are_refused_in_one_sentence(tmp_path):
    (tmp_path / "short").write_text("abc\n")
    certificate, _ = make_certificate(tmp_path, "one")
    _, other_key = make_certificate(tmp_path, "two")
    for options, words in [
        (["--token-file", tmp_path / "short"], "one token of 16"),
        (["--token-file", tmp_path / "absent"], "cannot read"),
        (["--tls-cert", certificate, "--tls-key", other_key], "is not the key"),
        (["--tls-cert", certificate], "--tls-key"),
        (["--listen", "7070"], "HOST:PORT"),
        (["--data-root", tmp_path / "absent"], "not a directory"),
        (["--patience", "nan"], "out of range"),
    ]:
        run = subprocess.run(
            daemon_command(tmp_path / "c", *options), capture_output=True, text=True, timeout=30
        )
        assert run.returncode == 2 and words in run.stderr and run.stderr.count("\n") == 1, options


def test_beyond_loopback_there_is_only_tls(start_daemon, tmp_path):
    daemon = start_daemon("--listen", "0.0.0.0:0")
    daemon.add_agent()
    metadata = bearer(daemon.read("token"))
    stub = tileyard_pb2_grpc.TileyardStub(daemon.channel(daemon.read("certificate.pem")))
    stub.GetCluster(api.GetClusterRequest(wait=True), metadata=metadata, timeout=60)
    request = api.SubmitJobRequest(workflow=make_workflow("n = norm(A)", A=np.array([3.0, 4.0])), wait=True)
    assert stub.SubmitJob(request, metadata=metadata, timeout=60).scalars["n"].real == 5
    impostor = make_certificate(tmp_path, "tileyard")[0].read_text()
    for channel in (daemon.channel(), daemon.channel(impostor)):
        assert code_of(channel, "/tileyard.v1.Tileyard/GetCluster", metadata) == Code.UNAVAILABLE


def test_a_key_is_on_disk_only_while_a_restart_may_need_it(start_daemon):
    def files_with_a_key(daemon):
        files = (path for path in daemon.directory.rglob("*") if path.is_file())
        return {
            path.name: path.stat().st_mode & 0o777 for path in files if b"PRIVATE KEY" in path.read_bytes()
        }

    assert not files_with_a_key(start_daemon("--listen", "0.0.0.0:0", "--no-journal", name="other"))
    options = ["--listen", "0.0.0.0:0", "--metrics-listen", "127.0.0.1:0"]
    first = start_daemon(*options)
    assert files_with_a_key(first) == {"daemon.key": 0o600}
    token, certificate, metrics = map(first.read, ("token", "certificate.pem", "metrics-address"))
    first.process.kill()
    first.process.wait()

    second = start_daemon(*options, "--restarted")
    path = "/tileyard.v1.Tileyard/GetCluster"
    wait_until(lambda: code_of(first.channel(certificate), path, bearer(token)) == Code.OK)
    with contextlib.closing(http.client.HTTPConnection(metrics, timeout=30)) as connection:
        connection.connect()
    second.process.communicate(timeout=30)
    assert not files_with_a_key(second)


def test_the_cli_accepts_exactly_the_certificate_in_the_directory(start_daemon, tmp_path, cli):
    certificate, key = make_certificate(tmp_path, "solver.example.org")
    both = tmp_path / "both.pem"
    both.write_text(key.read_text() + certificate.read_text())
    daemon = start_daemon("--tls-cert", both, "--tls-key", both)
    assert daemon.read("certificate.pem") == certificate.read_text().strip()
    assert (
        cli.json("status", "--cluster", daemon.directory, check=False)["daemon"]["pid"] == daemon.process.pid
    )
    (daemon.directory / "certificate.pem").write_text(
        make_certificate(tmp_path, "solver.example.org")[0].read_text()
    )
    assert "certificate" in cli("status", "--cluster", daemon.directory, exit=3).stderr


@pytest.mark.parametrize("host", ["127.0.0.1", "0.0.0.0"])
def test_metrics_need_a_token_and_use_tls_beyond_loopback(start_daemon, host):
    daemon = start_daemon("--metrics-listen", f"{host}:0")
    port = int(daemon.read("metrics-address").rpartition(":")[2])

    def get(path, token):
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
        with contextlib.closing(connection):
            connection.connect()
            if host != "127.0.0.1":
                trust = ssl.create_default_context(cafile=daemon.directory / "certificate.pem")
                connection.sock = trust.wrap_socket(connection.sock, server_hostname="tileyard")
            connection.request("GET", path, headers=dict(bearer(token)))
            response = connection.getresponse()
            return response.status, response.read().decode()

    assert get("/metrics", "wrong")[0] == 401
    assert get("/token", daemon.read("read-token"))[0] == 404
    status, text = get("/metrics", daemon.read("read-token"))
    assert status == 200 and "\ntileyard_ready 0\n" in text


def test_an_idle_daemon_stops_and_a_temporary_one_leaves_nothing(start_daemon):
    daemon = start_daemon("--idle-timeout", 0.5, "--temporary")
    daemon.add_agent()
    assert daemon.process.wait(60) == 0
    assert not daemon.directory.exists()
