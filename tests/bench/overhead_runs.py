"""Measurements of how small a task may be, and of what another agent's task costs. Each checks its result."""

import functools
import itertools
import statistics

import numpy as np

import competitors
import routine_runs
from clusters import cluster_of, plugin

SOURCE = "tests/bench/plugins/overheads.cc"
CORES = 2
TRIALS = 3
# Of the stencil's kernel, from about 20 µs down to about 40 ns.
ROUNDS = [2**k for k in range(14, 4, -1)]


def _granularity(cluster, steps, rounds):
    """Seconds of a core for each task, which with a column a core is the time of a step."""
    counters = dict(rows=2, cols=CORES, tile=1, distribution="column_cyclic")
    result = cluster.run(f"seconds = time_stencil(A, {steps}, {rounds})", ["A"], A=counters)
    assert (result["A"][steps % 2] == steps).all()
    return result["seconds"] / steps


def half_efficient(curve):
    """The least granularity with 50% efficiency, from (kernel time, granularity) pairs, longest first."""
    if 2 * curve[-1][0] >= curve[-1][1]:
        return curve[-1][1]
    for (shorter, shorter_whole), (kernel, whole) in itertools.pairwise(reversed(curve)):
        margin, shortfall = 2 * kernel - whole, shorter_whole - 2 * shorter
        if margin >= 0:
            return whole + (shorter_whole - whole) * margin / (margin + shortfall)
    return curve[0][1]  # Not even the longest task reaches 50%, so it is more than this.


def metg(shape, seconds_a_trial):
    with cluster_of(shape, "--plugin", plugin(SOURCE)) as cluster:
        a_round = cluster.run("seconds = seconds_of_a_round()")["seconds"]
        curve = []
        for rounds in ROUNDS:
            steps = max(2, int(seconds_a_trial / (rounds * a_round + 1e-6)))
            whole = statistics.median(_granularity(cluster, steps, rounds) for _ in range(TRIALS))
            curve.append((rounds * a_round, whole))
    return {"us": 1e6 * half_efficient(curve), "curve": curve}


def _loop(bounds, *body):
    return {"for": f"{bounds}..A.tile_rows by 2", "do": list(body)}


def pruning(n):
    """Nanoseconds that agent 0 spends on a call of a Cholesky of n x n counters that are all agent 1's."""
    nest = _loop(
        "k in 1",
        "empty_potrf(A[k,k])",
        _loop("i in k+2", "empty_trsm(A[k,k], A[i,k])"),
        _loop(
            "j in k+2",
            "empty_syrk(A[j,k], A[j,j])",
            _loop("i in j+2", "empty_gemm(A[i,k], A[j,k], A[i,j])"),
        ),
    )
    counters = dict(rows=2 * n, cols=2 * n, tile=1, distribution="column_cyclic")
    expected = np.zeros((2 * n, 2 * n))
    expected[1::2, 1::2] = np.tril(np.tile(np.arange(1, n + 1), (n, 1)))
    with cluster_of("2x1", "--plugin", plugin(SOURCE)) as cluster:

        def nanoseconds(step):
            cluster.run([], {"A": {"keep": "A"}}, A=counters)
            steps = ["start = clock_seconds()", step, "seconds = clock_seconds() - start"]
            result = cluster.run(steps, A={"use": "A"})
            assert np.array_equal(cluster.download("A"), expected)
            return 1e9 * result["seconds"] / result.job.tasks

        return {
            name: statistics.median(nanoseconds(step) for _ in range(TRIALS))
            for name, step in {"routine_ns": "odd_cholesky(A)", "workflow_ns": nest}.items()
        }


def measurements(toy):
    n, counters, seconds_a_trial = (256, 20, 1e-4) if toy else (4096, 100, 0.015)
    partial = functools.partial
    return {
        "starpu_small_tiles": partial(competitors.run, "starpu", "cholesky", n, 64),
        "small_tiles": partial(routine_runs.bench, "1x2", "cholesky", n, "--tile", 64),
        "openmp_small_tiles": partial(competitors.run, "openmp", "cholesky", n, 64),
        "metg_1x2": partial(metg, "1x2", seconds_a_trial),
        "metg_2x1": partial(metg, "2x1", seconds_a_trial),
        "pruning": partial(pruning, counters),
    }
