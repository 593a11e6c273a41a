"""tileyard.v1 as another service sees it: through generated Python stubs and grpcurl."""

import contextlib
import json
import os
import queue
import signal
import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest

from harness import error_of, from_inline, make_workflow, wait_until
from harness.streams import Stream
from tileyard.v1 import tileyard_pb2 as api
from tileyard.v1.error_pb2 import Error
from tileyard.v1.job_pb2 import Job

Code = grpc.StatusCode
ONES = dict(rows=4, cols=4, fill="ones")


@pytest.fixture
def name():
    return f"api-{uuid.uuid4().hex[:8]}"


def refusal(call, *args, **kwargs):
    """The code and the Error of a call that must fail."""
    with pytest.raises(grpc.RpcError) as caught:
        reply = call(*args, **kwargs)
        list(reply) if isinstance(reply, grpc.Call) else None
    return caught.value.code(), error_of(caught.value)


def names(cluster):
    return [array.name for array in cluster.stub.ListArrays(api.ListArraysRequest(page_size=1000)).arrays]


def wait(cluster, job):
    return cluster.stub.WaitJob(api.WaitJobRequest(id=job.id))


def scale(alpha, row=0, col=0):
    return dict(kernel="scal", tiles=[dict(array="A", row=row, col=col)], scalars={"alpha": dict(real=alpha)})


@pytest.fixture
def open_stream():
    with contextlib.ExitStack() as stack:

        def start(*args, **fields):
            stream = Stream(*args, **fields)
            stack.callback(stream.requests.put, None)
            return stream

        yield start


def grpcurl(cluster, *args, data=None):
    command = ["grpcurl", "-plaintext", "-H", f"authorization: Bearer {cluster.token}"]
    command += ["-d", json.dumps(data)] if data is not None else []
    return subprocess.run([*command, cluster.address, *args], capture_output=True, text=True, timeout=60)


def test_grpcurl_finds_the_services_and_solves_in_one_call(cluster):
    assert {"tileyard.v1.Tileyard", "grpc.health.v1.Health"} <= set(grpcurl(cluster, "list").stdout.split())
    assert "stream .tileyard.v1.Job" in grpcurl(cluster, "describe", "tileyard.v1.Tileyard.WatchJob").stdout
    assert json.loads(grpcurl(cluster, "grpc.health.v1.Health/Check").stdout) == {"status": "SERVING"}
    workflow = {
        "arrays": {
            "A": {"data": {"shape": [2, 2], "values": [4, 0, 0, 16]}},
            "B": {"data": {"shape": [2], "values": [12, 64]}},
        },
        "steps": [{"call": "X = solve(A, B, assume=pos)"}, {"call": "length = norm(X)"}],
        "outputs": {"X": {"reply": True}},
    }
    done = grpcurl(cluster, "tileyard.v1.Tileyard/SubmitJob", data={"workflow": workflow, "wait": True})
    assert json.loads(done.stdout)["scalars"]["length"]["real"] == pytest.approx(5)
    missing = grpcurl(cluster, "tileyard.v1.Tileyard/GetJob", data={"id": 10**12})
    assert "NotFound" in missing.stderr and '"reason": "NOT_FOUND"' in missing.stderr


def full_matrix(a, structure):
    if structure == "symmetric":
        return np.tril(a) + np.tril(a, -1).conj().T
    return dict(full=a, lower=np.tril(a), upper=np.triu(a))[structure]


