"""Workflows, streams of tasks, futures and plugins from Python."""

import asyncio
import concurrent.futures
import inspect
import signal

import numpy as np
import pytest

import tileyard as ty
from harness import ROOT, wait_until
from python_cases import ENDLESS, assert_same, positive_definite, random
from tileyard._errors import exception_for
from tileyard.v1 import job_pb2, tileyard_pb2
from tileyard.v1.error_pb2 import Error


def unfinished_jobs(cluster):
    request = tileyard_pb2.ListJobsRequest(states=[job_pb2.Job.QUEUED, job_pb2.Job.RUNNING])
    return list(cluster.stub.ListJobs(request).jobs)


def stream_cholesky(yard, a):
    t = a.tiles
    with yard.stream(a) as flow:
        for k in range(len(t)):
            flow.potrf(t[k, k], priority=1)
            for i in range(k + 1, len(t)):
                flow.trsm(t[k, k], t[i, k], side="right", trans="t")
            for j in range(k + 1, len(t)):
                flow.syrk(t[j, k], t[j, j], alpha=-1)
                for i in range(j + 1, len(t)):
                    flow.gemm(t[i, k], t[j, k], t[i, j], alpha=-1, trans_b="t")
    return flow.job.result()


def test_python_loops_stream_a_cholesky(yard):
    given = positive_definite(59)
    a = yard.asarray(given, tile=3, structure="lower")
    assert stream_cholesky(yard, a).tasks == 20 * 21 * 22 // 6
    assert_same(a, np.linalg.cholesky(given))


def test_a_failing_task_ends_an_endless_stream(yard):
    a = yard.asarray(-np.eye(2))
    with pytest.raises(ty.linalg.LinAlgError, match="not positive"), yard.stream(a) as flow:
        while True:
            flow.potrf(a.tiles[0, 0])


def test_a_mistake_in_the_loops_cancels_the_stream(yard):
    a, other = yard.ones((4, 4), tile=2), yard.ones(2)
    mistakes = {
        IndexError: lambda: flow.scal(a.tiles[2, 0]),
        TypeError: lambda: flow.scal(a.tiles[0, 0], alfa=2),
        AttributeError: lambda: flow.scale(a.tiles[0, 0]),
        ValueError: lambda: flow.scal(other.tiles[0]),
        ty.StateError: a.to_numpy,
    }
    for kind, mistake in mistakes.items():
        with pytest.raises(kind), yard.stream(a) as flow:
            mistake()
        with pytest.raises(concurrent.futures.CancelledError):
            flow.job.result()
    assert a.sum() == 16


def test_a_workflow_file_runs_with_parameters_arrays_and_files(yard, tmp_path):
    a, b = positive_definite(9), random(9)
    np.savetxt(tmp_path / "a.csv", a, delimiter=",")
    flow = tmp_path / "flow.yaml"
    flow.write_text(
        "params: {s: 1}\n"
        "arrays: {A: {file: a.csv}, B: {rows: 3}}\n"
        "steps:\n  - X = solve(A, B) * s\n  - Y = X + 1\n  - Z = -X\n  - size = norm(X)\n"
        "outputs: {X: x.txt, Z: {reply: true}}\n"
    )
    result = yard.submit(flow, {"s": 0.5}, arrays={"B": b}, outputs=["Y"]).result()
    x = np.linalg.solve(a, b) / 2
    assert_same(result["Y"], x + 1)
    assert_same(result["Z"], -x)
    assert_same(np.loadtxt(tmp_path / "x.txt"), x)
    assert result["size"] == pytest.approx(np.linalg.norm(x))
    with pytest.raises(ValueError, match="no parameter 't'"):
        yard.submit(flow, {"t": 1})
    flow.write_text("steps:\n  - x = 1\n  - y = nrom(x)\n")
    with pytest.raises(ValueError, match="flow.yaml:3.*nrom"):
        yard.submit(flow)


