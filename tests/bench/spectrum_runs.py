"""Measurements of eigenvalues and singular values. NumPy checks each result after the clock has stopped."""

import functools
from functools import partial

import numpy as np

import competitors
import tileyard as ty
from clusters import cluster_of
from harness.workflows import make_workflow
from meters import MIB, PeakMemory
from sparse_runs import laplacian
from tileyard.v1 import job_pb2, tileyard_pb2

MODES = 10
TOLERANCE = 1e-10


def _generate(cluster, n, symmetric):
    """Keeps the matrix as A. Like the peers', its spectrum has no clusters."""
    steps = ["A = G + transpose(G)" if symmetric else "A = copy(G)"]
    cluster.run(steps, {"A": {"keep": "A"}}, G=dict(rows=n, cols=n, fill="normal", seed=1))


def _decompose(cluster, call):
    """Keeps the record as E. It may take longer than `cluster.run` waits."""
    workflow = make_workflow(f"E = {call}", {"E": {"keep": "E"}}, A={"use": "A"})
    job = cluster.stub.SubmitJob(tileyard_pb2.SubmitJobRequest(workflow=workflow, wait=True), timeout=600)
    assert job.state == job_pb2.Job.SUCCEEDED, job.error
    return {"seconds": job.seconds, "per_s": 1 / job.seconds}


def _field(cluster, name):
    cluster.run(f"X = copy(E.{name})", {"X": {"keep": "X"}}, E={"use": "E"})
    return cluster.download("X")


@functools.cache
def _spectrum(n):
    with cluster_of("2x1") as cluster:
        _generate(cluster, n, symmetric=True)
        return np.linalg.eigvalsh(cluster.download("A"))


def _check_close(got, want, what):
    assert got.shape == want.shape, f"wrong {what}: shape {got.shape}"
    error = np.linalg.norm(got - want) / np.linalg.norm(want)
    assert error < TOLERANCE, f"wrong {what}: error {error}"


def _check_vectors(a, values, left, right):
    """A right = left diag(values), with orthonormal columns, on a random combination of all of them."""
    x = np.random.default_rng(2).standard_normal(len(values))
    _check_close(a @ (right @ x), left @ (values * x), "vectors")
    for vectors in (left, right):
        _check_close(vectors.T @ (vectors @ x), x, "angles between the vectors")


def _check_pairs(cluster, a, lowest_values):
    values, vectors = _field(cluster, "values"), _field(cluster, "vectors")
    _check_close(np.sort(values), lowest_values, "values")
    _check_vectors(a, values, vectors, vectors)


def lowest_pairs(call, n, k):
    expected = _spectrum(n)[:k]
    with cluster_of("2x1") as cluster:
        _generate(cluster, n, symmetric=True)
        figures = _decompose(cluster, call)
        _check_pairs(cluster, cluster.download("A"), expected)
    return figures


def values_alone(n):
    expected = _spectrum(n)
    with cluster_of("2x1") as cluster:
        _generate(cluster, n, symmetric=True)
        figures = _decompose(cluster, "eigh(A, vectors=false)")
        _check_close(_field(cluster, "values"), expected, "values")
    return figures


def eigh_memory(n):
    """Of all the cluster's processes, with the input still there."""
    expected = _spectrum(n)
    with cluster_of("2x1") as cluster:
        _generate(cluster, n, symmetric=True)
        with PeakMemory(cluster.pids()) as peak:
            _decompose(cluster, "eigh(A)")
        _check_pairs(cluster, cluster.download("A"), expected)
    return {"mib": peak.total_mib, "matrix_mib": 8 * n * n / MIB}


def svd(n):
    with cluster_of("2x1") as cluster:
        _generate(cluster, n, symmetric=False)
        figures = _decompose(cluster, "svd(A)")
        values, left, right = (_field(cluster, name) for name in ("values", "left", "right"))
        assert len(values) == n and (np.diff(values, append=0) <= 0).all(), "wrong count or order of values"
        _check_vectors(cluster.download("A"), values, left, right)
    return figures


def modes(side):
    a = laplacian(side)
    line = 2 - 2 * np.cos(np.pi * np.arange(1, side + 1) / (side + 1))
    expected = np.sort(np.add.outer(np.add.outer(line, line), line), axis=None)[:MODES]
    with cluster_of("2x1") as cluster, ty.connect(cluster.directory) as yard:
        yard["A"] = yard.sparse(a)
        figures = _decompose(cluster, f"eigsh(A, k={MODES}, sigma=0)")
        _check_pairs(cluster, a, expected)
    return figures


def measurements(toy):
    # pdsyevr gives wrong vectors if all that are wanted lie in one block, so the toy is no smaller.
    n, side = (800, 10) if toy else (6000, 50)
    peer, tuned = competitors.run, competitors.run_at_best

    def on_two_ranks(name, job):
        return partial(tuned, name, job, n, tuned_at=n // 2)

    def by_both_routines(name, k):
        return {
            f"eigh_{name}": partial(lowest_pairs, f"eigh(A, first=0, count={k})", n, k),
            f"eigsh_{name}": partial(lowest_pairs, f"eigsh(A, k={k}, which=smallest)", n, k),
        }

    return {
        "dsyevd_all": partial(peer, "lapack_spectra", "eigh", n),
        "elpa_all": on_two_ranks("elpa", "eigh"),
        "eigh_all": partial(lowest_pairs, "eigh(A)", n, n),
        "pdsyevd_all": on_two_ranks("scalapack_spectra", "eigh"),
        "dsyevr_lowest": partial(peer, "lapack_spectra", "lowest", n, PEERS_SOLVER="mrrr"),
        "pdsyevr_lowest": on_two_ranks("scalapack_spectra", "lowest"),
        "elpa_lowest": on_two_ranks("elpa", "lowest"),
        **by_both_routines("lowest", n // 5),
        **by_both_routines("some", n // 100 + 1),
        **by_both_routines("few", 6),
        "dsyevd_values": partial(peer, "lapack_spectra", "values", n),
        "elpa_values": on_two_ranks("elpa", "values"),
        "eigh_values": partial(values_alone, n),
        "pdsyevr_values": on_two_ranks("scalapack_spectra", "values"),
        "dsyevr_values": partial(peer, "lapack_spectra", "values", n, PEERS_SOLVER="mrrr"),
        "eigh_memory": partial(eigh_memory, n),
        "dgesdd": partial(peer, "lapack_spectra", "svd", n),
        "svd": partial(svd, n),
        "small_dgesdd": partial(peer, "lapack_spectra", "svd", n // 2),
        "small_svd": partial(svd, n // 2),
        "small_pdgesvd": partial(tuned, "scalapack_spectra", "svd", n // 2, tuned_at=n // 6),
        "scipy_modes": partial(tuned, "scipy_modes", "modes", side, tuned_at=side // 2, tile=MODES),
        "modes": partial(modes, side),
    }
