"""The real daemon under a crowd of simulated agents: how soon a submission reaches them all."""

import contextlib
import os
import resource
import time

from harness import Cluster, make_certificate, make_workflow
from scale.costs import cpu_seconds, private_mib
from scale.crowd import Crowd, ask_real_agent, link_messages
from tileyard.v1 import cluster_pb2, job_pb2, tileyard_pb2

WORKFLOW = make_workflow(
    "L = cholesky(A, overwrite=true)", A=dict(rows=262144, cols=262144, fill="spd", structure="symmetric")
)


def _tls_options(folder):
    """On loopback, the daemon uses TLS only with a certificate that it is given."""
    certificate, key = make_certificate(folder, "tileyard", "-addext", "subjectAltName=DNS:tileyard")
    return ["--tls-cert", certificate, "--tls-key", key]


def _survey(agents):
    """A real agent's estimate, and the seconds that it takes beyond starting the program."""
    link = link_messages()
    seconds = []
    for workflow in (make_workflow([]), WORKFLOW):
        request = link.Survey(submission=dict(workflow=workflow), agents=agents)
        start = time.monotonic()
        result = link.SurveyResult.FromString(ask_real_agent("--survey", request.SerializeToString()))
        seconds.append(time.monotonic() - start)
    assert not result.HasField("error"), result.error
    return result.estimate, max(seconds[1] - seconds[0], 0)


class _Trial:
    def __init__(self, cluster, crowd, agents):
        self.cluster, self.crowd, self.agents = cluster, crowd, agents
        self.own_ms, self.daemon_ms = [], []  # of CPU, while each job was started
        self._daemon = cluster.pids()[0]

    def answer(self, future):
        self.crowd.serve_until(future.done)
        return future.result()

    def describe(self):
        return self.answer(self.cluster.stub.GetCluster.future(tileyard_pb2.GetClusterRequest()))

    def pass_time(self, seconds):
        """Returns the share of a core that the daemon took meanwhile."""
        before, end = cpu_seconds(self._daemon), time.monotonic() + seconds
        self.crowd.serve_until(lambda: time.monotonic() > end)
        return (cpu_seconds(self._daemon) - before) / seconds

    def start_job(self):
        """Returns the job, the call that waits for it, and the ms until the last agent had it."""
        arrivals = self.crowd.arrivals
        earlier = set(arrivals)
        start, own, daemon = time.monotonic(), time.thread_time(), cpu_seconds(self._daemon)
        call = self.cluster.stub.SubmitJob.future(tileyard_pb2.SubmitJobRequest(workflow=WORKFLOW, wait=True))
        self.crowd.serve_until(lambda: len(arrivals) > len(earlier) or call.done())
        assert not call.done(), call.result()
        (job,) = arrivals.keys() - earlier
        self.crowd.serve_until(lambda: len(arrivals[job]) == self.agents)
        self.own_ms.append(1e3 * (time.thread_time() - own))
        self.daemon_ms.append(1e3 * (cpu_seconds(self._daemon) - daemon))
        return job, call, 1e3 * (arrivals[job][-1] - start)

    def end_job(self, job, call):
        self.crowd.finish(job)
        result = self.answer(call)
        assert (result.state, result.tasks) == (job_pb2.Job.SUCCEEDED, self.agents), result
        self.crowd.serve_until(lambda: self.crowd.retired.get(job) == self.agents)

    def submissions(self, count):
        times = []
        for _ in range(count):
            job, call, milliseconds = self.start_job()
            times.append(milliseconds)
            self.end_job(job, call)
            self.pass_time(0.05)
        return times


def measure(agents, folder, submissions=20, watch_seconds=2):
    """The daemon has its journal and TLS, as on a real cluster, but listens on loopback."""
    folder.mkdir()
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    estimate, survey_seconds = _survey(agents)
    options = ["--launcher", "none", "--agents", agents, *_tls_options(folder)]
    with (
        contextlib.closing(Cluster(folder, *options)) as cluster,
        contextlib.closing(Crowd(cluster.directory, agents, estimate)) as crowd,
    ):
        trial = _Trial(cluster, crowd, agents)
        start = time.monotonic()
        crowd.register()
        while trial.describe().state == cluster_pb2.Cluster.STARTING:
            trial.pass_time(0.05)
        figures = {"agents": agents, "start_seconds": time.monotonic() - start}
        figures["survey_ms"] = 1e3 * survey_seconds
        figures["idle_percent"] = 100 * trial.pass_time(watch_seconds)
        figures["alone_ms"] = trial.submissions(submissions)
        figures |= {"own_ms": list(trial.own_ms), "daemon_ms": list(trial.daemon_ms)}
        job, call, _ = trial.start_job()
        figures["busy_percent"] = 100 * trial.pass_time(watch_seconds)
        figures["beside_ms"] = trial.submissions(submissions)
        trial.end_job(job, call)

        state = trial.describe()
        assert (state.state, state.recoveries, len(state.agents)) == (cluster_pb2.Cluster.READY, 0, agents)
        figures["descriptors"] = len(os.listdir(f"/proc/{state.pid}/fd"))
        figures["daemon_mib"] = private_mib(state.pid)
        cluster.down()
    return figures
