"""Other views of the same elements, and what describes an array."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tileyard._arrays.array import Array
from tileyard._numpy.registry import FUNCTIONS, Function, implements, in_c_order, lift, remote
from tileyard._values.elements import Host


def _as_view(function: Function) -> Function:
    def view(a: Any, /, *arguments: Any, **options: Any) -> Array:
        return Array(remote(a)._part.moved(lambda whole: function(whole, *arguments, **options)))

    return view


def stand_in(value: Any) -> Any:
    """For a remote array, one of its shape and type that takes no memory."""
    return np.broadcast_to(np.zeros((), value.dtype), value.shape) if isinstance(value, Array) else value


def _as_description(function: Function) -> Function:
    return lambda *arguments, **options: function(*map(stand_in, arguments), **options)


def _for_each(function: Function) -> Function:
    def views(*arrays: Any) -> Any:
        results = tuple(map(_as_view(function), lift(*arrays)))
        return results[0] if len(results) == 1 else results

    return views


_VIEWS = (
    np.swapaxes,
    np.moveaxis,
    np.rollaxis,
    np.squeeze,
    np.flip,
    np.fliplr,
    np.flipud,
    np.rot90,
    np.diagonal,
)
FUNCTIONS.update({f: _as_view(f) for f in (*_VIEWS, np.broadcast_to, np.linalg.diagonal)})
FUNCTIONS.update({f: _for_each(f) for f in (np.atleast_1d, np.atleast_2d, np.atleast_3d)})
_DESCRIPTIONS = (
    np.shape,
    np.ndim,
    np.size,
    np.result_type,
    np.can_cast,
    np.iscomplexobj,
    np.isrealobj,
    np.common_type,
)
FUNCTIONS.update(
    {
        f: _as_description(f)
        for f in (*_DESCRIPTIONS, np.diag_indices_from, np.triu_indices_from, np.tril_indices_from)
    }
)
moveaxis = FUNCTIONS[np.moveaxis]


@implements(np.may_share_memory)
def may_share_memory(a: Any, b: Any, /, max_work: int | None = None) -> bool:
    return isinstance(a, Array) and isinstance(b, Array) and a._part.contents is b._part.contents


@implements(np.transpose)
def transpose(a: Any, axes: Sequence[int] | None = None) -> Array:
    given = remote(a)
    return given.T if axes is None else given.transpose(axes)


@implements(np.matrix_transpose, np.linalg.matrix_transpose)
def matrix_transpose(x: Any, /) -> Array:
    return remote(x).mT


@implements(np.expand_dims)
def expand_dims(a: Any, axis: int | tuple[int, ...] = 0) -> Array:
    return reshape(a, np.expand_dims(stand_in(remote(a)), axis).shape)


def _is_turned(a: Array) -> bool:
    """Whether NumPy would find it in Fortran order."""
    return a.T._part.window.is_contiguous() and not a._part.window.is_contiguous()


@implements(np.reshape)
def reshape(a: Any, /, shape: Any, order: Any = "C", *, copy: bool | None = None) -> Array:
    given = remote(a)
    if order == "F" or (order == "A" and _is_turned(given)):
        return reshape(given.T, np.atleast_1d(shape).tolist()[::-1], copy=copy).T
    in_c_order(order)
    like: Host = stand_in(given)  # which lets NumPy resolve a -1, and complain in its own words
    extents, part = like.reshape(shape).shape, given._part
    if not copy and (window := part.window.reshaped(extents)):
        return Array(part.through(window))
    if copy is False:
        raise ValueError("Unable to avoid creating a copy while reshaping.")
    return reshape(given.copy(), extents)


@implements(np.ravel)
def ravel(a: Any, order: Any = "C") -> Array:
    given = remote(a)
    in_c_order(None if order == "F" else order)
    if order == "K":
        given = given.transpose(np.argsort(-np.abs(given._part.window.strides), stable=True))
    elif order == "F" or (order == "A" and _is_turned(given)):
        given = given.T
    return reshape(given, -1, copy=not given._part.window.is_contiguous())


@implements(np.broadcast_arrays)
def broadcast_arrays(*arrays: Any) -> tuple[Array, ...]:
    given = lift(*arrays)
    shape = np.broadcast_shapes(*(a.shape for a in given))
    return tuple(a if a.shape == shape else FUNCTIONS[np.broadcast_to](a, shape) for a in given)


def axis_or_all(a: Array, axis: int | None) -> tuple[Array, int]:
    """The array and its axis, counted from 0. Without an axis, all its elements as a vector."""
    return (a.ravel(), 0) if axis is None else (a, np.lib.array_utils.normalize_axis_index(axis, a.ndim))


def along(axis: int, key: Any) -> tuple[Any, ...]:
    """The index that applies `key` to one axis, counted from 0."""
    return (*[slice(None)] * axis, key, ...)


@implements(getattr(np, "unstack", None))
def unstack(x: Any, /, *, axis: int = 0) -> tuple[Array, ...]:
    planes = moveaxis(x, axis, 0)
    return tuple(planes[k, ...] for k in range(len(planes)))


def _as_split(function: Function, fixed_axis: int | None = None) -> Function:
    def split(ary: Any, indices_or_sections: Any, axis: int = 0) -> list[Array]:
        a = remote(ary)
        axis = np.lib.array_utils.normalize_axis_index(
            axis if fixed_axis is None else min(fixed_axis, a.ndim - 1), a.ndim
        )
        cuts = np.asarray(indices_or_sections)
        return [
            Array(a._part.moved(lambda whole, k=k: function(whole, cuts, axis)[k]))  # type: ignore[misc]
            for k in range(cuts.size + 1 if cuts.ndim else int(cuts))
        ]

    return split


FUNCTIONS.update({np.split: _as_split(np.split), np.array_split: _as_split(np.array_split)})
FUNCTIONS.update({np.vsplit: _as_split(np.split, 0), np.hsplit: _as_split(np.split, 1)})
