"""Random expressions give the shape, type and values that NumPy gives."""

import operator

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import basic_indices

import tileyard as ty
from python_cases import assert_same, random

QUICK = settings(
    max_examples=150, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
DTYPES = st.sampled_from(["float64", "complex128", "float32", "complex64", "int64", "int32"])
EXTENTS = st.sampled_from([5, 3, 1, 8, 0])
NUMBERS = st.sampled_from(
    [2, -3, 0.5, 1 - 2j, True, np.float32(1.5), np.float64(-2), np.int64(2), np.array(3.0)]
)
UNARY = [
    operator.neg,
    abs,
    np.conj,
    operator.attrgetter("T"),
    operator.attrgetter("real"),
    operator.attrgetter("imag"),
    lambda a: a.H if isinstance(a, ty.Array) else a.conj().T,
    lambda a: a**2,
    lambda a: 3 / (abs(a) + 1),
    lambda a: np.sqrt(abs(a) + 1),
    lambda a: np.log(abs(a) + 1),
    lambda a: np.exp(-abs(a)),
    lambda a: np.tanh(a.real),
    lambda a: np.maximum(a.real, 1),
    lambda a: a.astype("complex128"),
    lambda a: a.diagonal() if a.ndim == 2 else a[:, None],
    lambda a: a.sum(axis=0),
    lambda a: a.sum(axis=-1),
    lambda a: a.sum(),
]


def leaf(data, yard, shape, remote=True):
    """Small whole numbers, so that only the functions round."""
    dtype = np.dtype(data.draw(DTYPES))
    values = np.round(2 * random(shape, "complex128" if dtype.kind == "c" else "float64")).astype(dtype)
    if not remote:
        return values, values
    structure = (
        data.draw(st.sampled_from(["full", "lower", "upper", "symmetric"])) if len(shape) == 2 else "full"
    )
    if structure == "symmetric" and shape[0] == shape[1]:
        values = values + values.conj().T
    elif structure in ("lower", "upper"):
        values = np.tril(values) if structure == "lower" else np.triu(values)
    else:
        structure = "full"
    return yard.asarray(values, tile=data.draw(st.sampled_from([2, 3, None])), structure=structure), values


def step(data, yard, ours, theirs):
    kind = data.draw(st.sampled_from(["unary", "turn", "index", "number", "binary", "matmul"]))
    if kind in ("unary", "turn"):
        function = data.draw(st.sampled_from(UNARY if kind == "unary" else [UNARY[3], UNARY[6]]))
        return function(ours), function(theirs)
    if kind == "index":
        indices = basic_indices(theirs.shape, max_dims=2, allow_newaxis=True)
        key = data.draw(indices.filter(lambda key: theirs[key].ndim <= 2))
        return ours[key], theirs[key]
    swap = data.draw(st.booleans())
    function = data.draw(st.sampled_from([operator.add, operator.sub, operator.mul]))
    if kind == "number":
        other = (data.draw(NUMBERS),) * 2
    elif kind == "binary":
        shape = [data.draw(st.sampled_from([n, 1]) if n != 1 else EXTENTS) for n in theirs.shape]
        other = leaf(
            data, yard, tuple(shape[data.draw(st.integers(0, len(shape) - 1)) :]), data.draw(st.booleans())
        )
    else:
        function = operator.matmul
        shape = (theirs.shape[0 if swap else -1], *data.draw(st.lists(EXTENTS, max_size=1)))
        other = [x.T if swap else x for x in leaf(data, yard, shape, data.draw(st.booleans()))]
    ours, theirs = (
        function(b, a) if swap else function(a, b) for a, b in zip((ours, theirs), other, strict=True)
    )
    return ours, theirs.astype("float64") if kind == "matmul" and theirs.dtype.kind == "i" else theirs


@QUICK
@given(data=st.data())
def test_random_expressions_match_numpy(yard, data):
    ours, theirs = leaf(data, yard, tuple(data.draw(st.lists(EXTENTS, min_size=1, max_size=2))))
    scale = 1.0
    for _ in range(data.draw(st.integers(1, 5))):
        if theirs.ndim > 0:
            ours, theirs = step(data, yard, ours, theirs)
            scale = max(scale, np.abs(theirs).max(initial=0))
            assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    got = np.asarray(ours)
    assert (got.shape, got.dtype) == (theirs.shape, theirs.dtype)
    np.testing.assert_allclose(got, theirs, rtol=0, atol=1e-5 * scale)


def test_numbers_arrive_exactly(yard):
    reals, integers = np.array([1.0, -2.0]), np.array([0, 1])
    for number in (0.1, 5e-324, 1e300, -0.0, np.inf, -np.inf, np.nan, 10**30, -1e-5 - 0.1j):
        assert_same(yard.asarray(reals) * number, reals * number, slack=0)
    for number in (2**62 + 1, -(2**63)):
        assert np.array_equal((yard.asarray(integers) + number).to_numpy(), integers + number)
    assert (yard.asarray(reals) + complex(1, np.inf))[0] == complex(2, np.inf)
    assert_same(yard.asarray(integers) / 2, integers / 2)
    assert_same(2 ** yard.asarray(integers), 2**integers)


def test_mistakes_raise_at_once_as_in_numpy(yard):
    a = yard.ones((3, 4))
    for mistake in (lambda: a + np.ones(3), lambda: a @ a, lambda: a @ 2, lambda: a.sum(2), lambda: bool(a)):
        with pytest.raises(ValueError):
            mistake()
    for key in (3, (0, -5), (0, 0, 0), [0, 3], 0.5, (None,) * 5, (..., ...)):
        with pytest.raises(IndexError):
            a[key]
    with pytest.raises(OverflowError):
        a.astype("int32") + 2**40


def test_an_argument_that_would_have_no_effect_is_refused(yard):
    a, record = yard.ones(3), yard.routines.qr(np.eye(2))
    retyped = {"arrays": {"F": {"rows": 2, "type": "float32"}}}
    for call, words in [
        (lambda: yard.pairwise(a, a, kernel="matern", nugget=0.5), "nugget"),
        (lambda: yard.pairwise(a, nu=1.5), "leave out nu"),
        (lambda: yard.generate("ones", 3, seed=1), "seed"),
        (lambda: yard.asarray([1], grid=(1, 2), distribution="blocks"), "grid"),
        (lambda: ty.histogram(a, [0, 1, 2], range=(0, 1)), "range"),
        (lambda: a.argsort(order="x"), "order"),
        (lambda: yard.submit({"arrays": {"A": {"rows": 2, "seed": 1}}}).result(), "seed"),
        (
            lambda: yard.submit(
                {"arrays": {"A": {"rows": 2, "grid": "1x2", "distribution": "single"}}}
            ).result(),
            "grid",
        ),
        (lambda: yard.submit(retyped, arrays={"F": record}).result(), "record"),
    ]:
        with pytest.raises(ValueError, match=words):
            call()
