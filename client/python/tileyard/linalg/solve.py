"""Square systems and inverses."""

from numpy.typing import ArrayLike

from tileyard.array import Array
from tileyard.elements import DType, floating, is_sparse
from tileyard.linalg import sparse_cholesky
from tileyard.linalg.factors import MatrixOrFactors, factored
from tileyard.linalg.operands import general, hermitian, right_hand_side, square
from tileyard.operation import Operand, Operation, call, connection_of
from tileyard.sparse import SparseMatrix

_SHORT = {"general": "gen", "symmetric": "sym", "hermitian": "her", "positive definite": "pos", None: "gen"}
_TRIANGLES = {"lower triangular": ["lower"], "upper triangular": ["upper"], "diagonal": ["lower", "upper"]}
_KINDS = {*_SHORT.values(), *_TRIANGLES, "tridiagonal", "banded"}


def _kind(assume_a: str | None) -> str:
    kind = _SHORT.get(assume_a, assume_a)
    if kind is None or kind not in _KINDS:
        raise ValueError(f"{assume_a!r} is not a recognized matrix structure")
    return kind


def _coefficients(
    operation: Operation,
    a: Operand,
    dtype: DType,
    kind: str,
    lower: bool,
    overwrite: bool,
    check: bool,
    *others: Operand,
) -> tuple[str, bool]:
    """The expression for the matrix that `a` stands for, and whether it may be overwritten."""
    if kind == "pos":
        return hermitian(operation, a, dtype, lower, overwrite, check, *others)
    expression, writable = general(operation, a, dtype, overwrite, *others)
    if kind in ("sym", "her"):
        half = expression if lower else call("transpose", expression, conjugate=kind == "her")
        if kind == "her" or dtype.kind != "c":
            return call("redistribute", half, structure="symmetric"), True
        operation.step("half = " + call("redistribute", half, structure="lower"))
        operation.step("whole = half + transpose(half)")
        operation.step("add_diagonal(whole, -diagonal(half))")
        return "whole", True
    for structure in _TRIANGLES.get(kind, ()):
        expression, writable = call("redistribute", expression, structure=structure), True
    return expression, writable


def solve(
    a: ArrayLike | SparseMatrix,
    b: ArrayLike,
    lower: bool = False,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    assume_a: str | None = None,
    transposed: bool = False,
    *,
    refine: bool = False,
    wait: bool = True,
) -> Array:
    """Solves a x = b: by Cholesky if `assume_a` is "pos", by substitution if triangular, and else by LU.

    `refine` factors in single precision, and corrects the solution to double precision.
    """
    if is_sparse(a):
        if _kind(assume_a) != "pos":
            raise ValueError(
                'a sparse matrix is solved by Cholesky only: pass assume_a="pos" if it is positive definite'
            )
        return sparse_cholesky.solve(
            a, b, check_finite, wait, trans="t" if transposed else "n", refine=refine
        )
    given, kind = square(a), _kind(assume_a)
    rhs, dtype = right_hand_side(given, b)
    operation = Operation("solve", connection_of([given, rhs]))
    expression, writable = _coefficients(operation, given, dtype, kind, lower, overwrite_a, check_finite, rhs)
    arguments = expression, operation.use("b", rhs)
    options = {"trans": "t" if transposed else "n", "check": check_finite}
    if kind in _TRIANGLES:
        x = call("solve_triangular", *arguments, uplo=_TRIANGLES[kind][-1], **options)
    else:
        assume = "pos" if kind == "pos" else "gen"
        x = call(
            "solve", *arguments, assume=assume, overwrite=writable, refine=refine, residual=False, **options
        )
    return Array(operation.array(x, rhs.shape, dtype, wait))


def inv(
    a: MatrixOrFactors,
    overwrite_a: bool = False,
    check_finite: bool = True,
    *,
    assume_a: str | None = None,
    lower: bool = False,
    wait: bool = True,
) -> Array:
    """The inverse of a matrix, or from the result of cho_factor or lu_factor."""
    if found := factored("inv", a):
        operation, record, factor = found
        return Array(
            operation.array(call("inverse", record, check=check_finite), factor.shape, factor.dtype, wait)
        )
    given, kind = square(a), _kind(assume_a)
    dtype = floating(given.dtype)
    operation = Operation("inv", connection_of([given]))
    expression, writable = _coefficients(operation, given, dtype, kind, lower, overwrite_a, check_finite)
    assume = "pos" if kind == "pos" else "gen"
    inverse = call("inverse", expression, assume=assume, overwrite=writable, check=check_finite)
    return Array(operation.array(inverse, given.shape, dtype, wait))
