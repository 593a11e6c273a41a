"""Starting and stopping clusters, and what the CLI does when their processes die or freeze."""

import contextlib
import json
import os
import pty
import select
import signal
import socket
import stat
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import held_job
from harness import Cluster, is_running, processes_naming, wait_until

ENDLESS = """
arrays: {A: {rows: 64, cols: 64, tile: 8, fill: ones}}
steps:
  - for: i in 0..1000000000000
    do: ["axpy(A[0,0], A[1,1], alpha=0)"]
outputs: {A: never.csv}
"""
SMALL = ("--memory", "64M")


@pytest.fixture(autouse=True)
def endless(tmp_path):
    (tmp_path / "endless.yaml").write_text(ENDLESS)


def home_of(cli):
    return Path(cli.env["HOME"])


def processes_of(cli):
    """The supervisors, daemons and agents of the clusters under its home."""
    return processes_naming(f"{home_of(cli)}/")


def private_cluster_at_work(cli):
    command = cli.start("submit", "endless.yaml", "--agents", 2, *SMALL)
    directory = wait_until(lambda: next(home_of(cli).glob("tileyard-*/address"), None)).parent
    held_job.running(cli, "--cluster", directory)
    return command


@pytest.fixture(scope="module", autouse=True)
def frozen_cluster(tmp_path_factory):
    """With two commands that wait for its daemon. Their 25 s pass during the other tests."""
    with contextlib.closing(Cluster(tmp_path_factory.mktemp("home"), "--agents", 2, *SMALL)) as cluster:
        (cluster.cli.cwd / "endless.yaml").write_text(ENDLESS)
        watching = cluster.cli.start("submit", "endless.yaml")
        held_job.running(cluster.cli)
        cluster.signal(signal.SIGSTOP, cluster.pids())
        yield cluster, [watching, cluster.cli.start("status")]


def test_up_status_and_down_in_the_default_directory(cli):
    started = cli.json("up", "--agents", 2, "--cores", 1, *SMALL)
    try:
        status = cli.json("status")
        pids = [status["daemon"]["pid"], *(agent["pid"] for agent in status["agents"])]
        assert status["id"] == started["id"] and status["daemon"]["address"].startswith("127.0.0.1:")
        pids.append(int(Path(status["cluster"], "supervisor").read_text().split()[-1]))
        assert sorted(pids) == sorted(processes_of(cli)) and len(set(pids)) == 4
        for number, agent in enumerate(status["agents"]):
            assert (agent["id"], agent["state"], agent["cores"]) == (number, "ready", 1)
            assert agent["host"] == socket.gethostname() and agent["provider"] and agent["memory"] == 64 << 20
        assert stat.S_IMODE(os.stat(status["cluster"]).st_mode) == 0o700
        assert status["daemon"]["address"] in cli("status").stdout
        assert "already running" in cli("up", exit=2).stderr
        used = cli("gen", "ones", 3, "-o", "x.npy", "--agents", 5).stderr
        assert "--agents is ignored" in used and "private" not in used
    finally:
        cli("down")
    assert not any(map(is_running, pids))
    assert not (Path(status["cluster"]) / "address").exists()
    assert "tileyard down" in cli("status", "--cluster", status["cluster"], exit=3).stderr


def test_more_agents_than_cores_is_allowed_with_a_warning(cli):
    one_core = {min(os.sched_getaffinity(0))}
    result = cli("up", "--agents", 2, *SMALL, preexec_fn=lambda: os.sched_setaffinity(0, one_core))
    cli("down")
    assert result.stderr.count("warning: 2 agents") == 1 and "share 1 core" in result.stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--plugin", "endless.yaml"], "endless.yaml"),
        (["--provider", "pigeon"], "pigeon"),
        (["--memory", "1000T"], "memory"),
        (["--listen", "nonsense"], "nonsense"),
    ],
)
def test_a_start_up_error_is_reported_and_leaves_no_process(cli, options, cause):
    result = cli("up", "--agents", 2, *options, exit=3, timeout=30)
    assert "could not start" in result.stderr and cause in result.stderr
    assert not processes_of(cli)


def test_without_a_journal_agents_exit_with_a_killed_daemon_and_the_directory_can_be_used_again(new_cluster):
    cluster = new_cluster("--agents", 2, "--no-journal", *SMALL)
    command = cluster.cli.start("submit", "endless.yaml")
    held_job.running(cluster.cli)
    os.kill(cluster.pids()[0], signal.SIGKILL)
    assert command.wait(15) == 3 and cluster.address in command.stderr.read()
    wait_until(lambda: not any(map(is_running, cluster.pids())))
    assert cluster.address in cluster.cli("status", exit=3).stderr
    cluster.cli("up", *SMALL)
    assert len(cluster.status()["agents"]) == 1


