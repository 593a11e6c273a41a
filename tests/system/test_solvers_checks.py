"""How the solvers judge their answers: the growth of LU, and the condition of triangles and kept factors."""

import numpy as np
import pytest
import scipy.linalg

import tileyard as ty
from solver_problems import (
    SOUND,
    TYPES,
    adjoint,
    norm1,
    normal,
    positive_definite,
    solve_residual,
    wilkinson,
    with_eigenvalues,
    with_singular_values,
)
from tileyard.v1.error_pb2 import Error

N = 100


@pytest.mark.parametrize("dtype", TYPES)
def test_qr_takes_over_where_lu_grows(cluster, dtype):
    """At this order the factors overflow in single precision."""
    a, b = wilkinson(150, dtype), normal((150, 3), dtype)
    steps = [f"{trans.upper()} = solve(A, B, trans={trans})" for trans in "ntc"]
    steps += ["X = inverse(A)", "D = logdet(A)", "s = D.sign", "d = D.logdet", "k = cond(A)"]
    result = cluster.run(steps, ["N", "T", "C", "X"], tile=24, A=a, B=b)
    for name, op in dict(N=a, T=a.T, C=adjoint(a)).items():
        assert solve_residual(op, result[name], b) < 1
    assert solve_residual(a, result["X"], np.eye(150)) < 1
    expected = np.linalg.slogdet(a.astype(np.complex128))
    assert (result["s"], result["d"]) == pytest.approx(expected, abs=1e4 * np.finfo(dtype).eps)
    assert 50 < result["k"] < 151
    assert "warning" not in result.scalars


def test_the_recovery_has_the_same_bits_on_any_cluster(any_cluster, shared_cluster):
    arrays = dict(A=wilkinson(N), B=normal(N), tile=16)
    ours, alone = (c.run("X = solve(A, B)", ["X"], **arrays)["X"] for c in (any_cluster, shared_cluster(1)))
    assert np.array_equal(ours, alone)


@pytest.mark.parametrize("n", [8, 11, 14, 20, 30, 60])
@pytest.mark.parametrize("options", ["", ", refine=true", ", residual=false"])
def test_no_amount_of_growth_spoils_a_solution(cluster, n, options):
    a, b = wilkinson(n), normal(n)
    x = cluster.run(f"X = solve(A, B{options})", ["X"], tile=16, A=a, B=b)["X"]
    assert solve_residual(a, x, b) < SOUND


def test_growth_is_seen_in_a_column_of_small_units(cluster):
    units = np.r_[np.ones(N - 1), 1e-40]
    x = cluster.run("X = solve(A, B)", ["X"], tile=16, A=wilkinson(N) * units, B=normal(N))["X"]
    assert solve_residual(wilkinson(N), x * units, normal(N)) < SOUND


def test_a_pivot_that_growth_has_cancelled_does_not_make_the_matrix_singular(cluster):
    a = wilkinson(N)
    a[:, -2] = 1
    a[-1, -2] = 2
    assert not scipy.linalg.lapack.dgetrf(a)[0][-1, -1]
    x = cluster.run("X = solve(A, B)", ["X"], tile=16, A=a, B=normal(N))["X"]
    assert solve_residual(a, x, normal(N)) < SOUND


@pytest.mark.parametrize(
    "call",
    ["solve(A, B, overwrite=true)", "lu(A, pivot=false)"]
    + [
        use.format(f"lu(A, check={check})")
        for use in ("solve({}, B)", "inverse({})", "logdet({})", "cond({})")
        for check in ("true", "false")
    ],
)
def test_growth_fails_where_the_matrix_is_gone(cluster, call):
    for a in (wilkinson(30), wilkinson(150, np.float32)):
        error = cluster.fail(f"X = {call}", tile=16, A=a, B=np.ones(len(a), a.dtype))
        assert error.reason == Error.NOT_CONVERGED
        assert "LU factors of A are inaccurate" in error.message


def test_a_small_pivot_fails_without_pivoting(cluster):
    arrays = dict(A=np.array([[1e-20, 1], [1, 1]]), B=np.array([1.0, 2]))
    assert "with pivoting" in cluster.fail("F = lu(A, pivot=false)", **arrays).message
    assert "grew" in cluster.fail("X = solve(lu(A, pivot=false, check=false), B)", **arrays).message


def ordinary_matrices(n):
    half = n // 2
    bordered = np.c_[normal((n, half)), np.eye(n, half)]
    return {
        "normal": normal((n, n)),
        "orthogonal": with_singular_values(np.ones(n)),
        "Hadamard": scipy.linalg.hadamard(n, float),
        "dense and sparse columns": bordered,
        "graded rows": np.logspace(0, -30, n)[:, None] * normal((n, n)),
        "graded columns": np.logspace(0, -30, n) * normal((n, n)),
    }


