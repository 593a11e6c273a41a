"""tileyard.linalg's eigenvalues, singular values and what is built on them, against SciPy and NumPy."""

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse

import tileyard as ty
from python_cases import assert_same, positive_definite, random
from python_operands import FORMS, placing, spoiled
from solver_problems import adjoint, with_eigenvalues, with_singular_values
from spectral_problems import assert_sound, eigen_ratios, hermitian, singular_ratios

N = 23


@pytest.fixture(params=FORMS)
def case(request, yard):
    return placing(yard, request.param)


@pytest.mark.parametrize("lower", [False, True])
def test_eigh_reads_one_triangle_of_each_matrix(case, lower):
    place, dtype = case
    a, b = hermitian(N, dtype), positive_definite(N, dtype)
    w, v = ty.linalg.eigh(place(spoiled(a, lower)), lower=lower)
    assert (type(w), type(v)) == (np.ndarray, ty.Array)
    assert_sound(eigen_ratios(a, w, v.to_numpy()))
    for options in {"subset_by_index": (2, 9), "type": 2}, {"subset_by_value": (0, np.inf)}, {"type": 3}:
        w, v = ty.linalg.eigh(place(spoiled(a, lower)), place(spoiled(b, lower)), lower=lower, **options)
        expected = scipy.linalg.eigh(a, b, **options)
        assert_same(w, expected[0])
        assert_same(abs(v), abs(expected[1]), slack=1e4)
    unchecked = ty.linalg.eigvalsh(
        place(spoiled(a, lower)), lower=lower, overwrite_a=True, check_finite=False
    )
    assert_same(unchecked, np.linalg.eigvalsh(a))


def test_eigh_takes_the_pair_from_cho_factor(case):
    place, dtype = case
    a, b = hermitian(N, dtype), positive_definite(N, dtype)
    for lower in False, True:
        pair = ty.linalg.cho_factor(place(b), lower)
        for shifted in a, a + b:
            w, v = ty.linalg.eigh(place(shifted), pair, subset_by_index=[0, 4])
            assert_same(w, scipy.linalg.eigvalsh(shifted, b)[:5])
            assert_same(shifted @ v, b @ v.to_numpy() * w)
    for other in ty.linalg.lu_factor(b), (pair[0], False):
        with pytest.raises(ValueError, match="cho_factor"):
            ty.linalg.eigh(a, other)


def test_an_empty_subset_gives_empty_arrays(yard):
    w, v = ty.linalg.eigh(np.eye(3), subset_by_value=(5, 6))
    assert_same(w, np.empty(0))
    assert_same(v, np.empty((3, 0)))


def test_an_overwritten_matrix_is_gone_but_a_refused_one_is_not(yard):
    a = positive_definite(N)
    remote = yard.asarray(a, tile=7)
    with pytest.raises(ty.NotPositiveDefiniteError) as caught:
        ty.linalg.eigh(remote, np.diag(1.0 - 2 * (np.arange(N) == 4)), overwrite_a=True)
    assert caught.value.index == 5
    assert_same(ty.linalg.eigvalsh(remote, remote, overwrite_a=True, overwrite_b=True), np.ones(N))
    tall = remote[:, :5].copy()
    for b in np.full(N, np.nan), yard.asarray(np.full(N, np.inf)):
        with pytest.raises(ValueError, match="b has"):
            ty.linalg.lstsq(tall, b, overwrite_a=True)
    assert_same(tall, a[:, :5])
    for function, given in (ty.linalg.eigh, remote.copy()), (ty.linalg.svd, tall):
        function(given, overwrite_a=True)
        with pytest.raises(ty.StateError, match="overwritten"):
            given.to_numpy()


def test_vectors_are_arrays_of_their_own(yard):
    a = hermitian(N)
    w, v = ty.linalg.eigh(a)
    u, s, vh = ty.linalg.svd(a)
    scaled = v.copy()
    scaled *= w
    v *= 2
    u *= s
    assert_same(scaled @ v.T, 2 * a)
    assert_same(u @ vh, a)


@pytest.mark.parametrize("shape", [(N, 9), (9, N)])
def test_svd_has_scipys_shapes(case, shape):
    place, dtype = case
    a = random(shape, dtype)
    for full in False, True:
        u, s, vh = ty.linalg.svd(place(a), full)
        assert [u.shape, s.shape, vh.shape] == [part.shape for part in scipy.linalg.svd(a, full)]
        assert_sound(singular_ratios(a, s, u.to_numpy(), adjoint(vh.to_numpy())))
    assert_same(ty.linalg.svdvals(place(a)), scipy.linalg.svdvals(a))
    for p in 2, -2, None:
        assert_same(ty.linalg.cond(place(a), p), np.linalg.cond(a, p))


