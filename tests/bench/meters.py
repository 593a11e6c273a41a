"""What processes cost: memory and CPU time."""

import contextlib
import re
import threading
import time
from pathlib import Path

MIB = 1 << 20


def cpu_seconds(pids):
    """Of all their threads, to the nanosecond. The clock's number is what clock_getcpuclockid gives."""
    return sum(time.clock_gettime(~pid << 3 | 2) for pid in pids)


def _pss_mib(pid):
    """The proportional set size, which counts a page that two agents map only once."""
    with contextlib.suppress(OSError):
        if found := re.search(
            r"^Pss:\s+(\d+) kB", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.MULTILINE
        ):
            return int(found[1]) / 1024
    return 0


class PeakMemory:
    """Samples the processes for as long as its `with` lasts, which slows them: never time them as well."""

    def __init__(self, pids):
        self.pids = pids
        self.total_mib = 0
        self.largest_mib = 0
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._watch)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *exception):
        self._stop.set()
        self._thread.join()
        self._sample()

    def _watch(self):
        while not self._stop.wait(0.02):
            self._sample()

    def _sample(self):
        sizes = [_pss_mib(pid) for pid in self.pids]
        self.total_mib = max(self.total_mib, sum(sizes))
        self.largest_mib = max(self.largest_mib, *sizes)
