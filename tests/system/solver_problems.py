"""Seeded matrices for the solvers' tests, and LAPACK's scaled residuals."""

import numpy as np

TYPES = [np.float32, np.float64, np.complex64, np.complex128]
SOUND = 30


def normal(shape, dtype=np.float64, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.standard_normal(shape)
    if np.issubdtype(dtype, np.complexfloating):
        values = values + 1j * rng.standard_normal(shape)
    return values.astype(dtype)


def adjoint(a):
    return a.conj().T


def wide_type(dtype):
    return np.promote_types(dtype, np.float64)


def with_singular_values(values, rows=None, dtype=np.float64):
    n = len(values)
    u, _ = np.linalg.qr(normal((rows or n, n), wide_type(dtype), 1))
    v, _ = np.linalg.qr(normal((n, n), wide_type(dtype), 2))
    return ((u * values) @ adjoint(v)).astype(dtype)


def with_eigenvalues(values, dtype=np.float64):
    q, _ = np.linalg.qr(normal((len(values),) * 2, wide_type(dtype), 3))
    a = (q * values) @ adjoint(q)
    return ((a + adjoint(a)) / 2).astype(dtype)


def positive_definite(n, dtype=np.float64):
    return with_eigenvalues(np.linspace(1, 50, n), dtype)


def wilkinson(n, dtype=np.float64):
    """Its condition is about n / 2, but partial pivoting doubles its last column at every step."""
    a = np.eye(n) - np.tril(np.ones((n, n)), -1)
    a[:, -1] = 1
    if np.issubdtype(dtype, np.complexfloating):
        a = a * np.exp(1j * np.arange(n))
    return a.astype(dtype)


def extended(a):
    """In a type whose range holds any product of doubles, so that no measure passes by overflow."""
    return a.astype(np.promote_types(a.dtype, np.longdouble))


def norm1(a):
    return np.abs(extended(a)).sum(axis=0).max(initial=0)


def scaled(difference, size, order, dtype):
    assert np.isfinite(size)
    error = norm1(difference)
    return error and error / size / (order * np.finfo(dtype).eps)


def solve_residual(a, x, b):
    return scaled(b - extended(a) @ x, norm1(a) * norm1(x), max(a.shape), x.dtype)


def product_residual(a, left, right):
    return scaled(a - left.astype(wide_type(left.dtype)) @ right, norm1(a), max(a.shape), left.dtype)


def lu_residual(a, lu, pivots):
    rows, k = np.arange(len(a)), min(a.shape)
    for row, other in enumerate(pivots):
        rows[[row, other]] = rows[[other, row]]
    return product_residual(
        a[rows], np.tril(lu, -1)[:, :k] + np.eye(len(a), k, dtype=a.dtype), np.triu(lu)[:k]
    )


def orthogonality(q):
    return scaled(adjoint(q) @ q - np.eye(q.shape[1]), 1, len(q), q.dtype)
