"""The Cholesky factorisation. The cluster makes the lower factor; the upper one is a view of it."""

from typing import Any, overload

from numpy.typing import ArrayLike

from tileyard._arrays.array import Array
from tileyard._arrays.compressed import CompressedFactor, CompressedMatrix
from tileyard._arrays.sparse import SparseFactor, SparseMatrix
from tileyard._connection.stored import View
from tileyard._operations.operation import Operand, Operation, call, connection_of
from tileyard._values.elements import floating, is_sparse
from tileyard.linalg import _compressed, _sparse_cholesky
from tileyard.linalg._operands import hermitian, right_hand_side, square
from tileyard.linalg._triangular import Substitution


def _start(routine: str, a: object, lower: bool, overwrite: bool, check: bool) -> tuple[Operation, View]:
    given = square(a)
    dtype = floating(given.dtype)
    operation = Operation(routine, connection_of([given]))
    expression, writable = hermitian(operation, given, dtype, lower, overwrite, check)
    # The two routines have different names for the check of their input.
    scan = {"check" if routine == "cholesky" else "check_finite": check}
    factor = call(routine, expression, overwrite=writable, **scan)
    return operation, operation.keep_array(factor, given.shape, dtype)


@overload
def cholesky(a: CompressedMatrix, lower: bool = ..., overwrite_a: bool = ...) -> CompressedFactor: ...  # type: ignore[overload-overlap]


@overload
def cholesky(
    a: ArrayLike, lower: bool = ..., overwrite_a: bool = ..., check_finite: bool = ..., *, wait: bool = ...
) -> Array: ...


def cholesky(
    a: ArrayLike | CompressedMatrix,
    lower: bool = False,
    overwrite_a: bool = False,
    check_finite: bool = True,
    *,
    wait: bool = True,
) -> Any:
    """U with a = Uᴴ U, or with `lower` L with a = L Lᴴ."""
    if isinstance(a, CompressedMatrix):
        root = _compressed.factor(a)
        return root if lower else root.T
    operation, factor = _start("cholesky", a, lower, overwrite_a, check_finite)
    operation.finish(wait)
    return Array(factor if lower else factor.transposed("c"))


@overload
def cho_factor(  # type: ignore[overload-overlap]
    a: CompressedMatrix, lower: bool = ..., overwrite_a: bool = ...
) -> tuple[CompressedFactor, bool]: ...


@overload
def cho_factor(a: SparseMatrix, *, check_finite: bool = ...) -> tuple[SparseFactor, bool]: ...


@overload
def cho_factor(
    a: ArrayLike, lower: bool = ..., overwrite_a: bool = ..., check_finite: bool = ..., *, wait: bool = ...
) -> tuple[Array, bool]: ...


def cho_factor(
    a: ArrayLike | SparseMatrix | CompressedMatrix,
    lower: bool = False,
    overwrite_a: bool = False,
    check_finite: bool = True,
    *,
    wait: bool = True,
) -> tuple[Any, bool]:
    """(c, lower), for cho_solve, inv, slogdet and cond. With `overwrite_a`, a's tiles become the factor's.

    A sparse matrix has both triangles, and its c is a SparseFactor. That of a compressed one is a
    CompressedFactor, and always the lower.
    """
    if isinstance(a, CompressedMatrix):
        return _compressed.factor(a), True
    if is_sparse(a):
        return _sparse_cholesky.factor(a, check_finite), lower
    operation, record = _start("cho_factor", a, lower, overwrite_a, check_finite)
    operation.finish(wait)
    factor = View(record.stored, record.shape, record.dtype, "L")
    return Array(factor if lower else factor.transposed("c")), lower


def is_own_factor(c: Operand, lower: bool) -> bool:
    """Whether (c, lower) is as cho_factor gave it, and so stands for its record."""
    if not isinstance(c, View) or c.field != "L":
        return False
    return c.trans == ("n" if lower else "c" if c.dtype.kind == "c" else "t")


def cho_solve(
    c_and_lower: tuple[ArrayLike | SparseFactor | CompressedFactor, bool],
    b: ArrayLike,
    overwrite_b: bool = False,
    check_finite: bool = True,
    *,
    wait: bool = True,
) -> Array:
    """Solves a x = b, given a's Cholesky factor."""
    if isinstance(c_and_lower, CompressedFactor):
        raise TypeError("cho_solve needs the pair (factor, True), as cho_factor gives it")
    if isinstance(c_and_lower[0], CompressedFactor):
        return _compressed.solve(c_and_lower[0], b, check_finite, wait)
    if isinstance(c_and_lower[0], SparseFactor):
        return _sparse_cholesky.solve(c_and_lower[0], b, check_finite, wait)
    factor, lower = square(c_and_lower[0]), c_and_lower[1]
    rhs, dtype = right_hand_side(factor, b)
    operation = Operation("cho_solve", connection_of([factor, rhs]))
    x = operation.use("b", rhs)
    if isinstance(factor, View) and is_own_factor(factor, lower):
        x = call("solve", operation.use_record("a", factor.stored), x, check_finite=check_finite)
    else:
        triangle = Substitution(operation, factor, lower)
        x = triangle.solve(x, "n" if lower else "c", check_finite=check_finite)
        x = triangle.solve(x, "c" if lower else "n", check_finite=False)
    return Array(operation.array(x, rhs.shape, dtype, wait))
