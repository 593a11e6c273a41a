"""Clusters in the allocations of a real Slurm. Their tiles cross libfabric."""

import contextlib
import json
import os
import re
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

import held_job
from harness import BIN, ROOT, wait_until
from harness.slurm import Slurm, need_slurm

SERVICE = ROOT / "deploy/slurm/service.sbatch"
BATCH = ROOT / "deploy/slurm/batch.sbatch"
TILEYARD = BIN / "tileyard"
FABRIC = ["--no-shared-memory", "--memory", "128M"]


@pytest.fixture(scope="module")
def slurm():
    need_slurm()
    with contextlib.closing(Slurm()) as started:
        yield started


@pytest.fixture
def login(slurm, tmp_path, tmp_path_factory):
    """A user's shell on the login node. What a test leaves in the queue is cancelled."""

    def jobs():
        return set(slurm("squeue", "-h", "-o", "%i").stdout.split())

    before = jobs()
    with contextlib.closing(slurm.cli(tmp_path, tmp_path_factory.mktemp("home"))) as cli:
        yield cli
    if left := jobs() - before:
        slurm("scancel", *left, check=False)


@pytest.fixture(scope="module")
def sleeper(build_plugin):
    """The options for a kernel that keeps a job running and the cores free."""
    return ["--plugin", build_plugin("tests/system/plugins/nap.cc")]


@pytest.fixture(scope="module", autouse=True)
def expiring(slurm, sleeper, tmp_path_factory):
    """A client of a job with Slurm's shortest limit, a minute, which passes during the other tests."""
    home = tmp_path_factory.mktemp("home")
    with contextlib.closing(slurm.cli(home, home)) as cli:
        job = slurm.sbatch(cli, "-N2", "--time=1", SERVICE, *sleeper, *FABRIC)
        ready(slurm, cli, job)
        yield cli, job, start_endless_job(cli)


def directory_of(cli, job):
    return Path(cli.env["HOME"]) / ".tileyard" / f"job-{job}"


def ready(slurm, cli, job):
    def status():
        assert slurm.state(job) in ("PENDING", "RUNNING"), (cli.cwd / f"slurm-{job}.out").read_text()
        answer = cli.json("status", "--cluster", directory_of(cli, job), check=False)
        return answer.get("state") == "ready" and answer

    return wait_until(status, 60)


def start_endless_job(cli):
    """On a cluster with the plugin `sleeper`."""
    (cli.cwd / "endless.yaml").write_text(
        "arrays: {A: {rows: 4, cols: 4, fill: ones}}\nsteps:\n"
        "  - for: i in 0..100000\n    do:\n      - nap(A[0,0], 100)\n"
    )
    client = cli.start("submit", "endless.yaml")
    wait_until(lambda: "running" in cli("jobs").stdout)
    return client


def submit(cli, *options):
    return json.loads(cli("up", "--slurm", "--json", *options).stdout)


def assert_solves(cli, *options):
    a = np.random.default_rng(1).standard_normal((90, 90)) + 20 * np.eye(90)
    np.save(cli.cwd / "A.npy", a)
    np.save(cli.cwd / "b.npy", a @ np.arange(90))
    job = cli.json("solve", "A.npy", "b.npy", "-o", "x.npy", "--tile", 16, *options)
    np.testing.assert_allclose(np.load(cli.cwd / "x.npy"), np.arange(90), atol=1e-10)
    assert job["fabric_bytes"] > 0
    return job


def assert_nothing_is_left(slurm, cli):
    home = cli.env["HOME"]
    wait_until(lambda: not [command for command in slurm.namespace.commands() if home + "/" in command])
    assert not list(Path(home).glob(".tileyard/*/address"))
    assert not list(Path(home).glob(".tileyard/run-*")) and not list(Path(home).glob(".tileyard/batch-*"))


