"""Cholesky, triangular solves, products and their tile kernels against LAPACK."""

import itertools
from pathlib import Path

import numpy as np
import pytest

from harness.operands import FLOATING, STRUCTURES, TYPES, Operands
from tileyard.v1.error_pb2 import Error

OPS = {"n": lambda a: a, "t": lambda a: a.T, "c": lambda a: a.conj().T}


def scaled_residual(a, x, b):
    size = np.linalg.norm(a, 1) * np.linalg.norm(x, 1) * len(a) * np.finfo(x.dtype).eps
    return np.linalg.norm(a @ x - b, 1) / size


def positive_definite(job, n, dtype):
    root = job.values((n, n), dtype)
    return root @ root.conj().T + np.eye(n, dtype=dtype)


def test_cholesky_matches_lapack_in_any_layout(any_cluster, request):
    for case, (dtype, n) in enumerate(itertools.product(TYPES, [1, 2, 23])):
        job = Operands((request.node.name, case))
        a = positive_definite(job, n, dtype)
        job.add("A", a, job.pick(STRUCTURES))
        factor = job.run(any_cluster, f"L = cholesky(A, overwrite={job.pick(['true', 'false'])})", ["L"])["L"]
        assert factor.dtype == (dtype if dtype in FLOATING else "float64")
        assert not np.triu(factor, 1).any()
        assert scaled_residual(factor, factor.conj().T, a) < 30, job.layouts


def test_results_have_the_same_bits_on_every_cluster(any_cluster, shared_cluster):
    steps = ["L = cholesky(A)", "X = solve_triangular(L, B)", "G = matmul(X, X, trans_a=t)", "r = norm(L)"]
    arrays = dict(A=dict(rows=101, cols=101, fill="spd"), B=dict(rows=101, cols=3, fill="normal"))
    here, alone = (
        each.run(steps, outputs=["L", "X", "G"], tile=10, **arrays)
        for each in (any_cluster, shared_cluster(1))
    )
    for name in "LXGr":
        np.testing.assert_array_equal(here[name], alone[name])


def test_cholesky_of_large_tiles_leaves_its_input(cluster):
    a = positive_definite(Operands(0), 601, "float64")
    cluster.upload("spd", a, tile=290)
    cluster.run("L = cholesky(A)", outputs={"L": {"keep": "factor"}}, A={"use": "spd"})
    factor = cluster.download("factor")
    assert scaled_residual(factor, factor.T, a) < 30
    np.testing.assert_array_equal(cluster.download("spd"), a)


@pytest.mark.parametrize(("agents", "transport", "tile"), [(2, "shm", 64), (3, "tcp", 100)])
def test_cholesky_of_small_tiles_in_several_bands_matches_lapack(shared_cluster, agents, transport, tile):
    spd = dict(rows=2711, cols=2711, fill="spd")
    cluster = shared_cluster(agents, transport)
    outputs = {name: dict(keep=f"banded_{name}") for name in "AL"}
    cluster.run("L = cholesky(A)", outputs, tile=tile, A=spd)
    a, factor = cluster.download("banded_A"), cluster.download("banded_L")
    for name in "AL":
        cluster.cli("rm", f"@banded_{name}")
    np.testing.assert_allclose(factor, np.linalg.cholesky(a), rtol=0, atol=1e-11)


def test_a_product_sees_each_change_to_a_tile_that_it_has_used_often(any_cluster):
    a, b = np.random.default_rng(0).integers(-3, 4, (2, 96, 96)).astype(float)
    products = ["gemm(A[1,0], B[0,1], C[0,0])"] * 4
    steps = [*products, "axpy(A[0,0], A[1,0])", *products, "axpy(B[0,0], B[0,1])", *products]
    c = any_cluster.run(steps, ["C"], tile=48, A=a, B=b, C=np.zeros((48, 48)))["C"]
    left, right = a[48:, :48], b[:48, 48:]
    changed = left + a[:48, :48]
    np.testing.assert_array_equal(c, 4 * (left @ right + changed @ right + changed @ (right + b[:48, :48])))


@pytest.mark.parametrize(("value", "tile"), [(-1, 4), (0, 64), (np.nan, 7)])
def test_a_bad_minor_has_its_index_in_the_whole_matrix(cluster, value, tile):
    a = np.eye(70)
    a[52, 52] = value
    error = cluster.fail("L = cholesky(A, check=false)", A=a, layouts={"A": dict(label="K.mtx")}, tile=tile)
    assert (error.reason, error.index) == (Error.NOT_POSITIVE_DEFINITE, 53)
    assert "K.mtx is not positive definite: the leading minor of order 53 is not positive" in error.message


