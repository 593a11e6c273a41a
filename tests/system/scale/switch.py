"""Hosts on one switch, whose links can be given a delay."""

import contextlib
import shutil
import subprocess
from pathlib import Path

from harness import wait_until
from harness.namespaces import Namespace
from scale.costs import cpu_seconds

HEAD_ADDRESS = "10.78.0.254"
# Debian's package for each program that a delay needs. Not every kernel has netem.
DELAY_PACKAGES = {"vde_switch": "vde-switch", "wirefilter": "vde-wirefilter"}


def missing_for_delay():
    return [package for program, package in DELAY_PACKAGES.items() if not shutil.which(program)]


def _address(number):
    return f"10.78.0.{number + 1}"


def _mac(number):
    return f"02:00:00:00:00:{number + 1:02x}"


def _ip(host, *commands):
    subprocess.run(["ip", "-n", host.name, "-batch", "-"], input="\n".join(commands), text=True, check=True)


class Switch:
    """A bridge on the daemon's host, with a cable to each of the others. close() leaves no process on any."""

    def __init__(self, hosts, folder):
        self._folder = Path(folder)
        self._delayers = []
        with contextlib.ExitStack() as stack:
            self._stack = stack
            self.head, *self.hosts = (self._new_host() for _ in range(hosts + 1))
            _ip(self.head, "link add switch up type bridge", f"address add {HEAD_ADDRESS}/24 dev switch")
            for number, host in enumerate(self.hosts):
                self._plug_in(number, host)
            self._stack = stack.pop_all()

    def _new_host(self):
        host = self._stack.enter_context(contextlib.closing(Namespace()))
        # IPv6 greets everyone on each new link.
        quiet = 'f=/proc/sys/net/ipv6/conf/default/disable_ipv6; [ ! -e "$f" ] || echo 1 > "$f"'
        subprocess.run([*host.prefix, "sh", "-c", quiet], check=True)
        return host

    def _plug_in(self, number, host):
        far_end = f"name eth0 address {_mac(number)} netns {host.name}"
        _ip(self.head, f"link add to{number} up master switch type veth peer {far_end}")
        # The kernel's one table of learned neighbours is too small by default for 32 hosts.
        others = (other for other in range(len(self.hosts)) if other != number)
        neighbours = (f"neighbour add {_address(other)} lladdr {_mac(other)} dev eth0" for other in others)
        _ip(host, f"address add {_address(number)}/24 dev eth0", "link set eth0 up", *neighbours)

    def delay(self, milliseconds):
        """Once. Each cable then takes that long each way, and two of them lie between any two agents."""
        for number in range(len(self.hosts)):
            near, far, hub = f"near{number}", f"far{number}", self._folder / f"hub{number}"
            _ip(
                self.head,
                *(f"tuntap add {tap} mode tap" for tap in (near, far)),
                f"link add cable{number} up type bridge",
                f"link set to{number} master cable{number}",
                f"link set {far} up master cable{number} txqueuelen 10000",
                f"link set {near} up master switch txqueuelen 10000",
            )
            self._start("vde_switch", "--hub", "--tap", far, "--sock", hub)
            wait_until((hub / "ctl").exists)
            self._start("wirefilter", "-v", f"{hub}:tap://{near}", "-d", milliseconds)
        ports = [*self.head.prefix, "bridge", "link"]
        wait_until(lambda: subprocess.check_output(ports).count(b"forwarding") == 3 * len(self.hosts))

    def _start(self, *command):
        """These programs run until their input closes."""
        with (self._folder / "delay.log").open("a") as log:
            process = subprocess.Popen(
                [*self.head.prefix, *map(str, command)], stdin=subprocess.PIPE, stdout=log, stderr=log
            )
        self._stack.enter_context(process)
        self._stack.callback(process.kill)
        self._delayers.append(process)

    def cpu_seconds(self):
        """What passing each packet through the programs that delay it has cost."""
        return sum(cpu_seconds(process.pid) for process in self._delayers)

    def close(self):
        self._stack.close()