@pytest.mark.parametrize("structure", ["full", "lower", "upper", "symmetric"])
def test_any_rectangle_comes_back_as_the_full_matrix_has_it(shared_cluster, name, structure):
    cluster = shared_cluster(3)
    random = np.random.default_rng(1)
    distributions = ["block_cyclic", "row_cyclic", "column_cyclic", "blocks", "single", "replicated"]
    types = [np.float32, np.float64, np.complex64, np.complex128, np.int32, np.int64]
    for distribution, dtype in zip(distributions, types, strict=True):
        shape = (23, 23) if structure == "symmetric" else random.integers(1, 30, 2)
        a = random.integers(1, 99, shape).astype(dtype)
        a = a + 1j * np.tril(a, -1) if a.dtype.kind == "c" else a
        cluster.upload(
            name, a, tile=int(random.integers(1, 9)), structure=structure, distribution=distribution
        )
        expected = full_matrix(a, structure)
        np.testing.assert_array_equal(cluster.download(name), expected)
        for order in "CFCFCF":
            (top, bottom), (left, right) = (sorted(random.integers(0, n + 1, 2)) for n in a.shape)
            request = api.DownloadArrayRequest(
                name=name, row=top, col=left, rows=bottom - top, cols=right - left, column_major=order == "F"
            )
            data = b"".join(reply.block.data for reply in cluster.stub.DownloadArray(request))
            assert data == expected[top:bottom, left:right].tobytes(order)


@pytest.mark.parametrize("shape", [(0, 3), (0,), (700, 900), (2, 300_000), (300_000,)])
def test_downloads_come_in_blocks_of_at_most_a_mebibyte(cluster, name, shape):
    a = np.random.default_rng(2).random(shape)
    cluster.upload(name, a)
    replies = list(cluster.stub.DownloadArray(api.DownloadArrayRequest(name=name)))
    assert tuple(replies[0].layout.shape) == shape
    assert max(len(reply.block.data) for reply in replies) <= 1 << 20
    assert b"".join(reply.block.data for reply in replies) == a.tobytes()
    cluster.stub.DeleteArray(api.DeleteArrayRequest(name=name))


def upload(cluster, name, shape, *parts, **fields):
    first = api.UploadArrayRequest(array=dict(name=name, layout=dict(shape=shape, tile_height=2), **fields))
    return cluster.stub.UploadArray(iter([first, *(api.UploadArrayRequest(**part) for part in parts)]))


def test_blocks_are_stored_entries_are_added_and_the_rest_is_zero(cluster, name):
    part = np.arange(6.0).reshape(2, 3)
    block = dict(row=1, col=1, rows=2, cols=3, column_major=True, data=part.tobytes("F"))
    entries = dict(rows=[4, 1, 4], cols=[0, 2, 0], data=np.array([1.0, 10, 2]).tobytes())
    upload(cluster, name, [5, 4], dict(block=block), dict(entries=entries))
    expected = np.zeros((5, 4))
    expected[1:3, 1:] = part
    expected[4, 0], expected[1, 2] = 3, 11
    np.testing.assert_array_equal(cluster.download(name), expected)


@pytest.mark.parametrize(
    "part",
    [
        dict(block=dict(row=3, rows=1, cols=1, data=bytes(8))),
        dict(block=dict(row=-1, rows=1, cols=1, data=bytes(8))),
        dict(block=dict(row=2**63 - 1, rows=2**63 - 1, cols=2)),
        dict(block=dict(rows=2, cols=2, data=bytes(31))),
        dict(entries=dict(rows=[0], cols=[3], data=bytes(8))),
        dict(entries=dict(rows=[0, 1], cols=[0], data=bytes(16))),
        dict(entries=dict(rows=[0], cols=[0], data=bytes(7))),
        dict(array=dict(name="again")),
    ],
)
def test_a_bad_upload_leaves_the_old_array(cluster, name, part):
    cluster.upload(name, np.ones(2))
    assert refusal(upload, cluster, name, [3, 3], part)[0] == Code.INVALID_ARGUMENT
    np.testing.assert_array_equal(cluster.download(name), np.ones(2))


def test_an_upload_whose_client_breaks_off_never_takes_effect(cluster, name):
    cluster.upload(name, np.ones(2))

    def state():
        return cluster.stub.GetArray(api.GetArrayRequest(name=name))

    for _ in range(10):
        requests = queue.Queue()
        requests.put(api.UploadArrayRequest(array=dict(name=name, layout=dict(shape=[9]))))
        call = cluster.stub.UploadArray.future(iter(requests.get, None))
        wait_until(lambda: state().state == state().PENDING)
        call.cancel()
        requests.put(None)
        wait_until(lambda: state().state == state().READY)
        assert list(state().layout.shape) == [2]


