"""Team programs: global memory, futures, remote calls, arrays and faults.

The programs in plugins/ check their own results, so `team.run` fails the test if one is wrong.
"""

import contextlib
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tileyard as ty
from harness import Cluster, make_workflow, wait_until
from harness.workflows import Result
from tileyard.v1 import error_pb2, job_pb2, tileyard_pb2

Error = error_pb2.Error
FABRIC = ["--no-shared-memory", "--provider", "tcp", "--strict-registration"]


@pytest.fixture(scope="module")
def plugins(build_plugin):
    sources = ["tests/system/plugins/team_memory.cc", "tests/system/plugins/team_calls.cc"]
    with ThreadPoolExecutor() as pool:
        libraries = pool.map(build_plugin, sources)
    return [f"--plugin={library}" for library in libraries]


TEAMS = {
    "1": (1, 2, []),
    "3-shm": (3, 1, []),
    "3-tcp": (3, 1, FABRIC),
    "3-rxm": (3, 1, ["--no-shared-memory", "--provider", "tcp;ofi_rxm"]),
    "3-polled": (3, 1, ["--no-shared-memory", "--provider", "shm"]),
}


@pytest.fixture(scope="module", params=TEAMS)
def team(request, plugins, tmp_path_factory):
    agents, cores, transport = TEAMS[request.param]
    options = ["--agents", agents, "--cores", cores, "--memory", "64M", *transport, *plugins]
    with contextlib.closing(Cluster(tmp_path_factory.mktemp("home"), *options)) as cluster:
        cluster.remote = bool(transport)
        yield cluster


def memory_used(cluster):
    agents = cluster.stub.GetCluster(tileyard_pb2.GetClusterRequest()).agents
    return sum(agent.memory_used for agent in agents)


def running(cluster, step):
    """Submits a step that does not end, and returns once its members have their memory."""
    wait_until(lambda: memory_used(cluster) < 100_000)
    job = cluster.submit(make_workflow(step), wait=False)
    wait_until(lambda: memory_used(cluster) > 800_000 * cluster.agents)
    return job.id


def ended(cluster, job):
    def final():
        state = cluster.stub.GetJob(tileyard_pb2.GetJobRequest(id=job))
        return state if state.state in (job_pb2.Job.FAILED, job_pb2.Job.CANCELLED) else None

    return wait_until(final)


@pytest.mark.parametrize("n", [0, 1, 4096, 4097, 70_000])
def test_puts_and_gets_of_any_size_arrive(team, n):
    team.run(f"copies({n})")


def test_strided_and_irregular_copies_touch_only_their_elements(team):
    team.run("scattered_copies()")


def test_atomics_hand_out_each_ticket_once(team):
    tickets = 3000 * team.agents
    assert team.run("s = tickets(3000)", ["s"])["s"] == tickets * (tickets - 1) // 2


def test_completion_is_eager_on_one_host_and_deferred_on_request(team):
    assert team.run("near = completions()", ["near"])["near"] == (not team.remote)


def test_global_memory_is_budgeted_reused_and_freed(team):
    team.run(f"reuses_memory({24 << 20})")
    wait_until(lambda: memory_used(team) < 100_000)


def test_a_step_does_not_hoard_what_it_has_deallocated(team):
    job = running(team, "grows_and_sleeps()")
    wait_until(lambda: 9 <= memory_used(team) / team.agents / 2**20 < 10)
    team.cli("cancel", job)
    ended(team, job)


def test_declared_memory_is_reserved_for_one_step_at_a_time(team):
    x = np.arange(50.0)
    result = team.run(f"steps = halve_until_small(X, memory={40 << 20})", ["steps", "X"], X=x)
    assert result["steps"] == 6
    np.testing.assert_array_equal(result["X"], x / 64)
    assert team.fail(f"s = halve_until_small(X, memory={70 << 20})", X=x).reason == Error.OUT_OF_MEMORY


@pytest.mark.parametrize("layout", [{}, dict(structure="lower"), dict(distribution="single")], ids=str)
def test_tasks_see_what_a_step_wrote_and_not_their_old_copies(team, layout):
    a = np.random.default_rng(1).integers(9, size=(23, 23)).astype(float)
    a = np.tril(a) if "structure" in layout else a
    steps = ["before = matmul(A, A)", "f = scale_tiles(A, by)", "after = matmul(A, A)"]
    layouts = dict(A=dict(tile=5, **layout), by=dict(tile=2))
    result = team.run(steps, ["before", "f", "after"], layouts=layouts, A=a, by=np.arange(4.0))
    expected = 3 * a
    expected[::5, ::5] += team.agents * (team.agents + 1) // 2
    expected = np.tril(expected) if "structure" in layout else expected
    assert result["f"] == 3
    np.testing.assert_array_equal(result["before"], a @ a)
    np.testing.assert_array_equal(result["after"], expected @ expected)


