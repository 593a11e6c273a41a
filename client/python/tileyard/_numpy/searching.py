"""Sorting, and finding and taking elements."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from tileyard._arrays import ordering
from tileyard._arrays.array import Array
from tileyard._arrays.indexing import flat_nonzero, unravelled
from tileyard._numpy.creation import count_to, full
from tileyard._numpy.joining import concatenate, diff
from tileyard._numpy.registry import FUNCTIONS, Function, implements, lift, remote
from tileyard._numpy.views import along, axis_or_all


def _require_real(*arrays: Any) -> None:
    if any(map(np.iscomplexobj, arrays)):
        raise NotImplementedError("complex numbers cannot be sorted")


def _of_reals(function: Function) -> Function:
    @functools.wraps(function)
    def call(a: Any, *arguments: Any, **options: Any) -> Any:
        _require_real(a)
        return function(a, *arguments, **options)

    return call


FUNCTIONS[np.sort], FUNCTIONS[np.argsort] = map(_of_reals, (ordering.sort, ordering.argsort))


@implements(np.flatnonzero)
def flatnonzero(a: Any) -> Array:
    return Array(flat_nonzero(remote(a)._part))


@implements(np.nonzero)
def nonzero(a: Any) -> tuple[Array, ...]:
    if np.ndim(a) == 0:
        raise ValueError("Calling nonzero on 0d arrays is not allowed.")
    return tuple(map(Array, unravelled(flatnonzero(a)._part, np.shape(a))))


@implements(np.argwhere)
def argwhere(a: Any) -> Any:
    return np.stack(nonzero(a), 1)


@implements(np.ix_)
def ix_(*vectors: Any) -> tuple[Array, ...]:
    given = lift(*vectors)
    if any(v.ndim != 1 for v in given):
        raise ValueError("Cross index must be 1 dimensional")
    indices = [flatnonzero(v) if v.dtype == bool else v if v.size else v.astype("int64") for v in given]
    return tuple(
        v.reshape([v.size if k == axis else 1 for k in range(len(given))]) for axis, v in enumerate(indices)
    )


def within(indices: Array, extent: int, mode: str) -> Any:
    """By the `mode` of take and put."""
    if mode not in ("raise", "wrap", "clip"):
        raise ValueError(f"clipmode must be one of 'clip', 'raise', or 'wrap' (got {mode!r})")
    if indices.dtype.kind in "biu" or indices.size == 0:
        indices = indices.astype("int64", copy=False)
    if mode == "raise":
        return indices
    return indices % extent if mode == "wrap" else indices.clip(0, extent - 1)


@implements(np.take)
def take(a: Any, indices: Any, axis: int | None = None, *, mode: str = "raise") -> Any:
    x, chosen = lift(a, indices)
    x, axis = axis_or_all(x, axis)
    return x[along(axis, within(chosen, x.shape[axis], mode))].copy()[()]


@implements(np.compress)
def compress(condition: Any, a: Any, axis: int | None = None) -> Any:
    return take(a, flatnonzero(lift(condition, a)[0]), axis)


def index_along_axis(a: Array, indices: Array, axis: int) -> tuple[Array, ...]:
    if indices.ndim != a.ndim:
        raise ValueError("`indices` and `arr` must have the same number of dimensions")
    key = list(ix_(*(count_to(extent, a.device) for extent in a.shape)))
    key[normalize_axis_index(axis, a.ndim)] = indices
    return tuple(key)


@implements(np.take_along_axis)
def take_along_axis(arr: Any, indices: Any, axis: int | None = -1) -> Any:
    x, chosen = lift(arr, indices)
    x, axis = axis_or_all(x, axis)
    return x[index_along_axis(x, chosen, axis)]


@implements(np.searchsorted)
def searchsorted(a: Any, v: Any, side: str = "left", sorter: Any = None) -> Any:
    """Bisects for all values at once."""
    if side not in ("left", "right"):
        raise ValueError(f"search side must be 'left' or 'right' (got {side!r})")
    ordered, values = lift(a, v)
    if ordered.ndim != 1:
        raise ValueError("a must be 1-dimensional")
    ordered, wanted = ordered if sorter is None else ordered[sorter], values.ravel()
    found, length = full(wanted.shape, 0, "int64", device=ordered.device), len(ordered)
    for power in reversed(range(length.bit_length())):
        further = found + 2**power
        last = ordered[np.minimum(further, length) - 1]
        if side == "left":
            passed = (last < wanted) | (np.isnan(wanted) & ~np.isnan(last))
        else:
            passed = (last <= wanted) | np.isnan(wanted)
        found = remote(np.where((further <= length) & passed, further, found)).wait()
    return found.reshape(values.shape)[()]


@implements(np.isin)
def isin(element: Any, test_elements: Any, assume_unique: bool = False, invert: bool = False) -> Any:
    x, tests = lift(element, test_elements)
    _require_real(x, tests)
    if tests.size == 0:
        return full(x.shape, bool(invert), device=x.device)
    ordered = ordering.sort(tests.ravel())
    return (ordered[np.minimum(searchsorted(ordered, x), tests.size - 1)] == x) != bool(invert)


class UniqueAllResult(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCountsResult(NamedTuple):
    values: Array
    counts: Array


class UniqueInverseResult(NamedTuple):
    values: Array
    inverse_indices: Array


@implements(np.unique)
def unique(
    ar: Any,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    *,
    equal_nan: bool = True,
) -> Any:
    x = remote(ar)
    _require_real(x)
    order = ordering.argsort(x.ravel()) if return_index or return_inverse else None
    ordered = ordering.sort(x.ravel()) if order is None else x.ravel()[order]
    differs = (ordered[1:] != ordered[:-1]) & ~(np.isnan(ordered[:-1]) & bool(equal_nan))
    is_first = concatenate([np.ones(min(x.size, 1), bool), differs])
    starts = flatnonzero(is_first)
    results = [ordered[starts]]
    if return_index and order is not None:
        results.append(order[starts])
    if return_inverse:
        inverse = full(x.size, 0, "int64", device=x.device)
        inverse[order] = ordering.cumsum(is_first) - 1
        results.append(inverse.reshape(x.shape))
    if return_counts:
        results.append(diff(starts, append=x.size))
    return tuple(results) if len(results) > 1 else results[0]


@implements(np.unique_values)
def unique_values(x: Any, /) -> Any:
    return unique(x, equal_nan=False)


@implements(np.unique_counts)
def unique_counts(x: Any, /) -> UniqueCountsResult:
    return UniqueCountsResult(*unique(x, return_counts=True, equal_nan=False))


@implements(np.unique_inverse)
def unique_inverse(x: Any, /) -> UniqueInverseResult:
    return UniqueInverseResult(*unique(x, return_inverse=True, equal_nan=False))


@implements(np.unique_all)
def unique_all(x: Any, /) -> UniqueAllResult:
    return UniqueAllResult(*unique(x, True, True, True, equal_nan=False))
