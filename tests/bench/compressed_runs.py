"""Compressed covariances of uniform points in a square, beside dense ones. Each checks its result."""

import contextlib
import time
import warnings
from functools import partial

import numpy as np

import tileyard as ty
from clusters import cluster_of
from meters import MIB, PeakMemory

_MODEL = dict(kernel="matern", nu=1.5, length=0.3)
_NUGGET, _TOL = 1e-2, 1e-9
_CHECKED_ROWS = 256


def _check(yard, points, y, weights):
    """Some rows of K w = y, from the kernel itself."""
    rows = np.random.default_rng(3).choice(len(y), min(_CHECKED_ROWS, len(y)), replace=False)
    found = (yard.pairwise(points[rows], points, **_MODEL) @ weights).to_numpy() + _NUGGET * weights[rows]
    allowed = _TOL * len(y) * np.linalg.norm(weights) * np.sqrt(len(rows) / len(y))
    assert np.linalg.norm(found - y[rows]) < allowed, "wrong factor"


def likelihood(shape, n, tol=_TOL, meter=False):
    """`seconds` are from the points to the factor, and `whole_seconds` to the likelihood."""
    random = np.random.default_rng(1)
    points, y = random.random((n, 2)), random.standard_normal(n)
    with cluster_of(shape, "--no-journal") as cluster, ty.connect(cluster.directory) as yard:
        with PeakMemory(cluster.pids()) as idle:
            yard.asarray(y).sum()
        with PeakMemory(cluster.pids()) if meter else contextlib.nullcontext() as peak:
            start = time.perf_counter()
            factor = ty.linalg.cho_factor(
                yard.pairwise(points, **_MODEL, nugget=_NUGGET, tol=tol), lower=True, overwrite_a=True
            )
            seconds = time.perf_counter() - start
            weights = ty.linalg.cho_solve(factor, y).to_numpy()
            assert np.isfinite(y @ weights + ty.linalg.slogdet(factor).logabsdet)
            whole_seconds = time.perf_counter() - start
        _check(yard, points, y, weights)
        figures = (
            {}
            if tol is None
            else {key: factor[0][key] for key in ("error", "mean_rank", "largest_rank", "bytes")}
        )
    if meter:
        return figures | {
            "mib": peak.total_mib,
            "added_mib": peak.total_mib - idle.total_mib,
            "dense_mib": 4 * n * n / MIB,
        }
    return figures | {"seconds": seconds, "per_s": 1 / seconds, "whole_seconds": whole_seconds}


def _dense(n):
    """Twice the points would take eight times as long."""
    figures = likelihood("2x1", n, tol=None)
    return figures | {"doubled_per_s": figures["per_s"] / 8}


def _growth(n, larger):
    figures = likelihood("2x1", n)
    return figures | {"grown_seconds": figures["whole_seconds"] * (larger / n) ** 2.2}


def rough(n, tol):
    """Points in eight dimensions, whose tiles stay dense."""
    points = np.random.default_rng(1).random((n, 8))
    with cluster_of("2x1", "--no-journal") as cluster, ty.connect(cluster.directory) as yard:
        start = time.perf_counter()
        with warnings.catch_warnings(action="ignore"):
            factor = ty.linalg.cho_factor(
                yard.pairwise(points, **_MODEL, nugget=_NUGGET, tol=tol), lower=True, overwrite_a=True
            )
        seconds = time.perf_counter() - start
        _check(yard, points, points[:, 0], ty.linalg.cho_solve(factor, points[:, 0]).to_numpy())
    return {"seconds": seconds}


def measurements(toy):
    n, largest = (1024, 4000) if toy else (32768, 250_000)
    return {
        "dense_covariance": partial(_dense, n),
        "compressed": partial(likelihood, "2x1", n),
        "doubled_compressed": partial(_growth, 2 * n, largest),
        "doubled_compressed_1x1": partial(likelihood, "1x1", 2 * n),
        "largest_compressed": partial(likelihood, "2x1", largest),
        "rough_dense": partial(rough, n // 2, None),
        "rough_compressed": partial(rough, n // 2, _TOL),
        "compressed_memory": partial(likelihood, "2x1", n, meter=True),
        "doubled_compressed_memory": partial(likelihood, "2x1", 2 * n, meter=True),
        "largest_compressed_memory": partial(likelihood, "2x1", largest, meter=True),
    }
