"""One chosen fault at a time, through the API. test_faults.py has random ones."""

import shutil
import signal

import grpc
import numpy as np
import pytest

import held_job
from harness import error_of, make_workflow, wait_until
from harness.workflows import Result
from recovery_steps import (
    SMALL,
    DoublingStream,
    await_recovery,
    checkpoint,
    describe,
    finish,
    kill_agent,
    kill_daemon,
    look,
)
from tileyard.v1 import tileyard_pb2 as api
from tileyard.v1.array_pb2 import Array
from tileyard.v1.cluster_pb2 import Cluster
from tileyard.v1.error_pb2 import Error
from tileyard.v1.job_pb2 import Job

MATRIX = np.random.default_rng(7).standard_normal((40, 40))
ONES = dict(rows=8, cols=8, fill="ones", tile=2)


def array(cluster, name):
    return cluster.stub.GetArray(api.GetArrayRequest(name=name))


def start_counting(cluster, name, **more):
    """A job that adds 1 to each element of a kept array, again and again, until stop_counting."""
    add = {"for": "i in 0..4", "do": [{"for": "j in 0..4", "do": ["axpy(U[i,j], A[i,j])"]}]}
    loop = {"repeat": 10**12, "do": [add, "size = norm(A)"], "until": "size > limit"}
    workflow = make_workflow([loop], params=dict(limit=1e30), A=dict(use=name), U=ONES, **more)
    job = cluster.submit(workflow, wait=False, request_id=f"count-{name}")
    wait_until(lambda: look(cluster, job).scalars["size"].real > 80)
    return job


def stop_counting(cluster, job):
    """Returns how often it has added."""
    iteration = cluster.stub.SteerJob(api.SteerJobRequest(id=job.id, params={"limit": "0"})).iteration
    finish(cluster, job)
    return iteration


def test_uploads_files_and_results_outlive_one_agent_after_another(new_cluster, tmp_path):
    cluster = new_cluster("--agents", 3, "--data-root", tmp_path, *SMALL)
    np.save(tmp_path / "f.npy", MATRIX)
    cluster.upload("up", MATRIX, tile=8)
    file = dict(file=tmp_path / "f.npy", tile=8)
    cluster.run("P = matmul(A, F)", {"P": dict(keep="product")}, A=dict(use="up"), F=file)
    cluster.run("scal(A[0,0], alpha=3)", A=dict(use="up"))
    cluster.run("F = lu(P)", {"F": dict(keep="factors")}, P=dict(use="product"))
    names = ["up", "product", *(f"factors.{field}" for field in array(cluster, "factors").record.arrays)]
    before = [cluster.download(name) for name in names]
    np.testing.assert_allclose(before[1], MATRIX @ MATRIX, atol=1e-12)

    for agents in (2, 1):
        now = kill_agent(cluster, 0)
        assert (now.state, len(now.agents)) == (Cluster.READY, agents)
        assert any("was lost" in warning for warning in now.warnings)
        for name, expected in zip(names, before, strict=True):
            np.testing.assert_array_equal(cluster.download(name), expected)
        assert checkpoint(cluster).arrays == 3
        (tmp_path / "f.npy").unlink(missing_ok=True)
        wait_until(lambda: not any((cluster.directory / "spool").iterdir()))
    assert checkpoint(cluster).written_bytes == 0


def test_what_cannot_be_rebuilt_is_named_and_the_rest_goes_on(new_cluster, tmp_path):
    cluster = new_cluster("--agents", 2, "--data-root", tmp_path, "--spool-budget", 0, *SMALL)
    np.save(tmp_path / "f.npy", MATRIX)
    cluster.upload("saved", MATRIX)
    checkpoint(cluster)
    cluster.upload("unsaved", MATRIX)
    cluster.run("P = matmul(A, A)", {"P": dict(keep="derived")}, A=dict(use="unsaved"))
    cluster.run([], {"F": dict(keep="read")}, F=dict(file=tmp_path / "f.npy"))
    cluster.run([], {"G": dict(keep="generated")}, G=ONES)
    np.save(tmp_path / "f.npy", MATRIX[:20])

    assert any("derived, read, unsaved" in warning for warning in kill_agent(cluster).warnings)
    for name, cause in [("unsaved", "--spool-budget"), ("derived", "--spool-budget"), ("read", "f.npy")]:
        lost = array(cluster, name)
        assert (lost.state, lost.error.reason) == (Array.FAILED, Error.DATA_LOST)
        assert f"'{name}' was lost with agent 1 on " in lost.error.message and cause in lost.error.message
    assert cluster.fail("n = norm(A)", A=dict(use="unsaved")).reason == Error.DATA_LOST
    np.testing.assert_array_equal(cluster.download("saved"), MATRIX)
    assert cluster.download("generated").sum() == 64


