"""A client that gives a cluster seeded work, does the same in NumPy, and compares.

Elements are whole numbers, so results are exact, and most jobs add in place, so a task that is lost or run
twice shows.
"""

import contextlib
import itertools
import os
import time

import grpc
import numpy as np

from harness import Result, error_of, make_workflow, wait_until
from tileyard.v1 import error_pb2, job_pb2
from tileyard.v1 import tileyard_pb2 as api

Code, Error, Job = grpc.StatusCode, error_pb2.Error, job_pb2.Job

TILES, TILE = 4, 24
N = TILES * TILE
LARGEST = 2.0**30  # an array past this is made anew, so that no sum is rounded
BALLAST = dict(rows=1024, cols=1024, tile=256, fill="ones")  # 8 MiB
HANG_SECONDS = 120
STEERED_WEIGHT = 3


class Lost(Exception):
    """The cluster has said that something cannot be rebuilt, or that a job failed for want of disk."""


def reason_of(failed_call):
    has_details = "grpc-status-details-bin" in dict(failed_call.trailing_metadata() or ())
    return error_of(failed_call).reason if has_details else None


def was_cut(failed_call):
    """By a daemon that died, or by a recovery."""
    reason = reason_of(failed_call)
    return reason == Error.CLUSTER_LOST or (reason is None and failed_call.code() != Code.DEADLINE_EXCEEDED)


def is_loss(error):
    return error.reason == Error.DATA_LOST or (
        error.reason == Error.WRONG_STATE and "half written" in error.message
    )


def mirrored(a):
    """Tile (j, i) in the place of tile (i, j)."""
    return a.reshape(TILES, TILE, TILES, TILE).transpose(2, 1, 0, 3).reshape(N, N)


def on_each_tile(call, tiles=TILES):
    return {"for": f"i in 0..{tiles}", "do": [{"for": f"j in 0..{tiles}", "do": [call]}]}


def turning(rounds):
    """A long job whose every step depends on other agents, and on a scalar that it has computed."""
    body = [
        on_each_tile("axpy(B[j,i], A[i,j])"),
        f"nap(A[r % {TILES}, 1], 4)",
        on_each_tile("axpy(A[j,i], B[i,j], alpha=-1)"),
        {"if": "r % 7 == 3", "do": ["s = (s + sum(A)) % 5"]},
        on_each_tile("axpy(A[i,j], C[j,i], alpha=weight + s)"),
        "steered = steered + (weight != 1)",
    ]
    return ["s = 0", "steered = 0", {"for": f"r in 0..{rounds}", "do": body}]


def turned(a, b, rounds, steered):
    """What `turning` leaves in A, B and C, if its last so many rounds had the other weight."""
    c, s = np.zeros((N, N)), 0
    for r in range(rounds):
        a = a + mirrored(b)
        b = b - mirrored(a)
        s = (s + a.sum()) % 5 if r % 7 == 3 else s
        c += mirrored(a) * (s + (STEERED_WEIGHT if r >= rounds - steered else 1))
    return a, b, c


