"""Measurements of sparse matrices. Each checks its result after the clock has stopped."""

import functools
import time
from functools import partial

import numpy as np
import scipy.sparse

import competitors
import tileyard as ty
from clusters import cluster_of


@functools.cache
def _scattered(n):
    """Symmetric, with about 66 entries in a row, anywhere: 1.09 million at order 16614."""
    half = scipy.sparse.random_array((n, n), density=min(32.9 / n, 0.1), format="csr", rng=1)
    return (half + half.T).tocsr()


def laplacian(side):
    line = scipy.sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side))
    return scipy.sparse.kronsum(scipy.sparse.kronsum(line, line), line).tocsr()


def _product_figures(a, cols, seconds):
    return {"seconds": seconds, "gflops": 2e-9 * a.nnz * cols / seconds}


def scipy_product(n, cols):
    """In rows, which is the order that SciPy is fast in."""
    a, b = _scattered(n), np.random.default_rng(2).random((n, cols))
    start = time.perf_counter()
    c = a @ b
    seconds = time.perf_counter() - start
    np.testing.assert_allclose(c.sum(axis=1), a @ b.sum(axis=1), rtol=1e-11)
    return _product_figures(a, cols, seconds)


def product(n, cols):
    a = _scattered(n)
    with cluster_of("2x1") as cluster, ty.connect(cluster.directory) as yard:
        yard["A"] = yard.sparse(a)
        cluster.run([], {"B": {"keep": "B"}}, B=dict(rows=n, cols=cols, fill="random"))
        job = cluster.run("C = matmul(A, B)", {"C": {"keep": "C"}}, A={"use": "A"}, B={"use": "B"}).job
        probe = np.random.default_rng(3).random(cols)
        np.testing.assert_allclose(
            (yard["C"] @ probe).to_numpy(), a @ (yard["B"] @ probe).to_numpy(), rtol=1e-11
        )
    return _product_figures(a, cols, job.seconds)


def cholesky(side):
    """Ordering, analysis and factorisation, as for CHOLMOD, which checks neither symmetry nor condition."""
    a = laplacian(side)
    x = 0.5 + np.random.default_rng(4).random(a.shape[0])
    with cluster_of("2x1") as cluster, ty.connect(cluster.directory) as yard:
        yard["A"] = yard.sparse(a)
        job = cluster.run("F = cho_factor(A, check=false)", {"F": {"keep": "F"}}, A={"use": "A"}).job
        np.testing.assert_allclose(ty.linalg.cho_solve((yard["F"], True), a @ x).to_numpy(), x, rtol=1e-11)
    return {"seconds": job.seconds, "per_s": 1 / job.seconds}


def measurements(toy):
    n, cols, side = (1000, 300, 12) if toy else (16614, 4480, 50)
    return {
        "scipy_sparse_product": partial(scipy_product, n, cols),
        "sparse_product": partial(product, n, cols),
        "cholmod": partial(competitors.run_at_best, "cholmod", "cholesky", side),
        "sparse_cholesky": partial(cholesky, side),
    }
