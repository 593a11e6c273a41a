"""solve, with matrices and with kept factorisations, and what else a factorisation gives."""

import re

import numpy as np
import pytest

from solver_problems import (
    SOUND,
    TYPES,
    adjoint,
    norm1,
    normal,
    positive_definite,
    solve_residual,
    with_eigenvalues,
    with_singular_values,
)
from tileyard.v1.error_pb2 import Error

N = 61


def solved(cluster, a, b, options="", tile=16, **layouts):
    return cluster.run(f"X = solve(A, B{options})", ["X"], tile=tile, layouts=layouts, A=a, B=b)


def refused(cluster, a, b, options="", tile=16):
    return cluster.fail(f"X = solve(A, B{options})", ["X"], tile=tile, A=a, B=b)


@pytest.mark.parametrize("assume", ["gen", "pos"])
def test_every_type_solves_to_the_same_bits_on_any_cluster(any_cluster, shared_cluster, assume):
    for dtype in TYPES:
        a = positive_definite(N, dtype) if assume == "pos" else normal((N, N), dtype)
        b = normal((N, 19), dtype, 1)
        result = solved(any_cluster, a, b, f", assume={assume}")
        assert result["X"].dtype == dtype
        assert solve_residual(a, result["X"], b) < SOUND
        assert 0 < result["residual"] < SOUND
        assert "warning" not in result.scalars
        assert np.array_equal(result["X"], solved(shared_cluster(1), a, b, f", assume={assume}")["X"])


@pytest.mark.parametrize("assume", ["gen", "pos"])
@pytest.mark.parametrize("refine", ["false", "true"])
@pytest.mark.parametrize("shape", [(0,), (0, 3), (5, 0), (1,), (1, 1), (7,), (16, 1), (17, 33)])
def test_the_solution_has_the_shape_of_the_right_hand_side(cluster, shape, assume, refine):
    a, b = positive_definite(shape[0]), normal(shape)
    x = solved(cluster, a, b, f", assume={assume}, refine={refine}")["X"]
    assert x.shape == shape
    np.testing.assert_allclose(a @ x, b, atol=1e-12)


@pytest.mark.parametrize(
    ("of_a", "of_b", "of_x"),
    [
        (np.int32, np.int64, np.float64),
        (np.float32, np.int32, np.float64),
        (np.float32, np.float64, np.float64),
        (np.float32, np.complex64, np.complex64),
        (np.complex64, np.float64, np.complex128),
    ],
)
def test_types_promote_as_in_numpy(cluster, of_a, of_b, of_x):
    a, b = (9 * normal((20, 20))).astype(of_a), (9 * normal(20, seed=1)).astype(of_b)
    x = solved(cluster, a, b)["X"]
    assert x.dtype == of_x
    assert solve_residual(a, x, b) < SOUND


@pytest.mark.parametrize("options", ["assume=gen", "assume=pos", "refine=true", "assume=pos, refine=true"])
@pytest.mark.parametrize("trans", ["t", "c"])
def test_transposed_systems(cluster, trans, options):
    a = positive_definite(N, np.complex128) if "pos" in options else normal((N, N), np.complex128)
    b = normal((N, 2), np.complex128, 1)
    result = solved(cluster, a, b, f", trans={trans}, {options}")
    assert solve_residual(a.T if trans == "t" else adjoint(a), result["X"], b) < SOUND
    assert "warning" not in result.scalars


@pytest.mark.parametrize("assume", ["gen", "pos"])
@pytest.mark.parametrize(
    "layout",
    [{"distribution": name} for name in ["row_cyclic", "column_cyclic", "blocks", "single", "replicated"]]
    + [{"structure": "symmetric"}, {"tile": 7}, {"tile": 24, "tile_width": 10}],
    ids=str,
)
def test_any_layout_solves(cluster, layout, assume):
    a, b = positive_definite(N), normal((N, 3))
    x = solved(cluster, a, b, f", assume={assume}", A=layout, B={"distribution": "replicated"})["X"]
    assert solve_residual(a, x, b) < SOUND


@pytest.mark.parametrize("options", ["assume=pos", "assume=pos, refine=true", "refine=true"])
def test_a_matrix_within_one_oblong_tile_solves(cluster, options):
    a, b = positive_definite(N), normal((N, 3))
    x = solved(cluster, a, b, f", {options}", A={"tile": 64, "tile_width": 100})["X"]
    assert solve_residual(a, x, b) < SOUND


