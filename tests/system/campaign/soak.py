"""Many small jobs of all kinds from many clients, with a watch on what the cluster's processes hold."""

import contextlib
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from harness import Cluster, Result, make_workflow, wait_until
from tileyard.v1 import error_pb2, job_pb2
from tileyard.v1 import tileyard_pb2 as api

Job = job_pb2.Job

CLIENTS, WAVES = 16, 10
RETAINED_JOBS, RETAINED_KIB = 10_000, 4  # the daemon keeps so many results, of about this size here
NOISE_KIB, NOISE_DESCRIPTORS = 8192, 4
ONES = dict(rows=8, cols=8, tile=4, fill="ones")


class Client:
    """Has a connection and an array of its own. Each method is one job."""

    def __init__(self, cluster, number):
        self.cluster, self.name = cluster, f"own{number}"
        self.random = np.random.default_rng(number)
        self.upload()

    def work(self, jobs):
        kinds = [self.increase] * 4 + [self.upload, self.replace, self.solve, self.fail, self.cancel]
        kinds += [self.stream, self.lease]
        with self.cluster.another_connection() as connected:
            shared, self.cluster = self.cluster, connected
            for kind in self.random.integers(len(kinds), size=jobs):
                kinds[kind]()
            self.cluster = shared
        np.testing.assert_array_equal(self.cluster.download(self.name), self.values)

    def upload(self):
        self.values = self.random.integers(0, 9, (8, 8)).astype(float)
        self.cluster.upload(self.name, self.values, tile=4)
        assert self.cluster.run("s = sum(A)", A=dict(use=self.name))["s"] == self.values.sum()

    def increase(self):
        workflow = make_workflow("axpy(B[1,1], A[0,0])", A=dict(use=self.name), B=ONES)
        self.cluster.submit(workflow, wait=self.random.random() < 0.7, request_id=self.random.bytes(8).hex())
        self.values[:4, :4] += 1

    def replace(self):
        self.cluster.run("B = transpose(A)", dict(B=dict(keep=self.name)), A=dict(use=self.name))
        self.values = self.values.T.copy()

    def solve(self):
        a = self.random.random((8, 8)) + 8 * np.eye(8)
        x = self.cluster.run("x = solve(A, b)", ["x"], tile=4, A=a, b=np.ones(8))["x"]
        np.testing.assert_allclose(a @ x, 1)

    def fail(self):
        error = self.cluster.fail("L = cholesky(A)", ["L"], tile=4, A=-np.eye(8))
        assert error.reason == error_pb2.Error.NOT_POSITIVE_DEFINITE

    def cancel(self):
        job = self.cluster.submit(
            make_workflow([{"repeat": 10**9, "do": ["s = sum(A)"]}], A=ONES), wait=False
        )
        self.cluster.stub.CancelJob(api.CancelJobRequest(id=job.id))
        assert self.cluster.stub.WaitJob(api.WaitJobRequest(id=job.id)).state == Job.CANCELLED

    def stream(self):
        task = dict(kernel="axpy", tiles=[dict(array="A", row=0, col=0), dict(array="A", row=1, col=1)])
        parts = [
            dict(open=dict(workflow=make_workflow([], ["A"], A=ONES))),
            dict(batch=dict(tasks=[task] * 5)),
        ]
        *_, job = self.cluster.stub.StreamJob(api.StreamJobRequest(**p) for p in [*parts, dict(close=True)])
        assert Result(job)["A"][7, 7] == 6

    def lease(self):
        lease = self.cluster.stub.CreateLease(api.CreateLeaseRequest()).id
        self.cluster.run([], dict(A=dict(keep=f"{self.name}-leased", lease=lease)), A=ONES)
        self.cluster.stub.DeleteLease(api.DeleteLeaseRequest(id=lease))


@dataclass(frozen=True)
class Sample:
    jobs: int
    memory_kib: list  # the daemon's, then each agent's
    descriptors: list
    disk_kib: int

    @staticmethod
    def take(cluster, jobs):
        processes = [Path(f"/proc/{pid}") for pid in cluster.pids()]
        memory = [int(re.search(r"VmRSS:\s+(\d+)", (p / "status").read_text())[1]) for p in processes]
        disk = 0
        for path in cluster.directory.rglob("*"):
            with contextlib.suppress(FileNotFoundError):
                disk += path.stat().st_size if path.suffix != ".log" else 0
        return Sample(jobs, memory, [len(list((p / "fd").iterdir())) for p in processes], disk // 1024)

    def __str__(self):
        memory = " ".join(f"{kib / 1024:.1f}" for kib in self.memory_kib)
        descriptors = " ".join(map(str, self.descriptors))
        return f"{self.jobs} jobs: memory {memory} MiB, descriptors {descriptors}, disk {self.disk_kib} KiB"


def soak(folder, jobs, report=print):
    """Raises unless all stays flat over the last four waves, but for the results that are retained."""
    options = ["--agents", 2, "--cores", 1, "--memory", "64M", "--checkpoint-every", 2]
    with contextlib.closing(Cluster(folder, *options)) as cluster, ThreadPoolExecutor(CLIENTS) as pool:
        clients = [Client(cluster, number) for number in range(CLIENTS)]
        each, samples = -(-jobs // (CLIENTS * WAVES)), []
        idle = Sample.take(cluster, 0)

        def settled(done):
            now = Sample.take(cluster, done)
            pairs = zip(now.descriptors, idle.descriptors, strict=True)
            return all(after <= before + NOISE_DESCRIPTORS for after, before in pairs) and now

        for wave in range(1, WAVES + 1):
            list(pool.map(lambda client: client.work(each), clients))
            cluster.stub.CreateCheckpoint(api.CreateCheckpointRequest())
            samples.append(wait_until(lambda done=wave * each * CLIENTS: settled(done)))
            report(samples[-1])
        first, last = samples[5], samples[-1]
        retained = RETAINED_KIB * (min(last.jobs, RETAINED_JOBS) - min(first.jobs, RETAINED_JOBS))
        daemon, *agents = np.subtract(last.memory_kib, first.memory_kib)
        assert daemon <= retained + NOISE_KIB and max(agents) <= NOISE_KIB, f"from {first} to {last}"
        assert last.disk_kib - first.disk_kib <= retained + NOISE_KIB, f"from {first} to {last}"
        assert cluster.stub.GetCluster(api.GetClusterRequest()).recoveries == 0
        cluster.down()
