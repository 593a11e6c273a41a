"""A cluster with a real agent on each host of a switch: what it costs, and whether it computes rightly."""

import contextlib
import hashlib
import re
import statistics
import subprocess
import time
from datetime import datetime

import numpy as np

from harness import BIN, wait_until
from scale.costs import private_mib, status_of
from scale.switch import HEAD_ADDRESS


def _check_results(cli, n, tile):
    """Against NumPy. Returns a digest of those results that must not depend on the number of agents."""
    random = np.random.default_rng(1)
    a, b = random.standard_normal((n, n)), random.standard_normal((n, 3))
    keys, cube = random.integers(0, 2**60, 100 * n), random.standard_normal((32, 32, 8))
    spd = a + a.T + n * np.eye(n)
    for name, array in dict(a=a, b=b, spd=spd, keys=keys, cube=cube).items():
        np.save(cli.cwd / f"{name}.npy", array)

    def result(line):
        cli(*line.split(), "-o", "result.npy", timeout=300)
        return np.load(cli.cwd / "result.npy")

    factor = result(f"cholesky spd.npy --tile {tile}")
    np.testing.assert_allclose(factor, np.linalg.cholesky(spd), atol=1e-11)
    solution = result(f"solve a.npy b.npy --tile {tile}")
    np.testing.assert_allclose(solution, np.linalg.solve(a, b), atol=1e-7)
    product = result(f"matmul a.npy spd.npy --tile {tile}")
    np.testing.assert_allclose(product, a @ spd, atol=1e-9)
    np.testing.assert_array_equal(result("sort keys.npy"), np.sort(keys))
    np.testing.assert_allclose(result("fft cube.npy"), np.fft.fftn(cube), atol=1e-10)
    return hashlib.sha256(b"".join(x.tobytes() for x in (factor, solution, product))).hexdigest()


def _connections(host):
    """For each TCP connection of a host, the peer's address and the shortest round trip in ms."""
    listing = subprocess.check_output([*host.prefix, "ss", "-HOtin", "state", "established"], text=True)
    return [(line.split()[3], float(re.search(r"minrtt:(\S+)", line)[1])) for line in listing.splitlines()]


def _ready_at(log, agents):
    """The daemon logs a line for each agent once all are ready. Polling `status` would slow them."""
    lines = wait_until(
        lambda: (
            len(found := re.findall(r"^(\S+ \S+) .* is ready", log.read_text(), re.M)) == agents and found
        ),
        120,
    )
    return datetime.fromisoformat(lines[0]).timestamp()


def measure(switch, agents, folder, n=1000, tile=64):
    """On the first hosts of the switch. Figures for an agent are those of the one that has most."""
    folder.mkdir()
    hosts, directory = switch.hosts[:agents], folder / "cluster"
    with contextlib.ExitStack() as stack:

        def program(host, name):
            cli = host.cli(folder, folder, BIN / name, TILEYARD_CLUSTER=str(directory))
            return stack.enter_context(contextlib.closing(cli))

        cli = program(switch.head, "tileyard")
        launchers = [program(host, "tileyard-agent") for host in hosts]
        start = time.time()
        cli("up", "--launcher", "none", "--agents", agents, "--listen", f"{HEAD_ADDRESS}:0")
        stack.callback(cli, "down", "--discard", check=False)
        options = ["--no-shared-memory", "--cores", 1, "--memory", "256M", "--slots", agents]
        processes = [
            one.start("--rank", rank, "--slot", rank, *options) for rank, one in enumerate(launchers)
        ]
        figures = {"agents": agents, "start_seconds": _ready_at(directory / "daemon.log", agents) - start}
        figures["ready_mib"] = max(private_mib(process.pid) for process in processes)

        figures["digest"] = _check_results(cli, n, tile)
        before = switch.cpu_seconds()
        job = cli.json("bench", "cholesky", "--n", 2 * n, "--tile", 2 * tile)
        figures |= {"cholesky_seconds": job["seconds"], "delayers_seconds": switch.cpu_seconds() - before}
        status = cli.json("status")
        assert (status["state"], status["recoveries"]) == ("ready", 0), status
        connections = [_connections(host) for host in hosts]
        between_agents = [ms for of_one in connections for peer, ms in of_one if HEAD_ADDRESS not in peer]
        figures |= {
            "connections": max(map(len, connections)),
            "round_trip_ms": statistics.median(between_agents),
            "threads": max(status_of(process.pid)["Threads"] for process in processes),
            "worked_mib": max(private_mib(process.pid) for process in processes),
            "daemon_mib": private_mib(status["daemon"]["pid"]),
        }
        cli("down", "--discard")
        assert [process.wait(60) for process in processes] == [0] * agents
    return figures
