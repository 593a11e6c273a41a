"""Least squares, of any rank."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tileyard._arrays.array import Array, operand
from tileyard._connection.stored import View
from tileyard._operations.operation import Operand, Operation, call, connection_of
from tileyard._values.elements import Host
from tileyard._values.scalars import from_scalar
from tileyard.linalg._operands import general, matrix, right_hand_side


def _require_finite(b: Operand) -> None:
    if isinstance(b, View):
        operation = Operation("norm", b.stored.connection)
        b = operation.number(call("norm", operation.use("b", b), ord="max"), np.dtype("float64"))
    if not np.isfinite(np.asarray(b)).all():
        raise ValueError("b has NaN or infinity")


def lstsq(
    a: ArrayLike,
    b: ArrayLike,
    cond: float | None = None,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    lapack_driver: str | None = None,
) -> tuple[Array, Any, int, Host | None]:
    """(x, residues, rank, s), where x has the least norm of those that fit best.

    Singular values below `cond` times the largest are dropped. Without `cond`, none is, unless a is rank
    deficient whatever the units of its columns. The driver "gelsy" saves the work of `s` and `residues`.
    """
    if lapack_driver not in (None, "gelsd", "gelsy", "gelss"):
        raise ValueError(f"LAPACK driver {lapack_driver!r} is not found")
    # These two begin with SciPy's words.
    if len(shape := operand(a).shape) < 2:
        raise ValueError(f"Input array a must be a matrix, not of shape {shape}")
    given = matrix(a)
    if (shape := operand(b).shape)[0] != given.shape[0]:
        raise ValueError(f"Shape mismatch: the shapes of a {given.shape} and b {shape} differ in their rows")
    rhs, dtype = right_hand_side(given, b)
    (m, n), real = given.shape, np.finfo(dtype).dtype
    with_values = lapack_driver != "gelsy"
    measured = (m > n and with_values) or n == 0
    # LAPACK takes a negative cond for the machine's precision.
    rtol = None if cond is None else float(cond) if cond >= 0 else float(np.finfo(dtype).eps)

    operation = Operation("lstsq", connection_of([given, rhs]))
    source, writable = general(operation, given, dtype, overwrite_a, rhs)
    target = operation.use("b", rhs)
    misfit = f"{target} - matmul({source}, x)"
    if measured and overwrite_a and writable:
        # The residues are the last rows of Qᴴ b, which need no a. So b is checked before a is spoilt.
        if check_finite:
            _require_finite(rhs)
        if isinstance(given, View) and given.dtype != dtype:
            source = call("convert", source, type=dtype.name)
        operation.step("F = " + call("qr", source, overwrite=True, check=check_finite))
        source, misfit = "F", call("slice", call("apply_q", "F", target, trans="c"), row=n, rows=m - n)
    options = {"overwrite": writable and not measured, "check_finite": check_finite, "rtol": rtol}
    values = residues = None
    if with_values:
        operation.step("fit = " + call("lstsq_fit", source, target, **options))
        operation.step("x = fit.X")
        operation.step("rank = fit.rank")
        values = Array(operation.keep_array("fit.values", (min(m, n),), real))
    else:
        operation.step("x = " + call("lstsq", source, target, **options))
    x = Array(View(operation.keep("x"), (n, *rhs.shape[1:]), dtype))
    if measured:
        squares = f"sum(as_matrix(abs({misfit}) ** 2), axis=0)"
        residues = Array(operation.keep_array(squares, rhs.shape[1:] or (1,), real))
    scalars = operation.run().scalars
    rank = int(from_scalar(scalars["rank"])) if "rank" in scalars else min(m, n)

    s = None if values is None else values.to_numpy()
    if residues is None:
        return x, np.empty(0, real), rank, s
    sums = residues.to_numpy() if rank == n else np.full(residues.shape, np.nan, real)
    return x, sums if rhs.ndim == 2 else sums[0], rank, s