def hard_systems():
    """Each is a matrix of moderate scale, with the units of its rows and of its columns."""
    a, ones = normal((N, N)), np.ones(N)
    graded = np.logspace(0, -30, N)
    wild = 10 ** np.random.default_rng(5).uniform(-100, 100, (2, N))
    return {
        "reversal": (ones, np.eye(N)[::-1], ones),
        "zero diagonal": (ones, a - np.diag(np.diag(a)), ones),
        "graded rows": (graded, a, ones),
        "graded columns": (ones, a, graded),
        "badly scaled": (wild[0], a, wild[1]),
        "columns beyond the range of a row": (ones, a, wild[1] ** 2.5),
        "huge": (1e300 * ones, a, ones),
        "tiny": (1e-300 * ones, a, ones),
        "condition 1e14": (ones, with_singular_values(np.logspace(0, -14, N)), ones),
        "one small singular value": (ones, with_singular_values(np.r_[np.ones(N - 1), 1e-14]), ones),
    }


@pytest.mark.parametrize("options", ["", ", refine=true", ", trans=t"])
@pytest.mark.parametrize("name", hard_systems())
def test_hard_matrices_solve_as_if_they_had_no_units(cluster, name, options):
    rows, core, cols = hard_systems()[name]
    a = rows[:, None] * core * cols
    if "trans" in options:
        rows, core, cols = cols, core.T, rows
    b = core @ normal(N, seed=1)
    result = solved(cluster, a, rows * b, options)
    assert solve_residual(core, result["X"] * cols, b) < SOUND
    assert result["residual"] < SOUND


@pytest.mark.parametrize("operand", ["A", "lu(A)"])
def test_a_band_with_graded_columns_is_not_taken_for_singular(cluster, operand):
    band, units = 2 * np.eye(N) - np.eye(N, k=1) - np.eye(N, k=-1), np.logspace(0, -30, N)
    result = cluster.run(f"X = solve({operand}, B)", ["X"], tile=16, A=band * units, B=band @ np.ones(N))
    np.testing.assert_allclose(result["X"], 1 / units, rtol=1e-10)
    assert "badly scaled" in result["warning"]


def test_one_warning_does_not_hide_another(cluster):
    a = np.array([[1, 1], [1, 1 + 4e-15]])
    warning = solved(cluster, a, np.ones(2), ", refine=true")["warning"]
    assert "fell back" in warning
    assert "nearly singular" in warning


def test_the_units_of_a_row_do_not_choose_the_pivot(cluster):
    x = solved(cluster, np.array([[2, 1e20], [1, 1.0]]), np.array([1e20, 2.0]))["X"]
    np.testing.assert_allclose(x, [1, 1])


def test_a_positive_definite_matrix_is_judged_with_a_unit_diagonal(cluster):
    a, d = positive_definite(N), np.logspace(0, -40, N)
    x = normal(N) / d
    result = solved(cluster, d[:, None] * a * d, d * (a @ (d * x)), ", assume=pos")
    np.testing.assert_allclose(result["X"], x, rtol=1e-9)
    assert result["condition"] < 1e3


@pytest.mark.parametrize("options", ["", ", check=false", ", refine=true"])
def test_an_exactly_singular_matrix_fails_with_the_index(cluster, options):
    a = normal((N, N))
    a[:, 40] = 0
    error = refused(cluster, a, np.ones(N), options)
    assert (error.reason, error.index) == (Error.SINGULAR, 41)
    assert "41" in error.message


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("options", ["", ", refine=true"])
def test_a_consistent_system_that_is_singular_to_working_precision_fails(cluster, dtype, options):
    a = with_singular_values(np.r_[np.ones(N - 1), 0], dtype=dtype)
    error = refused(cluster, a, a @ np.ones(N, dtype), options)
    assert error.reason == Error.SINGULAR
    assert re.search(r"singular to working precision.*about [\d.]+e\+\d+", error.message)
    assert "check" not in error.message


def test_not_positive_definite_fails_with_lapacks_index(cluster):
    a = positive_definite(N)
    a[36, 36] = -1
    for options in [", assume=pos", ", assume=pos, refine=true"]:
        error = refused(cluster, a, np.ones(N), options)
        assert (error.reason, error.index) == (Error.NOT_POSITIVE_DEFINITE, 37)


@pytest.mark.parametrize(
    ("a", "b", "options", "words"),
    [
        (np.ones((3, 4)), np.ones(3), "", "square"),
        (np.eye(3), np.ones(4), "", "3 rows"),
        (np.diag([1, np.nan, 1]), np.ones(3), "", "NaN at row 2"),
        (np.eye(3), np.array([1, 1, np.inf]), "", "infinity at row 3"),
        (np.triu(np.ones((3, 3))), np.ones(3), ", assume=pos", "not symmetric"),
    ],
)
def test_bad_input_is_refused(cluster, a, b, options, words):
    error = refused(cluster, a, b, options)
    assert error.reason == Error.INVALID_INPUT
    assert words in error.message


