"""A job that fails costs no array: its inputs are as they were, and an unwritten result stays."""

import resource
import signal

import numpy as np
import pytest

import tileyard as ty
from harness import make_workflow, wait_until
from recovery_steps import SMALL, await_more_rounds, checkpoint, describe, kill_agent, kill_daemon, look
from tileyard.v1 import tileyard_pb2 as api
from tileyard.v1.error_pb2 import Error
from tileyard.v1.job_pb2 import Job

MATRIX = np.random.default_rng(11).standard_normal((40, 40))
INDEFINITE = MATRIX @ MATRIX.T + np.diag([40] * 39 + [-1e3])
SPD = MATRIX @ MATRIX.T + 40 * np.eye(40)


def start_counting(cluster, **source):
    loop = {
        "repeat": 10**12,
        "do": ["scal(A[0,0], alpha=-1.5)", "rounds = rounds + 1", "s = sum(A)"],
        "until": "rounds < 0",
    }
    job = cluster.submit(make_workflow(["rounds = 0", loop], A=source), wait=False)
    await_more_rounds(cluster, job)
    return job


@pytest.mark.parametrize("origin", ["upload", "checkpoint", "file", "jobs"])
@pytest.mark.parametrize("consume", [False, True])
def test_a_failed_factorisation_gives_back_the_array_that_it_overwrote(cluster, tmp_path, origin, consume):
    name = f"given-back-{origin}-{consume}"
    np.save(tmp_path / "a.npy", INDEFINITE)
    if origin == "file":
        cluster.cli("put", "a.npy", name, "--tile", 8, "--structure", "symmetric")
    else:
        cluster.upload(name, INDEFINITE / (4 if origin == "jobs" else 1), tile=8, structure="symmetric")
    if origin == "checkpoint":
        checkpoint(cluster)
    if origin == "jobs":
        doubling = [{"for": "j in 0..5", "do": [{"for": "i in j..5", "do": ["scal(A[i,j], alpha=2)"]}]}]
        cluster.run("B = A * 2", dict(B=dict(keep=name)), A=dict(use=name))
        cluster.run(doubling, A=dict(use=name))
    before = cluster.download(name)
    recoveries = describe(cluster).recoveries
    for _ in range(2):
        source = dict(use=name, consume=consume)
        error = cluster.fail("L = cholesky(A, overwrite=true)", dict(L=dict(keep="never")), A=source)
        assert error.reason == Error.NOT_POSITIVE_DEFINITE
    np.testing.assert_array_equal(cluster.download(name), before)
    np.testing.assert_allclose(before, INDEFINITE)
    assert describe(cluster).recoveries == recoveries, "no other job was disturbed"
    cluster.cli("rm", name)


@pytest.mark.parametrize("then", [None, kill_agent, kill_daemon], ids=["nothing", "agent", "daemon"])
def test_a_cancelled_job_gives_back_its_array_although_a_snapshot_has_it_changed(new_cluster, then):
    cluster = new_cluster("--agents", 2, *SMALL)
    cluster.upload("a", MATRIX, tile=8)
    cluster.upload("other", MATRIX, tile=8)
    job, bystander = start_counting(cluster, use="a"), start_counting(cluster, use="other")
    assert checkpoint(cluster).jobs == 2
    cluster.cli("cancel", job.id)
    if then:
        then(cluster)
    np.testing.assert_array_equal(cluster.download("a"), MATRIX)
    assert look(cluster, bystander).restarts == (then is kill_agent)


def test_an_array_that_has_no_copy_is_named_as_half_written(new_cluster):
    cluster = new_cluster("--spool-budget", 0, *SMALL)
    cluster.upload("a", MATRIX, tile=8)
    cluster.cli("cancel", start_counting(cluster, use="a").id)
    assert "half written" in cluster.fail("s = sum(A)", A=dict(use="a")).message


@pytest.mark.parametrize("daemon", ["stays", "is killed"])
def test_a_name_that_was_used_and_deleted_meanwhile_stays_deleted(new_cluster, daemon):
    cluster = new_cluster(*SMALL)
    cluster.upload("a", MATRIX)
    job = start_counting(cluster, use="a", consume=True)
    if daemon == "is killed":
        kill_daemon(cluster)
    cluster.upload("a", SPD)
    cluster.cli("rm", "a")
    cluster.cli("cancel", job.id)
    assert cluster.cli.json("ls")["arrays"] == []


