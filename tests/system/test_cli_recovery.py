"""The launcher, the commands and both clients, when daemons and agents come and go."""

import concurrent.futures
import json
import os
import resource
import signal
import socket
from pathlib import Path

import numpy as np
import pytest

import held_job
import tileyard as ty
import tileyard._transfers.download
import tileyard._transfers.upload
from harness import is_running, processes_naming, wait_until

SMALL = ("--memory", "64M")


@pytest.fixture(scope="module")
def plugin(build_plugin):
    return ["--plugin", build_plugin(held_job.PLUGIN, "held.cc")]


def daemon_of(directory):
    return int((directory / "processes").read_text().splitlines()[1].split()[0])


def kill_daemon(directory):
    """If the last one killed has no successor yet, waits for it."""
    pid = wait_until(lambda: is_running(recorded := daemon_of(directory)) and recorded)
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not is_running(pid))
    return pid


def assert_tidy(directory):
    wait_until(lambda: not processes_naming(directory))
    stale = [name for name in os.listdir(directory) if name.startswith(("address", "processes"))]
    assert not stale and not (directory / "supervisor").exists() and not (directory / "launch").exists()


def test_a_command_rides_through_a_killed_daemon_and_then_a_killed_agent(new_cluster, plugin):
    cluster = new_cluster("--agents", 3, *plugin, *SMALL)
    cli, before = cluster.cli, cluster.status()
    held_job.prepare(cli)
    command = cli.start("submit", "held.yaml", "--json")
    held_job.running(cli)
    killed = kill_daemon(cluster.directory)
    after = cluster.status()
    assert after["id"] == before["id"] and after["daemon"]["pid"] != killed
    wait_until(lambda: cluster.status()["state"] == "ready")
    os.kill(before["agents"][1]["pid"], signal.SIGKILL)
    wait_until(lambda: cluster.status()["recoveries"] > after["recoveries"])
    held_job.release(cli)
    stdout, stderr = command.communicate(timeout=60)
    assert command.returncode == 0, stderr
    held_job.assert_result(cli)
    assert json.loads(stdout)["restarts"] >= 1 and "restart" in cli("jobs").stdout
    assert len(cluster.status()["agents"]) == 2 and "Regrouped" in cli("status").stdout
    assert cli.json("down", "--discard")["resumable"] is False
    assert_tidy(cluster.directory)


def test_work_that_down_has_kept_is_resumed_with_its_plugin_and_never_wiped(new_cluster, plugin, tmp_path):
    cluster = new_cluster("--agents", 2, *plugin, *SMALL)
    cli = cluster.cli
    held_job.prepare(cli)
    (tmp_path / "held.yaml").write_text(held_job.WORKFLOW.replace("end.csv", "{keep: A}"))
    job = cli.json("submit", "held.yaml", "--detach")["job"]
    held_job.running(cli)
    checkpoint = cli.json("checkpoint")
    assert checkpoint["job_count"] == 1 and cluster.status()["checkpoint"] == checkpoint
    assert checkpoint.keys() >= {"id", "bytes", "written_bytes", "array_count", "job_count"}
    assert f"up --resume {cluster.directory}" in cli("down", "--checkpoint").stdout
    assert_tidy(cluster.directory)

    assert "leave out" in cli("up", "--resume", cluster.directory, "--cluster", "other", exit=2).stderr
    assert len(cli.json("up", "--resume", cluster.directory, "--agents", 3, *SMALL)["agents"]) == 3
    held_job.release(cli)
    cli("wait", job)
    cli("get", "A", "end.csv")
    held_job.assert_result(cli)

    cli("down", "--checkpoint")
    cli("up", "--discard", *SMALL)
    assert cli.json("ls")["arrays"] == []
    cli("down", "--discard")
    assert "nothing to resume" in cli("up", "--resume", cluster.directory, exit=2).stderr


def test_a_resume_with_other_plugins_keeps_those_of_its_jobs(new_cluster, plugin, build_plugin):
    cluster = new_cluster("--agents", 2, *plugin, *SMALL)
    cli = cluster.cli
    held_job.prepare(cli)
    (cli.cwd / "held.yaml").write_text(held_job.WORKFLOW.replace("end.csv", "{keep: A}"))
    job = cli.json("submit", "held.yaml", "--detach")["job"]
    held_job.running(cli)
    cli("down", "--checkpoint")
    held_job.release(cli)

    other = build_plugin("examples/c_kernel/clip.c")
    cluster.resume("--plugin", other, *SMALL)
    cli("wait", job)
    cli("get", "A", "end.csv")
    held_job.assert_result(cli)


