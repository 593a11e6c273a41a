"""Sums, extremes and their like, along any axes. One that leaves no axis waits, and gives a NumPy scalar."""

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from numpy.typing import DTypeLike

from tileyard._arrays import ordering
from tileyard._arrays.array import Array
from tileyard._numpy.creation import count_to, full
from tileyard._numpy.joining import concatenate
from tileyard._numpy.registry import FUNCTIONS, Function, implements, remote
from tileyard._numpy.views import along, axis_or_all
from tileyard._values.elements import DType, Shape, floating, stored_dtype

Axes = int | Shape | None


def axes_of(a: Array, axis: Axes) -> Shape:
    return tuple(range(a.ndim)) if axis is None else normalize_axis_tuple(axis, a.ndim)


def count_along(a: Array, axis: Axes) -> int:
    return math.prod(a.shape[one] for one in axes_of(a, axis))


def reduced(a: Array, axis: Axes, keepdims: bool, routine: str, dtype: DType, **values: object) -> Any:
    """By a routine that takes one axis or all, and may be applied to its own result."""
    axes, shape = axes_of(a, axis), a.shape
    if len(axes) == a.ndim:
        result = (a.T if a._part.is_turned() and not a._part.conjugated else a)._part.number(
            routine, dtype, **values
        )
    elif a._part.is_turned() and not a._part.conjugated and axes:
        result = reduced(a.T, 1 - axes[0], False, routine, dtype, **values)
    else:
        result = a if axes else a[..., None]
        for one in sorted(axes or [a.ndim], reverse=True):
            others = result.shape[:one] + result.shape[one + 1 :]
            result = Array(result._part.array(routine, others, dtype, axis=one, **values))
    if keepdims:
        return remote(result, a).reshape([1 if one in axes else extent for one, extent in enumerate(shape)])
    return result


def _only(a: Any, where: Any, neutral: Any, dtype: DTypeLike | None = None) -> Array:
    x = remote(a)
    x = x if dtype is None else x.astype(stored_dtype(dtype), copy=False)
    return x if where is True else remote(np.where(remote(where, x), x, x.dtype.type(neutral)))


def _as_type(result: Any, dtype: DTypeLike | None) -> Any:
    return (
        result if dtype is None or result.dtype == stored_dtype(dtype) else result.astype(stored_dtype(dtype))
    )


def _wide(dtype: DType) -> DType:
    return dtype if dtype.kind in "fc" else np.dtype("int64")


