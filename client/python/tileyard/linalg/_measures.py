"""Numbers that describe a matrix: determinants, norms and the condition."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tileyard._arrays.array import Array, operand
from tileyard._arrays.compressed import CompressedFactor, CompressedMatrix
from tileyard._arrays.sparse import SparseFactor
from tileyard._operations.operation import Operation, call, connection_of
from tileyard._values.elements import floating
from tileyard._values.scalars import from_scalar
from tileyard.linalg import _sparse_cholesky
from tileyard.linalg._factors import MatrixOrFactors, factored
from tileyard.linalg._operands import general, remote, square
from tileyard.linalg._svd import svdvals


class SlogdetResult(NamedTuple):
    sign: Any
    logabsdet: Any


def _logdet(a: object, overwrite: bool, check: bool, *fields: str) -> list[Any]:
    """The sign, and then these fields of the routine's record."""
    first = a[0] if isinstance(a, tuple) and a else None
    if isinstance(first, CompressedFactor):
        operation, record = first._start("slogdet")
        dtype, expression = first.dtype, call("logdet", record)
    elif isinstance(a, CompressedMatrix):
        operation, record = a._start("slogdet")
        dtype, expression = a.dtype, call("logdet", record)
    elif isinstance(first, SparseFactor):
        operation, record = _sparse_cholesky.start("slogdet", first)
        dtype, expression = first.dtype, call("logdet", record)
    elif found := factored("slogdet", a):
        operation, record, factor = found
        dtype, expression = factor.dtype, call("logdet", record)
    else:
        given = square(a)
        dtype, operation = floating(given.dtype), Operation("slogdet", connection_of([given]))
        expression, writable = general(operation, given, dtype, overwrite)
        expression = call("logdet", expression, overwrite=writable, check_finite=check)
    operation.step(f"D = {expression}")
    for field in ("sign", *fields):
        operation.step(f"its_{field} = D.{field}")
    scalars = operation.run().scalars
    sign, *others = (from_scalar(scalars[f"its_{field}"]) for field in ("sign", *fields))
    return [dtype.type(sign), *others]


def slogdet(
    a: MatrixOrFactors | CompressedMatrix | tuple[SparseFactor | CompressedFactor, bool],
    *,
    overwrite_a: bool = False,
    check_finite: bool = True,
) -> SlogdetResult:
    """As numpy.linalg.slogdet, of a matrix or from the result of cho_factor or lu_factor."""
    sign, logarithm = _logdet(a, overwrite_a, check_finite, "logdet")
    return SlogdetResult(sign, sign.real.dtype.type(logarithm))


def det(a: MatrixOrFactors, overwrite_a: bool = False, check_finite: bool = True) -> Any:
    """In double precision, as in SciPy. It overflows for most large matrices, where slogdet does not."""
    sign, product = _logdet(a, overwrite_a, check_finite, "det")
    if np.isinf(product):
        warnings.warn("the determinant has overflowed: use slogdet", RuntimeWarning, stacklevel=2)
    return np.promote_types(sign.dtype, "float64").type(product)


def _ratio_of_singular_values(a: Any, p: float | None) -> Any:
    values = svdvals(a)
    if values.size == 0:
        raise np.linalg.LinAlgError("cond is not defined on empty arrays")
    if values[0] == 0:
        return values.dtype.type(np.inf)
    with np.errstate(divide="ignore", over="ignore"):
        return values[-1] / values[0] if p == -2 else values[0] / values[-1]


def cond(a: MatrixOrFactors, p: float | None = 1) -> Any:
    """An estimate of the condition number in the 1-norm, or for a matrix in the infinity norm.

    For a matrix of any shape, `p` may also be 2 (or None) or -2, and the result is then exact.
    """
    found = factored("cond", a)
    if p in (None, 2, -2) and not found:
        return _ratio_of_singular_values(a, p)
    if p != 1 and (p != np.inf or found):
        raise NotImplementedError("cond takes only p=1, and for a matrix p=inf, 2 and -2")
    if found:
        operation, expression, _ = found
    else:
        given = square(a)
        operation = Operation("cond", connection_of([given]))
        expression = operation.use("a", given) if p == 1 else call("transpose", operation.use("a", given))
    return operation.number(call("cond", expression), np.dtype("float64"))


