"""Only --discard deletes: what down, the idle timeout, restart and run keep, and how it comes back."""

import contextlib
import signal

import grpc
import numpy as np
import pytest

import held_job
from harness import Cluster, error_of, make_workflow, processes_naming, wait_until
from harness.disks import fill
from recovery_steps import SMALL, DoublingStream, checkpoint, finish, kill_agent, kill_daemon, look
from tileyard.v1 import tileyard_pb2 as api
from tileyard.v1.error_pb2 import Error
from tileyard.v1.job_pb2 import Job

MATRIX = np.random.default_rng(3).standard_normal((40, 40))


@pytest.fixture(scope="module")
def plugin(build_plugin):
    return ["--plugin", build_plugin(held_job.PLUGIN, "held.cc")]


def up(cluster, *options):
    report = cluster.cli.json("up", *SMALL, *options)
    cluster.connect()
    return report


def names(cluster):
    return [array["name"] for array in cluster.cli.json("ls")["arrays"]]


def test_down_writes_out_all_that_is_not_generated_and_up_has_it_on_disk(new_cluster, tmp_path):
    cluster = new_cluster("--agents", 2, "--data-root", tmp_path, *SMALL)
    np.save(tmp_path / "a.npy", MATRIX)
    cluster.cli("put", "a.npy", "read")
    cluster.upload("sent", MATRIX, tile=8)
    cluster.cli("lu", "@read", "-o", "@F")
    cluster.cli("gen", "ones", 2000, 2000, "-o", "@ones")
    factors = cluster.download("F.LU")

    down = cluster.cli.json("down")
    assert (down["resumable"], down["array_count"], down["job_count"]) == (True, 4, 0)
    assert 3 * MATRIX.nbytes < down["bytes"] < 8 * 2000**2
    (tmp_path / "a.npy").unlink()
    assert up(cluster, "--agents", 3)["data_roots"] == []
    assert [array["spilled"] for array in cluster.cli.json("ls")["arrays"]] == [True] * 4
    for name, expected in {"read": MATRIX, "sent": MATRIX, "F.LU": factors}.items():
        np.testing.assert_array_equal(cluster.download(name), expected)
    assert cluster.cli.json("norm", "@ones")["norm"] == 2000

    cluster.cli("rm", "sent")
    said = cluster.cli("down").stdout
    assert all(words in said for words in (str(cluster.directory), "3 arrays", "iB", "--resume")), said
    up(cluster)
    assert names(cluster) == ["F", "ones", "read"]
    assert cluster.cli.json("down", "--discard")["resumable"] is False
    assert not [path for path in cluster.directory.rglob("*") if path.suffix in (".tiles", ".spool", ".db")]
    up(cluster)
    assert names(cluster) == []


def test_arrays_that_are_paged_out_are_found_without_the_scratch_option(new_cluster, tmp_path):
    cluster = new_cluster("--memory", "16M", "--cores", 1, "--scratch", tmp_path / "scratch")
    for k in (1, 2):
        cluster.upload(f"a{k}", np.full((1200, 1200), float(k)), tile=300)
    cluster.down()
    assert not list((tmp_path / "scratch").iterdir())
    up(cluster)
    assert [cluster.cli.json("norm", f"@a{k}")["norm"] for k in (1, 2)] == [1200, 2400]


