"""Nothing overflows or underflows on the way to a result that fits, and no conversion loses a number."""

import math

import numpy as np
import pytest
import scipy.special
from numpy.testing import assert_allclose, assert_array_equal

import tileyard as ty
from python_cases import random
from tileyard.v1.error_pb2 import Error

SCALES = [("float64", 2.0**1000), ("float64", 2.0**-1000), ("complex128", 2.0**600), ("float32", 2.0**100)]


@pytest.mark.parametrize(("dtype", "scale"), [*SCALES, ("complex64", 2.0**-100)])
def test_norms_along_an_axis_follow_the_scale_of_each_line(yard, dtype, scale):
    a = random((7, 5), dtype)
    a[:, 3] = 0
    scales = np.array([scale, 1, 1 / scale, scale, scale], a.real.dtype)
    remote, tolerance = yard.asarray(a * scales, tile=3), 100 * np.finfo(dtype).eps
    for order in (2, 1, np.inf, 3, 40, 0.5, -2):
        with np.errstate(divide="ignore"):  # a negative power of the column of zeros
            expected = np.linalg.norm(a.astype(complex), order, axis=0) * scales
        for norms in (ty.linalg.norm(remote, order, axis=0), ty.linalg.norm(remote.H, order, axis=1)):
            assert norms.dtype == a.real.dtype
            assert_allclose(norms.to_numpy(), expected, rtol=tolerance)
        assert_allclose(ty.linalg.norm(remote[:, 0], order), expected[0], rtol=tolerance)


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex128"])
def test_sums_and_means_pass_through_numbers_that_do_not_fit(yard, dtype):
    huge, tiny = 2.0 ** (np.finfo(dtype).maxexp - 1), float(np.finfo(dtype).smallest_subnormal)
    unit = 1j if dtype == "complex128" else 1
    a = yard.asarray(np.array([[huge, tiny, -huge]] * 4, dtype) * unit, tile=3)
    assert_array_equal(a.mean(axis=0).to_numpy(), np.array([huge, tiny, -huge]) * unit)
    assert a[:, 0].mean() == huge * unit and a[:, ::2].sum() == 0
    assert yard.asarray(np.array([huge, huge, -huge], dtype)).sum() == huge


@pytest.mark.parametrize("scale", [2.0**1021, 2.0**530, 2.0**-530, 2.0**-1060])
def test_distances_hold_at_any_scale(yard, scale):
    points = np.array([[-3.0, 0], [0, 4], [0, 4], [3, 0]])
    expected = np.array([[0, 5, 5, 6], [5, 0, 0, 5], [5, 0, 0, 5], [6, 5, 5, 0]])
    assert_array_equal(yard.pairwise(points * scale, tile=3).to_numpy(), expected * scale)


def test_covariances_hold_for_points_that_are_very_near_or_far(yard):
    apart = yard.pairwise([-1e308], [1e308], kernel="matern", nu=0.5, length=1e308)
    assert apart[0, 0] == pytest.approx(math.exp(-2), rel=1e-14)
    nu, r = 0.01, 1e-200
    x = math.sqrt(2 * nu) * r
    expected = 2 * (x / 2) ** nu / math.gamma(nu) * scipy.special.kv(nu, x)
    assert_allclose(yard.pairwise([r, 1e200], [0.0], kernel="matern", nu=nu).to_numpy(), [[expected], [0]])


@pytest.mark.parametrize(("dtype", "scale"), [("complex128", 2.0**1021), ("complex64", 2.0**125)])
def test_complex_magnitudes_quotients_and_powers_hold_at_any_scale(yard, dtype, scale):
    z = yard.asarray(np.array([(3 + 4j) * scale, (3 + 4j) / scale], dtype))
    assert_allclose(abs(z).to_numpy(), [5 * scale, 5 / scale], rtol=1e-6)
    assert_allclose((z / z.conj()).to_numpy(), [(-7 + 24j) / 25] * 2, rtol=1e-6)
    assert (z**-2)[0] == 0


def test_a_number_beyond_single_precision_can_scale_an_array_of_singles(cluster, yard):
    a = np.full(4, 2.0**127, "float32")
    result = cluster.run(["B = A / norm(A)", "C = A * 2.0**-200"], ["B", "C"], A=a)
    assert_array_equal(result["B"], np.full(4, 0.5, "float32"), strict=True)
    assert_array_equal(result["C"], np.full(4, 2.0**-73, "float32"), strict=True)
    assert_array_equal((yard.asarray(a) * 2.0**-200).to_numpy(), result["C"], strict=True)


