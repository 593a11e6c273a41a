"""eigsh and svds of small matrices. A dense one takes the direct method, and a sparse one iterates from 128
rows on for k = 6. So most tests give their matrix in both forms.
"""

import numpy as np
import pytest
import scipy.io
import scipy.sparse

import tileyard as ty
from solver_problems import (
    SOUND,
    TYPES,
    adjoint,
    normal,
    orthogonality,
    wide_type,
    with_eigenvalues,
    with_singular_values,
)
from sparse_problems import BUILD, entries_of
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


@pytest.fixture(params=[False, True], ids=["dense", "sparse"])
def sparse(request):
    return request.param


def job(call, a, sparse, tile=100, **layout):
    """The arguments of `run` and `fail` for E = call, whose matrix is S."""
    if sparse:
        return {"steps": [BUILD, f"E = {call}"], **entries_of(a, tile)}
    return {"steps": f"E = {call}", "tile": tile, "layouts": {"S": layout}, "S": a}


def eigenpairs(cluster, a, k=6, which="largest", tile=100, sparse=False, **layout):
    outputs = ["E.values", "E.vectors", "E.residuals"]
    result = cluster.run(outputs=outputs, **job(f"eigsh(S, k={k}, which={which})", a, sparse, tile, **layout))
    key = {"largest": lambda x: -x, "smallest": lambda x: x, "magnitude": lambda x: -abs(x)}[which]
    check_vectors(result, a, sorted(np.linalg.eigvalsh(a), key=key)[:k], *[result["E.vectors"]] * 2)
    return result


def triplets(cluster, a, k=6, tile=100, sparse=False):
    outputs = ["E.values", "E.left", "E.right", "E.residuals"]
    result = cluster.run(outputs=outputs, **job(f"svds(S, k={k})", a, sparse, tile))
    check_vectors(result, a, np.linalg.svdvals(a)[:k], result["E.left"], result["E.right"])
    return result


def test_a_few_values_of_a_large_dense_matrix_come_from_the_iteration(shared_cluster):
    factors = normal((1200, 40)) * 0.7 ** np.arange(40)
    expected = np.linalg.svdvals(factors)[:2] ** 2
    for step, field in ("eigsh(A, 2)", "E.vectors"), ("svds(A, 2)", "E.left"):
        steps = ["A = matmul(G, G, trans_b=t)", f"E = {step}"]
        ours, alone = (shared_cluster(n).run(steps, ["E.values", field], tile=250, G=factors) for n in (3, 1))
        assert ours["method"] == "iteration" and np.array_equal(ours[field], alone[field])
        np.testing.assert_allclose(ours["E.values"], expected, rtol=1e-13)
        np.testing.assert_allclose(factors @ (factors.T @ ours[field]) / expected, ours[field], atol=1e-13)


def test_the_same_bits_on_any_cluster(any_cluster, shared_cluster):
    a = with_eigenvalues(0.8 ** np.arange(150))
    for find, field in [(eigenpairs, "E.vectors"), (triplets, "E.left")]:
        ours, alone = (find(each, a, tile=40, sparse=True) for each in (any_cluster, shared_cluster(1)))
        assert np.array_equal(ours[field], alone[field])


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(("n", "sparse"), [(31, False), (N, True)])
def test_each_end_of_an_indefinite_spectrum(cluster, n, sparse, dtype):
    a = normal((n, n), dtype)
    for which in ["largest", "smallest", "magnitude"] if dtype == np.float64 else ["magnitude"]:
        eigenpairs(cluster, a + adjoint(a), which=which, sparse=sparse)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("shape", [(250, 21), (21, 250), (N, 130), (130, N)])
def test_tall_and_wide_triplets(cluster, shape, dtype):
    triplets(cluster, normal(shape, dtype), sparse=N in shape)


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
def test_hard_spectra(cluster, name, sparse):
    eigenpairs(cluster, hard_matrices()[name], sparse=sparse)
    triplets(cluster, hard_matrices()[name], sparse=sparse)


