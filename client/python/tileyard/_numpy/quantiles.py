"""Medians and quantiles, from sorted lines."""

from typing import Any

import numpy as np

from tileyard._arrays import ordering
from tileyard._numpy.reductions import Axes, axes_of, count_along, count_nonzero
from tileyard._numpy.registry import FUNCTIONS, Function, remote
from tileyard._numpy.searching import take_along_axis
from tileyard._numpy.views import moveaxis
from tileyard._values.elements import floating


def _mean_of(low: Any, high: Any, weight: Any) -> Any:
    return (low + high) / 2


def _interpolated(low: Any, high: Any, weight: Any) -> Any:
    return np.where(weight < 0.5, low + (high - low) * weight, high - (high - low) * (1 - weight))


def _quantiles(a: Any, q: Any, axis: Axes, keepdims: bool, between: Function, skips_nan: bool) -> Any:
    x, shares = remote(a), np.asarray(q)
    if not np.all((shares >= 0) & (shares <= 1)):
        raise ValueError("Quantiles must be in the range [0, 1]")
    axes, length = axes_of(x, axis), count_along(x, axis)
    if length == 0 or x.dtype.kind == "c":
        raise NotImplementedError("it takes real numbers, and at least one")
    others = [extent for one, extent in enumerate(x.shape) if one not in axes]
    lines = ordering.sort(moveaxis(x, axes, range(len(axes))).reshape(length, *others), 0)
    last = np.maximum(count_nonzero(~np.isnan(lines), 0) - 1, 0) if skips_nan else length - 1
    places = shares.reshape(-1, *[1] * len(others)) * last
    ends = (end(places).astype("int64") for end in (np.floor, np.ceil))
    low, high = (
        (take_along_axis(lines, k, 0) if skips_nan else lines[k.ravel()]).astype(floating(x.dtype))
        for k in ends
    )
    weight = places - np.floor(places)
    weight = weight.astype(low.dtype) if isinstance(q, int | float) else weight
    found = np.where(low == high, low, between(low, high, weight))
    if not skips_nan:
        found = np.where(np.isnan(lines[-1, ...]), np.nan, found)
    kept = [1 if one in axes else extent for one, extent in enumerate(x.shape)]
    return found.reshape([*shares.shape, *(kept if keepdims else others)])[()]


def _add(names: tuple[Function, Function, Function], skips_nan: bool) -> None:
    def median(a: Any, axis: Axes = None, *, keepdims: bool = False) -> Any:
        return _quantiles(a, 0.5, axis, keepdims, _mean_of, skips_nan)

    def quantile(a: Any, q: Any, axis: Axes = None, *, keepdims: bool = False) -> Any:
        return _quantiles(a, q, axis, keepdims, _interpolated, skips_nan)

    def percentile(a: Any, q: Any, axis: Axes = None, *, keepdims: bool = False) -> Any:
        shares = q / 100 if isinstance(q, int | float) else np.asarray(q) / 100
        return quantile(a, shares, axis, keepdims=keepdims)

    FUNCTIONS.update(zip(names, (median, quantile, percentile), strict=True))


_add((np.median, np.quantile, np.percentile), skips_nan=False)
_add((np.nanmedian, np.nanquantile, np.nanpercentile), skips_nan=True)
