"""A disk that a test can fill."""

import contextlib
import errno
import subprocess


@contextlib.contextmanager
def small_disk_at(folder, size):
    """Mounts a file system of `size`, such as "16m", on a new folder. That takes the rights of root."""
    folder.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size},mode=700", "tileyard", folder], check=True)
    # It unmounts when its input closes, which it also does if pytest is killed.
    command = ["sh", "-c", 'read -r _; umount -l "$0"', folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True):
        yield folder


def fill(file):
    """Writes until the disk is full."""
    try:
        with file.open("ab", buffering=0) as filler:
            while True:
                filler.write(bytes(1 << 16))
    except OSError as full:
        assert full.errno == errno.ENOSPC
