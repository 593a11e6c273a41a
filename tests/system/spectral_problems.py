"""Seeded matrices that are hard for eigh and svd, and LAPACK's ratios for their results."""

import numpy as np
import scipy.linalg

from solver_problems import SOUND, adjoint, norm1, normal, orthogonality, scaled, wide_type

MODES = range(1, 7)


def latms_values(mode, n, dtype, signed=False):
    """The spectra of LAPACK's dlatms, with a condition of 1 / ε in modes 1 to 5."""
    rng, least = np.random.default_rng(mode), float(np.finfo(dtype).eps)
    values = {
        1: np.r_[1, np.full(n - 1, least)],
        2: np.r_[np.ones(n - 1), least],
        3: np.geomspace(1, least, n),
        4: np.linspace(1, least, n),
        5: least ** rng.random(n),
        6: rng.random(n),
    }[mode]
    return values * rng.choice([-1, 1], n) if signed else values


def hermitian(n, dtype=np.float64, seed=0):
    a = normal((n, n), dtype, seed)
    return a + adjoint(a)


def tridiagonal(diagonal, beside):
    return np.diag(np.asarray(diagonal, float)) + np.diag(beside, 1) + np.diag(beside, -1)


def glued_wilkinson(copies, glue):
    """Copies of W21+, whose largest eigenvalues come in pairs that agree to 14 digits."""
    return tridiagonal(
        np.tile(abs(np.arange(-10, 11)), copies), np.tile(np.r_[np.ones(20), glue], copies)[:-1]
    )


def projector(n, rank, dtype=np.float64):
    q = np.linalg.qr(normal((n, rank), dtype))[0]
    p = q @ adjoint(q)
    return (p + adjoint(p)) / 2


def graded(n, decades):
    units = np.logspace(0, decades, n)
    return hermitian(n) * np.outer(units, units)


def arrow(n):
    a = np.diag(np.arange(float(n)))
    a[0] = a[:, 0] = 1
    return a


def hard_hermitian_matrices(n=84):
    steps = np.arange(1.0, n)
    return {
        "Wilkinson, glued by 1e-14": glued_wilkinson(n // 21, 1e-14),
        "Wilkinson, glued by 1e-8": glued_wilkinson(n // 21, 1e-8),
        "Wilkinson, glued by 1": glued_wilkinson(n // 21, 1),
        "one cluster": tridiagonal(np.ones(n), 1e-15 * normal(n - 1)),
        "three clusters": tridiagonal(np.arange(n) % 3, np.full(n - 1, 1e-7)),
        "Laplacian": tridiagonal(np.full(n, 2), -np.ones(n - 1)),
        "Clement": tridiagonal(np.zeros(n), np.sqrt(steps * steps[::-1])),
        "split": tridiagonal(normal(n), normal(n - 1, seed=1) * (steps % 8 != 0)),
        "projector": projector(n, n // 3),
        "complex projector": projector(n, n - 2, np.complex128),
        "rank one": np.ones((n, n)),
        "graded downwards": graded(n, -60),
        "graded upwards": graded(n, 60),
        "arrow": arrow(n),
        "blocks": scipy.linalg.block_diag(*[hermitian(n // 4)] * 4),
        "zero": np.zeros((n, n)),
        "identity": np.eye(n),
        "diagonal": np.diag(normal(n)),
        "exchange": np.eye(n)[::-1].copy(),
    }


def _near_one(a, *others):
    """In double precision, and all scaled exactly, so that a's largest element is about 1."""
    exponent = np.frexp(float(abs(a).max(initial=0)))[1]
    half, rest = 2.0 ** -int(exponent // 2), 2.0 ** -int(exponent - exponent // 2)
    return [x.astype(wide_type(x.dtype)) * half * rest for x in (a, *others)]


def _value_ratio(values, expected, size, order, dtype):
    assert values.shape == expected.shape
    return scaled(abs(values - expected)[None, :], size, order, dtype)


def eigen_ratios(a, values, vectors=None, wanted=slice(None)):
    """The errors of the values, of A V = V Λ and of Vᴴ V = I, in units of n ε ‖A‖."""
    dtype, n = a.dtype, len(a)
    assert values.dtype == a.real.dtype and np.all(values[:-1] <= values[1:])
    a, values = _near_one(a, values)
    ratios = {"values": _value_ratio(values, np.linalg.eigvalsh(a)[wanted], norm1(a), n, dtype)}
    if vectors is not None:
        assert (vectors.shape, vectors.dtype) == ((n, len(values)), dtype)
        ratios["residual"] = scaled(a @ vectors - vectors * values, norm1(a), n, dtype)
        ratios["orthogonality"] = orthogonality(vectors)
    return ratios


def singular_ratios(a, values, left=None, right=None):
    """The errors of the values, of A = U Σ Vᴴ and of the vectors' orthogonality. Those may be full."""
    dtype, k, order = a.dtype, min(a.shape), max(a.shape)
    assert values.dtype == a.real.dtype and np.all(values[:-1] >= values[1:]) and np.all(values >= 0)
    a, values = _near_one(a, values)
    ratios = {"values": _value_ratio(values, np.linalg.svdvals(a), norm1(a), order, dtype)}
    if left is not None:
        assert (left.dtype, right.dtype) == (dtype, dtype)
        product = (left[:, :k] * values) @ adjoint(right[:, :k])
        ratios["residual"] = scaled(a - product, norm1(a), order, dtype)
        ratios["orthogonality"] = max(orthogonality(left), orthogonality(right))
    return ratios


def assert_sound(ratios):
    assert all(ratio < SOUND for ratio in ratios.values()), ratios
