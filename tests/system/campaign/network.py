"""Three hosts that reach each other only through the daemon's."""

import contextlib
import subprocess
from dataclasses import dataclass

from harness.namespaces import Namespace

HEAD_ADDRESS = "10.77.0.1"


@dataclass(frozen=True)
class Network:
    """The names of the namespaces, so that it can be passed to a process in the head's."""

    head: str
    nodes: tuple

    def isolate(self, node):
        """Its packets for other nodes vanish, and those for the daemon pass."""
        self._set(f"conf/to{node}/forwarding", 0)

    def _set(self, setting, value):
        command = f"echo {value} > /proc/sys/net/ipv4/{setting}"
        subprocess.run(["ip", "netns", "exec", self.head, "sh", "-c", command], check=True)


@contextlib.contextmanager
def routed_network():
    with contextlib.ExitStack() as stack:
        head, *nodes = (stack.enter_context(contextlib.closing(Namespace())) for _ in range(4))
        for number, node in enumerate(nodes):
            head.link(f"to{number}", f"10.77.{number}.1", node, "admin", f"10.77.{number}.2")
            # With no default route, a look-up of a name fails at once.
            node.ip(f"route add 10.77.0.0/16 via 10.77.{number}.1")
        network = Network(head.name, tuple(node.name for node in nodes))
        network._set("ip_forward", 1)
        yield network
