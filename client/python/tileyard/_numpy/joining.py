"""Arrays made of the elements of others."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from numpy.typing import DTypeLike

from tileyard._arrays.array import Array
from tileyard._numpy.creation import count_to, full
from tileyard._numpy.registry import implements, lift, remote
from tileyard._numpy.views import along, axis_or_all, expand_dims
from tileyard._operations.operation import Operation
from tileyard._operations.selection import Selection
from tileyard._values.elements import DType, Shape, stored_dtype
from tileyard._values.windows import Window

_MOST_PIECES_IN_A_JOB = 256


def _assembled(shape: Shape, dtype: DType, pieces: Sequence[tuple[Shape, Array]]) -> Array:
    """A new array with each piece at its corner, and zeros elsewhere. It returns at once."""
    result = full(shape, 0, dtype, device=pieces[0][1].device)
    filled = [(corner, piece) for corner, piece in pieces if piece.size]
    whole = Window.of(shape)
    for first in range(0, len(filled), _MOST_PIECES_IN_A_JOB):
        operation = Operation("concatenate", result.device)
        operation.step(f"joined = {result._part.use(operation)}")
        for corner, piece in filled[first : first + _MOST_PIECES_IN_A_JOB]:
            window = Window.of(piece.shape, whole.strides, int(np.dot(corner, whole.strides)))
            operation.step(
                Selection(shape, window).assignment(operation, "joined", piece.astype(dtype)._part.node())
            )
        result = Array(operation.array("joined", shape, dtype))
    return result


@implements(np.concatenate)
def concatenate(arrays: Any, /, axis: int | None = 0, *, dtype: DTypeLike | None = None) -> Array:
    if len(arrays) == 0:
        raise ValueError("need at least one array to concatenate")
    given = [a.ravel() if axis is None else a for a in lift(*arrays)]
    if any(a.ndim == 0 for a in given):
        raise ValueError("zero-dimensional arrays cannot be concatenated")
    first = given[0].shape
    axis = normalize_axis_index(axis or 0, len(first))
    for k, a in enumerate(given):
        if a.ndim != len(first) or a.shape[:axis] + a.shape[axis + 1 :] != first[:axis] + first[axis + 1 :]:
            raise ValueError(
                "all the input array dimensions except for the concatenation axis must match exactly, but "
                f"the array at index 0 has shape {first} and the array at index {k} has shape {a.shape}"
            )
    *starts, length = itertools.accumulate((a.shape[axis] for a in given), initial=0)
    corners = [tuple(start * (k == axis) for k in range(len(first))) for start in starts]
    common = np.result_type(*{a.dtype for a in given})
    if dtype is not None and not np.can_cast(common, dtype, "same_kind"):
        raise TypeError(
            f"Cannot cast array data from {common} to {np.dtype(dtype)} according to the rule 'same_kind'"
        )
    shape = (*first[:axis], length, *first[axis + 1 :])
    return _assembled(
        shape, stored_dtype(common if dtype is None else dtype), list(zip(corners, given, strict=True))
    )


@implements(np.stack)
def stack(arrays: Any, axis: int = 0, *, dtype: DTypeLike | None = None) -> Array:
    if len(arrays) == 0:
        raise ValueError("need at least one array to stack")
    given = lift(*arrays)
    if len({a.shape for a in given}) > 1:
        raise ValueError("all input arrays must have the same shape")
    return concatenate([expand_dims(a, axis) for a in given], axis, dtype=dtype)


@implements(np.vstack)
def vstack(tup: Any, *, dtype: DTypeLike | None = None) -> Array:
    return concatenate([np.atleast_2d(a) for a in lift(*tup)], dtype=dtype)


@implements(np.hstack)
def hstack(tup: Any, *, dtype: DTypeLike | None = None) -> Array:
    given = [np.atleast_1d(a) for a in lift(*tup)]
    return concatenate(given, int(given[0].ndim > 1), dtype=dtype)


@implements(np.dstack)
def dstack(tup: Any) -> Array:
    return concatenate([np.atleast_3d(a) for a in lift(*tup)], 2)


@implements(np.column_stack)
def column_stack(tup: Any) -> Array:
    return concatenate([a if a.ndim > 1 else a.reshape(-1, 1) for a in lift(*tup)], 1)


@implements(np.append)
def append(arr: Any, values: Any, axis: int | None = None) -> Array:
    return concatenate([arr, values], axis)


@implements(np.block)
def block(arrays: Any) -> Array:
    def blocks_in(nest: Any, depth: int) -> list[tuple[int, Any]]:
        if isinstance(nest, tuple) or (isinstance(nest, list) and not nest):
            raise (TypeError if isinstance(nest, tuple) else ValueError)(
                "blocks are arranged by lists that are not empty"
            )
        return (
            [x for part in nest for x in blocks_in(part, depth + 1)]
            if isinstance(nest, list)
            else [(depth, nest)]
        )

    depths, values = zip(*blocks_in(arrays, 0), strict=True)
    if len(set(depths)) > 1:
        raise ValueError("List depths are mismatched.")
    given = lift(*values)
    ndim, unplaced = max(depths[0], *(a.ndim for a in given)), iter(given)

    def arranged(nest: Any, axis: int) -> tuple[Shape, list[tuple[Shape, Array]]]:
        if not isinstance(nest, list):
            a = next(unplaced)
            a = a.reshape((1,) * (ndim - a.ndim) + a.shape)
            return a.shape, [((0,) * ndim, a)]
        parts, length = [arranged(part, axis + 1) for part in nest], 0
        if len({shape[:axis] + shape[axis + 1 :] for shape, _ in parts}) > 1:
            raise ValueError(f"Mismatched array shapes in block along axis {axis}.")
        placed = []
        for shape, pieces in parts:
            placed += [
                ((*corner[:axis], corner[axis] + length, *corner[axis + 1 :]), a) for corner, a in pieces
            ]
            length += shape[axis]
        return (*shape[:axis], length, *shape[axis + 1 :]), placed

    if ndim == 0:
        return given[0].copy()
    shape, pieces = arranged(arrays, ndim - depths[0])
    return _assembled(shape, stored_dtype(np.result_type(*{a.dtype for a in given})), pieces)


@implements(np.pad)
def pad(array: Any, pad_width: Any, mode: Any = "constant", *, constant_values: Any = 0) -> Array:
    a = remote(array)
    widths = np.broadcast_to(pad_width, (a.ndim, 2))
    if widths.dtype.kind not in "iu" or (widths < 0).any():
        raise (ValueError if widths.dtype.kind in "iu" else TypeError)(
            "`pad_width` must be integers that are not negative"
        )
    if mode in ("edge", "wrap", "reflect", "symmetric"):
        for axis, width in enumerate(widths):
            a = a[along(axis, np.pad(np.arange(a.shape[axis]), width, mode))]
        return a
    if mode != "constant" or np.ndim(constant_values):
        raise NotImplementedError("it takes one constant, or the modes edge, wrap, reflect and symmetric")
    shape, corner = tuple((widths.sum(1) + a.shape).tolist()), tuple(widths[:, 0].tolist())
    border = [((0,) * a.ndim, full(shape, constant_values, a.dtype, device=a.device))] * bool(constant_values)
    return _assembled(shape, a.dtype, [*border, (corner, a)])


@implements(np.roll)
def roll(a: Any, shift: Any, axis: Any = None) -> Array:
    x = remote(a)
    if axis is None:
        return roll(x.ravel(), shift, 0).reshape(x.shape)
    for steps, one in np.broadcast(shift, normalize_axis_tuple(axis, x.ndim, allow_duplicate=True)):
        cut = -int(steps) % max(x.shape[one], 1)
        x = concatenate([x[along(one, slice(cut, None))], x[along(one, slice(cut))]], int(one))
    return x


@implements(np.tile)
def tile(A: Any, reps: Any) -> Array:
    a, times = remote(A), np.atleast_1d(reps).tolist()
    a = a.reshape((1,) * (len(times) - a.ndim) + a.shape)
    for axis, count in enumerate(times, a.ndim - len(times)):
        if count < 0:
            raise ValueError("negative dimensions are not allowed")
        if count != 1:
            a = a[along(axis, count_to(a.shape[axis] * count, a.device) % max(a.shape[axis], 1))]
    return a.copy()


@implements(np.repeat)
def repeat(a: Any, repeats: Any, axis: int | None = None) -> Any:
    x, counts = lift(a, repeats)
    x, axis = axis_or_all(x, axis)
    if counts.size and np.min(counts) < 0:
        raise ValueError("repeats may not contain negative values.")
    if counts.size == 1:
        return x[along(axis, count_to(x.shape[axis] * int(counts), x.device) // max(int(counts), 1))]
    ends = np.cumsum(np.broadcast_to(counts, x.shape[axis]))
    return x[along(axis, np.searchsorted(ends, count_to(int(np.sum(counts)), x.device), side="right"))]


@implements(np.delete)
def delete(arr: Any, obj: Any, axis: int | None = None) -> Any:
    x = remote(arr)
    x, axis = axis_or_all(x, axis)
    kept = full(x.shape[axis], True, device=x.device)
    kept[obj if isinstance(obj, slice | Array) else np.atleast_1d(obj).tolist()] = False
    return x[along(axis, kept)]


@implements(np.diff)
def diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Any:
    if n < 0:
        raise ValueError(f"order must be non-negative but got {n}")
    x = remote(a)
    axis = normalize_axis_index(axis, x.ndim)
    plane = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
    parts = [
        np.broadcast_to(p, plane) if np.ndim(p) == 0 else p for p in (prepend, x, append) if p is not None
    ]
    x = concatenate(parts, axis) if len(parts) > 1 and n > 0 else x
    for _ in range(n):
        x = (np.not_equal if x.dtype == bool else np.subtract)(
            x[along(axis, slice(1, None))], x[along(axis, slice(-1))]
        )
    return x