def test_a_determinant_is_the_product_of_its_pivots(yard):
    assert ty.linalg.det(np.diag([2.0, 4.0])) == 8
    assert ty.linalg.det([[0, 3], [5, 0]]) == -15
    assert ty.linalg.det(np.diag([2j, 3, 1 + 1j])) == -6 + 6j
    assert ty.linalg.det(ty.linalg.cho_factor(np.diag([9.0, 25.0]))) == 225
    assert ty.linalg.det(np.diag([2.0**900] * 3 + [2.0**-900] * 3 + [3]), check_finite=False) == 3
    with pytest.warns(RuntimeWarning, match="slogdet"):
        assert ty.linalg.det(np.diag([-1e200, 1e200])) == -np.inf


@pytest.mark.parametrize(
    ("value", "dtype"),
    [
        (3e10, "int32"),
        (2.0**63, "int64"),
        (np.nan, "int64"),
        (1e39, "float32"),
        (1e39j, "complex64"),
        (1j, "float64"),
    ],
)
def test_a_conversion_that_would_lose_a_number_is_refused(cluster, value, dtype):
    a = np.zeros((5, 4), type(value))
    a[3, 2] = a[4, 3] = value
    for error in (
        cluster.fail(f"B = convert(A, {dtype})", A=a, tile=2),
        cluster.fail("B = A", layouts={"A": dict(type=dtype)}, A=a),
        cluster.fail("copy(A[0,0], B[0,0])", A=a, B=np.zeros((5, 4), dtype)),
    ):
        assert error.reason == Error.INVALID_INPUT
        assert "row 4, column 3" in error.message and "does not fit" in error.message


def test_convert_cuts_and_wraps_as_numpy_does_but_the_type_of_an_input_must_hold_it(cluster):
    for a in (np.array([1, -2.5, -(2.0**31) - 0.5]), np.array([1, 2**40 + 5])):
        assert_array_equal(cluster.run("B = convert(A, int32)", ["B"], A=a)["B"], a.astype("int32"))
        assert "at row 2, which" in cluster.fail("B = A", layouts={"A": dict(type="int32")}, A=a).message
    a = np.array([np.inf, np.nan, 0.1, 1e-50], complex)
    result = cluster.run([], ["A"], layouts={"A": dict(type="float32")}, A=a)
    assert_array_equal(result["A"], a.real.astype("float32"), strict=True)


@pytest.mark.parametrize("number", ["0.5", "9007199254740993"])
def test_laset_refuses_a_number_that_would_change(cluster, number):
    assert "laset cannot set" in cluster.fail(f"laset(A[0], {number})", A=np.arange(3)).message


def test_integers_in_a_workflows_data_stay_exact(yard):
    for data in ([2**53 + 1, 1e3], {"shape": [2], "values": [2**53 + 1, 1e3]}):
        result = yard.submit({"arrays": {"A": {"data": data}}}, outputs=["A"]).result()
        assert result["A"].to_numpy().tolist() == [2**53 + 1, 1000]
    with pytest.raises(ty.InputError, match="does not fit float32"):
        yard.submit({"arrays": {"A": {"data": {"shape": [1], "type": "float32", "values": [1e39]}}}}).result()


def test_an_upload_changes_no_number_unless_numpy_would_do_so_silently(yard):
    large = np.array([2**63 + 2048, 1], "uint64")
    for given, dtype in [
        (large, "float64"),
        (np.array([2**63 - 1, 0], "uint64"), "int64"),
        ([2**53 + 1, 1.0], "int64"),
        ([2.5, 0], "bool"),
        ([-2.5, 2.0**31 - 0.5], "int32"),
        ([0.1, np.inf], "float16"),
    ]:
        assert yard.asarray(given, dtype).to_numpy().tolist() == np.asarray(given, dtype).tolist()
    for given, dtype in [
        (large, None),
        (large, "int64"),
        ([2**63 + 1, -1], None),
        ([2**40], "int32"),
        ([-1], "uint8"),
        (np.array([np.nan]), "int64"),
        (np.array([np.inf, 1e39]), "float32"),
        (np.array([1e39j]), "complex64"),
    ]:
        with pytest.raises(ValueError, match="fit in|no integer type"):
            yard.asarray(given, dtype)
    with pytest.raises(ValueError, match="do not fit in int64"):
        ty.cumsum(np.full(3, 2**62, "uint64"))
    with pytest.warns(np.exceptions.ComplexWarning):
        assert yard.asarray([1 + 2j]).astype("float32")[0] == 1
    assert yard.routines.sqrt(complex(-4, -0.0)) == -2j
