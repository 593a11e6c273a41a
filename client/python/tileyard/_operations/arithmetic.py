"""NumPy's arithmetic. Shapes and types are worked out here, so that each function returns at once."""

import cmath
from typing import Any, Literal

import numpy as np

from tileyard._connection.stored import Trans, View
from tileyard._operations.operation import Operand, Operation, call, connection_of
from tileyard._values.elements import DType, Shape, floating, require_matrix, stored_dtype
from tileyard._values.scalars import Number, literal

_BINARY = {"add", "subtract", "multiply", "divide", "power", "maximum", "minimum"}
_UNARY = {"negative", "positive", "absolute", "conjugate", "sqrt", "exp", "log", "sin", "cos", "tanh"}
# The names of the ufuncs that run in the cluster. Their routines have the same names, except for these three.
UFUNCS = _BINARY | _UNARY
_ROUTINES = {"absolute": "abs", "conjugate": "conj", "positive": "copy"}


def apply(routine: str, view: View, shape: tuple[int, ...], dtype: DType, **values: object) -> View:
    """Calls a routine on one array. `shape` and `dtype` are those of its result."""
    operation = Operation(routine, view.stored.connection)
    return operation.array(call(routine, operation.use("a", view), **values), shape, dtype)


def unary(ufunc: np.ufunc, view: View) -> View:
    routine = _ROUTINES.get(ufunc.__name__, ufunc.__name__)
    return apply(routine, view, view.shape, ufunc.resolve_dtypes((view.dtype, None))[-1])


def _dtype_for_promotion(operand: Any) -> Any:
    """Python's numbers adapt to the array beside them, and NumPy's do not."""
    if hasattr(operand, "dtype"):
        return operand.dtype
    return next(kind for kind in (int, float, complex) if isinstance(operand, kind))


def _require_replaceable(target: View, shape: Shape, dtype: DType) -> None:
    """NumPy's rules for an operator in place."""
    if target.field:
        raise ValueError("a part of a record, such as a factorisation, cannot change: change a copy() of it")
    if shape != target.shape:
        raise ValueError(f"a result of shape {shape} cannot be put in place of one of shape {target.shape}")
    if not np.can_cast(dtype, target.dtype, "same_kind"):
        raise TypeError(
            f"an array of {target.dtype} cannot hold a result of {dtype}: convert it with astype() first, "
            "or use the operator without ="
        )


def _rounded(number: Number, dtype: DType) -> Any:
    """Floats stay double: the cluster rounds them, unless single precision cannot hold them."""
    return (dtype if dtype.kind == "i" else np.promote_types(dtype, "float64")).type(number)


def binary(ufunc: np.ufunc, a: Operand | Number, b: Operand | Number, out: View | None = None) -> View:
    """If `out` is given, the result replaces its elements, and the call waits."""
    operands: dict[str, Any] = {"a": a, "b": b}
    shape = np.broadcast_shapes(*(getattr(operand, "shape", ()) for operand in operands.values()))
    if len(shape) > 2 and any(getattr(x, "shape", ()) not in (shape, (), (1,)) for x in operands.values()):
        raise ValueError("the shapes of arrays of more than two dimensions must be the same")
    dtype = stored_dtype(ufunc.resolve_dtypes((*map(_dtype_for_promotion, operands.values()), None))[-1])
    if out is not None:
        _require_replaceable(out, shape, dtype)
    operation = Operation(ufunc.__name__, connection_of(operands.values()))
    with_number = any(getattr(operand, "ndim", 0) == 0 for operand in operands.values())

    def expression(label: str, operand: Any) -> str:
        if isinstance(operand, View):
            used = operation.use(label, operand)
            return call("convert", used, type=dtype.name) if with_number and operand.dtype != dtype else used
        if np.ndim(operand) > 0:
            return operation.use(label, operand, dtype)
        number = _rounded(operand, dtype)
        if dtype.kind == "c" and not cmath.isfinite(number):
            return operation.use(label, np.array([number], dtype))
        # A real number keeps a Hermitian array in one triangle.
        return literal(number if np.iscomplexobj(operand) else number.real)

    result = call(ufunc.__name__, *(expression(label, operand) for label, operand in operands.items()))
    if out is None:
        return operation.array(result, shape, dtype)
    operation.replace(out, result, dtype)
    return out


def assign(target: View, value: View) -> None:
    """Replaces the elements of `target`, which keeps its tile size. It waits."""
    _require_replaceable(target, value.shape, value.dtype)
    layout, operation = target.layout(), Operation("assign", target.stored.connection)
    height, width = layout.tile_height, layout.tile_width
    if target.trans != "n":
        height, width = width, height
    retiled = call("redistribute", operation.use("a", value), tile=height, tile_width=width)
    operation.replace(target, retiled, value.dtype)


def _untransposed(operand: Operand) -> tuple[Operand, Trans]:
    return (operand.base(), operand.trans) if isinstance(operand, View) else (operand, "n")


def matmul(a: Operand, b: Operand) -> Any:
    """A View, or a number for two vectors."""
    require_matrix(max(a.shape, b.shape, key=len), "matmul")
    if a.shape[-1] != b.shape[0]:
        raise ValueError(f"matmul: the shapes {a.shape} and {b.shape} do not match")
    shape, dtype = a.shape[:-1] + b.shape[1:], floating(np.result_type(a.dtype, b.dtype))
    (a, trans_a), (b, trans_b) = _untransposed(a), _untransposed(b)
    operation = Operation("matmul", connection_of([a, b]))
    left, right = operation.use("a", a, dtype), operation.use("b", b, dtype)
    if a.ndim == 1 and b.ndim == 2:
        left = call("transpose", call("as_matrix", left))
        return operation.array(f"as_vector({call('matmul', left, right, trans_b=trans_b)})", shape, dtype)
    product = call("matmul", left, right, trans_a=trans_a, trans_b=trans_b)
    return (
        operation.array(product, shape, dtype) if shape else operation.number(f"element({product}, 0)", dtype)
    )


def transpose(view: View, trans: Trans) -> View:
    """It copies nothing, unless the result is a plain conjugate."""
    require_matrix(view.shape, "a transpose")
    if view.dtype.kind != "c":
        trans = "t"
    if view.ndim == 1:
        return view if trans == "t" else unary(np.conjugate, view)
    if view.trans == "n":
        return view.transposed(trans)
    return view.base() if view.trans == trans else unary(np.conjugate, view.base())


def total(view: View, axis: int | None, how: Literal["plain", "mean", "fro", "max"] = "plain") -> Any:
    """The sum, the mean, the length or the largest magnitude: a View, or a number if no axis is left."""
    if axis is not None and not -view.ndim <= axis < view.ndim:
        raise np.exceptions.AxisError(axis, view.ndim)
    dtype = np.dtype("int64") if view.dtype.kind == "i" and how == "plain" else floating(view.dtype)
    if how in ("fro", "max"):
        dtype = np.finfo(dtype).dtype
    operation = Operation("sum", view.stored.connection)
    whole = axis is None or view.ndim == 1
    along = None if axis is None or whole else (axis + (view.trans != "n")) % view.ndim
    expression = call("sum", operation.use("a", view.base()), axis=along, how=how)
    if view.trans == "c":
        expression = call("conj", expression)
    if axis is None or whole:
        return operation.number(expression, dtype)
    others = tuple(extent for k, extent in enumerate(view.shape) if k != axis % view.ndim)
    return operation.array(expression, others, dtype)
