"""What a process costs."""

import re
import time
from pathlib import Path


def status_of(pid):
    """The numbers in /proc/PID/status, with sizes in MiB."""
    found = re.findall(r"^(\w+):\s+(\d+)( kB)?$", Path(f"/proc/{pid}/status").read_text(), re.MULTILINE)
    return {name: int(value) / 1024 if size else int(value) for name, value, size in found}


def private_mib(pid):
    """Resident memory without programs and libraries, which only processes on one machine share."""
    status = status_of(pid)
    return status["RssAnon"] + status["RssShmem"]


def cpu_seconds(pid):
    """Of all its threads. The clock's number is what clock_getcpuclockid gives."""
    return time.clock_gettime(~pid << 3 | 2)