def own_residuals(a, values, vectors):
    """In units of the rounding level of each product."""
    eps = np.finfo(a.dtype).eps
    a, vectors = a.astype(wide_type(a.dtype)), vectors.astype(wide_type(a.dtype))
    level = eps * (np.linalg.norm(abs(a) @ abs(vectors), axis=0) + eps * np.linalg.norm(a, 2))
    return np.linalg.norm(a @ vectors - vectors * values, axis=0) / level


def rod(n, support):
    k = 2 * np.eye(n) - np.eye(n, k=1) - np.eye(n, k=-1)
    k[0, 0] = k[-1, -1] = support
    return k


@pytest.mark.parametrize("sign", [1, -1])
def test_by_magnitude_an_isolated_value_does_not_hide_a_crowded_end(cluster, sign, sparse):
    values = sign * np.r_[np.linspace(-1, 0.5, 380), [0.99] * 20]
    found = cluster.run(outputs=["E.values"], **job("eigsh(S, 3, which=magnitude)", np.diag(values), sparse))
    np.testing.assert_allclose(found["E.values"], values[:3], rtol=1e-13)


def test_by_magnitude_repeated_values_are_found_at_both_ends(cluster, sparse):
    a = with_eigenvalues(np.r_[[-1.0] * 4, np.linspace(-0.98, 0, 176), [0.99] * 20])
    eigenpairs(cluster, a, which="magnitude", sparse=sparse)


def test_by_magnitude_the_crowded_end_of_a_definite_matrix_need_not_converge(cluster):
    g = normal((200, 200))
    assert eigenpairs(cluster, g @ g.T, 3, "magnitude", sparse=True)["iterations"] < 15


@pytest.mark.parametrize(
    ("a", "k", "which"),
    [
        (np.diag(np.arange(N, dtype=np.float64)), 3, "smallest"),
        (np.diag(np.arange(N, dtype=np.float32) - 1), 3, "smallest"),
        (np.diag(np.r_[1:31, np.zeros(N - 30)]), 3, "smallest"),
        (np.diag(np.r_[5, -3, np.zeros(N - 2)]), 4, "magnitude"),
        (np.pad(with_eigenvalues(np.linspace(1, 2, N), np.complex128), (0, 2)), 3, "smallest"),
        (with_eigenvalues(np.r_[np.zeros(40), np.linspace(1, 2, N - 40)]), 3, "smallest"),
        (rod(N, 1), 2, "smallest"),
        (rod(100, 1e6), 2, "smallest"),
        (np.diag(0.1 ** np.arange(N)), 12, "largest"),
    ],
)
def test_zero_and_tiny_values_reach_the_rounding_level_of_their_own_products(cluster, a, k, which, sparse):
    result = eigenpairs(cluster, a, k, which, tile=200, sparse=sparse)
    assert own_residuals(a, result["E.values"], result["E.vectors"]).max() < 70


@pytest.mark.parametrize(("dtype", "penalty"), [(np.float64, 1e15), (np.float64, 1e30), (np.float32, 1e13)])
def test_stiff_supports_give_no_wrong_lowest_mode(cluster, dtype, penalty):
    a = rod(200, penalty).astype(dtype)
    error = cluster.fail("E = eigsh(A, 3, which=smallest, max_iterations=20)", A=a)
    assert error.reason == Error.NOT_CONVERGED and "value 1 is about" in error.message


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("penalty", [1e12, 1e20, 1e30])
def test_a_small_rod_with_stiff_supports_has_the_modes_of_a_fixed_one(cluster, dtype, penalty):
    supports = [0, 25, 59]
    a = (2 * np.eye(60) - np.eye(60, k=1) - np.eye(60, k=-1)).astype(dtype)
    free = np.delete(np.delete(a, supports, 0), supports, 1)
    a[supports, supports] = penalty
    found = eigenpairs(cluster, a, 3, "smallest")["E.values"]
    np.testing.assert_allclose(
        found, np.linalg.eigvalsh(free.astype(complex))[:3], rtol=1e5 * np.finfo(dtype).eps
    )


