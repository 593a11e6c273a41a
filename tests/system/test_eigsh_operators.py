"""eigsh and svds with sparse matrices, a mass matrix and a shift, and their way out of a stall."""

import numpy as np
import pytest
import scipy.io
import scipy.linalg
import scipy.sparse as sp

import tileyard as ty
from solver_problems import TYPES, adjoint, normal, positive_definite, with_eigenvalues
from sparse_problems import laplacian, positive, scattered
from spectral_problems import hermitian
from tileyard.v1.error_pb2 import Error

GRID = laplacian(13, 11)
N = GRID.shape[0]
MASS = sp.csr_array(sp.eye_array(N) + laplacian(N) / 5)
ORDERS = {"largest": lambda w: -w, "smallest": lambda w: w, "magnitude": lambda w: -abs(w)}


def as_dense(a):
    return a.toarray() if sp.issparse(a) else a


def arguments(tile=50, **matrices):
    """The steps that build the sparse ones of these, and the other arguments of `run`."""
    steps, arrays = [], {"tile": tile}
    for name, a in matrices.items():
        if not sp.issparse(a):
            arrays[name] = a
            continue
        coo = sp.coo_array(a)
        arrays |= {f"{name}_v": coo.data, f"{name}_i": coo.row, f"{name}_j": coo.col}
        steps.append(
            f"{name} = sparse({name}_v, {name}_i, {name}_j, {a.shape[0]}, {a.shape[1]}, tile={tile})"
        )
    return steps, arrays


def eigenpairs(cluster, a, k, mass=None, sigma=None, which="largest", more=""):
    steps, arrays = arguments(A=a) if mass is None else arguments(A=a, B=mass)
    more += "" if mass is None else ", M=B"
    more += "" if sigma is None else f", sigma={sigma}"
    steps.append(f"E = eigsh(A, {k}, which={which}{more})")
    result = cluster.run(steps, ["E.values", "E.vectors", "E.residuals"], **arrays)
    values, vectors = result["E.values"], result["E.vectors"]
    assert (values.dtype, vectors.dtype) == (a.real.dtype, a.dtype)

    n = a.shape[0]
    bound = 10 * max(n, 10) * np.finfo(a.dtype).eps
    a, m = as_dense(a).astype(complex), np.eye(n) if mass is None else as_dense(mass).astype(complex)
    spectrum = scipy.linalg.eigvalsh(a, m)
    size = max(abs(spectrum).max(), np.linalg.norm(a, 2))
    expected = sorted(spectrum, key=ORDERS[which] if sigma is None else lambda w: abs(w - sigma))[:k]
    np.testing.assert_allclose(values, expected, rtol=0, atol=bound * size)
    np.testing.assert_allclose(adjoint(vectors) @ m @ vectors, np.eye(k), rtol=0, atol=bound)
    residuals = np.linalg.norm(a @ vectors - m @ vectors * values, axis=0)
    assert residuals.max() <= bound * size
    np.testing.assert_allclose(result["E.residuals"], residuals, rtol=0, atol=bound * size / 10)
    return result


@pytest.mark.parametrize("which", ORDERS)
@pytest.mark.parametrize("mass", [None, MASS], ids=["standard", "generalized"])
def test_each_end_of_a_sparse_spectrum(cluster, mass, which):
    eigenpairs(cluster, sp.csr_array(GRID - 4.2 * sp.eye_array(N)), 3, mass, which=which)


@pytest.mark.parametrize("dtype", TYPES)
def test_the_lowest_modes_of_a_sparse_structure_are_one_call(cluster, dtype):
    stiffness = positive(scattered(N, N, 0.02, dtype))
    eigenpairs(cluster, stiffness, 4, MASS.astype(dtype), sigma=0)
    assert eigenpairs(cluster, GRID.astype(dtype), 4, sigma=0)["method"] == "iteration"


def test_the_repeated_modes_of_a_cube_are_all_found(cluster):
    assert eigenpairs(cluster, laplacian(7, 7, 7), 10, sigma=0)["iterations"] < 10


