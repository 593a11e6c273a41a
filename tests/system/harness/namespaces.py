"""Network namespaces, which stand for hosts. Nothing in them can reach beyond the links that a test adds."""

import functools
import os
import secrets
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.processes import BIN, Cli

# Ends all that was started in the namespace, and removes it, when its input closes: also if pytest is killed.
_REAPER = """
read -r _
for round in 1 2 3 4 5; do
  pids=$(ip netns pids "$0"); [ -n "$pids" ] || break; kill -KILL $pids; sleep 0.1
done
ip netns delete "$0"
"""


@functools.cache
def missing_for_namespaces():
    if os.geteuid() != 0:
        return "only root can make network namespaces"
    if not shutil.which("ip"):
        return "iproute2 is not installed"
    if subprocess.run(["unshare", "--net", "--mount", "true"], capture_output=True).returncode != 0:
        return "this container may not make namespaces"
    return None


def need_namespaces():
    if missing_for_namespaces():
        pytest.skip(missing_for_namespaces())


class Namespace:
    """Starts with only its loopback interface. close() leaves no process in it."""

    def __init__(self):
        self.name = f"tileyard-{secrets.token_hex(6)}"
        self.prefix = [shutil.which("ip"), "netns", "exec", self.name]
        subprocess.run(["ip", "netns", "add", self.name], check=True)
        self._reaper = subprocess.Popen(
            ["sh", "-c", _REAPER, self.name], stdin=subprocess.PIPE, start_new_session=True
        )
        self.ip("link set lo up")

    def ip(self, command):
        subprocess.run(["ip", "-n", self.name, *command.split()], check=True)

    def link(self, interface, address, other, other_interface, other_address):
        """A cable to another namespace, with a /24 network on it."""
        self.ip(f"link add {interface} type veth peer name {other_interface} netns {other.name}")
        for host, name, own in ((self, interface, address), (other, other_interface, other_address)):
            host.ip(f"address add {own}/24 dev {name}")
            host.ip(f"link set {name} up")

    def cli(self, cwd, home, program=BIN / "tileyard", **variables):
        """A Cli that runs `program` in here."""
        cli = Cli(cwd, home, **variables)
        script = Path(home) / f"{Path(program).name}-in-{self.name}"
        script.write_text(f'#!/bin/sh\nexec {shlex.join([*self.prefix, str(program)])} "$@"\n')
        script.chmod(0o755)
        cli.program = str(script)
        return cli

    def commands(self):
        """The command line of each process in here."""
        lines = []
        for pid in subprocess.check_output(["ip", "netns", "pids", self.name], text=True).split():
            try:
                lines.append(Path(f"/proc/{pid}/cmdline").read_text().replace("\0", " "))
            except OSError:
                continue
        return lines

    def close(self):
        self._reaper.communicate(timeout=30)
