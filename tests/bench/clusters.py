"""A fresh cluster for each measurement, so that none inherits another's memory."""

import contextlib
import functools
import tempfile
from pathlib import Path

from harness import ROOT, Cluster, compile_plugin

# Agents x cores.
SHAPES = {
    "1x1": ["--agents", 1, "--cores", 1],
    "1x2": ["--agents", 1, "--cores", 2],
    "2x1": ["--agents", 2, "--cores", 1],
    "3x1": ["--agents", 3, "--cores", 1],
    "any": [],
    "tcp": ["--agents", 2, "--cores", 1, "--no-shared-memory", "--provider", "tcp"],
}


@contextlib.contextmanager
def cluster_of(shape, *options):
    with (
        tempfile.TemporaryDirectory(prefix="tileyard-bench-") as home,
        contextlib.closing(Cluster(home, *SHAPES[shape], *options)) as cluster,
    ):
        yield cluster


@functools.cache
def _plugin_folder():
    return tempfile.TemporaryDirectory(prefix="tileyard-bench-")


@functools.cache
def plugin(source):
    """The library of a file in the repository. It lasts until this process ends."""
    return compile_plugin([ROOT / source], Path(_plugin_folder().name) / f"{Path(source).stem}.so")


def finish(process):
    """The output of a command that was started in the background."""
    stdout, stderr = process.communicate(timeout=600)
    assert process.returncode == 0, stderr
    return stdout
