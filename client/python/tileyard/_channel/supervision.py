"""What a cluster directory says about whether a dead daemon will be started again."""

import fcntl
import os
import socket
from pathlib import Path

_SUPERVISED_SECONDS = 60
_UNKNOWN_SECONDS = 10
# A daemon on another host that this client has never reached may have been gone for days.
_NEVER_REACHED_SECONDS = 3


def seconds_to_come_back(directory: Path | None, reached: bool) -> int:
    """How long the daemon is worth waiting for. `reached` is whether it has answered this client before."""
    unknown = _UNKNOWN_SECONDS if reached else 0
    if directory is None:
        return unknown
    try:
        if (directory / "stopped").exists() or not (directory / "token").exists():
            return 0
        if not (directory / "lock").exists():  # only a copy of the address and the credentials
            return unknown
        version, host, *_ = (directory / "supervisor").read_text().splitlines()
        alive = _is_locked(directory) if host == socket.gethostname() else None
    except (OSError, ValueError):
        return 0
    if version != "version 1" or alive is False:
        return 0
    return _SUPERVISED_SECONDS if alive or reached else _NEVER_REACHED_SECONDS


def _is_locked(directory: Path) -> bool | None:
    """A live launcher holds the lock. None on a file system without locks."""
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return True if isinstance(error, BlockingIOError) else None
    finally:
        os.close(descriptor)
    return False
