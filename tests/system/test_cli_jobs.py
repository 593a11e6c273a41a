"""Workflow files and their jobs, through the CLI."""

import signal

import numpy as np
import pytest

from harness import ROOT, wait_until

CHOLESKY = ROOT / "examples" / "cholesky.yaml"
A = np.arange(12.0).reshape(3, 4)
SCALE = """
params: {factor: 2, b: 2}
arrays: {A: {file: A.csv, tile: b}}
steps: ["B = multiply(A, factor)", total = sum(B)]
outputs: {B: %s}
"""
SPIN = """
params: {stop: 0}
arrays: {A: {use: spun}}
steps:
  - repeat: 1000000000
    do: [size = norm(A)]
    until: size < stop
"""


@pytest.fixture
def flow(tmp_path):
    """flow(text) writes a workflow file, and the A.csv beside it, in a folder that is not the current one."""
    folder = tmp_path / "flows"
    folder.mkdir()
    np.savetxt(folder / "A.csv", A, delimiter=",")

    def write(text, name="flow.yaml"):
        (folder / name).write_text(text)
        return f"flows/{name}"

    return write


@pytest.fixture
def spinning(cluster, flow):
    """A detached job that runs until it is steered or cancelled."""
    cluster.upload("spun", np.ones((4, 4)), tile=2)
    job = int(cluster.cli("submit", flow(SPIN, "spin.yaml"), "--detach", "--priority", -3).stdout)
    yield job
    cluster.cli("cancel", job)


def test_submit_carries_files_that_agents_cannot_reach(cluster, flow, tmp_path):
    job = cluster.cli.json("submit", flow(SCALE % "B.csv"), "--set", "factor=3")
    np.testing.assert_array_equal(np.loadtxt(tmp_path / "flows" / "B.csv", delimiter=","), 3 * A)
    assert job["scalars"]["total"] == 3 * A.sum()
    assert "factor" in cluster.cli("submit", flow(SCALE % "B.csv"), "--set", "facter=3", exit=2).stderr


def test_submit_in_a_private_cluster_warns_of_outputs_that_go_with_it(cli, flow, tmp_path):
    assert "'keep'" in cli("submit", flow(SCALE % "{file: B.npy, keep: B}")).stderr
    np.testing.assert_array_equal(np.load(tmp_path / "flows" / "B.npy"), 2 * A)
    assert "no cluster is running" in cli("submit", flow(SCALE % "B.npy"), "--detach", exit=3).stderr


@pytest.mark.parametrize("output", ["f.csv", "f.npy", "{file: f.csv, keep: factors}"])
def test_a_record_for_a_file_is_refused_before_anything_is_overwritten(cluster, flow, output):
    cluster.upload("K", np.eye(4) + 1)
    path = flow(f"arrays: {{A: {{use: K}}}}\nsteps: ['F = lu(A, overwrite=true)']\noutputs: {{F: {output}}}")
    for options in [[], ["--dry-run"]]:
        assert "such as F.LU" in cluster.cli("submit", path, *options, exit=2).stderr
    np.testing.assert_array_equal(cluster.download("K"), np.eye(4) + 1)


@pytest.mark.parametrize("source", ["{use: K}", "{use: K, consume: true}"])
def test_bad_input_is_exit_1_once_a_kept_array_is_lost(cluster, new_cluster, flow, source):
    path = flow(f"arrays: {{A: {source}}}\nsteps: ['scal(A[0,0], alpha=2)', r = norm(A), x = 1 / (r - 8)]")
    cluster.upload("K", np.ones((4, 4)))
    cluster.cli("submit", path, exit=2)
    assert cluster.download("K").sum() == 16

    cluster = new_cluster("--no-journal", "--memory", "64M")
    cluster.upload("K", np.ones((4, 4)))
    error = cluster.cli.json("submit", path, exit=1)["error"]
    assert error["reason"] == "failed"
    assert "division by zero" in error["message"]
    assert "already changed 'K'" in error["message"]


def test_bad_input_is_exit_2_while_kept_arrays_are_intact(cluster, tmp_path):
    a = np.diag([1, np.nan, 1])
    cluster.upload("K", a)
    np.savetxt(tmp_path / "K.csv", a, delimiter=",")
    for operand in ["@K", "K.csv"]:
        assert "NaN" in cluster.cli("lu", operand, "--overwrite", "-o", "@F", exit=2).stderr
    np.testing.assert_array_equal(cluster.download("K"), a)


def test_a_detached_job_keeps_its_uploads_after_the_command_has_gone(cluster, flow, spinning):
    # It writes what the spinning job reads, so it waits behind that.
    text = (
        "arrays: {A: {file: A.csv}, S: {use: spun}}\n"
        "steps: ['fill(S, zeros)', B = copy(A)]\noutputs: {B: {keep: late}}"
    )
    job = cluster.cli.json("submit", flow(text), "--detach")["job"]
    assert cluster.cli.json("jobs", job)["state"] == "queued"
    assert not [array for array in cluster.cli.json("ls")["arrays"] if array["name"].startswith("tmp-")]
    cluster.cli("cancel", spinning)
    assert cluster.cli.json("wait", job)["state"] == "succeeded"
    np.testing.assert_array_equal(cluster.download("late"), A)


