"""What can be done to a cluster, and when."""

import contextlib
import signal
import threading
import time

import grpc

from harness import wait_until
from harness.disks import fill
from tileyard.v1 import tileyard_pb2 as api

PATIENCE = 3

# The most seconds from the start of each to the fault.
MOMENTS = dict(any=0.5, job=0.1, upload=0.02, stream=0.04, checkpoint=0.02, recovery=0.3)


class Faults:
    """Each public method is one fault, for one thread. They always leave an agent."""

    def __init__(self, cluster, random, options, network=None):
        self.cluster, self.random, self.options, self.network = cluster, random, options, network
        self.destructive = False  # something has happened that may cost the agents their tiles
        self._doomed = set()
        self._alarms = []
        self._awaited, self._reached = None, threading.Event()

    def reach(self, moment):
        """For the thread that does the work."""
        if moment == self._awaited:
            self._reached.set()

    def inflict(self, fault, moment, abandoned):
        if moment not in ("any", "recovery"):
            self._reached.clear()
            self._awaited = moment
            while not self._reached.wait(0.1):
                if abandoned.is_set():
                    return
        time.sleep(MOMENTS[moment] * self.random.random() ** 2)
        self.destructive |= fault != "pause_cluster"
        getattr(self, fault)()

    def finish(self):
        """Waits until every frozen agent has woken."""
        for alarm in self._alarms:
            alarm.join()

    def kill_agent(self):
        self.cluster.signal(signal.SIGKILL, self._victim())

    def freeze_agent(self):
        victim = self._victim()
        self.cluster.signal(signal.SIGSTOP, victim)
        seconds = PATIENCE * self.random.uniform(0.8, 1.6)
        self._alarms.append(threading.Timer(seconds, self.cluster.signal, (signal.SIGCONT, victim)))
        self._alarms[-1].start()

    def kill_daemon(self):
        self.cluster.signal(signal.SIGKILL, self._daemon())

    def freeze_daemon(self):
        self._freeze(self._daemon(), PATIENCE * self.random.uniform(0.2, 1.6))

    def pause_cluster(self):
        self._freeze(None, PATIENCE * 1.5)

    def lose_allocation(self):
        self.cluster.kill()
        self.cluster.resume("--agents", self.random.randint(1, 4), *self.options)

    def break_resume(self):
        """Loses the allocation, and then one or all processes of the next while it starts or restores."""
        cluster = self.cluster
        cluster.kill()
        earlier = self._ready_agents()
        options = ["--agents", self.random.randint(2, 4), *self.options]
        up = cluster.cli.start("up", "--resume", cluster.directory, *options)
        begun = self.random.choice([self._daemon, *[lambda: self._ready_agents() - earlier] * 3])
        wait_until(lambda: up.poll() is not None or begun())
        time.sleep(0.1 * self.random.random() ** 2)
        fault = self.random.choice([self.kill_agent, self.kill_daemon, cluster.kill])
        fault()
        _, message = up.communicate(timeout=120)
        if up.returncode == 0 and fault != cluster.kill:
            return wait_until(self._connects, 120)
        assert up.returncode == 0 or message.startswith("tileyard: ") or up.returncode < 0, message
        self.lose_allocation()

    def down_and_up(self):
        """The jobs go on with --resume, or are paused until they are told to."""
        cluster, options = self.cluster, ["--agents", self.random.randint(1, 4), *self.options]
        self.finish()

        def stopped():
            down = cluster.cli("down", check=False)
            assert down.returncode == 0 or "try again when the job" in down.stderr, down.stderr
            return down.returncode == 0

        wait_until(stopped, 120)
        if self.random.random() < 0.5:
            return cluster.resume(*options)
        cluster.cli("up", *options)
        cluster.cli("resume")
        cluster.connect()

    def full_disk(self):
        filler = self.cluster.directory / "filler"
        end = time.monotonic() + self.random.uniform(0.2, 1.5)
        while time.monotonic() < end:
            fill(filler)
            time.sleep(0.02)
        filler.unlink()
        wait_until(lambda: not any("journal" in warning for warning in self._settled().warnings))

    def join(self):
        self.cluster.cli("join")

    def drain(self):
        if not (victim := self._victim()):
            return
        # Another fault may renumber the agents meanwhile.
        self.finish()
        agents = self._settled().agents
        for agent in agents:
            if agent.pid in victim:
                self.cluster.cli("drain", agent.id)

    def cut_link(self):
        self.network.isolate(self.random.randrange(len(self.network.nodes)))

    def _ready_agents(self):
        with contextlib.suppress(FileNotFoundError):
            lines = (self.cluster.directory / "daemon.log").read_text().splitlines()
            return {line for line in lines if " is ready: " in line}
        return set()

    def _connects(self):
        with contextlib.suppress(grpc.RpcError, FileNotFoundError):
            self.cluster.connect()
            return True

    def _victim(self):
        healthy = [pid for pid in self.cluster.processes("tileyard-agent") if pid not in self._doomed]
        victim = [self.random.choice(healthy)] if len(healthy) > 1 else []
        self._doomed.update(victim)
        return victim

    def _daemon(self):
        return wait_until(lambda: self.cluster.processes("tileyard-daemon"))

    def _freeze(self, pids, seconds):
        self.cluster.signal(signal.SIGSTOP, pids)
        time.sleep(seconds)
        self.cluster.signal(signal.SIGCONT, pids)

    def _settled(self):
        def ready():
            with contextlib.suppress(grpc.RpcError):
                cluster = self.cluster.stub.GetCluster(api.GetClusterRequest())
                alive = set(self.cluster.processes("tileyard-agent"))
                return cluster.state == cluster.READY and {a.pid for a in cluster.agents} <= alive and cluster

        return wait_until(ready, 120)
