"""What the tests of eigh and svd both ask of a job: its dry run, and its bits after a fault."""

import pytest

from harness import make_workflow
from recovery_steps import SMALL, finish_after_losing_agents


def assert_the_dry_run_counts_the_job(cluster, arrays, step):
    (cluster.cli.cwd / "flow.yaml").write_text(f"arrays: {{{arrays}}}\nsteps: ['E = {step}']\n")
    survey = cluster.cli.json("submit", "flow.yaml", "--dry-run", "--agents", 2, "--core-gflops", 1)
    job = cluster.cli.json("submit", "flow.yaml")
    assert survey["exact"] and survey["prediction"]["complete"]
    assert survey["tasks"] == job["tasks"] == job["total_tasks"]
    assert survey["flops"] == pytest.approx(job["flops"])


def assert_the_same_bits_after_losing_agents(new_cluster, call, field, **matrix):
    """Nearly all of the loop's tasks are the routine's, so the checkpoints fall inside it."""
    cluster = new_cluster("--agents", 3, *SMALL)
    body = [f"E = {call}", f"X = E.{field}"]
    compare = ["D = subtract(X, First)", "d = norm(D, ord=max)", "drift = drift + d", "rounds = rounds + 1"]
    loop = {"repeat": 10**9, "do": body + compare, "until": "stop > 0"}
    steps = [*body, "First = copy(X)", "drift = 0.0", "rounds = 0", loop]
    job = cluster.submit(make_workflow(steps, params=dict(stop=0), A=matrix), wait=False)
    job = finish_after_losing_agents(cluster, job, 2)
    assert (job.restarts, job.agents, job.scalars["drift"].real) == (2, 1, 0)
    assert "warning" not in job.scalars  # as when a snapshot does not fit, and the job starts again
