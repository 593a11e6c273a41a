"""Agents started by hand on separate hosts, clients from afar, and what a cluster must refuse."""

import contextlib
import os
import random
import re
import shutil
import socket
import socketserver
import struct
import subprocess
import threading
from pathlib import Path

import numpy as np
import pytest

from harness import BIN, Cli, Cluster, make_certificate, wait_until
from harness.namespaces import Namespace, need_namespaces
from recovery_steps import describe, kill_agent

FABRIC = ["--no-shared-memory", "--memory", "128M", "--cores", 1]


def assert_computes(cli, *options):
    job = cli.json("bench", "cholesky", "--n", 300, "--tile", 32, *options)
    assert job["state"] == "succeeded" and job["fabric_bytes"] > 0


class Star:
    """The daemon's host, with a cable to each of two others. It forwards nothing between them."""

    def __init__(self, stack, folder):
        self.stack, self.folder = stack, folder
        self.head, *self.nodes = (stack.enter_context(contextlib.closing(Namespace())) for _ in range(3))
        for number, node in enumerate(self.nodes):
            self.head.link(f"to{number}", f"10.77.{number}.1", node, "admin", f"10.77.{number}.2")
            node.ip(f"route add default via 10.77.{number}.1")
        self.forward(False)
        self.cli = self.program(self.head, "tileyard")
        self.agent = "tileyard-agent"

    def forward(self, on):
        command = f"echo {int(on)} > /proc/sys/net/ipv4/ip_forward"
        subprocess.run([*self.head.prefix, "sh", "-c", command], check=True)

    def program(self, host, name):
        cli = host.cli(self.folder, self.folder, BIN / name, TILEYARD_CLUSTER=str(self.folder / "cluster"))
        return self.stack.enter_context(contextlib.closing(cli))

    def start(self, *agent_options, patience=10):
        up = self.cli(
            "up", "--launcher", "none", "--agents", 2, "--listen", "10.77.0.1:0", "--patience", patience
        )
        assert "tileyard-agent --cluster" in up.stdout
        agents = [self.program(node, self.agent) for node in self.nodes]
        return [agent.start("--rank", rank, *FABRIC, *agent_options) for rank, agent in enumerate(agents)]

    def settled(self):
        return wait_until(
            lambda: (s := self.cli.json("status", check=False))["state"] != "starting" and s, 60
        )


@pytest.fixture
def star(tmp_path):
    need_namespaces()
    with contextlib.ExitStack() as stack:
        yield Star(stack, tmp_path)


def bytes_received(host, interface):
    path = f"/sys/class/net/{interface}/statistics/rx_bytes"
    return int(subprocess.check_output([*host.prefix, "cat", path]))


def test_agents_on_separate_hosts_use_the_interface_that_leads_to_the_daemon(star):
    star.forward(True)
    for number, node in enumerate(star.nodes):  # as a container bridge does, it leads nowhere
        node.link("a-decoy", f"10.66.{number}.1", node, "z-decoy", f"10.66.{number}.2")
    agents = star.start()
    assert [agent["interface"] for agent in star.settled()["agents"]] == ["admin", "admin"]
    assert_computes(star.cli)
    assert "tcp on admin" in (star.folder / "cluster/daemon.log").read_text()
    star.cli("down")
    assert [agent.wait(30) for agent in agents] == [0, 0]


def give_cards(star, speeds):
    """Makes the agents see these interfaces as hardware, with these speeds in Mbit/s."""
    lines = ["mount -t tmpfs none /sys/class/net"]
    for name, speed in speeds.items():
        lines += [f"mkdir -p /sys/class/net/{name}/device", f"echo {speed} >/sys/class/net/{name}/speed"]
    star.agent = star.folder / "agent-with-cards"
    star.agent.write_text("\n".join(["#!/bin/sh -e", *lines, f'exec {BIN}/tileyard-agent "$@"\n']))
    star.agent.chmod(0o755)


