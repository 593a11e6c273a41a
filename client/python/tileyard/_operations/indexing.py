"""NumPy's basic indexing: integers, slices, `...` and None. The result is a copy."""

import math
import operator
from typing import Any

import numpy as np

from tileyard._connection.stored import View
from tileyard._operations.operation import Operation, call
from tileyard._operations.shaping import reshaped
from tileyard._values.elements import MAX_DIMENSIONS


def _expanded(key: object, ndim: int) -> list[Any]:
    """The key as a list, with `...` and missing axes replaced by whole slices."""
    parts = list(key) if isinstance(key, tuple) else [key]
    ellipses = [position for position, part in enumerate(parts) if part is Ellipsis]
    if len(ellipses) > 1:
        raise IndexError("an index can only have a single ellipsis ('...')")
    given = sum(part is not None and part is not Ellipsis for part in parts)
    if given > ndim:
        raise IndexError(f"too many indices: the array has {ndim} dimensions, but {given} were indexed")
    at = ellipses[0] if ellipses else len(parts)
    parts[at : at + 1] = [slice(None)] * (ndim - given)
    return parts


def _position(part: Any, axis: int, extent: int) -> int:
    if isinstance(part, bool) or not isinstance(part, int | np.integer):
        raise IndexError("only integers, slices, ... and None index a remote array: call to_numpy() first")
    if not -extent <= part < extent:
        raise IndexError(f"index {part} is out of bounds for axis {axis} with size {extent}")
    return operator.index(part) % extent


def _select_axis_by_axis(view: View, taken: list[range], shape: tuple[int, ...]) -> Any:
    """`slice` takes only matrices, so each axis is moved to the front, sliced as rows, and moved back."""
    operation = Operation("slice", view.stored.connection)
    part, extents = operation.use("a", view), list(view.shape)
    for axis, indices in enumerate(taken):
        if len(indices) == extents[axis] and indices.step == 1:
            continue
        before, after = math.prod(extents[:axis]), math.prod(extents[axis + 1 :])
        if before != 1:
            part = call("transpose", reshaped(part, (before, extents[axis] * after)))
        part = reshaped(part, (extents[axis], after * before))
        step = indices.step if len(indices) > 1 else 1
        part = call("slice", part, row=indices[0] if indices else 0, rows=len(indices), row_step=step)
        extents[axis] = len(indices)
        if before != 1:
            part = call("transpose", reshaped(part, (len(indices) * after, before)))
    if not shape:
        return operation.number(call("element", reshaped(part, (1,)), row=0), view.dtype)
    return operation.array(reshaped(part, shape), shape, view.dtype)


def select(view: View, key: object) -> Any:
    """A View, or a number if no axis is left."""
    taken: list[range] = []
    shape: list[int] = []
    for part in _expanded(key, view.ndim):
        if part is None:
            shape.append(1)
        elif isinstance(part, slice):
            taken.append(range(view.shape[len(taken)])[part])
            shape.append(len(taken[-1]))
        else:
            position = _position(part, len(taken), view.shape[len(taken)])
            taken.append(range(position, position + 1))
    if len(shape) > MAX_DIMENSIONS:
        raise IndexError(f"an array in the cluster has 1 to {MAX_DIMENSIONS} dimensions, not {len(shape)}")
    if max(view.ndim, len(shape)) > 2:
        return _select_axis_by_axis(view, taken, tuple(shape))

    rows, cols = (taken if view.trans == "n" else taken[::-1]) if view.ndim == 2 else (taken[0], range(1))
    operation = Operation("slice", view.stored.connection)
    source = operation.use("a", view.base())
    if not shape:
        number = operation.number(call("element", source, row=rows[0], col=cols[0]), view.dtype)
        return number.conjugate() if view.trans == "c" else number
    bounds = {}
    for name, indices in (("row", rows), ("col", cols)):
        bounds[name] = indices[0] if indices else 0
        bounds[f"{name}s"] = len(indices)
        bounds[f"{name}_step"] = indices.step if len(indices) > 1 else 1
    part = call("slice", source, **bounds)
    if view.trans == "c":
        part = call("conj", part)
    if len(shape) == 1:
        part = part if view.ndim == 1 else call("as_vector", part)
    else:
        part = call("as_matrix", part) if view.ndim == 1 else part
        is_transposed = view.trans != "n" and min(shape) != 1
        part = call("transpose", part) if is_transposed or shape != [len(rows), len(cols)] else part
    return operation.array(part, tuple(shape), view.dtype)
