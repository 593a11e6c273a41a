"""A folder in memory that both this process and the agents can use, if they share a host."""

import contextlib
import os
import secrets
import shutil
import socket
import subprocess
import threading
from collections.abc import Iterator
from pathlib import Path

from tileyard._launching.tether import start_tethered
from tileyard.v1.cluster_pb2 import Cluster

# A transfer goes in slabs, so that the agents work on one while the client works on another.
SLAB_BYTES = 16 << 20
SLABS_IN_FLIGHT = 3

_MEMORY = Path("/dev/shm").resolve()
_REMOVE_AT_END = 'trap "" HUP INT TERM; read -r _; rm -rf -- "$0" || { sleep 1; rm -rf -- "$0"; }'


class SharedFolder:
    """Made at its first use. A small process removes it, even if this one is killed. Any thread may call."""

    def __init__(self, cluster: Cluster) -> None:
        parents = [_MEMORY if _MEMORY.is_relative_to(root) else Path(root) for root in cluster.data_roots]
        parents = [path for path in parents if path.is_relative_to(_MEMORY) and os.access(path, os.W_OK)]
        here = all(agent.host == socket.gethostname() for agent in cluster.agents)
        self.usable = here and bool(parents)
        self._directory = (parents[0] if parents else _MEMORY) / f"tileyard-transfer-{secrets.token_hex(8)}"
        self._remover: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()

    def suits(self, size: int) -> bool:
        """Whether a transfer of so many bytes should go through this folder."""
        if not self.usable or size < SLAB_BYTES // 2:
            return False
        return shutil.disk_usage(self._directory.parent).free > 2 * SLABS_IN_FLIGHT * SLAB_BYTES

    @contextlib.contextmanager
    def file(self) -> Iterator[Path]:
        """Gives a new path, and removes its file at the end of the block."""
        with self._lock:
            if self._remover is None:
                quiet = subprocess.DEVNULL
                words = ["/bin/sh", "-c", _REMOVE_AT_END, str(self._directory)]
                self._remover = start_tethered(words, stdout=quiet, stderr=quiet)
                self._directory.mkdir(0o700)
        path = self._directory / f"{secrets.token_hex(8)}.npy"
        try:
            yield path
        finally:
            path.unlink(missing_ok=True)

    def close(self) -> None:
        with self._lock:
            self.usable = False
            if self._remover is not None:
                self._remover.communicate()
