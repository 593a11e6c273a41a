"""Structure never changes a value: each routine equals NumPy on the full matrix that an array stands for."""

import itertools
import re

import grpc
import numpy as np
import pytest
import scipy.io
import scipy.sparse
from scipy.spatial.distance import cdist

import tileyard as ty
from harness.operands import STRUCTURES, TYPES, Operands
from tileyard.v1.error_pb2 import Error

TRANSPOSES = {
    "{}": np.copy,
    "transpose({})": np.transpose,
    "transpose({}, conjugate=true)": lambda a: a.conj().T,
}
BINARY = ["add", "subtract", "multiply", "divide", "power", "maximum", "minimum"]
UNARY = ["negative", "abs", "sqrt", "exp", "log", "sin", "cos", "tanh", "conj", "real", "imag"]
IN_PLACE = {"add_diagonal", "rank_update", "fill", "stencil", "gauss_seidel", "set_part"}
# The solvers and sparse matrices have tests of their own, and the rest compute no value from a matrix.
ELSEWHERE = re.compile(
    "cholesky|cho_factor|lu|qr|apply_q|form_q|solve|solve_triangular|lstsq|inverse|logdet|cond|eigsh|svds"
    "|lstsq_fit|eigh|svd|pinvh?|matrix_rank|spectral_norm|sparse.*|map_reduce|gups.*|empty_cholesky.*"
    "|compress.*|to_dense|explained_variance"
)


def operand(job, name, shape, dtype, structure):
    """Small whole numbers. Half of the complex ones are real, and so lie on the branch cuts if negative."""
    values = job.rng.integers(-3, 4, shape).astype(dtype)
    if values.dtype.kind == "c":
        values.imag = job.rng.integers(-3, 4, shape) * job.rng.integers(0, 2, shape)
    return job.add(name, values, structure)


def floating(a):
    return a.astype(float) if a.dtype.kind == "i" else a


def elementwise(a, b):
    cases = {f"{name}(A)": getattr(np, name)(a) for name in UNARY}
    cases |= {"A * 2": a * 2, "A * -2": a * -2, "A / 2": a / 2, "A / -2": a / -2, "2 / A": 2 / a}
    cases |= {"1 - A": 1 - a, "A + 2j": a + 2j, "A * 2j": a * 2j, "A ** 2": a * a, "copy(A)": a}
    for name in set(BINARY) - {"power"}:
        cases |= {f"{name}(A, B)": getattr(np, name)(a, b), f"{name}(A, A)": getattr(np, name)(a, a)}
    return cases | {"power(abs(A) + 1, B / 2)": (abs(a) + 1) ** (b / 2)}


