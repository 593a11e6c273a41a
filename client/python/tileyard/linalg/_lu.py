"""The LU factorisation with row pivoting."""

from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from tileyard._arrays.array import Array, operand
from tileyard._connection.stored import Stored, View
from tileyard._operations.operation import Operation, call, connection_of
from tileyard._values.elements import Host, floating
from tileyard.linalg._operands import general, matrix, right_hand_side, square, trans_of

Pivoting = Literal["auto", "partial", "tournament"]


def lu_factor(
    a: ArrayLike,
    overwrite_a: bool = False,
    check_finite: bool = True,
    *,
    pivoting: Pivoting = "auto",
    wait: bool = True,
) -> tuple[Array, Array]:
    """(lu, piv), for lu_solve, inv, slogdet and cond. A singular matrix only warns, as in SciPy."""
    if pivoting not in get_args(Pivoting):
        raise ValueError(f"pivoting must be one of {get_args(Pivoting)}, not {pivoting!r}")
    given = matrix(a)
    dtype = floating(given.dtype)
    operation = Operation("lu_factor", connection_of([given]))
    expression, writable = general(operation, given, dtype, overwrite_a)
    options = dict(overwrite=writable, check_finite=check_finite, allow_singular=True, pivoting=pivoting)
    operation.step("F = " + call("lu", expression, **options))
    record = operation.keep("F")
    operation.finish(wait)
    pivots = View(record, (min(given.shape),), np.dtype("int64"), "pivots")
    return Array(View(record, given.shape, dtype, "LU")), Array(pivots)


def own_record(factors: object, pivots: object) -> Stored | None:
    """The record behind a pair that is as lu_factor gave it."""
    if not (isinstance(factors, Array) and isinstance(pivots, Array)):
        return None
    first, second = factors._view, pivots._view
    fits = first.stored is second.stored and (first.field, first.trans, second.field) == ("LU", "n", "pivots")
    return first.stored if fits else None


def _row_order(pivots: Array, rows: int) -> Host:
    """Row i of L U is row order[i] of a."""
    order = np.arange(rows)
    for row, pivot in enumerate(pivots.to_numpy()):
        order[row], order[pivot] = order[pivot], order[row]
    return order


def lu_solve(
    lu_and_piv: tuple[ArrayLike, ArrayLike],
    b: ArrayLike,
    trans: int = 0,
    overwrite_b: bool = False,
    check_finite: bool = True,
    *,
    wait: bool = True,
) -> Array:
    """Solves op(a) x = b, given a's LU factorisation."""
    factors = square(lu_and_piv[0])
    rhs, dtype = right_hand_side(factors, b)
    pivots = operand(lu_and_piv[1])
    operation = Operation("lu_solve", connection_of([factors, rhs, pivots]))
    options = {"trans": trans_of(trans), "check_finite": check_finite}
    if record := own_record(*lu_and_piv):
        x = call("solve", operation.use_record("a", record), operation.use("b", rhs), **options)
    else:
        arguments = operation.use("lu", factors), operation.use("b", rhs)
        x = call("solve", *arguments, "pivots=" + operation.use("piv", pivots), **options)
    return Array(operation.array(x, rhs.shape, dtype, wait))


def lu(
    a: ArrayLike,
    permute_l: bool = False,
    overwrite_a: bool = False,
    check_finite: bool = True,
    p_indices: bool = False,
    *,
    pivoting: Pivoting = "auto",
) -> tuple[Array | Host, ...]:
    """(P, L, U) with a = P L U; or (P L, U); or with `p_indices`, a NumPy vector P with a = (L U)[P]."""
    factors, pivots = lu_factor(a, overwrite_a, check_finite, pivoting=pivoting)
    (m, n), k = factors.shape, len(pivots)
    operation = Operation("lu", factors._view.stored.connection)
    packed = operation.use("a", factors._view)
    operation.step(
        "L = " + call("redistribute", call("slice", packed, row=0, rows=m, cols=k), structure="lower")
    )
    operation.step("add_diagonal(L, -diagonal(L))")
    operation.step("add_diagonal(L, 1)")
    lower = Array(View(operation.keep("L"), (m, k), factors.dtype))
    top = call("slice", packed, row=0, rows=k, cols=n)
    upper = Array(operation.keep_array(call("redistribute", top, structure="upper"), (k, n), factors.dtype))
    operation.run()

    indices = np.argsort(_row_order(pivots, m))
    if p_indices and not permute_l:
        return indices, lower, upper
    # P[i, j] is 1 where j is indices[i], which the cluster can build from distances.
    operation = Operation("permutation", operation.connection)
    distances = call("pairwise", operation.use("p", indices), operation.use("q", np.arange(m)))
    real = np.finfo(factors.dtype).dtype
    p = Array(operation.array(call("convert", f"maximum(1 - {distances}, 0)", type=real.name), (m, m), real))
    return (p @ lower, upper) if permute_l else (p, lower, upper)