@pytest.mark.parametrize("side", [30_000, 10**9])
def test_an_array_that_cannot_fit_is_refused_with_both_sizes(cluster, name, side):
    request = api.UploadArrayRequest(array=dict(name=name, layout=dict(shape=[side, side])))
    code, error = refusal(cluster.stub.UploadArray, iter([request]))
    assert (code, error.reason) == (Code.RESOURCE_EXHAUSTED, Error.OUT_OF_MEMORY)
    assert ("768" if side < 10**9 else "512") in error.message and (
        "GiB" in error.message or "EiB" in error.message
    )
    assert name not in names(cluster)


def test_bad_requests_get_canonical_codes(cluster, name):
    stub = cluster.stub
    cluster.upload(name, np.ones((3, 3)))
    untraced = cluster.run([], A=ONES).job.id
    many_labels = {str(k): "" for k in range(65)}
    twice = make_workflow([], dict(A=dict(keep="x"), B=dict(keep="x")), A=ONES, B=ONES)
    for call, request, code in [
        (stub.GetJob, api.GetJobRequest(id=-1), Code.NOT_FOUND),
        (stub.GetArray, api.GetArrayRequest(name="absent"), Code.NOT_FOUND),
        (stub.GetArray, api.GetArrayRequest(name=f"{name}.L"), Code.NOT_FOUND),
        (stub.GetArray, api.GetArrayRequest(name="é" * 50_000), Code.INVALID_ARGUMENT),
        (stub.DeleteArray, api.DeleteArrayRequest(name="absent"), Code.NOT_FOUND),
        (stub.DownloadArray, api.DownloadArrayRequest(name=name, row=2, rows=2), Code.INVALID_ARGUMENT),
        (stub.DownloadArray, api.DownloadArrayRequest(name=name, col=-(2**63)), Code.INVALID_ARGUMENT),
        (stub.ListJobs, api.ListJobsRequest(page_token="junk"), Code.INVALID_ARGUMENT),
        (stub.ListArrays, api.ListArraysRequest(page_size=-1), Code.INVALID_ARGUMENT),
        (stub.SubmitJob, api.SubmitJobRequest(priority=11), Code.INVALID_ARGUMENT),
        (stub.SubmitJob, api.SubmitJobRequest(lease="absent"), Code.NOT_FOUND),
        (stub.SubmitJob, api.SubmitJobRequest(labels=many_labels), Code.RESOURCE_EXHAUSTED),
        (stub.SubmitJob, api.SubmitJobRequest(workflow=twice), Code.INVALID_ARGUMENT),
        (stub.SubmitJob, api.SubmitJobRequest(workflow=make_workflow("gem()")), Code.INVALID_ARGUMENT),
        (stub.CreateLease, api.CreateLeaseRequest(ttl=dict(seconds=10**6)), Code.INVALID_ARGUMENT),
        (stub.GetTrace, api.GetTraceRequest(id=untraced), Code.FAILED_PRECONDITION),
        (stub.SteerJob, api.SteerJobRequest(id=untraced, params={"a": "1"}), Code.FAILED_PRECONDITION),
        (stub.UploadArray, iter([]), Code.INVALID_ARGUMENT),
        (stub.StreamJob, iter([api.StreamJobRequest(close=True)]), Code.INVALID_ARGUMENT),
    ]:
        assert refusal(call, request)[0] == code, request


def test_messages_and_replies_have_a_limit(cluster):
    with pytest.raises(grpc.RpcError) as caught:
        cluster.submit(make_workflow([], A=np.zeros(600_000)))
    assert caught.value.code() == Code.RESOURCE_EXHAUSTED
    assert cluster.fail([], ["A"], A=dict(rows=513, cols=512)).reason == Error.LIMIT_EXCEEDED
    assert cluster.run([], ["A"], A=dict(rows=512, cols=512, fill="ones"))["A"].sum() == 512 * 512


