"""Spreads, averages and covariances, and the reductions that pass over NaN."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from tileyard._arrays import ordering
from tileyard._arrays.array import Array
from tileyard._numpy import reductions
from tileyard._numpy.reductions import Axes, axes_of, count_along
from tileyard._numpy.registry import FUNCTIONS, Function, implements, lift, remote
from tileyard._values.elements import floating

FUNCTIONS[np.histogram] = ordering.histogram


@implements(np.var)
def var(
    a: Any,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    *,
    ddof: float = 0,
    keepdims: bool = False,
    where: Any = True,
    correction: float | None = None,
) -> Any:
    x = remote(a)
    deviations = x - reductions.mean(x, axis, dtype, keepdims=True, where=where)
    squares = deviations.real**2 + deviations.imag**2 if x.dtype.kind == "c" else deviations**2
    total = reductions.sum(squares, axis, dtype, keepdims=keepdims, where=where)
    count = (
        count_along(x, axis)
        if where is True
        else np.count_nonzero(np.broadcast_to(where, x.shape), axis, keepdims=keepdims)
    )
    return (total / np.maximum(count - (ddof if correction is None else correction), 0)).astype(total.dtype)


@implements(np.std)
def std(a: Any, axis: Axes = None, dtype: DTypeLike | None = None, **options: Any) -> Any:
    if options.keys() - {"ddof", "keepdims", "where", "correction"}:
        raise NotImplementedError("with these arguments")
    return np.sqrt(var(a, axis, dtype, **options))


def _without_nan(function: Function) -> Function:
    def reduce(
        a: Any, axis: Axes = None, dtype: DTypeLike | None = None, *, where: Any = True, **options: Any
    ) -> Any:
        x = remote(a)
        return function(
            x, axis, dtype, where=~np.isnan(x) & where if x.dtype.kind in "fc" else where, **options
        )

    return reduce


FUNCTIONS.update({np.nansum: _without_nan(reductions.sum), np.nanprod: _without_nan(reductions.prod)})
FUNCTIONS.update(
    {np.nanmean: _without_nan(reductions.mean), np.nanvar: _without_nan(var), np.nanstd: _without_nan(std)}
)


@implements(np.average)
def average(a: Any, axis: Axes = None, weights: Any = None, *, keepdims: bool = False) -> Any:
    if weights is None:
        return reductions.mean(a, axis, keepdims=keepdims)
    x, w = lift(a, weights)
    if w.shape != x.shape:
        if axis is None:
            raise TypeError("Axis must be specified when shapes of a and weights differ.")
        axes = axes_of(x, axis)
        if w.shape != tuple(x.shape[one] for one in axes):
            raise ValueError("Shape of weights must be consistent with shape of a along specified axis.")
        w = w.transpose(np.argsort(axes)).reshape(
            [extent if one in axes else 1 for one, extent in enumerate(x.shape)]
        )
    dtype = np.result_type(floating(x.dtype), w.dtype)
    scale = reductions.sum(w, axis, dtype, keepdims=keepdims)
    if np.any(scale == 0):
        raise ZeroDivisionError("Weights sum to zero, can't be normalized")
    return reductions.sum(x.astype(dtype) * w, axis, keepdims=keepdims) / scale


@implements(np.nancumsum)
def nancumsum(a: Any, axis: int | None = None, dtype: DTypeLike | None = None) -> Array:
    return reductions.cumsum(np.where(np.isnan(a), False, a), axis, dtype)


@implements(np.nancumprod)
def nancumprod(a: Any, axis: int | None = None, dtype: DTypeLike | None = None) -> Array:
    return reductions.cumprod(np.where(np.isnan(a), True, a), axis, dtype)


@implements(np.cov)
def cov(
    m: Any,
    y: Any = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    *,
    dtype: DTypeLike | None = None,
) -> Any:
    given = lift(m, *([] if y is None else [y]))
    if any(a.ndim > 2 for a in given):
        raise ValueError("m has more than 2 dimensions")
    # The variables stay in the direction that they have, which spares a transposed copy.
    axis = int(bool(rowvar))
    parts = [a if a.ndim == 2 else a.reshape((1, -1) if rowvar else (-1, 1)) for a in given]
    x: Array = remote(np.concatenate(parts, 1 - axis)) if len(parts) > 1 else parts[0]
    x = x.astype(np.result_type(x.dtype, np.float64) if dtype is None else dtype, copy=False)
    centred = x - x.mean(axis, keepdims=True)
    gram = centred @ centred.H if rowvar else (centred.H @ centred).conj()
    freedom = x.shape[axis] - (int(not bias) if ddof is None else ddof)
    return (gram / max(freedom, 0)).squeeze()


@implements(np.corrcoef)
def corrcoef(x: Any, y: Any = None, rowvar: bool = True, *, dtype: DTypeLike | None = None) -> Any:
    c = cov(x, y, rowvar, dtype=dtype)
    if c.ndim == 0:
        return c / c
    spread = np.sqrt(c.diagonal().real)
    correlation = c / spread[:, None] / spread
    return correlation if c.dtype.kind == "c" else np.clip(correlation, -1, 1)
