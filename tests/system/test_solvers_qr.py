"""QR, its Q, and least squares."""

import numpy as np
import pytest

from harness.workflows import Result, make_workflow
from solver_problems import (
    SOUND,
    TYPES,
    adjoint,
    norm1,
    normal,
    orthogonality,
    product_residual,
    solve_residual,
    with_singular_values,
)
from tileyard.v1.error_pb2 import Error


def factored(cluster, a, tile):
    result = cluster.run(["F = qr(A)", "Q = form_q(F)"], ["Q", "F.R"], tile=tile, A=a)
    q, r = result["Q"], result["F.R"]
    k = min(a.shape)
    assert (q.shape, r.shape, q.dtype) == ((len(a), k), (k, a.shape[1]), a.dtype)
    assert np.array_equal(r, np.triu(r))
    assert product_residual(a, q, r) < SOUND
    assert orthogonality(q) < SOUND
    return q, r


def fitted(cluster, a, b, tile=8):
    return cluster.run("X = lstsq(A, B)", ["X"], tile=tile, A=a, B=b)


def test_a_deep_tree_gives_the_same_bits_on_any_cluster(any_cluster, shared_cluster):
    a = normal((331, 13))
    for ours, alone in zip(factored(any_cluster, a, 5), factored(shared_cluster(1), a, 5), strict=True):
        assert np.array_equal(ours, alone)


@pytest.mark.parametrize("dtype", TYPES)
def test_any_shape_factors(cluster, dtype):
    for shape in [(0, 0), (5, 0), (0, 5), (1, 1), (30, 1), (1, 30), (29, 29), (17, 11), (61, 20), (20, 61)]:
        factored(cluster, normal(shape, dtype), 8)
    factored(cluster, normal((431, 170), dtype), 150)


@pytest.mark.parametrize("dtype", TYPES)
def test_q_applies_without_being_formed(cluster, dtype):
    a, b, y = normal((45, 19), dtype), normal((45, 10), dtype, 1), normal(19, dtype, 2)
    steps = ["F = qr(A)", "Q = form_q(F)", "C = apply_q(F, B, trans=c)", "T = apply_q(F, B, trans=t)"]
    steps += ["Back = apply_q(F, C)", "Z = apply_q(F, Y)"]
    result = cluster.run(steps, ["Q", "C", "T", "Back", "Z"], tile=8, A=a, B=b, Y=y)
    q, close = result["Q"], dict(atol=200 * np.finfo(dtype).eps, rtol=0, strict=True)
    np.testing.assert_allclose(result["C"][:19], adjoint(q) @ b, **close)
    np.testing.assert_allclose(result["T"][:19], q.T @ b, **close)
    np.testing.assert_allclose(result["Back"], b, **close)
    np.testing.assert_allclose(result["Z"], q @ y, **close)


@pytest.mark.parametrize("shape", [(70, 21), (21, 70)])
def test_least_squares_match_numpy(any_cluster, shape):
    for dtype in TYPES:
        a, b = normal(shape, dtype), normal((shape[0], 9), dtype, 1)
        result, expected = fitted(any_cluster, a, b), np.linalg.lstsq(a, b)[0]
        assert result["X"].dtype == dtype
        assert norm1(result["X"] - expected) < 100 * np.finfo(dtype).eps * norm1(expected)
        assert result["residual"] < SOUND
        assert result["residual_norm"] == pytest.approx(np.linalg.norm(b - a @ expected), abs=1e-4)


@pytest.mark.parametrize("shape", [(0, 0), (4, 0), (0, 4), (1, 1), (9, 1), (1, 9), (9, 9)])
@pytest.mark.parametrize("columns", [(), (0,), (1,)])
def test_empty_and_thin_problems(cluster, shape, columns):
    a, b = normal(shape), normal((shape[0], *columns), seed=1)
    np.testing.assert_allclose(fitted(cluster, a, b, 4)["X"], np.linalg.pinv(a) @ b, atol=1e-11, strict=True)


@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize(
    ("core", "units"),
    [
        (with_singular_values(np.logspace(0, -14, 20), 90), 1),
        (normal((90, 20)), np.logspace(100, -100, 20)),
        (normal((90, 20)), 1e-200),
    ],
    ids=["condition 1e14", "graded", "tiny"],
)
def test_hard_matrices_fit_as_if_they_had_no_units(cluster, core, units, wide):
    a, core = (core * units, core) if not wide else ((core * units).T, core.T)
    b = core @ normal(core.shape[1], seed=1)
    x = fitted(cluster, a, b * units)["X"] if wide else fitted(cluster, a, b)["X"] * units
    assert solve_residual(core, x, b) < SOUND


@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize("dtype", TYPES)
def test_a_dependent_column_is_found_and_the_solution_has_the_least_norm(cluster, dtype, wide):
    for weights in [(1, 0), (0.3, 0.7), (0, 0)]:
        a = normal((300, 20), dtype)
        a[:, 13] = weights[0] * a[:, 2] + weights[1] * a[:, 9]
        a = a.T if wide else a
        b = np.ones(len(a), dtype)
        result, expected = fitted(cluster, a, b, 16), np.linalg.lstsq(a, b, 1e-5)[0]
        assert result["rank"] == 19
        assert norm1(result["X"] - expected) < 300 * np.finfo(dtype).eps * norm1(expected)


@pytest.mark.parametrize("rows", [10**4, 10**5, 10**6])
def test_rank_deficiency_shows_in_one_very_tall_tile(cluster, tmp_path, rows):
    np.save(tmp_path / "b.npy", np.ones(rows))

    def fit(second):
        np.save(tmp_path / "A.npy", np.c_[np.ones(rows), second])
        arrays = {name: dict(file=tmp_path / file) for name, file in [("A", "A.npy"), ("B", "b.npy")]}
        job = cluster.submit(make_workflow("X = lstsq(A, B)", tile=rows, **arrays))
        return Result(job)["rank"]

    for constant in [0.1, 0.7, 1 / 3]:
        assert fit(np.full(rows, constant)) == 1
    assert fit(1 + 1e-9 * normal(rows)) == 2


@pytest.mark.parametrize(
    ("call", "words"),
    [("lstsq(A, B)", "3 rows"), ("apply_q(qr(A), B)", "3 rows"), ("form_q(lu(A))", "result of qr")],
)
def test_operands_that_do_not_fit_are_refused(cluster, call, words):
    error = cluster.fail(f"X = {call}", A=normal((3, 2)), B=np.ones(4))
    assert error.reason == Error.INVALID_INPUT
    assert words in error.message