def test_a_plain_down_keeps_a_checkpoint_that_was_asked_for(new_cluster):
    cluster = new_cluster("--agents", 2, *SMALL)
    cluster.cli("gen", "ones", 9, "-o", "@x")
    cluster.cli("checkpoint")
    for agents in (3, 1):
        assert cluster.cli.json("down")["resumable"]
        cluster.resume("--agents", agents, *SMALL)
        assert cluster.download("x").sum() == 9


@pytest.mark.parametrize("supervisor_too", [False, True])
def test_down_tidies_up_after_a_cluster_that_was_killed_and_keeps_its_work(new_cluster, supervisor_too):
    cluster = new_cluster("--agents", 2, *SMALL)
    cli = cluster.cli
    cli("gen", "ones", 9, "-o", "@x")
    for pid in processes_naming(cluster.directory) if supervisor_too else cluster.pids():
        os.kill(pid, signal.SIGKILL)
    cli("status", exit=3, timeout=20)
    assert cli.json("down")["resumable"]
    assert_tidy(cluster.directory)
    cli("up", "--auto-resume", *SMALL)
    assert cli.json("norm", "@x")["norm"] == 3


def test_a_daemon_that_keeps_dying_is_given_up_and_its_agents_end(new_cluster):
    cluster = new_cluster(*SMALL)
    for _ in range(11):
        kill_daemon(cluster.directory)
    wait_until(lambda: not processes_naming(cluster.directory))
    assert "after 10 restarts" in cluster.cli("status", exit=3).stderr


def test_agents_join_and_are_drained_and_none_is_left_behind(new_cluster, plugin, tmp_path):
    cluster = new_cluster(*plugin, *SMALL)
    cli, a = cluster.cli, np.arange(900.0).reshape(30, 30)
    cluster.upload("A", a, tile=4)
    agents = cli.json("join", "--agents", 2)["agents"]
    assert [(agent["state"], agent["memory"], agent["host"]) for agent in agents] == [
        ("ready", 64 << 20, socket.gethostname())
    ] * 3
    (tmp_path / "broken.so").write_text("half a library")
    assert "broken.so" in cli("join", "--plugin", "broken.so", exit=3).stderr
    assert "7" in cli("drain", 7, exit=2).stderr

    first = cluster.pids()[1]
    left = cli.json("drain", next(agent["id"] for agent in agents if agent["pid"] == first))["agents"]
    assert {agent["pid"] for agent in left} == {agent["pid"] for agent in agents} - {first}
    wait_until(lambda: not is_running(first))
    with ty.connect(cluster.directory) as yard:
        handle = yard["A"]
        assert len(yard.drain(0).agents) == 1 and yard.checkpoint().arrays == 1
        np.testing.assert_array_equal(handle.to_numpy(), a)
        os.kill(yard.status().agents[0].pid, signal.SIGSTOP)
    cli("down")
    assert_tidy(cluster.directory)


def test_an_array_that_cannot_be_rebuilt_has_its_own_exit_code_and_exception(new_cluster):
    cluster = new_cluster("--agents", 2, "--spool-budget", 0, *SMALL)
    cluster.upload("A", np.ones((8, 8)), tile=2)
    os.kill(cluster.pids()[2], signal.SIGKILL)
    wait_until(lambda: cluster.status()["recoveries"] > 0)
    assert cluster.cli.json("get", "A", "A.npy", exit=1)["error"]["reason"] == "data_lost"
    assert cluster.cli.json("ls")["arrays"][0]["error"]["reason"] == "data_lost"
    with ty.connect(cluster.directory) as yard, pytest.raises(ty.DataLostError, match="A"):
        yard["A"]


def test_without_a_journal_a_killed_daemon_ends_the_cluster_at_once(new_cluster):
    cluster = new_cluster("--no-journal", *SMALL)
    assert "journal" in cluster.cli("checkpoint", exit=2).stderr
    assert "journal" in cluster.cli("down", "--checkpoint", exit=2).stderr
    with ty.connect(cluster.directory) as yard, concurrent.futures.ThreadPoolExecutor() as pool:
        kill_daemon(cluster.directory)
        assert isinstance(pool.submit(yard.status).exception(30), ty.ClusterError)
    wait_until(lambda: not processes_naming(cluster.directory))
    assert "signal 9" in cluster.cli("status", exit=3).stderr