def test_the_service_script_serves_the_login_node_through_tls_until_down(slurm, login):
    job = slurm.sbatch(login, "-N3", SERVICE, *FABRIC)
    status = ready(slurm, login, job)
    assert login.json("status")["id"] == status["id"]
    assert (directory_of(login, job) / "certificate.pem").exists()
    environments = [Path(f"/proc/{agent['pid']}/environ").read_text() for agent in status["agents"]]
    assert [re.search(r"SLURMD_NODENAME=(\w+)", text)[1] for text in environments] == ["n1", "n2", "n3"]
    token = (directory_of(login, job) / "token").read_text().strip()
    assert not any(token in text for text in environments + slurm.namespace.commands())
    assert assert_solves(login)["agents"] == 3
    login("down")
    assert slurm.wait(job) == ("COMPLETED", 0)
    assert_nothing_is_left(slurm, login)


@pytest.mark.parametrize(("fill", "code"), [("spd", 0), ("zeros", 1), ("nonsense", 2)])
def test_the_batch_script_returns_the_exit_code_of_the_workflow(slurm, login, fill, code):
    (login.cwd / "my flow.yaml").write_text(
        f"params: {{n: 5}}\narrays: {{A: {{rows: n, cols: n, tile: 16, fill: {fill}}}}}\n"
        "steps: [L = cholesky(A)]\noutputs: {A: A.npy, L: L.npy}\n"
    )
    login.env["TILEYARD_CLUSTER"] = str(login.cwd / "another")
    job = slurm.sbatch(
        login, "-N2", "-o", "out", "-e", "err", BATCH, "my flow.yaml", "--set", "n=70", "--json", *FABRIC
    )
    assert slurm.wait(job)[1] == code, (login.cwd / "err").read_text()
    if code == 0:
        a, l = np.load(login.cwd / "A.npy"), np.load(login.cwd / "L.npy")
        np.testing.assert_allclose(l, np.linalg.cholesky(a), atol=1e-12)
        result = json.loads((login.cwd / "out").read_text())
        assert (len(l), result["agents"], result["fabric_bytes"] > 0) == (70, 2, True)
    assert_nothing_is_left(slurm, login)


def test_a_copied_script_takes_the_programs_from_the_path_or_says_that_it_cannot(slurm, login):
    script = shutil.copy(SERVICE, login.cwd)
    login.env["PATH"] = "/usr/sbin:/usr/bin:/bin"
    assert slurm.wait(slurm.sbatch(login, "-o", "out", script)) == ("FAILED", 2)
    assert "nor in PATH" in (login.cwd / "out").read_text()
    login.env["PATH"] += f":{BIN}"
    job = slurm.sbatch(login, script, "--idle-timeout", 0.5, *FABRIC)
    assert slurm.wait(job) == ("COMPLETED", 0)
    assert "idle" in login("status", exit=3).stderr


def run_status(slurm, login, sbatch_options, *options):
    command = (
        f"{TILEYARD} run --no-shared-memory {' '.join(options)} -- sh -c '{TILEYARD} status --json; exit 7'"
    )
    job = slurm.sbatch(login, "-o", "out", "-e", "err", *sbatch_options, "--wrap", command)
    assert slurm.wait(job) == ("FAILED", 7), (login.cwd / "err").read_text()
    assert_nothing_is_left(slurm, login)
    return json.loads((login.cwd / "out").read_text())["agents"]


def test_agents_take_the_cores_and_the_memory_of_the_allocation_and_no_more(slurm, login):
    agents = run_status(slurm, login, ["-N2", "--mem=400M"])
    assert [(agent["cores"], agent["memory"]) for agent in agents] == [(1, 300 << 20)] * 2


def need_two_cores(slurm):
    if not re.search(r"ThreadsPerCore=1\b", slurm("slurmd", "-C").stdout) or os.cpu_count() < 2:
        pytest.skip("two CPUs are not two cores here")


# The variable does to any Slurm what -c does from 23.11 on.
@pytest.mark.parametrize(
    "shape",
    [
        ["--ntasks-per-node=2"],
        ["--cpus-per-task=2"],
        ["--ntasks-per-node=2", "--export=ALL,SRUN_CPUS_PER_TASK=1"],
    ],
)
def test_an_agent_gets_all_of_its_node_however_the_job_asked_for_it(slurm, login, shape):
    need_two_cores(slurm)
    agents = run_status(slurm, login, ["-N2", "--mem-per-cpu=200M", *shape])
    assert [(agent["cores"], agent["memory"]) for agent in agents] == [(2, 300 << 20)] * 2
    assert "Slurm gave" not in (login.cwd / "err").read_text()


