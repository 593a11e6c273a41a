"""What the solvers do with a compressed covariance, or its factor."""

from numpy.typing import ArrayLike

from tileyard._arrays.array import Array, operand
from tileyard._arrays.compressed import Compressed, CompressedFactor, CompressedMatrix
from tileyard._operations.operation import call
from tileyard._values.elements import floating, require_matrix


def factor(a: Compressed) -> CompressedFactor:
    operation, matrix = a._start("cho_factor")
    return CompressedFactor(*operation.record(call("cho_factor", matrix)))


def solve(a: Compressed, b: ArrayLike, check_finite: bool, wait: bool, refine: bool = False) -> Array:
    rhs = operand(b)
    require_matrix(rhs.shape, "a right-hand side")
    operation, matrix = a._start("solve")
    x = call("solve", matrix, operation.use("b", rhs), check_finite=check_finite, refine=refine)
    return Array(operation.array(x, rhs.shape, floating(a.dtype, rhs.dtype), wait))


def explained_variance(c_and_lower: tuple[CompressedFactor, bool], cross: CompressedMatrix) -> Array:
    """The diagonal of C K⁻¹ Cᵀ, from cho_factor(K) and the covariance C between new points and those of K.

    Both are compressed, and C may have its two sets in either order. The prior variance less this is that of
    a prediction.
    """
    root = c_and_lower[0] if isinstance(c_and_lower, tuple) else c_and_lower
    if not isinstance(root, CompressedFactor) or not isinstance(cross, CompressedMatrix):
        raise TypeError(
            "explained_variance needs a factor and a matrix that both come from pairwise with tol"
        )
    operation, matrix = root._start("explained_variance")
    explained = call("explained_variance", matrix, operation.use_record("cross", cross._stored))
    count = cross.shape[0] if cross.shape[1] == root.shape[0] else cross.shape[1]
    return Array(operation.array(explained, (count,), floating(root.dtype, cross.dtype), wait=True))
