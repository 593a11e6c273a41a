"""Square systems and inverses."""

from numpy.typing import ArrayLike

from tileyard._arrays.array import Array
from tileyard._arrays.compressed import CompressedMatrix
from tileyard._arrays.sparse import SparseMatrix
from tileyard._connection.stored import View
from tileyard._errors import NotConvergedError, SingularError
from tileyard._operations.operation import Operand, Operation, call, connection_of
from tileyard._values.elements import DType, floating, is_sparse
from tileyard.linalg import _compressed, _sparse_cholesky
from tileyard.linalg._factors import MatrixOrFactors, factored
from tileyard.linalg._operands import general, hermitian, right_hand_side, square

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
        if dtype.kind != "c":
            return call("redistribute", half, structure="symmetric"), True
        # The diagonal is set aside: it is not mirrored, and a Hermitian matrix has only its real part.
        operation.step("half = " + call("redistribute", half, structure="lower"))
        operation.step("middle = diagonal(half)")
        operation.step("add_diagonal(half, -middle)")
        operation.step("whole = half + " + call("transpose", "half", conjugate=kind == "her"))
        operation.step(f"add_diagonal(whole, {'real(middle)' if kind == 'her' else 'middle'})")
        return "whole", True
    for structure in _TRIANGLES.get(kind, ()):
        expression, writable = call("redistribute", expression, structure=structure), True
    return expression, writable


def solve(
    a: ArrayLike | SparseMatrix | CompressedMatrix,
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
    if isinstance(a, CompressedMatrix) and _kind(assume_a) not in _TRIANGLES:
        return _compressed.solve(a, b, check_finite, wait, refine)
    if is_sparse(a):
        if _kind(assume_a) != "pos":
            raise ValueError(
                'a sparse matrix is solved by Cholesky only: pass assume_a="pos" if it is positive definite'
            )
        return _sparse_cholesky.solve(
            a, b, check_finite, wait, trans="t" if transposed else "n", refine=refine
        )
    given, kind = square(a), _kind(assume_a)
    if refine and kind in _TRIANGLES:
        raise ValueError(f"a {kind} matrix is not factored, so there is nothing to refine: leave out refine")
    rhs, dtype = right_hand_side(given, b)
    # Refinement multiplies by the whole matrix, which must then be what its triangle stands for.
    overwrite = overwrite_a and (check_finite or not refine)

    def attempt(in_place: bool) -> Array:
        operation = Operation("solve", connection_of([given, rhs]))
        expression, writable = _coefficients(
            operation, given, dtype, kind, lower, overwrite, check_finite, rhs
        )
        options = {"trans": "t" if transposed else "n", "check_finite": check_finite}
        if kind in _TRIANGLES:
            routine = "solve_triangular"
            options |= {"uplo": _TRIANGLES[kind][-1]}
        else:
            routine = "solve"
            options |= {"assume": "pos" if kind == "pos" else "gen", "refine": refine}
            options |= {"overwrite": writable and in_place, "residual": False}
        x = call(routine, expression, operation.use("b", rhs), **options)
        return Array(operation.array(x, rhs.shape, dtype, wait))

    given_up = overwrite and isinstance(given, View) and given.whole
    is_copy = not isinstance(given, View) or given.trans != "n" or kind in ("sym", "her")
    if kind == "pos" or kind in _TRIANGLES or not is_copy or given_up:
        return attempt(in_place=True)
    # LU overwrites the cluster's copy, which halves the memory. The few matrices that must be factored again,
    # by QR or with a better scaling, are then copied again.
    if wait:
        try:
            return attempt(in_place=True)
        except (NotConvergedError, SingularError) as error:
            if error.index:  # a pivot is exactly zero
                raise
    return attempt(in_place=False)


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
        if assume_a is not None or lower:
            raise ValueError("factors say what their matrix is: leave out assume_a and lower")
        operation, record, factor = found
        return Array(operation.array(call("inverse", record), factor.shape, factor.dtype, wait))
    given, kind = square(a), _kind(assume_a)
    dtype = floating(given.dtype)
    operation = Operation("inv", connection_of([given]))
    expression, writable = _coefficients(operation, given, dtype, kind, lower, overwrite_a, check_finite)
    assume = "pos" if kind == "pos" else "gen"
    inverse = call("inverse", expression, assume=assume, overwrite=writable, check_finite=check_finite)
    return Array(operation.array(inverse, given.shape, dtype, wait))
