"""Workflow files and their language, on real clusters."""

import json
import shutil

import numpy as np
import pytest

from harness import ROOT, make_workflow, wait_until
from tileyard.v1 import error_pb2, job_pb2, tileyard_pb2

Error = error_pb2.Error
ENDLESS = {"for": "i in 0..10**18", "do": []}


def example(name, directory):
    """A copy, since outputs go beside the workflow."""
    return shutil.copy(ROOT / "examples" / name, directory)


def get_job(cluster, job):
    return cluster.stub.GetJob(tileyard_pb2.GetJobRequest(id=job.id))


def spd(n):
    a = np.random.default_rng(n).random((n, n))
    return a @ a.T + n * np.eye(n)


def test_the_cholesky_example_matches_the_routine(any_cluster, tmp_path):
    any_cluster.cli("submit", example("cholesky.yaml", tmp_path), "--set", "n=100", "--set", "b=16")
    source = dict(rows=100, cols=100, tile=16, fill="spd", seed=1)
    built_in = any_cluster.run("L = cholesky(A)", ["A", "L"], A=source)
    factor = np.load(tmp_path / "L.npy")
    np.testing.assert_array_equal(factor, built_in["L"])
    np.testing.assert_allclose(factor, np.linalg.cholesky(built_in["A"]), atol=1e-12)


def test_the_power_iteration_example_finds_the_eigenvalue(cluster, tmp_path):
    job = cluster.cli.json("submit", example("power_iteration.yaml", tmp_path), "--set", "n=300")
    a = cluster.run([], ["A"], A=dict(rows=300, cols=300, fill="random", seed=1))["A"]
    x = np.load(tmp_path / "eigenvector.npy")
    np.testing.assert_allclose(a @ x, job["scalars"]["eigenvalue"] * x, atol=1e-7)


def test_a_dry_run_and_a_graph_need_no_cluster(cli):
    flow = [ROOT / "examples" / "cholesky.yaml", "--set", "n=1024", "--agents", 2]
    estimate = cli.json("submit", *flow, "--dry-run")
    assert estimate["exact"]
    assert estimate["flops"] == pytest.approx(1024**3 / 3, rel=0.02)
    assert estimate["moved_bytes"] > 0
    assert cli("graph", *flow).stdout.count("gemm") == 4


def test_paths_start_at_the_workflow_and_saves_follow_the_loop(cluster, tmp_path):
    folder = tmp_path / "a folder"
    folder.mkdir()
    np.save(folder / "x.npy", np.arange(5.0))
    steps = [{"for": "f in 1..3", "do": ["X = 2*X", 'save(X, "x_{f:02}.npy")']}]
    flow = dict(
        params=dict(input="none"),
        arrays=dict(X=dict(file="input", tile=2)),
        steps=steps,
        outputs=dict(X="last.csv"),
    )
    (folder / "flow.json").write_text("\ufeff" + json.dumps(flow, indent="\t"), newline="\r\n")
    cluster.cli("submit", folder / "flow.json", "--set", "input=x.npy")
    np.testing.assert_array_equal(np.load(folder / "x_01.npy"), 2 * np.arange(5))
    np.testing.assert_array_equal(np.load(folder / "x_02.npy"), 4 * np.arange(5))
    np.testing.assert_array_equal(np.loadtxt(folder / "last.csv"), 4 * np.arange(5))


def test_computed_scalars_decide_alike_on_every_agent(any_cluster):
    body = [{"if": "norm(X, max) > 10", "do": ["X = X / 4"], "else": ["X = X / 2"]}, "n = n + 1"]
    steps = ["n = 0", {"repeat": 20, "do": body, "until": "norm(X, max) < 1"}]
    result = any_cluster.run(steps, ["X"], tile=3, X=np.arange(101.0))
    assert result["n"] == 5
    np.testing.assert_array_equal(result["X"], np.arange(101) / 128)


def test_a_computed_condition_may_guard_an_index(cluster):
    guarded = {"if": "i + 1 < norm(N)", "do": ["axpy(X[i], X[i+1])"]}
    result = cluster.run(
        [{"for": "i in 0..3", "do": [guarded]}], ["X"], tile=1, X=np.ones(3), N=np.array([3.0])
    )
    np.testing.assert_array_equal(result["X"], [1, 2, 3])


def test_a_repeat_that_does_not_converge_fails(cluster):
    error = cluster.fail([{"repeat": 3, "do": ["r = norm(X)"], "until": "r < 1"}], X=np.array([3.0, 4.0]))
    assert error.reason == Error.NOT_CONVERGED
    assert "after 3 iterations (r=5)" in error.message


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ("potr(A[k,k])", "did you mean 'potrf'?"),
        ("potrf(A[k,k], A[0,0])", "too many arguments"),
        ("scal(A[k+1,k])", "(k=2)"),
        ("potrf(A[0,k])", "(k=1)"),
        ("axpy(A[k,k], A[k,k])", "twice"),
        ("gemm(A[0,0], A[1,0], A[2,2])", "gemm"),
        ("axpy(I[0], A[k,k])", "int32"),
        ("x = 1 // (k - 1)", "(k=1): division by zero"),
        ("x = 2**62 * k", "(k=2): integer overflow"),
        ("{for: i in 0..1 by k, do: []}", "step of zero"),
    ],
)
def test_a_bad_step_is_refused_with_its_place_and_changes_nothing(cluster, tmp_path, step, cause):
    (tmp_path / "bad.yaml").write_text(
        "arrays:\n"
        "  A: {rows: 10, cols: 10, tile: 4, structure: lower, fill: spd}\n"
        "  I: {rows: 4, type: int32}\n"
        "steps:\n"
        "  - for: k in 0..3\n"
        "    do:\n"
        f"      - {step}\n"
        "outputs: {A: a.npy}\n"
    )
    message = cluster.cli("submit", "bad.yaml", exit=2).stderr
    assert "bad.yaml:7" in message
    assert cause in message
    assert not (tmp_path / "a.npy").exists()


