"""The permissions of output files, what a kill leaves of them, and several writers at once."""

import os
import signal
import struct
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np
import pytest

from harness import wait_until

A = np.arange(12.0).reshape(4, 3)

# Makes every file system look like NFS, and stops the process before it gives a part its name.
LIKE_NFS = """
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int open(const char* path, int flags, ...) {
  va_list more;
  va_start(more, flags);
  int mode = va_arg(more, int);
  va_end(more);
  if ((flags & O_TMPFILE) != O_TMPFILE) return syscall(SYS_openat, AT_FDCWD, path, flags, mode);
  errno = EOPNOTSUPP;
  return -1;
}

int fsync(int file) {
  char link[32], path[4096] = "";
  __builtin_snprintf(link, sizeof link, "/proc/self/fd/%d", file);
  if (readlink(link, path, sizeof path - 1) > 0 && strstr(path, "/stops/.tileyard-")) raise(SIGSTOP);
  return syscall(SYS_fsync, file);
}
"""


@pytest.fixture
def like_nfs(build_plugin):
    return {"LD_PRELOAD": str(build_plugin(LIKE_NFS, "like_nfs.c", ["-U_FORTIFY_SOURCE"]))}


@pytest.fixture
def outside():
    """A folder that is under no data root, so that the client does the writing."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


@pytest.fixture(params=["agents", "client"])
def folder(request, cluster, tmp_path, outside):
    cluster.upload("output", A)
    return tmp_path if request.param == "agents" else outside


def mode(path):
    return path.stat().st_mode & 0o777


def wait_for_stop(pids):
    wait_until(lambda: any(") T " in Path(f"/proc/{pid}/stat").read_text() for pid in pids))


@pytest.mark.parametrize("mask", [0o077, 0o002], ids=oct)
def test_a_new_file_follows_the_umask_of_the_command(cluster, yard, folder, mask):
    cluster.cli("get", "output", folder / "a.npy", umask=mask)
    before = os.umask(mask)
    try:
        yard.submit({"arrays": {"A": {"use": "output"}}, "outputs": {"A": str(folder / "b.npy")}}).result()
    finally:
        os.umask(before)
    assert mode(folder / "a.npy") == mode(folder / "b.npy") == 0o666 & ~mask


def test_a_replaced_file_keeps_its_permissions_and_the_links_to_it(cluster, yard, folder):
    real, link = folder / "real.npy", folder / "link.npy"
    link.symlink_to("real.npy")
    flow = {"arrays": {"A": {"use": "output"}}, "steps": [f'save(A, "{link}")']}
    writers = [lambda: cluster.cli("get", "output", link), lambda: yard.save(link, yard["output"])]
    if folder == cluster.cli.cwd:
        writers.append(lambda: yard.submit(flow).result())
    for write in writers:
        real.write_text("old")
        real.chmod(0o640)
        if os.geteuid() == 0:
            os.chown(real, 1234, 5678)
        old = real.stat()
        write()
        np.testing.assert_array_equal(np.load(real), A)
        assert link.is_symlink() and mode(real) == 0o640
        assert (real.stat().st_uid, real.stat().st_gid) == (old.st_uid, old.st_gid)


def test_a_replaced_file_keeps_its_access_control_list(cluster, folder):
    # The owner and user 1234 may write, and the group and the others nothing.
    entries = [(0x01, 6, -1), (0x02, 6, 1234), (0x04, 0, -1), (0x10, 6, -1), (0x20, 0, -1)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    (folder / "a.npy").touch()
    try:
        os.setxattr(folder / "a.npy", "system.posix_acl_access", acl)
    except OSError:
        pytest.skip("the file system has no access control lists")
    cluster.cli("get", "output", folder / "a.npy")
    assert os.getxattr(folder / "a.npy", "system.posix_acl_access") == acl


@pytest.mark.parametrize("name", ["a.csv", "a.h5"])
def test_a_killed_command_leaves_no_part(cluster, like_nfs, outside, name):
    cluster.upload("output", A)
    file = outside / "stops" / name
    file.parent.mkdir()
    file.touch(0o600)
    writer = cluster.cli.start("get", "output", file, env=like_nfs, start_new_session=True)
    wait_for_stop([writer.pid])
    (part,) = file.parent.glob("*.part")
    assert mode(part) == 0o600
    os.killpg(writer.pid, signal.SIGKILL)
    wait_until(lambda: os.listdir(file.parent) == [name])
    assert file.read_bytes() == b""


def test_the_next_writer_removes_only_abandoned_parts(cluster, like_nfs, outside):
    cluster.upload("output", A)
    file = outside / "stops" / "a.csv"
    file.parent.mkdir()
    writer = cluster.cli.start("get", "output", file, env=like_nfs)
    wait_for_stop([writer.pid])
    (in_use,) = file.parent.iterdir()
    abandoned = in_use.with_name(in_use.name.replace(".part", "-abandoned.part"))
    recent, old = (in_use.with_name(f".tileyard-{name}.part") for name in ("recent", "old"))
    for part in (abandoned, recent, old):
        part.write_text("1")
    os.utime(old, (0, time.time() - 2 * 86400))
    cluster.cli("get", "output", file)
    assert set(file.parent.iterdir()) == {file, in_use, recent}
    writer.send_signal(signal.SIGCONT)
    assert writer.wait() == 0 and set(file.parent.iterdir()) == {file, recent}


@pytest.mark.parametrize("fault", ["one agent", "all processes"])
def test_killed_agents_leave_no_part(new_cluster, like_nfs, tmp_path, fault):
    folder = tmp_path / "stops"
    folder.mkdir()
    cluster = new_cluster("--agents", 1, "--memory", "64M", "--data-root", folder, env=like_nfs)
    cluster.cli.start("gen", "ones", 9, "-o", folder / "a.npy")
    agents = cluster.processes("tileyard-agent")
    wait_for_stop(agents)
    (part,) = folder.iterdir()
    if fault == "one agent":
        cluster.signal(signal.SIGKILL, agents)
    else:
        cluster.kill()
    wait_until(lambda: not part.exists())


def test_writers_of_one_hdf5_file_take_turns(cluster, outside):
    a = np.random.default_rng(0).random((300, 300))
    cluster.upload("output", a)
    (outside / "link.h5").symlink_to("a.h5")
    paths = {f"d{k}": outside / ("a.h5", "link.h5")[k % 2] for k in range(6)}
    writers = [cluster.cli.start("get", "output", f"{path}:/{name}") for name, path in paths.items()]
    assert [writer.wait() for writer in writers] == [0] * 6
    with h5py.File(outside / "a.h5") as file:
        assert set(file) == set(paths)
        assert all((dataset[()] == a).all() for dataset in file.values())
    assert sorted(os.listdir(outside)) == ["a.h5", "link.h5"]


def test_what_another_program_writes_to_an_hdf5_file_is_kept(cluster, like_nfs, outside):
    cluster.upload("output", A)
    path = outside / "stops" / "a.h5"
    path.parent.mkdir()
    with h5py.File(path, "w") as file:
        file["first"] = A
        assert "open for writing" in cluster.cli("get", "output", path, exit=2).stderr

    writer = cluster.cli.start("get", "output", path, env=like_nfs)
    wait_for_stop([writer.pid])
    with h5py.File(path, "a", locking=False) as file:
        file["second"] = A
    writer.send_signal(signal.SIGCONT)
    assert "changed it meanwhile" in writer.communicate()[1] and writer.returncode > 0
    with h5py.File(path) as file:
        assert set(file) == {"first", "second"}
