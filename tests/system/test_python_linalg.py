"""tileyard.linalg against SciPy, called with the same arguments."""

import itertools

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse.linalg
import scipy.spatial

import tileyard as ty
from python_cases import assert_same, positive_definite, random
from python_operands import FORMS, placing, spoiled
from solver_problems import SOUND, solve_residual, wilkinson, with_singular_values

N = 23
BOTH = (False, True)


@pytest.fixture(params=FORMS)
def case(request, yard):
    return placing(yard, request.param)


def agree(name, place, a, *args, **options):
    ours = getattr(ty.linalg, name)(place(a), *args, **options)
    theirs = getattr(scipy.linalg, name)(a, *args, **options)
    for got, expected in zip(ours, theirs, strict=True) if isinstance(theirs, tuple) else [(ours, theirs)]:
        assert_same(got, expected)


def test_the_opening_example(cluster, monkeypatch):
    monkeypatch.setenv("TILEYARD_CLUSTER", str(cluster.directory))
    points, y = random((300, 2)), random(300)
    with ty.connect() as yard:
        k = yard.pairwise(points, kernel="matern", nu=1.5, length=0.3, nugget=1e-2)
        factor = ty.linalg.cho_factor(k, overwrite_a=True)
        alpha = ty.linalg.cho_solve(factor, y).to_numpy()
    r = np.sqrt(3) * scipy.spatial.distance.cdist(points, points) / 0.3
    np.testing.assert_allclose(((1 + r) * np.exp(-r) + 1e-2 * np.eye(300)) @ alpha, y, atol=1e-9)


def test_solve_and_inv_match_scipy_for_every_assumption(case):
    place, dtype = case
    a, b = random((N, N), dtype) + N * np.eye(N, dtype=dtype), random((N, 3), dtype)
    agree("solve", place, a, b[:, 0])
    agree("inv", place, a)
    assert_same(ty.linalg.solve(place(a), b, transposed=True), np.linalg.solve(a.T, b))
    for kind in ("gen", "lower triangular", "upper triangular", "diagonal"):
        agree("solve", place, a, b, assume_a=kind)
    for kind, lower in itertools.product(("pos", "sym", "hermitian"), BOTH):
        half = spoiled(positive_definite(N, dtype), lower)
        agree("solve", place, half, b, assume_a=kind, lower=lower)
    agree("inv", place, positive_definite(N, dtype), assume_a="pos")


def test_cholesky_reads_one_triangle_and_its_pair_serves_later_calls(case):
    place, dtype = case
    a, b = positive_definite(N, dtype), random(N, dtype)
    for lower in BOTH:
        agree("cholesky", place, spoiled(a, lower), lower)
        agree("cholesky", place, spoiled(a, lower).copy(), lower=lower, check_finite=False)
        assert_same(
            ty.linalg.cholesky(place(spoiled(a, lower)), lower, True, False), scipy.linalg.cholesky(a, lower)
        )
        factor = ty.linalg.cho_factor(place(spoiled(a, lower)), lower)
        assert factor[1] is lower
        assert_same(factor[0], scipy.linalg.cholesky(a, lower))
        theirs = scipy.linalg.cho_factor(a, lower)
        for pair in (factor, (place(theirs[0]), lower), (factor[0].H, not lower)):
            assert_same(ty.linalg.cho_solve(pair, b), np.linalg.solve(a, b))
        assert_same(ty.linalg.inv(factor), np.linalg.inv(a))
        assert_same(ty.linalg.slogdet(factor).logabsdet, np.linalg.slogdet(a).logabsdet)


def test_solve_triangular_matches_scipy(case):
    place, dtype = case
    a, b = (random((N, N), dtype) / N + np.eye(N)).astype(dtype), random((N, 2), dtype)
    for trans, lower in itertools.product((0, "T", 2), BOTH):
        agree("solve_triangular", place, a, b, trans, lower, unit_diagonal=trans == "T" and lower)


def test_lu_has_scipys_pivots_and_takes_its_pairs(case):
    place, dtype = case
    a, b = random((N, N), dtype) + 5 * np.eye(N, dtype=dtype)[::-1], random((N, 2), dtype)
    ours, theirs = ty.linalg.lu_factor(place(a)), scipy.linalg.lu_factor(a)
    assert_same(ours[0], theirs[0])
    assert np.array_equal(ours[1], theirs[1])
    for trans, pair in itertools.product(range(3), (ours, (place(theirs[0]), theirs[1]))):
        assert_same(ty.linalg.lu_solve(pair, b, trans), scipy.linalg.lu_solve(theirs, b, trans))
    agree("lu", place, a[:9])
    agree("lu", place, a[:, :9], permute_l=True)
    assert np.array_equal(ty.linalg.lu(place(a), p_indices=True)[0], scipy.linalg.lu(a, p_indices=True)[0])
    agree("det", place, a[:5, :5].astype(np.result_type(dtype, "float64")))
    assert_same(ty.linalg.slogdet(ours).sign, np.linalg.slogdet(a).sign)
    for p in (1, np.inf):
        assert 1 / 3 < ty.linalg.cond(place(a), p) / abs(np.linalg.cond(a, p)) < 1.01