def others(a, b):
    x, (rows, cols) = floating(a), a.shape
    wide = a.astype(complex)
    cases = {
        "convert(A, complex128)": wide,
        "sqrt(convert(A, complex128))": np.sqrt(wide),
        "log(convert(A, complex128) - 5)": np.log(wide - 5),
        "redistribute(A, 5, 2, structure=full)": a,
        "redistribute(A, tile=2)": a,
        "redistribute(A, structure=lower)": np.tril(a),
        "redistribute(A, structure=upper)": np.triu(a),
        "transpose(A)": a.T,
        "slice(A, 1, 5, 1, 5)": a[1:6, 1:6],
        "slice(A, 6, -1, 0, -1, -2, 3)": a[6::-2, ::3],
        "as_matrix(as_vector(slice(A, 2, 1)))": a[2][:, None],
        "diagonal(A)": a.diagonal(),
        "take(A, arange(3, 6, -2), arange(4, 1))": a[6:0:-2, 1:5],
        "nonzero(A)": np.flatnonzero(a),
        "fold(real(A), minimum, 1)": a.real.min(1),
        "fold(A, logical_and, 0)": a.all(0),
        "elementwise(equal, A, B)": a == b,
        "evaluate('D E add C subtract', 0, 0, 1, A, B)": a + b - 1,
        "element(A, 1, 6)": a[1, 6],
        "element(A, 6, 1)": a[6, 1],
        "reshape(A, -1)": a.ravel(),
        f"reshape(A, {cols}, 1, {rows})": a.reshape(cols, 1, rows),
        "matmul(A, B, trans_b=t)": floating(a @ b.T),
        "matmul(A, B, trans_a=t)": floating(a.T @ b),
        "matmul(B, A, trans_b=c)": floating(b @ a.conj().T),
        "matmul(as_vector(slice(B, 0, -1, 0, 1)), A)": floating(b[:, 0] @ a),
        "norm(A)": np.linalg.norm(a),
        "norm(A, one)": np.linalg.norm(a, 1),
        "norm(A, inf)": np.linalg.norm(a, np.inf),
        "norm(A, max)": abs(a).max(),
        "fft(A)": np.fft.fftn(a),
        "ifft(A, axis=1)": np.fft.ifft(a),
        "histogram(real(A), 7, -3.5, 3.5).counts": np.histogram(a.real, 7, (-3.5, 3.5))[0],
        "histogram(real(B), 3, -4, 4, real(A) / 1).counts": np.histogram(
            b.real, 3, (-4, 4), weights=a.real.astype(float)
        )[0],
        "pairwise(real(A), tile=3)": cdist(a.real, a.real).astype(x.real.dtype),
    }
    for axis in (None, 0, 1):
        text = str(axis).lower()
        cases |= {
            f"sum(A, {text})": a.sum(axis),
            f"sum(A, {text}, mean)": a.mean(axis),
            f"sum(A, {text}, fro)": np.linalg.norm(a, axis=axis),
            f"sum(A, {text}, max)": abs(x).max(axis),
            f"cumsum(A, {text})": a.cumsum(axis),
        }
    for axis in (0, 1):
        cases[f"sort(real(A), {axis})"] = np.sort(a.real, axis)
        cases[f"argsort(real(A), {axis})"] = np.argsort(a.real, axis, kind="stable")
    return cases