def test_a_job_goes_on_from_its_snapshot_and_is_repeated_with_its_steering(new_cluster):
    cluster = new_cluster("--agents", 3, *SMALL)
    cluster.upload("a", np.zeros((8, 8)), tile=2)
    job = start_counting(cluster, "a")
    reader = cluster.submit(make_workflow([], ["A"], A=dict(use="a")), wait=False)
    checkpoint(cluster)
    assert checkpoint(cluster).jobs == 1
    kill_agent(cluster)
    count = stop_counting(cluster, job)
    assert look(cluster, job).restarts == 1
    np.testing.assert_array_equal(Result(finish(cluster, reader))["A"], np.full((8, 8), count))
    kill_agent(cluster)
    np.testing.assert_array_equal(cluster.download("a"), np.full((8, 8), count))


def test_streams_of_tasks_and_downloads_ride_through_a_loss(new_cluster):
    cluster = new_cluster("--agents", 3, *SMALL)
    large = np.arange(3e6).reshape(-1, 1000)
    cluster.upload("large", large, tile=250)
    cluster.upload("a", np.ones((4, 1)), tile=1)
    download = cluster.stub.DownloadArray(api.DownloadArrayRequest(name="large"))
    first = next(download)
    stream = DoublingStream(cluster, "a")
    stream.double(0)
    stream.double(1)
    wait_until(lambda: look(cluster, stream).tasks == 2)
    assert checkpoint(cluster).jobs == 1
    stream.double(1)
    wait_until(lambda: look(cluster, stream).tasks == 3)
    kill_agent(cluster)
    stream.double(3)
    stream.close()
    assert list(stream.replies)[-1].state == Job.SUCCEEDED
    assert b"".join(reply.block.data for reply in [first, *download]) == large.tobytes()
    assert cluster.download("a").ravel().tolist() == [2, 4, 1, 2]
    kill_agent(cluster)
    assert cluster.download("a").ravel().tolist() == [2, 4, 1, 2]


def test_agents_keep_computing_while_the_daemon_is_restarted(new_cluster):
    cluster = new_cluster("--agents", 2, *SMALL)
    lease = cluster.stub.CreateLease(api.CreateLeaseRequest()).id
    cluster.upload("a", np.zeros((8, 8)), tile=2)
    cluster.upload("b", np.ones((4, 1)), tile=1)
    done = cluster.run([], ["A"], A=MATRIX).job
    job = start_counting(cluster, "a")
    reader = cluster.submit(make_workflow([], ["A"], A=dict(use="a")), wait=False)
    stream = DoublingStream(cluster, "b")
    wait_until(lambda: look(cluster, stream).state == Job.RUNNING)
    before = describe(cluster)

    after = kill_daemon(cluster)
    stream.close()
    assert (after.id, after.recoveries) == (before.id, 0)
    assert look(cluster, done) == done
    assert cluster.submit(make_workflow([]), wait=False, request_id="count-a").id == job.id
    cluster.stub.RenewLease(api.RenewLeaseRequest(id=lease))
    assert cluster.stub.WaitJob(api.WaitJobRequest(id=stream.id)).error.reason == Error.DATA_LOST
    count = stop_counting(cluster, job)
    assert look(cluster, job).restarts == 0
    np.testing.assert_array_equal(Result(finish(cluster, reader))["A"], np.full((8, 8), count))
    kill_agent(cluster)
    np.testing.assert_array_equal(cluster.download("a"), np.full((8, 8), count))


def test_survivors_with_too_little_memory_and_disk_keep_the_work_for_a_resume(new_cluster):
    cluster = new_cluster("--agents", 2, "--disk", 0, *SMALL)
    cluster.upload("a", np.zeros((8, 8)), tile=2)
    job = start_counting(cluster, "a", Ballast=dict(rows=3000, cols=3000, tile=250))
    cluster.signal(signal.SIGKILL, cluster.pids()[-1:])
    error = cluster.stub.WaitJob(api.WaitJobRequest(id=job.id)).error
    assert error.reason == Error.OUT_OF_MEMORY
    assert all(words in error.message for words in ("needs 69.", "of its 64", "--resume")), error.message
    assert describe(cluster).state == Cluster.FAILED
    cluster.down()
    cluster.resume("--agents", 3, *SMALL)
    count = stop_counting(cluster, job)
    np.testing.assert_array_equal(cluster.download("a"), np.full((8, 8), count))


