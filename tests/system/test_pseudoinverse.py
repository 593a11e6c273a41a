"""What is built on the singular values: pinv, pinvh, matrix_rank, norms, cond, and lstsq of any rank."""

import numpy as np
import pytest
import scipy.linalg

from python_cases import assert_same
from solver_problems import TYPES, adjoint, normal, with_eigenvalues, with_singular_values
from tileyard.v1.error_pb2 import Error

STEPPED = np.r_[np.linspace(4, 1, 6), np.full(5, 1e-3), np.full(4, 1e-6), np.zeros(6)]


def of_rank(rank, shape, dtype=np.float64):
    values = np.r_[np.linspace(3, 1, rank), np.zeros(min(shape) - rank)]
    a = with_singular_values(values, max(shape), dtype)
    return a if a.shape == shape else adjoint(a)


def with_dummies(rows=90):
    """An intercept, a measurement, and all the dummies of two factors: 9 columns of rank 7."""
    index = np.arange(rows)
    return np.c_[np.ones(rows), 100 * normal(rows), np.eye(3)[index % 3], np.eye(4)[index % 4]]


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(("shape", "rank"), [((21, 21), 21), ((45, 19), 12), ((19, 45), 1), ((70, 63), 0)])
def test_pinv_and_matrix_rank_match_scipy(cluster, shape, rank, dtype):
    a = of_rank(rank, shape, dtype)
    result = cluster.run(["P = pinv(A)", "r = matrix_rank(A)"], ["P"], tile=8, A=a)
    assert_same(result["P"], scipy.linalg.pinv(a))
    assert result["rank"] == result["r"] == rank


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("structure", ["full", "upper"])
def test_pinvh_inverts_values_of_both_signs(cluster, structure, dtype):
    a = with_eigenvalues(np.r_[np.linspace(-3, -1, 8), np.zeros(9), np.linspace(1, 2, 6)], dtype)
    steps = ["P = pinvh(A)", "r = matrix_rank(A, hermitian=true)"]
    result = cluster.run(steps, ["P"], tile=8, layouts={"A": {"structure": structure}}, A=a)
    assert_same(result["P"], scipy.linalg.pinv(a))
    assert result["rank"] == result["r"] == 14


@pytest.mark.parametrize(
    ("options", "rank"),
    [
        ({"rtol": 1e-2}, 6),
        ({"rtol": 1e-4}, 11),
        ({"atol": 1e-8}, 15),
        ({"atol": 6e-4, "rtol": 1.5e-4}, 6),
        ({"atol": 5}, 0),
    ],
    ids=str,
)
def test_values_above_the_sum_of_both_tolerances_count(cluster, options, rank):
    a, text = with_eigenvalues(STEPPED), ", ".join(f"{name}={value}" for name, value in options.items())
    for routine in "pinv", "pinvh":
        steps = [f"P = {routine}(A, {text})", f"r = matrix_rank(A, {text})"]
        result = cluster.run(steps, ["P"], tile=8, A=a)
        assert_same(result["P"], scipy.linalg.pinv(a, **options), slack=1e3 / STEPPED[max(rank, 1) - 1])
        assert result["rank"] == result["r"] == rank


def test_an_absolute_tolerance_alone_replaces_the_default_of_matrix_rank(cluster):
    result = cluster.run(["r = matrix_rank(A, atol=1e-30)", "s = matrix_rank(A)"], A=np.diag([1, 1e-20]))
    assert (result["r"], result["s"]) == (2, 1)


@pytest.mark.parametrize("shape", [(0, 0), (4, 0), (0, 4)])
def test_empty_matrices_have_rank_and_norm_zero(cluster, shape):
    steps = ["P = pinv(A)", "r = matrix_rank(A)", "t = norm(A, ord=two)", "u = norm(A, ord=nuclear)"]
    result = cluster.run(steps, ["P"], A=np.zeros(shape))
    assert (result["P"].shape, result["r"], result["t"], result["u"]) == (shape[::-1], 0, 0, 0)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("shape", [(21, 21), (45, 9), (9, 45), (7, 1)])
def test_the_two_norm_the_nuclear_norm_and_the_condition(cluster, shape, dtype):
    a = of_rank(min(shape), shape, dtype)
    steps = ["t = norm(A, ord=two)", "u = norm(A, ord=nuclear)", "c = cond(A, ord=two)"]
    result = cluster.run(steps, tile=8, A=a)
    expected = [np.linalg.norm(a, 2), np.linalg.norm(a, "nuc"), np.linalg.cond(a)]
    np.testing.assert_allclose([result[name] for name in "tuc"], expected, rtol=100 * np.finfo(dtype).eps)


def test_a_singular_matrix_has_an_infinite_condition(cluster):
    for a in np.zeros((3, 3)), np.diag([1.0, 0, 2]):
        assert cluster.run("c = cond(A, ord=two)", A=a)["c"] == np.inf


