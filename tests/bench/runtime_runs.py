"""Measurements of the runtime's own costs: tasks that do nothing, small jobs, starting and idling."""

import functools
import itertools
import statistics
import time

from clusters import cluster_of, plugin
from harness import ROOT, make_workflow, wait_until
from meters import PeakMemory, cpu_seconds
from recovery_runs import fsync_ms
from tileyard.v1 import job_pb2, tileyard_pb2, workflow_pb2

TASKS_PER_BATCH = 2000
COUNTERS = {"use": "A"}


def _loop(bounds, *body):
    return {"for": bounds, "do": list(body)}


def _keep_counters(cluster, n):
    cluster.run([], {"A": {"keep": "A"}}, A=dict(rows=n, cols=n, tile=1, structure="lower"))


def _checked_rate(cluster, job, seconds):
    assert job.state == job_pb2.Job.SUCCEEDED, job.error
    assert cluster.run("wrong = empty_cholesky_errors(A)", A=COUNTERS)["wrong"] == 0
    return {"tasks_per_s": job.tasks / seconds}


def loop_nest(n):
    nest = _loop(
        "k in 0..A.tile_rows",
        "empty_potrf(A[k,k])",
        _loop("i in k+1..A.tile_rows", "empty_trsm(A[k,k], A[i,k])"),
        _loop(
            "j in k+1..A.tile_rows",
            "empty_syrk(A[j,k], A[j,j])",
            _loop("i in j+1..A.tile_rows", "empty_gemm(A[i,k], A[j,k], A[i,j])"),
        ),
    )
    with cluster_of("1x2") as cluster:
        _keep_counters(cluster, n)
        job = cluster.run([nest], A=COUNTERS).job
        return _checked_rate(cluster, job, job.seconds)


def _empty_cholesky_tasks(n):
    def task(kernel, *tiles):
        return workflow_pb2.Task(kernel=kernel, tiles=[dict(array="A", row=i, col=j) for i, j in tiles])

    for k in range(n):
        yield task("empty_potrf", (k, k))
        yield from (task("empty_trsm", (k, k), (i, k)) for i in range(k + 1, n))
        for j in range(k + 1, n):
            yield task("empty_syrk", (j, k), (j, j))
            yield from (task("empty_gemm", (i, k), (j, k), (i, j)) for i in range(j + 1, n))


@functools.cache
def _stream_requests(n):
    batches = itertools.batched(_empty_cholesky_tasks(n), TASKS_PER_BATCH)
    return [
        tileyard_pb2.StreamJobRequest(open=dict(workflow=make_workflow([], A=COUNTERS))),
        *(tileyard_pb2.StreamJobRequest(batch=dict(tasks=batch)) for batch in batches),
        tileyard_pb2.StreamJobRequest(close=True),
    ]


def streamed_tasks(n):
    """As for Dask, the tasks exist before the clock starts, and serialising and sending them counts."""
    requests = _stream_requests(n)
    with cluster_of("2x1") as cluster:
        _keep_counters(cluster, n)
        start = time.perf_counter()
        *_, job = cluster.stub.StreamJob(iter(requests))
        return _checked_rate(cluster, job, time.perf_counter() - start)


def _repeated_tasks(cluster, tasks):
    """So many tasks on the same hundred tiles."""
    nest = _loop("r in 0..rounds", _loop("i in 0..100", "empty_potrf(A[i,0])"))
    rounds = tasks // 100
    result = cluster.run([nest], ["A"], {"rounds": rounds}, A=dict(rows=100, cols=1, tile=1))
    assert (result["A"] == rounds).all()
    return result.job


def loop_memory(tasks):
    with cluster_of("2x1") as cluster, PeakMemory(cluster.pids()) as peak:
        _repeated_tasks(cluster, tasks)
    return {"mib": peak.total_mib}


def daemon_cost(tasks):
    with cluster_of("2x1") as cluster:
        _repeated_tasks(cluster, 100)
        daemon = cluster.pids()[:1]
        before = cpu_seconds(daemon)
        job = _repeated_tasks(cluster, tasks)
        cpu_ms = 1e3 * (cpu_seconds(daemon) - before)
    return {"cpu_ms": cpu_ms, "seconds": job.seconds, "bytes": job.replicated_bytes}


def _round_trip_ms(cluster, workflow):
    start = time.perf_counter()
    assert cluster.submit(workflow).state == job_pb2.Job.SUCCEEDED
    return 1e3 * (time.perf_counter() - start)


def one_task_alone():
    """Round trips from Python on an idle cluster."""
    one_task = make_workflow("empty_potrf(A[0,0])", A=COUNTERS)
    with cluster_of("2x1") as cluster:
        _keep_counters(cluster, 1)
        times = [_round_trip_ms(cluster, one_task) for _ in range(300)]
        assert cluster.download("A").item() == len(times)
    return {"ms": statistics.median(times), "allowed_ms": 2 + fsync_ms(100)}


def one_task_beside_cholesky(large_n):
    """Round trips from Python for as long as a Cholesky runs on the cluster."""
    one_task = make_workflow("empty_potrf(A[0,0])", A=COUNTERS)
    with cluster_of("2x1") as cluster:

        def now(job):
            return cluster.stub.GetJob(tileyard_pb2.GetJobRequest(id=job.id))

        _keep_counters(cluster, 1)
        spd = dict(rows=large_n, cols=large_n, fill="spd", structure="symmetric")
        cluster.run([], {"K": {"keep": "K"}}, K=spd)
        factor = make_workflow(
            "L = cholesky(K, overwrite=true, check=false)", K={"use": "K", "consume": True}
        )
        large = cluster.submit(factor, wait=False)
        wait_until(lambda: now(large).state != job_pb2.Job.QUEUED)
        times = [_round_trip_ms(cluster, one_task)]
        while (large := now(large)).state == job_pb2.Job.RUNNING:
            times.append(_round_trip_ms(cluster, one_task))
        assert large.state == job_pb2.Job.SUCCEEDED, large.error
        assert cluster.download("A").item() == len(times)
    task_ms = 1e3 * large.seconds * large.agents / large.tasks
    return {"ms": statistics.median(times), "allowed_ms": task_ms + 5}


def fibonacci(n):
    with cluster_of("1x2", "--plugin", plugin("examples/fibonacci/fibonacci.cc")) as cluster:
        job = cluster.cli.json("submit", ROOT / "examples/fibonacci/fibonacci.yaml", "--set", f"n={n}")
    assert job["scalars"]["result"] == round(((1 + 5**0.5) / 2) ** n / 5**0.5)
    return job


def start_and_idle(idle_seconds):
    """The CPU time is that of the supervisor, the daemon and both agents, after they have done a job."""
    with cluster_of("2x1") as cluster:
        _repeated_tasks(cluster, 100)
        time.sleep(0.2)  # Workers spin briefly before they sleep.
        pids = [int((cluster.directory / "supervisor").read_text().split()[-1]), *cluster.pids()]
        before = cpu_seconds(pids)
        time.sleep(idle_seconds)
        idle = (cpu_seconds(pids) - before) / idle_seconds
    return {"seconds": cluster.up_seconds, "idle_percent": 100 * idle}