def test_a_frozen_agent_that_wakes_changes_nothing(new_cluster):
    cluster = new_cluster("--agents", 2, "--patience", 3, *SMALL)
    cluster.upload("a", np.zeros((8, 8)), tile=2)
    job = start_counting(cluster, "a")
    frozen = cluster.pids()[1]
    cluster.signal(signal.SIGSTOP, [frozen])
    assert any("silent" in warning for warning in await_recovery(cluster, 1).warnings)
    cluster.signal(signal.SIGCONT, [frozen])
    wait_until(lambda: frozen not in cluster.processes())
    count = stop_counting(cluster, job)
    np.testing.assert_array_equal(cluster.download("a"), np.full((8, 8), count))


def test_a_kernel_that_crashes_is_tried_twice_and_then_named(new_cluster, build_plugin):
    cluster = new_cluster("--agents", 2, "--plugin", build_plugin("tests/system/plugins/crash.cc"), *SMALL)
    cluster.upload("a", MATRIX, tile=8)
    error = cluster.fail("crash(A[0,1])", A=dict(use="a"))
    assert (error.reason, error.task) == (Error.FAILED, "crash") and "signal 11" in error.message
    wait_until(lambda: len(describe(cluster).agents) == 2)
    np.testing.assert_array_equal(cluster.download("a"), MATRIX)
    assert (cluster.directory / "daemon.log").read_text().count("crashed with") == 2


def test_a_recovery_uses_the_plugin_that_the_cluster_began_with(new_cluster, build_plugin, tmp_path):
    plugin = tmp_path / "mine.so"
    shutil.copy(build_plugin(held_job.PLUGIN, "held.cc"), plugin)
    cluster = new_cluster("--agents", 3, "--plugin", plugin, *SMALL)
    cluster.upload("a", np.zeros((1, 1)))
    for count, replacement in enumerate([build_plugin("examples/c_kernel/clip.c"), None], 1):
        cluster.run("count(A[0,0])", A=dict(use="a"))
        plugin.unlink()
        if replacement:
            shutil.copy(replacement, plugin)
        assert len(kill_agent(cluster).agents) == 3 - count
        assert cluster.download("a").item() == count


def test_a_job_that_has_read_too_much_gets_no_snapshot_and_fails_no_checkpoint(new_cluster, build_plugin):
    source = """#include <tileyard/routine.h>
        void read_all(tileyard::Flow& flow, const tileyard::Array& a, tileyard::Index times) {
          std::vector<double> values(a.rows());
          for (tileyard::Index k = 0; k < times; ++k) flow.read(a, 0, 0, std::span(values));
        }
        TILEYARD_ROUTINE(read_all);"""
    cluster = new_cluster("--agents", 2, "--plugin", build_plugin(source), *SMALL)
    endless = {"repeat": 10**9, "do": ["s = sum(A)"], "until": "s < 0"}
    mebibyte = dict(rows=2**17, cols=1, tile=2**17, tile_width=1, fill="ones")
    for times, snapshots in (2, 1), (257, 0):
        job = cluster.submit(make_workflow([f"read_all(A, {times})", endless], A=mebibyte), wait=False)
        wait_until(lambda job=job: "s" in look(cluster, job).scalars, timeout=120)
        assert checkpoint(cluster).jobs == snapshots
        assert look(cluster, job).state == Job.RUNNING
        cluster.cli("cancel", job.id)
        assert cluster.stub.WaitJob(api.WaitJobRequest(id=job.id)).state == Job.CANCELLED


def test_a_checkpoint_goes_ahead_of_a_job_that_is_in_a_long_task(new_cluster, build_plugin, tmp_path):
    gate = tmp_path / "gate"
    source = f"""#include <tileyard/kernel.h>
        #include <unistd.h>
        #include <fstream>
        void count(tileyard::Tile<double> a) {{
          if (++a(0, 0) == 1) std::ofstream("{gate}").close();
          while (access("{gate}", F_OK) == 0) usleep(1000);
        }}
        TILEYARD_KERNEL(count);"""
    cluster = new_cluster("--plugin", build_plugin(source), "--patience", 2, "--memory", "64M", "--cores", 2)
    cluster.upload("a", MATRIX)
    steps = [{"repeat": 3, "do": ["count(A[0,0])", "s = sum(A)"], "until": "s > 2"}]
    job = cluster.submit(make_workflow(steps, A=dict(rows=1, cols=1)), wait=False)
    wait_until(gate.exists)
    complete = cluster.stub.CreateCheckpoint.future(api.CreateCheckpointRequest())
    partial = wait_until(lambda: (now := describe(cluster)).checkpoint.id and now)
    assert partial.checkpoint.written_bytes > MATRIX.nbytes and partial.checkpoint.jobs == 0
    assert any(f"without job {job.id}" in warning for warning in partial.warnings)
    cluster.run("scal(A[0,0], alpha=2)", A=dict(use="a"))
    assert not complete.done()
    gate.unlink()
    assert complete.result().id == partial.checkpoint.id + 1
    assert finish(cluster, job).scalars["s"].real == 3
    assert not any("without job" in warning for warning in describe(cluster).warnings)


