"""The faults that the tests of recovery inflict, and the calls with which they follow a job through them."""

import signal

import grpc

from harness import make_workflow, wait_until
from harness.streams import Stream
from tileyard.v1 import tileyard_pb2 as api
from tileyard.v1.job_pb2 import Job

SMALL = ("--memory", "64M", "--cores", 1)


def describe(cluster, wait=True):
    return cluster.stub.GetCluster(api.GetClusterRequest(wait=wait))


def await_recovery(cluster, count):
    return wait_until(lambda: (now := describe(cluster)).recoveries >= count and now, timeout=60)


def kill_agent(cluster, index=-1):
    before = describe(cluster)
    cluster.signal(signal.SIGKILL, [before.agents[index].pid])
    return await_recovery(cluster, before.recoveries + 1)


def kill_daemon(cluster):
    pid = describe(cluster).pid
    cluster.signal(signal.SIGKILL, [pid])

    def restarted():
        try:
            return (now := describe(cluster)).pid != pid and now
        except grpc.RpcError:
            return None

    return wait_until(restarted, timeout=60)


def checkpoint(cluster):
    return cluster.stub.CreateCheckpoint(api.CreateCheckpointRequest())


def look(cluster, job):
    return cluster.stub.GetJob(api.GetJobRequest(id=job.id))


def finish(cluster, job):
    job = cluster.stub.WaitJob(api.WaitJobRequest(id=job.id))
    assert job.state == Job.SUCCEEDED, job.error
    return job


def await_more_rounds(cluster, job):
    """Until a job that counts in the scalar `rounds` has done a whole one."""
    before = look(cluster, job).scalars["rounds"].integer
    wait_until(lambda: look(cluster, job).scalars["rounds"].integer > before + 1, timeout=60)


class DoublingStream(Stream):
    """Its tasks double tiles of the kept column `name`."""

    def __init__(self, cluster, name, **fields):
        super().__init__(cluster, make_workflow([], A=dict(use=name)), **fields)

    def double(self, row):
        task = dict(kernel="scal", tiles=[dict(array="A", row=row)], scalars={"alpha": dict(real=2)})
        self.send(batch=dict(tasks=[task]))


def finish_after_losing_agents(cluster, job, count):
    """Of a loop that counts `rounds` until `stop`. Each loss follows another round and two checkpoints."""
    for _ in range(count):
        rounds = look(cluster, job).scalars["rounds"].integer
        wait_until(lambda: (now := look(cluster, job)).scalars["rounds"].integer > rounds or now.error.reason)  # noqa: B023
        assert [checkpoint(cluster).jobs for _ in range(2)] == [1, 1], look(cluster, job)
        kill_agent(cluster)
    cluster.stub.SteerJob(api.SteerJobRequest(id=job.id, params={"stop": "1"}))
    return finish(cluster, job)
