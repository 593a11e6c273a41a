"""Simulated agents: they speak the daemon's protocol over real connections, and compute nothing."""

import functools
import math
import select
import subprocess
import sys
import tempfile
import time
from types import SimpleNamespace

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from harness import BIN, ROOT
from scale.bare_stream import BareStream, tls_context

# When an agent sends heartbeats, as in agent/agent.cc. Times are in seconds.
BEAT, IDLE_GAP, MOST_HEARTBEATS_A_BEAT = 0.25, 2, 256
# Waking for each message would cost more than reading it.
_GATHERING = 0.001
_PEERS_TAG, _PULSE_TAG = 2 << 3 | 2, 3 << 3 | 2


@functools.cache
def link_messages():
    """The classes of link.proto. The harness has loaded the files that it imports."""
    with tempfile.NamedTemporaryFile() as output:
        protoc = [sys.executable, "-m", "grpc_tools.protoc", "-Iproto", f"--descriptor_set_out={output.name}"]
        subprocess.run([*protoc, "proto/tileyard/internal/link.proto"], cwd=ROOT, check=True)
        (file,) = descriptor_pb2.FileDescriptorSet.FromString(output.read()).file
    types = descriptor_pool.Default().AddSerializedFile(file.SerializeToString()).message_types_by_name
    return SimpleNamespace(**{name: message_factory.GetMessageClass(kind) for name, kind in types.items()})


def ask_real_agent(option, request=b""):
    return subprocess.check_output([BIN / "tileyard-agent", option], input=request)


class Crowd:
    """All of a cluster's agents. They answer only within `serve_until`. One thread owns it.

    `arrivals` has, for each job that is not retired, the time at which each agent was told to start it. A job
    runs until `finish`.
    """

    def __init__(self, directory, agents, estimate):
        self.arrivals = {}
        self.retired = {}  # how many agents have heard so, by job
        self._link, self._estimate, self._agents = link_messages(), estimate, agents
        address, token = ((directory / name).read_text().strip() for name in ("address", "token"))
        self._connect = functools.partial(
            BareStream, address, tls_context(directory / "certificate.pem"), token
        )
        self._registration = self._link.Register.FromString(ask_real_agent("--describe"))
        self._epoll = select.epoll()
        self._streams = {}  # by descriptor
        self._controls = []
        self._beating = []  # those that are configured
        self._next_beat, self._beats = 0, 0
        self._busy_gap = min(BEAT * math.ceil(agents / MOST_HEARTBEATS_A_BEAT), IDLE_GAP)

    def _open(self, method):
        stream = self._connect(f"/tileyard.internal.Link/{method}")
        self._streams[stream.socket.fileno()] = stream
        self._epoll.register(stream.socket, select.EPOLLIN)
        return stream

    def _message(self, **kind):
        return self._link.AgentMessage(**kind).SerializeToString()

    def register(self):
        registration = self._registration
        registration.ClearField("memory_domain")
        registration.agent.memory, registration.agent.cores = 64 << 30, 32
        for rank in range(self._agents):
            registration.rank, registration.identity, registration.agent.host = rank, f"{rank}", f"node{rank}"
            self._controls.append(self._open("Control"))
            self._controls[-1].send(self._message(registration=registration))

    def serve_until(self, done, timeout=120):
        deadline = time.monotonic() + timeout
        while not done():
            assert time.monotonic() < deadline, f"still false after {timeout} s: {done}"
            self._beat()
            time.sleep(_GATHERING)
            for descriptor, _ in self._epoll.poll(0, len(self._streams) + 1):
                stream = self._streams[descriptor]
                for data in stream.receive():
                    self._take(stream, data)

    def _beat(self):
        """The agents take turns, at even intervals. Beats that are long overdue are left out."""
        now = time.monotonic()
        if now < self._next_beat or not self._beating:
            return
        jobs = [dict(job=job, tasks=self._beats) for job in self.arrivals]
        heartbeat = self._message(
            heartbeat=dict(agent_nanoseconds=1, load=dict(tasks=self._beats), jobs=jobs)
        )
        self._next_beat = max(self._next_beat, now - BEAT)
        while self._next_beat <= now:
            self._beating[self._beats % len(self._beating)].send(heartbeat)
            self._beats += 1
            self._next_beat += (self._busy_gap if jobs else IDLE_GAP) / len(self._beating)

    def _take(self, stream, data):
        if data[0] == _PULSE_TAG:
            return
        if data[0] == _PEERS_TAG:  # not parsed, since all agents' copies together grow with their square
            return stream.send(self._message(ready=dict(route=dict(provider="simulated", card="none"))))
        message = self._link.DaemonMessage.FromString(data)
        match message.WhichOneof("kind"):
            case "start_job":
                self.arrivals.setdefault(message.start_job.submission.job, []).append(time.monotonic())
            case "retire_job":
                job = message.retire_job.job
                self.arrivals.pop(job, None)
                self.retired[job] = self.retired.get(job, 0) + 1
            case "survey":
                result = dict(job=message.survey.submission.job, estimate=self._estimate)
                stream.send(self._message(survey_result=result))
            case "configure":
                self._open("Data").send(self._link.DataReply(agent=message.configure.id).SerializeToString())
                contact = dict(route=dict(number=1), fabric_address=bytes(16), shared_memory=bytes(32))
                stream.send(self._message(contact=contact))
                self._beating.append(stream)
            case _:
                raise AssertionError(f"the daemon sent {message}")

    def finish(self, job):
        report = self._message(job_report=dict(progress=dict(job=job, tasks=1), finished=True))
        for stream in self._controls:
            stream.send(report)

    def close(self):
        for stream in self._streams.values():
            stream.socket.close()
        self._epoll.close()
