"""eigsh and svds. Below 128 rows they are dense for k = 6, and from there on they iterate."""

import numpy as np
import pytest

from solver_problems import (
    SOUND,
    TYPES,
    adjoint,
    normal,
    orthogonality,
    with_eigenvalues,
    with_singular_values,
)
from tileyard.v1.error_pb2 import Error

N = 141


def check_vectors(result, a, expected, left, right):
    bound = 3 * max(10, *a.shape) * np.finfo(a.dtype).eps
    size = np.linalg.norm(a, 2) or 1
    a, values = a / size, result["E.values"] / size
    assert (values.dtype, left.dtype) == (a.real.dtype, a.dtype)
    np.testing.assert_allclose(values, np.divide(expected, size), atol=bound, rtol=0)
    assert max(orthogonality(left), orthogonality(right)) < SOUND
    assert np.linalg.norm(a @ right - left * values, axis=0).max() <= bound
    residuals = np.linalg.norm(adjoint(a) @ left - right * values, axis=0)
    np.testing.assert_allclose(result["E.residuals"] / size, residuals, atol=bound / 10)


def eigenpairs(cluster, a, k=6, which="largest", tile=100, **layout):
    outputs = ["E.values", "E.vectors", "E.residuals"]
    result = cluster.run(
        f"E = eigsh(A, k={k}, which={which})", outputs, tile=tile, layouts={"A": layout}, A=a
    )
    key = {"largest": lambda x: -x, "smallest": lambda x: x, "magnitude": lambda x: -abs(x)}[which]
    check_vectors(result, a, sorted(np.linalg.eigvalsh(a), key=key)[:k], *[result["E.vectors"]] * 2)
    return result


def triplets(cluster, a, k=6, tile=100):
    result = cluster.run(
        f"E = svds(A, k={k})", ["E.values", "E.left", "E.right", "E.residuals"], tile=tile, A=a
    )
    check_vectors(result, a, np.linalg.svdvals(a)[:k], result["E.left"], result["E.right"])
    return result


def test_the_same_bits_on_any_cluster(any_cluster, shared_cluster):
    a = with_eigenvalues(0.8 ** np.arange(150))
    for find, field in [(eigenpairs, "E.vectors"), (triplets, "E.left")]:
        assert np.array_equal(
            find(any_cluster, a, tile=40)[field], find(shared_cluster(1), a, tile=40)[field]
        )


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("n", [31, N])
def test_each_end_of_an_indefinite_spectrum(cluster, n, dtype):
    a = normal((n, n), dtype)
    for which in ["largest", "smallest", "magnitude"] if dtype == np.float64 else ["magnitude"]:
        eigenpairs(cluster, a + adjoint(a), which=which)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("shape", [(250, 21), (21, 250), (N, 130), (130, N)])
def test_tall_and_wide_triplets(cluster, shape, dtype):
    triplets(cluster, normal(shape, dtype))


@pytest.mark.parametrize(("n", "k", "tile"), [(1, 1, 4), (9, 9, 4), (40, 17, 8), (70, 1, 5), (200, 20, 16)])
def test_any_k_and_tile(cluster, n, k, tile):
    a = with_eigenvalues(0.9 ** np.arange(n))
    eigenpairs(cluster, a, k, tile=tile, structure="symmetric")
    triplets(cluster, a, k, tile)


def hard_matrices():
    return {
        "zero": np.zeros((N, N)),
        "identity": np.eye(N),
        "diagonal": np.diag(np.arange(N, dtype=float)),
        "rank one": np.ones((N, N)),
        "repeated": with_eigenvalues(np.r_[[2.0] * 40, np.linspace(0, 1, N - 40)]),
        "tight cluster": with_eigenvalues(np.r_[2 + 1e-9 * np.arange(10), np.linspace(0, 1.9, N - 10)]),
        "huge": 1e200 * with_eigenvalues(np.linspace(0, 1, N)),
        "tiny": 1e-200 * with_eigenvalues(np.linspace(0, 1, N)),
    }


@pytest.mark.parametrize("name", hard_matrices())
def test_hard_spectra(cluster, name):
    eigenpairs(cluster, hard_matrices()[name])
    triplets(cluster, hard_matrices()[name])


def test_the_crowded_end_of_a_laplacian_takes_few_iterations(cluster):
    a = 2 * np.eye(400) - np.eye(400, k=1) - np.eye(400, k=-1)
    assert eigenpairs(cluster, a, tile=200)["iterations"] < 70


def test_small_singular_values_are_not_lost_to_squaring(cluster):
    values = np.r_[1, 1e-10 * 0.5 ** np.arange(199)]
    np.testing.assert_allclose(
        triplets(cluster, with_singular_values(values, 211))["E.values"], values[:6], rtol=1e-3
    )


@pytest.mark.parametrize("routine", ["eigsh", "svds"])
def test_tolerance_and_limit(cluster, routine):
    arrays = dict(A=with_eigenvalues(np.linspace(0, 1, N)), tile=100)
    loose = cluster.run(f"E = {routine}(A, tol=1e-3)", ["E.residuals"], **arrays)
    assert 1e-12 < loose["E.residuals"].max() <= 1e-3
    error = cluster.fail(f"E = {routine}(A, max_iterations=1)", **arrays)
    assert error.reason == Error.NOT_CONVERGED
    assert "residual" in error.message


@pytest.mark.parametrize(
    ("call", "words"),
    [("eigsh(A, k=2)", "not symmetric"), ("eigsh(A, k=0)", "at least 1"), ("svds(A, k=6)", "at most 5")],
)
def test_bad_requests_are_refused(cluster, call, words):
    error = cluster.fail(f"E = {call}", A=normal((5, 5)))
    assert error.reason == Error.INVALID_INPUT
    assert words in error.message