def test_cond_of_a_singular_or_empty_matrix_is_numpys(yard):
    for a in np.zeros((2, 2)), np.diag([1.0, 0]):
        assert [ty.linalg.cond(a, p) for p in (2, -2)] == [np.linalg.cond(a, p) for p in (2, -2)]
    with pytest.raises(np.linalg.LinAlgError, match="empty"):
        ty.linalg.cond(np.empty((0, 0)), 2)
    with pytest.raises(NotImplementedError):
        ty.linalg.cond(ty.linalg.lu_factor(np.eye(2)), 2)


def test_the_pseudoinverses_and_the_rank_take_scipys_and_numpys_tolerances(case):
    place, dtype = case
    values = np.r_[np.linspace(8, 4, 6), np.full(5, 0.1), np.zeros(4)]
    a, h = with_singular_values(values, N, dtype), with_eigenvalues(values * (-1) ** np.arange(15), dtype)
    for options in {}, {"atol": 0.2}, {"atol": 0.06, "rtol": 0.0075}:
        for ours, theirs in [
            (ty.linalg.pinv(place(a), return_rank=True, **options), a),
            (ty.linalg.pinvh(place(spoiled(h, False)), lower=False, return_rank=True, **options), h),
        ]:
            expected = scipy.linalg.pinv(theirs, return_rank=True, **options)
            assert_same(ours[0], expected[0])
            assert ours[1] == expected[1]
    for options in {}, {"tol": 0.02}, {"rtol": 0.02}:
        assert_same(ty.linalg.matrix_rank(place(a), **options), np.linalg.matrix_rank(a, **options))
        found = ty.linalg.matrix_rank(place(spoiled(h, True)), hermitian=True, **options)
        assert found == np.linalg.matrix_rank(h, **options)


def test_the_rank_of_a_vector_and_with_a_tolerance_of_zero(yard):
    assert [ty.linalg.matrix_rank(v) for v in ([0, 0], [0, 1e-300])] == [0, 1]
    assert ty.linalg.matrix_rank(np.diag([1, 1e-20, 0]), tol=0) == 2


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize("driver", [None, "gelsy"])
def test_lstsq_gives_scipys_four_results_at_any_rank(case, driver, overwrite):
    place, dtype = case
    full = with_singular_values(np.r_[np.linspace(3, 1, 6), np.full(3, 0.1)], N, dtype)
    deficient = np.c_[full[:, :5], full[:, :2]]
    for a, cond in (full, None), (deficient, None), (adjoint(deficient), None), (full, 0.1):
        b = random((len(a), 2), dtype)
        x, residues, rank, s = ty.linalg.lstsq(place(a), b, cond, overwrite, lapack_driver=driver)
        expected = scipy.linalg.lstsq(a, b, cond or 1e-5)
        assert_same(x, expected[0])
        assert rank == expected[2]
        if driver == "gelsy":
            assert (residues.shape, s) == ((0,), None)
        else:
            assert_same(residues, expected[1].real)
            assert_same(s, expected[3])


def test_eigsh_sorts_the_values_around_a_shift(case):
    place, dtype = case
    a, mass = hermitian(N, dtype), positive_definite(N, dtype)
    for options, centre in ({"sigma": 0.1}, 0.1), ({"which": "SM"}, 0), ({"sigma": 50}, 50):
        values = scipy.linalg.eigvalsh(a, mass)
        w, v = ty.linalg.eigsh(place(a), 4, place(mass), **options)
        assert_same(w, np.sort(values[np.argsort(abs(values - centre))[:4]]), slack=1e4)
        assert_same(a @ v, mass @ v.to_numpy() * w, slack=1e4)


def test_eigsh_orders_the_vectors_from_one_end_without_a_product(yard, monkeypatch):
    monkeypatch.delattr(ty.Array, "__matmul__")
    a = np.diag([1.0, 2, 2, 3, 3, 4])
    for which in "LA", "SA", "LM":
        w, v = ty.linalg.eigsh(a, 4, which=which)
        assert_same(a @ v.to_numpy(), v.to_numpy() * w)