def test_a_graph_with_a_distant_point_has_two_zero_modes(cluster, sparse):
    weights = np.random.default_rng(0).random((N, N))
    weights[0] *= 1e-60
    weights = np.minimum(weights, weights.T)
    values = eigenpairs(cluster, np.diag(weights.sum(0)) - weights, 3, "smallest", sparse=sparse)["E.values"]
    assert abs(values[:2]).max() < 1e-12 and values[2] > 1


def test_zero_and_graded_singular_values(cluster, sparse):
    triplets(cluster, np.pad(normal((3, 3), np.complex64), (0, N)), sparse=sparse)
    values = 0.1 ** np.arange(N)
    found = triplets(cluster, np.diag(values), 12, sparse=sparse)["E.values"]
    np.testing.assert_allclose(found, values[:12], rtol=1e-13)


def test_a_large_mean_in_single_precision_does_not_blur_the_other_values(cluster):
    a = normal((900, 300), np.float32) + 100
    found = cluster.run("E = svds(A, 4)", ["E.values"], A=a)["E.values"]
    np.testing.assert_allclose(found, np.linalg.svdvals(a.astype(float))[:4], rtol=2e-5)


@pytest.mark.parametrize("n", [20, 70])
@pytest.mark.parametrize("dtype", [np.float64, np.complex64])
def test_values_at_the_ends_of_the_range_are_found_or_refused(cluster, n, dtype):
    limits, values = np.finfo(dtype), np.linspace(-1, 1, n) ** 5
    a = with_eigenvalues(values, dtype)
    steps = ["E = eigsh(A, 2, which=smallest)", "S = svds(A, 2)"]
    for scale in limits.max * 0.99, limits.tiny * 1e3:
        result = cluster.run(steps, ["E.values", "S.values"], tile=32, A=a * scale)
        np.testing.assert_allclose(result["E.values"] / scale, values[:2], rtol=100 * limits.eps)
        np.testing.assert_allclose(result["S.values"] / scale, [1, 1], rtol=100 * limits.eps)
    a = np.diag(np.arange(n, dtype=dtype)) * (limits.max / 1000)
    a[-2:, -2:] = limits.max * 0.9
    found = cluster.run("E = eigsh(A, 2, which=smallest, tol=1e-3)", ["E.values"], A=a)["E.values"]
    np.testing.assert_allclose(found / (limits.max / 1000), [0, 0], atol=0.01)
    assert "too large for" in cluster.fail("E = eigsh(A, 2)", A=a).message


@pytest.mark.parametrize("n", [20, 70])
@pytest.mark.parametrize("structure", ["lower", "upper", "symmetric"])
def test_a_structure_means_the_full_matrix(cluster, n, structure):
    g = normal((n, n), np.complex128)
    a = {"lower": np.tril(g), "upper": np.triu(g), "symmetric": g + adjoint(g)}[structure]
    given = dict(A=a, tile=16, layouts={"A": {"structure": structure}})
    found = cluster.run("S = svds(A, 2)", ["S.values"], **given)["S.values"]
    np.testing.assert_allclose(found, np.linalg.svdvals(a)[:2], rtol=1e-13)
    if structure == "symmetric":
        eigenpairs(cluster, a, 2, tile=16, structure=structure)
    else:
        assert "not Hermitian" in cluster.fail("E = eigsh(A, 2)", **given).message