def test_the_cli_and_python_call_a_team_program_by_name(team):
    tickets = 10 * team.agents
    assert str(tickets * (tickets - 1) // 2) in team.cli("call", "tickets", "10").stdout
    with ty.connect(team.directory) as yard:
        assert yard.routines.tickets(10) == tickets * (tickets - 1) // 2


@pytest.mark.parametrize("n", [0, 8180, 300_000])
def test_remote_calls_carry_containers_views_and_exceptions(team, n):
    team.run(f"arguments_travel({n})")


@pytest.mark.parametrize(("chains", "hops"), [(4, 100), (20_000, 1)])
def test_a_step_ends_only_after_its_one_way_calls(team, chains, hops):
    layouts = dict(A=dict(tile=1))
    result = team.run(f"relay(A, {chains}, {hops})", ["A"], layouts=layouts, A=np.zeros(4, np.int64))
    np.testing.assert_array_equal(result["A"], [chains // 4 * team.agents] * 4)


def test_distributed_and_named_objects(team):
    team.run("objects(500)")


def test_steps_of_several_jobs_share_the_workers(team):
    sleeper = running(team, "misbehave('spin')")
    jobs = [team.submit(make_workflow("objects(50)"), wait=False).id for _ in range(3)]
    np.testing.assert_array_equal(team.run("B = matmul(A, A)", ["B"], A=np.eye(9))["B"], np.eye(9))
    for job in jobs:
        team.cli("wait", job)
    team.cli("cancel", sleeper)
    assert ended(team, sleeper).state == job_pb2.Job.CANCELLED


FAULTS = {
    "misbehave('past the end')": "out of range: 100001 from element 0 of an allocation of 100000 on member 0",
    "misbehave('before the start')": "out of range: 1 from element -1",
    "misbehave('null')": "that is null",
    "misbehave('misaligned')": "aligned to its type",
    "misbehave('too much')": "has no room for 1099511627776 elements",
    "misbehave('throw')": "misbehave(): member LAST: out of cheese",
    "misbehave('leave an operation')": "member LAST returned with 1 of its operations under way",
    'misbehave("leave a callback\'s operation")': "returned with 1 of its operations under way",
    "misbehave('ignore a failure')": "not so: false",
    "misbehave('wait in a callback')": "waits inside a callback",
    "misbehave('wait for ever')": "member LAST waits for a future",
    "miscall('one-way')": "member LAST: boom",
    "miscall('awaited')": "a remote call to member LAST: boom",
    "miscall('nobody')": "of a team of",
    "misuse_arrays(X, 'write an input')": "which the job may only read",
    "misuse_arrays(X, 'unnamed')": "does not name it in `reads`",
    "misuse_arrays(X, 'undeclared write')": "does not name it in `writes`",
    "misuse_arrays(X, 'no such tile')": "stores no tile (99, 0)",
    "keep_pointer(X, false)": "X holds float64, but keep_pointer needs int64",
}
FAULTS_AMONG_SEVERAL = {
    "misbehave('return')": "member LAST",
    'misbehave("free another\'s")': "can deallocate only what it has allocated",
    "miscall('unmade')": "a distributed object that member LAST never made",
}


def test_a_fault_fails_the_job_with_its_cause_and_leaves_the_cluster_usable(team):
    faults = FAULTS | (FAULTS_AMONG_SEVERAL if team.agents > 1 else {})
    faults |= {"miscall('freed')": "member LAST has deallocated"} if team.remote else {}
    team.upload("X", np.ones(3))
    for step, cause in faults.items():
        message = team.fail(step, X=dict(use="X")).message
        assert cause.replace("LAST", str(team.agents - 1)) in message, step
    team.cli("rm", "X")
    team.run("copies(10)")
    wait_until(lambda: memory_used(team) < 100_000)


def test_a_pointer_from_a_finished_job_is_refused(team):
    kept = team.run("keep_pointer(K, false)", ["K"], K=np.zeros(6, np.int64))["K"]
    error = team.fail("keep_pointer(K, true)", K=kept)
    assert error.reason == Error.INVALID_INPUT
    assert "from a finished job" in error.message


def test_a_cancel_reaches_members_that_sleep(team):
    job = running(team, "misbehave('sleep')")
    team.cli("cancel", job)
    assert ended(team, job).state == job_pb2.Job.CANCELLED
    team.run("copies(10)")


@pytest.mark.parametrize("checkpoint", [False, True])
def test_a_job_whose_agent_is_lost_in_a_step_ends_right(new_cluster, plugins, checkpoint):
    cluster = new_cluster("--agents", 2, "--memory", "64M", *FABRIC, *plugins)
    workflow = make_workflow("total = count_up(X, 300)", ["total", "X"], tile=3, X=np.arange(10))
    job = cluster.submit(workflow, wait=False).id
    wait_until(lambda: cluster.stub.GetJob(tileyard_pb2.GetJobRequest(id=job)).tasks >= 2)
    if checkpoint:
        cluster.cli("checkpoint")
    os.kill(cluster.pids()[2], signal.SIGKILL)
    result = Result(cluster.stub.WaitJob(tileyard_pb2.WaitJobRequest(id=job)))
    assert result["total"] == 300 * 301 // 2
    np.testing.assert_array_equal(result["X"], np.arange(10) + 300)


@pytest.mark.parametrize(
    ("options", "fault"),
    [(["--no-journal"], signal.SIGKILL), (["--spool-budget", 0, "--patience", 3, *FABRIC], signal.SIGSTOP)],
    ids=["killed", "frozen"],
)
def test_a_job_that_cannot_run_again_fails_and_names_the_lost_agent(new_cluster, plugins, options, fault):
    cluster = new_cluster("--agents", 2, "--memory", "64M", *options, *plugins)
    cluster.upload("X", np.arange(10), tile=3)
    victim = cluster.status()["agents"][1]
    job = cluster.submit(make_workflow("total = count_up(X, 3000)", X=dict(use="X")), wait=False).id
    wait_until(lambda: cluster.stub.GetJob(tileyard_pb2.GetJobRequest(id=job)).tasks >= 2)
    os.kill(victim["pid"], fault)
    error = ended(cluster, job).error
    assert error.reason == Error.DATA_LOST
    assert "'X'" in error.message and f"agent 1 on {victim['host']}" in error.message
    cluster.run("copies(10)")
