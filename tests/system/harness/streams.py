"""A client's end of StreamJob."""

import queue

from tileyard.v1 import tileyard_pb2 as api


class Stream:
    """An open StreamJob, which is also a job that runs for exactly as long as a test wants."""

    def __init__(self, cluster, workflow, **fields):
        self.requests = queue.Queue()
        self.send(open=dict(workflow=workflow, **fields))
        self.replies = cluster.stub.StreamJob(iter(self.requests.get, None))
        self.id = next(self.replies).id

    def send(self, **fields):
        self.requests.put(api.StreamJobRequest(**fields))

    def close(self):
        self.send(close=True)
        self.requests.put(None)

    def end(self, close=True):
        """Returns the job, once it has ended."""
        if close:
            self.send(close=True)
        self.requests.put(None)
        return list(self.replies)[-1]