@pytest.mark.parametrize(
    ("name", "options", "error"),
    [
        ("eigh", {"subset_by_index": (0, 3)}, ValueError),
        ("eigh", {"subset_by_value": (np.nan, 1)}, ValueError),
        ("eigh", {"b": np.eye(2)}, ValueError),
        ("eigh", {"b": scipy.sparse.eye_array(3)}, ValueError),
        ("eigh", {"b": -np.eye(3)}, np.linalg.LinAlgError),
        ("pinv", {"rtol": -1}, ValueError),
        ("matrix_rank", {"tol": 1, "rtol": 1}, ValueError),
        ("eigsh", {"k": 1, "which": "largest"}, ValueError),
        ("eigsh", {"k": 1, "sigma": 1j}, ValueError),
        ("eigsh", {"k": 1, "M": np.eye(2)}, ValueError),
        ("eigsh", {"k": 1, "which": "BE"}, NotImplementedError),
        ("eigsh", {"k": 1, "sigma": 0, "which": "SA"}, NotImplementedError),
        ("eigsh", {"k": 1, "sigma": 0, "mode": "buckling"}, NotImplementedError),
    ],
)
def test_arguments_that_cannot_be_honoured_are_refused(yard, name, options, error):
    with pytest.raises(error):
        getattr(ty.linalg, name)(np.eye(3), **options)


def line_laplacian(n):
    return scipy.sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(n, n)).tocsr()


@pytest.mark.parametrize(
    "dtype, unit", [("float32", 1e6), ("float32", 1e-6), ("float64", 1e18), ("complex128", 1e-18)]
)
def test_lstsq_keeps_a_column_in_other_units_beside_dependent_ones(yard, dtype, unit):
    plain = np.c_[random((30, 1), dtype), np.ones(30), np.eye(3)[np.arange(30) % 3], np.zeros(30)].astype(
        dtype
    )
    units, b = np.r_[unit, np.ones(5)], random((30,), dtype)
    expected = np.linalg.lstsq(plain, b, rcond=1e-5)[0]
    x, _, rank, _ = ty.linalg.lstsq((plain * units).astype(dtype), b)
    assert rank == 4
    np.testing.assert_allclose(np.asarray(x) * units, expected, atol=1000 * np.finfo(dtype).eps)


def test_lstsq_sees_a_deficient_rank_without_its_checks(yard):
    a, b = np.c_[np.ones(600), np.eye(5)[np.arange(600) % 5]], np.sin(np.arange(600.0))
    x = yard.routines.lstsq(a, b, check=False)
    np.testing.assert_allclose(np.asarray(x), np.linalg.lstsq(a, b)[0], atol=1e-12)


@pytest.mark.parametrize("which", ["LA", "LM"])
def test_eigsh_goes_past_a_starting_vector_that_is_another_eigenvector(yard, which):
    a = scipy.sparse.diags_array(np.arange(900.0)).tocsr()
    w, _ = ty.linalg.eigsh(a, 1, which=which, v0=np.eye(900)[897])
    np.testing.assert_allclose(w, [899])


def test_eigsh_refuses_values_that_a_tie_between_two_unknowns_swamps(yard):
    a = line_laplacian(400).tolil()
    a[np.ix_([20, 70], [20, 70])] += 1e15 * np.array([[1, -1], [-1, 1]])
    with pytest.raises(ty.TileyardError, match="did not converge"):
        ty.linalg.eigsh(a.tocsr(), 3, which="SA", maxiter=30)


def test_eigsh_refuses_a_shift_that_would_round_the_matrix_away(yard):
    with pytest.raises(ValueError, match="so far below"):
        ty.linalg.eigsh(1e-12 * line_laplacian(300), 3, sigma=-1)


def test_eigsh_gives_many_modes_of_a_structure_with_massless_unknowns(yard):
    a, masses = line_laplacian(200), scipy.sparse.diags_array(np.arange(200) % 2 * 1.0).tocsr()
    w, v = ty.linalg.eigsh(a, 40, masses, sigma=0)
    np.testing.assert_allclose(
        w, 1 / scipy.linalg.eigvalsh(masses.toarray(), a.toarray())[:-41:-1], rtol=1e-9
    )
    v = np.asarray(v)
    np.testing.assert_allclose(a @ v, masses @ v * w, atol=1e-9)
    with pytest.raises(ValueError, match="only 100 of the 120 eigenvalues"):
        ty.linalg.eigsh(a, 120, masses, sigma=0)


def test_svds_stops_at_the_rounding_level_of_a_graded_sparse_matrix(yard):
    sizes = 10.0 ** -(3 * np.arange(400.0))
    s = ty.linalg.svds(scipy.sparse.diags_array(sizes).tocsr(), 8, return_singular_vectors=False)
    np.testing.assert_allclose(s, sizes[7::-1], rtol=1e-8)
