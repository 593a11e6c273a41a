"""Sorts, transforms and map-reduce go on after a checkpoint, on fewer agents."""

import numpy as np

from harness import make_workflow
from harness.workflows import Result
from python_cases import assert_same, random
from recovery_steps import SMALL, await_more_rounds, checkpoint, finish, kill_agent
from tileyard.v1 import tileyard_pb2


def test_every_iteration_counts_once_though_two_agents_die(new_cluster, build_plugin, tmp_path):
    (text := tmp_path / "a.txt").write_text("a b c b\n" * 1000)
    plugin = build_plugin("tests/system/plugins/map_reduce.cc")
    cluster = new_cluster("--agents", 3, *SMALL, "--plugin", plugin, "--data-root", tmp_path)
    keys, cube = np.random.default_rng(1).integers(1000, size=3000), random((4, 30, 40), "complex128")
    steps = [
        "T = T + cumsum(sort(K)) + argsort(K)",
        "S = S + fft(C)",
        "H = H + histogram(K, 7).counts",
        "words = words + sum(word_count(text).values)",
        "rounds = rounds + 1",
    ]
    workflow = make_workflow(
        ["words = 0", "rounds = 0", {"repeat": 10**9, "do": steps, "until": "rounds > limit"}],
        "TSH",
        params=dict(limit=10**9, text=text),
        tile=100,
        K=keys,
        C=cube,
        T=0 * keys,
        S=0 * cube,
        H=np.zeros(7, "int64"),
    )
    job = cluster.submit(workflow, wait=False)

    for _ in range(2):
        await_more_rounds(cluster, job)
        checkpoint(cluster)
        await_more_rounds(cluster, job)
        kill_agent(cluster)
    cluster.stub.SteerJob(tileyard_pb2.SteerJobRequest(id=job.id, params={"limit": "0"}))
    result = Result(finish(cluster, job))
    rounds = result["rounds"]
    assert_same(result["T"], rounds * (np.cumsum(np.sort(keys)) + np.argsort(keys, kind="stable")))
    assert_same(result["S"], rounds * np.fft.fftn(cube))
    assert_same(result["H"], rounds * np.histogram(keys, 7)[0])
    assert result["words"] == rounds * 4000
