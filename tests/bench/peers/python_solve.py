"""A positive definite solve from NumPy arrays to a NumPy result, by SciPy, Dask or Tileyard."""

import contextlib
import json
import logging
import os
import sys
import time
from pathlib import Path

import numpy as np
import scipy.linalg


@contextlib.contextmanager
def scipy_solver(tile):
    """The matrix is symmetric, so its transpose is the same one in Fortran's order."""
    transposed, lower = os.environ.get("PEERS_ORDER") == "F", os.environ.get("PEERS_TRIANGLE") == "lower"
    yield lambda a, b: scipy.linalg.solve(
        a.T if transposed else a, b, lower=lower, assume_a="pos", check_finite=False
    )


@contextlib.contextmanager
def dask_solver(tile):
    import dask
    import dask.array as da
    from distributed import Client, LocalCluster

    def solve(a, b):
        # Scattering the blocks is much faster than from_array, which sends them inside the graph.
        starts = range(0, len(a), tile)
        parts = [a[i : i + tile, j : j + tile] for i in starts for j in starts]
        futures = client.scatter(parts, hash=False, direct=True)
        blocks = (
            da.from_delayed(dask.delayed(f), p.shape, p.dtype) for f, p in zip(futures, parts, strict=True)
        )
        matrix = da.block([[next(blocks) for _ in starts] for _ in starts])
        return da.linalg.solve(matrix, da.from_array(b, chunks=tile), assume_a="pos").compute()

    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            memory_limit=0,
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield solve


@contextlib.contextmanager
def tileyard_solver(tile):
    sys.path.append(str(Path(__file__).resolve().parents[3] / "client/python"))
    import tileyard as ty

    with ty.local(agents=2, cores=1):
        yield lambda a, b: ty.linalg.solve(a, b, assume_a="pos").to_numpy()


def main(who, n, tile):
    rng = np.random.default_rng(1)
    u, b = rng.uniform(-0.25, 0.25, n), rng.random(n)
    a = np.add.outer(u, u)
    a[np.diag_indices(n)] += n
    with globals()[f"{who}_solver"](tile) as solve:
        solve(np.eye(4), np.ones(4))  # imports are not timed
        start = time.perf_counter()
        x = solve(a, b)
        seconds = time.perf_counter() - start
    if not np.linalg.norm(a @ x - b) < 1e-12 * np.linalg.norm(b):
        sys.exit("error: wrong result")
    print(json.dumps({"seconds": seconds, "gflops": n**3 / 3e9 / seconds, "tile": tile}))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