def test_a_stale_default_directory_does_not_stop_a_private_cluster(cli):
    cli("up", *SMALL)
    for pid in processes_of(cli):
        os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not processes_of(cli))
    assert "private cluster" in cli("gen", "ones", 2, "-o", "x.npy").stderr


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP])
def test_the_loss_of_the_last_agent_is_named_and_down_leaves_nothing(new_cluster, tmp_path, fault):
    cluster = new_cluster("--patience", 3, *SMALL)
    victim = cluster.status()["agents"][0]
    command = cluster.cli.start("submit", "endless.yaml", "--json")
    held_job.running(cluster.cli)
    os.kill(victim["pid"], fault)
    stdout, stderr = command.communicate(timeout=60)
    assert command.returncode == 3 and "agent 0" in stderr and victim["host"] in stderr
    assert json.loads(stdout)["error"]["reason"] == "cluster_lost"
    assert "agent 0" in cluster.cli("status", exit=3).stderr
    cluster.cli("down", check=False)
    assert not any(map(is_running, cluster.pids())) and not (tmp_path / "never.csv").exists()


def test_a_wrong_token_is_exit_3(cluster, cli, tmp_path):
    (tmp_path / "address").write_text(cluster.address + "\n")
    (tmp_path / "token").write_text("not-the-token-of-this-cluster\n")
    for command in ("ls", "down"):
        assert "token" in cli(command, "--cluster", tmp_path, exit=3).stderr
    assert cluster.healthy()


def test_a_private_cluster_says_so_and_goes_with_its_command(cli, tmp_path):
    result = cli("gen", "identity", 5, "-o", "I.npy", "--agents", 2, "--json")
    assert "private cluster of 2 agents" in result.stderr and json.loads(result.stdout)["agents"] == 2
    np.testing.assert_array_equal(np.load(tmp_path / "I.npy"), np.eye(5))
    assert not processes_of(cli) and not list(home_of(cli).iterdir())


@pytest.mark.parametrize("frozen", [False, True])
def test_a_private_cluster_goes_even_when_its_command_is_killed(cli, tmp_path, frozen):
    command = private_cluster_at_work(cli)
    pids = processes_of(cli)
    assert len(pids) == 3
    for pid in pids:
        assert "/dev/shm" not in Path(f"/proc/{pid}/maps").read_text()
        if frozen:
            os.kill(pid, signal.SIGSTOP)
    command.kill()
    wait_until(lambda: not any(map(is_running, pids)))
    assert not list(home_of(cli).iterdir())
    assert [path.name for path in tmp_path.iterdir()] == ["endless.yaml"]


def test_ctrl_c_ends_a_private_cluster(cli):
    command = private_cluster_at_work(cli)
    command.send_signal(signal.SIGINT)
    assert command.wait(15) == 1 and "cancelled" in command.stderr.read()
    assert not processes_of(cli) and not list(home_of(cli).iterdir())


def test_a_terminal_shows_progress_and_ctrl_c_cancels_the_job(cluster, tmp_path):
    screen, terminal = pty.openpty()
    command = cluster.cli.start("submit", "endless.yaml", "--json", stderr=terminal, env={"TERM": "xterm"})
    shown = b""
    deadline = time.monotonic() + 30
    while shown.count(b"\rjob ") < 2 or b" tasks" not in shown:
        assert select.select([screen], [], [], max(0, deadline - time.monotonic()))[0], shown
        shown += os.read(screen, 4096)
    command.send_signal(signal.SIGINT)
    job = json.loads(command.communicate(timeout=15)[0])
    os.close(screen)
    os.close(terminal)
    assert command.returncode == 1 and job["state"] == "cancelled"
    assert cluster.cli.json("jobs", job["job"])["state"] == "cancelled"
    assert not (tmp_path / "never.csv").exists()


def test_run_gives_the_program_a_cluster_and_returns_its_exit_code(cli):
    script = f"import subprocess, sys; subprocess.run([{cli.program!r}, 'status', '--json']); sys.exit(7)"
    result = cli("run", "--agents", 2, *SMALL, "--", sys.executable, "-c", script, exit=7)
    assert len(json.loads(result.stdout)["agents"]) == 2
    assert "cannot run no-such-program" in cli("run", *SMALL, "--", "no-such-program", exit=2).stderr
    assert not processes_of(cli) and not list(home_of(cli).glob("*/*"))


@pytest.mark.parametrize("stop", ["signal", "down"])
def test_up_in_the_foreground_stays_until_it_is_stopped(cli, stop):
    service = cli.start("up", "--foreground", "--json", *SMALL)
    assert json.loads(service.stdout.readline())["id"] == cli.json("status")["id"]
    assert service.poll() is None
    service.terminate() if stop == "signal" else cli("down")
    assert service.wait(15) == 0 and not processes_of(cli)


def test_no_command_waits_for_ever_on_a_frozen_daemon(frozen_cluster):
    cluster, commands = frozen_cluster
    for command in commands:
        assert command.wait(45) == 3 and cluster.address in command.stderr.read()
    cluster.down()
    assert not any(map(is_running, cluster.pids()))