def test_a_fault_beyond_the_survey_fails_that_job_alone(any_cluster):
    error = any_cluster.fail(["i = floor(norm(X))", "scal(X[i], 2)"], tile=1, X=np.array([3.0, 4.0]))
    assert error.reason == Error.INVALID_INPUT
    assert "X[5" in error.message
    assert any_cluster.run("r = norm(X)", X=np.array([3.0, 4.0]))["r"] == 5


def test_kept_arrays_change_only_when_told(cluster):
    a = spd(20)
    cluster.upload("flows_a", a, tile=8)
    kept = dict(use="flows_a")
    cluster.run(["B = A", "scal(B[0,0], 0)", "L = cholesky(A)"], {"A": dict(keep="flows_twin")}, A=kept)
    cluster.run("scal(A[0,0], 0)", A=kept | dict(tile=8))
    np.testing.assert_array_equal(cluster.download("flows_a"), a)

    cluster.run("scal(A[0,0], 2)", A=kept)
    np.testing.assert_array_equal(cluster.download("flows_twin"), a)
    a[:8, :8] *= 2
    np.testing.assert_array_equal(cluster.download("flows_a"), a)

    cluster.run("L = cholesky(A, overwrite=true)", {"L": dict(keep="flows_l")}, A=kept)
    np.testing.assert_allclose(cluster.download("flows_l"), np.linalg.cholesky(a), atol=1e-12)
    assert cluster.fail([], A=kept).reason == Error.NOT_FOUND


def test_records_and_their_fields_are_outputs(cluster):
    a = spd(20)
    outputs = {"F": dict(keep="flows_f"), "F.L": dict(keep="flows_f_l", reply=True), "D": {}}
    result = cluster.run(["F = cho_factor(A)", "D = logdet(F)"], outputs, tile=8, A=a)
    assert result["D.logdet"] == pytest.approx(np.linalg.slogdet(a)[1])
    np.testing.assert_allclose(result["F.L"], np.linalg.cholesky(a), atol=1e-12)
    cluster.run("scal(L[0,0], 0)", L=dict(use="flows_f_l"))
    x = cluster.run("X = solve(F, B)", ["X"], F=dict(use="flows_f"), B=np.ones(20))["X"]
    np.testing.assert_allclose(a @ x, 1)


def test_an_endless_loop_blocks_nobody_and_can_be_cancelled(cluster):
    job = cluster.submit(make_workflow([ENDLESS]), wait=False)
    try:
        wait_until(lambda: get_job(cluster, job).state == job_pb2.Job.RUNNING)
        assert cluster.run("r = norm(X)", X=np.array([3.0, 4.0]))["r"] == 5
    finally:
        cluster.cli("cancel", job.id)
    wait_until(lambda: get_job(cluster, job).state == job_pb2.Job.CANCELLED)


def test_steering_takes_effect_at_one_iteration_on_all_agents(any_cluster):
    add = {"for": "i in 0..X.tile_rows", "do": ["axpy(One[i], X[i], alpha=step)"]}
    steps = ["n = 0", {"repeat": "10**18", "do": [add, "n = n + 1"], "until": "step > 1"}]
    workflow = make_workflow(steps, ["X"], dict(step=1), tile=1, X=np.zeros(10), One=np.ones(10))
    job = any_cluster.submit(workflow, wait=False)
    try:
        wait_until(lambda: get_job(any_cluster, job).scalars["n"].integer > 0)
        assert "must be a number" in any_cluster.cli("steer", job.id, "step=fast", exit=2).stderr
        iteration = any_cluster.cli.json("steer", job.id, "step=2.5")["iteration"]
        done = any_cluster.stub.WaitJob(tileyard_pb2.WaitJobRequest(id=job.id))
    finally:
        any_cluster.cli("cancel", job.id)
    assert done.scalars["n"].integer == iteration
    np.testing.assert_array_equal(np.frombuffer(done.results["X"].data), np.full(10, iteration + 1.5))


def test_a_workflow_past_a_limit_is_refused(cluster):
    assert cluster.fail("x = " + "(" * 1000 + "1" + ")" * 1000).reason == Error.LIMIT_EXCEEDED


def test_a_kept_array_that_is_written_cannot_be_used_twice(cluster):
    cluster.upload("twice", np.ones((2, 2)))
    uses = {"X": {"use": "twice"}, "Y": {"use": "twice"}}
    assert cluster.run("r = norm(X + Y)", **uses)["r"] == 4
    assert "use the same kept array" in cluster.fail(["scal(X[0,0], alpha=9)", "r = norm(Y)"], **uses).message
    np.testing.assert_array_equal(cluster.download("twice"), np.ones((2, 2)))


def test_the_tiles_of_all_arrays_together_are_limited(cluster):
    error = cluster.fail("r = norm(A) + norm(B)", A={"rows": 1000, "tile": 1}, B={"rows": 2**24, "tile": 1})
    assert "use larger tiles" in error.message
