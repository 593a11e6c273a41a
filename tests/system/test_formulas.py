"""The table of elementwise functions, and formulas of them in workflows."""

import itertools

import numpy as np
import pytest
import scipy.special

import tileyard as ty
from harness import make_workflow
from python_cases import ALL_TYPES, assert_same, random
from tileyard.v1 import tileyard_pb2 as api

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning", "error::tileyard.DownloadWarning")

REALS = [
    0,
    -0.0,
    1,
    -1,
    0.5,
    -0.75,
    1.5,
    2,
    2.5,
    -3,
    7.25,
    40,
    -55.5,
    1e-5,
    709,
    -740,
    1e5,
    1e-310,
    1e300,
    np.inf,
    -np.inf,
    np.nan,
]
ORDERS = [0, 1, 2, 0.5, 2.3, -1, -1.5]
NOT_UFUNCS = {"where", "complex", "real", "imag"}


def samples(dtype):
    kind = np.dtype(dtype).kind
    if kind == "c":
        return np.array([0.5 + 1j, -2 - 0.25j, 3, -1.5, 2j, 1e-9 + 1e-9j, 0.5 - 1j, 11 + 7j], dtype)
    if kind == "f":
        return np.array(REALS).astype(dtype)
    if kind == "b":
        return np.array([False, True])
    limits = np.iinfo(dtype)
    return np.array([0, 1, 2, 3, 7, 8, 65, -1, -2, -7, limits.min, limits.max]).astype(dtype)


def assert_near(ours, expected, name, slack=16):
    """Each element, with its sign, in units of the last place."""
    expected = expected.astype("float32") if expected.dtype == "float16" else expected
    assert ours.dtype == expected.dtype, name
    got = ours.to_numpy()
    limits = np.finfo(expected.dtype) if expected.dtype.kind in "fc" else None
    np.testing.assert_allclose(
        got, expected, slack * limits.eps if limits else 0, limits.tiny if limits else 0, err_msg=name
    )
    if expected.dtype.kind == "f" and not name.endswith(("max", "min", "maximum", "minimum")):
        assert np.array_equal(np.signbit(got) & (got == 0), np.signbit(expected) & (got == 0)), name


@pytest.mark.parametrize("dtype", ALL_TYPES)
def test_every_function_of_numpys_gives_its_values_and_its_type(yard, dtype):
    x = samples(dtype)
    remote = yard.asarray(x, tile=5)
    names = sorted(
        name
        for name in yard._connection.elementwise_functions - NOT_UFUNCS
        if isinstance(getattr(np, name, 0), np.ufunc)
    )
    assert len(names) > 60
    for name in names:
        ufunc = getattr(np, name)
        theirs, ours = ((x, x[:, None])[: ufunc.nin], (remote, remote[:, None])[: ufunc.nin])
        if name == "power" and x.dtype.kind == "i":
            theirs, ours = (x, abs(x[:7, None])), (remote, abs(remote[:7, None]))
        try:
            expected = ufunc(*theirs)
        except TypeError:
            with pytest.raises(TypeError):
                ufunc(*ours)
            continue
        if name == "log1p" and x.dtype.kind == "c":  # NumPy's loses the digits of a small real part
            expected = scipy.special.log1p(x)
        if expected.dtype == "float16":
            expected = ufunc(*(operand.astype("float32") for operand in theirs))
        if name != "reciprocal" or x.dtype.kind in "fc":
            assert_near(ufunc(*ours), expected, name, 64 if x.dtype.kind == "c" else 8)


def test_every_special_function_gives_scipys_values(yard):
    x = np.array([0, 1e-8, 0.3, 1, 2.5, 9.75, 33, 170, -0.4, -2.6, np.nan])
    names = {
        name
        for name in yard._connection.elementwise_functions - NOT_UFUNCS
        if not isinstance(getattr(np, name, 0), np.ufunc)
    }
    assert {"erf", "gamma", "kv", "hankel1"} <= names
    for name in sorted(names):
        function = getattr(scipy.special, name)
        orders, points = ([np.array(ORDERS)[:, None]], x[1:]) if function.nin == 2 else ([], x)
        got, expected = function(*orders, yard.asarray(points, tile=4)), function(*orders, points)
        np.testing.assert_allclose(got.to_numpy(), expected, 1e-11, 1e-300, err_msg=name, strict=True)
    assert scipy.special.kv(1.5, yard.zeros(1))[0] == np.inf


@pytest.mark.parametrize("name", ["exp", "log", "sin", "cos", "tanh"])
def test_vectorised_functions_are_accurate_and_the_same_in_any_place(yard, name):
    x = np.concatenate(
        [random(3001) * scale for scale in (1e-20, 1e-3, 1, 30, 1e4, 1e9)] + [np.arange(999) * np.pi / 2]
    )
    function = getattr(np, name)
    assert_near(function(yard.asarray(x)), function(x), name, 4)
    assert np.array_equal(
        function(yard.asarray(x, tile=333)).to_numpy(), function(yard.asarray(x)).to_numpy(), True
    )


def test_a_workflow_promotes_as_numpy_does(cluster):
    arrays = {name + "_": np.array([1, 0, 1], name) for name in ALL_TYPES}
    texts = [f"{a} + {b}" for a, b in itertools.combinations(arrays, 2)]
    texts += [
        form.format(a) for a in arrays for form in ("{} * 2", "{} / 2", "{} + 0.5", "{} - 1j", "{} < 300")
    ]
    result = cluster.run(
        [f"R{k} = {text}" for k, text in enumerate(texts)], [f"R{k}" for k in range(len(texts))], **arrays
    )
    for k, text in enumerate(texts):
        np.testing.assert_array_equal(result[f"R{k}"], eval(text, {}, arrays), text, strict=True)


