"""The pseudoinverse and the rank, which both drop the singular values below a cut-off."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tileyard._arrays.array import Array, operand
from tileyard._operations.operation import Operand, Operation, call, connection_of
from tileyard._values.elements import floating
from tileyard._values.scalars import from_scalar
from tileyard.linalg._operands import matrix, square, triangle


def _cut_off(a: Operand, atol: float | None, rtol: float | None) -> dict[str, float]:
    """The routines' arguments. Values above atol + rtol times the largest count."""
    atol = 0 if atol is None else atol
    rtol = max(a.shape) * float(np.finfo(floating(a.dtype)).eps) if rtol is None else rtol
    if not (atol >= 0 and rtol >= 0):
        raise ValueError(f"the tolerances must not be negative, but are {atol} and {rtol} (relative)")
    return {"atol": float(atol), "rtol": float(rtol)}


def _inverse(operation: Operation, expression: str, a: Operand, return_rank: bool) -> Any:
    inverse = Array(operation.keep_array(expression, a.shape[::-1], floating(a.dtype)))
    job = operation.run()
    return (inverse, int(from_scalar(job.scalars["rank"]))) if return_rank else inverse


def pinv(
    a: ArrayLike,
    *,
    atol: float | None = None,
    rtol: float | None = None,
    return_rank: bool = False,
    check_finite: bool = True,
) -> Any:
    """The Moore-Penrose inverse, or the pair of it and the rank. NaN and infinity are always refused."""
    given = matrix(a)
    cut_off = _cut_off(given, atol, rtol)
    operation = Operation("pinv", connection_of([given]))
    expression = operation.use("a", given, floating(given.dtype))
    return _inverse(operation, call("pinv", expression, **cut_off), given, return_rank)


def pinvh(
    a: ArrayLike,
    atol: float | None = None,
    rtol: float | None = None,
    lower: bool = True,
    return_rank: bool = False,
    check_finite: bool = True,
) -> Any:
    """As `pinv`, from the eigenvalues of the Hermitian matrix that one triangle of `a` stands for."""
    given = square(a)
    cut_off = _cut_off(given, atol, rtol)
    operation = Operation("pinvh", connection_of([given]))
    expression = triangle(operation, "a", given, floating(given.dtype), lower)
    return _inverse(operation, call("pinvh", expression, check=False, **cut_off), given, return_rank)


def matrix_rank(
    A: ArrayLike, tol: float | None = None, hermitian: bool = False, *, rtol: float | None = None
) -> Any:
    """As numpy.linalg.matrix_rank. With `hermitian`, only the lower triangle is read."""
    if tol is not None and rtol is not None:
        raise ValueError("give tol or rtol, not both")
    given = operand(A)
    dtype = floating(given.dtype)
    operation = Operation("matrix_rank", connection_of([given]))
    if given.ndim == 1:
        return int(operation.number(call("norm", operation.use("A", given), ord="max"), np.dtype(float)) != 0)
    given = square(A) if hermitian else matrix(A)
    cut_off = _cut_off(given, tol, rtol if tol is None else 0)
    if hermitian:
        expression = triangle(operation, "A", given, dtype, lower=True)
    else:
        expression = operation.use("A", given, dtype)
    rank = call("matrix_rank", expression, hermitian=bool(hermitian), check=False, **cut_off)
    return operation.number(rank, np.dtype(np.intp))
