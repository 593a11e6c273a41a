"""Measurements of the Python package, and of tracing. Each checks its result."""

import itertools
import os
import re
import time
from pathlib import Path

import numpy as np

import tileyard as ty
from clusters import cluster_of
from harness import make_workflow
from meters import MIB, PeakMemory
from tileyard.v1 import job_pb2, tileyard_pb2

_traced_first = itertools.cycle([False, True])


def _own_mib(key):
    return (
        int(re.search(rf"^{key}:\s+(\d+) kB", Path("/proc/self/status").read_text(), re.MULTILINE)[1]) / 1024
    )


def _timed(action):
    """Its result, its seconds, and how far this process's peak memory rose above where it was."""
    Path("/proc/self/clear_refs").write_text("5")  # resets VmHWM
    before, start = _own_mib("VmRSS"), time.perf_counter()
    result = action()
    return result, time.perf_counter() - start, _own_mib("VmHWM") - before


def transfers(n, *options):
    given = np.add.outer(np.arange(n) * float(n), np.arange(n))
    with (
        cluster_of("2x1", *options) as cluster,
        ty.connect(cluster.directory) as yard,
    ):
        remote, up, up_mib = _timed(lambda: yard.asarray(given))
        back, down, down_mib = _timed(remote.to_numpy)
    assert all(np.array_equal(back[i : i + 64], given[i : i + 64]) for i in range(0, n, 64)), "wrong elements"
    return {
        "up_gb_per_s": given.nbytes / 1e9 / up,
        "down_gb_per_s": given.nbytes / 1e9 / down,
        "extra_mib": max(up_mib, down_mib - given.nbytes / MIB),
    }


def likelihood_memory(n, evaluations):
    """The processes' own memory is what one evaluation of 2 x 2 tiles takes beside its triangle."""
    rng = np.random.default_rng(1)
    tile = n // 8
    points, y = rng.random((n, 2)), rng.standard_normal(n)
    with cluster_of("2x1") as cluster, ty.connect(cluster.directory) as yard:

        def evaluate(size, length):
            k = yard.pairwise(points[:size], kernel="matern", length=length, nugget=1e-2, tile=tile)
            factor = ty.linalg.cho_factor(k, overwrite_a=True)
            return y[:size] @ ty.linalg.cho_solve(factor, y[:size]) + ty.linalg.slogdet(factor).logabsdet

        def peak(size, lengths):
            with PeakMemory([os.getpid(), *cluster.pids()]) as memory:
                return [evaluate(size, length) for length in lengths], memory

        own = peak(2 * tile, [0.3])[1].total_mib - 3 * 8 * tile * tile / MIB
        lengths = np.linspace(0.1, 0.5, evaluations // 2)
        (forth, first), (back, second) = peak(n, lengths), peak(n, lengths[::-1])
    assert forth == back[::-1] and np.isfinite(forth).all(), "the likelihoods do not repeat"
    return {
        "mib": max(first.total_mib, second.total_mib),
        "first_half_mib": first.total_mib,
        "own_mib": own,
        "allowed_mib": 1.3 * 4 * n * (n + tile) / MIB + own,
    }


def tracing(n):
    """The same Cholesky with and without a trace, in an order that alternates from run to run."""
    spd = dict(rows=n, cols=n, fill="spd", structure="symmetric", tile=256)
    factor = make_workflow(
        "L = cholesky(A, overwrite=true, check=false)", {"L": {"keep": "L"}}, A={"use": "A"}
    )
    seconds, sums = {}, set()
    with cluster_of("2x1") as cluster:
        for traced in (False, True)[:: -1 if next(_traced_first) else 1]:
            cluster.run([], {"A": {"keep": "A"}}, A=spd)
            job = cluster.submit(factor, trace=traced)
            assert job.state == job_pb2.Job.SUCCEEDED, job.error
            seconds[traced] = job.seconds
            sums.add(cluster.run("s = sum(L)", L={"use": "L", "consume": True})["s"])
            if traced:
                chunks = cluster.stub.GetTrace(tileyard_pb2.GetTraceRequest(id=job.id))
                assert sum(len(chunk.task_start) for chunk in chunks) == job.tasks, "the trace lacks tasks"
    assert len(sums) == 1, "tracing changed the result"
    return {"seconds": seconds[True], "untraced_seconds": seconds[False]}
