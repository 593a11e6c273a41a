"""What a cluster keeps on disk: old formats open, and damage gives an error and costs no good state."""

import contextlib
import shutil
import sqlite3
import subprocess
from pathlib import Path

import grpc
import numpy as np
import pytest

from harness import BIN, Cluster, Result, error_of, make_workflow, wait_until
from harness.disks import fill
from tileyard.v1 import tileyard_pb2 as api
from tileyard.v1.error_pb2 import Error
from tileyard.v1.job_pb2 import Job

SMALL = ["--cores", 1, "--memory", "64M"]
STORED = ("journal.db", "checkpoints", "scratch", "spool")
SPOOL_BUDGET = 1 << 16
FORMATS = sorted((Path(__file__).parent / "formats").glob("[0-9]*"))

A = np.arange(36.0).reshape(6, 6) % 7 + 10 * np.eye(6)
B = np.arange(10, dtype=np.int32)
ONES = dict(rows=4, cols=4, fill="ones", tile=2)
# For each kind of record that a routine reads, the matrix that it stands for.
RECORDS = dict(lu=A[::-1], cholesky=A @ A.T, qr=np.vstack([A, A.T]), sparse=A @ A.T, sparse_cholesky=A @ A.T)


def leave_work(cluster):
    """One of each thing that is stored. `check_work` must go on accepting what earlier releases left."""
    cluster.upload("spilled", -B, tile=4)
    cluster.upload("saved", A, tile=4)
    leave_records(cluster)
    leave_unfinished_jobs(cluster)
    leave_what_no_checkpoint_holds(cluster)
    cluster.submit(make_workflow([]), request_id="last")  # which syncs all before it
    cluster.kill()


def leave_records(cluster):
    steps = ["F_lu = lu(G)", "F_cholesky = cho_factor(P)", "F_qr = qr(T)"]
    steps += ["F_sparse = sparse(V, R, C, 6, 6)", "F_sparse_cholesky = cho_factor(F_sparse)"]
    outputs = {f"F_{kind}": dict(keep=kind, labels=dict(kind=kind)) for kind in RECORDS}
    dense = dict(G=RECORDS["lu"], P=RECORDS["cholesky"], T=RECORDS["qr"])
    rows, cols = np.nonzero(RECORDS["sparse"])
    entries = dict(V=RECORDS["sparse"][rows, cols], R=rows, C=cols)
    cluster.run(steps, outputs, layouts={name: dict(tile=4) for name in dense}, **dense, **entries)


def leave_unfinished_jobs(cluster):
    """One changes a kept array, has been steered and has two snapshots. The other waits for it."""
    cluster.upload("counted", np.ones((4, 4)), tile=2)
    body = ["axpy(B[0,0], A[1,1])", "n = n + 1", "m = mark", "s = sum(A)"]
    steps = ["n = 0", "d = sum(D)", {"repeat": 10**12, "do": body, "until": "stop"}, "d = sum(D)"]
    unchanged = dict(rows=48, cols=48, fill="ones", tile=24)
    arrays = dict(A=dict(use="counted"), B=ONES, D=unchanged)
    counting = make_workflow(steps, params=dict(stop=0, mark=0), **arrays)
    job = cluster.submit(counting, wait=False, request_id="running")
    wait_until(lambda: cluster.stub.GetJob(api.GetJobRequest(id=job.id)).scalars["n"].integer > 0)
    assert cluster.stub.CreateCheckpoint(api.CreateCheckpointRequest()).jobs == 1
    first = [path.name.encode() for path in (cluster.directory / "checkpoints").iterdir()]
    cluster.stub.SteerJob(api.SteerJobRequest(id=job.id, params=dict(mark="7")))
    assert cluster.stub.CreateCheckpoint(api.CreateCheckpointRequest()).jobs == 1
    second = [
        path for path in (cluster.directory / "checkpoints").iterdir() if path.name.encode() not in first
    ]
    assert any(name in path.read_bytes() for path in second for name in first), "it leaves D where it was"

    negating = make_workflow("N = negative(A)", dict(N=dict(keep="queued")), A=dict(use="counted"))
    cluster.submit(negating, wait=False)


def leave_what_no_checkpoint_holds(cluster):
    cluster.upload("spooled", B, tile=4)
    cluster.upload("lost", np.zeros(SPOOL_BUDGET))
    double = dict(kernel="scal", tiles=[dict(array="A", row=0, col=0)], scalars=dict(alpha=dict(real=2)))
    doubling = make_workflow([], dict(A=dict(keep="streamed")), A=ONES)
    parts = [dict(open=dict(workflow=doubling)), dict(batch=dict(tasks=[double] * 3)), dict(close=True)]
    list(cluster.stub.StreamJob(api.StreamJobRequest(**part) for part in parts))
    lease = cluster.stub.CreateLease(api.CreateLeaseRequest(ttl=dict(seconds=3600))).id
    outputs = dict(T=dict(keep="replayed", reply=True, lease=lease))
    cluster.submit(make_workflow("T = transpose(A)", outputs, A=dict(use="saved")), request_id="finished")
    cluster.submit(make_workflow("L = cholesky(A)", A=-np.eye(2)), request_id="failed")


