"""Every solver gives NumPy's result for the full matrix, in any structure, type and transpose."""

import itertools

import numpy as np
import pytest

from solver_problems import TYPES, adjoint, norm1, normal, positive_definite
from tileyard.v1.error_pb2 import Error

N = 11
STRUCTURES = ["full", "lower", "upper", "symmetric"]
OPS = {"n": lambda a: a, "t": lambda a: a.T, "c": adjoint}
DISTRIBUTIONS = ["block_cyclic", "row_cyclic", "column_cyclic", "blocks", "single", "replicated"]


def as_stored(a, structure):
    """The full matrix that an array of this structure stands for."""
    if structure == "symmetric":
        return (a + adjoint(a)) / 2
    return {"full": a, "lower": np.tril(a), "upper": np.triu(a)}[structure]


def general_results(a, b, structure):
    """For each expression, its value."""
    sign, logarithm = np.linalg.slogdet(a)
    results = {
        "inverse(A)": np.linalg.inv(a),
        "inverse(lu(A))": np.linalg.inv(a),
        "logdet(A).sign": sign,
        "logdet(A).logdet": logarithm,
        "matmul(form_q(qr(A)), qr(A).R)": a,
        "apply_q(qr(A), apply_q(qr(A), B, trans=c))": b,
        "lstsq(A, B)": np.linalg.solve(a, b),
        "solve(qr(A), B)": np.linalg.solve(a, b),
    }
    triangles = {"lower": np.tril(a), "upper": np.triu(a)}
    triangles["stored"] = triangles["upper" if structure == "upper" else "lower"]
    uplos = ["stored", structure] if structure in ("lower", "upper") else triangles
    for trans, op in OPS.items():
        for call in (
            "solve(A, B",
            "solve(A, B, refine=true",
            "solve(lu(A), B",
            "solve(lu(A).LU, B, pivots=lu(A).pivots",
        ):
            results[f"{call}, trans={trans})"] = np.linalg.solve(op(a), b)
        for uplo, diag in itertools.product(uplos, ["nonunit", "unit"]):
            t = triangles[uplo].copy()
            if diag == "unit":
                np.fill_diagonal(t, 1)
            results[f"solve_triangular(A, B, {uplo}, {trans}, {diag})"] = np.linalg.solve(op(t), b)
    return results


def positive_results(p, b):
    """These take an array that stores one triangle for the Hermitian matrix."""
    results = {
        "cholesky(P)": np.linalg.cholesky(p),
        "cho_factor(P).L": np.linalg.cholesky(p),
        "cho_factor(copy(P), overwrite=true).L": np.linalg.cholesky(p),
        "inverse(P, assume=pos)": np.linalg.inv(p),
        "logdet(P, assume=pos).logdet": np.linalg.slogdet(p).logabsdet,
    }
    for trans, op in OPS.items():
        for call in (
            "solve(P, B, assume=pos",
            "solve(P, B, assume=pos, refine=true",
            "solve(cho_factor(P), B",
        ):
            results[f"{call}, trans={trans})"] = np.linalg.solve(op(p), b)
    return results


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("structure", STRUCTURES)
def test_structure_changes_no_result(cluster, structure, dtype):
    row, column = STRUCTURES.index(structure), TYPES.index(dtype)
    rng = np.random.default_rng([row, column])
    # Each structure and each type of A meets each structure and each type of B.
    b_structure, b_type = STRUCTURES[(row + column) % 4], TYPES[row ^ [0, 2, 3, 1][column]]
    a = as_stored(normal((N, N), dtype) / 4 + 3 * np.eye(N, dtype=dtype), structure)
    b = as_stored(normal((N, N), b_type, 1), b_structure)
    p = positive_definite(N, dtype)
    expected = general_results(a, b, structure) | positive_results(p, b)
    layouts = {
        name: dict(structure=kind, tile=rng.choice([4, 7, 16]), distribution=rng.choice(DISTRIBUTIONS))
        for name, kind in dict(A=structure, P=structure, B=b_structure).items()
    }
    steps = [f"x{k} = {call}" for k, call in enumerate(expected)] + [
        "ka = cond(A)",
        "kp = cond(P, assume=pos)",
    ]
    outputs = [f"x{k}" for k, value in enumerate(expected.values()) if np.ndim(value)]
    result = cluster.run(steps, outputs, layouts=layouts, A=a, B=b, P=as_stored(p, structure))
    for k, (call, value) in enumerate(expected.items()):
        tolerance = 300 * np.finfo(dtype).eps * max(np.abs(value).max(), 1)
        np.testing.assert_allclose(result[f"x{k}"], value, rtol=0, atol=tolerance, err_msg=call)
    for name, matrix in dict(ka=a, kp=p).items():
        assert 1 / 3 < result[name] / (norm1(matrix) * norm1(np.linalg.inv(matrix))) < 1.01


@pytest.mark.parametrize(("structure", "uplo"), [("lower", "upper"), ("upper", "lower")])
def test_the_triangle_that_is_not_stored_is_refused(cluster, structure, uplo):
    arrays = dict(A=as_stored(np.ones((3, 3)), structure), B=np.ones(3))
    error = cluster.fail(
        f"X = solve_triangular(A, B, {uplo})", layouts={"A": dict(structure=structure)}, **arrays
    )
    assert error.reason == Error.INVALID_INPUT
    assert "other triangle" in error.message
