"""Measurements of NumPy code that runs in the cluster, and of its peers. Each checks its result."""

import contextlib
import importlib
import json
import statistics
import subprocess
import sys
import tempfile
import time

import numpy as np
from scipy.spatial.distance import cdist

import tileyard as ty
from clusters import cluster_of
from harness import ROOT
from harness.neighbours import neighbours_folder, use_neighbours
from meters import MIB, PeakMemory
from tileyard.v1 import tileyard_pb2

EXPRESSION = "exp(-x * x / 2) * cos(x) + 1"
CORNER = 50


@contextlib.contextmanager
def _connected():
    with cluster_of("2x1") as cluster, ty.connect(cluster.directory) as yard:
        yield cluster, yard


def _warm_and_timed(compute):
    """The second of two runs, so that each side has memory that was just in use."""
    compute()
    start = time.perf_counter()
    result = compute()
    seconds = time.perf_counter() - start
    return result, {"seconds": seconds, "per_s": 1 / seconds}


def _expression_of(x):
    return eval(EXPRESSION, {"exp": np.exp, "cos": np.cos, "x": x})


def expression(n):
    with _connected() as (cluster, yard):
        x = yard.generate("normal", (n, n), seed=1).wait()
        y, figures = _warm_and_timed(lambda: _expression_of(x).wait())
        np.testing.assert_allclose(y[-CORNER:].to_numpy(), _expression_of(x[-CORNER:].to_numpy()), 1e-14)
    return figures


def _extra_mib(prepare):
    """How far the cluster's memory rises while it computes what `prepare(yard)` gives."""
    with _connected() as (cluster, yard):
        compute = prepare(yard)
        with PeakMemory(cluster.pids()) as before:
            time.sleep(0.1)
        with PeakMemory(cluster.pids()) as peak:
            result = compute().wait()
            time.sleep(0.1)
    return peak.total_mib - before.total_mib, result.nbytes / MIB


def expression_memory(n):
    def prepare(yard):
        x = yard.generate("normal", (n, n), seed=1).wait()
        return lambda: _expression_of(x)

    return dict(zip(("mib", "result_mib"), _extra_mib(prepare), strict=True))


def numexpr_expression(n):
    use_neighbours()
    numexpr = importlib.import_module("numexpr")
    numexpr.set_num_threads(2)
    x = np.random.default_rng(1).standard_normal((n, n))
    y, figures = _warm_and_timed(lambda: numexpr.evaluate(EXPRESSION, {"x": x}))
    np.testing.assert_allclose(y[-CORNER:], _expression_of(x[-CORNER:]), 1e-14)
    return figures


def _matern(r):
    return (1 + 3**0.5 * r) * np.exp(-(3**0.5) * r)


def _covariance(yard, n, in_python):
    points = np.random.default_rng(1).random((n, 2))
    return points, lambda: yard.pairwise(points, kernel=_matern if in_python else "matern", length=0.3).wait()


def covariance(n, in_python):
    with _connected() as (_, yard):
        points, compute = _covariance(yard, n, in_python)
        k, figures = _warm_and_timed(compute)
        np.testing.assert_allclose(
            k[-CORNER:].to_numpy(), _matern(cdist(points[-CORNER:], points) / 0.3), 1e-13
        )
    return figures


def covariance_memory(n):
    python, built_in = (
        _extra_mib(lambda yard, own=own: _covariance(yard, n, own)[1])[0] for own in (True, False)
    )
    return {"mib": python, "built_in_mib": built_in}


def _check_gram(gram, a):
    np.testing.assert_allclose(gram, a[-CORNER:] @ a.T, atol=1e-10)


def gram(n):
    with _connected() as (_, yard):
        a = yard.generate("normal", (n, n), seed=1).wait()
        product, figures = _warm_and_timed(lambda: (a @ a.T).wait())
        _check_gram(product[-CORNER:].to_numpy(), a.to_numpy())
    return figures


def numpy_gram(n):
    use_neighbours()
    a = np.random.default_rng(1).standard_normal((n, n))
    with importlib.import_module("threadpoolctl").threadpool_limits(2):
        product, figures = _warm_and_timed(lambda: a @ a.T)
    _check_gram(product[-CORNER:], a)
    return figures


def small_sum(round_trips):
    """Beside it, a call that asks the daemon for nothing but an empty list."""

    def median_ms(action):
        times = []
        for _ in range(round_trips):
            start = time.perf_counter()
            action()
            times.append(time.perf_counter() - start)
        return 1e3 * statistics.median(times)

    with ty.local(agents=2, cores=1) as yard:
        empty = median_ms(
            lambda: yard._connection.channel.call("ListArrays", tileyard_pb2.ListArraysRequest())
        )
        s = yard.asarray(np.arange(8.0))
        assert (s + 1).sum() == 36
        return {"ms": median_ms(lambda: (s + 1).sum()), "empty_ms": empty}


_STREAMING = """
import json, resource, sys
sys.path += sys.argv[1:3]
import dask.array, zarr, tileyard as ty
source = zarr.open_array(sys.argv[4], mode="r")
with ty.connect(sys.argv[3]) as yard:
    total = yard.asarray(source if sys.argv[5] == "zarr" else dask.array.from_zarr(source) + 0).sum()
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(json.dumps([total, int(peak.split()[1]) / 1024]))
"""


def chunked_upload_memory(rows, cols):
    """The peak of a client that does nothing else."""
    use_neighbours()
    peaks = {}
    with tempfile.TemporaryDirectory() as folder:
        store = importlib.import_module("zarr").create_array(
            folder, shape=(rows, cols), chunks=(1024, 1024), dtype="f8"
        )
        for row in range(0, rows, 1024):
            store[row : row + 1024] = np.broadcast_to(np.arange(cols), (min(1024, rows - row), cols))
        for kind in ("zarr", "dask"):
            with cluster_of("2x1", "--memory", f"{5 * rows * cols + 2**26}", "--no-journal") as cluster:
                paths = [ROOT / "client/python", neighbours_folder(), cluster.directory, folder, kind]
                total, peaks[f"{kind}_mib"] = json.loads(
                    subprocess.check_output([sys.executable, "-c", _STREAMING, *paths])
                )
            assert total == rows * cols * (cols - 1) / 2, "wrong elements"
    return peaks | {"mib": max(peaks.values())}