@pytest.mark.parametrize(
    ("value", "words"),
    [
        (np.nan, "A has NaN at row 3, column 8"),
        (np.inf, "A has an infinity at row 3, column 8"),
        (1e-9, "A is not symmetric: the element at row 8, column 3"),
    ],
)
def test_the_first_bad_element_is_named(cluster, value, words):
    a = np.diag([1e20] + [1.0] * 11)
    a[2, 7] = a[5, 11] = value
    error = cluster.fail("L = cholesky(A)", A=a, tile=5)
    assert error.reason == Error.INVALID_INPUT
    assert words in error.message


def test_asymmetry_from_rounding_is_accepted(cluster):
    a = np.array([[4, 1e-16], [0, 9]])
    assert cluster.run("L = cholesky(A)", outputs=["L"], A=a)["L"].tolist() == [[2, 0], [0, 3]]


def test_solve_triangular_uses_one_triangle_of_any_structure(any_cluster, request):
    for case, (uplo, trans, diag) in enumerate(
        itertools.product(["lower", "upper"], OPS, ["nonunit", "unit"])
    ):
        job = Operands((request.node.name, case))
        n, dtype = job.pick([1, 13, 17]), job.pick(FLOATING)
        structure = job.pick(["full", "symmetric", uplo])
        a = job.add("A", job.values((n, n), dtype) / n + 3 * np.eye(n, dtype=dtype), structure)
        b = job.new("B", job.pick([(n,), (n, n), (n, 6), (n, 0)]))
        t = np.tril(a) if uplo == "lower" else np.triu(a)
        if diag == "unit":
            np.fill_diagonal(t, 1)
        job.check(
            any_cluster,
            {f"solve_triangular(A, B, {uplo}, {trans}, {diag})": np.linalg.solve(OPS[trans](t), b)},
        )


def test_a_zero_on_the_diagonal_is_singular(cluster):
    a = np.diag([1.0, 1, 0, 1, 1, 0, 1])
    error = cluster.fail("X = solve_triangular(A, B, uplo=upper)", A=a, B=np.ones(7), tile=2)
    assert (error.reason, error.index) == (Error.SINGULAR, 3)


def test_products_match_numpy_in_any_layout(any_cluster, request):
    sizes = [
        (9, 9, 9),
        (11, 11, 11),
        (5, 13, 8),
        (2, 61, 2),
        (1, 1, 1),
        (4, 0, 5),
        (0, 3, 2),
        (14, 14, 1),
    ] * 2
    for case, (m, k, n) in enumerate(sizes):
        job = Operands((request.node.name, case))
        left, right = job.pick("ntc"), job.pick("ntc")
        a = OPS[left](job.new("A", (m, k) if left == "n" else (k, m)))
        b = OPS[right](job.new("B", (k, n) if right == "n" else (n, k)))
        v = job.new("V", (k,), "float32")
        product = (a @ b) * 1.0
        job.check(
            any_cluster,
            {
                f"matmul(A, B, {left}, {right})": product,
                f"matmul(A, V, {left})": a @ v,
                f"matmul(V, B, n, {right})": v @ b,
                "matmul(V, V)": np.array([v @ v]),
            },
        )


@pytest.mark.parametrize(("structure", "trans"), list(itertools.product(STRUCTURES, "nc")))
def test_rank_update_changes_what_is_stored(cluster, structure, trans):
    job = Operands((structure, trans))
    a = OPS[trans](job.new("A", (10, 40) if trans == "n" else (40, 10), "complex128"))
    c = job.add("C", job.values((10, 10), "complex128"), structure)
    result = job.run(cluster, f"rank_update(A, C, alpha=-2, beta=3, trans={trans})", ["C"])
    stored = {"lower": np.tril, "upper": np.triu}.get(structure, np.array)
    np.testing.assert_allclose(result["C"], stored(3 * c - 2 * a @ a.conj().T), atol=1e-11)


@pytest.mark.parametrize("dtype", FLOATING)
@pytest.mark.parametrize(("side", "uplo"), list(itertools.product(["left", "right"], ["lower", "upper"])))
def test_trsm_solves_every_case(cluster, dtype, side, uplo):
    job = Operands(dtype)
    a = job.values((149, 149), dtype) / 149 + 2 * np.eye(149, dtype=dtype)
    b = job.values((149, 29) if side == "left" else (29, 149), dtype)
    for trans, diag in zip("ntc", ["nonunit", "unit", "nonunit"], strict=True):
        step = f"trsm(A[0,0], B[0,0], {side}, {uplo}, {trans}, {diag}, alpha=2)"
        x = cluster.run(step, outputs=["B"], A=a, B=b)["B"]
        t = OPS[trans](np.tril(a) if uplo == "lower" else np.triu(a))
        if diag == "unit":
            np.fill_diagonal(t, 1)
        assert scaled_residual(*((t, x, 2 * b) if side == "left" else (t.T, x.T, 2 * b.T))) < 1


