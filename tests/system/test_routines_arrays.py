"""Copies, reductions, generators and elementwise routines against NumPy."""

import numpy as np
import pytest
import scipy.stats

from harness.operands import DISTRIBUTIONS, TYPES, Operands
from tileyard.v1.error_pb2 import Error

SHAPES = [(1, 1), (2, 2), (13, 13), (11, 11), (17, 6), (5, 14), (9, 1), (0, 4), (3, 0)]


def test_copies_and_reductions_match_numpy_in_any_layout(any_cluster, request):
    for case, shape in enumerate(SHAPES):
        job = Operands((request.node.name, case))
        a = job.new("A", shape)
        size = np.abs(a).astype(float)
        expected = {
            "copy(A)": a,
            "convert(A, complex128)": a.astype(complex),
            f"redistribute(A, 5, 3, structure=full, distribution={job.pick(DISTRIBUTIONS)})": a,
            "redistribute(A, tile=2, structure=upper)": np.triu(a),
            "transpose(A)": a.T,
            "transpose(A, conjugate=true)": a.conj().T,
            "diagonal(A)": a.diagonal(),
            "sum(A)": a.sum(),
            "sum(A, axis=0)": a.sum(0),
            "sum(A, axis=-1)": a.sum(1),
            "norm(A)": np.sqrt((size**2).sum()),
            "norm(A, ord=one)": size.sum(0).max(initial=0),
            "norm(A, ord=inf)": size.sum(1).max(initial=0),
            "norm(A, ord=max)": size.max(initial=0),
        }
        if a.size:
            i, j = job.rng.integers(shape)
            down, across = job.pick([1, 2, -1, -5]), job.pick([1, 3, -2])
            expected |= {
                f"element(A, {i}, {j})": a[i, j],
                f"slice(A, {i}, -1, {j}, -1, {down}, {across})": a[i::down, j::across],
                f"slice(A, {min(i, j)}, -1, {min(i, j)})": a[min(i, j) :, min(i, j) :],
                f"as_vector(slice(A, {i}, 1))": a[i],
                f"as_matrix(as_vector(slice(A, 0, -1, {j}, 1)))": a[:, [j]],
            }
        job.check(any_cluster, expected)


@pytest.mark.parametrize("dtype", TYPES)
def test_arithmetic_broadcasts_and_promotes_as_numpy_does(cluster, dtype):
    pairs = [((9, 9), (9, 9))] * 6 + [((9, 8), (8,)), ((9, 1), (1, 8)), ((8,), (8,)), ((1,), (7, 5))]
    for case, (left, right) in enumerate([*pairs, ((8,), (9, 1)), ((0, 3), (3,))]):
        job = Operands((dtype, case))
        a, b = job.new("A", left, dtype), job.new("B", right)
        expected = {}
        for name in ["add", "subtract", "multiply", "maximum", "minimum"]:
            f = getattr(np, name)
            expected |= {f"{name}(A, B)": f(a, b), f"{name}(A, A)": f(a, a), f"{name}(2, A)": f(2, a)}
        expected |= {"divide(A, add(abs(B), 1))": a / (abs(b) + 1), "divide(A, 2)": a / 2}
        expected |= {"power(A, 3)": a**3, "multiply(A, 2j)": a * 2j, "power(1.5, A)": 1.5**a}
        for name in ["negative", "abs", "exp", "sin", "cos", "tanh", "conj", "real", "imag"]:
            expected[f"{name}(A)"] = getattr(np, name)(a)
        expected |= {"sqrt(abs(A))": np.sqrt(abs(a)), "log(add(abs(A), 1))": np.log(abs(a) + 1)}
        job.check(cluster, expected)


def test_vectors_and_numbers_keep_their_kind(cluster):
    job = Operands(0)
    v = job.new("V", (11,), "complex128")
    expected = {
        "transpose(V, conjugate=true)": v.conj(),
        "slice(V, 9, -1, row_step=-2)": v[9::-2],
        "matmul(V, V, trans_b=c)": np.outer(v, v.conj()),
        "matmul(V, V, trans_a=c)": np.array([np.vdot(v, v)]),
        "sum(V, axis=0)": v.sum(),
        "norm(V, ord=one)": abs(v).sum(),
        "divide(power(2, 3), add(1, 2))": 8 / 3,
        "imag(multiply(2j, exp(1)))": 2 * np.e,
    }
    job.check(cluster, expected)