def test_up_says_so_if_the_site_gives_the_agents_less_than_the_job_has(slurm, login):
    need_two_cores(slurm)
    narrow = login.cwd / "srun"
    narrow.write_text(f'#!/bin/bash\nexec {shutil.which("srun")} "${{@/#--whole/--cpus-per-task=1}}"\n')
    narrow.chmod(0o755)
    login.env["PATH"] = f"{login.cwd}:{login.env['PATH']}"
    said = login("up", "--slurm", "--", "-N1", "--ntasks-per-node=2", "--mem-per-cpu=200M").stderr
    assert "only 1 of the job's 2 CPUs" in said and "only 200 MiB of the job's 400 MiB" in said


def test_work_for_a_slurm_cluster_does_not_fall_back_to_the_login_node(slurm, login):
    work = ["gen", "ones", 3, "-o", "a.npy"]
    up = submit(login, *FABRIC, "--", "-N1")
    directory, job = Path(up["cluster"]), up["cluster"].rpartition("-")[2]

    # As if the daemon were out of reach, on a file system whose locks are local to each node.
    address = (directory / "address").read_text()
    (directory / "address").write_text("127.0.0.1:9")
    (directory / "lock").unlink()
    (directory / "lock").touch()
    (directory / "supervisor").unlink()
    assert f"does not answer, though Slurm job {job} is running" in login(*work, exit=3).stderr
    (directory / "address").write_text(address)

    slurm("scancel", job)
    slurm.wait(job)
    assert "does not fall back to this host" in login(*work, exit=3).stderr
    assert not (login.cwd / "a.npy").exists()
    assert "private cluster" in login(*work, "--launcher", "local").stderr
    login("down")
    assert "private cluster" in login(*work).stderr


def test_under_salloc_even_one_command_computes_on_the_nodes(slurm, login):
    command = [TILEYARD, "bench", "cholesky", "--n", 200, "--tile", 32, "--json", *FABRIC]
    assert json.loads(slurm("salloc", "-N2", *command, env=login.env, cwd=login.cwd).stdout)["agents"] == 2
    assert_nothing_is_left(slurm, login)


def test_the_agents_of_one_node_divide_it(slurm, login):
    agents = run_status(slurm, login, ["-N2", "--mem=400M"], "--agents=3")
    assert [agent["memory"] >> 20 for agent in agents] == [300, 150, 150]


def test_an_agent_for_each_numa_domain_counts_only_those_of_the_allocation(slurm, login):
    assert len(run_status(slurm, login, ["-N2", "--mem=400M"], "--agent-per-numa")) == 2


def test_two_jobs_of_one_user_do_not_collide_and_scancel_tells_the_client(slurm, login, sleeper):
    first, second = (slurm.sbatch(login, "-N2", SERVICE, *sleeper, *FABRIC) for _ in range(2))
    assert ready(slurm, login, first)["id"] != ready(slurm, login, second)["id"]
    message = login("ls", exit=2).stderr
    assert f"job-{first}" in message and f"job-{second}" in message and "--cluster" in message
    login("down", "--cluster", directory_of(login, first))
    assert_solves(login)
    client = start_endless_job(login)
    slurm("scancel", second)
    assert re.search(rf"Slurm job {second} (was|is) cancelled", client.communicate(timeout=60)[1])
    assert client.returncode == 3
    assert slurm.wait(second)[0] == "CANCELLED"
    assert f"Slurm job {second} was cancelled" in login("status", exit=3).stderr
    assert_nothing_is_left(slurm, login)