def test_a_record_that_is_to_go_to_a_file_is_refused_by_its_variable_s_name(yard, tmp_path):
    workflow = {"steps": ["F = lu(A)"], "outputs": {"F": str(tmp_path / "factors.csv")}}
    with pytest.raises(ty.InputError, match="F is a record"):
        yard.submit(workflow, arrays={"A": np.eye(2)}).result()


def test_a_dict_is_a_workflow(yard):
    workflow = {"params": {"line": 1}, "arrays": {"A": {"data": np.eye(3)}}, "steps": ["s = sum(A) * line"]}
    assert yard.submit(workflow, {"line": 1 - 2j}).result()["s"] == 3 - 6j
    with pytest.raises(ValueError, match="^unknown key 'stps'"):
        yard.submit({"stps": []})


def test_jobs_are_futures(yard):
    endless, quick = yard.submit(ENDLESS), (yard.ones(3) * 2).future()
    done, _ = concurrent.futures.wait([endless, quick], return_when=concurrent.futures.FIRST_COMPLETED)
    assert done == {quick} and not quick.cancel()
    with pytest.raises(TimeoutError):
        endless.result(timeout=0.01)
    wait_until(endless.running)
    called = concurrent.futures.Future()
    endless.add_done_callback(lambda _: called.set_result(yard.asarray([1.0]).to_numpy()))
    assert endless.cancel() and endless.status().state == job_pb2.Job.CANCELLED
    assert called.result(30) == 1 and list(concurrent.futures.as_completed([endless], 30)) == [endless]

    async def awaited():
        return await asyncio.wrap_future(quick.result().future())

    assert_same(asyncio.run(awaited()), np.full(3, 2.0))


def test_a_running_job_is_steered_and_shows_progress(yard, capsys):
    steps = [{"repeat": 10**9, "do": ["scal(A[0,0])", "size = norm(A)"], "until": "size < limit"}]
    job = yard.submit(ENDLESS | {"name": "shrink", "params": {"limit": 0}, "steps": steps})
    wait_until(job.running)

    def shows_a_bar():
        with pytest.raises(TimeoutError):
            job.result(0.6, progress=True)
        return "shrink" in capsys.readouterr().err

    wait_until(shows_a_bar)
    job.steer(limit=100.0)
    assert job.result()["size"] == 64


@pytest.mark.parametrize("progress", ["none", "bars"])
def test_ctrl_c_cancels_the_whole_chain_and_the_connection_lives(cluster, python, progress):
    script = python(
        """
        with ty.connect(sys.argv[1], progress=sys.argv[2] == "bars") as yard:
            a = yard.generate("random", (1024, 1024), tile=8)
            try:
                (a @ a @ a @ a + 1).to_numpy()
            except KeyboardInterrupt:
                print(yard.ones(3).sum(), flush=True)
                sys.stdin.read()
        """,
        cluster.directory,
        progress,
    )
    wait_until(lambda: any(job.name == "evaluate" for job in unfinished_jobs(cluster)))
    wait_until(lambda: any(job.name == "matmul" and job.tasks for job in unfinished_jobs(cluster)))
    script.send_signal(signal.SIGINT)
    assert script.stdout.readline() == "3.0\n"
    wait_until(lambda: not unfinished_jobs(cluster))
    latest = cluster.stub.ListJobs(tileyard_pb2.ListJobsRequest(page_size=5)).jobs
    assert {job.state for job in latest if job.name in ("matmul", "evaluate")} == {job_pb2.Job.CANCELLED}


def test_the_connection_survives_ctrl_c_at_any_moment(cluster, python):
    script = python(
        """
        import random, signal
        signal.signal(signal.SIGALRM, lambda *_: signal.raise_signal(signal.SIGINT))
        sys.unraisablehook = lambda _: signal.setitimer(signal.ITIMER_REAL, 1e-3)  # it hit a finalizer
        random.seed(1)
        with ty.connect(sys.argv[1]) as yard:
            for _ in range(200):
                try:
                    signal.setitimer(signal.ITIMER_REAL, random.uniform(1e-4, 1e-2))
                    while True:
                        (yard.asarray([1.0]) + 1).to_numpy()
                except KeyboardInterrupt:
                    pass
            print(yard.ones(3).future().result().sum())
        """,
        cluster.directory,
    )
    assert script.communicate(timeout=60)[0] == "3.0\n"