@pytest.mark.parametrize("assume", ["gen", "pos"])
def test_overwrite_gives_the_same_solution_and_no_residual(cluster, assume):
    a, b = positive_definite(N), normal(N)
    result = solved(cluster, a, b, f", assume={assume}, overwrite=true")
    assert np.array_equal(result["X"], solved(cluster, a, b, f", assume={assume}")["X"])
    assert "residual" not in result.scalars


@pytest.mark.parametrize("assume", ["gen", "pos"])
def test_refinement_reaches_double_accuracy(any_cluster, assume):
    for dtype in [np.float64, np.complex128]:
        a = positive_definite(N, dtype) if assume == "pos" else normal((N, N), dtype)
        b = normal((N, 2), dtype, 1)
        result = solved(any_cluster, a, b, f", assume={assume}, refine=true")
        assert solve_residual(a, result["X"], b) < 2 / N
        assert 1 <= result["iterations"] <= 5
        assert "warning" not in result.scalars


@pytest.mark.parametrize("check", ["true", "false"])
@pytest.mark.parametrize(
    ("a", "size", "assume"),
    [
        (with_singular_values(np.logspace(0, -11, N)), 1, "gen"),
        (with_eigenvalues(np.logspace(0, -11, N)), 1, "pos"),
        (np.array([[1, 1], [1, 1 + 1e-10]]), 1, "gen"),
        (1e100 * positive_definite(N), 1, "pos"),
        (normal((N, N)), 1e100, "gen"),
    ],
    ids=["ill-conditioned", "indefinite in single", "singular in single", "A overflows", "B overflows"],
)
def test_refinement_falls_back_and_says_so(cluster, a, size, assume, check):
    b = size * normal(len(a), seed=1)
    result = solved(cluster, a, b, f", assume={assume}, refine=true, check={check}")
    assert solve_residual(a, result["X"], b) < SOUND
    assert "fell back" in result["warning"]


@pytest.mark.parametrize("routine", ["lu", "cho_factor", "qr"])
def test_a_kept_factorisation_solves_again_and_again(cluster, routine):
    a = positive_definite(N)
    cluster.run(f"F = {routine}(A)", {"F": {"keep": "factors"}}, tile=16, A=a)
    for seed, dtype in enumerate([np.float64, np.complex128, np.float64]):
        b = normal((N, seed + 1), dtype, seed)
        x = cluster.run("X = solve(F, B)", ["X"], F={"use": "factors"}, B=b)["X"]
        assert solve_residual(a, x, b) < SOUND
    cluster.cli("rm", "factors")


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("solve(lu(A), B, assume=pos)", "cannot assume"),
        ("solve(qr(A), B, assume=pos)", "cannot assume"),
        ("inverse(lu(A), assume=pos)", "cannot assume"),
        ("logdet(lu(A), assume=pos)", "cannot assume"),
        ("cond(lu(A), assume=pos)", "cannot assume"),
        ("solve(lu(A), B, refine=true)", "needs the matrix"),
        ("solve(qr(A), B, trans=t)", "transposed"),
        ("solve(lu(A), B, pivots=B)", "only with an array"),
        ("solve(A, B, pivots=B)", "one integer for each row"),
    ],
)
def test_an_argument_that_factors_cannot_honour_is_refused(cluster, call, words):
    error = cluster.fail(f"X = {call}", A=np.eye(3), B=np.ones(3))
    assert error.reason == Error.INVALID_INPUT
    assert words in error.message


def test_a_factorisation_remembers_that_it_is_nearly_singular(cluster):
    arrays = dict(A=with_singular_values(np.r_[np.ones(N - 1), 0]), B=np.ones(N), tile=16)
    assert "nearly singular" in cluster.run("F = lu(A)", **arrays)["warning"]
    assert cluster.fail(["F = lu(A)", "X = solve(F, B)"], **arrays).reason == Error.SINGULAR


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("operand", ["A", "A, assume=pos", "lu(A)", "cho_factor(A)"])
def test_inverse_determinant_and_condition_match_numpy(cluster, dtype, operand):
    a = normal((N, N), dtype) if operand in ("A", "lu(A)") else positive_definite(N, dtype)
    steps = [f"X = inverse({operand})", f"D = logdet({operand})", f"c = cond({operand})"]
    result = cluster.run([*steps, "s = D.sign", "d = D.logdet"], ["X"], tile=16, A=a)
    assert result["X"].dtype == dtype
    assert solve_residual(a, result["X"], np.eye(N)) < SOUND
    sign, logarithm = np.linalg.slogdet(a.astype(np.complex128))
    assert (result["s"], result["d"]) == pytest.approx((sign, logarithm), abs=1e4 * np.finfo(dtype).eps)
    assert 1 / 3 < result["c"] / (norm1(a) * norm1(np.linalg.inv(a))) < 1.01


