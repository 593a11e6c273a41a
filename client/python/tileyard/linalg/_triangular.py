"""Triangular systems."""

from numpy.typing import ArrayLike

from tileyard._arrays.array import Array
from tileyard._connection.stored import Trans, View
from tileyard._operations.operation import Operand, Operation, call, connection_of
from tileyard._values.tiling import Tiling
from tileyard.linalg._operands import right_hand_side, square, trans_of


class Substitution:
    """Writes solves with one triangle of `a`, which is uploaded once and never transposed."""

    def __init__(self, operation: Operation, a: Operand, lower: bool) -> None:
        self._view: Trans = a.trans if isinstance(a, View) else "n"
        self._complex = a.dtype.kind == "c"
        self._uplo = "lower" if lower == (self._view == "n") else "upper"
        base = a.base() if isinstance(a, View) else a
        self._matrix = operation.use("a", base, tiling=Tiling(structure="lower" if lower else "upper"))

    def solve(self, b: str, trans: Trans, **options: object) -> str:
        # The transpose of an adjoint is a conjugate, and conj(A) x = b means A conj(x) = conj(b).
        conjugated = self._complex and {self._view, trans} == {"t", "c"}
        if self._view != "n":
            trans = self._view if trans == "n" else "n"
        b = call("conj", b) if conjugated else b
        x = call("solve_triangular", self._matrix, b, uplo=self._uplo, trans=trans, **options)
        return call("conj", x) if conjugated else x


def solve_triangular(
    a: ArrayLike,
    b: ArrayLike,
    trans: int | str = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    *,
    wait: bool = True,
) -> Array:
    """Solves op(a) x = b with one triangle of a."""
    given = square(a)
    rhs, dtype = right_hand_side(given, b)
    operation = Operation("solve_triangular", connection_of([given, rhs]))
    x = Substitution(operation, given, lower).solve(
        operation.use("b", rhs),
        trans_of(trans),
        diag="unit" if unit_diagonal else "nonunit",
        check_finite=check_finite,
    )
    return Array(operation.array(x, rhs.shape, dtype, wait))
