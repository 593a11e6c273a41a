"""The QR factorisation."""

from typing import Literal

from numpy.typing import ArrayLike

from tileyard._arrays.array import Array, operand
from tileyard._operations.operation import Operand, Operation, call, connection_of
from tileyard._values.elements import floating
from tileyard._values.tiling import Tiling
from tileyard.linalg._operands import general, matrix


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
