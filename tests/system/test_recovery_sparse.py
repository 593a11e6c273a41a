"""Sparse matrices, their factors and the jobs that make them go on with fewer agents."""

import numpy as np

from harness import make_workflow
from harness.workflows import Result
from recovery_steps import SMALL, await_more_rounds, checkpoint, finish, kill_agent
from sparse_problems import BUILD, assert_close, dense, entries_of, laplacian
from tileyard.v1 import tileyard_pb2


def test_solves_keep_their_bits_though_two_agents_die(new_cluster):
    cluster = new_cluster("--agents", 3, *SMALL)
    a, x = laplacian(9, 8, 7), dense((504,))
    kept = {"S": {"keep": "S"}, "F": {"keep": "F"}, "y": {"reply": True}}
    steps = [BUILD, "F = cho_factor(S)", "y = solve(F, matmul(S, x))"]
    first = cluster.run(steps, kept, x=x, **entries_of(a, 8))["y"]
    assert_close(first, x)

    again = [
        "T = T + solve(cho_factor(S), matmul(S, x))",
        "U = U + solve(F, matmul(S, x))",
        "rounds = rounds + 1",
    ]
    workflow = make_workflow(
        ["rounds = 0", {"repeat": 10**9, "do": again, "until": "rounds > limit"}],
        "TU",
        params={"limit": 10**9},
        S={"use": "S"},
        F={"use": "F"},
        x=x,
        T=0 * x,
        U=0 * x,
    )
    job = cluster.submit(workflow, wait=False)

    await_more_rounds(cluster, job)
    kill_agent(cluster)  # everything comes back from the log
    await_more_rounds(cluster, job)
    checkpoint(cluster)
    await_more_rounds(cluster, job)
    kill_agent(cluster)  # and now from the checkpoint
    cluster.stub.SteerJob(tileyard_pb2.SteerJobRequest(id=job.id, params={"limit": "0"}))
    result = Result(finish(cluster, job))
    expected = sum([first] * result["rounds"])
    assert np.array_equal(result["T"], expected) and np.array_equal(result["U"], expected)
