"""The empty Cholesky of tiles.h on Dask distributed, with two workers of one thread on loopback."""

import json
import logging
import sys
import time

from distributed import Client, LocalCluster


def count(out, *inputs):
    """Adds 1, or spoils the counter if an input was not final."""
    return out + 1 if all(x == out + 1 for x in inputs) else float("nan")


def empty_cholesky(client, n):
    graph, latest = {}, {}

    def task(k, out, *inputs):
        key = ("tile", k, *out)
        graph[key] = (count, latest.get(out, 0.0), *(latest[tile] for tile in inputs))
        latest[out] = key

    for k in range(n):
        task(k, (k, k))
        for i in range(k + 1, n):
            task(k, (i, k), (k, k))
        for j in range(k + 1, n):
            task(k, (j, j), (j, k))
            for i in range(j + 1, n):
                task(k, (i, j), (i, k), (j, k))
    start = time.perf_counter()
    last = client.get(graph, latest[n - 1, n - 1])  # depends on every other task
    seconds = time.perf_counter() - start
    if last != n:
        sys.exit("error: wrong result")
    return {"seconds": seconds, "tasks_per_s": len(graph) / seconds}


if __name__ == "__main__":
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
        print(json.dumps(empty_cholesky(client, int(sys.argv[2]))))