def test_a_retried_submission_runs_once(cluster, name):
    cluster.upload(name, np.ones((2, 2)))
    workflow = make_workflow("scal(A[0,0], alpha=2)", A=dict(use=name))
    with ThreadPoolExecutor(4) as pool:
        jobs = list(pool.map(lambda _: cluster.submit(workflow, request_id=name), range(8)))
    assert {(job.id, job.state) for job in jobs} == {(jobs[0].id, Job.SUCCEEDED)}
    assert cluster.download(name)[0, 0] == 2


def pages(call, request):
    while True:
        yield (page := call(request))
        if not page.next_page_token:
            return
        request.page_token = page.next_page_token


def test_lists_come_in_pages_and_select_by_label(cluster, name):
    labels = {"test": name}
    keep = [dict(A=dict(keep=f"{name}-{k}", labels=labels)) for k in range(5)]
    ids = [cluster.submit(make_workflow([], outputs, A=ONES), labels=labels).id for outputs in keep]
    jobs = pages(cluster.stub.ListJobs, api.ListJobsRequest(page_size=2, labels=labels))
    assert [[job.id for job in page.jobs] for page in jobs] == [ids[:2:-1], ids[2:0:-1], ids[:1]]
    assert not cluster.stub.ListJobs(api.ListJobsRequest(labels=labels, states=[Job.FAILED])).jobs
    arrays = pages(cluster.stub.ListArrays, api.ListArraysRequest(page_size=3, labels=labels))
    assert [array.name for page in arrays for array in page.arrays] == [f"{name}-{k}" for k in range(5)]
    functions = pages(cluster.stub.ListFunctions, api.ListFunctionsRequest(page_size=7))
    listed = [(f.routine, f.name) for page in functions for f in page.functions]
    assert listed == sorted(set(listed)) and {(False, "gemm"), (True, "cholesky")} <= set(listed)


def test_work_on_a_name_takes_effect_in_the_order_of_arrival(cluster, name, open_stream):
    cluster.upload(name, np.ones((2, 2)))
    gate = open_stream(cluster, make_workflow([], A=dict(use=name)))
    readers = []
    for _ in range(10):
        cluster.submit(make_workflow("scal(A[0,0], alpha=2)", A=dict(use=name)), wait=False)
        readers.append(cluster.submit(make_workflow([], ["A"], A=dict(use=name)), wait=False))
    cluster.stub.DeleteArray(api.DeleteArrayRequest(name=name))
    cluster.upload(name, np.zeros(3))
    assert name in readers[0].waiting_for
    gate.end()
    assert [from_inline(wait(cluster, job).results["A"])[1, 1] for job in readers] == [
        2**k for k in range(1, 11)
    ]
    np.testing.assert_array_equal(cluster.download(name), np.zeros(3))


def test_a_failure_reaches_dependants_and_gives_back_what_was_half_written(cluster, name, open_stream):
    cluster.upload(name, -np.eye(4), tile=2)
    gate = open_stream(cluster, make_workflow([], A=dict(use=name)))
    broken = cluster.submit(make_workflow("potrf(A[0,0])", A=dict(use=name)), wait=False)
    gate.end()
    assert wait(cluster, broken).error.reason == Error.NOT_POSITIVE_DEFINITE
    np.testing.assert_array_equal(cluster.download(name), -np.eye(4))

    lease = cluster.stub.CreateLease(api.CreateLeaseRequest()).id
    outputs = dict(L=dict(keep=name + "L", lease=lease))
    producer = cluster.submit(make_workflow("L = cholesky(A)", outputs, A=np.diag([1.0, 1, -1])), wait=False)
    error = cluster.fail("n = norm(L)", L=dict(use=name + "L"))
    assert (error.reason, error.index, error.job) == (Error.NOT_POSITIVE_DEFINITE, 3, producer.id)