def _whole_norm(a: Array, order: str) -> Any:
    swapped = {"one": "inf", "inf": "one"} if a._view.trans != "n" else {}
    operation = Operation("norm", a._view.stored.connection)
    expression = call("norm", operation.use("a", a._view.base()), ord=swapped.get(order, order))
    return operation.number(expression, np.finfo(floating(a.dtype)).dtype)


def _matrix_norm(a: Array, order: float | str | None) -> Any:
    if order == -2:
        return svdvals(a).min()
    if order in (-1, -np.inf):
        return abs(a).sum(axis=0 if order == -1 else 1).min()
    names: dict[object, str] = {None: "fro", "fro": "fro", "f": "fro", 1: "one", np.inf: "inf"}
    names |= {2: "two", "nuc": "nuclear"}
    if order not in names:
        raise ValueError("Invalid norm order for matrices.")
    return _whole_norm(a, names[order])


def _line_norms(a: Array, axis: int, how: str) -> Any:
    dtype = np.finfo(a.dtype).dtype
    if a.ndim == 1:
        return a._part.number("sum", dtype, how=how)
    lines, along = (a.T, 1 - axis) if a._part.is_turned() else (a, axis)
    return Array(lines._part.array("sum", (a.shape[1 - axis],), dtype, axis=along, how=how))


def _norms_of_any_order(sizes: Array, order: float, axis: int) -> Any:
    """Each line is divided by the element that weighs most in it, so that no power overflows or vanishes."""
    dtype, limits = sizes.dtype, np.finfo("float64")
    if dtype != np.float64:
        sizes = sizes.astype("float64")
    heaviest = _line_norms(sizes if order > 0 else 1 / sizes, axis, "max")
    scale = np.minimum(np.maximum(heaviest, limits.smallest_subnormal), limits.max)
    scale = scale if order > 0 else 1 / scale
    totals = ((sizes / (scale[:, None] if axis else scale)) ** order).sum(axis)
    with np.errstate(divide="ignore"):  # an empty vector
        return (totals ** (1 / order) * scale).astype(dtype)


def _vector_norms(a: Array, order: float | str | None, axis: int) -> Any:
    if isinstance(order, str):
        raise ValueError(f"Invalid norm order {order!r} for vectors")
    order = 2 if order is None else order
    if order in (2, np.inf):
        return _line_norms(a, axis, "fro" if order == 2 else "max")
    if order == 0:
        return (a != 0).sum(axis).astype(np.finfo(a.dtype).dtype)
    if order == -np.inf:
        return abs(a).min(axis)
    if order == 1:
        return abs(a).sum(axis)
    return _norms_of_any_order(abs(a), order, axis)


def norm(
    a: ArrayLike,
    ord: float | str | None = None,
    axis: int | tuple[int, int] | None = None,
    keepdims: bool = False,
    check_finite: bool = True,
) -> Any:
    """A number, or an Array along an axis of a matrix."""
    given = operand(a)
    array = remote(given, connection_of([given]))
    if array.dtype.kind in "biu":
        array = array.astype("float64")
    listed = range(array.ndim) if axis is None else axis if isinstance(axis, tuple) else [axis]
    if any(not -array.ndim <= one < array.ndim for one in listed):
        raise np.exceptions.AxisError(f"axis {axis} is out of bounds for {array.ndim} dimensions")
    axes = [one % array.ndim for one in listed]
    if len(set(axes)) != len(axes):
        raise ValueError("Duplicate axes given.")
    if array.ndim > 2 and (ord is not None or axis is not None):
        raise NotImplementedError("of more than two dimensions, only the norm of all elements is offered")
    if array.ndim > 2:
        result = _whole_norm(array, "fro")
    elif len(axes) == 2:
        result = _matrix_norm(array.T if axes[0] else array, ord)
    else:
        result = _vector_norms(array, ord, axes[0])
    suspect = (
        isinstance(result, Array) or not np.isfinite(result) or (isinstance(ord, int | float) and ord <= 0)
    )
    if check_finite and suspect and not np.isfinite(_whole_norm(array, "max")):
        raise ValueError("array must not contain infs or NaNs")
    if not keepdims:
        return result
    if isinstance(result, Array):
        return result[:, None] if axes[0] else result[None, :]
    return np.reshape(result, (1,) * array.ndim)
