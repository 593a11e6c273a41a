"""Measurements of team programs' communication, and of the same in Open MPI. Each checks its results."""

import functools
import statistics

import competitors
from clusters import cluster_of, plugin

SOURCE = "tests/bench/plugins/communication.cc"
PUT_BYTES = 2 << 20
COLLECTIVES = ("broadcast", "allreduce", "exchange")
SIZES = [8 * 4**k for k in range(11)]
# By path: the cluster's shape, and the repeats of a small one-sided operation and of a small collective.
PATHS = {"shm": ("2x1", 1_000_000, 5000), "tcp": ("tcp", 2000, 400)}


def _times(shape, program, argument, count):
    with cluster_of(shape, "--plugin", plugin(SOURCE)) as cluster:
        result = cluster.run(f"{program}(T, {argument})", ["T"], T=dict(rows=count, tile=count))
    return result["T"].ravel().tolist()


def one_sided(path, scale, mpi=False):
    shape, repeats, _ = PATHS[path]
    repeats = max(2, int(repeats * scale))
    if mpi:
        put, get, large = competitors.run(f"mpi_{path}", "one-sided", repeats)
    else:
        put, get, large = _times(shape, "time_one_sided", repeats, 3)
    return {"put_us": put, "get_us": get, "gb_per_s": PUT_BYTES / large / 1e3}


def collectives(path, scale, mpi=False):
    """The geometric mean of all the times, that of each collective, and each time."""
    shape, _, repeats = PATHS[path]
    repeats = max(2, int(repeats * scale))
    if mpi:
        times = competitors.run(f"mpi_{path}", "collectives", repeats)
    else:
        times = _times(shape, "time_collectives", repeats, len(COLLECTIVES) * len(SIZES))
    figures = {"us": statistics.geometric_mean(times)}
    for position, name in enumerate(COLLECTIVES):
        own = times[position :: len(COLLECTIVES)]
        figures[f"{name}_us"] = statistics.geometric_mean(own)
        figures[f"{name}_us_by_bytes"] = dict(zip(SIZES, own, strict=True))
    return figures


def gups(log2_entries):
    """Nanoseconds for one update on one member."""
    ways = ("raw", "eager", "deferred", "raw_prefetched", "eager_prefetched")
    names = [f"{kind}{how}_ns" for kind in ("", "atomic_") for how in ways]
    return dict(zip(names, _times("2x1", "time_gups", log2_entries, len(names)), strict=True))


def measurements(toy):
    scale, log2_entries = (0.005, 12) if toy else (1, 23)
    runs = {"team_gups": functools.partial(gups, log2_entries)}
    for path in PATHS:
        for measure in (one_sided, collectives):
            runs[f"team_{measure.__name__}_{path}"] = functools.partial(measure, path, scale)
            runs[f"mpi_{measure.__name__}_{path}"] = functools.partial(measure, path, scale, mpi=True)
    return runs