def test_qr_and_lstsq_match_scipy_when_tall_or_wide(case):
    place, dtype = case
    for shape in ((N, 9), (9, N)):
        a, b = random(shape, dtype), random((shape[0], 2), dtype)
        for mode in ("full", "economic"):
            q, r = ty.linalg.qr(place(a), mode=mode)
            assert [q.shape, r.shape] == [part.shape for part in scipy.linalg.qr(a, mode=mode)]
            assert_same(q @ r, a)
            assert_same(q.H @ q, np.eye(len(r), dtype=dtype))
        assert_same(abs(ty.linalg.qr(place(a), mode="r")[0]), abs(scipy.linalg.qr(a, mode="r")[0]))
        assert_same(ty.linalg.qr_multiply(place(a), b.T)[0], b.T @ q.to_numpy())
        assert_same(
            ty.linalg.qr_multiply(place(a), b[:9, 0], "left", conjugate=True)[0],
            q.to_numpy().conj() @ b[:9, 0],
        )
        for rhs in (b, b[:, 0]):
            x, residues, rank, _ = ty.linalg.lstsq(place(a), rhs)
            expected = scipy.linalg.lstsq(a, rhs)
            assert_same(x, expected[0])
            assert rank == expected[2]
            if shape[0] > shape[1]:
                assert_same(residues, expected[1].real)