def test_many_clients_that_wait_for_nothing_each_see_their_own_order(cluster, name):
    def client(seed):
        random, own = np.random.default_rng(seed), f"{name}-{seed}"
        cluster.upload(own, np.array([value := 1.0]))
        for action in random.integers(0, 6, 60):
            if action == 0:
                cluster.upload(own, np.array([value := random.random()]))
            elif action == 1:
                cluster.submit(make_workflow("scal(A[0,0], alpha=2)", A=dict(use=own)), wait=False)
                value *= 2
            elif action == 2:
                source = dict(use=own, consume=bool(random.integers(2)))
                cluster.submit(make_workflow("B = negative(A)", dict(B=dict(keep=own)), A=source), wait=False)
                value = -value
            elif action == 3:
                job = cluster.submit(make_workflow("n = norm(A)", A=dict(use=own)), wait=False)
                cluster.stub.CancelJob(api.CancelJobRequest(id=job.id))
            elif action == 4:
                cluster.stub.DownloadArray(api.DownloadArrayRequest(name=own)).cancel()
            else:
                assert cluster.download(own)[0] == value

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(client, range(8)))


def test_a_record_is_kept_and_its_fields_are_arrays(cluster, name):
    a = np.diag([4.0, 9.0])
    job = cluster.run("F = cho_factor(A)", dict(F=dict(keep=name)), A=a).job
    assert job.kept["F"].record.kind == "cholesky"
    assert list(cluster.stub.GetArray(api.GetArrayRequest(name=f"{name}.L")).layout.shape) == [2, 2]
    np.testing.assert_array_equal(cluster.download(f"{name}.L"), np.sqrt(a))
    assert f"{name}.L" in refusal(cluster.download, name)[1].message


def test_an_array_kept_under_a_second_name_is_independent_of_the_first(cluster, name):
    cluster.upload(name, np.ones((2, 2)))
    cluster.run([], dict(A=dict(keep=name + "2")), A=dict(use=name))
    cluster.run("scal(A[0,0], alpha=3)", A=dict(use=name))
    assert (cluster.download(name)[0, 0], cluster.download(name + "2")[0, 0]) == (3, 1)


def test_streamed_tasks_run_in_order(cluster, open_stream):
    stream = open_stream(cluster, make_workflow([], ["A"], A=ONES, tile=2))
    for _ in range(30):
        stream.send(batch=dict(tasks=[scale(2, 1, 0), scale(-1, 0, 1)] * 3))
    job = stream.end()
    assert job.state == Job.SUCCEEDED, job.error
    np.testing.assert_array_equal(from_inline(job.results["A"])[::2, ::2], [[1, 1], [2.0**90, 1]])


def test_a_stream_that_is_not_closed_leaves_no_open_job(cluster, open_stream):
    assert open_stream(cluster, make_workflow([], A=ONES)).end(close=False).state == Job.CANCELLED
    stream = open_stream(cluster, make_workflow([], A=ONES))
    stream.send(batch=dict(tasks=[scale(2)]))
    stream.replies.cancel()
    assert wait(cluster, stream).state == Job.CANCELLED


def test_a_bad_streamed_task_ends_its_stream(cluster, open_stream):
    stream = open_stream(cluster, make_workflow([], A=ONES))
    stream.send(batch=dict(tasks=[scale(2, row=5)]))
    assert list(stream.replies)[-1].error.reason == Error.INVALID_INPUT


def test_waiting_honours_timeouts_and_deadlines_and_the_job_goes_on(cluster, open_stream):
    stream = open_stream(cluster, make_workflow([], A=ONES))
    watch = cluster.stub.WatchJob(api.WatchJobRequest(id=stream.id))
    next(job for job in watch if job.state == Job.RUNNING)
    assert (
        cluster.stub.WaitJob(api.WaitJobRequest(id=stream.id, timeout=dict(nanos=10**7))).state == Job.RUNNING
    )
    with pytest.raises(grpc.RpcError) as caught:
        cluster.stub.WaitJob(api.WaitJobRequest(id=stream.id), timeout=0.05)
    assert caught.value.code() == Code.DEADLINE_EXCEEDED
    stream.end()
    assert list(watch)[-1].state == Job.SUCCEEDED


def endless(**params):
    loop = {"repeat": 10**15, "do": ["size = norm(A)"], "until": "size < limit"}
    return make_workflow([loop], params=params, A=ONES, tile=2)


