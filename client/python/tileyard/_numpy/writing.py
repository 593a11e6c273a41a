"""Functions that change an array in place, and `flat`."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tileyard._arrays.array import Array
from tileyard._arrays.indexing import unravelled
from tileyard._numpy.creation import count_to
from tileyard._numpy.registry import implements, lift, remote
from tileyard._numpy.searching import index_along_axis, within
from tileyard._operations.formulas import counting
from tileyard._values.windows import Window


class Flat:
    """An array's elements in C order."""

    def __init__(self, array: Array) -> None:
        self._array = array

    def __len__(self) -> int:
        return self._array.size

    def __iter__(self) -> Iterator[Any]:
        return iter(self._array.ravel())

    def __getitem__(self, key: Any) -> Any:
        return self._array.ravel()[key].copy()

    def __setitem__(self, key: Any, value: Any) -> None:
        device = self._array.device
        if isinstance(key, slice):
            places = Array(counting(range(len(self))[key], device))
        else:
            places = remote(key, self._array)
        put(self._array, np.flatnonzero(places) if places.dtype == bool else places, value)


def _target(a: Any) -> Array:
    if not isinstance(a, Array):
        raise NotImplementedError("it changes a NumPy array")
    return a


def _cycled(values: Array, count: int) -> Any:
    return values.ravel()[count_to(count, values.device) % values.size]


@implements(np.copyto)
def copyto(dst: Any, src: Any, casting: Any = "same_kind", where: Any = True) -> None:
    target = _target(dst)
    sample: Any = src if np.isscalar(src) else np.empty(0, remote(src, target).dtype)
    np.copyto(np.empty(0, target.dtype), sample, casting)
    values = remote(src, target)
    if where is not True:  # what is left out need not fit
        values = remote(np.where(where, values, values.dtype.type(0)))
    converted = values.astype(target.dtype)
    target[...] = converted if where is True else np.where(where, converted, target)


@implements(np.put)
def put(a: Any, ind: Any, v: Any, mode: str = "raise") -> None:
    target = _target(a)
    places, values, _ = lift(ind, v, target)
    if places.size == 0 or values.size == 0:
        return
    places = within(places.ravel(), target.size, mode)
    chosen = values.reshape(()) if values.size == 1 else _cycled(values, places.size)
    if target._part.window.is_contiguous():
        target.ravel()[places] = chosen
    else:
        positions = count_to(target.size, target.device)[places]
        target[tuple(map(Array, unravelled(positions._part, target.shape)))] = chosen


def _mask_for(a: Any, mask: Any) -> Array:
    if np.size(mask) != _target(a).size:
        raise ValueError("mask and data must be the same size")
    return remote(mask, a).astype(bool).reshape(a.shape)


@implements(np.putmask)
def putmask(a: Any, /, mask: Any, values: Any) -> None:
    chosen, given = _mask_for(a, mask), remote(values, a)
    if given.size:
        spread = given.reshape(()) if given.size == 1 else _cycled(given, a.size).reshape(a.shape)
        copyto(a, spread, "unsafe", chosen)


@implements(np.place)
def place(arr: Any, mask: Any, vals: Any) -> None:
    put(arr, np.flatnonzero(_mask_for(arr, mask)), vals)


@implements(np.put_along_axis)
def put_along_axis(arr: Any, indices: Any, values: Any, axis: int | None) -> None:
    if axis is None:
        return put(arr, indices, values)
    _target(arr)[index_along_axis(arr, remote(indices, arr), axis)] = values


@implements(np.fill_diagonal)
def fill_diagonal(a: Any, val: Any, wrap: bool = False) -> None:
    part = _target(a)._part
    if len(part.shape) < 2:
        raise ValueError("array must be at least 2-d")
    if len(part.shape) > 2 and len(set(part.shape)) > 1:
        raise ValueError("All dimensions of input must be of equal length")
    length, window = min(part.shape), part.window
    if wrap and part.shape[0] > length + 1:
        Flat(a)[:: length + 1] = val
        return
    if not np.isscalar(val) and np.shape(val) not in ((), (length,)):
        val = _cycled(remote(val, a), length)
    diagonal = Window.of((length,), (sum(window.strides),), window.offset, window.writeable)
    Array(part.through(diagonal))[...] = val