def check_work(cluster):
    def job(request_id):
        return cluster.submit(make_workflow([]), wait=False, request_id=request_id)

    def array(name):
        return cluster.stub.GetArray(api.GetArrayRequest(name=name, wait=True))

    assert "--spool-budget" in Path(f"/proc/{cluster.pids()[0]}/cmdline").read_text()
    for name, expected in dict(spilled=-B, saved=A, spooled=B, replayed=A.T).items():
        np.testing.assert_array_equal(cluster.download(name), expected)
    np.testing.assert_array_equal(cluster.download("streamed")[::2, ::2], [[8, 1], [1, 1]])
    assert array("lost").error.reason == Error.DATA_LOST
    assert cluster.stub.RenewLease(api.RenewLeaseRequest(id=array("replayed").lease)).ttl.seconds == 3600
    np.testing.assert_array_equal(Result(job("finished"))["T"], A.T)
    assert job("failed").error.reason == Error.NOT_POSITIVE_DEFINITE

    x = np.arange(1.0, 7.0)
    for kind, matrix in RECORDS.items():
        assert array(kind).record.kind == kind and array(kind).labels == dict(kind=kind)
        solve = "x = solve(F, b, assume=pos)" if kind == "sparse" else "x = solve(F, b)"
        np.testing.assert_allclose(cluster.run(solve, ["x"], F=dict(use=kind), b=matrix @ x)["x"], x)

    wait_until(lambda: job("running").state != Job.QUEUED)
    cluster.stub.SteerJob(api.SteerJobRequest(id=job("running").id, params=dict(stop="1")))
    counted = Result(cluster.stub.WaitJob(api.WaitJobRequest(id=job("running").id)))
    assert (counted["m"], counted["d"], counted.job.restarts) == (7, 48 * 48, 1)
    assert cluster.download("counted")[3, 3] == -cluster.download("queued")[3, 3] == counted["n"] + 1 > 1


def copy_work(source, target):
    target.mkdir()
    for path in source.iterdir():
        if path.name.startswith(STORED) or path.name == "options":
            (shutil.copytree if path.is_dir() else shutil.copy)(path, target / path.name)
    return target


def stored_bytes(directory):
    files = (path for path in directory.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in files if str(path.relative_to(directory)).startswith(STORED)}


def resumed(home, agents):
    return contextlib.closing(Cluster(home, "--resume", home / "cluster", "--agents", agents, *SMALL))


@pytest.fixture(scope="module")
def left(tmp_path_factory):
    """The directory of a cluster that was killed with work in it."""
    options = ["--agents", 2, "--spool-budget", SPOOL_BUDGET, "--checkpoint-every", 0, *SMALL]
    with contextlib.closing(Cluster(tmp_path_factory.mktemp("left"), *options)) as cluster:
        leave_work(cluster)
        return copy_work(cluster.directory, cluster.directory.with_name("work"))


@pytest.fixture
def directory(left, tmp_path):
    return copy_work(left, tmp_path / "cluster")


@pytest.fixture
def refused(cli, directory):
    """refused(*options of `up`) gives the message, having checked that nothing stored has changed."""

    def start(*options):
        before = stored_bytes(directory)
        up = cli("up", "--cluster", directory, *options, *SMALL, check=False)
        cli("down", "--cluster", directory, check=False)
        assert up.returncode != 0 and up.stderr.count("\n") == 1, up.stderr
        assert stored_bytes(directory) == before
        return up.stderr

    return start


def test_a_killed_clusters_files_resume_in_another_place_on_more_agents(directory):
    with resumed(directory.parent, 3) as cluster:
        check_work(cluster)


@pytest.mark.parametrize("files", FORMATS, ids=lambda path: path.name)
def test_the_files_of_every_released_format_resume(files, tmp_path):
    copy_work(files, tmp_path / "cluster")
    with resumed(tmp_path, 1) as cluster:
        check_work(cluster)