def test_with_a_shift_some_unknowns_may_have_no_mass(yard):
    mass = sp.diags_array(np.arange(N) % 3 * 1.0)
    inverses = scipy.linalg.eigvalsh(mass.toarray(), GRID.toarray())[::-1]
    w, v = ty.linalg.eigsh(GRID, 4, mass, sigma=0)
    np.testing.assert_allclose(w, 1 / inverses[:4], rtol=1e-12)
    np.testing.assert_allclose(GRID @ v.to_numpy(), mass @ v.to_numpy() * w, atol=1e-11)


def test_a_free_structure_takes_a_negative_shift(cluster):
    free = sp.csr_array(GRID - sp.diags_array(GRID.sum(axis=1)))
    assert abs(eigenpairs(cluster, free, 4, MASS, sigma=-0.01)["E.values"][0]) < 1e-13


@pytest.mark.parametrize(("n", "k"), [(1, 1), (2, 1), (9, 9), (40, 17)])
def test_a_sparse_matrix_may_be_too_small_for_a_basis(cluster, n, k):
    eigenpairs(cluster, laplacian(n), k)
    eigenpairs(cluster, laplacian(n), k, sp.csr_array(MASS[:n, :n]), sigma=0)


def test_one_matrix_may_be_sparse_and_the_other_dense(cluster):
    eigenpairs(cluster, GRID.toarray(), 3, MASS, sigma=0)
    eigenpairs(cluster, GRID, 3, MASS.toarray(), sigma=0)


@pytest.mark.parametrize("dtype", [np.float64, np.complex64])
@pytest.mark.parametrize("n", [20, N])
def test_a_dense_mass_matrix_and_a_shift_inside_the_spectrum(cluster, n, dtype):
    a, mass = hermitian(n, dtype), positive_definite(n, dtype)
    eigenpairs(cluster, a, 3, mass, which="smallest")
    eigenpairs(cluster, a, 4, mass, sigma=0.1)
    eigenpairs(cluster, a, 4, sigma=-3, which="smallest")


def test_a_dense_shift_may_be_an_eigenvalue_or_far_outside(cluster):
    a = np.diag(np.arange(float(N)) ** 1.1)
    for sigma in 0, 1, 1e6:
        eigenpairs(cluster, a, 2, sigma=sigma)


def test_sparse_problems_give_the_same_bits_on_any_number_of_agents(shared_cluster):
    found = [eigenpairs(shared_cluster(agents), GRID, 4, MASS, sigma=0) for agents in (1, 2, 3, 5)]
    assert all(np.array_equal(each["E.vectors"], found[0]["E.vectors"]) for each in found)


def test_many_pairs_of_a_dense_matrix_take_the_direct_method(cluster):
    assert eigenpairs(cluster, hermitian(N), 40)["method"] == "direct"


def test_a_dense_matrix_arrives_where_the_iteration_would_not(cluster):
    crowded = with_eigenvalues(np.r_[1 + 1e-7 * np.arange(100), np.linspace(2, 1e3, 200)])
    assert eigenpairs(cluster, crowded, 2, which="smallest")["method"] == "direct"
    assert eigenpairs(cluster, laplacian(300).toarray(), 1, more=", max_iterations=1")["method"] == "direct"


def test_a_large_sparse_matrix_has_no_direct_method_to_fall_back_on(cluster):
    steps, arrays = arguments(A=laplacian(3000), tile=1000)
    for routine in "eigsh", "svds":
        error = cluster.fail([*steps, f"E = {routine}(A, 2, max_iterations=1)"], **arrays)
        assert error.reason == Error.NOT_CONVERGED and "residual" in error.message


