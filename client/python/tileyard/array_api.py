"""The namespace of the array API standard, which `__array_namespace__` of a remote array gives.

Its functions are NumPy's own, as they run in the cluster, but every result is a remote array. One that makes
an array uses the latest connection, unless its `device` is a Yard or the device of another array.
"""

import functools
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from tileyard._arrays.array import Array, connection_for, matmul
from tileyard._connection.connection import latest_connection
from tileyard._numpy import creation, linear_algebra, reductions, views
from tileyard._numpy.dispatch import elementwise
from tileyard._numpy.registry import FUNCTIONS, remote
from tileyard._values.elements import MAX_DIMENSIONS

__array_api_version__ = "2024.12"

_TYPES = (
    "bool",
    "int8",
    "int16",
    "int32",
    "int64",
    "uint8",
    "uint16",
    "float32",
    "float64",
    "complex64",
    "complex128",
)
_AS_THEY_ARE = ("e", "inf", "nan", "newaxis", "pi", "isdtype", "broadcast_shapes")
# The standard's names that NumPy has too. Its elementwise functions are NumPy's ufuncs.
_NUMPYS = """
    all any arange argmax argmin astype broadcast_to clip concat count_nonzero diff empty empty_like
    expand_dims eye flip full full_like imag isin linspace matrix_transpose max mean min moveaxis nonzero ones
    ones_like permute_dims prod real repeat reshape roll round searchsorted squeeze stack std sum take
    take_along_axis tensordot tile tril triu unique_all unique_counts unique_inverse unique_values var vecdot
    where zeros zeros_like
"""
_UFUNCS = """
    abs acos acosh add asin asinh atan atan2 atanh bitwise_and bitwise_invert bitwise_left_shift bitwise_or
    bitwise_right_shift bitwise_xor ceil conj copysign cos cosh divide equal exp expm1 floor floor_divide
    greater greater_equal hypot isfinite isinf isnan less less_equal log log10 log1p log2 logaddexp
    logical_and logical_not logical_or logical_xor maximum minimum multiply negative nextafter not_equal
    positive pow reciprocal remainder sign signbit sin sinh sqrt square subtract tan tanh trunc
"""
_LINALG = """
    cholesky cross det diagonal eigh eigvalsh inv matmul matrix_norm matrix_power matrix_rank matrix_transpose
    outer qr slogdet solve svd svdvals tensordot trace vecdot vector_norm
"""
_FFT = "fft ifft fftn ifftn rfft irfft rfftn irfftn hfft ihfft fftfreq rfftfreq fftshift ifftshift"


def _giving_arrays(function: Callable[..., Any]) -> Callable[..., Any]:
    """NumPy's scalars become arrays of no dimensions."""

    @functools.wraps(function)
    def call(*arguments: Any, **options: Any) -> Any:
        def lifted(result: Any) -> Any:
            if isinstance(result, tuple):
                return getattr(result, "_make", tuple)(map(lifted, result))
            return (
                result
                if isinstance(result, Array)
                else creation.asarray(result, device=connection_for(arguments))
            )

        return lifted(function(*arguments, **options))

    return call


def _from(module: Any, names: str) -> dict[str, Any]:
    return {name: _giving_arrays(FUNCTIONS[getattr(module, name)]) for name in names.split()}


def _argsort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Any:
    if not descending:
        return np.argsort(x, axis)
    return x.shape[axis] - 1 - np.flip(np.argsort(np.flip(x, axis), axis), axis)


def _sort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Any:
    return np.flip(np.sort(x, axis), axis).copy() if descending else np.sort(x, axis)


def _pinv(x: Array, /, *, rtol: Any = None) -> Any:
    return linear_algebra.pinv(x, rtol=rtol)


def _of_type(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *given: function(*(x.dtype if isinstance(x, Array) else x for x in given))


class __array_namespace_info__:
    def capabilities(self) -> dict[str, Any]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": MAX_DIMENSIONS}

    def default_device(self) -> Any:
        return latest_connection()

    def devices(self) -> list[Any]:
        return [latest_connection()]

    def default_dtypes(self, *, device: Any = None) -> dict[str, Any]:
        names = {
            "real floating": "float64",
            "complex floating": "complex128",
            "integral": "int64",
            "indexing": "int64",
        }
        return {kind: np.dtype(name) for kind, name in names.items()}

    def dtypes(self, *, device: Any = None, kind: Any = None) -> dict[str, Any]:
        return {name: np.dtype(name) for name in _TYPES if kind is None or np.isdtype(np.dtype(name), kind)}


linalg = SimpleNamespace(**_from(np.linalg, _LINALG), pinv=_pinv)
fft = SimpleNamespace(**_from(np.fft, _FFT))

_NAMES: dict[str, Any] = {
    **{name: np.dtype(name) for name in _TYPES},
    **{name: getattr(np, name) for name in _AS_THEY_ARE},
    **{name: _of_type(getattr(np, name)) for name in ("can_cast", "finfo", "iinfo", "result_type")},
    **{name: functools.partial(elementwise, getattr(np, name)) for name in _UFUNCS.split()},
    **_from(np, _NUMPYS),
    "argsort": _argsort,
    "asarray": creation.asarray,
    "broadcast_arrays": lambda *arrays: list(views.broadcast_arrays(*arrays)),
    "cumulative_prod": reductions.cumulative_prod,
    "cumulative_sum": reductions.cumulative_sum,
    "from_dlpack": lambda x, /, *, device=None, copy=None: creation.asarray(
        x if isinstance(x, Array) else np.from_dlpack(x), device=device, copy=copy
    ),
    "matmul": _giving_arrays(lambda x1, x2, /: matmul(remote(x1), x2)),
    "meshgrid": lambda *arrays, indexing="xy": list(creation.meshgrid(*arrays, indexing=indexing)),
    "sort": _sort,
    "unstack": views.unstack,
}
__all__ = sorted([*_NAMES, "fft", "linalg"])


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    if name not in _NAMES:
        raise AttributeError(f"module 'tileyard.array_api' has no attribute {name!r}")
    return _NAMES[name]