def test_unfinished_jobs_are_paused_and_hold_nobody_up(new_cluster, plugin, tmp_path):
    cluster = new_cluster("--agents", 2, *plugin, *SMALL)
    cli = cluster.cli
    held_job.prepare(cli)
    (tmp_path / "held.yaml").write_text(held_job.WORKFLOW.replace("end.csv", "{keep: A}"))
    job = cli.json("submit", "held.yaml", "--detach")["job"]
    held_job.running(cli)
    cluster.upload("B", MATRIX)
    reading = make_workflow("N = negative(B)", dict(N=dict(keep="N")), A=dict(use="A"), B=dict(use="B"))
    follower = cluster.submit(reading, wait=False)
    assert cli.json("down")["job_count"] == 2
    held_job.release(cli)

    assert up(cluster)["paused_jobs"] == [job, follower.id]
    assert {listed["state"] for listed in cli.json("jobs", "--active")["jobs"]} == {"paused"}
    for command in (["wait", job], ["norm", "@A"], ["get", "A", "a.npy"]):
        assert f"tileyard resume {job}" in cli(*command, exit=2).stderr
    assert f"job {follower.id}" in cluster.fail("scal(B[0,0], alpha=2)", B=dict(use="B")).message
    np.testing.assert_array_equal(cluster.download("B"), MATRIX)

    # This cluster lacks the plugin, and the daemon's death changes nothing.
    cli("resume")
    assert "held.so" in cli("wait", job, exit=2).stderr
    wait_until(lambda: cluster.status()["paused_jobs"] == [job, follower.id])
    kill_daemon(cluster)
    assert cluster.status()["paused_jobs"] == [job, follower.id]
    cluster.down()

    cluster.resume(*SMALL)
    finish(cluster, follower)
    assert "warning" not in cli.json("wait", job)
    cli("get", "A", "end.csv")
    held_job.assert_result(cli)
    np.testing.assert_array_equal(cluster.download("N"), -MATRIX)


def test_a_result_stays_when_the_command_that_was_to_write_it_went_with_the_cluster(new_cluster, plugin):
    cluster = new_cluster("--agents", 2, *plugin, *SMALL)
    cli = cluster.cli
    held_job.prepare(cli)
    command = cli.start("submit", "held.yaml")
    job = held_job.running(cli)["job"]
    cluster.down()
    assert "its jobs are kept" in command.communicate(timeout=60)[1] and command.returncode == 3
    held_job.release(cli)
    cluster.resume(*SMALL)
    assert f"A as @job{job}-A" in cli("wait", job).stderr
    (kept,) = cluster.stub.ListArrays(api.ListArraysRequest()).arrays
    assert (kept.name, kept.lease) == (f"job{job}-A", "")
    cli("get", kept.name, "end.csv")
    held_job.assert_result(cli)


def test_a_result_stays_when_the_cluster_stops_before_it_is_fetched(new_cluster):
    cluster = new_cluster(*SMALL)
    lease = cluster.stub.CreateLease(api.CreateLeaseRequest()).id
    output = dict(keep="on-its-way", lease=lease, labels={"tileyard-download": ""})
    job = cluster.submit(make_workflow("B = A * 2", dict(B=output), A=MATRIX))
    for _ in range(2):
        cluster.down()
        up(cluster)
        assert names(cluster) == [f"job{job.id}-B"]
    np.testing.assert_array_equal(cluster.download(f"job{job.id}-B"), 2 * MATRIX)


def test_a_job_is_resumed_with_those_ahead_and_waits_for_the_data_root_of_an_input(new_cluster, tmp_path):
    cluster = new_cluster("--data-root", tmp_path, *SMALL)
    np.save(tmp_path / "a.npy", MATRIX)
    cluster.cli("put", "a.npy", "A")
    loop = {"repeat": 10**12, "do": ["scal(A[0,0], alpha=1)", "s = sum(A)"], "until": "stop"}
    first = cluster.submit(make_workflow([loop], {}, dict(stop=0), A=dict(use="A")), wait=False)
    second = cluster.submit(make_workflow("scal(A[0,0], alpha=2)", A=dict(use="A")), wait=False)
    cluster.kill()
    up(cluster)
    cluster.cli("resume", second.id)
    assert "data root" in cluster.cli("wait", first.id, exit=2).stderr
    cluster.cli("down")
    up(cluster, "--data-root", tmp_path)
    cluster.cli("resume", second.id)
    wait_until(lambda: look(cluster, first).state == first.RUNNING)
    cluster.cli("steer", first.id, "stop=1")
    finish(cluster, second)
    np.testing.assert_array_equal(cluster.download("A"), 2 * MATRIX)


