"""numpy.linalg, by tileyard.linalg. A stack of matrices is a loop."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from tileyard import linalg
from tileyard._arrays.array import Array, matmul
from tileyard._numpy.creation import eye
from tileyard._numpy.products import for_each_matrix
from tileyard._numpy.reductions import Axes, axes_of, count_along
from tileyard._numpy.registry import Function, implements, lift, remote
from tileyard._numpy.views import moveaxis
from tileyard._values.elements import floating
from tileyard.linalg._measures import SlogdetResult
from tileyard.v1 import array_pb2


class EighResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class QRResult(NamedTuple):
    Q: Array
    R: Array


class SVDResult(NamedTuple):
    U: Array
    S: Array
    Vh: Array


def _matrices(a: Any, square: bool = False) -> Array:
    x = remote(a)
    if x.ndim < 2:
        raise np.linalg.LinAlgError(
            f"{x.ndim}-dimensional array given. Array must be at least two-dimensional"
        )
    if square and x.shape[-1] != x.shape[-2]:
        raise np.linalg.LinAlgError("Last 2 dimensions of the array must be square")
    return x


def _own(a: Array) -> Array:
    """A result that can be changed, as NumPy's can, although it may be part of a factorisation."""
    stored = a._part.contents.stored
    return a.copy() if stored and stored.field else a


def _is_lower(uplo: str) -> bool:
    if uplo.upper() not in ("L", "U"):
        raise ValueError("UPLO argument must be 'L' or 'U'")
    return uplo.upper() == "L"


def _by_triangle(function: Function, a: Array, lower: bool) -> Any:
    """Ours would read a stored triangle, where NumPy reads the zeros of the other."""

    def of_matrix(x: Array) -> Any:
        view = x._view
        unread = array_pb2.UPPER if lower == (view.trans == "n") else array_pb2.LOWER
        is_other = view.stores_triangle() and view.layout().structure == unread
        return function(x.copy(structure="full") if is_other else x, lower=lower)

    return for_each_matrix(of_matrix, a)


@implements(np.linalg.cholesky)
def cholesky(a: Any, /, *, upper: bool = False) -> Any:
    return _by_triangle(
        lambda x, lower: _own(linalg.cholesky(x, lower, wait=True)), _matrices(a, True), not upper
    )


@implements(np.linalg.inv)
def inv(a: Any) -> Any:
    return for_each_matrix(linalg.inv, _matrices(a, True))


@implements(np.linalg.solve)
def solve(a: Any, b: Any) -> Any:
    x, y = lift(a, b)
    if y.ndim == 1 and x.ndim > 2:
        return solve(x, y[:, None])[..., 0]
    return for_each_matrix(linalg.solve, _matrices(x, True), y)


@implements(np.linalg.det)
def det(a: Any) -> Any:
    return for_each_matrix(lambda x: linalg.det(x).astype(floating(x.dtype)), _matrices(a, True))


@implements(np.linalg.slogdet)
def slogdet(a: Any) -> SlogdetResult:
    return SlogdetResult(*for_each_matrix(linalg.slogdet, _matrices(a, True)))


@implements(np.linalg.eigh)
def eigh(a: Any, UPLO: str = "L") -> EighResult:
    x = _matrices(a, True)
    values, vectors = _by_triangle(linalg.eigh, x, _is_lower(UPLO))
    return EighResult(remote(values, x), vectors)


@implements(np.linalg.eigvalsh)
def eigvalsh(a: Any, UPLO: str = "L") -> Array:
    x = _matrices(a, True)
    return remote(_by_triangle(linalg.eigvalsh, x, _is_lower(UPLO)), x)


@implements(np.linalg.svdvals)
def svdvals(x: Any, /) -> Array:
    given = _matrices(x)
    return remote(for_each_matrix(linalg.svdvals, given), given)


@implements(np.linalg.svd)
def svd(a: Any, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False) -> Any:
    x = _matrices(a)
    if not compute_uv:
        return svdvals(x)
    left, values, right = for_each_matrix(lambda each: linalg.svd(each, full_matrices), x)
    return SVDResult(left, remote(values, x), right)


@implements(np.linalg.qr)
def qr(a: Any, mode: str = "reduced") -> Any:
    if mode not in ("reduced", "complete", "r"):
        raise (
            NotImplementedError(f"mode {mode!r}")
            if mode == "raw"
            else ValueError(f"Unrecognized mode {mode!r}")
        )
    if mode == "r":
        return for_each_matrix(lambda x: linalg.qr(x, mode="r")[0][: min(x.shape)].copy(), _matrices(a))
    return QRResult(
        *for_each_matrix(
            lambda x: linalg.qr(x, mode="full" if mode == "complete" else "economic"), _matrices(a)
        )
    )


@implements(np.linalg.pinv)
def pinv(a: Any, rcond: float | None = None, hermitian: bool = False, *, rtol: Any = 1e-15) -> Any:
    cutoff = rtol if rcond is None else rcond
    return for_each_matrix(
        lambda x: linalg.pinv(x, rtol=None if cutoff is None else float(cutoff)), _matrices(a)
    )


