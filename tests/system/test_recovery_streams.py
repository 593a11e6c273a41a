"""Streams of tasks that are open when the daemon dies."""

import numpy as np
import pytest

import tileyard as ty
import tileyard._workflows.stream_feed
import tileyard._workflows.task_stream
from harness import wait_until
from recovery_steps import SMALL, DoublingStream, checkpoint, describe, finish, kill_agent, kill_daemon, look
from tileyard.v1 import tileyard_pb2 as api
from tileyard.v1.error_pb2 import Error


def break_stream(cluster, snapshot=False):
    """Rows 0, 1 and 1 of the array `a` have been doubled when the daemon dies."""
    cluster.upload("a", np.ones((4, 1)), tile=1)
    stream = DoublingStream(cluster, "a", request_id="stream")
    for count, row in enumerate((0, 1, 1), 1):
        stream.double(row)
        wait_until(lambda count=count: look(cluster, stream).tasks == count)
        assert not snapshot or count != 2 or checkpoint(cluster).jobs == 1
    kill_daemon(cluster)
    stream.close()
    return stream


@pytest.mark.parametrize("agent_too", [False, True])
def test_a_stream_that_is_sent_again_runs_each_task_once(new_cluster, agent_too):
    cluster = new_cluster("--agents", 3, *SMALL)
    first = break_stream(cluster, snapshot=agent_too)
    if agent_too:
        kill_agent(cluster)
    second = DoublingStream(cluster, "a", request_id="stream")
    for row in (0, 1, 1, 3):
        second.double(row)
    second.close()
    assert finish(cluster, second).id == first.id
    assert describe(cluster).recoveries == agent_too
    assert cluster.download("a").ravel().tolist() == [2, 4, 1, 2]
    kill_agent(cluster)
    assert cluster.download("a").ravel().tolist() == [2, 4, 1, 2]


def test_a_stream_that_is_sent_again_but_shorter_fails_its_job(new_cluster):
    cluster = new_cluster(*SMALL)
    break_stream(cluster)
    second = DoublingStream(cluster, "a", request_id="stream")
    second.close()
    error = list(second.replies)[-1].error
    assert error.reason == Error.DATA_LOST and "another number of batches" in error.message


def test_a_job_fails_when_its_client_does_not_come_back(new_cluster):
    cluster = new_cluster("--patience", 2, *SMALL)
    error = cluster.stub.WaitJob(api.WaitJobRequest(id=break_stream(cluster).id)).error
    assert error.reason == Error.DATA_LOST and "has not sent the stream again" in error.message


def test_python_sends_its_tasks_again_and_forgets_those_of_a_long_stream(new_cluster, monkeypatch):
    cluster = new_cluster("--agents", 2, *SMALL)
    monkeypatch.setattr(tileyard._workflows.task_stream, "_BATCH_TASKS", 10)
    with ty.connect(cluster.directory) as yard:
        a, ones = (yard.asarray(np.full((4, 4), value), tile=2) for value in (0.0, 1.0))

        def add_ones(count, kills=()):
            with yard.stream(a, ones) as flow:
                for task in range(4 * count):
                    flow.axpy(ones.tiles[0, 0], a.tiles[task % 2, task // 2 % 2])
                    if task in kills:
                        kill_daemon(cluster)

        add_ones(100, kills=(155, 399))
        monkeypatch.setattr(tileyard._workflows.stream_feed, "_MAX_KEPT_BYTES", 1000)
        add_ones(100)
        np.testing.assert_array_equal(a.to_numpy(), np.full((4, 4), 200))