def test_idle_arrays_make_way_for_a_job_that_outgrows_its_survey_and_then_it_pages(new_cluster):
    cluster = new_cluster("--agents", 2, "--memory", "16M", "--disk", "128M", "--cores", 1)
    idle = np.arange(1600.0**2).reshape(1600, 1600)
    cluster.upload("idle", idle, tile=200)
    late = {"if": "k == 4", "do": ["s = sum(matmul(X, X, trans_b=t))"]}
    steps = ["k = 0", "s = 0.0", {"repeat": 5, "do": ["k = k + 1", late], "until": "s + sum(X) > 1e6"}]
    assert cluster.run(steps, X=dict(rows=1600, cols=1, fill="ones", tile=200))["s"] == 1600**2
    paged = cluster.run(steps, X=dict(rows=3000, cols=1, fill="ones", tile=200))
    assert paged["s"] == 3000**2 and paged.job.paging.written_bytes > 0
    error = cluster.fail(steps, X=dict(rows=8000, cols=1, fill="ones", tile=200))
    assert error.reason == Error.OUT_OF_MEMORY
    np.testing.assert_array_equal(cluster.download("idle"), idle)


def test_jobs_are_repeated_although_their_inputs_never_fit_together(new_cluster):
    cluster = new_cluster("--agents", 2, "--memory", "16M", "--cores", 1)
    small = dict(rows=1200, fill="ones", tile=200)
    for k, name in enumerate("abc", 1):
        cluster.upload(name, np.full((1200, 1200), float(k)), tile=200)
        cluster.run("Y = matmul(A, X)", {"Y": dict(keep=f"first-{name}")}, A=dict(use=name), X=small)
    for name in "abc":
        cluster.run("Y = matmul(A, X)", {"Y": dict(keep=f"second-{name}")}, A=dict(use=name), X=small)
    cluster.stub.DeleteArray(api.DeleteArrayRequest(name="c"))
    assert kill_agent(cluster).state == Cluster.READY
    for k, name in enumerate("abc", 1):
        assert set(cluster.download(f"first-{name}")) == set(cluster.download(f"second-{name}")) == {1200 * k}


@pytest.mark.parametrize("options", [(), ("--no-journal",)], ids=["journal", "none"])
def test_idle_arrays_make_way_and_come_back(new_cluster, options):
    cluster = new_cluster("--agents", 2, "--memory", "16M", "--cores", 1, *options)
    matrices = {name: np.full((1200, 1200), float(k)) for k, name in enumerate("abc", 1)}
    for name, matrix in matrices.items():
        cluster.upload(name, matrix, tile=200)
    wait_until(lambda: any(array(cluster, name).spilled for name in "abc"))
    assert cluster.run("n = norm(A)", A=dict(use="a"))["n"] == pytest.approx(1200)
    cluster.run("scal(A[0,0], alpha=5)", A=dict(use="b"))
    matrices["b"][:200, :200] *= 5

    together = make_workflow([], **{name.upper(): dict(use=name) for name in "abc"})
    error = cluster.submit(together, no_paging=True).error
    assert error.reason == Error.OUT_OF_MEMORY and "of its 16" in error.message
    for name in "cab":
        np.testing.assert_array_equal(cluster.download(name), matrices[name])

    # One agent has room for one of them at a time.
    cluster.stub.DrainAgent(api.DrainAgentRequest(id=0))
    for name, matrix in matrices.items():
        np.testing.assert_array_equal(cluster.download(name), matrix)
        cluster.stub.DeleteArray(api.DeleteArrayRequest(name=name))
    wait_until(lambda: not list(cluster.directory.rglob("*.tiles")))
    with pytest.raises(grpc.RpcError) as caught:
        cluster.stub.DrainAgent(api.DrainAgentRequest(id=0))
    assert error_of(caught.value).reason == Error.WRONG_STATE
