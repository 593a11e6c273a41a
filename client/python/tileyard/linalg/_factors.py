"""Functions of a square matrix that also take its factorisation."""

from typing import Any, TypeGuard

from numpy.typing import ArrayLike

from tileyard._arrays.array import Array
from tileyard._connection.stored import View
from tileyard._operations.operation import Operation
from tileyard.linalg._cholesky import is_own_factor
from tileyard.linalg._lu import own_record

MatrixOrFactors = ArrayLike | tuple[Array, Any]


def is_pair(a: object) -> TypeGuard[tuple[Array, Any]]:
    """Whether `a` is meant as factors, and not as the two rows of a matrix."""
    return isinstance(a, tuple) and len(a) == 2 and isinstance(a[0], Array) and a[0].ndim == 2


def factored(name: str, a: object) -> tuple[Operation, str, View] | None:
    """If `a` is from cho_factor or lu_factor: an operation, its variable for the record, and the factor."""
    if not is_pair(a):
        return None
    factor = a[0]._view
    if not (own_record(*a) if isinstance(a[1], Array) else is_own_factor(factor, a[1])):
        raise ValueError(f"{name} takes a matrix, or a pair as tileyard's cho_factor or lu_factor gave it")
    operation = Operation(name, factor.stored.connection)
    return operation, operation.use_record("a", factor.stored), factor
