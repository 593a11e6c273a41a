"""Routines on arrays of four times the agents' memory, and the same in memory. Each checks its result."""

import contextlib
import math
import os
import subprocess
import tempfile
import time
from functools import partial

import competitors
from clusters import cluster_of
from meters import MIB, PeakMemory

# For a job: how many matrices it holds, its step, and a relative residual for a random vector x.
_JOBS = {
    "product": (3, "R = matmul(A, B)", "norm(matmul(R, x) - matmul(A, matmul(B, x))) / norm(matmul(R, x))"),
    "cholesky": (
        0.5,
        "R = cholesky(A, overwrite=true, check=false)",
        "norm(matmul(R, matmul(R, x, trans_a=t)) - matmul(A, x)) / norm(matmul(A, x))",
    ),
    "lu": (
        1,
        "R = lu(A, overwrite=true, check=false)",
        "norm(matmul(A, solve(R, x, check=false)) - x) / (norm(A) * norm(solve(R, x, check=false)))",
    ),
    "qr": (
        1,
        "R = qr(A, overwrite=true, check=false)",
        "norm(matmul(A, solve(R, x, check=false)) - x) / (norm(A) * norm(solve(R, x, check=false)))",
    ),
}


def memory_of_an_agent(job, n):
    return int(_JOBS[job][0] * 8 * n * n) // 4 // 2


def _sources(job, n):
    a = dict(rows=n, cols=n, fill="random", seed=1)
    if job == "cholesky":
        a |= dict(fill="spd", structure="symmetric")
    elif job == "lu":
        a |= dict(distribution="column_cyclic")
    return {"A": a, "B": a | dict(seed=2)} if job == "product" else {"A": a}


def routine(job, n, pages, meter=False):
    """The operands are in the cluster beforehand, and so mostly on disk if it pages."""
    _, step, residual = _JOBS[job]
    sources, memory = _sources(job, n), memory_of_an_agent(job, n)
    with cluster_of("2x1", "--no-journal", *(["--memory", memory] if pages else [])) as cluster:
        with PeakMemory(cluster.pids()) if meter else contextlib.nullcontext() as peak:
            cluster.run([], {name: {"keep": name} for name in sources}, **sources)
            operands = {name: {"use": name, "consume": True} for name in sources}
            done = cluster.run(step, {"R": {"keep": "R"}}, **operands).job
        error = cluster.run(f"r = {residual}", R={"use": "R"}, x=dict(rows=n, fill="normal"), **sources)["r"]
    assert error < 1e-12, f"wrong result: residual {error}"
    assert done.HasField("paging") == pages, "it paged where it should not, or the reverse"
    if meter:
        return {"mib": peak.total_mib, "allowed_mib": 2 * memory / MIB + 100 * len(peak.pids)}
    return {
        "seconds": done.seconds,
        "per_s": 1 / done.seconds,
        "read_mib": done.paging.read_bytes / MIB,
        "written_mib": done.paging.written_bytes / MIB,
        "disk_gb_per_s": (done.paging.read_bytes + done.paging.written_bytes)
        / 1e9
        / max(done.paging.disk_seconds, 1e-9),
        "least_mib": 8 * n**3 / (3 * math.sqrt(2 * (2 * memory / 8))) / MIB,
    }


def disk(mebibytes):
    """One stream of direct reads, of a file that was written the same way."""
    with tempfile.NamedTemporaryFile(prefix="tileyard-bench-") as file:
        blocks = ["bs=1M", f"count={mebibytes}", "status=none"]
        subprocess.run(["dd", "if=/dev/zero", f"of={file.name}", "oflag=direct", *blocks], check=True)
        start = time.perf_counter()
        subprocess.run(["dd", f"if={file.name}", f"of={os.devnull}", "iflag=direct", *blocks], check=True)
        return {"gb_per_s": mebibytes * MIB / 1e9 / (time.perf_counter() - start)}


def _dask(job, n, tuned_at):
    memory = str(memory_of_an_agent(job, n))
    return competitors.run_at_best("dask_paging", job, n, tuned_at=tuned_at, PEERS_MEMORY=memory)


def measurements(toy):
    large, small = (4096, 4096) if toy else (16384, 12288)
    found = {"disk": partial(disk, 16 if toy else 1024)}
    for job, n in dict(product=large, cholesky=large, lu=small, qr=small).items():
        found[f"resident_{job}"] = partial(routine, job, n, False)
        found[f"paged_{job}"] = partial(routine, job, n, True)
        if n == large and job in ("product", "cholesky"):
            found[f"dask_paged_{job}"] = partial(_dask, job, n, n // 2)
    return found | {"paged_memory": partial(routine, "cholesky", large, True, meter=True)}
