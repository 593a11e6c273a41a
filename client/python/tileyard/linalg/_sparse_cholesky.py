"""What solve, cho_factor, cho_solve and slogdet do with a sparse matrix, SciPy's or the cluster's."""

from typing import Any

from numpy.typing import ArrayLike

from tileyard._arrays.array import Array, operand
from tileyard._arrays.sparse import SparseFactor
from tileyard._operations import sparse
from tileyard._operations.operation import Operand, Operation, call
from tileyard._values.elements import floating


def start(name: str, a: Any, *others: Operand) -> tuple[Operation, str]:
    """An operation, and its variable for the matrix or the factor."""
    stored = sparse.stored_of(a, *others)
    operation = Operation(name, stored.connection)
    return operation, operation.use_record("a", stored)


def factor(a: Any, check_finite: bool) -> SparseFactor:
    operation, matrix = start("cho_factor", a)
    return SparseFactor(*operation.record(call("sparse_cho_factor", matrix, check_finite=check_finite)))


def solve(
    a: Any, b: ArrayLike, check_finite: bool, wait: bool, trans: str = "n", refine: bool = False
) -> Array:
    if refine:
        raise ValueError("refinement needs a dense matrix: leave out refine")
    rhs = operand(b)
    operation, matrix = start("solve", a, rhs)
    # A matrix that is not checked may hold one triangle, and has no residual then.
    options = {"trans": trans, "residual": check_finite, "check_finite": check_finite}
    x = call("sparse_solve", matrix, operation.use("b", rhs), **options)
    return Array(operation.array(x, rhs.shape, floating(a.dtype, rhs.dtype), wait))
