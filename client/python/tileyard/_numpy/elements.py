"""Elementwise functions that are no ufuncs."""

from typing import Any

import numpy as np

from tileyard._arrays.array import Array, connection_for, node_of
from tileyard._numpy.registry import implements, lift, remote
from tileyard._operations.formulas import cast, function
from tileyard._operations.ufuncs import choose


@implements(np.where)
def where(condition: Any, /, *choices: Any) -> Any:
    if not choices:
        return np.nonzero(condition)
    if len(choices) != 2:
        raise ValueError("either both or neither of x and y should be given")
    connection = connection_for([condition, *choices])
    return Array(choose(*(node_of(x, connection) for x in (condition, *choices))))


@implements(np.select)
def select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    if len(condlist) != len(choicelist):
        raise ValueError("list of cases must be same length as list of conditions")
    for condition, choice in zip(condlist[::-1], choicelist[::-1], strict=True):
        default = where(condition, choice, default)
    return default


@implements(np.real)
def real(val: Any) -> Array:
    return remote(val).real


@implements(np.imag)
def imag(val: Any) -> Array:
    return remote(val).imag


def from_components(real_part: Any, imaginary_part: Any) -> Array:
    x, y = lift(real_part, imaginary_part)
    dtype = np.result_type(x.dtype, y.dtype, np.complex64)
    return Array(
        function("complex", dtype, *(cast(part._part.node(), np.finfo(dtype).dtype) for part in (x, y)))
    )


@implements(np.angle)
def angle(z: Any, deg: bool = False) -> Any:
    radians = np.arctan2(imag(z), real(z))
    return np.degrees(radians) if deg else radians


@implements(np.clip)
def clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    result = remote(a)
    limits = np.iinfo(result.dtype) if result.dtype.kind in "iu" else None
    for bound, clipped in (
        (min if a_min is None else a_min, np.maximum),
        (max if a_max is None else a_max, np.minimum),
    ):
        if (
            limits
            and type(bound) is int
            and (bound < limits.min if clipped is np.maximum else bound > limits.max)
        ):
            continue
        result = result if bound is None else clipped(result, bound)
    return result.copy()


@implements(np.round, np.around)
def round(a: Any, decimals: int = 0) -> Any:
    x = remote(a)
    if x.dtype.kind == "c":
        return from_components(round(x.real, decimals), round(x.imag, decimals))
    if x.dtype.kind in "iu" and decimals >= 0:
        return x.copy()
    if decimals == 0:
        return np.rint(x)
    if x.dtype.kind in "iu" and x.dtype != "int64":  # which may wrap around
        return round(x.astype("int64"), decimals).astype(x.dtype)
    scale = 10.0 ** abs(decimals)
    return (np.rint(x * scale) / scale if decimals > 0 else np.rint(x / scale) * scale).astype(x.dtype)


@implements(np.fix)
def fix(x: Any) -> Any:
    return np.trunc(x)


@implements(np.sinc)
def sinc(x: Any) -> Any:
    y = np.pi * remote(x)
    return where(y == 0, 1, np.sin(y) / y)


@implements(np.isposinf)
def isposinf(x: Any) -> Any:
    return np.isinf(x) & ~np.signbit(x)


@implements(np.isneginf)
def isneginf(x: Any) -> Any:
    return np.isinf(x) & np.signbit(x)


@implements(np.nan_to_num)
def nan_to_num(
    x: Any, copy: bool = True, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None
) -> Any:
    a = remote(x)
    if a.dtype.kind == "c":
        result = from_components(*(nan_to_num(part, True, nan, posinf, neginf) for part in (a.real, a.imag)))
    elif a.dtype.kind == "f":
        limits = np.finfo(a.dtype)
        cases = [nan, limits.max if posinf is None else posinf, limits.min if neginf is None else neginf]
        result = select([np.isnan(a), a == np.inf, a == -np.inf], cases, a).astype(a.dtype)
    else:
        result = a.copy()
    if copy:
        return result
    a[...] = result
    return a


@implements(np.isclose)
def isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Any:
    x, y = (
        v if np.ndim(v) == 0 and not isinstance(v, Array) else w
        for v, w in zip((a, b), lift(a, b), strict=True)
    )
    y = y * 1.0 if np.result_type(y).kind in "biu" else y
    close = (abs(x - y) <= atol + rtol * abs(y)) & np.isfinite(y) | (x == y)
    return close | (np.isnan(x) & np.isnan(y)) if equal_nan else close


@implements(np.allclose)
def allclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> bool:
    return bool(np.all(isclose(a, b, rtol, atol, equal_nan)))


@implements(np.array_equal)
def array_equal(a1: Any, a2: Any, equal_nan: bool = False) -> bool:
    if np.shape(a1) != np.shape(a2):
        return False
    x, y = lift(a1, a2)
    return bool(np.all((x == y) | (np.isnan(x) & np.isnan(y)) if equal_nan else x == y))