def test_up_under_salloc_ends_with_the_allocation_although_slurm_does_not_own_the_daemon(slurm, login):
    script = f"{TILEYARD} up --json {' '.join(FABRIC)} && {TILEYARD} bench cholesky --n 200 --tile 32 --json"
    done = slurm("salloc", "-N2", "sh", "-c", script, env=login.env, cwd=login.cwd)
    up, bench = map(json.loads, done.stdout.splitlines())
    assert re.search(r"/job-\d+$", up["cluster"])
    assert bench["agents"] == 2 and bench["fabric_bytes"] > 0
    assert_nothing_is_left(slurm, login)
    assert "Slurm job" in login("status", exit=3).stderr


def test_up_submits_a_job_and_restart_keeps_it_through_a_crash_and_a_new_plugin(slurm, login, build_plugin):
    plugin = login.cwd / "it's a plugin.so"
    shutil.copy(build_plugin("examples/c_kernel/clip.c"), plugin)
    up = login("up", "--slurm", "--plugin", plugin, *FABRIC, "--json", "--", "-N2")
    job = re.search(r"Slurm job (\d+) is", up.stderr)[1]
    old = json.loads(up.stdout)
    assert len(old["agents"]) == 2 and "kms" not in login("kernels").stdout

    os.kill(old["agents"][1]["pid"], signal.SIGKILL)
    wait_until(lambda: [agent["state"] for agent in login.json("status")["agents"]] == ["ready"])

    plugin.unlink()
    plugin.write_text("half a library")
    assert plugin.name in login("restart", exit=2).stderr
    assert login.json("status")["id"] == old["id"]

    shutil.copy(build_plugin("examples/first_kernel/kernel.cc"), plugin)
    assert login.json("restart")["id"] != old["id"]
    assert "kms" in login("kernels").stdout
    assert_solves(login)
    assert slurm.state(job) == "RUNNING"
    login("down")
    assert slurm.wait(job) == ("COMPLETED", 0)
    assert_nothing_is_left(slurm, login)


def test_a_queued_cluster_shows_its_state_and_down_or_ctrl_c_withdraws_it(slurm, login):
    named = ["--cluster", login.cwd / "yard"]
    job = submit(login, "--detach", *named, "--", "-p", "closed")["slurm_job"]
    assert f"Slurm job {job} is pending" in login("status", *named, exit=3).stderr
    assert f"Slurm job {job} is pending" in login("up", *named, exit=2).stderr
    login("down", *named)
    assert slurm.state(job) == "CANCELLED"

    job = submit(login, "--detach", "--", "-p", "closed")["slurm_job"]
    assert f"Slurm job {job} is pending" in login("gen", "ones", 3, "-o", "a.npy", exit=3).stderr
    login("down")

    waiting = login.start("up", "--slurm", "--", "-p", "closed")
    job = re.search(r"Slurm job (\d+) is pending", waiting.stderr.readline())[1]
    waiting.send_signal(signal.SIGINT)
    assert waiting.wait(30) == 1
    assert slurm.state(job) == "CANCELLED"
    assert "invalid partition" in login("up", "--slurm", "--", "-p", "nowhere", exit=2).stderr


@pytest.fixture(scope="module")
def counter(build_plugin):
    return ["--plugin", build_plugin(held_job.PLUGIN, "held.cc")]


def await_checkpoint(cli, *options):
    wait_until(lambda: cli.json("status", *options).get("checkpoint", {}).get("job_count"))


def test_the_service_outlives_an_agent_and_its_daemon_and_goes_on_in_another_job(slurm, login, counter):
    held_job.prepare(login)
    (login.cwd / "held.yaml").write_text(held_job.WORKFLOW.replace("end.csv", "{keep: A}"))
    login.env["TILEYARD_CLUSTER"] = str(login.cwd / "yard")
    first = slurm.sbatch(login, "-N3", SERVICE, *counter, *FABRIC)
    wait_until(lambda: (login.cwd / "yard/launch").exists(), 60)
    job = login.json("submit", "held.yaml", "--detach")["job"]
    held_job.running(login)
    status = login.json("status")
    os.kill(status["agents"][0]["pid"], signal.SIGKILL)
    wait_until(lambda: [agent["state"] for agent in login.json("status")["agents"]] == ["ready"] * 2)
    os.kill(status["daemon"]["pid"], signal.SIGKILL)
    wait_until(lambda: login.json("status")["daemon"]["pid"] != status["daemon"]["pid"])
    slurm("scancel", "--signal=USR1", first)  # to the steps, as for --signal without B:
    await_checkpoint(login)
    assert len(login.json("status")["agents"]) == 2
    slurm("scancel", first)
    slurm.wait(first)

    held_job.release(login)
    second = slurm.sbatch(login, "-N2", SERVICE, *FABRIC)
    wait_until(lambda: (login.cwd / "yard/launch").exists() and slurm.state(second) == "RUNNING", 60)
    login("wait", job)
    login("get", "A", "end.csv")
    held_job.assert_result(login)
    assert len(login.json("drain", 1)["agents"]) == 1
    login("down")
    assert slurm.wait(second) == ("COMPLETED", 0)
    wait_until(lambda: not [command for command in slurm.namespace.commands() if "/yard" in command])


