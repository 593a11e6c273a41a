"""What a cluster asks of a file system that many nodes share, counted call by call."""

import re

import numpy as np
import pytest

from tileyard.v1 import tileyard_pb2 as api

MIB = 1 << 20

# Logs each opening of a file of tiles, and each write to one or to a .npy that is being saved.
COUNTER = r"""
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

static void note(const char* what, int file, long offset, long bytes) {
  char link[32], path[4096] = "";
  snprintf(link, sizeof link, "/proc/self/fd/%d", file);
  if (readlink(link, path, sizeof path - 1) < 0) return;
  if (!strstr(path, ".tiles") && !strstr(path, "/.tileyard-")) return;
  int log = syscall(SYS_openat, AT_FDCWD, getenv("CALL_LOG"), O_WRONLY | O_APPEND | O_CREAT, 0600);
  dprintf(log, "%s %d %ld %ld\n", what, getpid(), offset, bytes);
  close(log);
}

int open(const char* path, int flags, ...) {
  va_list more;
  va_start(more, flags);
  int file = syscall(SYS_openat, AT_FDCWD, path, flags, va_arg(more, int));
  va_end(more);
  if (file >= 0 && (flags & O_ACCMODE) == O_RDONLY) note("open", file, 0, 0);
  return file;
}

ssize_t pwrite(int file, const void* data, size_t bytes, off_t offset) {
  note("write", file, offset, bytes);
  return syscall(SYS_pwrite64, file, data, bytes, offset);
}

ssize_t pwritev(int file, const struct iovec* pieces, int count, off_t offset) {
  long bytes = 0;
  for (int k = 0; k < count; ++k) bytes += pieces[k].iov_len;
  note("write", file, offset, bytes);
  return syscall(SYS_pwritev, file, pieces, count, offset, 0);
}
"""

# As on a mount without locks.
NO_LOCKS = r"""
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

static int control(int file, int command, void* argument) {
  if (command != F_SETLK && command != F_SETLKW) return syscall(SYS_fcntl, file, command, argument);
  errno = ENOLCK;
  return -1;
}
int without_locks(int, int, void*) __asm__("fcntl");
int without_locks(int file, int command, void* argument) { return control(file, command, argument); }
int without_locks_64(int, int, void*) __asm__("fcntl64");
int without_locks_64(int file, int command, void* argument) { return control(file, command, argument); }
"""


@pytest.fixture
def counted(new_cluster, build_plugin, tmp_path):
    """counted(*options) gives a cluster, and a function for the calls of one kind since its last use."""
    log = tmp_path / "calls"

    def take(kind):
        lines = log.read_text().splitlines()
        log.write_text("")
        return [tuple(map(int, line.split()[1:])) for line in lines if line.startswith(kind)]

    def start(*options):
        library = build_plugin(COUNTER, "counter.c", ["-U_FORTIFY_SOURCE"])
        env = dict(LD_PRELOAD=str(library), CALL_LOG=str(log))
        log.touch()
        return new_cluster("--memory", "96M", "--data-root", tmp_path, *options, env=env), take

    return start


def test_a_save_and_a_checkpoint_write_large_aligned_pieces_from_every_agent(counted, tmp_path):
    cluster, take = counted("--agents", 4, "--no-shared-memory")
    a = np.random.default_rng(1).random((3000, 2700))
    cluster.upload("A", a, tile=200)
    cluster.run([], {"A": {"file": str(tmp_path / "a.npy")}}, A={"use": "A"})
    np.testing.assert_array_equal(np.load(tmp_path / "a.npy"), a)
    header, *pieces = sorted(take("write"), key=lambda call: call[1])
    assert [offset for _, offset, _ in pieces] == [header[2], *range(8 * MIB, a.nbytes, 8 * MIB)]
    assert [pid for pid, _, _ in pieces] == [pid for pid in cluster.pids()[1:] for _ in range(2)]

    cluster.stub.CreateCheckpoint(api.CreateCheckpointRequest())
    writes = take("write")
    unaligned = [call for call in writes if (call[1] + call[2]) % (4 * MIB)]
    assert len(unaligned) == 2 * 4  # each file's header and end
    assert len(writes) - len(unaligned) >= 3 * 4