@pytest.mark.parametrize(
    ("a", "expected"),
    [
        (np.ones((20, 20)), (0, -np.inf, np.inf)),
        (np.zeros((20, 20)), (0, -np.inf, np.inf)),
        (np.zeros((0, 0)), (1, 0, 1)),
        (1e200 * np.eye(18)[::-1], (-1, 18 * np.log(1e200), 1)),
    ],
)
def test_determinant_and_condition_at_the_extremes(cluster, a, expected):
    result = cluster.run(["D = logdet(A)", "s = D.sign", "d = D.logdet", "c = cond(A)"], tile=7, A=a)
    assert (result["s"], result["d"], result["c"]) == pytest.approx(expected)
    assert "warning" not in result.scalars


@pytest.mark.parametrize(
    "call",
    [
        "solve(A, B, overwrite=true)",
        "solve(A, B, residual=false)",
        "solve(A, B, assume=pos, refine=true, residual=false)",
        "solve(lu(A), B)",
        "solve(cho_factor(A), B)",
        "solve(qr(A), B)",
        "solve_triangular(A, B)",
        "lstsq(A, B, overwrite=true)",
        "lstsq(slice(A, 0, 2), slice(B, 0, 2))",
    ],
)
def test_a_solution_that_overflows_is_not_silent(cluster, call):
    a, b = positive_definite(5), normal(5)
    result = cluster.run(f"X = {call}", ["X"], tile=2, A=1e-200 * a, B=1e200 * b)
    assert not np.isfinite(result["X"]).all()
    assert "is not finite" in result["warning"]
    if "refine" not in call:
        assert "warning" not in cluster.run(f"X = {call}", tile=2, A=1e-100 * a, B=1e100 * b).scalars


def test_an_overflow_shows_in_the_residual(cluster):
    arrays = dict(A=np.full((2, 1), 1e-200), B=np.full(2, 1e200))
    result = cluster.run("X = lstsq(A, B)", **arrays)
    assert "is not finite" in result["warning"]
    assert not np.isfinite(result["residual"])
    assert "inaccurate" in solved(cluster, 1e-200 * np.eye(2), arrays["B"])["warning"]


def test_an_inverse_that_overflows_is_not_silent(cluster):
    a = 1e-300 * np.array([[1, 1], [1, 1 + 1e-10]])
    for operand in ["A", "lu(A)", "A, assume=pos", "cho_factor(A)"]:
        assert "is not finite" in cluster.run(f"X = inverse({operand})", A=a)["warning"]


def test_logdet_warns_of_a_matrix_that_is_singular_to_working_precision(cluster):
    a = np.arange(1, 10).reshape(3, 3) / 10
    cluster.run("F = lu(A)", {"F": {"keep": "doubtful"}}, A=a)
    for source in [a, {"use": "doubtful"}]:
        warning = cluster.run("D = logdet(A)", A=source)["warning"]
        assert re.search(r"singular to working precision.*about [\d.]+e\+1[5-9].*determinant", warning)
        assert "warning" not in cluster.run("D = logdet(A, check=false)", A=source).scalars
    cluster.cli("rm", "doubtful")
    close = np.array([[1, 1], [1, 1 + 4e-15]])
    assert "nearly singular" in cluster.run("D = logdet(A, assume=pos)", A=close)["warning"]


@pytest.mark.parametrize("name", ["graded rows", "graded columns", "huge", "tiny"])
def test_logdet_does_not_take_units_for_singularity(cluster, name):
    rows, core, cols = hard_systems()[name]
    a = rows[:, None] * core * cols
    result = cluster.run("d = logdet(A).logdet", tile=16, A=a)
    assert result["d"] == pytest.approx(np.linalg.slogdet(a).logabsdet)
    assert "warning" not in result.scalars


@pytest.mark.parametrize("call", ["solve(A, B)", "solve(A, B, refine=true)", "lstsq(A, B)"])
def test_scratch_that_does_not_fit_is_refused_before_the_start(cluster, call):
    cluster.run([], {"A": {"keep": "large"}}, A=dict(rows=7400, cols=7400, fill="zeros"))
    error = cluster.fail(f"X = {call}", A={"use": "large"}, B=np.ones(7400))
    cluster.cli("rm", "large")
    assert error.reason == Error.OUT_OF_MEMORY
    assert "MiB" in error.message
    assert not error.task
