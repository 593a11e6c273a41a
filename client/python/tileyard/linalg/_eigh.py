"""Eigenvalues and eigenvectors of a Hermitian matrix, by the direct method."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike

from tileyard._arrays.array import Array
from tileyard._connection.stored import View
from tileyard._operations.operation import Operand, Operation, call, connection_of
from tileyard._values.elements import Host, floating, is_sparse
from tileyard.linalg._cholesky import is_own_factor
from tileyard.linalg._factors import MatrixOrFactors, is_pair
from tileyard.linalg._operands import square, triangle

_STANDARD_DRIVERS = ("ev", "evd", "evr", "evx")
_GENERALIZED_DRIVERS = ("gv", "gvd", "gvx")
_SUBSET_DRIVERS = ("evr", "evx", "gvx")


def _check_driver(driver: str | None, generalized: bool, subset: bool) -> None:
    """The cluster has one method. A driver is only checked, so that what SciPy refuses is refused here."""
    if driver is None:
        return
    if driver not in (drivers := _GENERALIZED_DRIVERS if generalized else _STANDARD_DRIVERS):
        raise ValueError(
            f"{'with' if generalized else 'without'} b, driver is one of {drivers}, not {driver!r}"
        )
    if subset and driver not in _SUBSET_DRIVERS:
        raise ValueError(f"driver {driver!r} cannot compute subsets of eigenvalues: leave out driver")


def _selection(n: int, by_index: Sequence[int] | None, by_value: Sequence[float] | None) -> dict[str, object]:
    """The routine's arguments for one of SciPy's subsets."""
    if by_index is not None and by_value is not None:
        raise ValueError("give subset_by_index or subset_by_value, not both")
    if by_index is not None and n > 0:
        first, last = map(int, by_index)
        if not 0 <= first <= last < n:
            raise ValueError(f"subset_by_index needs 0 <= first <= last <= {n - 1}, not ({first}, {last})")
        return {"first": first, "count": last - first + 1}
    if by_value is not None:
        low, high = map(float, by_value)
        if not low < high:
            raise ValueError(f"subset_by_value needs low < high, not ({low}, {high})")
        return {"low": low, "high": high}
    return {}


def _second_matrix(b: Any, shape: tuple[int, ...]) -> Operand:
    """b, or the factor in the pair that cho_factor gave for it."""
    given = square(b[0] if is_pair(b) else b)
    if is_pair(b) and (isinstance(b[1], Array) or not is_own_factor(given, b[1])):
        raise ValueError("b is a matrix, or a pair as tileyard's cho_factor gave it")
    if given.shape != shape:
        raise ValueError(f"the shapes of a {shape} and b {given.shape} do not match")
    return given


def eigh(
    a: ArrayLike,
    b: MatrixOrFactors | None = None,
    *,
    lower: bool = True,
    eigvals_only: bool = False,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    type: int = 1,
    check_finite: bool = True,
    subset_by_index: Sequence[int] | None = None,
    subset_by_value: Sequence[float] | None = None,
    driver: str | None = None,
) -> Any:
    """(w, v) with a v = b v diag(w), or only w, which is an ascending NumPy array.

    `b` may be the pair that cho_factor gave, so that a loop factors it once. It is never overwritten.
    """
    if is_sparse(a) or is_sparse(b):
        raise ValueError("eigh needs dense matrices: use eigsh for a few pairs, or pass a.toarray()")
    _check_driver(driver, b is not None, subset_by_index is not None or subset_by_value is not None)
    given = square(a)
    others = [] if b is None else [_second_matrix(b, given.shape)]
    options = _selection(given.shape[0], subset_by_index, subset_by_value)
    if others and type not in (1, 2, 3):
        raise ValueError(f"type must be 1, 2 or 3, not {type!r}")

    dtype = floating(given.dtype, *(other.dtype for other in others))
    operation = Operation("eigh", connection_of([given, *others]))
    matrices = [triangle(operation, "a", given, dtype, lower)]
    operation.overwrite(given, overwrite_a, *others)
    for other in others:
        options["type"] = int(type)
        if is_pair(b) and isinstance(other, View):
            matrices.append(operation.use_record("b", other.stored))
        else:
            matrices.append(triangle(operation, "b", other, dtype, lower))
    # The check would compare the triangles. NaN and infinity are refused without it.
    options |= {"vectors": not eigvals_only, "check": False}
    fields = ["values"] if eigvals_only else ["values", "vectors"]
    values, *vectors = map(Array, operation.fields(call("eigh", *matrices, **options), *fields))
    return values.to_numpy() if eigvals_only else (values.to_numpy(), *vectors)


def eigvalsh(
    a: ArrayLike,
    b: MatrixOrFactors | None = None,
    *,
    lower: bool = True,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    type: int = 1,
    check_finite: bool = True,
    subset_by_index: Sequence[int] | None = None,
    subset_by_value: Sequence[float] | None = None,
    driver: str | None = None,
) -> Host:
    """The eigenvalues of `eigh` alone."""
    values: Host = eigh(
        a,
        b,
        lower=lower,
        eigvals_only=True,
        overwrite_a=overwrite_a,
        overwrite_b=overwrite_b,
        type=type,
        check_finite=check_finite,
        subset_by_index=subset_by_index,
        subset_by_value=subset_by_value,
        driver=driver,
    )
    return values