@implements(np.sum)
def sum(
    a: Any,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    *,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Any:
    x = _only(a, where, 0, dtype)
    total = reduced(x, axis, keepdims, "sum", _wide(x.dtype))
    return _as_type(total if initial is None else total + total.dtype.type(initial), dtype)


@implements(np.prod)
def prod(
    a: Any,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    *,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Any:
    x = _only(a, where, 1, dtype)
    total = reduced(x, axis, keepdims, "fold", _wide(x.dtype), function="multiply")
    return _as_type(total if initial is None else total * total.dtype.type(initial), dtype)


@implements(np.mean)
def mean(
    a: Any, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False, where: Any = True
) -> Any:
    if dtype is not None and np.dtype(dtype).kind not in "fc":
        raise TypeError(f"a mean needs a floating-point dtype, not {np.dtype(dtype)}")
    x = _only(a, True, 0, dtype)
    if where is True:
        return reduced(x, axis, keepdims, "sum", floating(x.dtype), how="mean")
    counts = count_nonzero(np.broadcast_to(remote(where, x), x.shape), axis, keepdims=keepdims)
    return (sum(x, axis, keepdims=keepdims, where=where) / counts).astype(floating(x.dtype))


def _extreme(function: np.ufunc) -> Function:
    def extreme(
        a: Any, axis: Axes = None, *, keepdims: bool = False, initial: Any = None, where: Any = True
    ) -> Any:
        if initial is None and where is not True:
            raise ValueError("to use a where mask one has to specify 'initial'")
        x = _only(a, where, initial)
        if count_along(x, axis) == 0:
            if initial is None:
                raise ValueError(
                    f"zero-size array to reduction operation {function.__name__} which has no identity"
                )
            return (sum(x, axis, keepdims=keepdims) + initial).astype(x.dtype)
        found = reduced(x, axis, keepdims, "fold", x.dtype, function=function.__name__)
        return found if initial is None else function(found, x.dtype.type(initial))

    return extreme


def _truth(function: str, neutral: bool) -> Function:
    def truth(a: Any, axis: Axes = None, *, keepdims: bool = False, where: Any = True) -> Any:
        return reduced(
            _only(a, where, neutral, bool), axis, keepdims, "fold", np.dtype(bool), function=function
        )

    return truth


largest, least = _extreme(np.maximum), _extreme(np.minimum)
FUNCTIONS.update({np.max: largest, np.amax: largest, np.min: least, np.amin: least})
FUNCTIONS.update({np.nanmax: _extreme(np.fmax), np.nanmin: _extreme(np.fmin)})
FUNCTIONS.update({np.all: _truth("logical_and", True), np.any: _truth("logical_or", False)})


@implements(np.count_nonzero)
def count_nonzero(a: Any, axis: Axes = None, *, keepdims: bool = False) -> Any:
    return sum(_only(a, True, 0, bool), axis, keepdims=keepdims)


@implements(np.ptp)
def ptp(a: Any, axis: Axes = None, *, keepdims: bool = False) -> Any:
    return largest(a, axis, keepdims=keepdims) - least(a, axis, keepdims=keepdims)


def _place_of(extreme: Function, skips_nan: bool = False) -> Function:
    def place(a: Any, axis: int | None = None, *, keepdims: bool = False) -> Any:
        x = remote(a)
        if (length := count_along(x, axis)) == 0:
            raise ValueError("attempt to get the place of an extreme of an empty sequence")
        axes = axes_of(x, None if axis is None else normalize_axis_index(axis, x.ndim))
        best = extreme(x, axis, keepdims=True)
        if skips_nan and np.any(np.isnan(best)):
            raise ValueError("All-NaN slice encountered")
        places: Any = 0
        for one in axes:
            places = places * x.shape[one] + count_to(x.shape[one], x.device).reshape(
                -1, *[1] * (x.ndim - 1 - one)
            )
        found = x == best if skips_nan else (x == best) | np.isnan(x)
        narrow = np.min_scalar_type(-length - 1)  # to save memory
        return least(np.where(found, places, length).astype(narrow), axis, keepdims=keepdims).astype("int64")

    return place


FUNCTIONS.update({np.argmax: _place_of(largest), np.argmin: _place_of(least)})
FUNCTIONS.update(
    {np.nanargmax: _place_of(FUNCTIONS[np.nanmax], True), np.nanargmin: _place_of(FUNCTIONS[np.nanmin], True)}
)


@implements(np.cumsum)
def cumsum(a: Any, axis: int | None = None, dtype: DTypeLike | None = None) -> Array:
    return ordering.cumsum(np.atleast_1d(remote(a)), axis, dtype)


@implements(np.cumprod)
def cumprod(a: Any, axis: int | None = None, dtype: DTypeLike | None = None) -> Array:
    """Each pass doubles the number of factors in every element."""
    x = remote(np.atleast_1d(_only(a, True, 1, dtype)))
    x, axis = axis_or_all(x, axis)
    products = remote(x.astype(_wide(x.dtype)))
    for gap in (2**k for k in range(max(x.shape[axis] - 1, 0).bit_length())):
        later = products[along(axis, slice(gap, None))] * products[along(axis, slice(-gap))]
        products = concatenate([products[along(axis, slice(gap))], later], axis)
    return remote(_as_type(products, dtype))


def _cumulative(running: Function, neutral: int) -> Function:
    def cumulative(
        x: Any, /, *, axis: int | None = None, dtype: DTypeLike | None = None, include_initial: bool = False
    ) -> Any:
        if axis is None and np.ndim(x) > 1:
            raise ValueError("For arrays which have more than one dimension ``axis`` argument is required.")
        result = running(x, axis, dtype)
        if not include_initial:
            return result
        axis = normalize_axis_index(axis or 0, result.ndim)
        plane = (*result.shape[:axis], 1, *result.shape[axis + 1 :])
        return concatenate([full(plane, neutral, result.dtype, device=result.device), result], axis)

    return cumulative


cumulative_sum = implements(getattr(np, "cumulative_sum", None))(_cumulative(cumsum, 0))
cumulative_prod = implements(getattr(np, "cumulative_prod", None))(_cumulative(cumprod, 1))