def test_down_leaves_no_file_of_a_deleted_array(new_cluster):
    cluster = new_cluster(*SMALL)
    cluster.upload("A", MATRIX)
    checkpoint(cluster)
    cluster.cli("rm", "A")
    cluster.down()
    assert not list(cluster.directory.rglob("*.tiles")) and not list(cluster.directory.rglob("*.spool"))


def test_cancelling_a_paused_job_gives_back_what_it_was_changing(new_cluster, plugin):
    cluster = new_cluster("--agents", 2, *plugin, *SMALL)
    held_job.prepare(cluster.cli)
    cluster.upload("a", MATRIX, tile=8)
    endless = {"repeat": 10**9, "do": ["count(A[1,1])", "s = sum(A)"], "until": "s > 1e30"}
    job = cluster.submit(make_workflow([endless], A=dict(use="a")), wait=False)
    held_job.running(cluster.cli)
    cluster.down()
    up(cluster)
    cluster.cli("cancel", job.id)
    np.testing.assert_array_equal(cluster.download("a"), MATRIX)


def test_an_idle_cluster_keeps_a_detached_jobs_result(new_cluster):
    cluster = new_cluster("--idle-timeout", 2, *SMALL)
    job = cluster.submit(make_workflow("B = negative(A)", dict(B=dict(keep="result")), A=MATRIX), wait=False)
    wait_until(lambda: not processes_naming(cluster.directory))
    up(cluster)
    np.testing.assert_array_equal(cluster.download("result"), -MATRIX)
    assert cluster.cli.json("wait", job.id)["state"] == "succeeded"


def test_restart_keeps_the_arrays_unless_told_to_discard_them(new_cluster):
    cluster = new_cluster(*SMALL)
    cluster.upload("a", MATRIX)
    cluster.cli("restart")
    assert cluster.cli.json("norm", "@a")["norm"] == pytest.approx(np.linalg.norm(MATRIX))
    cluster.cli("restart", "--discard")
    assert names(cluster) == []


def test_a_cluster_does_not_stop_under_an_open_stream(new_cluster):
    cluster = new_cluster(*SMALL)
    cluster.upload("a", np.ones((4, 1)), tile=1)
    stream = DoublingStream(cluster, "a")
    stream.double(0)
    assert "is a stream" in cluster.cli("down", check=False).stderr
    stream.double(1)
    assert stream.end().state == Job.SUCCEEDED
    assert cluster.download("a").sum() == 6


def test_a_cluster_that_cannot_keep_an_array_says_so_and_runs_on(small_disk):
    large = np.ones((1500, 1500))
    with contextlib.closing(Cluster(small_disk, "--idle-timeout", 2, *SMALL)) as cluster:
        cluster.upload("large", large)
        refusal = cluster.cli("down", exit=1).stderr
        assert all(words in refusal for words in ("'large'", "runs on", "--discard")), refusal
        wait_until(lambda: any("will try again" in warning for warning in cluster.status()["warnings"]))
        assert cluster.status()["risk"]["names"] == ["large"]
        np.testing.assert_array_equal(cluster.download("large"), large)
        cluster.cli("rm", "large")
        wait_until(lambda: not processes_naming(cluster.directory))


def test_an_acknowledged_deletion_stays_deleted_on_a_full_disk(small_disk):
    with contextlib.closing(Cluster(small_disk, *SMALL)) as cluster:
        for k in range(8):
            cluster.upload(f"a{k}", MATRIX)
        checkpoint(cluster)
        wait_until(lambda: not any((cluster.directory / "spool").iterdir()))
        fill(small_disk / "filler")
        deleted, refusals = set(), set()
        for name in names(cluster):
            try:
                cluster.stub.DeleteArray(api.DeleteArrayRequest(name=name))
                deleted.add(name)
            except grpc.RpcError as failed:
                refusals.add(error_of(failed).reason)
        assert refusals == {Error.DISK_FAILED}, "the journal did meet the full disk"
        cluster.kill()
        (small_disk / "filler").unlink()
        cluster.resume(*SMALL)
        assert not deleted & set(names(cluster))