def test_work_is_given_up_only_when_asked_and_then_nothing_else_is(directory, cli):
    before = stored_bytes(directory)
    assert "earlier cluster" in cli("up", "--cluster", directory, "--no-journal", *SMALL).stderr
    assert cli.json("ls", "--cluster", directory)["arrays"] == []
    assert "12 arrays and 2 unfinished jobs" in cli("down", "--cluster", directory).stdout
    assert stored_bytes(directory) == before
    (directory / "checkpoints/model.bin").write_text("the user's own")
    with contextlib.closing(Cluster(directory.parent, "--discard", *SMALL)) as cluster:
        assert cluster.cli.json("ls")["arrays"] == []
    assert list(stored_bytes(directory)) == [directory / "checkpoints/model.bin"]


@pytest.mark.parametrize("files", FORMATS, ids=lambda path: path.name)
def test_a_plain_up_on_every_released_format_loses_nothing(files, tmp_path):
    directory = copy_work(files, tmp_path / "cluster")
    options = ["--spool-budget", SPOOL_BUDGET, *SMALL]
    with contextlib.closing(Cluster(tmp_path, "--agents", 2, *options)) as cluster:
        assert len(cluster.status()["paused_jobs"]) == 2
        cluster.cli("resume")
        check_work(cluster)
        cluster.kill()
        with contextlib.closing(sqlite3.connect(directory / "journal.db")) as journal:
            assert journal.execute("PRAGMA user_version").fetchone() == (2,), "older releases must refuse it"


def test_a_journal_from_a_newer_release_is_refused(directory, refused):
    with contextlib.closing(sqlite3.connect(directory / "journal.db")) as journal:
        journal.execute("PRAGMA user_version = 3")
    for options in ([], ["--resume", directory]):
        assert "newer Tileyard" in refused(*options)


@pytest.mark.parametrize(("folder", "place"), [("checkpoints", 8), ("spool", 7)])
def test_tile_and_spool_files_from_a_newer_release_are_named_and_kept(directory, cli, folder, place):
    for file in (directory / folder).iterdir():
        content = bytearray(file.read_bytes())
        assert content[place] == 1
        content[place] = 2
        file.write_bytes(content)
    before = stored_bytes(directory)
    up = cli("up", "--resume", directory, "--agents", 2, *SMALL, check=False)
    cli("down", "--cluster", directory, check=False)
    assert up.returncode != 0 and ("format version 2" in up.stderr or "newer Tileyard" in up.stderr), (
        up.stderr
    )
    assert all(path.read_bytes() == content for path, content in before.items() if path.parent.name == folder)