@implements(np.linalg.matrix_rank)
def matrix_rank(
    A: Any, tol: float | None = None, hermitian: bool = False, *, rtol: float | None = None
) -> Any:
    return for_each_matrix(lambda x: linalg.matrix_rank(x, tol, hermitian, rtol=rtol), remote(A))


@implements(np.linalg.lstsq)
def lstsq(a: Any, b: Any, rcond: float | None = None) -> tuple[Array, Array, np.int32, Array]:
    x, y = lift(a, b)
    if x.ndim != 2 or y.ndim not in (1, 2) or len(x) != len(y):
        raise np.linalg.LinAlgError("Incompatible dimensions")
    cutoff = float(np.finfo(floating(x.dtype, y.dtype)).eps) * max(x.shape) if rcond is None else rcond
    solution, residues, rank, values = linalg.lstsq(x, y, cutoff)
    sums = np.atleast_1d(residues)[: None if rank == x.shape[1] else 0]
    return solution, remote(sums, x), np.int32(rank), remote(values, x)


@implements(np.linalg.cond)
def cond(x: Any, p: Any = None) -> Any:
    def of_matrix(a: Array) -> Any:
        if p in (None, 2, -2):
            return linalg.cond(a, p)
        try:
            return matrix_norm(a, ord=p) * matrix_norm(linalg.inv(a), ord=p)
        except np.linalg.LinAlgError:
            return np.finfo(floating(a.dtype)).dtype.type(np.inf)

    return for_each_matrix(of_matrix, _matrices(x, p not in (None, 2, -2)))


@implements(np.linalg.matrix_power)
def matrix_power(a: Any, n: int) -> Any:
    x = _matrices(a, True)
    if not isinstance(n, int | np.integer):
        raise TypeError("exponent must be an integer")
    if n == 0:
        return np.broadcast_to(eye(x.shape[-1], dtype=x.dtype, device=x.device), x.shape).copy()
    result = base = inv(x) if n < 0 else x.copy()
    for digit in f"{abs(n):b}"[1:]:
        result = result @ result @ base if digit == "1" else result @ result
    return result


@implements(np.linalg.multi_dot)
def multi_dot(arrays: Any) -> Any:
    """From the narrower end."""
    given = lift(*arrays)
    if given[-1].size / max(len(given[-1]), 1) < given[0].size / max(given[0].shape[-1], 1):
        return functools.reduce(lambda product, a: matmul(a, product), reversed(given))
    return functools.reduce(matmul, given)


@implements(np.linalg.matmul)
def _matmul(x1: Any, x2: Any, /) -> Any:
    return matmul(x1, x2)


@implements(np.linalg.trace)
def trace(x: Any, /, *, offset: int = 0, dtype: Any = None) -> Any:
    return np.trace(remote(x), offset, -2, -1, dtype)


@implements(np.linalg.vector_norm)
def vector_norm(x: Any, /, *, axis: Axes = None, keepdims: bool = False, ord: Any = 2) -> Any:
    a = remote(x)
    axes = axes_of(a, axis)
    others = [extent for one, extent in enumerate(a.shape) if one not in axes]
    if a.ndim == 2 and len(axes) == 1:
        found = linalg.norm(a, ord, axes[0], check_finite=False)
    elif not others and ord in (2, None) and a.ndim:
        found = linalg.norm(a, check_finite=False)
    else:
        lines = moveaxis(a, axes, range(len(axes))).reshape(
            count_along(a, axis), *([int(np.prod(others))] if others else [])
        )
        found = linalg.norm(lines, ord, 0, check_finite=False).reshape(others)[()]
    return (
        remote(found, a).reshape([1 if one in axes else n for one, n in enumerate(a.shape)])
        if keepdims
        else found
    )


@implements(np.linalg.matrix_norm)
def matrix_norm(x: Any, /, *, keepdims: bool = False, ord: Any = "fro") -> Any:
    a = _matrices(x)
    if ord in ("fro", None) and a.ndim > 2:
        return vector_norm(a, axis=(-2, -1), keepdims=keepdims)
    found = for_each_matrix(lambda each: linalg.norm(each, ord, check_finite=False), a)
    return remote(found, a)[..., None, None] if keepdims else found


@implements(np.linalg.norm)
def norm(x: Any, ord: Any = None, axis: Axes = None, keepdims: bool = False) -> Any:
    a = remote(x)
    axes = tuple(range(a.ndim)) if axis is None else normalize_axis_tuple(axis, a.ndim)
    if len(axes) == 1 or (axis is None and ord is None):
        return vector_norm(a, axis=axis, keepdims=keepdims, ord=ord)
    if len(axes) != 2:
        raise ValueError("Improper number of dimensions to norm.")
    found = matrix_norm(moveaxis(a, axes, (-2, -1)), ord=ord)
    return np.expand_dims(remote(found, a), axes) if keepdims else found