def test_a_result_that_the_agents_cannot_write_does_not_cost_one_for_the_client(small_disk, new_cluster):
    cluster = new_cluster("--data-root", small_disk, *SMALL)
    (cluster.cli.cwd / "flow.yaml").write_text(
        "arrays: {A: {rows: 1500, cols: 1500, fill: ones}}\nsteps: ['X = A * 2', 'Y = sum(A, axis=0)']\n"
        f"outputs: {{X: {small_disk}/x.npy, Y: y.csv}}"
    )
    failed = cluster.cli.json("submit", "flow.yaml", exit=1)
    for key, value in dict(X=2, Y=1500).items():
        name = f"job{failed['job']}-{key}"
        assert f"{key} as @{name}" in failed["error"]["message"] and (cluster.download(name) == value).all()


def test_python_has_its_array_after_a_failed_workflow_has_changed_it(yard):
    a = yard.asarray(INDEFINITE, tile=8)
    with pytest.raises(ty.NotPositiveDefiniteError), yard.stream(a) as flow:
        flow.scal(a.tiles[4, 4], alpha=-1)
        flow.potrf(a.tiles[4, 4])
    np.testing.assert_array_equal(a.to_numpy(), INDEFINITE)


def test_a_result_that_the_command_cannot_write_stays_in_the_cluster(new_cluster):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    cluster = new_cluster("--agents", 2, *SMALL)
    cluster.upload("S", SPD)
    failed = cluster.cli.json(
        "cholesky", "@S", "--overwrite", "-o", "L.csv", exit=1, preexec_fn=limit_file_size
    )
    (kept,) = cluster.cli.json("ls")["arrays"]
    assert f"@{kept['name']}" in failed["error"]["message"] and kept["name"] == f"job{failed['job']}-L"
    np.testing.assert_allclose(cluster.download(kept["name"]), np.linalg.cholesky(SPD), atol=1e-12)


def test_a_result_that_the_agents_cannot_write_stays_in_the_cluster(small_disk, new_cluster):
    cluster = new_cluster("--agents", 3, "--data-root", small_disk, *SMALL)
    outputs = dict(B=dict(file=str(small_disk / "b.npy")), C=dict(keep="C"))
    steps = ["B = A * 3", "C = sum(A, axis=0)"]
    job = cluster.submit(make_workflow(steps, outputs, A=dict(rows=1500, cols=1500, fill="ones", tile=256)))
    name = f"job{job.id}-B"
    assert job.state == Job.FAILED and job.kept["B"].name == name
    assert "No space" in job.error.message and f"B as @{name}" in job.error.message
    wait_until(lambda: not list(small_disk.iterdir()))
    for _ in range(2):
        assert (cluster.download(name) == 3).all() and (cluster.download("C") == 1500).all()
        kill_agent(cluster)

    # Here the array has a name already.
    assert "keeps" not in cluster.cli("get", name, small_disk / "b.npy", exit=1).stderr
    assert len(cluster.stub.ListArrays(api.ListArraysRequest()).arrays) == 2


@pytest.mark.parametrize("made_by", ["uploads", "jobs"])
def test_a_recovery_leaves_on_disk_what_the_survivors_have_no_room_for(new_cluster, made_by):
    cluster = new_cluster("--agents", 2, "--memory", "16M", "--cores", 1)
    ones = dict(rows=750, cols=750, fill="ones", tile=125)
    for k in range(6):
        if made_by == "uploads":
            cluster.upload(f"a{k}", np.full((750, 750), float(k)), tile=125)
        else:
            cluster.run(f"B = A * {k}", dict(B=dict(keep=f"a{k}")), A=ones)
    for k in (1, 2, 3):  # so that many intermediate results are needed at once
        cluster.run("C = A + B", dict(C=dict(keep="a0")), A=dict(use="a0"), B=dict(use=f"a{k}"))
    cluster.cli("rm", "a1", "a2")
    assert kill_agent(cluster).state == describe(cluster).READY
    cluster.cli("rm", "a3")
    assert [set(cluster.download(f"a{k}").flat) for k in (0, 4, 5)] == [{6}, {4}, {5}]
