"""A job beside a process that spins on one of its two cores."""

import contextlib
import os
import subprocess
import sys
import time
from pathlib import Path

from clusters import cluster_of
from meters import cpu_seconds

# The niceness at which Linux gives the spinning process the weight of one worker of an agent. It may share a
# core among sessions, and not threads. An agent is a session, so each of two workers has half of its weight.
_NICENESS_OF_SESSION = {"2x1": 0, "1x2": 3}


@contextlib.contextmanager
def _spinning(shape):
    """Yields the process's id. It also stops if this one is killed."""
    spin = f"import os\nwhile os.getppid() == {os.getpid()}: sum(range(100_000))"
    with subprocess.Popen([sys.executable, "-c", spin], start_new_session=True) as process:
        try:
            os.sched_setaffinity(process.pid, [max(os.sched_getaffinity(0))])
            session = Path(f"/proc/{process.pid}/autogroup")
            if session.exists():  # It has no effect where Linux shares a core among threads.
                session.write_text(str(_NICENESS_OF_SESSION[shape]))
            yield process.pid
            assert process.poll() is None, "the busy process ended early"
        finally:
            process.kill()


def cholesky(shape, n):
    """`busy_share` is how much of its core the other process had, over the whole command."""
    with cluster_of(shape) as cluster, _spinning(shape) as pid:
        start, spun = time.perf_counter(), cpu_seconds([pid])
        figures = cluster.cli.json("bench", "cholesky", "--n", n, timeout=600)
        return figures | {"busy_share": (cpu_seconds([pid]) - spun) / (time.perf_counter() - start)}