def test_a_corrupt_journal_is_refused(directory, refused):
    journal = directory / "journal.db"
    with contextlib.closing(sqlite3.connect(journal)) as folding:
        folding.execute("PRAGMA wal_checkpoint")
    good = journal.read_bytes()
    for bad in (good.replace(b"replayed", b"replaced"), good[: len(good) // 2], b"not a journal" * 99):
        journal.write_bytes(bad)
        assert "journal.db is corrupt" in refused("--resume", directory)


def test_a_missing_tile_file_is_named(directory, refused):
    lost = min((directory / "checkpoints").iterdir())
    lost.unlink()
    assert f"{lost} is missing" in refused("--resume", directory)


@pytest.mark.parametrize("damage", ["torn", "missing"])
def test_a_spool_file_that_missed_the_disk_costs_only_its_array(directory, damage):
    (file,) = (path for path in (directory / "spool").iterdir() if B.tobytes() in path.read_bytes())
    file.write_bytes(file.read_bytes()[:20])
    if damage == "missing":
        file.unlink()
    with resumed(directory.parent, 2) as cluster:
        error = cluster.stub.GetArray(api.GetArrayRequest(name="spooled", wait=True)).error
        assert error.reason == Error.DATA_LOST and file.name in error.message
        np.testing.assert_array_equal(cluster.download("saved"), A)


def test_a_spool_file_that_cannot_be_read_for_now_is_named_and_kept(directory, cli):
    (file,) = (path for path in (directory / "spool").iterdir() if B.tobytes() in path.read_bytes())
    aside = file.rename(directory.parent / file.name)
    file.symlink_to(file.name)  # a loop, which not even root can open
    up = cli("up", "--resume", directory, "--agents", 2, *SMALL, check=False)
    cli("down", "--cluster", directory, check=False)
    assert up.returncode != 0 and file.name in up.stderr
    aside.replace(file)
    with resumed(directory.parent, 2) as cluster:
        check_work(cluster)


@pytest.mark.parametrize("damage", ["torn", "changed"])
def test_a_damaged_checkpoint_is_named_and_resumes_once_it_is_mended(directory, cli, damage):
    tile = A[:4, :4].tobytes(order="F")
    (file,) = (path for path in (directory / "checkpoints").iterdir() if tile in path.read_bytes())
    good = file.read_bytes()
    file.write_bytes(good[: len(good) // 2] if damage == "torn" else good.replace(tile, tile[::-1]))
    up = cli("up", "--resume", directory, "--agents", 2, *SMALL, check=False)
    cli("down", "--cluster", directory, check=False)
    assert up.returncode != 0 and file.name in up.stderr
    file.write_bytes(good)
    with resumed(directory.parent, 2) as cluster:
        check_work(cluster)


def test_a_second_daemon_is_refused_and_changes_nothing(cluster):
    cluster.upload("before_the_second_daemon", A)
    published = [(cluster.directory / name).read_text() for name in ("address", "token")]
    command = [BIN / "tileyard-daemon", "--cluster", cluster.directory, "--agents", "1"]
    rivals = [
        subprocess.Popen([*command, option], stderr=subprocess.PIPE, text=True)
        for option in ("--discard", "--resume", "--restarted")
    ]
    for rival in rivals:
        assert "another daemon is using" in rival.communicate(timeout=60)[1] and rival.returncode == 2
    assert [(cluster.directory / name).read_text() for name in ("address", "token")] == published
    assert (cluster.directory / "journal.db").exists()
    np.testing.assert_array_equal(cluster.download("before_the_second_daemon"), A)
    cluster.stub.DeleteArray(api.DeleteArrayRequest(name="before_the_second_daemon"))


HELD_SYNC = r"""
#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>
static int held(int call, int file) {
  int log = open(getenv("SYNC_LOG"), O_WRONLY | O_APPEND | O_CREAT, 0600);
  if (write(log, ".", 1) != 1) abort();
  close(log);
  while (access(getenv("SYNC_GATE"), F_OK) == 0) usleep(1000);
  return syscall(call, file);
}
int fsync(int file) { return held(SYS_fsync, file); }
int fdatasync(int file) { return held(SYS_fdatasync, file); }
"""


def test_no_submission_is_acknowledged_before_a_sync_and_many_share_one(build_plugin, tmp_path):
    log, gate = tmp_path / "syncs", tmp_path / "gate"
    env = dict(LD_PRELOAD=str(build_plugin(HELD_SYNC, "held_sync.c")), SYNC_LOG=str(log), SYNC_GATE=str(gate))
    with contextlib.closing(Cluster(tmp_path, *SMALL, env=env)) as cluster:
        cluster.run([])
        gate.touch()
        try:
            failing = make_workflow("L = cholesky(A)", A=-np.eye(2))
            before, request = log.stat().st_size, api.SubmitJobRequest(workflow=failing)
            calls = [cluster.stub.SubmitJob.future(request) for _ in range(50)]
            # A reply would wait for the disk, but the log does not.
            wait_until(lambda: (cluster.directory / "daemon.log").read_text().count("did not succeed") == 50)
            assert not any(call.done() for call in calls)
        finally:
            gate.unlink()
        assert len({call.result().id for call in calls}) == 50
        assert 1 <= log.stat().st_size - before <= 5


@pytest.mark.parametrize("killed_while_full", [False, True])
def test_a_full_disk_refuses_new_work_and_keeps_the_old(small_disk, killed_while_full):
    large = np.random.default_rng(1).random((400, 400))
    with contextlib.closing(Cluster(small_disk, "--agents", 2, *SMALL)) as cluster:
        cluster.upload("saved", A, tile=4)
        cluster.stub.CreateCheckpoint(api.CreateCheckpointRequest())
        cluster.run([], dict(A=dict(keep="ones")), A=dict(rows=999, cols=999, fill="ones"))
        cluster.run([])
        fill(small_disk / "filler")

        with pytest.raises(grpc.RpcError) as failed:
            cluster.stub.CreateCheckpoint(api.CreateCheckpointRequest())
        fill(small_disk / "more")
        refusal = cluster.fail([], dict(A=dict(keep="refused")), A=large)
        for error in (error_of(failed.value), refusal):
            assert error.reason == Error.DISK_FAILED and str(cluster.directory) in error.message
        np.testing.assert_array_equal(cluster.download("saved"), A)

        if killed_while_full:
            cluster.kill()
        (small_disk / "filler").unlink()
        if not killed_while_full:
            wait_until(lambda: succeeds(cluster, dict(A=dict(keep="later")), A=large))
            cluster.kill()
        cluster.resume("--agents", 2, *SMALL)
        names = [array.name for array in cluster.stub.ListArrays(api.ListArraysRequest()).arrays]
        assert names == ["later", "ones", "saved"][killed_while_full:]
        np.testing.assert_array_equal(cluster.download("saved"), A)
        assert cluster.run("s = sum(A)", A=dict(use="ones"))["s"] == 999 * 999


def succeeds(cluster, outputs, **arrays):
    with contextlib.suppress(grpc.RpcError):
        return cluster.submit(make_workflow([], outputs, **arrays)).state == Job.SUCCEEDED
