"""A snapshot is a cache: it is used only by the code that took it, and otherwise its job starts again."""

import contextlib
import shutil
from pathlib import Path

import numpy as np
import pytest

from harness import Cluster, Result, make_workflow, wait_until
from recovery_steps import SMALL, describe, finish, look
from tileyard.v1 import tileyard_pb2 as api
from tileyard.v1.cluster_pb2 import Cluster as Description
from tileyard.v1.error_pb2 import Error

TIMES = 3000
INSIDE_CHOLESKY = Path(__file__).parent / "formats/inside-cholesky"
ORDER = 120
SPD = np.minimum.outer(np.arange(1.0, ORDER + 1), np.arange(1.0, ORDER + 1)) + np.eye(ORDER)


@pytest.fixture(scope="module")
def builds(build_plugin):
    """Two builds of one plugin, which add 1 and 10."""
    return [build_plugin("tests/system/plugins/adding.cc", extra_flags=[f"-DFACTOR={k}"]) for k in (1, 10)]


@pytest.fixture
def plugin(builds, tmp_path):
    return Path(shutil.copy(builds[0], tmp_path / "adding.so"))


def rebuild(plugin, builds):
    plugin.unlink()
    shutil.copy(builds[1], plugin)


def start_adding(cluster):
    """A job that has begun to add to the kept array `a`, and crawls on until `resumed`."""
    (cluster.directory.parent / "hold").touch()
    cluster.upload("a", np.zeros((1, 1)))
    job = cluster.submit(make_workflow(f"add_often(A, {TIMES})", A=dict(use="a")), wait=False)
    wait_until(lambda: look(cluster, job).scalars["sum"].real > 1)
    return job


def resumed(cluster, *options, **env):
    (cluster.directory.parent / "hold").unlink(missing_ok=True)
    said = cluster.cli("up", "--resume", cluster.directory, *SMALL, *options, env=env).stderr
    cluster.connect()
    return said


def test_agents_that_pass_different_scalars_fail_the_job(new_cluster, plugin):
    cluster = new_cluster("--agents", 2, "--plugin", plugin, *SMALL)
    error = cluster.fail("add_own_pid(A)", A=dict(rows=1, cols=1))
    assert error.reason == Error.DIVERGED and "same arguments" in error.message


@pytest.mark.parametrize("step", [1, 2])
def test_a_job_whose_calls_have_changed_starts_again_from_its_inputs(new_cluster, plugin, step):
    cluster = new_cluster("--agents", 2, "--plugin", plugin, *SMALL)
    job = start_adding(cluster)
    cluster.down()
    resumed(cluster, "--agents", 3, STEP=step)
    result = Result(finish(cluster, job))
    assert cluster.download("a").item() == result["sum"] == step * TIMES
    assert ("started again" in result.scalars.get("warning", "")) == (step != 1)
    assert any("starts again" in warning for warning in describe(cluster).warnings) == (step != 1)


def test_without_its_input_that_job_alone_fails_and_its_snapshot_stays(new_cluster, plugin):
    cluster = new_cluster("--agents", 2, "--plugin", plugin, "--spool-budget", 0, *SMALL)
    cluster.upload("other", np.ones(3))
    job = start_adding(cluster)
    cluster.down()
    resumed(cluster, STEP=2)
    error = cluster.stub.WaitJob(api.WaitJobRequest(id=job.id)).error
    assert error.reason == Error.DATA_LOST and "'a'" in error.message
    assert describe(cluster).state == Description.READY and cluster.download("other").sum() == 3
    cluster.down()
    assert Path(error.message.split("its snapshot stays, in ")[1].split()[0]).exists()


@pytest.mark.parametrize("file", ["rebuilt", "deleted"])
def test_a_resumed_job_goes_on_with_the_build_that_began_it(new_cluster, plugin, builds, file):
    cluster = new_cluster("--agents", 2, "--plugin", plugin, *SMALL)
    job = start_adding(cluster)
    cluster.down()
    rebuild(plugin, builds) if file == "rebuilt" else plugin.unlink()
    assert ("adding.so has been rebuilt" in resumed(cluster)) == (file == "rebuilt")
    assert "warning" not in finish(cluster, job).scalars
    assert cluster.download("a").item() == TIMES
    assert len(cluster.cli.json("join")["agents"]) == 2


