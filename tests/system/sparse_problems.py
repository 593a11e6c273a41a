"""Sparse matrices for the tests, and their way into a workflow."""

import numpy as np
import scipy.sparse as sp

BUILD = "S = sparse(V, I, J, m, n, tile=b)"


def laplacian(*sides):
    """With Dirichlet boundaries, so it is positive definite."""
    total = sp.csr_array((1, 1))
    for side in sides:
        total = sp.kronsum(total, sp.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side)))
    return sp.csr_array(total)


def scattered(rows, cols, density, dtype="float64", seed=0):
    return sp.random_array((rows, cols), density=density, dtype=dtype, format="csr", rng=seed)


def positive(pattern):
    """Hermitian and diagonally dominant, with the entries of `pattern` and of its mirror image."""
    both = pattern + pattern.conj().T
    return sp.csr_array(both + sp.diags_array(abs(both).sum(axis=1) + 1)).astype(pattern.dtype)


def arrow(n, at=0):
    return positive(sp.coo_array((np.ones(n), (np.full(n, at), np.arange(n))), shape=(n, n)))


def dense(shape, dtype="float64", seed=1):
    rng = np.random.default_rng(seed)
    parts = rng.standard_normal((2, *shape))
    return (parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0]).astype(dtype)


def entries_of(a, panel=0):
    """The arguments of `run` with which BUILD makes S."""
    coo = sp.coo_array(a)
    return {
        "params": {"m": a.shape[0], "n": a.shape[1], "b": panel},
        "V": coo.data,
        "I": coo.row,
        "J": coo.col,
    }


def assert_close(actual, expected):
    assert actual.shape == expected.shape and actual.dtype == expected.dtype
    scale = np.abs(expected).max(initial=1)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=500 * np.finfo(actual.dtype).eps * scale)
