"""The fixtures of the system tests, which run the programs in out/bin/. See docs/development.md."""

import contextlib
import fcntl
import hashlib
import importlib
import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

# A shell starts a background command with Ctrl-C ignored, and the programs under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

# The harness imports the stubs.
subprocess.run(["tools/stubs.sh"], cwd=Path(__file__).resolve().parents[2], check=True)
importlib.invalidate_caches()
pytest.register_assert_rewrite("campaign", "harness", "python_cases")

import tileyard as ty  # noqa: E402
from harness import ROOT, Cli, Cluster, compile_plugin  # noqa: E402
from harness.disks import small_disk_at  # noqa: E402
from harness.namespaces import need_namespaces  # noqa: E402
from python_cases import python_environment  # noqa: E402

TRANSPORTS = {
    "shm": [],
    "tcp": ["--no-shared-memory", "--provider", "tcp"],
    "strict": ["--no-shared-memory", "--provider", "tcp", "--strict-registration"],
    # The layer that verbs has too, and a provider that cannot sleep, as efa cannot.
    "rxm": ["--no-shared-memory", "--provider", "tcp;ofi_rxm"],
    "polled": ["--no-shared-memory", "--provider", "shm"],
}
SHAPES = [
    (1, "shm"),
    (2, "shm"),
    (3, "shm"),
    (5, "shm"),
    (2, "tcp"),
    (3, "tcp"),
    (2, "strict"),
    (5, "strict"),
    (3, "rxm"),
    (2, "polled"),
]


def pytest_xdist_auto_num_workers():
    """The tests wait for much of their time, so there are two a core. Each has clusters of its own."""
    return min(2 * len(os.sched_getaffinity(0)), 8)


@pytest.fixture
def cli(tmp_path, tmp_path_factory):
    """The CLI in tmp_path, with no cluster."""
    with contextlib.closing(Cli(tmp_path, tmp_path_factory.mktemp("home"))) as runner:
        yield runner


@pytest.fixture
def small_disk(tmp_path):
    """A folder of 16 MiB. Name it before the fixtures that use it, so that it is unmounted after them."""
    need_namespaces()  # which takes the same rights as mounting
    with small_disk_at(tmp_path / "disk", "16m") as disk:
        yield disk


@pytest.fixture
def new_cluster(tmp_path, tmp_path_factory):
    """new_cluster(*options of `up`) starts a cluster that is this test's to break."""
    with contextlib.ExitStack() as stack:

        def start(*options, env=None):
            cluster = Cluster(tmp_path_factory.mktemp("home"), *options, env=env)
            cluster.cli.cwd = tmp_path
            return stack.enter_context(contextlib.closing(cluster))

        yield start


@pytest.fixture(scope="session")
def _shared_clusters():
    clusters = {}
    yield clusters
    with contextlib.ExitStack() as stack:
        for cluster in clusters.values():
            stack.callback(cluster.close)


@pytest.fixture(scope="session")
def shared_cluster(_shared_clusters, tmp_path_factory):
    """shared_cluster(agents, transport) starts each kind once. Every tmp_path lies under its data root."""

    def get(agents=2, transport="shm"):
        key = (agents, transport)
        if key in _shared_clusters and not _shared_clusters[key].healthy():
            _shared_clusters.pop(key).close()
        if key not in _shared_clusters:
            options = ["--agents", agents, "--memory", "256M", "--disk", "128M"]
            options += ["--data-root", tmp_path_factory.getbasetemp()]
            _shared_clusters[key] = Cluster(tmp_path_factory.mktemp("home"), *options, *TRANSPORTS[transport])
        return _shared_clusters[key]

    return get


@contextlib.contextmanager
def _lent(cluster, directory):
    """For one test, the cluster's CLI works in that test's directory."""
    before, cluster.cli.cwd = cluster.cli.cwd, directory
    yield cluster
    cluster.cli.close()
    cluster.cli.cwd = before


@pytest.fixture
def cluster(shared_cluster, tmp_path):
    """Two agents that share memory."""
    with _lent(shared_cluster(), tmp_path) as lent:
        yield lent


@pytest.fixture(params=SHAPES, ids=lambda shape: f"{shape[0]}-{shape[1]}")
def any_cluster(request, shared_cluster, tmp_path):
    """Runs the test on each size and transport."""
    with _lent(shared_cluster(*request.param), tmp_path) as lent:
        yield lent


@pytest.fixture(scope="session")
def build_plugin(tmp_path_factory):
    """build_plugin(source) gives the library. A source is a path, a list of paths, or the text of `name`.

    Each is compiled once for all of pytest's processes, and not optimised unless `extra_flags` say so.
    """
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base

    def build(sources, name, extra_flags):
        directory = (
            shared / f"plugin-{hashlib.sha256(repr((sources, name, extra_flags)).encode()).hexdigest()[:16]}"
        )
        directory.mkdir(exist_ok=True)
        with (directory / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if isinstance(sources, str):
                (directory / name).write_text(sources)
                sources = [directory / name]
            library = directory / f"{sources[-1].stem}.so"
            return library if library.exists() else compile_plugin(sources, library, ["-O0", *extra_flags])

    def build_once(source, name="plugin.cc", extra_flags=()):
        if not (isinstance(source, str) and "\n" in source):
            source = tuple(ROOT / path for path in (source if isinstance(source, list | tuple) else [source]))
        return build(source, name, tuple(extra_flags))

    return build_once


@pytest.fixture
def yard(cluster):
    """A Python connection to `cluster`."""
    with ty.connect(cluster.directory) as connected:
        yield connected


@pytest.fixture
def python(tmp_path):
    """python(source, *args) starts a script that can import the package, in a home of its own."""
    started = []

    def start(source, *args):
        process = subprocess.Popen(
            [sys.executable, "-c", "import tileyard as ty, numpy as np, sys\n" + textwrap.dedent(source)]
            + [str(arg) for arg in args],
            env=python_environment(tmp_path),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        started.append(process)
        return process

    yield start
    for process in started:
        with process:
            process.kill()
