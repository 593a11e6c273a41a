"""Element types, and the NumPy arrays that go to the cluster and come from it."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from tileyard.v1.array_pb2 import ElementType, InlineArray

Host = NDArray[Any]
DType = np.dtype[Any]
Shape = tuple[int, ...]

MAX_DIMENSIONS = 6

# The cluster's types for each of NumPy's kinds, the narrowest first.
_HOLDERS = {
    "b": ("bool",),
    "i": ("int8", "int16", "int32", "int64"),
    "u": ("uint8", "uint16", "int64"),
    "f": ("float32", "float64"),
    "c": ("complex64", "complex128"),
}


def is_sparse(value: object) -> bool:
    """Whether it is a sparse matrix, SciPy's or the cluster's, or the factor of one."""
    return hasattr(value, "nnz")


def stored_dtype(dtype: DTypeLike) -> DType:
    """The narrowest of the cluster's types that holds `dtype`."""
    given = np.dtype(dtype)
    if given.kind == "u" and given.itemsize == 8:
        return np.dtype("int64")  # as_host checks the values
    for name in _HOLDERS.get(given.kind, ()):
        if np.can_cast(given, name):
            return np.dtype(name)
    raise TypeError(
        f"the cluster cannot hold elements of type {given}: convert them to float64 or complex128"
    )


def floating(*dtypes: DType) -> DType:
    """The type in which linear algebra on these types computes."""
    return np.result_type(*(x if x.kind in "fc" else "float64" for x in map(stored_dtype, dtypes)))


def _require_fit(array: Host, dtype: DType) -> None:
    """Rounding is allowed, and so is cutting off a fraction, as in NumPy."""
    if array.size == 0 or np.can_cast(array.dtype, dtype):
        return
    if array.dtype.kind == "c" and dtype.kind != "c":
        raise TypeError(f"{dtype} cannot hold complex numbers: pass a.real")
    for part in (array.real, array.imag) if array.dtype.kind == "c" else (array,):
        if dtype.kind in "iu":
            least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
            ends = [x for x in (part.min().item(), part.max().item()) if not least - 1 < x < most + 1]
        elif dtype.kind in "fc":
            finite = np.isfinite(part)
            ends = [reduce(part, initial=0, where=finite) for reduce in (np.min, np.max)]
            with np.errstate(over="ignore"):
                ends = [x for x in ends if np.isinf(x.astype(dtype))]
        else:
            return
        if ends:
            raise ValueError(f"{ends[0]} does not fit in {dtype}: choose a dtype that holds it")


def as_host(value: Any, dtype: DTypeLike | None = None, fewest: int = 1) -> Host:
    """An array to upload, whose elements fit `dtype`. The upload converts it if it can, to save a copy.

    It has at least `fewest` dimensions.
    """
    rows = value if isinstance(value, list | tuple) else ()
    if any(isinstance(part, np.ma.MaskedArray) for part in (value, *rows)):
        raise TypeError("a masked array would lose its mask: pass a.filled(value)")
    if is_sparse(value):
        raise TypeError(
            "this needs a dense array, such as a.toarray(): a sparse one is for yard.sparse, @, solve, "
            "cho_factor, eigsh and svds"
        )
    array = np.asarray(value)
    if rows and array.dtype.kind == "f" and np.any(abs(array) >= np.float64(2**53)):
        # These may be integers that NumPy has rounded, to find a type that they share.
        if dtype is not None:
            array = np.asarray(value, dtype) if np.dtype(dtype).kind in "iu" else array
        elif all(isinstance(x, int | np.integer) for x in np.asarray(value, object).flat):
            raise ValueError("these integers have no integer type in common: convert them to float64")
    stored_dtype(array.dtype)
    if not fewest <= array.ndim <= MAX_DIMENSIONS:
        raise ValueError(f"this needs an array of {fewest} to {MAX_DIMENSIONS} dimensions, not {array.ndim}")
    if dtype is not None:
        _require_fit(array, np.dtype(dtype))
        if stored_dtype(dtype) == np.dtype(dtype):
            return array
        array = array.astype(dtype, copy=False)
    if array.dtype.kind == "u" and array.itemsize == 8 and array.max(initial=0) > np.iinfo("int64").max:
        raise ValueError("these unsigned integers do not fit in int64: convert them to float64")
    return array


def matrix_shape(shape: Shape) -> tuple[int, int]:
    """The matrix that the cluster stores for this shape: all axes but the first make up its columns."""
    return shape[0], math.prod(shape[1:])


def require_matrix(shape: Shape, purpose: str) -> None:
    """Refuses more than two dimensions."""
    if len(shape) > 2:
        raise ValueError(f"{purpose} needs a vector or a matrix, not shape {shape}: reshape it first")


def element_type(dtype: DType) -> str:
    return str(dtype.name).upper()


def dtype_of(element: int) -> DType:
    name: str = ElementType.Name(element)
    return np.dtype(name.lower())


def to_inline(array: Host, dtype: DType) -> InlineArray:
    return InlineArray(shape=array.shape, type=element_type(dtype), data=array.astype(dtype).tobytes())


def from_inline(inline: InlineArray) -> Host:
    return np.frombuffer(inline.data, dtype_of(inline.type)).reshape(tuple(inline.shape)).copy()