class Work:
    """`reach(moment)` is told what it is about to do. With `may_lose()` true, DATA_LOST is a right answer."""

    def __init__(self, cluster, seed, folder, reach, may_lose=None, ballast=0, changing_files=False):
        self.cluster, self.folder, self.reach, self.may_lose = cluster, folder, reach, may_lose
        self.random = np.random.default_rng(seed)
        self.numbers = itertools.count()
        self.most_ballast, self.changing_files = ballast, changing_files
        self.arrays, self.ballast, self.files = {}, {}, {}
        self.acknowledged = []  # jobs, each with a check of its Result
        self.history = []

    def step(self):
        actions = [self.upload, self.upload, self.read_file, self.combine, self.add_in_place, self.turn]
        actions += [self.turn, self.stream, self.solve, self.checkpoint, self.delete, self.write_file]
        actions += [
            self.fail_in_place,
            *[self.add_ballast, self.upload_ballast, self.page] * bool(self.most_ballast),
        ]
        actions += [self.change_file, self.change_file, self.replace_file] * self.changing_files
        action = self.upload if len(self.arrays) < 3 else actions[self.random.integers(len(actions))]
        self.history.append(action.__name__)
        try:
            action()
        except Lost:
            self.check_arrays()

    def check(self):
        for job, check_result in self.acknowledged:
            check_result(Result(self.finished(job)))
        self.check_arrays()
        for path, expected in self.files.items():
            np.testing.assert_array_equal(np.load(path), expected, err_msg=str(path))
        listed = self.call("ListArrays", api.ListArraysRequest()).arrays
        assert {array.name for array in listed} == {*self.arrays, *self.ballast}

    def check_arrays(self):
        for name, expected in list(self.arrays.items()):
            try:
                found = self.insist(lambda name=name: self.cluster.download(name))
            except Lost as lost:
                assert name in str(lost), f"the loss of {name} does not name it: {lost}"
                self.upload(name)
            else:
                np.testing.assert_array_equal(found, expected, err_msg=name)
        for name, value in self.ballast.items():
            job = self.finished(self.submit(make_workflow("s = sum(A)", A=dict(use=name))))
            assert Result(job)["s"] == value * BALLAST["rows"] * BALLAST["cols"], name

    # Talking to a cluster that is being broken.

    def insist(self, attempt):
        deadline = time.monotonic() + HANG_SECONDS
        while True:
            try:
                return attempt()
            except grpc.RpcError as failed:
                if reason_of(failed) is not None and is_loss(error_of(failed)):
                    self.accept_loss(error_of(failed))
                if (
                    not (was_cut(failed) or reason_of(failed) == Error.DISK_FAILED)
                    or time.monotonic() > deadline
                ):
                    raise
            with contextlib.suppress(grpc.RpcError):
                cluster = self.cluster.stub.GetCluster(api.GetClusterRequest())
                assert cluster.state != cluster.FAILED, cluster.error.message
            time.sleep(0.03)

    def call(self, method, request):
        return self.insist(lambda: getattr(self.cluster.stub, method)(request))

    def accept_loss(self, error):
        assert self.may_lose and self.may_lose(), f"nothing should have been lost: {error.message}"
        raise Lost(error.message)

    def submit(self, workflow):
        request = api.SubmitJobRequest(workflow=workflow, request_id=f"request{next(self.numbers)}")
        return self.call("SubmitJob", request)

    def ended(self, job):
        request = api.WaitJobRequest(id=job.id, timeout=dict(seconds=HANG_SECONDS - 10))

        def outcome():
            now = self.call("WaitJob", request)
            return None if "its jobs are kept" in now.error.message else now

        now = wait_until(outcome, HANG_SECONDS)
        assert now.state not in (Job.QUEUED, Job.RUNNING), f"the job hangs: {now}"
        assert now.create_time == job.create_time, f"another job has taken the id {job.id}"
        return now

    def finished(self, job):
        job = self.ended(job)
        if is_loss(job.error) or job.error.reason == Error.DISK_FAILED:
            self.accept_loss(job.error)
        assert job.state == Job.SUCCEEDED, job
        return job

    def run(self, workflow, check_result=lambda result: None):
        """Often does not wait, so that faults meet a queue."""
        job = self.submit(workflow)
        self.history[-1] += f" as job {job.id}"
        self.reach("job")
        if self.may_lose or self.random.random() < 0.5:
            check_result(Result(self.finished(job)))
        self.acknowledged.append((job, check_result))

    def pick(self, count):
        names = [str(name) for name in self.random.choice(sorted(self.arrays), count, replace=False)]
        self.history[-1] += f" of {', '.join(names)}"
        for name in names:
            if abs(self.arrays[name]).max() > LARGEST:
                self.upload(name)
        return names

    def target(self):
        return f"array{self.random.integers(6)}"

    def integers(self):
        return self.random.integers(-9, 10, (N, N)).astype(float)

    # The actions.

    def upload(self, name=None):
        name, values = name or self.target(), self.integers()
        self.history[-1] += f" (uploads {name})"

        def requests():
            yield api.UploadArrayRequest(array=dict(name=name, layout=dict(shape=(N, N), tile_height=TILE)))
            self.reach("upload")
            for row in range(0, N, 16):
                yield api.UploadArrayRequest(
                    block=dict(row=row, rows=16, cols=N, data=values[row : row + 16].tobytes())
                )
                time.sleep(0.003)

        self.insist(lambda: self.cluster.stub.UploadArray(requests()))
        self.arrays[name] = values

    def read_file(self):
        name, values, path = self.target(), self.integers(), self.folder / f"in{next(self.numbers)}.npy"
        np.save(path, values)
        self.run(make_workflow([], dict(A=dict(keep=name)), A=dict(file=path), tile=TILE))
        self.arrays[name] = values

    def change_file(self):
        """The array is as the file was, or is lost until the file is put back."""
        name, values, path = (
            f"read{next(self.numbers)}",
            self.integers(),
            self.folder / f"in{next(self.numbers)}.npy",
        )
        np.save(path, values)
        job = self.submit(make_workflow([], dict(A=dict(keep=name)), A=dict(file=path), tile=TILE))
        mapped, before = np.load(path, "r+"), path.stat()
        mapped[-1, -1] += 1
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        self.reach("job")
        job = self.ended(job)
        if job.state != Job.SUCCEEDED:
            assert job.error.reason == Error.DISK_FAILED or path.name in job.error.message, job
            return
        time.sleep(0.2)
        try:
            np.testing.assert_array_equal(self.cluster.download(name), values)
        except grpc.RpcError as failed:
            assert was_cut(failed) or path.name in error_of(failed).message, failed
        mapped[-1, -1] -= 1
        self.arrays[name] = values

    def replace_file(self):
        name, values, path = self.target(), self.integers(), self.folder / f"both{next(self.numbers)}.npy"
        np.save(path, values)
        steps = ["B = A + 1", f'save(B, "{path}")', {"for": "r in 0..20", "do": ["nap(B[0,0], 4)"]}]
        self.run(make_workflow(steps, dict(B=dict(keep=name)), A=dict(file=path), tile=TILE))
        self.arrays[name] = self.files[path] = values + 1

    def fail_in_place(self):
        """It must give the array back."""
        (name,) = self.pick(1)
        steps = [on_each_tile("scal(A[i,j], alpha=0)"), "nap(A[0,0], 20)", "potrf(A[0,0])"]
        job = self.submit(make_workflow(steps, A=dict(use=name)))
        self.reach("job")
        error = self.ended(job).error
        if error.reason != Error.NOT_POSITIVE_DEFINITE:
            self.accept_loss(error)
        if self.may_lose and self.call("GetArray", api.GetArrayRequest(name=name)).HasField("error"):
            self.upload(name)  # no copy of it was kept

    def write_file(self):
        (name,), path = self.pick(1), self.folder / f"out{next(self.numbers)}.npy"
        self.run(make_workflow([], dict(A=dict(file=str(path))), A=dict(use=name)))
        self.files[path] = self.arrays[name]

    def combine(self):
        (a, b), name = self.pick(2), self.target()
        consume = self.random.random() < 0.3 and not self.may_lose
        sources = dict(A=dict(use=a, consume=consume), B=dict(use=b))
        self.run(make_workflow("C = subtract(A, transpose(B))", dict(C=dict(keep=name)), **sources))
        self.arrays[name] = (self.arrays.pop(a) if consume else self.arrays[a]) - self.arrays[b].T

    def add_in_place(self):
        a, b = self.pick(2)
        after = self.arrays[a] + mirrored(self.arrays[b])
        steps = [on_each_tile("axpy(B[j,i], A[i,j])")]
        workflow = make_workflow(steps, ["A"], A=dict(use=a), B=dict(use=b))
        self.run(workflow, lambda result: np.testing.assert_array_equal(result["A"], after))
        self.arrays[a] = after

    def turn(self):
        (a, b), c = self.pick(2), self.target()
        rounds, steer, steered = int(self.random.integers(10, 60)), self.random.random() < 0.3, 0
        sources = dict(A=dict(use=a), B=dict(use=b), C=dict(rows=N, cols=N, tile=TILE))
        workflow = make_workflow(turning(rounds), dict(C=dict(keep=c)), dict(weight=1), **sources)
        if steer:
            steered = self.run_steered(workflow, rounds)
        else:
            self.run(workflow)
        self.arrays[a], self.arrays[b], self.arrays[c] = turned(
            self.arrays[a], self.arrays[b], rounds, steered
        )

    def run_steered(self, workflow, rounds):
        job, first = self.submit(workflow), None
        self.history[-1] += f" as steered job {job.id}"
        self.reach("job")
        time.sleep(0.03)
        with contextlib.suppress(grpc.RpcError):  # it has not begun, or has ended, or the daemon has
            request = api.SteerJobRequest(id=job.id, params=dict(weight=str(STEERED_WEIGHT)))
            first = self.cluster.stub.SteerJob(request).iteration
        steered = Result(self.finished(job))["steered"]
        assert first is None or steered == max(0, rounds + 1 - first), f"job {job.id} forgot its steering"
        return steered

    def stream(self):
        a, b = self.pick(2)
        request_id, allocation = f"stream{next(self.numbers)}", self.cluster.token
        workflow = make_workflow([], A=dict(use=a), B=dict(use=b))
        places = self.random.integers(0, TILES, (8, 20, 4))

        def task(i, j, k, l):
            return dict(kernel="axpy", tiles=[dict(array="B", row=i, col=j), dict(array="A", row=k, col=l)])

        def requests():
            yield api.StreamJobRequest(open=dict(workflow=workflow, request_id=request_id))
            self.reach("stream")
            for batch in places:
                yield api.StreamJobRequest(batch=dict(tasks=[task(*place) for place in batch]))
                time.sleep(0.005)
            yield api.StreamJobRequest(close=True)

        *_, job = self.insist(lambda: list(self.cluster.stub.StreamJob(requests())))
        self.history[-1] += f" as job {job.id}"
        if job.error.reason == Error.DATA_LOST:
            # A resumed cluster waits for no client, and one without a spool cannot repeat the tasks.
            # The job gives its arrays back.
            if self.cluster.token == allocation:
                self.accept_loss(job.error)
            raise Lost(job.error.message)
        self.finished(job)
        after = self.arrays[a].copy()
        into, added = (array.reshape(TILES, TILE, TILES, TILE) for array in (after, self.arrays[b]))
        for i, j, k, l in places.reshape(-1, 4):
            into[k, :, l] += added[i, :, j]
        self.arrays[a] = after

    def solve(self):
        (name,), shift = self.pick(1), 2 * N
        a = self.arrays[name]
        scale = max(abs(a).max(), 1)
        expected = np.linalg.solve(a / scale + shift * np.eye(N), np.ones(N))
        steps = [f"K = divide(A, {scale})", f"add_diagonal(K, {shift})", "x = solve(K, b)"]
        workflow = make_workflow(steps, ["x"], A=dict(use=name), b=np.ones(N))
        self.run(workflow, lambda result: np.testing.assert_allclose(result["x"], expected, rtol=1e-10))

    def checkpoint(self):
        self.reach("checkpoint")
        self.call("CreateCheckpoint", api.CreateCheckpointRequest())

    def delete(self):
        (name,) = self.pick(1)
        try:
            self.call("DeleteArray", api.DeleteArrayRequest(name=name))
        except grpc.RpcError as failed:  # an attempt that was cut may have done it
            assert failed.code() == Code.NOT_FOUND, failed
        del self.arrays[name]

    def add_ballast(self):
        """Large arrays, which make checkpoints take a while and send others to the disk."""
        name, value = f"ballast{self.random.integers(self.most_ballast)}", int(self.random.integers(2, 999))
        self.run(make_workflow(f"B = multiply(A, {value})", dict(B=dict(keep=name)), A=BALLAST))
        self.ballast[name] = value

    def page(self):
        """A job that is larger than the memory of four agents, and adds in place."""
        side, rounds = 3072, int(self.random.integers(1, 3))
        steps = [{"for": f"r in 0..{rounds}", "do": [on_each_tile("axpy(A[j,i], B[i,j])", 12)]}, "s = sum(B)"]
        square = dict(rows=side, cols=side, tile=side // 12, fill="ones")
        expected = (rounds + 1) * side**2
        self.run(
            make_workflow(steps, A=square, B=square),
            lambda result: np.testing.assert_equal(result["s"], expected),
        )

    def upload_ballast(self):
        if self.may_lose:
            return
        name, value = f"ballast{self.random.integers(self.most_ballast)}", int(self.random.integers(2, 999))
        values = np.full((BALLAST["rows"], BALLAST["cols"]), float(value))
        self.insist(lambda: self.cluster.upload(name, values, tile=BALLAST["tile"]))
        self.ballast[name] = value