@pytest.mark.parametrize("check", ["true", "false"])
def test_ordinary_factors_are_not_refused(cluster, check):
    for name, a in ordinary_matrices(128).items():
        b = a @ normal(128)
        result = cluster.run(f"X = solve(lu(A, check={check}), B)", ["X"], tile=48, A=a, B=b)
        assert solve_residual(a, result["X"], b) < SOUND, name
        assert "warning" not in result.scalars, name


@pytest.mark.parametrize("routine", ["lu", "cho_factor"])
def test_factors_without_their_figures_are_judged_when_they_are_used(cluster, routine):
    a = positive_definite(N, np.complex128)
    estimate = cluster.run(f"k = cond({routine}(A, check=false))", tile=16, A=a)["k"]
    assert 1 / 5 < estimate / (norm1(a) * norm1(np.linalg.inv(a))) < 1.01
    lower = np.eye(30) - np.tril(np.ones((30, 30)), -1)
    error = cluster.fail(
        f"X = solve({routine}(A, check=false), B)", tile=16, A=lower @ lower.T, B=np.ones(30)
    )
    assert error.reason == Error.SINGULAR
    result = cluster.run(
        f"X = solve({routine}(A, check=false), B)", A=with_eigenvalues([1, 1e-8]), B=np.ones(2)
    )
    assert 1e6 < result["condition"] < 1e9


@pytest.mark.parametrize(
    "call",
    [
        "solve(A, B)",
        "solve_triangular(A, B, upper)",
        "solve_triangular(2 * A - I, B, upper, check_finite=false)",
        "solve_triangular(A + transpose(A), B, upper, diag=unit)",
        "solve_triangular(transpose(A), B, trans=t)",
    ],
)
def test_an_ill_conditioned_triangle_is_singular_to_every_solver(cluster, call):
    a = np.eye(80) - np.triu(np.ones((80, 80)), 1)  # the condition is 5e25
    b = (2 * a - np.eye(80) if "2 *" in call else a) @ np.cos(np.arange(80))
    error = cluster.fail(f"X = {call}", tile=16, A=a, I=np.eye(80), B=b)
    assert error.reason == Error.SINGULAR
    assert "singular to working precision" in error.message


@pytest.mark.parametrize("structure", ["full", "lower"])
def test_the_units_of_a_triangle_do_not_count_against_it(cluster, structure):
    dense, band = np.linalg.cholesky(positive_definite(N)), 2 * np.eye(N) - np.eye(N, k=-1)
    rows, cols = 10 ** np.random.default_rng(0).uniform(-40, 40, (2, N))
    x = normal(N)
    for core in (dense, band):
        arrays = dict(A=rows[:, None] * core * cols, B=rows * (core @ x))
        result = cluster.run(
            "X = solve_triangular(A, B)", ["X"], tile=16, layouts={"A": dict(structure=structure)}, **arrays
        )
        np.testing.assert_allclose(result["X"] * cols, x, rtol=1e-9)


@pytest.mark.parametrize("check", ["true", "false"])
def test_factors_of_a_badly_scaled_matrix_give_a_right_solution_or_none(cluster, check):
    call = f"X = solve(lu(A, check={check}), B)"
    a = np.array([[2, 1e20], [1, 1.0]])  # the first row is the pivot for its units, and swamps the second
    assert "badly scaled" in cluster.fail(call, A=a, B=np.array([1e20, 2.0])).message
    np.testing.assert_allclose(cluster.run(call, ["X"], A=a, B=np.array([3, 1.0]))["X"], [1, 1e-20])
    t = np.eye(80) - np.triu(np.ones((80, 80)), 1)
    error = cluster.fail(call, tile=16, A=t, B=t @ np.cos(np.arange(80)))
    assert error.reason in (Error.NOT_CONVERGED, Error.SINGULAR)


@pytest.mark.parametrize("seed", [33, 34, 35])
def test_kept_factors_of_scaled_rows_in_single_precision_give_no_poor_solution(cluster, seed):
    random = np.random.default_rng(seed)
    n = int(random.choice([8, 20, 60]))
    i, j = np.indices((n, n))
    band = random.standard_normal((n, n)) * (abs(i - j) <= random.integers(1, 7)) + 3 * np.eye(n)
    a = band[random.permutation(n)].astype("float32")
    spread = int(random.choice([20, 30, 50]))
    sizes = (2.0 ** random.integers(-spread, spread, n)).astype("float32")
    b = random.standard_normal(n).astype("float32")
    with ty.connect(cluster.directory) as yard:
        factors = yard.routines.lu(yard.asarray(sizes[:, None] * a, tile=16))
        try:
            x = yard.routines.solve(factors, sizes * b).to_numpy()
        except ty.NotConvergedError as error:
            assert "badly scaled" in str(error)
            return
    expected = np.linalg.solve(a.astype("float64"), b)
    assert abs(x - expected).max() < 2e-3 * abs(expected).max()