def test_after_a_restart_the_new_build_does_all_of_a_job_and_none_of_an_older_one(
    new_cluster, plugin, builds
):
    cluster = new_cluster("--agents", 2, "--plugin", plugin, *SMALL)
    cluster.run("add_often(A, 7)", dict(A=dict(keep="older")), A=dict(rows=1, cols=1))
    job = start_adding(cluster)
    rebuild(plugin, builds)
    assert cluster.cli.json("restart")["paused_jobs"] == [job.id]
    cluster.connect()
    (cluster.directory.parent / "hold").unlink()
    cluster.cli("resume")
    assert "another build of the plugin adding.so" in cluster.cli("wait", job.id).stderr
    assert (cluster.download("a").item(), cluster.download("older").item()) == (10 * TIMES, 7)


def test_a_job_is_repeated_only_by_the_build_that_ran_it(new_cluster, plugin, builds):
    cluster = new_cluster("--plugin", plugin, *SMALL)
    cluster.run("add_often(A, 7)", dict(A=dict(keep="a")), A=dict(rows=1, cols=1))
    cluster.kill()
    rebuild(plugin, builds)
    cluster.cli("up", "--plugin", plugin, *SMALL)
    refusal = cluster.cli("norm", "@a", exit=1).stderr
    assert "adding.so" in refusal and "--resume" in refusal
    cluster.cli("down")
    resumed(cluster, "--plugin", plugin)
    assert cluster.download("a").item() == 7


def stop_inside_cholesky(cluster):
    """Leaves the job `inside` with a snapshot. It factors one matrix again and again, in 300,000 tasks."""
    cluster.upload("spd", SPD, tile=1, structure="lower")
    loop = {
        "repeat": 10**9,
        "do": ["L = cholesky(A)", "rounds = rounds + 1", "s = element(L, 0)"],
        "until": "stop",
    }
    workflow = make_workflow(
        ["rounds = 0", "L = A", loop], dict(L=dict(keep="L")), dict(stop=0), A=dict(use="spd")
    )
    job = cluster.submit(workflow, wait=False, request_id="inside")
    wait_until(lambda: look(cluster, job).tasks > 0)
    cluster.cli("down", "--checkpoint")


def finish_cholesky(cluster):
    job = cluster.submit(make_workflow([]), wait=False, request_id="inside")
    wait_until(
        lambda: look(cluster, job).scalars["rounds"].integer > 0 and look(cluster, job).state == job.RUNNING
    )
    cluster.stub.SteerJob(api.SteerJobRequest(id=job.id, params=dict(stop="1")))
    job = finish(cluster, job)
    np.testing.assert_allclose(cluster.download("L"), np.linalg.cholesky(SPD), atol=1e-12)
    return job


def test_a_snapshot_inside_cholesky_fits_another_number_of_agents(new_cluster):
    cluster = new_cluster("--agents", 2, *SMALL)
    stop_inside_cholesky(cluster)
    cluster.resume("--agents", 3, *SMALL)
    assert "warning" not in finish_cholesky(cluster).scalars


@pytest.mark.parametrize("files", sorted(INSIDE_CHOLESKY.iterdir()), ids=lambda path: path.name)
def test_a_stored_snapshot_inside_cholesky_gives_the_right_factor(files, tmp_path):
    shutil.copytree(files, tmp_path / "cluster")
    with contextlib.closing(Cluster(tmp_path, "--resume", tmp_path / "cluster", *SMALL)) as cluster:
        job = finish_cholesky(cluster)
    # A later format's snapshot is used for as long as the routine makes the same calls.
    assert files.name != "1" or "started again" in job.scalars["warning"].text