def test_closing_cancels_jobs_unless_they_are_detached(cluster):
    with ty.connect(cluster.directory) as yard:
        tied, detached = yard.submit(ENDLESS), yard.submit(ENDLESS, detach=True)
    assert len(concurrent.futures.wait([tied, detached], 30).done) == 2
    wait_until(lambda: [job.id for job in unfinished_jobs(cluster)] == [detached.id])
    cluster.cli("cancel", detached.id)


def test_every_routine_can_be_called_by_name(yard):
    for function in (*yard.routines.values(), *yard.kernels.values()):
        assert len(inspect.signature(function).parameters if callable(function) else function.kinds) == (
            function.signature.count(": ")
        )
    routines, given = yard.routines, positive_definite(5)
    a = yard.asarray(given)
    assert routines.add_diagonal(a, 2) is None
    factors = routines.lu(a)
    assert factors.kind == "lu" and factors.LU.shape == (5, 5)
    assert_same(routines.solve(factors, np.ones(5)), np.linalg.solve(given + 2 * np.eye(5), np.ones(5)))
    assert routines.norm(given, ord="max") == abs(given).max()
    assert routines.sum([1, 2]) == 3 and routines.sum(a, 0).shape == (5,)
    assert routines.logdet(given).logdet == pytest.approx(np.linalg.slogdet(given).logabsdet)
    with pytest.raises(TypeError, match="missing argument 'B'"):
        routines.solve(a)


def test_values_is_a_record_s_field_if_it_has_one_and_otherwise_the_mapping_s_method(yard):
    given = positive_definite(20)
    spectrum = yard.routines.eigsh(given, k=2)
    assert spectrum.values is spectrum["values"] is dict(spectrum.items())["values"]
    assert np.sort(spectrum.values.to_numpy()) == pytest.approx(np.linalg.eigvalsh(given)[-2:])
    determinant = yard.routines.logdet(given)
    assert list(determinant.values()) == [determinant[field] for field in determinant]


def test_no_public_attribute_shows_the_package_s_internals(yard):
    a = yard.ones((2, 2))
    internal = {f"tileyard.{name}" for name in ("stored", "connection", "channel", "lineage", "operation")}
    for thing in (yard, a, a.tiles, a.tiles[0, 0], a.future(), yard.routines.lu(np.eye(2)), yard.routines.lu):
        kinds = {name: type(getattr(thing, name)) for name in dir(thing) if not name.startswith("_")}
        assert not [name for name, kind in kinds.items() if kind.__module__ in internal]


def test_a_plugin_s_kernel_appears_with_its_signature(build_plugin):
    with ty.local(memory="64M", plugins=[build_plugin(ROOT / "examples/c_kernel/clip.c")]) as yard:
        clip = yard.kernels.clip
        assert clip.plugin == "clip.so" and clip.kinds["X"] == "inout tile<float64>"
        a = yard.asarray([-1.0, 0.5, -3.0], tile=2)
        with yard.stream(a) as flow:
            for i in range(len(a.tiles)):
                flow.clip(a.tiles[i], low=-2)
        assert list(a.to_numpy()) == [-1, 0.5, -2]


def test_a_submission_waits_for_room_in_a_full_queue_and_for_no_other_limit(yard, monkeypatch):
    channel = yard._connection.channel
    call, causes = channel.call, [Error.QUEUE_FULL] * 2

    def refuse_first(method, *arguments):
        if method == "SubmitJob" and causes:
            raise exception_for(Error(reason=Error.LIMIT_EXCEEDED, cause=causes.pop(), message="too many"))
        return call(method, *arguments)

    monkeypatch.setattr(channel, "call", refuse_first)
    assert yard.ones(3).sum() == 3 and not causes
    causes.append(Error.CAUSE_UNSPECIFIED)
    with pytest.raises(ty.TileyardError, match="too many"):
        yard.ones(3)