def test_agents_take_the_fastest_card_and_not_the_one_that_leads_to_the_daemon(star):
    star.nodes[0].link("fast", "10.88.0.1", star.nodes[1], "fast", "10.88.0.2")
    give_cards(star, dict(admin=25_000, fast=200_000))
    star.start()
    status = star.settled()
    assert [agent["interface"] for agent in status["agents"]] == ["fast", "fast"] and not status["warnings"]
    assert_computes(star.cli)


def test_when_greetings_do_not_pass_the_agents_go_on_to_a_slower_card_and_say_so(star):
    star.forward(True)
    for number, node in enumerate(star.nodes):  # with no cable between them
        node.link("fast", f"10.88.0.{number + 1}", node, "far-end", f"10.66.{number}.2")
    give_cards(star, dict(admin=25_000, fast=200_000))
    star.start(patience=2)
    status = star.settled()
    assert [agent["interface"] for agent in status["agents"]] == ["admin", "admin"]
    assert re.search(r"slower way.*cannot reach.*fast.*--interface", status["warnings"][0])
    assert_computes(star.cli)


def test_an_agent_from_another_host_brings_in_the_fabric_and_the_arrays_stay(star):
    star.forward(True)
    star.cli("up", "--agents", 2, "--memory", "128M", "--listen", "10.77.0.1:0")
    star.stack.callback(star.cli, "down", "--discard")
    star.cli("gen", "random", 90, "--tile", 16, "-o", "@A")
    star.cli("get", "A", "before.npy")
    assert {agent["provider"] for agent in star.settled()["agents"]} == {"none"}
    star.program(star.nodes[0], "tileyard-agent").start(*FABRIC)
    wait_until(lambda: [agent["provider"] for agent in star.settled()["agents"]] == ["tcp"] * 3)
    star.cli("get", "A", "after.npy")
    np.testing.assert_array_equal(np.load(star.folder / "after.npy"), np.load(star.folder / "before.npy"))
    assert_computes(star.cli)


def test_a_large_cluster_connects_on_demand(new_cluster):
    cluster = new_cluster("--agents", 24, "--patience", 60, *FABRIC)
    sockets = [os.readlink(path) for path in Path(f"/proc/{cluster.pids()[1]}/fd").iterdir()]
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    daemon = f":{int(cluster.address.rpartition(':')[2]):04X}"
    peers = [
        row for row in rows if row[3] == "01" and f"socket:[{row[9]}]" in sockets and daemon not in row[2]
    ]
    assert len(peers) == 16
    keys = np.random.default_rng(1).integers(0, 1000, 5000)
    np.testing.assert_array_equal(cluster.run("S = sort(K)", ["S"], tile=100, K=keys)["S"], np.sort(keys))


def shared_files_of(cluster):
    maps = "".join(Path(f"/proc/{agent.pid}/maps").read_text() for agent in describe(cluster).agents)
    return set(map(Path, re.findall(r"/dev/shm/\S+", maps)))


def test_agents_over_shm_start_again_under_their_old_process_ids(new_cluster):
    cluster = new_cluster("--agents", 3, *FABRIC, "--provider", "shm")
    survivors = {agent.pid for agent in describe(cluster).agents[:2]}
    assert survivors <= {agent.pid for agent in kill_agent(cluster).agents}
    assert_computes(cluster.cli)


@pytest.mark.parametrize("end", [Cluster.down, Cluster.kill, kill_agent])
def test_the_files_of_shm_go_with_each_life_of_an_agent(new_cluster, end):
    cluster = new_cluster("--agents", 3, *FABRIC, "--provider", "shm")
    files = shared_files_of(cluster)
    assert len(files) == 3 and all(map(Path.exists, files))
    end(cluster)
    wait_until(lambda: not any(map(Path.exists, files)))


def test_tiles_cross_the_interface_that_was_named(star):
    star.nodes[0].link("fast", "10.88.0.1", star.nodes[1], "fast", "10.88.0.2")
    star.start("--interface", "fast")
    assert star.settled()["state"] == "ready"
    job = star.cli.json("bench", "cholesky", "--n", 600, "--tile", 64)
    assert sum(bytes_received(node, "fast") for node in star.nodes) > job["fabric_bytes"] > 0


