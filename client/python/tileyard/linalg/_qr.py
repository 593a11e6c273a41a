"""The QR factorisation and least squares."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from tileyard._arrays.array import Array, operand
from tileyard._connection.stored import View
from tileyard._operations.operation import Operand, Operation, call, connection_of
from tileyard._values.elements import Host, floating
from tileyard._values.tiling import Tiling
from tileyard.linalg._operands import general, matrix, right_hand_side


def _factor(
    name: str, a: Operand, pivoting: bool, overwrite: bool, check: bool, *others: Operand
) -> Operation:
    """An operation whose variable F is the factorisation."""
    if pivoting:
        raise NotImplementedError("QR with column pivoting is not offered")
    operation = Operation(name, connection_of([a, *others]))
    expression, writable = general(operation, a, floating(a.dtype), overwrite, *others)
    operation.step("F = " + call("qr", expression, overwrite=writable, check=check))
    return operation


def qr(
    a: ArrayLike,
    overwrite_a: bool = False,
    lwork: int | None = None,
    mode: Literal["full", "r", "economic"] = "full",
    pivoting: bool = False,
    check_finite: bool = True,
    *,
    wait: bool = True,
) -> tuple[Array, ...]:
    """(Q, R), or (R,) in mode "r". The full Q is m x m, so a tall matrix wants mode "economic"."""
    if mode not in ("full", "r", "economic"):
        raise ValueError(f"mode must be 'full', 'r' or 'economic', not {mode!r}")
    given = matrix(a)
    (m, n), dtype = given.shape, floating(given.dtype)
    operation = _factor("qr", given, pivoting, overwrite_a, check_finite)

    def identity(cols: int) -> str:
        return operation.declare("I", Tiling().generated((m, cols), dtype, "identity"))

    padded = mode != "economic" and m > n
    k = m if padded else min(m, n)
    results = []
    if mode != "r":
        results.append(
            operation.keep_array(f"apply_q(F, {identity(m)})" if padded else "form_q(F)", (m, k), dtype)
        )
    results.append(operation.keep_array(f"matmul({identity(n)}, F.R)" if padded else "F.R", (k, n), dtype))
    operation.finish(wait)
    return tuple(map(Array, results))


def qr_multiply(
    a: ArrayLike,
    c: ArrayLike,
    mode: Literal["left", "right"] = "right",
    pivoting: bool = False,
    conjugate: bool = False,
    overwrite_a: bool = False,
    overwrite_c: bool = False,
    *,
    wait: bool = True,
) -> tuple[Array, Array]:
    """(c Q, R), or (Q c, R) in mode "left", for the economic Q, which is never formed."""
    if mode not in ("left", "right"):
        raise ValueError(f"mode must be 'left' or 'right', not {mode!r}")
    given, other = matrix(a), operand(c)
    (m, n), k = given.shape, min(given.shape)
    if other.shape[0] != k if mode == "left" else other.shape[-1] != m:
        raise ValueError(f"the shapes of a {given.shape} and c {other.shape} do not match")
    operation = _factor("qr_multiply", given, pivoting, overwrite_a, True, other)
    product = operation.use("c", other)
    if mode == "left":
        shape = (m, *other.shape[1:])
        product = f"conj(apply_q(F, conj({product})))" if conjugate else f"apply_q(F, {product})"
    else:
        shape = (*other.shape[:-1], k)
        product = call("apply_q", "F", f"transpose({product})", trans="c" if conjugate else "t")
        product = f"transpose(slice({product}, 0, {k}))"
    result = operation.keep_array(product, shape, floating(given.dtype, other.dtype))
    r = operation.array("F.R", (k, n), floating(given.dtype), wait)
    return Array(result), Array(r)


def lstsq(
    a: ArrayLike,
    b: ArrayLike,
    cond: None = None,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    lapack_driver: str | None = None,
) -> tuple[Array, Host, int, None]:
    """(x, residues, rank, None), by QR. A matrix without full rank raises LinAlgError.

    All of LAPACK's drivers agree on such a matrix. `residues` is empty unless a is tall and not overwritten.
    """
    if cond is not None:
        raise NotImplementedError("lstsq needs full rank, so it has no cut-off: leave out cond")
    if lapack_driver not in (None, "gelsd", "gelsy", "gelss"):
        raise ValueError(f"LAPACK driver {lapack_driver!r} is not found")
    given = matrix(a)
    rhs, dtype = right_hand_side(given, b)
    (m, n), real = given.shape, np.finfo(dtype).dtype
    operation = Operation("lstsq", connection_of([given, rhs]))
    expression, writable = general(operation, given, dtype, overwrite_a, rhs)
    measured = m > n and not overwrite_a
    target = operation.use("b", rhs)
    operation.step(
        "x = "
        + call("lstsq", expression, target, overwrite=writable and not measured, check_finite=check_finite)
    )
    x = Array(View(operation.keep("x"), (n, *rhs.shape[1:]), dtype))
    if not measured:
        operation.run()
        return x, np.empty(0, real), min(m, n), None
    squares = f"sum(as_matrix(abs({target} - matmul({expression}, x)) ** 2), axis=0)"
    residues = Array(operation.array(squares, rhs.shape[1:] or (1,), real, wait=True)).to_numpy()
    return x, residues if rhs.ndim == 2 else residues[0], n, None