def test_maximum_and_minimum_keep_nan(cluster):
    a, b = np.array([np.nan, 1, 2]), np.array([0, np.nan, 3])
    steps = {"maximum(A, B)": np.maximum(a, b), "minimum(A, B)": np.minimum(a, b)}
    job = Operands(0)
    job.add("A", a)
    job.add("B", b)
    job.check(cluster, steps)


def test_large_integers_stay_exact(cluster):
    a = np.array([2**62 + 1, -3])
    result = cluster.run([f"B = add(A, {2**60 + 1})", "s = sum(A)"], outputs=["B"], A=a)
    assert result["B"].tolist() == [2**62 + 2**60 + 2, 2**60 - 2]
    assert result["s"] == 2**62 - 2


@pytest.mark.parametrize("scale", [1e-310, 1e-200, 1e200, 1e306])
def test_a_norm_neither_overflows_nor_underflows(cluster, scale):
    result = cluster.run("r = norm(A)", A=np.full((8, 8), scale * (3 + 4j)), tile=3)
    assert result["r"] == pytest.approx(40 * scale, rel=1e-12, abs=0)


@pytest.mark.parametrize("order", ["fro", "one", "inf", "max"])
def test_a_norm_keeps_nan_beside_infinity(cluster, order):
    a = np.ones((40, 40))
    a[3, 2], a[30, 35] = np.nan, np.inf
    assert np.isnan(cluster.run(f"r = norm(A, ord={order})", A=a, tile=20)["r"])


def test_a_sum_spans_more_tiles_than_one_task_takes(cluster):
    result = cluster.run(["s = sum(A)", "r = norm(A)"], A=np.ones(400), tile=2)
    assert (result["s"], result["r"]) == (400, pytest.approx(20))


def test_add_diagonal_takes_a_number_or_a_vector(cluster):
    for case, shape in enumerate(SHAPES):
        job = Operands(case)
        a, d = job.new("A", shape, "float64"), job.new("D", (min(shape),), "int32")
        result = job.run(cluster, ["add_diagonal(A, D)", "add_diagonal(A, 0.5)"], ["A"])
        a[np.diag_indices(len(d))] += d + 0.5
        np.testing.assert_allclose(result["A"], a)


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex128", "int32"])
def test_generated_values_depend_on_position_and_seed_only(shared_cluster, dtype):
    def generate(agents, **fields):
        source = dict(rows=23, cols=23, type=dtype, seed=4) | fields
        return shared_cluster(agents).run([], outputs=["A"], A=source)["A"]

    for kind in ["random", "spd"]:
        a = generate(1, fill=kind, tile=32)
        np.testing.assert_array_equal(generate(3, fill=kind, tile=4), a)
        np.testing.assert_array_equal(generate(2, fill=kind, tile=5, structure="lower"), np.tril(a))
        assert not np.array_equal(generate(1, fill=kind, seed=5), a)
    np.testing.assert_array_equal(a, a.conj().T)
    assert (2 * a.diagonal().real > abs(a).sum(1)).all()
    np.testing.assert_array_equal(generate(2, fill="identity", tile=4, tile_width=7), np.eye(23))


@pytest.mark.parametrize(("kind", "law"), [("random", "uniform"), ("normal", "norm")])
def test_random_numbers_follow_their_law(cluster, kind, law):
    a = cluster.run([], outputs=["A"], A=dict(rows=300, cols=300, fill=kind))["A"]
    assert scipy.stats.kstest(a.ravel(), law).pvalue > 1e-3
    assert np.linalg.matrix_rank(a) == 300


@pytest.mark.parametrize(
    ("step", "words"),
    [
        ("R = add(A, transpose(A))", "do not match"),
        ("R = slice(A, 2, 2)", "only 1 rows"),
        ("R = slice(A, 0, 1, row_step=0)", "cannot be 0"),
        ("r = element(A, 3, 0)", "outside A (3 x 4)"),
        ("R = sum(A, axis=2)", "0 or 1"),
        ("R = as_vector(A)", "one column"),
        ("R = power(A, -1)", "negative power"),
        ("add_diagonal(A, 0.5)", "convert it to float64"),
        ("fill(A, spd)", "square"),
        ("fill(A, ones, seed=3)", "take a seed"),
        ("R = redistribute(A, structure=symmetric)", "square"),
    ],
)
def test_bad_arguments_are_refused(cluster, step, words):
    error = cluster.fail(step, A=np.ones((3, 4), int))
    assert error.reason == Error.INVALID_INPUT
    assert words in error.message
