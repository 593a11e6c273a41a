"""numpy.fft, by tileyard.fft. A real transform is a complex one, of which half is kept."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from tileyard import fft
from tileyard._arrays.array import Array
from tileyard._numpy.creation import count_to
from tileyard._numpy.joining import concatenate, pad, roll
from tileyard._numpy.registry import FUNCTIONS, implements, remote
from tileyard._numpy.views import along

FUNCTIONS.update({getattr(np.fft, name): getattr(fft, name) for name in fft.__all__})

_OPPOSITE: dict[fft.Norm, fft.Norm] = {None: "forward", "backward": "forward", "forward": "backward"}


@implements(np.fft.rfft)
def rfft(a: Any, n: int | None = None, axis: int = -1, norm: fft.Norm = None) -> Any:
    x = remote(a)
    if x.dtype.kind == "c":
        raise TypeError("a real transform needs real numbers")
    whole = fft.fft(x, n, axis, norm)
    return whole[along(normalize_axis_index(axis, x.ndim), slice(whole.shape[axis] // 2 + 1))].copy()


@implements(np.fft.irfft)
def irfft(a: Any, n: int | None = None, axis: int = -1, norm: fft.Norm = None) -> Any:
    x = remote(a)
    axis = normalize_axis_index(axis, x.ndim)
    n = 2 * (x.shape[axis] - 1) if n is None else n
    if n < 1:
        raise ValueError(f"Invalid number of FFT data points ({n}) specified.")
    missing = max(n // 2 + 1 - x.shape[axis], 0)
    x = pad(x, [(0, missing * (one == axis)) for one in range(x.ndim)]) if missing else x
    halves = [x[along(axis, slice(n // 2 + 1))], x[along(axis, slice((n - 1) // 2, 0, -1))].conj()]
    return fft.ifft(concatenate(halves, axis), None, axis, norm, overwrite_x=True).real.copy()


@implements(np.fft.hfft)
def hfft(a: Any, n: int | None = None, axis: int = -1, norm: fft.Norm = None) -> Any:
    return irfft(remote(a).conj(), n, axis, _OPPOSITE.get(norm, norm))


@implements(np.fft.ihfft)
def ihfft(a: Any, n: int | None = None, axis: int = -1, norm: fft.Norm = None) -> Any:
    return rfft(a, n, axis, _OPPOSITE.get(norm, norm)).conj()


def _axes_of(x: Array, s: fft.Numbers, axes: fft.Numbers) -> Sequence[int]:
    listed = range(-(x.ndim if s is None else len(s)), 0) if axes is None else axes
    if s is not None and len(s) != len(listed):
        raise ValueError("Shape and axes have different lengths.")
    return listed


@implements(np.fft.rfftn)
def rfftn(a: Any, s: fft.Numbers = None, axes: fft.Numbers = None, norm: fft.Norm = None) -> Any:
    *others, last = _axes_of(remote(a), s, axes)
    half = rfft(a, None if s is None or s[-1] == -1 else s[-1], last, norm)
    return fft.fftn(half, s and s[:-1], others, norm, overwrite_x=True)


@implements(np.fft.irfftn)
def irfftn(a: Any, s: fft.Numbers = None, axes: fft.Numbers = None, norm: fft.Norm = None) -> Any:
    *others, last = _axes_of(remote(a), s, axes)
    length = None if s is None else np.shape(a)[last] if s[-1] == -1 else s[-1]
    return irfft(fft.ifftn(remote(a), s and s[:-1], others, norm), length, last, norm)


@implements(np.fft.rfft2)
def rfft2(a: Any, s: fft.Numbers = None, axes: fft.Numbers = (-2, -1), norm: fft.Norm = None) -> Any:
    return rfftn(a, s, axes, norm)


@implements(np.fft.irfft2)
def irfft2(a: Any, s: fft.Numbers = None, axes: fft.Numbers = (-2, -1), norm: fft.Norm = None) -> Any:
    return irfftn(a, s, axes, norm)


def _shifted(a: Any, axes: Any, sign: int) -> Array:
    x = remote(a)
    listed = normalize_axis_tuple(range(x.ndim) if axes is None else axes, x.ndim, allow_duplicate=True)
    return roll(x, [sign * (x.shape[one] // 2) for one in listed], listed)


@implements(np.fft.fftshift)
def fftshift(x: Any, axes: Any = None) -> Array:
    return _shifted(x, axes, 1)


@implements(np.fft.ifftshift)
def ifftshift(x: Any, axes: Any = None) -> Array:
    return _shifted(x, axes, -1)


@implements(np.fft.fftfreq)
def fftfreq(n: int, d: float = 1.0, *, dtype: Any = "float64", device: Any = None) -> Any:
    index = count_to(n, device)
    return (np.where(index > (n - 1) // 2, index - n, index) * (1.0 / (n * d))).astype(np.dtype(dtype))


@implements(np.fft.rfftfreq)
def rfftfreq(n: int, d: float = 1.0, *, dtype: Any = "float64", device: Any = None) -> Any:
    return (count_to(n // 2 + 1, device) * (1.0 / (n * d))).astype(np.dtype(dtype))
