"""A product or a Cholesky factor on Dask, whose two workers spill what PEERS_MEMORY does not hold."""

import json
import logging
import os
import sys
import tempfile
import time

import dask
import dask.array as da
import numpy as np
from distributed import Client, LocalCluster, wait


def main(job, n, tile):
    random = da.random.default_rng(1)
    x = np.random.default_rng(2).standard_normal(n)
    if job == "product":
        operands = dask.persist(*(random.random((n, n), chunks=tile) for _ in range(2)))
    else:
        u = random.uniform(-0.25, 0.25, n, chunks=tile)
        operands = dask.persist(u[:, None] + u[None, :] + n * da.eye(n, chunks=tile))
    wait(operands)
    start = time.perf_counter()
    result = da.matmul(*operands) if job == "product" else da.linalg.cholesky(operands[0], lower=True)
    wait(result := result.persist())
    seconds = time.perf_counter() - start
    factors, whole = (operands, result) if job == "product" else ((result, result.T), operands[0])
    expected, found = (whole @ x).compute(), (factors[0] @ (factors[1] @ x).compute()).compute()
    if not np.linalg.norm(found - expected) < 1e-12 * np.linalg.norm(expected):
        sys.exit("error: wrong result")
    return {"seconds": seconds, "per_s": 1 / seconds, "tile": tile}


if __name__ == "__main__":
    # Only the arrays count against the limit, as in Tileyard, and a worker that exceeds it goes on.
    policy = {"target": 0.95, "spill": False, "pause": False, "terminate": False}
    with (
        dask.config.set({f"distributed.worker.memory.{name}": share for name, share in policy.items()}),
        tempfile.TemporaryDirectory(prefix="tileyard-bench-") as spill,
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            memory_limit=int(os.environ["PEERS_MEMORY"]),
            local_directory=spill,
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster),
    ):
        print(json.dumps(main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))))
