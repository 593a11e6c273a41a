"""NumPy's and SciPy's ufuncs as formulas. NumPy itself gives each result's type, and each complaint."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tileyard._connection.connection import Connection
from tileyard._operations.formulas import Constant, Node, cast, function, sample
from tileyard._values.elements import DType, stored_dtype

# All other ufuncs have their own names in the cluster's table.
_NAMES = {"absolute": "abs", "conjugate": "conj", "deg2rad": "radians", "rad2deg": "degrees"}
# These convert their operands first.
_ON_FLOATS = {"fabs": "abs", "float_power": "power"}


def _is_numpys(ufunc: np.ufunc) -> bool:
    return getattr(np, ufunc.__name__, None) is ufunc


def _name_of(ufunc: np.ufunc) -> str:
    return (_NAMES | _ON_FLOATS).get(ufunc.__name__, ufunc.__name__)


def is_offered(ufunc: np.ufunc, dtypes: Sequence[DType], connection: Connection) -> bool:
    if not _is_numpys(ufunc) and any(dtype.kind == "c" for dtype in dtypes):
        return False
    return ufunc is np.positive or _name_of(ufunc) in connection.elementwise_functions


def _with_plain_numbers(operands: Sequence[Node], dtype: DType) -> list[Node]:
    """The cluster knows more about a number without a type, such as that its power is a square."""
    return [
        Constant(x.value.item())
        if isinstance(x, Constant) and isinstance(x.value, np.number)
        else x
        if isinstance(x, Constant)
        else cast(x, dtype)
        for x in operands
    ]


def apply_ufunc(ufunc: np.ufunc, operands: Sequence[Node], out: DType | None = None, **options: Any) -> Node:
    """`options` are `dtype` and `casting`, and `out` is the type of an array that is to take the result."""
    samples = [sample(x) for x in operands]
    if out is not None:
        ufunc(*samples, out=np.empty(0, out), **options)
    result = ufunc(*samples, **options)
    if all(isinstance(x, Constant) for x in operands):
        return Constant(result, next(filter(None, (x.connection for x in operands)), None))
    dtype = stored_dtype(result.dtype)
    if ufunc is np.positive:
        return cast(operands[0], dtype)
    if not _is_numpys(ufunc):
        operands = _with_plain_numbers(operands, np.finfo(dtype).dtype)
    elif ufunc.__name__ in _ON_FLOATS or (options.get("dtype") is not None and dtype.kind != "b"):
        operands = _with_plain_numbers(operands, dtype)
    elif any(isinstance(x, np.number) for x in samples):
        operands = _with_plain_numbers(operands, stored_dtype(np.result_type(*samples)))
    if ufunc is np.power and dtype.kind in "iu":
        exponent = operands[1]
        if isinstance(exponent, Constant) and np.less(exponent.value, 0):
            raise ValueError("Integers to negative integer powers are not allowed.")
        power = function("power", dtype, *operands)
        power.may_fail |= exponent.dtype.kind == "i" and not isinstance(exponent, Constant)
        return power
    return function(_name_of(ufunc), dtype, *operands)


def choose(condition: Node, x: Node, y: Node) -> Node:
    """numpy.where."""
    dtype = stored_dtype(np.where(np.empty(0, bool), sample(x), sample(y)).dtype)
    if all(isinstance(part, Constant) for part in (condition, x, y)):
        return Constant(
            np.where(*map(sample, (condition, x, y)))[()],
            condition.connection or x.connection or y.connection,
        )
    return function("where", dtype, condition, cast(x, dtype), cast(y, dtype))