def test_norm_matches_numpy_in_every_order(case):
    place, dtype = case
    a = random((N, 9), dtype)
    for order in (None, "fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf):
        assert_same(ty.linalg.norm(place(a), order), np.linalg.norm(a, order))
    for order in (None, 0, 1, 3, np.inf, -np.inf):
        assert_same(ty.linalg.norm(place(a[0]), order), np.linalg.norm(a[0], order))
    for axis in (0, -1, (1, 0)):
        assert_same(ty.linalg.norm(place(a), 1, axis, True), np.linalg.norm(a, 1, axis, True))
    a[1, 1] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        ty.linalg.norm(place(a))


def test_eigsh_and_svds_give_values_in_scipys_order(case):
    place, dtype = case
    a = random((N, N), dtype)
    hermitian = a + a.conj().T
    values = np.linalg.eigvalsh(hermitian)
    wanted = {"LA": values[-4:], "SA": values[:4], "LM": np.sort(values[np.argsort(abs(values))[-4:]])}
    for which, expected in wanted.items():
        w, v = ty.linalg.eigsh(place(hermitian), 4, which=which)
        assert_same(w, expected)
        assert_same(hermitian @ v, v.to_numpy() * w)
    u, s, vh = ty.linalg.svds(place(a[:15]), 3)
    assert_same(s, np.linalg.svd(a[:15], compute_uv=False)[2::-1])
    assert_same(a[:15] @ vh.H, u.to_numpy() * s)


def test_integers_lists_and_empty_matrices(yard):
    agree("solve", list, [[4, 1], [1, 3]], [1, 2], assume_a="pos")
    agree("cholesky", yard.asarray, np.array([[4, 1], [1, 3]]))
    assert_same(ty.linalg.solve(np.empty((0, 0)), np.empty((0, 2))), np.empty((0, 2)))
    assert ty.linalg.det(np.empty((0, 0))) == 1
    a, b = positive_definite(300), random(300)
    assert_same(ty.linalg.solve(a, b, assume_a="pos", refine=True), np.linalg.solve(a, b))


def test_failures_raise_what_scipy_raises(yard):
    indefinite = np.diag([1.0, 1, -1, 1])
    with pytest.raises(scipy.linalg.LinAlgError, match="not positive definite") as caught:
        ty.linalg.cho_factor(indefinite)
    assert caught.value.index == 3
    with pytest.raises(ty.linalg.LinAlgError, match="singular"):
        ty.linalg.solve(np.ones((3, 3)), np.ones(3))
    with pytest.warns(scipy.linalg.LinAlgWarning) as warned:
        ty.linalg.lu_factor(np.ones((3, 3)))
    assert warned[0].filename == __file__
    with pytest.raises(ValueError, match="b has NaN at row 2"):
        ty.linalg.solve(np.eye(2), [1, np.nan])
    for a, b in ((np.ones((2, 3)), np.ones(2)), (np.eye(2), np.ones(3)), (np.ones(2), np.ones(2))):
        with pytest.raises(ValueError, match="shape"):
            ty.linalg.solve(a, b)


def test_a_failed_input_fails_what_depends_on_it_with_the_first_cause(yard):
    factor = ty.linalg.cho_factor(np.diag([1.0, -1]), wait=False)
    x = ty.linalg.cho_solve(factor, [1, 2], wait=False) * 2 + 1
    for use in (x.to_numpy, x.wait, x.sum, lambda: x.future().result(), lambda: (x + x).to_numpy()):
        with pytest.raises(ty.NotPositiveDefiniteError) as caught:
            use()
        assert caught.value.index == 2


def test_an_overwritten_array_is_gone_but_a_refused_one_is_not(yard):
    a = positive_definite(N)
    remote = yard.asarray(a)
    with pytest.raises(ValueError):
        ty.linalg.solve(remote, np.full(N, np.nan), overwrite_a=True)
    assert_same(ty.linalg.solve(remote, remote, overwrite_a=True), np.eye(N))
    assert_same(ty.linalg.cholesky(remote, overwrite_a=True), scipy.linalg.cholesky(a))
    with pytest.raises(ty.StateError, match="overwritten"):
        remote.T.to_numpy()


def test_sym_and_her_read_a_complex_triangle_as_scipy_does(case):
    place, dtype = case
    a, b = (random((N, N), dtype) + N * np.eye(N)).astype(dtype), random((N, 2), dtype)
    for kind, lower in itertools.product(("sym", "her", "pos"), BOTH):
        agree("solve", place, a, b, assume_a=kind, lower=lower)
    agree("cholesky", place, a)


@pytest.mark.parametrize(
    "options", [{}, {"wait": False}, {"check_finite": False}, {"overwrite_a": True}], ids=str
)
def test_solve_and_inv_outlive_growth(yard, options):
    a, b = wilkinson(100), random(100)
    for given in (a, yard.asarray(a.T).T):
        assert solve_residual(a, ty.linalg.solve(given, b, **options).to_numpy(), b) < SOUND
    assert solve_residual(a, ty.linalg.inv(a, **options).to_numpy(), np.eye(100)) < SOUND


def test_factors_that_have_grown_are_refused_whoever_made_them(yard):
    a, b = wilkinson(40), random(40)
    with pytest.warns(ty.linalg.LinAlgWarning, match="grew"):
        ours = ty.linalg.lu_factor(a, check_finite=False)
    for pair in (ours, scipy.linalg.lu_factor(a)):
        with pytest.raises(ty.linalg.LinAlgError, match="grew"):
            ty.linalg.lu_solve(pair, b, check_finite=False)
    with pytest.raises(ty.linalg.LinAlgError, match="overwritten"):
        ty.linalg.solve(yard.asarray(a), b, overwrite_a=True)


def test_a_numpy_matrix_gets_a_second_scaling(yard):
    band, units = 2 * np.eye(61) - np.eye(61, k=1) - np.eye(61, k=-1), np.logspace(0, -30, 61)
    with pytest.warns(ty.linalg.LinAlgWarning, match="badly scaled"):
        x = ty.linalg.solve(band * units, band @ np.ones(61))
    np.testing.assert_allclose(x, 1 / units, rtol=1e-10)


def test_without_check_finite_nan_passes_but_the_answer_is_still_judged(yard):
    a, b = positive_definite(N), random((N, 2))
    b[3, 1] = np.nan
    solvers = [
        lambda a: ty.linalg.solve(a, b, check_finite=False),
        lambda a: ty.linalg.solve(a, b, assume_a="pos", check_finite=False),
        lambda a: ty.linalg.lu_solve(ty.linalg.lu_factor(a, check_finite=False), b, check_finite=False),
        lambda a: ty.linalg.lstsq(a, b, check_finite=False)[0],
    ]
    for solver in solvers:
        x = solver(a).to_numpy()
        assert_same(x[:, 0], np.linalg.solve(a, b[:, 0]))
        assert np.isnan(x[:, 1]).all()
    assert np.isnan(solvers[0](a * np.nan).to_numpy()).all()
    singular = with_singular_values(np.r_[np.ones(N - 1), 0])
    for solver in (solvers[0], lambda a: ty.linalg.inv(a, check_finite=False)):
        with pytest.raises(ty.SingularError, match="working precision"):
            solver(singular)
    assert ty.linalg.lstsq(singular, b, check_finite=False)[2] == N - 1


def test_an_argument_that_cannot_be_honoured_is_refused(yard):
    a, b = positive_definite(N), random(N)
    with pytest.raises(ValueError, match="refine"):
        ty.linalg.solve(a, b, assume_a="lower triangular", refine=True)
    with pytest.raises(ValueError, match="assume_a"):
        ty.linalg.inv(ty.linalg.lu_factor(a), assume_a="pos")
    with pytest.raises(ValueError, match="driver"):
        ty.linalg.lstsq(a, b, lapack_driver="gels")
    with pytest.raises(ValueError, match="other triangle"):
        ty.linalg.solve_triangular(ty.linalg.cholesky(a), b, lower=True)
