"""Measurements of what matters on a real cluster, made on the providers and the disk that one machine has."""

import functools
import re
import tempfile
import time
from pathlib import Path

import numpy as np

from clusters import cluster_of
from meters import cpu_seconds
from scale.costs import private_mib

APART = ["--no-shared-memory", "--provider"]


def memory_for_a_peer(few, many):
    """KiB, over rxm with the settings for verbs, once every agent has fetched a tile from every other."""

    def mebibytes(agents):
        options = ["--agents", agents, "--cores", 1, "--memory", "64M", *APART, "tcp;ofi_rxm"]
        with cluster_of("any", *options) as cluster:
            steps = [
                {
                    "for": f"i in 0..{agents}",
                    "do": [{"for": f"j in 0..{agents}", "do": ["axpy(A[j,0], B[i,0])"]}],
                }
            ]
            column = dict(rows=8 * agents, cols=8, tile=8, distribution="row_cyclic")
            result = cluster.run(steps, ["B"], A=column | {"fill": "ones"}, B=column | {"fill": "zeros"})
            assert (result["B"] == agents).all() and result.job.fabric_bytes >= agents * (agents - 1) * 512
            return float(np.median([private_mib(pid) for pid in cluster.pids()[1:]]))

    return {"kib": 1024 * (mebibytes(many) - mebibytes(few)) / (many - few)}


def idle_without_sleep(seconds):
    """An agent's share of a core on libfabric's shm, which like efa has nothing to sleep on."""
    with cluster_of("2x1", *APART, "shm") as cluster:
        assert cluster.cli.json("bench", "cholesky", "--n", 600, "--tile", 64)["fabric_bytes"] > 0
        time.sleep(seconds)
        agents = cluster.pids()[1:]
        before = cpu_seconds(agents)
        time.sleep(seconds)
        return {"percent": 100 * (cpu_seconds(agents) - before) / seconds / len(agents)}


def _writes(pids):
    """Calls of any kind, sockets and wake-ups included, and their bytes."""
    texts = [Path(f"/proc/{pid}/io").read_text() for pid in pids]
    return np.array(
        [sum(int(re.search(rf"{key}: (\d+)", text)[1]) for text in texts) for key in ("syscw", "wchar")]
    )


def save_from_eight(n):
    with tempfile.TemporaryDirectory(prefix="tileyard-bench-") as folder:
        with cluster_of("any", "--agents", 8, "--cores", 1, "--data-root", folder) as cluster:
            cluster.run([], {"A": {"keep": "A"}}, A=dict(rows=n, cols=n, fill="random"))
            total = cluster.run("total = sum(A)", A={"use": "A"})["total"]
            before, start = _writes(cluster.pids()[1:]), time.perf_counter()
            cluster.run([], {"A": {"file": f"{folder}/a.npy"}}, A={"use": "A"})
            seconds = time.perf_counter() - start
            calls, written = _writes(cluster.pids()[1:]) - before
        assert np.isclose(np.load(f"{folder}/a.npy", mmap_mode="r").sum(), total, rtol=1e-9, atol=1e-6)
    return {"mib_a_write": float(written / calls / 2**20), "gb_per_s": 8e-9 * n * n / seconds}


def measurements(toy):
    partial = functools.partial
    return {
        "peer_memory": partial(memory_for_a_peer, *((2, 3) if toy else (4, 24))),
        "idle_polling": partial(idle_without_sleep, 0.2 if toy else 2),
        "save": partial(save_from_eight, 500 if toy else 16384),
    }
