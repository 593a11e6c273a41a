"""Kernels that are written in Python."""

import math

import numpy as np
import pytest
import scipy.special
from scipy.spatial.distance import cdist

import tileyard as ty
from python_cases import assert_same, random

pytestmark = pytest.mark.filterwarnings("error::tileyard.DownloadWarning")

X, Y = random((23, 3)), random((11, 3), seed=1)


def tapered(r):
    k = (1 - r) ** 4 * (4 * r + 1)
    k[r > 1] = 0
    return k


@pytest.mark.parametrize(
    "kernel",
    [
        lambda r: (1 + r) * np.exp(-r),
        lambda r: np.exp(-2 * np.sin(np.pi * r / 1.3) ** 2),
        lambda r: np.where(r == 0, 1, r**0.8 * scipy.special.kv(0.8, r + 1e-300) / scipy.special.gamma(0.8)),
        lambda r: 0.25j * scipy.special.hankel1(0, r + 1),
        lambda r: r < 2,
        lambda r: 3,
        tapered,
    ],
)
def test_a_function_of_the_distance_is_numpys(yard, kernel):
    lengths = np.array([1, 2, 0.5])
    within = yard.pairwise(X, kernel=kernel, length=lengths, variance=2, nugget=0.1, tile=4)
    assert_same(within, 2.0 * kernel(cdist(X / lengths, X / lengths)) + 0.1 * np.eye(23))
    assert within._view.stores_triangle() == (within.dtype.kind != "c")
    assert_same(yard.pairwise(X, Y, kernel=kernel), kernel(cdist(X, Y)) + np.zeros((23, 11)))


def stretched(p, q):
    d = p - q
    d /= [1, 2, 3]
    d[..., 0] *= 2
    d[..., 1] = 5
    return d.sum(-1)


def double_layer(p, q):
    r = np.linalg.norm(p - q, axis=-1)
    return np.exp(2j * r) * np.sum((p - q) / r[..., None] * Y, axis=-1) / r**2


@pytest.mark.parametrize(
    "function",
    [
        lambda p, q: np.exp(1j * np.linalg.norm(p - q, axis=-1)),
        lambda p, q: ((p - q) ** 2 / [1, 2, 3]).sum(axis=-1),
        lambda p, q: (1 + np.einsum("...k,...k", p, q)) ** 2,
        lambda p, q: np.minimum(p, q).prod(-1) + p[..., 0] * q[:, :, -1],
        lambda p, q: np.abs(p[..., :2] - q[..., :2]).max(-1) * (p @ [1, 0, 2]),
        lambda p, q: np.linalg.norm(np.cross(p, q), 1, -1),
        lambda p, q: p[..., 1],
        double_layer,
        stretched,
    ],
)
def test_a_function_of_two_points_is_numpys(yard, function):
    expected = np.broadcast_to(function(X[:, None], Y[None]), (23, 11))
    assert_same(yard.from_points(function, X, yard.asarray(Y, tile=2)), expected)


def test_points_may_be_numbers_or_have_many_coordinates(yard):
    many = random((9, 40))
    assert_same(
        yard.from_points(lambda p, q: np.linalg.norm(p - q, axis=-1), many, tile=4), cdist(many, many)
    )
    assert_same(yard.from_points(lambda p, q: (p * q)[..., 0], [1, 2]), [[1.0, 2], [2, 4]])


@pytest.mark.parametrize(
    ("kernel", "advice"),
    [
        (lambda r: 1 if r < 1 else 0, "np.where"),
        (lambda r: max(r, 1), "np.maximum"),
        (math.exp, "np.exp"),
        (np.vectorize(math.exp), "elementwise functions"),
        (lambda r: r / r.max(), "from_points"),
        (lambda r: None, "gives nothing"),
    ],
)
def test_a_kernel_that_cannot_be_traced_is_told_what_to_write(yard, kernel, advice):
    with pytest.raises((TypeError, ValueError), match=advice):
        yard.pairwise(X, kernel=kernel)


@pytest.mark.parametrize(
    ("function", "advice"),
    [
        (lambda p, q: 1 if p[..., 0] < q[..., 0] else 0, "np.where"),
        (lambda p, q: np.linalg.norm(p - q), "axis=-1"),
        (lambda p, q: p[0] * q[0], r"p\[..., k\]"),
        (lambda p, q: p - q, "sum over it"),
        (math.dist, "loop over points"),
    ],
)
def test_a_function_of_points_that_cannot_be_traced_is_told_what_to_write(yard, function, advice):
    with pytest.raises((TypeError, ValueError), match=advice):
        yard.from_points(function, X)


def test_a_covariance_written_in_python_can_be_factored_in_place(yard):
    k = yard.pairwise(X, kernel=lambda r: (1 + 3**0.5 * r) * np.exp(-(3**0.5) * r), nugget=1e-2)
    built_in = yard.pairwise(X, kernel="matern", nugget=1e-2)
    assert_same(ty.linalg.cholesky(k, overwrite_a=True), ty.linalg.cholesky(built_in).to_numpy())