@pytest.mark.parametrize("structure", ["lower", "symmetric"])
def test_trsm_and_trmm_do_not_read_the_unstored_half_of_a_diagonal_tile(cluster, structure):
    job = Operands(structure)
    a, given = np.tril(job.values((4, 4), "float64")) + 9 * np.eye(4), job.values((4, 4), "float64")
    b = job.add("B", given, structure)
    steps = ["trsm(A[0,0], B[0,0])", "trmm(A[0,0], C[0,0])"]
    layouts = {name: dict(structure=structure) for name in "BC"}
    result = cluster.run(steps, ["B", "C"], layouts=layouts, A=a, B=given, C=given)
    np.testing.assert_allclose(np.tril(result["B"]), np.tril(np.linalg.solve(a, b)), atol=1e-12)
    np.testing.assert_allclose(np.tril(result["C"]), np.tril(a @ b), atol=1e-12)


def test_tile_kernels_follow_blas(cluster):
    job = Operands(0)
    a, b, c = (job.values((4, 4), "complex128") for _ in range(3))
    steps = [
        "gemm(A[0,0], B[0,0], C[0,0], alpha=2j, beta=-1, trans_b=c)",
        "axpy(A[0,0], C[0,0], alpha=3)",
        "scal(C[0,0], alpha=0.5)",
        "copy(C[0,0], B[0,0])",
        "trmm(A[0,0], B[0,0])",
        "syrk(A[0,0], C[0,0], beta=0)",
    ]
    result = cluster.run(steps, outputs=["B", "C"], A=a, B=b, C=c)
    np.testing.assert_allclose(result["B"], np.tril(a) @ (2j * a @ b.conj().T - c + 3 * a) / 2)
    np.testing.assert_allclose(np.tril(result["C"]), np.tril(a @ a.conj().T))


@pytest.mark.parametrize("kernels", ["Haswell", "SkylakeX", "Sandybridge"])
def test_gemm_is_exact_across_the_edges_of_its_blocks(new_cluster, kernels):
    """We cut a tile into blocks ourselves for the first two of these kernels, and not for the last."""
    if kernels == "SkylakeX" and "avx512vl" not in Path("/proc/cpuinfo").read_text():
        pytest.skip("this CPU has no AVX-512")
    cluster = new_cluster("--agents", 1, env={"OPENBLAS_CORETYPE": kernels})
    assert cluster.cli.json("status")["agents"][0]["blas"] == kernels
    random = np.random.default_rng(0)
    for m, n, k, beta in [
        (1, 2, 1, 1),
        (13, 241, 257, 0),
        (1541, 25, 9, -3),
        (7, 487, 520, 1),
        (415, 35, 31, 2),
    ]:
        a, b, c = (random.integers(-9, 9, shape).astype(float) for shape in [(m, k), (k, n), (m, n)])
        for trans_a, trans_b in ["nn", "nt", "tn", "tt"]:
            step = f"gemm(A[0,0], B[0,0], C[0,0], alpha=2, beta={beta}, trans_a={trans_a}, trans_b={trans_b})"
            given = dict(A=OPS[trans_a](a), B=OPS[trans_b](b), C=c if beta else c * np.nan)
            result = cluster.run(step, ["C"], tile=2048, **given)
            np.testing.assert_array_equal(result["C"], 2 * a @ b + beta * c)


@pytest.mark.parametrize(
    ("step", "words"),
    [
        ("gemm(A[0,0], A[0,0], B[0,0])", "op(A) is 3 x 4"),
        ("potrf(A[0,0])", "square"),
        ("axpy(A[0,0], B[0,0])", "one shape"),
        ("scal(A[0,0], alpha=1j)", "cannot be complex"),
        ("L = cholesky(A)", "square"),
        ("C = matmul(A, B)", "A (3 x 4) and B (3 x 3)"),
        ("X = solve_triangular(B, transpose(A))", "3 rows"),
    ],
)
def test_shapes_that_do_not_fit_are_refused(cluster, step, words):
    error = cluster.fail(step, A=np.ones((3, 4)), B=np.eye(3))
    assert error.reason == Error.INVALID_INPUT
    assert words in error.message


def test_empty_cholesky_counts_every_task(any_cluster):
    steps = ["before = empty_cholesky_errors(A)", "empty_cholesky(A)", "after = empty_cholesky_errors(A)"]
    result = any_cluster.run(steps, A=dict(rows=12, cols=12, tile=1, structure="lower", fill="zeros"))
    assert (result["before"], result["after"]) == (78, 0)
