"""Measurements of the FFT and of sorting. Each checks its result."""

import functools
import math

import numpy as np

import competitors
import tileyard as ty
from clusters import cluster_of
from meters import MIB, PeakMemory

# The NAS benchmark's check of its first iteration in class B: these keys have so many smaller ones.
NAS_B_KEYS = 1 << 25
NAS_B_RANKS = {41869: 33422936, 812306: 10245, 5102857: 59150, 18232239: 33135280, 26860214: 100}


def fft(n):
    """In place, and after a transform that warms up, as its peers do."""
    cube = dict(rows=n, cols=f"{n}, {n}", type="complex128", fill="random")
    with cluster_of("2x1") as cluster:
        for _ in range(2):
            cluster.run([], {"A": {"keep": "A"}}, A=cube)
            job = cluster.run("B = fft(A, overwrite=true)", {"B": {"keep": "B"}}, A={"use": "A"}).job
        check = cluster.run(
            ["back = norm(ifft(B) - A) / norm(A)", "plane = slice(as_matrix(B), 0, 1)", "sums = sum(A, 0)"],
            ["plane", "sums"],
            A=cube,
            B={"use": "B"},
        )
    assert check["back"] < 1e-14, f"wrong transform: residual {check['back']}"
    np.testing.assert_allclose(check["plane"].reshape(n, n), np.fft.fft2(check["sums"]), atol=1e-14 * n**3)
    return {"seconds": job.seconds, "gflops": 5e-9 * n**3 * math.log2(n**3) / job.seconds}


def _warm_memory(n):
    """Touches and frees room for a result. In a virtual machine, long unused memory is slow to touch."""
    np.ones(n)


def _sort_resident(cluster):
    return cluster.run("B = sort(A)", {"B": {"keep": "B"}}, A={"use": "A"}).job.seconds


def _generate_keys(cluster, n):
    cluster.run([], {"A": {"keep": "A"}}, A=dict(rows=n, type="int64", fill="random"))


def _check_sorted(cluster):
    """In order, and with the same sums of keys and of their squares, which wrap around."""
    with ty.connect(cluster.directory) as yard:
        a, b = yard["A"], yard["B"]
        assert (a.sum(), (a * a).sum()) == (b.sum(), (b * b).sum()), "the keys have changed"
        keys = b.to_numpy()
    assert (keys[:-1] <= keys[1:]).all(), "the keys are not in order"


def sort(n):
    with cluster_of("2x1") as cluster:
        _generate_keys(cluster, n)
        _warm_memory(n)
        seconds = _sort_resident(cluster)
        _check_sorted(cluster)
    return {"seconds": seconds, "keys_per_s": n / seconds}


def sort_memory(n):
    """Of all the cluster's processes, with the input still there."""
    with cluster_of("2x1") as cluster:
        _generate_keys(cluster, n)
        with PeakMemory(cluster.pids()) as peak:
            _sort_resident(cluster)
        _check_sorted(cluster)
    return {"mib": peak.total_mib, "array_mib": 8 * n / MIB}


@functools.cache
def _nas_keys(n):
    """Each is a scaled sum of four numbers from x <- 5^13 x mod 2^46. Also the keys in order."""
    modulus, limit, block = 1 << 46, n // 16, min(4 * n, 1 << 16)
    factors = np.array([pow(5**13, k + 1, modulus) for k in range(block)], np.uint64)
    keys, state = np.empty(n, np.int32), np.uint64(314159265)
    for part in keys.reshape(-1, block // 4):
        states = (factors * state) & np.uint64(modulus - 1)
        part[:], state = states.reshape(-1, 4).sum(axis=1) * (limit / 4 / modulus), states[-1]
    keys[1], keys[11] = 1, limit - 1
    return keys, np.sort(keys)


def nas_sort(shape, n):
    keys, expected = _nas_keys(n)
    with cluster_of(shape) as cluster:
        cluster.upload("A", keys)
        _warm_memory(n)
        seconds = _sort_resident(cluster)
        ours = cluster.download("B")
    assert np.array_equal(ours, expected), "the keys are not in order"
    if n == NAS_B_KEYS:
        ranks = {index: np.searchsorted(ours, keys[index]) for index in NAS_B_RANKS}
        assert ranks == NAS_B_RANKS, f"wrong ranks: {ranks}"
    return {"seconds": seconds, "keys_per_s": n / seconds}


def measurements(toy):
    side, keys, nas_keys = (32, 10**6, 1 << 16) if toy else (256, 10**8, NAS_B_KEYS)
    return {
        "fftw_mpi": functools.partial(competitors.run_at_best, "fftw_mpi", "fft", side),
        "fft": functools.partial(fft, side),
        "fftw_threads": functools.partial(competitors.run_at_best, "fftw_threads", "fft", side),
        "numpy_sort": functools.partial(competitors.run_at_best, "numpy_sort", "sort", keys, keys // 10),
        "sort": functools.partial(sort, keys),
        "sort_memory": functools.partial(sort_memory, keys),
        "nas_sort_1x1": functools.partial(nas_sort, "1x1", nas_keys),
        "nas_sort_2x1": functools.partial(nas_sort, "2x1", nas_keys),
    }
