"""A round: a new cluster, work, and up to three faults. The seed fixes all but the timing."""

import contextlib
import os
import pickle
import random
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from campaign.faults import MOMENTS, PATIENCE, Faults
from campaign.network import HEAD_ADDRESS, routed_network
from campaign.work import Work
from harness import BIN, ROOT, Cluster
from harness.disks import small_disk_at
from tileyard.v1 import tileyard_pb2 as api

NAP = ROOT / "tests/system/plugins/nap.cc"
WEIGHTS = dict(
    kill_agent=8, kill_daemon=6, freeze_agent=3, lose_allocation=3, freeze_daemon=2, join=2, drain=2
)
WEIGHTS |= dict(pause_cluster=1, cut_link=2, break_resume=3, down_and_up=5, full_disk=4)
STEPS_BEFORE, STEPS_AFTER = 6, 4


@dataclass(frozen=True)
class Round:
    seed: int
    faults: tuple  # of a method of Faults, and a moment
    agents: int = 3
    tcp: bool = False
    checkpoint_every: float = 0.15
    spool: bool = True
    ballast: int = 0  # so many large arrays, which the agents have no room for, and jobs that page
    changing_files: bool = False

    @staticmethod
    def draw(seed, namespaces=True):
        seeded = random.Random(seed)
        names = seeded.choices(list(WEIGHTS), list(WEIGHTS.values()), k=seeded.choice([1, 2, 2, 3]))
        if "cut_link" in names:  # the launcher knows nothing of agents in namespaces
            names = ["cut_link" if namespaces else "kill_agent", *(n for n in names if n == "kill_daemon")]
        names = ["kill_agent" if name == "full_disk" and not namespaces else name for name in names]
        moments = [seeded.choice([moment for moment in MOMENTS if moment != "recovery"]) for _ in names]
        moments[1:] = [seeded.choice([moment, "recovery"]) for moment in moments[1:]]
        return Round(
            seed,
            tuple(zip(names, moments, strict=True)),
            agents=3 if "cut_link" in names else seeded.randint(2, 4),
            tcp=seeded.random() < 0.5 or "cut_link" in names,
            checkpoint_every=seeded.choice([0, 0.05, 0.15, 0.5]),
            spool=seeded.random() < 0.85,
            ballast=0 if "full_disk" in names else seeded.choice([0, 0, 8]),
            changing_files=seeded.random() < 0.3,
        )

    def __str__(self):
        faults = ", ".join(f"{fault} in {moment}" for fault, moment in self.faults)
        traits = [f"{self.agents} agents", "tcp" if self.tcp else "shm", f"every {self.checkpoint_every} s"]
        traits += ["no spool"] * (not self.spool) + ["tight memory"] * bool(self.ballast)
        traits += ["changing files"] * self.changing_files
        return f"seed {self.seed} ({', '.join(traits)}): {faults}"

    def has(self, fault):
        return any(name == fault for name, _ in self.faults)

    def play(self, folder, plugin):
        """Raises unless the cluster did right. All files, with the logs, are in `folder`."""
        if self.has("full_disk"):
            with small_disk_at(folder / "cluster", "48m") as disk:
                try:
                    return self._play(folder, plugin, None)
                finally:
                    for log in disk.glob("*.log"):
                        shutil.copy(log, folder)
        if not self.has("cut_link"):
            return self._play(folder, plugin, None)
        source = "import pickle, sys; round, *rest = pickle.load(sys.stdin.buffer); round._play(*rest)"
        with routed_network() as network:
            inside = subprocess.run(
                ["ip", "netns", "exec", network.head, sys.executable, "-c", source],
                input=pickle.dumps((self, folder, plugin, network)),
                env=os.environ | dict(PYTHONPATH=f"{ROOT}/tests/system:{ROOT}/client/python"),
                stderr=subprocess.PIPE,
            )
        assert inside.returncode == 0, inside.stderr.decode()

    def _play(self, folder, plugin, network):
        for_daemon = [
            "--patience",
            PATIENCE,
            "--checkpoint-every",
            self.checkpoint_every,
            "--data-root",
            folder,
        ]
        for_daemon += ["--spool-budget", 0] * (not self.spool) + ["--provider", "tcp"] * self.tcp
        for_agents = ["--cores", 1, "--memory", "32M", "--plugin", plugin, *["--no-shared-memory"] * self.tcp]
        placing = ["--launcher", "none", "--listen", f"{HEAD_ADDRESS}:0"] if network else for_agents
        with contextlib.closing(Cluster(folder, "--agents", self.agents, *for_daemon, *placing)) as cluster:
            for node in network.nodes if network else ():
                command = [BIN / "tileyard-agent", "--cluster", cluster.directory, *map(str, for_agents)]
                with (folder / f"{node}.log").open("w") as log:
                    subprocess.Popen(["ip", "netns", "exec", node, *command], stdout=log, stderr=log)
            cluster.stub.GetCluster(api.GetClusterRequest(wait=True))
            faults = Faults(cluster, random.Random(self.seed), for_daemon + for_agents, network)
            may_lose = None if self.spool and not self.has("full_disk") else lambda: faults.destructive
            work = Work(cluster, self.seed, folder, faults.reach, may_lose, self.ballast, self.changing_files)
            try:
                self._disturb(work, faults)
                work.check()
            finally:
                (folder / "history.txt").write_text("\n".join(work.history))
            self._check_recoveries(work.call("GetCluster", api.GetClusterRequest(wait=True)))

    def _disturb(self, work, faults):
        abandoned = threading.Event()

        def inflict_all():
            for fault, moment in self.faults:
                faults.inflict(fault, moment, abandoned)
            faults.finish()

        for _ in range(STEPS_BEFORE):
            work.step()
        with ThreadPoolExecutor(1) as pool:
            inflicted = pool.submit(inflict_all)
            try:
                while not inflicted.done():
                    work.step()
            finally:
                abandoned.set()
                inflicted.result()
        for _ in range(STEPS_AFTER):
            work.step()

    def _check_recoveries(self, status):
        recoveries = status.recoveries
        names = {fault for fault, _ in self.faults}
        if names == {"pause_cluster"}:
            assert recoveries == 0, "a pause of the whole cluster counted as a failure"
        if names == {"cut_link"}:
            assert len(status.agents) == self.agents - 1, f"a healthy agent was expelled: {status.warnings}"
        if names in ({"kill_agent"}, {"cut_link"}):
            assert recoveries > 0, "the fault went unnoticed"