def test_a_batch_job_checkpoints_on_the_warning_and_goes_on_when_it_is_requeued(slurm, login, counter):
    held_job.prepare(login)
    job = slurm.sbatch(
        login, "-N2", "-o", "out", "-e", "err", BATCH, "held.yaml", "--json", *counter, *FABRIC
    )
    named = ["--cluster", Path(login.env["HOME"], ".tileyard", f"batch-{job}")]
    held_job.running(login, *named)
    slurm("scancel", "--batch", "--signal=USR1", job)
    await_checkpoint(login, *named)
    slurm("scontrol", "requeue", job)
    wait_until(lambda: slurm.state(job) == "PENDING", 60)
    held_job.release(login)
    # A node refuses a launch in the second in which it ended the job's last run.
    slurm("scontrol", "update", f"job={job}", "StartTime=now+2")
    assert slurm.wait(job, 120) == ("COMPLETED", 0), (login.cwd / "err").read_text()
    assert json.loads((login.cwd / "out").read_text().splitlines()[-1])["restarts"] >= 1
    held_job.assert_result(login)
    assert_nothing_is_left(slurm, login)


FAULTY_NODE = """
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
__attribute__((constructor)) static void on_load(void) {
  const char* node = getenv("SLURMD_NODENAME");
  if (node && strcmp(node, "n2") == 0) FAULT;
}
"""


@pytest.mark.parametrize(
    ("fault", "timeout", "message"),
    [("_exit(9)", 60, "on n2 (exit code 9)"), ("pause()", 5, "of 3 agents registered within 5 s")],
)
def test_an_agent_that_never_starts_fails_the_job_with_the_cause(
    slurm, login, build_plugin, fault, timeout, message
):
    source = (ROOT / "examples/c_kernel/clip.c").read_text() + FAULTY_NODE.replace("FAULT", fault)
    plugin = build_plugin(source, "faulty.c")
    done = login(
        "up", "--slurm", "--plugin", plugin, "--startup-timeout", timeout, *FABRIC, "--", "-N3", exit=3
    )
    assert message in done.stderr
    assert_nothing_is_left(slurm, login)


def test_a_stale_directory_is_not_taken_for_a_cluster_and_can_be_used_again(slurm, login):
    old = submit(login, *FABRIC, "--", "-N2")
    stale = login.cwd / "stale"
    shutil.copytree(old["cluster"], stale)
    login("down")
    shutil.copytree(stale, old["cluster"], dirs_exist_ok=True)
    assert "Slurm job" in login("status", "--cluster", stale, exit=3).stderr
    new = submit(login, *FABRIC, "--", "-N2")
    assert login.json("status")["id"] == new["id"]
    login("up", "--slurm", "--cluster", stale, *FABRIC, "--", "-N2")
    assert_solves(login, "--cluster", stale)


def test_the_time_limit_leaves_nothing_and_tells_the_client(slurm, expiring):
    cli, job, client = expiring
    assert slurm.wait(job, 150)[0] == "TIMEOUT"
    assert f"Slurm job {job} reached its time limit" in client.communicate(timeout=30)[1]
    assert client.returncode == 3
    assert f"Slurm job {job} reached its time limit" in cli("status", exit=3).stderr
    assert_nothing_is_left(slurm, cli)