def test_a_pair_that_cannot_reach_each_other_is_named(star):
    agents = star.start(patience=2)
    status = star.settled()
    assert status["state"] == "failed"
    message = status["error"]["message"]
    assert "agent 0 on" in message and "agent 1 on" in message and "cannot reach" in message
    assert all(agent.wait(30) != 0 for agent in agents)


def test_a_daemon_and_an_agent_of_different_releases_refuse_each_other(cli, tmp_path):
    version = cli.json("--version")["version"]
    other = re.sub(r"\d", "9", version)
    program = (BIN / "tileyard-agent").read_bytes()
    (tmp_path / "other-agent").write_bytes(program.replace(version.encode() + b"\0", other.encode() + b"\0"))
    (tmp_path / "other-agent").chmod(0o755)
    daemon = cli.start("up", "--launcher", "none", "--foreground", "--cluster", "yard")
    wait_until((tmp_path / "yard/address").exists)
    agent = subprocess.run(
        ["./other-agent", "--cluster", "yard"], cwd=tmp_path, capture_output=True, text=True, timeout=60
    )
    assert (agent.returncode, daemon.wait(30)) == (1, 3)
    for message in (agent.stderr, daemon.stderr.read()):
        assert f"is Tileyard {other}" in message and f"the daemon is {version}" in message


@contextlib.contextmanager
def service(folder):
    """Two agents behind TLS, on loopback, with the credentials of a standing service."""
    folder.mkdir()
    certificate, key = make_certificate(folder, "yard.example")
    (folder / "secret").write_text(os.urandom(16).hex())
    (folder / "data").mkdir()
    with contextlib.closing(Cli(folder, folder, TILEYARD_CLUSTER=str(folder / "cluster"))) as cli:
        credentials = ["--tls-cert", certificate.name, "--tls-key", key.name, "--token-file", "secret"]
        up = cli.start("up", "--foreground", "--agents", 2, "--data-root", "data", *credentials, *FABRIC)
        assert "is ready" in up.stdout.readline(), up.stderr.read()
        yield cli


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with service(tmp_path_factory.mktemp("service") / "host") as cli:
        yield cli


@pytest.fixture
def laptop(served, cli):
    """A user elsewhere, with copies of the three files that a client needs."""
    (cli.cwd / "yard").mkdir()
    for name in ("address", "token", "certificate.pem"):
        shutil.copy(served.cwd / "cluster" / name, cli.cwd / "yard")
    cli.env["TILEYARD_CLUSTER"] = str(cli.cwd / "yard")
    return cli


