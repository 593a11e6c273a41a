"""The singular value decomposition, by the direct method."""

from typing import Any

from numpy.typing import ArrayLike

from tileyard._arrays.array import Array
from tileyard._operations.operation import Operation, call, connection_of
from tileyard._values.elements import Host, floating, is_sparse
from tileyard.linalg._operands import general, matrix


def svd(
    a: ArrayLike,
    full_matrices: bool = True,
    compute_uv: bool = True,
    overwrite_a: bool = False,
    check_finite: bool = True,
    lapack_driver: str = "gesdd",
) -> Any:
    """(u, s, vh) with a = u diag(s) vh, or only s, which is a descending NumPy array.

    The full u is m x m, so a tall matrix wants `full_matrices=False`. Both drivers mean the same method.
    """
    if not isinstance(lapack_driver, str):
        raise TypeError("lapack_driver must be a string")
    if lapack_driver not in ("gesdd", "gesvd"):
        raise ValueError(f"lapack_driver must be 'gesdd' or 'gesvd', not {lapack_driver!r}")
    if is_sparse(a):
        raise ValueError("svd needs a dense matrix: use svds for a few triplets, or pass a.toarray()")
    given = matrix(a)
    operation = Operation("svd", connection_of([given]))
    expression, _ = general(operation, given, floating(given.dtype), overwrite_a)
    if not compute_uv:
        (values,) = operation.fields(call("svd", expression, vectors=False), "values")
        return Array(values).to_numpy()
    expression = call("svd", expression, full=bool(full_matrices))
    left, values, right = operation.fields(expression, "left", "values", "right")
    return Array(left), Array(values).to_numpy(), Array(right).H


def svdvals(a: ArrayLike, overwrite_a: bool = False, check_finite: bool = True) -> Host:
    """The singular values of `svd` alone."""
    values: Host = svd(a, compute_uv=False, overwrite_a=overwrite_a, check_finite=check_finite)
    return values