def test_a_workflow_compares_and_chooses(cluster):
    a, v = np.round(3 * random((7, 5))), np.arange(5)
    expected = {
        "where(A > 0 and not V == 2, A // 2, A % 3)": np.where((a > 0) & (v != 2), a // 2, a % 3),
        "A < 0 or V >= 3": (a < 0) | (v >= 3),
        "floor(A / 2) + ceil(log2(V + 1))": np.floor(a / 2) + np.ceil(np.log2(v + 1)),
        "erf(A) * erf(0.5)": scipy.special.erf(a) * scipy.special.erf(0.5),
        "elementwise(hypot, A, V)": np.hypot(a, v),
        'evaluate("A B multiply @2 add 2.5 maximum float32", A, V)': np.maximum(2 * a * v, 2.5).astype(
            "float32"
        ),
        "fold(A, minimum, 1)": a.min(1),
        "take(A, arange(3, 6, -2), V)": a[6:0:-2],
        "nonzero(A)": np.flatnonzero(a),
    }
    result = cluster.run(
        [f"R{k} = {text}" for k, text in enumerate(expected)],
        [f"R{k}" for k in range(len(expected))],
        tile=3,
        A=a,
        V=v,
    )
    for k, values in enumerate(expected.values()):
        assert_same(result[f"R{k}"], values, slack=4)


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex128"])
def test_fusing_changes_no_bit(cluster, dtype):
    apart = [
        "a = -X",
        "b = a * X",
        "c = b / 3",
        "d = exp(c)",
        "e = cos(X)",
        "f = d * e",
        "g = f + 1",
        "Z = g ** 2",
    ]
    long = [
        "W = " + " + ".join(f"X * {k}.5" for k in range(40)),
        "V = X * 0.5",
        {"for": "k in 1..40", "do": ["U = X * (k + 0.5)", "V = V + U"]},
    ]
    result = cluster.run(
        ["Y = (exp(-X * X / 3) * cos(X) + 1) ** 2", *apart, *long],
        list("YZVW"),
        tile=37,
        X=random((90, 41), dtype),
    )
    assert np.array_equal(result["Y"], result["Z"]) and np.array_equal(result["V"], result["W"])


def test_an_expression_needs_no_memory_but_its_result(cluster):
    def peak(step):
        workflow = make_workflow(
            [step], dict(Y=dict(keep="y"), X=dict(keep="x")), X=dict(rows=2048, cols=2048)
        )
        return cluster.stub.EstimateJob(api.EstimateJobRequest(workflow=workflow))

    fused, copied = peak("Y = exp(-X * X / 2) * cos(X) + 1"), peak("Y = copy(X)")
    assert (fused.tasks, list(fused.array_bytes)) == (copied.tasks, list(copied.array_bytes))


def test_a_formula_reads_its_operands_before_a_later_call_changes_them(cluster):
    a = 4 * np.eye(4)
    result = cluster.run("B = A * 2 + cholesky(A, overwrite=true)", ["B"], A=a)
    assert_same(result["B"], a * 2 + np.sqrt(a))


@pytest.mark.parametrize(
    ("step", "words"),
    [
        ('evaluate("A B add", A)', "B is neither"),
        ('evaluate("A add", A)', "needs 2 values"),
        ('evaluate("A A", A)', "one value"),
        ('evaluate("A @5 add", A)', "unknown word '@5'"),
        ('evaluate("A 1e30 multiply int8", A)', "does not fit int8"),
        ('evaluate("A", A, shape="2x5")', "do not match"),
        ("bitwise_and(A, 1)", "does not take float64"),
        ("convert(A, int8) + 300", "300 does not fit in int8"),
        ("take(A, arange(2, 3))", "index 4 is out of bounds"),
        ("take(A, A)", "vector of integers"),
        ("fold(slice(A, 0, 0), maximum)", "no elements"),
    ],
)
def test_a_wrong_formula_or_index_is_refused(cluster, step, words):
    assert words in cluster.fail(f"B = {step}", A=np.ones((4, 4))).message


def test_a_wrong_index_or_value_leaves_the_array_intact(yard):
    a = yard.asarray(np.arange(9), tile=2)
    for values, indices in [([5, 5], [0, 9]), ([1, np.nan], [0, 8])]:
        with pytest.raises(ty.InputError):
            yard.routines.set_part(a, np.array(values), np.array(indices))
        assert_same(a, np.arange(9))


@pytest.mark.parametrize("dtype", ["float32", "complex128", "int8"])
@pytest.mark.parametrize("shape", [(23, 10), (5, 200), (2, 1)])
def test_a_product_with_its_own_adjoint_takes_half_the_work(cluster, dtype, shape):
    a = (3 * random(shape, "complex128" if dtype == "complex128" else "float64")).astype(dtype)
    wide = a.astype("float64") if dtype == "int8" else a
    result = cluster.run(
        ["G = matmul(A, A, trans_b=c)", "H = matmul(A, A, trans_a=c)"], ["G", "H"], tile=4, A=a
    )
    assert_same(result["G"], wide @ wide.conj().T)
    assert_same(result["H"], wide.conj().T @ wide)
    assert np.array_equal(result["G"], result["G"].conj().T)
    whole = cluster.run(
        ["G = matmul(A, B, trans_b=c)", "H = matmul(A, B, trans_a=c)"], ["G", "H"], tile=4, A=a, B=a
    )
    assert result.job.flops < (0.7 if shape[1] > 1 else 1) * whole.job.flops