@pytest.mark.parametrize("scale", [1e300, 1e-300])
def test_scales_at_the_ends_of_the_range(cluster, scale):
    a, b = with_eigenvalues(np.r_[np.linspace(3, 1, 9), np.zeros(5)]), normal(14)
    steps = ["P = pinv(A)", "H = pinvh(A)", "X = lstsq(A, B)", "r = matrix_rank(A)", "t = norm(A, ord=two)"]
    result = cluster.run(steps, ["P", "H", "X"], tile=4, A=a * scale, B=b * scale)
    for name in "PH":
        assert_same(result[name] * scale, scipy.linalg.pinv(a))
    assert_same(result["X"], scipy.linalg.pinv(a) @ b)
    assert (result["r"], result["t"] / scale) == (9, pytest.approx(3))


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(("shape", "rank"), [((45, 19), 12), ((19, 45), 12), ((21, 21), 20), ((9, 5), 0)])
def test_least_squares_of_deficient_rank_have_the_least_norm(cluster, shape, rank, dtype):
    a, b = of_rank(rank, shape, dtype), normal((shape[0], 3), dtype)
    result = cluster.run(
        ["X = lstsq(A, B)", "F = lstsq_fit(A, B)", "r = F.rank"], ["X", "F.X", "F.values"], tile=8, A=a, B=b
    )
    for name in "X", "F.X":
        assert_same(result[name], scipy.linalg.pinv(a) @ b)
    assert_same(result["F.values"], np.linalg.svdvals(a))
    assert result["rank"] == result["r"] == rank


@pytest.mark.parametrize("call", ["lstsq(A, B)", "lstsq(A, B, overwrite=true)", "lstsq(qr(A), B)"])
def test_an_intercept_with_all_its_dummies_is_ordinary_input(cluster, call):
    a, b = with_dummies(), normal(90, seed=1)
    result = cluster.run(f"X = {call}", ["X"], tile=4, A=a, B=b)
    assert_same(result["X"], np.linalg.lstsq(a, b)[0], slack=1e4)
    assert result["rank"] == 7 and "warning" not in result.scalars


@pytest.mark.parametrize("wide", [False, True])
def test_rtol_cuts_off_a_matrix_of_full_rank(cluster, wide):
    a = with_singular_values(STEPPED[:15], 30)
    a = a.T if wide else a
    b = normal(len(a))
    result = cluster.run("X = lstsq(A, B, rtol=1e-2)", ["X"], tile=8, A=a, B=b)
    assert_same(result["X"], np.linalg.lstsq(a, b, 1e-2)[0])
    assert result["rank"] == 6


def test_the_units_of_a_column_do_not_lower_the_rank(cluster):
    core, units, x = normal((40, 6)), np.logspace(20, -20, 6), normal(6)
    result = cluster.run(["F = lstsq_fit(A, B)", "r = F.rank"], ["F.X"], tile=4, A=core * units, B=core @ x)
    assert_same(result["F.X"] * units, x)
    assert result["r"] == 6


@pytest.mark.parametrize(
    ("call", "words"),
    [
        *((call, "NaN") for call in ["pinv(N)", "pinvh(N)", "matrix_rank(N)", "cond(N, ord=two)"]),
        ("pinvh(A)", "not symmetric"),
        ("matrix_rank(A, hermitian=true)", "not symmetric"),
        ("pinv(A, rtol=-1)", "rtol"),
        ("matrix_rank(A, atol=-1)", "atol"),
        ("lstsq(A, A, rtol=-1)", "rtol"),
        ("cond(lu(A), ord=two)", "matrix"),
    ],
)
def test_bad_input_is_refused(cluster, call, words):
    error = cluster.fail(f"X = {call}", A=normal((5, 5)), N=np.diag([1, np.nan]))
    assert error.reason == Error.INVALID_INPUT and words in error.message, error


def test_the_commands(cluster, tmp_path):
    a, b = with_dummies(), normal(90, seed=1)
    for name, array in dict(A=a, b=b, G=a.T @ a, C=a[:, 1:5]).items():
        np.save(tmp_path / f"{name}.npy", array)

    def run(line):
        return cluster.cli.json(*line.split())

    for line, expected in [
        ("pinv A.npy", scipy.linalg.pinv(a)),
        ("pinvh G.npy --rtol 1e-12", scipy.linalg.pinvh(a.T @ a, rtol=1e-12)),
        ("lstsq A.npy b.npy", np.linalg.lstsq(a, b)[0]),
    ]:
        assert run(f"{line} -o out.npy")["scalars"]["rank"] == 7
        assert_same(np.load(tmp_path / "out.npy"), expected, slack=1e6)
    assert run("matrix-rank A.npy")["matrix_rank"] == 7
    assert run("norm A.npy --ord nuclear")["norm"] == pytest.approx(np.linalg.norm(a, "nuc"))
    assert run("cond C.npy --ord two")["cond"] == pytest.approx(np.linalg.cond(a[:, 1:5]))