def test_python_rides_through_a_daemon_that_is_killed_during_each_kind_of_call(
    new_cluster, plugin, monkeypatch
):
    cluster = new_cluster("--agents", 2, *plugin, "--memory", "256M")
    held_job.prepare(cluster.cli)
    # gRPC buffers several MB, so a small download could end without the daemon.
    given = np.arange(9e6).reshape(3000, 3000)

    def kill_at_the_third_block(module, name):
        real, sizes = getattr(module, name), []

        def wrapper(*arguments):
            block = real(*arguments)
            sizes.append(len(block))
            if len(sizes) == 3:
                kill_daemon(cluster.directory)
            return block

        monkeypatch.setattr(module, name, wrapper)
        return sizes

    with ty.connect(cluster.directory) as yard:
        job = yard.submit(cluster.cli.cwd / "held.yaml")
        sent = kill_at_the_third_block(tileyard._transfers.upload, "encode_upload")
        a = yard.asarray(given)
        received = kill_at_the_third_block(tileyard._transfers.download, "download_data")
        np.testing.assert_array_equal(a.to_numpy(), given)
        for sizes in sent, received:
            assert sum(sizes[3:]) >= given.nbytes, "the transfer did not start again"
        kill_daemon(cluster.directory)
        yard["B"] = a + 1
        kill_daemon(cluster.directory)
        with yard.stream(a) as flow:
            flow.scal(a.tiles[0, 0], alpha=0)
        assert (yard["B"][0, 1], a[0, 1]) == (2, 0)
        kill_daemon(cluster.directory)
        del yard["B"]
        held_job.release(cluster.cli)
        assert job.result(60)["s"] == 16 + held_job.ROUNDS
        cluster.down()
        with pytest.raises(ty.ClusterError, match="'tileyard down' was run"):
            a.to_numpy()


def test_put_and_get_start_again_when_the_daemon_is_killed_under_them(new_cluster, tmp_path):
    cluster = new_cluster("--agents", 2, *SMALL)
    given = np.random.default_rng(1).random((3000, 1000))
    np.savetxt(tmp_path / "A.csv", given, delimiter=",")

    def interrupt(counter, *words):
        """Once the command has read or written a few blocks of its 60 MB, more than gRPC buffers."""
        command = cluster.cli.start(*words)

        def under_way():
            lines = Path(f"/proc/{command.pid}/io").read_text().splitlines()
            return int(dict(line.split(": ") for line in lines)[counter]) > 5e6

        wait_until(under_way)
        kill_daemon(cluster.directory)
        assert command.wait(60) == 0, command.stderr.read()

    interrupt("rchar", "put", "A.csv", "A")
    interrupt("wchar", "get", "A", "B.csv")
    np.testing.assert_array_equal(np.loadtxt(tmp_path / "B.csv", delimiter=","), given)


def test_a_download_that_fails_after_its_job_has_succeeded_is_exit_1(cluster):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    answer = cluster.cli.json("gen", "random", 50, 50, "-o", "A.csv", exit=1, preexec_fn=limit_file_size)
    assert answer["state"] == "succeeded" and "cannot write" in answer["error"]["message"]


def test_a_submission_with_a_directory_goes_on_where_it_was_cut_short(cli, plugin, tmp_path):
    held_job.prepare(cli)
    directory = tmp_path / "yard"
    named = ["--cluster", directory]
    words = ["submit", "held.yaml", "--auto-resume", *named, *plugin, *SMALL]
    first = cli.start(*words, "--agents", 2)
    job = held_job.running(cli, *named)["job"]
    first.send_signal(signal.SIGUSR1)
    wait_until(lambda: cli.json("status", *named).get("checkpoint", {}).get("job_count"))
    first.terminate()
    assert first.wait(30) == 1 and f"again with --cluster {directory}" in first.stderr.read()
    assert_tidy(directory)

    assert "another workflow" in cli(*words, "--set", "rounds=5", exit=2).stderr
    flow = cli.cwd / "held.yaml"
    flow.write_text("# Neither a comment nor another path makes it another workflow.\n" + flow.read_text())
    second = cli.start("submit", "./held.yaml", *words[2:], "--json")
    held_job.running(cli, *named)
    kill_daemon(directory)
    held_job.release(cli)
    stdout, stderr = second.communicate(timeout=60)
    assert second.returncode == 0, stderr
    assert json.loads(stdout)["job"] == job and json.loads(stdout)["restarts"] >= 1
    held_job.assert_result(cli)
    assert_tidy(directory)
    assert not (directory / "journal.db").exists()


def test_run_keeps_the_journal_of_a_named_directory_only_while_it_may_be_needed(cli, tmp_path):
    generate = f"{cli.program} gen ones 9 -o @x >/dev/null"
    named = ["run", "--cluster", tmp_path / "yard", *SMALL]
    cli(*named, "--", "sh", "-c", generate)
    cli(*named, "--auto-resume", "--", "sh", "-c", f"{generate}; exit 5", exit=5)
    assert "3" in cli(*named, "--auto-resume", "--", cli.program, "norm", "@x").stdout
    assert not (tmp_path / "yard/journal.db").exists()
    assert_tidy(tmp_path / "yard")
