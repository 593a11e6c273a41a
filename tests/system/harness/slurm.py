"""A real Slurm of three nodes, in a network namespace of its own."""

import os
import re
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness.namespaces import Namespace, missing_for_namespaces
from harness.processes import wait_until

# KillOnBadExit and WaitTime are the settings of a site that the launcher must override. Jobs may share nodes,
# so that tests overlap, and none starts in the partition `closed`.
_CONFIGURATION = """
ClusterName=tileyard
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort=16817
SlurmUser=root
AuthInfo=socket={folder}/munge.sock
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd-%n.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/slurmd-%n.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/affinity
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SchedulerParameters=batch_sched_delay=0,sched_interval=1
MpiDefault=none
MailProg=/bin/true
ReturnToService=2
KillOnBadExit=1
WaitTime=1
NodeName=n[1-3] NodeHostname={host} NodeAddr=127.0.0.1 Port=[17001-17003] {hardware}
PartitionName=open Nodes=ALL Default=YES State=UP OverSubscribe=FORCE:4
PartitionName=closed Nodes=ALL State=DOWN
"""


def missing_for_slurm():
    if not all(map(shutil.which, ["slurmctld", "slurmd", "sbatch", "munged"])):
        return (
            missing_for_namespaces() or "Debian's slurmctld, slurmd, slurm-client and munge are not installed"
        )
    return missing_for_namespaces()


def need_slurm():
    if missing_for_slurm():
        pytest.skip(missing_for_slurm())


class Slurm:
    """Any user may submit. close() ends it, with all its jobs."""

    def __init__(self):
        self.namespace = Namespace()
        self.folder = Path(tempfile.mkdtemp(prefix="tileyard-slurm-"))
        self.variables = {"SLURM_CONF": str(self.folder / "slurm.conf")}
        try:
            self._start()
        except BaseException:
            self.close()
            raise

    def _start(self):
        folder = self.folder
        folder.chmod(0o755)
        for name in ("state", "n1", "n2", "n3"):
            (folder / name).mkdir()
        # Slurm resolves with AI_ADDRCONFIG, which fails unless some address other than 127.0.0.1 exists.
        self.namespace.ip("address add 127.0.0.2/8 dev lo")
        # slurmd loads a cgroup plugin even when nothing uses it, and this one needs no systemd.
        (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        hardware = " ".join(subprocess.check_output(["slurmd", "-C"], text=True).splitlines()[0].split()[1:])
        host = socket.gethostname().partition(".")[0]
        (folder / "slurm.conf").write_text(_CONFIGURATION.format(host=host, folder=folder, hardware=hardware))
        self("mungekey", "--create", f"--keyfile={folder}/munge.key")
        files = {
            "key-file": "key",
            "socket": "sock",
            "pid-file": "pid",
            "log-file": "log",
            "seed-file": "seed",
        }
        self("munged", "--force", *(f"--{flag}={folder}/munge.{end}" for flag, end in files.items()))
        self("slurmctld")
        for node in ("n1", "n2", "n3"):
            self("slurmd", "-N", node)
        wait_until(lambda: self("sinfo", "-h", "-p", "open", "-o", "%D %t").stdout.strip() == "3 idle", 60)

    def __call__(self, *command, env=None, cwd=None, check=True):
        """Runs a command on the login node."""
        outside = {name: value for name, value in os.environ.items() if not name.startswith("SLURM_")}
        done = subprocess.run(
            [*self.namespace.prefix, *map(str, command)],
            env=(env or outside) | self.variables,
            cwd=cwd or self.folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert not check or done.returncode == 0, f"{command}: {done.stdout}{done.stderr}"
        return done

    def cli(self, cwd, home):
        """`tileyard` on the login node."""
        return self.namespace.cli(cwd, home, **self.variables)

    def sbatch(self, cli, *arguments):
        """Submits from the directory and the environment of `cli`, and returns the job's id."""
        return self("sbatch", "--parsable", *arguments, env=cli.env, cwd=cli.cwd).stdout.strip()

    def state(self, job):
        return self("squeue", "-h", "-t", "all", "-j", job, "-o", "%T").stdout.strip()

    def wait(self, job, timeout=60):
        """Until the job has ended. Returns its state and its exit code."""
        wait_until(lambda: self.state(job) not in ("PENDING", "RUNNING", "COMPLETING"), timeout)
        code = re.search(r" ExitCode=(\d+)", self("scontrol", "show", "job", job).stdout)[1]
        return self.state(job), int(code)

    def close(self):
        self.namespace.close()
        shutil.rmtree(self.folder, ignore_errors=True)
