"""The checks and conventions that SciPy's functions share."""

from tileyard._arrays.array import Array, operand
from tileyard._connection.connection import Connection
from tileyard._connection.stored import Trans, View
from tileyard._operations.operation import Operand, Operation, call
from tileyard._transfers.upload import upload
from tileyard._values.elements import DType, floating, require_matrix, stored_dtype
from tileyard._values.tiling import Tiling

_TRANS: dict[object, Trans] = {0: "n", 1: "t", 2: "c", "N": "n", "T": "t", "C": "c"}


def trans_of(trans: int | str) -> Trans:
    if trans not in _TRANS:
        raise ValueError(f"trans must be 0, 1, 2, 'N', 'T' or 'C', not {trans!r}")
    return _TRANS[trans]


def matrix(a: object) -> Operand:
    given = operand(a)
    if given.ndim != 2:
        raise ValueError(f"expected a matrix, not shape {given.shape}")
    return given


def square(a: object) -> Operand:
    given = matrix(a)
    if given.shape[0] != given.shape[1]:
        raise ValueError(f"expected a square matrix, not shape {given.shape}")
    return given


def remote(a: Operand, connection: Connection) -> Array:
    return Array(a if isinstance(a, View) else upload(connection, a, stored_dtype(a.dtype), Tiling()))


def right_hand_side(a: Operand, b: object) -> tuple[Operand, DType]:
    """Returns b as an operand, and the type of the solution."""
    given = operand(b)
    require_matrix(given.shape, "a right-hand side")
    if given.shape[0] != a.shape[0]:
        raise ValueError(f"the shapes of a {a.shape} and b {given.shape} do not match")
    return given, floating(a.dtype, given.dtype)


def general(
    operation: Operation, a: Operand, dtype: DType, overwrite: bool, *others: Operand, label: str = "a"
) -> tuple[str, bool]:
    """The expression for a matrix, and whether the routine may overwrite it."""
    expression = operation.use(label, a, dtype)
    is_copy = isinstance(a, View) and a.trans != "n"
    return expression, is_copy or operation.overwrite(a, overwrite, *others)


def hermitian(
    operation: Operation,
    a: Operand,
    dtype: DType,
    lower: bool,
    overwrite: bool,
    check: bool,
    *others: Operand,
    label: str = "a",
) -> tuple[str, bool]:
    """As `general`, for the Hermitian matrix that one triangle of `a` stands for. Only that is uploaded."""
    if not isinstance(a, View):
        tiling = Tiling(structure="lower")
        if lower:
            return operation.use(label, a, dtype, tiling), True
        mirrored = operation.use(label, a.T, dtype, tiling)
        return (call("conj", mirrored) if a.dtype.kind == "c" else mirrored), True
    expression, writable = general(operation, a, dtype, overwrite, *others, label=label)
    # A routine reads the lower triangle of a full array. Its check makes sure that the upper one agrees.
    if a.stores_triangle() or (writable and a.whole and (lower or check)):
        return expression, writable
    return call("redistribute", expression, structure="lower" if lower else "upper"), True


def triangle(operation: Operation, label: str, a: Operand, dtype: DType, lower: bool) -> str:
    """The same matrix, for a routine that reads only the lower triangle of a full array, and writes none."""
    if isinstance(a, View) and lower:
        return operation.use(label, a)
    return hermitian(operation, a, dtype, lower, False, False, label=label)[0]
