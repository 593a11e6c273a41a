"""The routines that work along an axis. Each returns at once."""

import math
import operator

import numpy as np

from tileyard._connection.stored import View
from tileyard._operations.operation import Operand, Operation, call, connection_of
from tileyard._operations.selection import reshaped
from tileyard._values.elements import DType, stored_dtype


def axis_index(axis: int, ndim: int) -> int:
    if not -ndim <= operator.index(axis) < ndim:
        raise np.exceptions.AxisError(axis, ndim)
    return operator.index(axis) % ndim


def _along(routine: str, a: Operand, axis: int | None, dtype: DType) -> View:
    """Without an axis, along all elements in C order."""
    along = 0 if axis is None else axis_index(axis, a.ndim)
    shape = (math.prod(a.shape),) if axis is None else a.shape
    operation = Operation(routine, connection_of([a]))
    given = operation.use("a", a)
    expression = call(routine, reshaped(given, a.shape, shape), axis=along)
    return operation.array(expression, shape, dtype)


def sort(a: Operand, axis: int | None, indices: bool) -> View:
    if a.dtype.kind == "c":
        raise TypeError("only integers and floats can be sorted: take real, imag or abs first")
    dtype = np.dtype("int64") if indices else stored_dtype(a.dtype)
    return _along("argsort" if indices else "sort", a, axis, dtype)


def cumsum(a: Operand, axis: int | None) -> View:
    dtype = stored_dtype(a.dtype)
    # NumPy adds unsigned integers in uint64, which wraps around later than int64 does.
    if not isinstance(a, View) and a.dtype.kind == "u" and np.any(a.sum(axis, "float64") >= 2.0**63):
        raise ValueError("the sums of these unsigned integers do not fit in int64: convert them to float64")
    return _along("cumsum", a, axis, np.dtype("int64") if dtype.kind in "biu" else dtype)
