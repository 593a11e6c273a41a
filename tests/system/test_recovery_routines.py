"""Routines that are cut at any step by a checkpoint go on with the same bits on fewer agents."""

import numpy as np
import pytest

from harness import make_workflow
from recovery_steps import SMALL, finish_after_losing_agents

# Each makes X from A and B, in many steps.
BODIES = {
    "LU on a grid": ["F = lu(A)", "X = solve(F, B)"],
    "refinement": ["X = solve(A, B, refine=true)"],
    "least squares": ["X = lstsq(A, B)"],
    "team programs": ["V = reshape(A, -1, tile=500)", "S = sort(V)", "T = fft(S)", "X = abs(T)"],
    "files": ["X = matmul(A, A)", 'save(X, "{folder}/x.npy")'],
}


@pytest.mark.parametrize("name", BODIES)
def test_a_routine_resumes_on_fewer_agents_with_the_same_bits(new_cluster, tmp_path, name):
    folder = tmp_path / "data"
    folder.mkdir()
    cluster = new_cluster("--agents", 4, "--data-root", folder, *SMALL)
    body = [step.format(folder=folder) for step in BODIES[name]]
    compare = ["D = subtract(X, First)", "d = norm(D, ord=max)", "drift = drift + d", "rounds = rounds + 1"]
    loop = {"repeat": 10**9, "do": body + compare, "until": "stop > 0"}
    workflow = make_workflow(
        [*body, "First = copy(X)", "drift = 0.0", "rounds = 0", loop],
        {"X": dict(keep="x")},
        params=dict(stop=0),
        A=dict(rows=130, cols=130, fill="random", tile=4, grid="2x2"),
        B=dict(rows=130, cols=3, fill="random", seed=1, tile=4),
    )
    job = cluster.submit(workflow, wait=False)
    job = finish_after_losing_agents(cluster, job, 3)
    assert (job.restarts, job.agents, job.scalars["drift"].real) == (3, 1, 0)
    if name == "files":
        np.testing.assert_array_equal(np.load(folder / "x.npy"), cluster.download("x"))
        assert [file.name for file in folder.iterdir()] == ["x.npy"]
