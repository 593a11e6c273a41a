"""Nothing overflows on the way to a result that fits."""

import numpy as np
import pytest

from solver_problems import SOUND, TYPES, extended, norm1, normal, positive_definite

N = 40
SOLVES = [
    "solve(A, B)",
    "solve(A, B, trans=c)",
    "solve(A, B, assume=pos)",
    "solve(A, B, refine=true)",
    "solve(lu(A), B)",
    "solve(lu(A), B, trans=c)",
    "solve(cho_factor(A), B)",
    "solve(qr(A), B)",
    "lstsq(A, B)",
]


def hermitian(dtype):
    """Its elements are below 1, and its 1-norm is well above 2."""
    a = positive_definite(N, dtype)
    return (0.6 * a / abs(a).max()).astype(dtype)


def ends(dtype):
    """The largest power of two, and one that leaves a small element just its precision."""
    limits = np.finfo(dtype)
    return 2.0 ** (limits.maxexp - 1), 2.0 ** (limits.minexp + 8)


def assert_close(got, expected):
    assert norm1(extended(got) - expected) < 1e3 * np.finfo(got.dtype).eps * norm1(expected)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("scales", ["huge A", "tiny A", "huge X"])
def test_a_system_solves_at_the_ends_of_the_range(cluster, dtype, scales):
    huge, tiny = ends(dtype)
    a, x = hermitian(dtype), normal((N, 2), dtype, 1)
    x *= 1.9 / max(abs(x).max(), abs(a @ x).max())
    of_a, of_x = {"huge A": (huge, 1), "tiny A": (tiny, 1), "huge X": (1, huge)}[scales]
    for call in SOLVES:
        result = cluster.run(f"X = {call}", ["X"], tile=16, A=a * of_a, B=a @ x * (of_a * of_x))
        assert_close(result["X"] / of_x, x)
        assert 0 < result.scalars.get("residual", 1) < SOUND, call
        assert result["condition"] < 1e3, call
        assert "refine" in call or "warning" not in result.scalars, call


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("operand", ["A", "lu(A)", "A, assume=pos", "cho_factor(A)"])
def test_measures_do_not_depend_on_the_scale(cluster, dtype, operand):
    a = hermitian(dtype)
    inverse = np.linalg.inv(a)
    for scale in (*ends(dtype), ends(dtype)[1] / 32):
        steps = [f"k = cond({operand})", f"d = logdet({operand}).logdet", f"X = inverse({operand})"]
        result = cluster.run(steps, ["X"], tile=16, A=a * scale)
        assert 1 / 5 < result["k"] / (norm1(a) * norm1(inverse)) < 1.01
        assert result["d"] == pytest.approx(np.linalg.slogdet(a).logabsdet + N * np.log(scale))
        assert_close(result["X"], extended(inverse) / scale)
        assert "warning" not in result.scalars


def test_a_column_that_overflows_on_the_way_costs_the_others_nothing(cluster):
    a, b = np.array([[1.0, 1], [1, -1]]), np.array([[1.5e308, 3e-308], [-1.5e308, 3e-308]])
    x = cluster.run("X = solve(A, B)", ["X"], A=a, B=b)["X"]
    assert x.tolist() == [[0, 3e-308], [1.5e308, 0]]


@pytest.mark.parametrize("size", [1.5e308 + 1.5e308j, 1e-310])
def test_a_triangle_is_solved_where_its_diagonal_has_no_reciprocal(cluster, size):
    a = size * np.array([[1.0, 0], [0.5, 1]])
    x = cluster.run("X = solve_triangular(A, B)", ["X"], A=a, B=a)["X"]
    np.testing.assert_allclose(x, np.eye(2), atol=1e-15)


@pytest.mark.parametrize("wide", [False, True])
def test_least_squares_fit_where_the_norms_overflow(cluster, wide):
    a = normal((N, 7)).T / 4 if wide else normal((N, 7)) / 4
    b = normal(len(a), seed=1) / 8
    x = np.linalg.lstsq(a, b)[0]
    for scale in (1.7e308, 1e-305):
        result = cluster.run("X = lstsq(A, B)", ["X"], tile=4, A=a * scale, B=b * scale)
        assert_close(result["X"], x)
        assert 0 < result["residual"] < SOUND
        assert result["residual_norm"] / scale == pytest.approx(np.linalg.norm(b - a @ x), abs=1e-14)


def test_factors_that_fit_are_found(cluster):
    a = np.array([[1.0, 0, 1], [0, 1, 1], [-1, 1, 1]]) * 1e308
    result = cluster.run(["F = lu(A)", "G = qr(A)", "Q = form_q(G)"], ["F.LU", "G.R", "Q"], A=a)
    assert_close(result["F.LU"][2], np.array([-1, 1, 1e308]))
    assert_close(result["Q"] @ (result["G.R"] / 4), a / 4)
    assert "warning" not in result.scalars
    assert "not finite" in cluster.run("G = qr(A)", A=np.full((4, 1), 1e308))["warning"]


@pytest.mark.parametrize("dtype", TYPES)
def test_kept_factors_whose_multipliers_underflow_are_not_used(cluster, dtype):
    rows = np.float64(np.finfo(dtype).max) ** np.resize([0.6, -0.6], (N, 1))
    x = normal((N, 1), dtype, 1)
    a = (hermitian(dtype) * rows).astype(dtype)
    for call in "solve(lu(A), B)", "logdet(lu(A))":
        assert "left the range" in cluster.fail(f"X = {call}", tile=16, A=a, B=a @ x).message
    assert_close(cluster.run("X = solve(A, B)", ["X"], tile=16, A=a, B=a @ x)["X"], x)
    a = np.diag(a.diagonal())
    assert_close(cluster.run("X = solve(lu(A), B)", ["X"], tile=16, A=a, B=a @ x)["X"], x)
