"""Measurements of what faults cost, and what the journal and checkpoints cost without any."""

import concurrent.futures
import itertools
import os
import signal
import statistics
import subprocess
import tempfile
import time

from clusters import cluster_of
from harness import make_workflow
from routine_runs import check_factor
from tileyard.v1 import cluster_pb2, job_pb2, tileyard_pb2

CLIENTS = 16
TURN = 20  # jobs of each client


def _status(cluster):
    return cluster.stub.GetCluster(tileyard_pb2.GetClusterRequest())


def noticing(fault):
    """From the signal to the first status that shows the loss, with the default patience."""
    with cluster_of("3x1", "--memory", "64M") as cluster:
        start = time.perf_counter()
        os.kill(cluster.pids()[2], fault)
        while (status := _status(cluster)).state == cluster_pb2.Cluster.READY and status.recoveries == 0:
            assert time.perf_counter() - start < 60, "the loss went unnoticed"
            time.sleep(0.001)
        seconds = time.perf_counter() - start
        assert cluster.run("s = sum(A)", A=dict(rows=8, cols=8, tile=2, fill="ones"))["s"] == 64
    return {"seconds": seconds}


def _cholesky(n, options, kill_after=None):
    spd = dict(rows=n, cols=n, fill="spd", seed=1, structure="symmetric")
    factor = make_workflow(
        "L = cholesky(K, overwrite=true, check=false)", {"L": {"keep": "L"}}, K={"use": "K", "consume": True}
    )
    with cluster_of("3x1", *options) as cluster:
        cluster.run([], {"K": {"keep": "K"}}, K=spd)
        start = time.perf_counter()
        job = cluster.submit(factor, wait=False)
        if kill_after is not None:
            time.sleep(kill_after)
            os.kill(cluster.pids()[2], signal.SIGKILL)
        job = cluster.stub.WaitJob(tileyard_pb2.WaitJobRequest(id=job.id))
        seconds = time.perf_counter() - start
        assert job.state == job_pb2.Job.SUCCEEDED, job.error
        assert kill_after is None or kill_after < 1 or job.restarts > 0, "the job ended before the kill"
        check_factor(cluster, "L", spd)
    return seconds


def killed_cholesky(n, *options):
    """Twice with the same options: undisturbed, and with one of three agents killed at half of that time."""
    undisturbed = _cholesky(n, options)
    return {"seconds": _cholesky(n, options, undisturbed / 2), "undisturbed_seconds": undisturbed}


def _dd_seconds(folder, size, *options):
    """Each run has a new file, as a checkpoint has."""
    dd = [
        "dd",
        "if=/dev/zero",
        "of=dd",
        "bs=4M",
        f"count={size}",
        "iflag=count_bytes",
        "conv=fsync",
        *options,
    ]
    start = time.perf_counter()
    subprocess.run(dd, cwd=folder, check=True, capture_output=True)
    seconds = time.perf_counter() - start
    (folder / "dd").unlink()
    os.sync()
    return seconds


def checkpoint(n):
    """The whole call, for a random matrix. Then dd writes as many bytes, past the cache and through it."""
    size = 8 * n * n
    with cluster_of("2x1") as cluster:
        cluster.run([], {"A": {"keep": "A"}}, A=dict(rows=n, cols=n, fill="random"))
        os.sync()
        start = time.perf_counter()
        written = cluster.stub.CreateCheckpoint(tileyard_pb2.CreateCheckpointRequest()).written_bytes
        seconds = time.perf_counter() - start
        assert written >= size, f"the checkpoint has only {written} bytes"
        return {
            "gb_per_s": 1e-9 * size / seconds,
            "direct_dd_gb_per_s": 1e-9 * size / _dd_seconds(cluster.directory, size, "oflag=direct"),
            "dd_gb_per_s": 1e-9 * size / _dd_seconds(cluster.directory, size),
        }


def fsync_ms(rounds):
    """Of a page that is appended to a file, on the disk of the clusters' directories."""
    times = []
    with tempfile.TemporaryFile(buffering=0) as file:
        for _ in range(rounds):
            start = time.perf_counter()
            file.write(bytes(4096))
            os.fsync(file.fileno())
            times.append(1e3 * (time.perf_counter() - start))
    return statistics.median(times)


def _round_trip_ms(cluster, client):
    workflow = make_workflow("empty_potrf(A[0,0])", A={"use": f"A{client}"})
    start = time.perf_counter()
    assert cluster.submit(workflow).state == job_pb2.Job.SUCCEEDED
    return 1e3 * (time.perf_counter() - start)


def _ms_for_each_job(cluster, pool):
    start = time.perf_counter()
    list(pool.map(lambda client: [_round_trip_ms(cluster, client) for _ in range(TURN)], range(CLIENTS)))
    return 1e3 * (time.perf_counter() - start) / (CLIENTS * TURN)


def journal_latency(rounds):
    """A cluster without a journal and one with it take turns, so that both see the same machine."""
    turns = max(1, rounds // TURN)
    with (
        cluster_of("2x1", "--no-journal") as plain,
        cluster_of("2x1") as journalled,
        concurrent.futures.ThreadPoolExecutor(CLIENTS) as pool,
    ):
        alone, together = ({plain: [], journalled: []} for _ in range(2))
        for cluster, client in itertools.product(alone, range(CLIENTS)):
            cluster.run([], {"A": {"keep": f"A{client}"}}, A=dict(rows=1, cols=1))
        for _, cluster in itertools.product(range(turns), alone):
            alone[cluster] += [_round_trip_ms(cluster, 0) for _ in range(TURN)]
        for _, cluster in itertools.product(range(turns), together):
            together[cluster].append(_ms_for_each_job(cluster, pool))
        for cluster in alone:
            assert [cluster.download(name).item() for name in ("A0", "A1")] == [
                2 * turns * TURN,
                turns * TURN,
            ]
    fsync = fsync_ms(rounds)
    return {
        "ms": statistics.median(alone[journalled]),
        "allowed_ms": statistics.median(alone[plain]) + fsync,
        "together_ms": statistics.median(together[journalled]),
        # A whole fsync for each job would allow a journal that shares none.
        "allowed_together_ms": statistics.median(together[plain]) + fsync / 2,
        "fsync_ms": fsync,
    }