def test_a_running_job_shows_its_scalars_and_can_be_steered(cluster):
    job = cluster.submit(endless(limit=0), wait=False)
    wait_until(lambda: cluster.stub.GetJob(api.GetJobRequest(id=job.id)).scalars["size"].real == 4)
    code, _ = refusal(cluster.stub.SteerJob, api.SteerJobRequest(id=job.id, params={"limits": "5"}))
    assert code == Code.INVALID_ARGUMENT
    assert cluster.stub.SteerJob(api.SteerJobRequest(id=job.id, params={"limit": "5"})).iteration > 1
    assert wait(cluster, job).state == Job.SUCCEEDED


def test_a_crashed_client_leaks_nothing(cluster, name):
    lease = cluster.stub.CreateLease(api.CreateLeaseRequest(ttl=dict(seconds=2))).id
    upload(cluster, name, [3], lease=lease)
    job = cluster.submit(endless(limit=0), lease=lease)
    assert job.state == Job.CANCELLED and "lease" in job.error.message
    assert name not in names(cluster)


def test_an_estimate_and_a_trace_count_the_tasks_that_run(cluster):
    workflow = make_workflow("L = cholesky(A, check=false)", A=dict(rows=64, cols=64, fill="spd"), tile=16)
    estimate = cluster.stub.EstimateJob(api.EstimateJobRequest(workflow=workflow))
    job = cluster.submit(workflow, trace=True)
    chunks = list(cluster.stub.GetTrace(api.GetTraceRequest(id=job.id)))
    assert estimate.tasks == job.tasks == sum(len(chunk.task_kernel) for chunk in chunks) >= 20
    assert {chunk.agent for chunk in chunks} == {0, 1}


def test_a_job_that_does_not_fit_waits_or_is_refused(cluster, open_stream):
    large = dict(rows=4500, cols=4500, distribution="single")
    stream = open_stream(cluster, make_workflow([], A=large))
    next(job for job in cluster.stub.WatchJob(api.WatchJobRequest(id=stream.id)) if job.state == Job.RUNNING)
    second = cluster.submit(make_workflow([], A=large), wait=False, no_paging=True)
    wait_until(lambda: cluster.stub.GetJob(api.GetJobRequest(id=second.id)).waiting_for == "memory")
    assert cluster.run("n = norm(A)", A=ONES)["n"] == 4
    assert cluster.fail([], A=dict(rows=20_000, cols=20_000)).reason == Error.OUT_OF_MEMORY
    stream.end()
    assert wait(cluster, second).state == Job.SUCCEEDED


def test_a_handle_of_another_cluster_is_refused(cluster):
    own = cluster.stub.GetCluster(api.GetClusterRequest()).id
    cluster.stub.ListArrays(api.ListArraysRequest(), metadata=[("tileyard-cluster", own)])
    code, _ = refusal(
        cluster.stub.ListArrays, api.ListArraysRequest(), metadata=[("tileyard-cluster", "other")]
    )
    assert code == Code.UNAVAILABLE


def test_losing_the_last_agent_ends_jobs_by_name(new_cluster):
    cluster = new_cluster("--agents", 1, "--memory", "64M")
    job = cluster.submit(endless(limit=0), wait=False)
    os.kill(cluster.pids()[1], signal.SIGKILL)
    error = wait(cluster, job).error
    assert error.reason == Error.CLUSTER_LOST and error.message.startswith("agent 0 on ")
    assert refusal(cluster.submit, make_workflow([]))[0] == Code.UNAVAILABLE
    assert "NOT_SERVING" in grpcurl(cluster, "grpc.health.v1.Health/Check").stdout


def test_clients_are_told_why_the_cluster_stops(new_cluster):
    cluster = new_cluster("--agents", 1, "--memory", "64M")
    watch = cluster.stub.WatchJob(api.WatchJobRequest(id=cluster.submit(endless(limit=0), wait=False).id))
    next(watch)
    os.kill(cluster.pids()[0], signal.SIGTERM)
    assert "SIGTERM" in list(watch)[-1].error.message
    wait_until(lambda: not (cluster.directory / "address").exists())
    assert "SIGTERM" in (cluster.directory / "stopped").read_text()