@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
@pytest.mark.parametrize("shape", [(200, N), (N, 200), (30, 9)])
def test_the_largest_triplets_of_a_sparse_matrix(cluster, shape, dtype):
    a = scattered(*shape, 0.1, dtype)
    steps, arrays = arguments(A=a)
    result = cluster.run([*steps, "E = svds(A, 3)"], ["E.values", "E.left", "E.right"], **arrays)
    expected = np.linalg.svdvals(a.toarray())[:3]
    close = dict(rtol=0, atol=1000 * np.finfo(dtype).eps * expected[0])
    np.testing.assert_allclose(result["E.values"], expected, **close)
    np.testing.assert_allclose(a @ result["E.right"], result["E.left"] * expected, **close)
    np.testing.assert_allclose(adjoint(a) @ result["E.left"], result["E.right"] * expected, **close)


@pytest.mark.parametrize(
    ("options", "a", "mass", "reason", "words"),
    [
        ("sigma=1", GRID, MASS, Error.NOT_POSITIVE_DEFINITE, "sigma"),
        ("M=B", GRID, -MASS, Error.NOT_POSITIVE_DEFINITE, "positive definite"),
        ("M=B", GRID.toarray(), -MASS.toarray(), Error.NOT_POSITIVE_DEFINITE, "positive definite"),
        ("M=B", GRID, laplacian(7), Error.INVALID_INPUT, "7"),
        ("M=B, sigma=0", GRID, sp.tril(MASS), Error.INVALID_INPUT, "not symmetric"),
        ("tol=0", sp.tril(GRID), MASS, Error.INVALID_INPUT, "not symmetric"),
        ("tol=0", GRID * np.nan, MASS, Error.INVALID_INPUT, "NaN"),
        ("tol=0", GRID[:, :100], MASS, Error.INVALID_INPUT, "square"),
        ("sigma=inf", normal((1, 1)), MASS, Error.INVALID_INPUT, "sigma"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_refused(cluster, options, a, mass, reason, words):
    steps, arrays = arguments(A=a, B=mass)
    error = cluster.fail([*steps, f"E = eigsh(A, 1, {options})"], **arrays)
    assert error.reason == reason and words in error.message, error


def test_the_command_takes_sparse_files_a_mass_matrix_and_a_shift(cluster, tmp_path):
    for name, a in ("modes-k", GRID), ("modes-m", MASS):
        scipy.io.mmwrite(tmp_path / "a.mtx", a)
        cluster.cli("put", "a.mtx", name, "--sparse")
    found = cluster.cli.json("eigsh", "@modes-k", "-k", 3, "--M", "@modes-m", "--sigma", 0)
    assert found["values"] == pytest.approx(scipy.linalg.eigvalsh(GRID.toarray(), MASS.toarray())[:3])


def test_python_takes_scipys_sparse_matrices_and_the_clusters(yard):
    expected = scipy.linalg.eigvalsh(GRID.toarray(), MASS.toarray())[:4]
    for a, mass in (sp.csc_matrix(GRID), MASS.todia()), (yard.sparse(GRID), MASS), (GRID, yard.sparse(MASS)):
        w, v = ty.linalg.eigsh(a, 4, M=mass, sigma=0)
        np.testing.assert_allclose(w, expected, rtol=1e-12)
        np.testing.assert_allclose(GRID @ v.to_numpy(), MASS @ v.to_numpy() * w, atol=1e-12)
    lowest = ty.linalg.eigsh(GRID.astype(int), 2, which="SM", return_eigenvectors=False)
    np.testing.assert_allclose(lowest, np.linalg.eigvalsh(GRID.toarray())[:2], rtol=1e-12)
    with pytest.raises(ty.NotPositiveDefiniteError):
        ty.linalg.eigsh(GRID, 2, sigma=3)
    wide = scattered(N, 200, 0.1)
    for a in wide, yard.sparse(wide):
        u, s, vh = ty.linalg.svds(a, 3, v0=np.ones(N))
        np.testing.assert_allclose(s, np.linalg.svdvals(wide.toarray())[2::-1], rtol=1e-12)
        np.testing.assert_allclose(wide @ vh.H.to_numpy(), u.to_numpy() * s, atol=1e-11)