def test_a_detached_job_can_only_write_what_agents_can(cluster, flow, tmp_path):
    assert "{keep: NAME}" in cluster.cli("submit", flow(SCALE % "B.csv"), "--detach", exit=2).stderr
    cluster.cli("wait", cluster.cli("submit", flow(SCALE % "B.npy"), "--detach").stdout.strip())
    np.testing.assert_array_equal(np.load(tmp_path / "flows" / "B.npy"), 2 * A)


def test_a_running_job_shows_its_scalars_and_can_be_steered(cluster, spinning):
    wait_until(lambda: cluster.cli.json("jobs", spinning)["scalars"].get("size") == 4)
    assert "size = 4" in cluster.cli("jobs", spinning).stdout
    listed = cluster.cli.json("jobs", "--active")["jobs"]
    assert [(job["job"], job["state"], job["priority"]) for job in listed] == [(spinning, "running", -3)]
    assert "stop" in cluster.cli("steer", spinning, "stpo=5", exit=2).stderr
    assert cluster.cli.json("steer", spinning, "stop=5")["iteration"] > 0
    assert cluster.cli.json("wait", spinning)["state"] == "succeeded"
    assert "had already succeeded" in cluster.cli("cancel", spinning).stdout


def test_wait_exits_as_the_job_did(cluster, spinning):
    waiting = cluster.cli.start("wait", spinning)
    assert cluster.cli.json("cancel", spinning)["state"] == "cancelled"
    assert waiting.wait(15) == 1 and "cancelled" in waiting.stderr.read()
    assert "999999" in cluster.cli("wait", 999999, exit=2).stderr


def test_interrupting_wait_leaves_the_job_running(cluster, spinning):
    waiting = cluster.cli.start("wait", spinning)
    with open(f"/proc/{waiting.pid}/status") as status:
        wait_until(lambda: status.seek(0) == 0 and "Threads:\t1\n" not in status.read())
    waiting.send_signal(signal.SIGINT)
    assert waiting.wait(15) == 1
    assert cluster.cli.json("jobs", spinning)["state"] in ("queued", "running")


def test_a_dry_run_counts_what_the_job_then_does(cli, cluster, flow, tmp_path):
    path = flow(CHOLESKY.read_text())
    sizes = ["--set", "n=64", "--set", "b=16"]
    alone, shared = (cli.json("submit", path, *sizes, "--dry-run", "--agents", n) for n in (1, 2))
    assert not list(tmp_path.glob("**/*.npy"))
    assert alone["moved_bytes"] == 0 < shared["moved_bytes"] and alone["array_bytes"] == [10 * 16 * 16 * 8]
    del shared["prediction"]
    assert cluster.cli.json("submit", path, *sizes, "--dry-run") == shared | {"pages": False}
    job = cluster.cli.json("submit", path, *sizes)
    assert (job["tasks"], job["flops"]) == (shared["tasks"], pytest.approx(shared["flops"]))


def test_a_dry_run_takes_shapes_from_any_file_and_from_kept_arrays(cli, cluster, flow):
    text = cli("submit", flow(SCALE % "B.csv"), "--dry-run").stdout
    assert all(word in text for word in ("tasks", "flops", "memory per agent", "bytes to be moved"))
    cluster.upload("sized", np.ones((8, 8)), tile=2)
    path = flow("arrays: {A: {use: sized}}\nsteps: [B = copy(A)]\noutputs: {B: B.csv}")
    assert cluster.cli.json("submit", path, "--dry-run", "--agents", 3)["tasks"] == 16
    cli("submit", path, "--dry-run", exit=3)


def test_a_bad_workflow_is_exit_2_with_its_line(cli, flow):
    path = flow("arrays: {A: {rows: 4, cols: 4}}\nsteps:\n  - potfr(A[0,0])\n")
    for command in (["submit", path, "--dry-run"], ["graph", path], ["submit", path]):
        message = cli.json(*command, exit=2)["error"]["message"]
        assert "flows/flow.yaml:3" in message and "potrf" in message


def test_graph_writes_dot(cli, tmp_path):
    arguments = ["graph", CHOLESKY, "--set", "n=48", "--set", "b=16", "--agents", 2]
    cli(*arguments, "-o", "graph.dot")
    dot = (tmp_path / "graph.dot").read_text()
    assert dot.startswith("digraph") and dot.count("potrf") == 3 and cli(*arguments).stdout == dot


def test_kernels_are_the_same_with_and_without_a_cluster(cli, cluster):
    listed = cli.json("kernels")
    assert listed == cluster.cli.json("kernels")
    assert "gemm" in [kernel["name"] for kernel in listed["kernels"]]
    assert "solve(A: " in cli("kernels", "solve").stdout
    assert "did you mean 'cholesky'" in cli("kernels", "cholesk", exit=2).stderr