def test_rounding_errors_in_the_upper_triangle_do_not_stop_convergence(cluster):
    a = with_eigenvalues(np.linspace(1, 2, N))
    found = cluster.run("E = eigsh(A, 2)", ["E.values"], tile=50, A=a + np.triu(np.full_like(a, 1e-13), 1))
    np.testing.assert_allclose(found["E.values"], np.linalg.eigvalsh(a)[:-3:-1], rtol=1e-14)


def test_scipys_arguments_are_used_or_refused(yard):
    a = scipy.sparse.diags_array(np.linspace(0, 1, 300), format="csr")
    top = np.eye(300)[-1]
    with pytest.raises(np.linalg.LinAlgError, match="did not converge"):
        ty.linalg.eigsh(a, 1, which="LA", tol=1e-6, maxiter=1)
    usual, larger = (
        ty.linalg.svds(a, 1, ncv, tol=0.5, return_singular_vectors=False)[0] for ncv in (None, 144)
    )
    assert 1 - larger < (1 - usual) / 100
    assert ty.linalg.eigsh(a, 1, which="LA", tol=0.5, maxiter=1, v0=top)[0] == pytest.approx([1], abs=1e-12)
    assert ty.linalg.svds(a[200:], 1, tol=0.5, maxiter=1, v0=top[200:])[1] == pytest.approx([1], abs=1e-12)
    rough = [ty.linalg.eigsh(a, 1, tol=0.1, rng=np.random.default_rng(seed))[0] for seed in (1, 1, 2)]
    assert rough[0] == rough[1] != rough[2]
    with pytest.raises(NotImplementedError, match="solver"):
        ty.linalg.svds(a, 1, solver="propack")
    with pytest.raises(ValueError, match="v0 must have shape"):
        ty.linalg.eigsh(a, 1, v0=np.ones(3))


def test_the_command_takes_an_end_and_a_limit(cluster, tmp_path):
    np.save(tmp_path / "a.npy", np.diag(np.linspace(-2, 1, N)))
    found = cluster.cli.json("eigsh", "a.npy", "-k", 1, "--which", "smallest")
    assert found["values"] == pytest.approx([-2])
    scipy.io.mmwrite(tmp_path / "a.mtx", scipy.sparse.diags_array(np.linspace(-2, 1, N)))
    assert "in 1 iteration:" in cluster.cli("svds", "a.mtx", "--sparse", "--max-iterations", 1, exit=1).stderr


def test_counts_are_exact_only_without_iteration(cli, tmp_path):
    def survey(step):
        (tmp_path / "flow.yaml").write_text(
            f"arrays: {{A: {{rows: 3000, cols: 3000, fill: spd}}}}\nsteps: ['E = {step}']"
        )
        return cli.json("submit", "flow.yaml", "--dry-run", "--agents", 1, "--core-gflops", 1)

    assert not survey("eigsh(A)")["exact"] and not survey("svds(A)")["exact"]
    assert survey("eigsh(A, 100)")["exact"]


def test_the_crowded_end_of_a_laplacian_takes_few_iterations(cluster):
    a = 2 * np.eye(400) - np.eye(400, k=1) - np.eye(400, k=-1)
    assert eigenpairs(cluster, a, tile=200, sparse=True)["iterations"] < 70


def test_small_singular_values_are_not_lost_to_squaring(cluster, sparse):
    values = np.r_[1, 1e-10 * 0.5 ** np.arange(199)]
    np.testing.assert_allclose(
        triplets(cluster, with_singular_values(values, 211), sparse=sparse)["E.values"], values[:6], rtol=1e-3
    )


@pytest.mark.parametrize("routine", ["eigsh", "svds"])
def test_tolerance_and_limit(cluster, routine):
    a = with_eigenvalues(np.linspace(0, 1, N))
    loose = cluster.run(outputs=["E.residuals"], **job(f"{routine}(S, tol=1e-3)", a, sparse=True))
    assert 1e-12 < loose["E.residuals"].max() <= 1e-3
    error = cluster.fail(**job(f"{routine}(S, max_iterations=1)", a, sparse=True))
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
