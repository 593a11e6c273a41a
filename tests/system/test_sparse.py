"""Sparse matrices and their products, over gRPC, against scipy.sparse."""

import itertools

import numpy as np
import pytest
import scipy.sparse as sp

from sparse_problems import BUILD, assert_close, dense, entries_of, scattered
from tileyard.v1.error_pb2 import Error

FIELDS = ["S.indptr", "S.indices", "S.data"]


def assert_holds(result, expected):
    expected = sp.csr_array(expected)
    expected.sum_duplicates()
    for field in FIELDS:
        np.testing.assert_array_equal(result[field], getattr(expected, field[2:]))


def test_entries_in_any_order_become_scipys_rows_and_duplicates_add_up(any_cluster):
    rng = np.random.default_rng(0)
    rows, cols = 2 * rng.integers(0, 40, 5000), rng.integers(0, 70, 5000)  # odd rows stay empty
    a = sp.coo_array((rng.integers(-3, 4, 5000), (rows, cols)), shape=(90, 70))
    result = any_cluster.run(BUILD, FIELDS, tile=777, **entries_of(a))
    assert_holds(result, a)
    assert result["S.data"].dtype == np.float64


def test_a_very_long_row_is_sorted_and_adds_its_duplicates_in_their_order(cluster):
    rng = np.random.default_rng(0)
    cols, values = rng.integers(0, 30_000, 140_000, np.int32), rng.standard_normal(140_000, np.float32)
    sums = np.zeros(30_000, np.float32)
    np.add.at(sums, cols, values)
    result = cluster.run("S = sparse(V, 0 * J, J, 1, 30000)", FIELDS, V=values, J=cols)
    np.testing.assert_array_equal(result["S.indices"], np.unique(cols))
    np.testing.assert_array_equal(result["S.data"], sums[np.unique(cols)])


@pytest.mark.parametrize(
    "symmetry, mirror", [("symmetric", np.positive), ("skew", np.negative), ("hermitian", np.conj)]
)
def test_a_symmetry_supplies_the_other_triangle(cluster, symmetry, mirror):
    lower = sp.tril(scattered(30, 30, 0.3, "complex128"))
    above = sp.tril(lower, -1).T
    above.data = mirror(above.data)
    result = cluster.run(f"S = sparse(V, I, J, m, n, symmetry={symmetry})", FIELDS, **entries_of(lower))
    assert_holds(result, lower + above)


@pytest.mark.parametrize(
    "call, words",
    [
        ("sparse(V, I, J, 2, 3)", "element 2 of I is 2, which is no row"),
        ("sparse(V, I, J - 1, 3, 3)", "is -1, which is no column"),
        ("sparse(V, I / 4, J, 3, 3)", "is 0.5, which is no row"),
        ("sparse(V, I, slice(J, 0, 1), 3, 3)", "three vectors of one length"),
        ("sparse(V, I, J, 3, 4, symmetry=skew)", "is square"),
        ("sparse(V, I, J, -1, 3)", "rows and columns"),
        ("matmul(sparse(V, I, J, 3, 3), V)", "do not match"),
        ("matmul(sparse(V, I, J, 3, 3), sparse(V, I, J, 3, 3))", "not by another sparse one"),
        ("lu(sparse(V, I, J, 3, 3))", "such as a sparse matrix"),
        ("inverse(sparse(V, I, J, 3, 3))", "needs a dense matrix"),
        ("solve(sparse(V, I, J, 3, 3), V)", "assume pos"),
        ("cho_factor(sparse(V, I, J, 3, 4))", "needs a square matrix"),
    ],
)
def test_bad_input_is_explained(cluster, call, words):
    error = cluster.fail(f"R = {call}", V=np.ones(2), I=np.array([0, 2]), J=np.array([0, 1]))
    assert error.reason == Error.INVALID_INPUT and words in error.message


def test_products_match_scipy_with_the_same_bits_in_any_tiles(any_cluster):
    a, b = scattered(300, 200, 0.1), dense((200, 37))
    results = [
        any_cluster.run([BUILD, "C = matmul(S, B)"], ["C"], layouts={"B": layout}, B=b, **entries_of(a))["C"]
        for layout in ({"tile": 64}, {"tile": 7}, {"tile": 50, "tile_width": 2, "distribution": "replicated"})
    ]
    assert_close(results[0], a @ b)
    assert all(np.array_equal(result, results[0]) for result in results)


def test_products_take_every_transposition_on_either_side(cluster):
    a, b = scattered(40, 40, 0.2, "complex128"), dense((40, 40), "complex128")
    ops = {"n": lambda x: x, "t": lambda x: x.T, "c": lambda x: x.conj().T}
    for s, t in itertools.product(ops, ops):
        steps = [BUILD, f"C = matmul(S, B, {s}, {t})", f"D = matmul(B, S, {s}, {t})"]
        result = cluster.run(steps, ["C", "D"], tile=16, B=b, **entries_of(a))
        assert_close(result["C"], ops[s](a) @ ops[t](b))
        assert_close(result["D"], ops[s](b) @ ops[t](a))


@pytest.mark.parametrize(
    "types", list(itertools.product(["float32", "complex64", "float64"], ["float32", "int32"]))
)
def test_products_promote_as_numpy_does(cluster, types):
    a, b = scattered(50, 60, 0.2, types[0]), (9 * dense((60, 40))).astype(types[1])
    steps = [BUILD, "C = matmul(S, B)", "y = matmul(S, x)", "z = matmul(y, S)"]
    result = cluster.run(steps, ["C", "y", "z"], B=b, x=b[:, 0].copy(), **entries_of(a))
    assert_close(result["C"], a @ b)
    assert_close(result["y"], a @ b[:, 0])
    assert_close(result["z"], (a @ b[:, 0]) @ a)


@pytest.mark.parametrize("m, k, n", [(0, 0, 0), (0, 3, 2), (3, 0, 2), (3, 2, 0), (4, 5, 6)])
def test_a_matrix_without_entries_gives_zeros(shared_cluster, m, k, n):
    a, b = sp.csr_array((m, k)), dense((k, n))
    assert_close(shared_cluster(3).run([BUILD, "C = matmul(S, B)"], ["C"], B=b, **entries_of(a))["C"], a @ b)


def test_a_matrix_far_too_large_to_be_dense_is_multiplied(cluster):
    n = 10**6
    a = sp.coo_array(([2.0, 3.0, 4.0], ([0, n - 1, n - 1], [n - 1, 0, 5])), shape=(n, n))
    result = cluster.run([BUILD, "s = sum(matmul(S, x))"], x={"rows": n, "fill": "ones"}, **entries_of(a))
    assert result["s"] == 9


def test_a_matrix_whose_indices_were_overwritten_is_refused(cluster):
    cluster.run(BUILD, {"S": {"keep": "spoilt"}}, **entries_of(scattered(20, 20, 0.3)))
    cluster.run("laset(K[0], alpha=99, beta=99)", K={"use": "spoilt.indices"})
    error = cluster.fail("y = matmul(S, x)", S={"use": "spoilt", "consume": True}, x=np.ones(20))
    assert "do not describe a sparse matrix" in error.message
