"""Tasks that idle agents borrow, and tiles that go from reader to reader."""

import collections
import contextlib
import re

import numpy as np
import pytest

from harness import Cluster, Result, make_workflow
from recovery_steps import SMALL, finish
from tileyard.v1 import tileyard_pb2 as api
from tileyard.v1.error_pb2 import Error

PLUGIN = "tests/system/plugins/range_calls.cc"
TCP = ["--no-shared-memory", "--provider", "tcp"]
# The orders of the smallest tiles of float64 that make a job lend, and that are relayed.
LENT, RELAYED = 256, 128
TILES = 24


@pytest.fixture(scope="module", params=["shm", "tcp"])
def plugged(request, build_plugin, tmp_path_factory):
    options = ["--agents", 3, "--cores", 1, "--memory", "256M", "--plugin", build_plugin(PLUGIN)]
    options += TCP if request.param == "tcp" else []
    with contextlib.closing(Cluster(tmp_path_factory.mktemp("home"), *options)) as cluster:
        yield cluster


def traced(cluster, *args, **kwargs):
    """The job's Result, and the chunks of its trace."""
    job = finish(cluster, cluster.submit(make_workflow(*args, **kwargs), trace=True))
    return Result(job), list(cluster.stub.GetTrace(api.GetTraceRequest(id=job.id)))


def tasks_by_agent(chunks, kernel):
    return collections.Counter(c.agent for c in chunks for k in c.task_kernel if c.kernels[k] == kernel)


def lopsided(order, only_in=0):
    """Two rounds of heavy tasks, all on tiles of agent 0."""
    each = {"for": "i in 0..C.tile_rows", "do": [f"heavy_blend(A[0,0], C[i,0], {only_in})"]}
    return dict(
        steps=["blend(A[1,0], A[0,0])", each, each],
        tile=order,
        A=dict(rows=2 * order, cols=order, fill="normal", seed=1, distribution="single"),
        C=dict(rows=TILES * order - 5, cols=order, fill="normal", seed=2, distribution="single"),
    )


def assert_lopsided_result(cluster, order):
    """Runs the job, and gives the number of heavy tasks that each agent ran."""
    job = lopsided(order)
    kept = {name: dict(keep=name) for name in "AC"}
    cluster.run(**job | dict(steps=[]), outputs=kept)
    a, c = cluster.download("A"), cluster.download("C")
    cluster.cli("rm", "A", "C")
    _, chunks = traced(cluster, **job, outputs={"C": kept["C"]})
    addend = np.tile(0.5 * a[:order] + a[order:], (TILES, 1))[: len(c)]
    np.testing.assert_array_equal(cluster.download("C"), 0.5 * (0.5 * c + addend) + addend)
    cluster.cli("rm", "C")
    return tasks_by_agent(chunks, "heavy_blend")


def test_idle_agents_run_some_of_a_busy_ones_tasks_with_the_same_bits(plugged):
    ran = assert_lopsided_result(plugged, LENT)
    assert ran.total() == 2 * TILES
    assert 0 < ran[0] < 2 * TILES


def test_a_job_with_small_tiles_lends_nothing(plugged):
    assert assert_lopsided_result(plugged, 16) == {0: 2 * TILES}


def test_a_lent_task_fails_its_job_as_it_would_at_home(plugged):
    owner = plugged.pids()[1]
    plugged.run("heavy_blend(A[0], C[0], owner)", params=dict(owner=owner), A=np.ones(1), C=np.ones(1))
    at_home = plugged.fail(**lopsided(16, only_in=-1))
    lent = plugged.fail(**lopsided(LENT, only_in=owner))
    for error in (at_home, lent):
        assert error.reason == Error.INVALID_INPUT
        assert re.fullmatch(r"heavy_blend\(A\[0,0\], C\[\d+,0\]\)", error.task)
        assert "this is the wrong process" in error.message
    assert lent.message.replace(lent.task, at_home.task) == at_home.message
    assert assert_lopsided_result(plugged, LENT).total() == 2 * TILES


def test_readers_pass_a_large_tile_on_and_fetch_a_small_one_from_its_owner(new_cluster, build_plugin):
    readers = range(1, 8)
    cluster = new_cluster("--agents", 8, *SMALL, *TCP, "--plugin", build_plugin(PLUGIN))
    # Each reads X again once all have read it, so that none drops its copy while another may ask for it.
    steps = [
        "heavy_blend(S[0,0], X[0,0])",
        {"for": "i in 1..8", "do": ["blend(X[0,0], C[i,0])", "blend(C[i,0], S[0,0], place=C[i,0])"]},
        {"for": "i in 1..8", "do": ["blend(S[0,0], C[i,0])", "blend(X[0,0], C[i,0])"]},
    ]

    def senders(order):
        """Checks the result, and gives the agents that X came from."""
        rng = np.random.default_rng(order)
        x, c = rng.standard_normal((order, order)), rng.standard_normal((8, order, order))
        layouts = dict(C=dict(distribution="row_cyclic"))
        arrays = dict(X=x, C=c.reshape(-1, order), S=np.ones((1, 1)))
        result, chunks = traced(cluster, steps, ["C"], layouts=layouts, tile=order, **arrays)

        x, s = 0.5 * x + 1, 1
        c[1:] = 0.5 * c[1:] + x
        for i in readers:
            s = 0.5 * s + c[i, 0, 0]
        c[1:] = 0.5 * (0.5 * c[1:] + s) + x
        np.testing.assert_array_equal(result["C"], c.reshape(-1, order))

        moves = [
            m for k in chunks for m in zip(k.transfer_from, k.transfer_to, k.transfer_bytes, strict=True)
        ]
        assert sorted(to for _, to, size in moves if size == x.nbytes) == list(readers)
        return [source for source, _, size in moves if size == x.nbytes]

    assert senders(RELAYED).count(0) < len(readers)
    assert senders(RELAYED - 8).count(0) == len(readers)


def test_light_tasks_at_the_end_of_the_queue_do_not_hold_loans_up(plugged):
    flow = lopsided(LENT)
    flow["steps"] = [flow["steps"][1], {"for": "i in 0..D.tile_rows", "do": ["scal(D[i,0], 2)"]}]
    flow["D"] = dict(rows=40 * LENT, cols=1, fill="ones", distribution="single")
    _, chunks = traced(plugged, **flow)
    assert 0 < tasks_by_agent(chunks, "heavy_blend")[0] < TILES