def test_status_shows_what_a_lost_node_would_cost(new_cluster, tmp_path):
    cluster = new_cluster("--agents", 2, "--data-root", tmp_path, "--spool-budget", 0, *SMALL)
    assert "would cost nothing" in cluster.cli("status").stdout
    np.save(tmp_path / "a.npy", MATRIX)
    cluster.cli("put", "a.npy", "read")
    cluster.cli("inverse", "@read", "-o", "@inverse")
    cluster.upload("sent", MATRIX)
    risk = cluster.status()["risk"]
    assert (risk["names"], risk["job_count"], risk["file_count"]) == (["sent"], 2, 1) and risk["seconds"] > 0
    checkpoint(cluster)
    assert not any(cluster.status()["risk"].values())
    kill_agent(cluster)
    np.testing.assert_array_equal(cluster.download("sent"), MATRIX)


def test_clusters_lists_the_stopped_ones_and_deletes_only_those(new_cluster, tmp_path):
    running = new_cluster(*SMALL)
    cli, elsewhere = running.cli, tmp_path / "elsewhere"
    running.upload("a", MATRIX)
    generate = f"{cli.program} gen random 9 -o @x; exit 1"
    cli("run", *SMALL, "--cluster", elsewhere, "--", "sh", "-c", generate, exit=1)
    (elsewhere / "notes.txt").write_text("the user's own")
    cli("run", *SMALL, "--", "sh", "-c", generate, exit=1, env=dict(TILEYARD_CLUSTER=""))

    listed = cli.json("clusters")["clusters"]
    assert len(listed) == 2 and str(elsewhere) in [entry["cluster"] for entry in listed]
    assert all(
        (entry["array_count"], entry["job_count"]) == (1, 0) and entry["bytes"] > 0 for entry in listed
    )
    assert "--all" in cli("clusters", "--discard", exit=2).stderr
    assert "not stopped" in cli("clusters", "--discard", running.directory, exit=2).stderr
    assert "not the directory of a cluster" in cli("clusters", "--discard", tmp_path, exit=2).stderr
    cli("clusters", "--discard", "--all")
    assert cli.json("clusters")["clusters"] == [] and not list(
        running.directory.parent.glob(".tileyard/run-*")
    )
    assert (elsewhere / "notes.txt").exists() and not (elsewhere / "journal.db").exists()
    np.testing.assert_array_equal(running.download("a"), MATRIX)


def test_run_keeps_a_journal_and_the_work_of_a_program_that_fails(cli, tmp_path):
    np.savetxt(tmp_path / "a.csv", [3, 4])
    put = f"{cli.program} put a.csv x"

    def left():
        return [entry["cluster"] for entry in cli.json("clusters")["clusters"]]

    assert "journal.db" in cli("run", *SMALL, "--", "sh", "-c", f"{put}; ls $TILEYARD_CLUSTER").stdout
    cli("run", *SMALL, "--", "false", exit=1)
    assert left() == []
    for ending, code in (("exit 5", 5), ("kill -KILL $$", 128 + signal.SIGKILL)):
        said = cli("run", *SMALL, "--", "sh", "-c", f"{put}; {ending}", exit=code).stderr
        (directory,) = left()
        assert f"--resume {directory}" in said
        assert "norm = 5" in cli("run", "--resume", directory, *SMALL, "--", cli.program, "norm", "@x").stdout
        assert not (tmp_path / directory / "journal.db").exists()
        cli("clusters", "--discard", directory)


def test_the_success_of_run_does_not_delete_what_down_has_kept(new_cluster):
    cluster = new_cluster(*SMALL)
    cluster.upload("a", MATRIX)
    cluster.down()
    for options in ([], ["--auto-resume"]):
        cluster.cli("run", *options, *SMALL, "--", cluster.cli.program, "norm", "@a")
    up(cluster)
    np.testing.assert_array_equal(cluster.download("a"), MATRIX)
