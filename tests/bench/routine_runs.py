"""Measurements of routines, workflows and loading on large matrices. Each checks its result."""

import functools
import json
import os
import re
import ssl
import tempfile
import time
from pathlib import Path

import numpy as np

from clusters import cluster_of, finish
from harness import ROOT, make_certificate
from meters import MIB, PeakMemory


def bench(shape, job, n, *options):
    with cluster_of(shape) as cluster:
        return cluster.cli.json("bench", job, "--n", n, *options, timeout=600)


def pivoted_lu(pivoting, n):
    """As `bench lu`, but by one method. The matrix starts in the distribution that the method works in."""
    a = dict(rows=n, cols=n, fill="random", seed=1)
    if pivoting == "partial":
        a["distribution"] = "column_cyclic"
    with cluster_of("2x1") as cluster:
        cluster.run([], {"A": {"keep": "A"}}, A=a)
        seconds = cluster.run(
            f"F = lu(A, overwrite=true, check=false, pivoting={pivoting})",
            {"F": {"keep": "F"}},
            A={"use": "A", "consume": True},
        ).job.seconds
        residual = cluster.run(
            ["X = solve(F, y, check=false)", "r = norm(matmul(A, X) - y) / (norm(A) * norm(X))"],
            A=a,
            F={"use": "F"},
            y=dict(rows=n, fill="normal", seed=2),
        )["r"]
    assert residual < 1e-12, f"wrong factors: residual {residual}"
    return {"seconds": seconds, "gflops": 2 * n**3 / 3e9 / seconds, "residual": residual}


def cholesky_memory(shape, n):
    with cluster_of(shape) as cluster:
        client = cluster.cli.start("bench", "cholesky", "--n", n, "--json")
        with PeakMemory([client.pid, *cluster.pids()]) as peak:
            arrays_mib = json.loads(finish(client))["kept_bytes"] / MIB
    return {
        "mib": peak.total_mib,
        "arrays_mib": arrays_mib,
        "allowed_mib": 1.3 * arrays_mib + 100 * len(peak.pids),
    }


def check_factor(cluster, name, source):
    """The kept array `name` must be the Cholesky factor of the matrix that `source` generates."""
    check = cluster.run(
        ["y = matmul(A, x)", "r = norm(subtract(matmul(L, matmul(L, x, trans_a=t)), y)) / norm(y)"],
        A=source,
        L={"use": name},
        x=dict(rows=source["rows"], fill="normal"),
    )
    assert check["r"] < 1e-12, f"wrong factor: residual {check['r']}"


def yaml_cholesky(n):
    """The steps of examples/cholesky.yaml on a resident matrix, with the tiles that `bench cholesky` has."""
    steps = re.search(r"^steps:\n(?: .*\n)+", (ROOT / "examples/cholesky.yaml").read_text(), re.MULTILINE)[0]
    spd = dict(rows=n, cols=n, fill="spd", seed=1)
    with cluster_of("2x1") as cluster:
        cluster.run([], {"A": {"keep": "A"}}, A=spd | {"structure": "lower"})
        (cluster.cli.cwd / "flow.yaml").write_text("arrays: {A: {use: A}}\n" + steps)
        seconds = cluster.cli.json("submit", "flow.yaml")["seconds"]
        check_factor(cluster, "A", spd | {"structure": "symmetric"})
    return {"seconds": seconds, "gflops": n**3 / 3e9 / seconds}


@functools.cache
def _npy_folder(n):
    """Holds A.npy, in C order and in the page cache, until this process ends."""
    folder = tempfile.TemporaryDirectory(prefix="tileyard-bench-")
    np.save(Path(folder.name) / "A.npy", np.random.default_rng(1).random((n, n)))
    os.sync()  # Otherwise Linux would write it back during a measurement.
    return folder


def _npy(n):
    return Path(_npy_folder(n).name) / "A.npy"


def _touch_memory_for(path):
    """In a virtual machine, memory that has been free for a few seconds is slow to touch."""
    np.load(path)


def numpy_load(n):
    path = _npy(n)
    _touch_memory_for(path)
    start = time.perf_counter()
    array = np.load(path)
    return {"gb_per_s": array.nbytes / 1e9 / (time.perf_counter() - start)}


def _check_loaded(cluster, n):
    expected = np.load(_npy(n), mmap_mode="r").sum(axis=0)
    sums = cluster.run("s = sum(A, axis=0)", ["s"], A={"use": "A"})["s"]
    np.testing.assert_allclose(sums, expected, rtol=1e-11)


def put_npy(n):
    """The whole command, with the file under a data root, so that the agents read it."""
    path = _npy(n)
    with cluster_of("2x1", "--data-root", path.parent) as cluster:
        _touch_memory_for(path)
        start = time.perf_counter()
        cluster.cli("put", path, "A")
        seconds = time.perf_counter() - start
        _check_loaded(cluster, n)
    return {"gb_per_s": 8 * n * n / 1e9 / seconds}


def _speaks_tls(cluster):
    host, _, port = cluster.address.rpartition(":")
    try:
        ssl.get_server_certificate((host, int(port)), timeout=60)
    except (ssl.SSLError, ConnectionResetError):
        return False
    return True


def streamed_put(n, tls):
    """The whole command with no data root, so that every byte crosses gRPC twice.

    Writing the spool and touching fresh pages each cost more than the cipher, and would hide it. So the
    cluster has no journal, and the timed upload takes the memory of one before it.
    """
    path = _npy(n)
    with tempfile.TemporaryDirectory(prefix="tileyard-bench-") as folder:
        certificate, key = make_certificate(Path(folder), "tileyard")
        options = ["--tls-cert", certificate, "--tls-key", key] if tls else []
        with cluster_of("2x1", "--no-journal", *options) as cluster:
            assert _speaks_tls(cluster) == tls, "the daemon's port is not as asked"
            cluster.cli("put", path, "A")
            cluster.cli("rm", "A")
            start = time.perf_counter()
            cluster.cli("put", path, "A")
            seconds = time.perf_counter() - start
            _check_loaded(cluster, n)
    return {"gb_per_s": 8 * n * n / 1e9 / seconds}


def upload_memory(n):
    """With no data root, the harder case: every byte goes through the client and the daemon."""
    path = _npy(n)
    with cluster_of("2x1") as cluster:
        client = cluster.cli.start("put", path, "A")
        with PeakMemory([client.pid, cluster.pids()[0]]) as peak:
            finish(client)
        _check_loaded(cluster, n)
    return {"mib": peak.largest_mib}