@pytest.mark.parametrize(
    ("shape", "dtype", "layout"),
    [
        ((1100, 1100), np.complex128, dict(structure="symmetric")),
        ((1500, 1500), np.float64, dict(structure="lower")),
        ((2100, 2100), np.float32, dict(structure="upper", distribution="replicated")),
        ((1_300_000, 2), np.float64, dict(tile=70_000)),
        ((3, 500_000), np.int64, dict(tile_width=9000)),
        ((9, 410, 300), np.float64, {}),
    ],
    ids=lambda value: "-".join(map(str, value.values())) if isinstance(value, dict) else None,
)
def test_a_file_of_several_pieces_holds_the_whole_matrix(shared_cluster, tmp_path, shape, dtype, layout):
    rng = np.random.default_rng(2)
    a = (1000 * rng.random(shape) + (1j * rng.random(shape) if dtype == np.complex128 else 0)).astype(dtype)
    complete = dict(symmetric=lambda: a + a.conj().T, lower=lambda: np.tril(a), upper=lambda: np.triu(a))
    a = complete.get(layout.get("structure"), lambda: a)()
    np.save(tmp_path / "in.npy", a)
    for cluster in (shared_cluster(3, "shm"), shared_cluster(2, "strict")):
        cluster.run([], {"A": {"file": f"{tmp_path}/out.npy"}}, A={"file": f"{tmp_path}/in.npy"} | layout)
        np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), a)


@pytest.mark.parametrize("transport", [[], ["--no-shared-memory"]], ids=["shm", "tcp"])
def test_a_restore_on_another_number_of_agents_opens_each_file_about_once(counted, transport):
    cluster, take = counted("--agents", 8, *transport)
    a = np.random.default_rng(3).random((700, 700))
    cluster.upload("A", a, tile=32)
    cluster.down()
    take("open")
    cluster.resume("--agents", 7, "--memory", "96M", *transport)
    np.testing.assert_array_equal(cluster.download("A"), a)
    assert 8 <= len(take("open")) <= 2 * 8  # a file is closed after a second without a request


def test_up_warns_of_a_disk_too_small_for_checkpoints_which_can_go_elsewhere(small_disk, cli):
    yard = ["--cluster", small_disk / "yard"]
    large = np.random.default_rng(4).random((1800, 1800))
    np.save(cli.cwd / "large.npy", large)
    options = [*yard, "--memory", "128M", "--spool-budget", 0]
    try:
        warning = cli("up", *options).stderr
        assert re.search(r"checkpoints has room for [\d.]+ MiB.* 128 MiB .*--checkpoint-dir", warning)
        np.save(cli.cwd / "small.npy", large[:9])
        cli("put", "small.npy", "small", *yard)
        cli("down", *yard)

        elsewhere = cli.cwd / "elsewhere"
        assert "checkpoints" not in cli("up", *options, "--checkpoint-dir", elsewhere).stderr
        cli("put", "large.npy", "large", *yard)
        assert cli.json("down", *yard)["bytes"] > large.nbytes

        cli("up", *options)  # which finds them without the option
        for name, array in dict(large=large, small=large[:9]).items():
            cli("get", name, "back.npy", *yard)
            np.testing.assert_array_equal(np.load(cli.cwd / "back.npy"), array)
    finally:
        cli("down", "--discard", *yard)
    assert not list(elsewhere.rglob("*.tiles")) and not list(small_disk.rglob("*.tiles"))


def test_checkpoints_that_are_out_of_reach_during_a_change_of_place_are_named_and_not_forgotten(
    new_cluster, tmp_path
):
    first, second = tmp_path / "first", tmp_path / "second"
    cluster = new_cluster("--memory", "64M", "--checkpoint-dir", first)
    cluster.upload("A", np.eye(5))
    cluster.down()
    first.rename(tmp_path / "unmounted")
    assert re.search(rf"{first}/\S+ is missing", cluster.cli("up", "--checkpoint-dir", second).stderr)
    cluster.down()
    (tmp_path / "unmounted").rename(first)
    cluster.resume()
    np.testing.assert_array_equal(cluster.download("A"), np.eye(5))
    cluster.cli("down", "--discard")
    assert not list(tmp_path.rglob("*.tiles"))


def test_the_journal_works_where_the_file_system_has_no_locks(new_cluster, build_plugin):
    cluster = new_cluster("--memory", "64M", env={"LD_PRELOAD": str(build_plugin(NO_LOCKS, "no_locks.c"))})
    cluster.upload("A", np.eye(3))
    cluster.down()
    cluster.resume()
    np.testing.assert_array_equal(cluster.download("A"), np.eye(3))