def expectations(a, b):
    """The zeros of the operands are meant to give infinities and NaN."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return elementwise(a, b) | others(a, b)


@pytest.mark.parametrize("structure", STRUCTURES)
@pytest.mark.parametrize("dtype", TYPES)
def test_every_routine_equals_numpy_on_the_full_matrix(cluster, dtype, structure):
    for text, turn in TRANSPOSES.items():
        job = Operands((dtype, structure, text))
        shape = (8, 8) if structure == "symmetric" else job.pick([(8, 8), (7, 9), (10, 7)])
        a = turn(operand(job, "A", shape, dtype, structure))
        b = turn(
            operand(job, "B", shape, job.pick([dtype, *TYPES]), job.pick([structure, structure, "full"]))
        )
        if structure in ("lower", "upper"):  # the zeros that are not stored have no sign to conjugate
            a = np.tril(a) if (structure == "lower") == (text == "{}") else np.triu(a)
        turned = {
            re.sub(r"\b[AB]\b", text.format(r"\g<0>"), call): value
            for call, value in expectations(a, b).items()
        }
        # A number or a part of a complex one that is infinite leaves the other part to the library.
        job.check(cluster, {k: v for k, v in turned.items() if np.isrealobj(v) or np.isfinite(v).all()})


@pytest.mark.parametrize("dtype", TYPES)
def test_both_halves_of_a_symmetric_result_take_numpys_branch(cluster, dtype):
    job = Operands(dtype)
    a, b = (operand(job, name, (9, 9), dtype, "symmetric") for name in "AB")
    with np.errstate(divide="ignore", invalid="ignore"):
        cases = elementwise(a, b) | {text.format("A"): turn(a) for text, turn in TRANSPOSES.items()}
    cases |= {"transpose(A / -1)": (a / -1).T, "slice(A, 1, 5, 1, 5)": a[1:6, 1:6]}
    for call in ("A ** 2", "divide(A, A)", "power(abs(A) + 1, B / 2)"):
        del cases[call]  # libraries differ in the sign of the zero that these give
    roots = {
        f"sqrt(convert({call}, complex128) - 30)": np.sqrt(value.astype(complex) - 30)
        for call, value in cases.items()
        if np.isfinite(value).all()
    }
    job.check(cluster, roots)


@pytest.mark.parametrize("route", ["data", "file", "upload"])
def test_a_real_matrix_that_is_stored_as_hermitian_comes_back_with_its_bits(cluster, tmp_path, route):
    a = -(np.add.outer(np.arange(5.0), np.arange(5.0)) + 1)
    given = a.astype(complex)
    np.save(tmp_path / "a.npy", a)
    cluster.upload("real_hermitian", given, tile=2, structure="symmetric")
    source = {"data": given, "file": dict(file=tmp_path / "a.npy"), "upload": dict(use="real_hermitian")}[
        route
    ]
    layouts = {"A": dict(tile=2, structure="symmetric", type="complex128")}
    steps = ["R = sqrt(A)", "corner = sqrt(element(A, 0, 4))", f"save(A, '{tmp_path}/b.npy')"]
    result = cluster.run(steps, ["A", "R"], layouts=layouts, A=source)
    assert result["A"].tobytes() == np.load(tmp_path / "b.npy").tobytes() == given.tobytes()
    np.testing.assert_allclose(result["R"], np.sqrt(given))
    assert result["corner"] == pytest.approx(np.sqrt(given[0, 4]))


@pytest.mark.parametrize("structure", STRUCTURES)
def test_routines_in_place_change_the_elements_that_are_stored(cluster, structure):
    for dtype, trans in itertools.product(TYPES, "nc"):
        job = Operands((dtype, structure, trans))
        c = operand(job, "C", (8, 8), dtype, structure)
        a = operand(job, "A", (8, 8), dtype, job.pick(STRUCTURES))
        steps = ["D = C", "add_diagonal(D, diagonal(real(A)))", "F = C", "fill(F, ones)"]
        steps += ["E = C", "set_part(E, 7, elements=arange(8, step=9))"]
        expected = {"D": c + np.diag(a.diagonal().real), "F": job.add("_", np.ones_like(c), structure)}
        expected["E"] = np.where(np.eye(8, dtype=bool), 7, c)
        if c.dtype.kind != "i":
            steps.append(f"rank_update(A, C, alpha=2, beta=-1, trans={trans})")
            product = a @ a.conj().T if trans == "n" else a.conj().T @ a
            expected["C"] = job.add("_", 2 * product - c, structure)
        result = job.run(cluster, steps, list(expected))
        for name, value in expected.items():
            np.testing.assert_array_equal(result[name], value, f"{steps} on {job.layouts}", strict=True)
    for step in ("gauss_seidel(A)", "stencil(A, 'gauss_seidel')") if structure != "full" else ():
        assert "needs a full array" in cluster.fail(step, A=dict(rows=4, cols=4, structure=structure)).message


def test_no_routine_is_left_out(yard):
    tested = set(re.findall(r"(\w+)\(", " ".join(expectations(np.ones((8, 8)), np.ones((8, 8))))))
    table = yard._connection.elementwise_functions  # all are evaluated in one way
    assert {name for name in yard.routines if not ELSEWHERE.fullmatch(name)} == tested | IN_PLACE | table


@pytest.mark.parametrize("structure", STRUCTURES)
def test_tile_kernels_read_a_diagonal_tile_as_the_full_matrix_has_it(cluster, structure):
    job = Operands(structure)
    given, zeros = job.values((4, 4), "complex128"), np.zeros((4, 4), complex)
    np.fill_diagonal(given, 1)
    a = job.add("A", given, structure)
    uplo = "lower" if structure == "lower" else "upper"
    steps = ["gemm(A[0,0], A[0,0], G[0,0], trans_a=t)", "axpy(A[0,0], X[0,0])", "copy(A[0,0], Y[0,0])"]
    steps.append(f"syrk(A[0,0], S[0,0], uplo={uplo})")
    layouts = {name: dict(structure=structure) for name in "AS"}
    result = cluster.run(steps, list("GXYS"), layouts=layouts, A=given, **dict.fromkeys("GXYS", zeros))
    square = job.add("S", a @ a.conj().T, "upper" if structure == "full" else structure)
    for name, value in dict(G=a.T @ a, X=a, Y=a, S=square).items():
        np.testing.assert_allclose(result[name], value, atol=1e-13)


@pytest.mark.parametrize(
    ("step", "structure", "words"),
    [
        ("add_diagonal(A, 1j)", "symmetric", "Hermitian"),
        ("add_diagonal(A, diagonal(A) * 1j)", "symmetric", "Hermitian"),
        ("laset(A[0,0], beta=1j)", "symmetric", "Hermitian"),
        ("scal(A[0,0], 1j)", "symmetric", "Hermitian"),
        ("tril(A[0,0])", "symmetric", "zeros in one half"),
        ("syrk(A[0,1], A[0,0])", "upper", "only its upper triangle"),
    ],
)
def test_a_change_that_the_structure_cannot_hold_is_refused(cluster, step, structure, words):
    error = cluster.fail(step, A=dict(rows=4, cols=4, tile=2, type="complex128", structure=structure))
    assert error.reason == Error.INVALID_INPUT and words in error.message


def ways_in(cluster, yard, folder, dtype):
    """Each stores a matrix as symmetric, and gives back the full one or the message of its refusal."""
    layout = dict(tile=3, structure="symmetric")

    def workflow(source, steps="B = A", layouts=layout):
        arguments = dict(steps=steps, outputs=["B"], layouts={"A": layouts}, A=source)
        try:
            return cluster.run(**arguments)["B"]
        except AssertionError:
            return cluster.fail(**arguments).message

    def file(a):
        np.save(folder / "a.npy", a)
        return workflow(dict(file=folder / "a.npy"))

    def blocks(a):
        try:
            cluster.upload("hermitian", a, **layout)
        except grpc.RpcError as refusal:
            return refusal.details()
        return cluster.download("hermitian")

    def entries(a):
        scipy.io.mmwrite(folder / "a.mtx", scipy.sparse.coo_array(a), symmetry="general")
        done = cluster.cli("put", "a.mtx", "hermitian", "--structure", "symmetric", check=False)
        return done.stderr if done.returncode else cluster.download("hermitian")

    def python(a):
        try:
            return yard.asarray(a, **layout).to_numpy()
        except (ValueError, ty.InputError) as refusal:
            return str(refusal)

    def redistribute(a):
        return workflow(a, "B = redistribute(A, structure=symmetric)", dict(tile=3, tile_width=2))

    # Text is read in double precision.
    return [workflow, file, blocks, python, redistribute] + [entries] * (dtype == "complex128")


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_a_complex_symmetric_matrix_is_refused_on_every_way_in(cluster, yard, tmp_path, dtype):
    job = Operands(dtype)
    below = np.tril(job.values((8, 8), dtype), -1)
    lower, one_pair = below + np.eye(8, dtype=dtype), np.eye(8, dtype=dtype)
    one_pair[7, 1] = one_pair[1, 7] = 1j
    hermitian, rounding = lower + below.conj().T, 1 + 2 * np.finfo(dtype).eps
    for store in ways_in(cluster, yard, tmp_path, dtype):
        for a in (lower + below.T * rounding, one_pair, hermitian + np.diag(np.arange(8) * 1j).astype(dtype)):
            outcome = store(a)
            assert isinstance(outcome, str) and "not Hermitian" in outcome, store
        for a in (hermitian, lower, lower + np.triu(job.values((8, 8), dtype), 1)):
            np.testing.assert_allclose(store(a), hermitian, rtol=1e-7, err_msg=str(store))
    cluster.cli("rm", "hermitian")
