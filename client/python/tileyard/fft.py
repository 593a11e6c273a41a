"""The complex transforms of numpy.fft, with the `overwrite_x` of scipy.fft. Each returns at once."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from tileyard._arrays.array import Array, operand
from tileyard._operations.along_axis import axis_index
from tileyard._operations.operation import Operand, Operation, call, connection_of
from tileyard._values.elements import floating

__all__ = ["fft", "fft2", "fftn", "ifft", "ifft2", "ifftn"]

Norm = Literal["backward", "ortho", "forward"] | None
Numbers = Sequence[int] | None


def _resized(a: Operand, lengths: dict[int, int]) -> Operand:
    shape = tuple(lengths.get(axis, extent) for axis, extent in enumerate(a.shape))
    if shape == a.shape:
        return a
    if min(lengths.values()) < 1:
        raise ValueError(f"Invalid number of FFT data points ({min(lengths.values())}) specified.")
    corner = tuple(slice(extent) for extent in shape)
    growth = [(0, max(new - old, 0)) for new, old in zip(shape, a.shape, strict=True)]
    part = (a if isinstance(a, np.ndarray) else Array(a))[corner]
    return operand(np.pad(part, growth) if any(more for _, more in growth) else part)


def _transform(routine: str, x: ArrayLike, s: Numbers, axes: Numbers, norm: Norm, overwrite: bool) -> Array:
    if norm not in (None, "backward", "ortho", "forward"):
        raise ValueError(f'Invalid norm value {norm}; should be "backward", "ortho" or "forward".')
    a = operand(x)
    if axes is None:
        axes = range(-(a.ndim if s is None else len(s)), 0)
    along = [axis_index(axis, a.ndim) for axis in axes]
    if s is not None:
        if len(s) != len(along):
            raise ValueError("Shape and axes have different lengths.")
        a = _resized(a, {axis: n for axis, n in zip(along, s, strict=True) if n != -1})
    dtype = np.result_type(floating(a.dtype), np.complex64)
    operation = Operation(routine, connection_of([a]))
    expression = operation.use("a", a)
    writable = operation.overwrite(a, overwrite)
    steps: Sequence[int | None] = [None] if sorted(along) == list(range(a.ndim)) else along
    for axis in steps:
        expression = call(routine, expression, axis=axis, norm=norm, overwrite=writable)
        writable = True
    if not steps:
        expression = call("convert", expression, type=dtype.name)
    return Array(operation.array(expression, a.shape, dtype))


def fftn(
    a: ArrayLike, s: Numbers = None, axes: Numbers = None, norm: Norm = None, *, overwrite_x: bool = False
) -> Array:
    """Along every axis, unless `axes` are given. With `overwrite_x`, a remote `a` is gone afterwards."""
    return _transform("fft", a, s, axes, norm, overwrite_x)


def ifftn(
    a: ArrayLike, s: Numbers = None, axes: Numbers = None, norm: Norm = None, *, overwrite_x: bool = False
) -> Array:
    """The inverse of fftn."""
    return _transform("ifft", a, s, axes, norm, overwrite_x)


def fft2(
    a: ArrayLike, s: Numbers = None, axes: Numbers = (-2, -1), norm: Norm = None, *, overwrite_x: bool = False
) -> Array:
    """Along the last two axes."""
    return _transform("fft", a, s, axes, norm, overwrite_x)


def ifft2(
    a: ArrayLike, s: Numbers = None, axes: Numbers = (-2, -1), norm: Norm = None, *, overwrite_x: bool = False
) -> Array:
    """The inverse of fft2."""
    return _transform("ifft", a, s, axes, norm, overwrite_x)


def fft(
    a: ArrayLike, n: int | None = None, axis: int = -1, norm: Norm = None, *, overwrite_x: bool = False
) -> Array:
    """Along one axis."""
    return _transform("fft", a, None if n is None else [n], [axis], norm, overwrite_x)


def ifft(
    a: ArrayLike, n: int | None = None, axis: int = -1, norm: Norm = None, *, overwrite_x: bool = False
) -> Array:
    """The inverse of fft."""
    return _transform("ifft", a, None if n is None else [n], [axis], norm, overwrite_x)