@contextlib.contextmanager
def forwarded(port):
    """As ssh -L does. Yields the port to connect to."""

    def pump(source, target):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    class Tunnel(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", port)) as far:
                threading.Thread(target=pump, args=(far, self.request), daemon=True).start()
                pump(self.request, far)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


def test_a_client_needs_one_forwarded_port_and_ignores_proxies(laptop):
    address = laptop.cwd / "yard/address"
    a = np.random.default_rng(1).standard_normal((500, 400))
    np.save(laptop.cwd / "a.npy", a)
    with forwarded(int(address.read_text().rpartition(":")[2])) as port, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{closed.getsockname()[1]}"
        laptop.env |= dict(
            http_proxy=proxy, https_proxy=proxy, grpc_proxy=proxy, no_proxy="", no_grpc_proxy=""
        )
        address.write_text(f"localhost:{port}\n")
        laptop("transpose", "a.npy", "-o", "b.npy")
    np.testing.assert_array_equal(np.load(laptop.cwd / "b.npy"), a.T)


@pytest.mark.parametrize("fault", ["wrong token", "no token", "wrong certificate", "no certificate"])
def test_bad_credentials_are_refused_and_cannot_stop_the_cluster(served, laptop, fault):
    file = laptop.cwd / "yard" / ("token" if "token" in fault else "certificate.pem")
    file.unlink()
    if fault == "wrong token":
        file.write_text("0" * 32)
    if fault == "wrong certificate":
        with service(laptop.cwd / "other") as other:
            shutil.copy(other.cwd / "yard.example.pem", file)
    clients = [laptop.start(command) for command in ("status", "down")]
    for client in clients:
        message = client.communicate(timeout=60)[1]
        assert client.returncode == 3
        assert fault == "no certificate" or fault.split()[1] in message
    assert served.json("status")["state"] == "ready"


def test_restart_keeps_the_credentials_and_the_options_of_a_service(tmp_path):
    with service(tmp_path / "host") as cli:
        before = cli.json("status")
        cli("gen", "ones", 3, "-o", "@a")
        after = cli.json("restart")
        assert (
            after["daemon"]["pid"] != before["daemon"]["pid"] and after["data_roots"] == before["data_roots"]
        )
        assert (cli.cwd / "cluster/token").read_text().strip() == (cli.cwd / "secret").read_text()
        assert [array["name"] for array in cli.json("ls")["arrays"]] == ["a"]
        assert cli.json("restart", "--discard")["id"] != before["id"]
        assert cli.json("ls")["arrays"] == []
        assert_computes(cli)


def test_data_roots_hold_against_dots_and_links(new_cluster, tmp_path):
    root, outside = tmp_path / "root", tmp_path / "root-sibling"
    for folder in (root, outside):
        folder.mkdir()
        np.save(folder / "a.npy", np.eye(3))
    (root / "folder").symlink_to(outside)
    (root / "file.npy").symlink_to(outside / "a.npy")
    (root / "dangling.npy").symlink_to(outside / "new.npy")
    (root / "inner.npy").symlink_to(root / "a.npy")
    cluster = new_cluster("--agents", 2, "--data-root", root, *FABRIC)
    assert cluster.run("r = norm(A, ord=one)", ["r"], A={"file": f"{root}/inner.npy"})["r"] == 1

    for folder in (outside, "../root-sibling", "folder", "folder/../root-sibling"):
        path = f"{root / folder}/a.npy"
        assert "data root" in cluster.fail("r = norm(A)", ["r"], A={"file": path}).message, path
        assert "data root" in cluster.fail(f'save(A, "{path}")', A=np.ones((2, 2))).message, path
    assert "data root" in cluster.fail("r = norm(A)", ["r"], A={"file": f"{root}/file.npy"}).message
    for link in (root / "file.npy", root / "dangling.npy"):
        assert "data root" in cluster.fail(f'save(A, "{link}")', A=np.ones((2, 2))).message
    assert os.listdir(outside) == ["a.npy"]
    np.testing.assert_array_equal(np.load(outside / "a.npy"), np.eye(3))


def listening_ports(pid):
    """Those of the process on loopback."""
    sockets = set()
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(OSError):
            sockets.add(os.readlink(descriptor))
    rows = [line.split() for line in Path(f"/proc/{pid}/net/tcp").read_text().splitlines()[1:]]
    own = [row[1] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in sockets]
    return [int(address[-4:], 16) for address in own if address.startswith("0100007F:")]


def test_stray_bytes_at_an_agents_fabric_port_do_no_harm(new_cluster):
    cluster = new_cluster("--agents", 2, "--provider", "tcp", *FABRIC)
    seeded = random.Random(1)
    strays = [b"", b"GET / HTTP/1.1\r\n\r\n", bytes(4096), b"\xff" * 4096]
    strays += [seeded.randbytes(seeded.choice([1, 7, 32, 300, 70000])) for _ in range(40)]
    with contextlib.ExitStack() as stack:
        for pid in cluster.pids()[1:]:
            (port,) = listening_ports(pid)
            for number, stray in enumerate(strays):
                connection = stack.enter_context(socket.create_connection(("127.0.0.1", port), timeout=10))
                with contextlib.suppress(OSError):
                    connection.sendall(stray)
                if number % 2:  # the others stay open during the job
                    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                    connection.close()
        assert_computes(cluster.cli)
    assert_computes(cluster.cli)
