"""New arrays. They are formulas, so one that only feeds other elementwise work takes no memory."""

import math
import operator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from tileyard._arrays.array import Array
from tileyard._connection.connection import Connection, latest_connection
from tileyard._numpy import views
from tileyard._numpy.registry import FUNCTIONS, F, Function, implements, in_c_order, lift, remote
from tileyard._operations.formulas import Constant, broadcast, counting, host_node
from tileyard._transfers import chunked
from tileyard._transfers.upload import upload_chunked
from tileyard._values.elements import as_host, stored_dtype
from tileyard._values.tiling import Tiling


def connection_to(device: Any) -> Connection:
    """`device` is a Yard, an array's device, or None for the latest connection."""
    connection = getattr(device, "_connection", device)
    if connection is not None and not isinstance(connection, Connection):
        raise ValueError(f"a device is a Yard or the `device` of a remote array, not {device!r}")
    return connection or latest_connection()


def _anew(function: F) -> F:
    """Marks a function that NumPy sends here for its `like`."""
    function.makes_anew = True  # type: ignore[attr-defined]
    return function


def _holds_remote(obj: Any) -> bool:
    return isinstance(obj, Array) or (isinstance(obj, list | tuple) and any(map(_holds_remote, obj)))


@implements(np.asarray, np.asanyarray)
@_anew
def asarray(
    obj: Any, /, dtype: DTypeLike | None = None, *, device: Any = None, copy: bool | None = None
) -> Array:
    if isinstance(obj, Array):
        same = obj if device is None else obj.to_device(device)
        if copy is False and dtype is not None and np.dtype(dtype) != obj.dtype:
            raise ValueError("Unable to avoid copy while creating an array as requested.")
        return same.astype(obj.dtype if dtype is None else stored_dtype(dtype), copy=bool(copy))
    if copy is False:
        raise ValueError("an array cannot enter the cluster without a copy")
    if _holds_remote(obj):
        rows = [asarray(row, device=device) if isinstance(row, list | tuple) else row for row in obj]
        return asarray(FUNCTIONS[np.stack](rows), dtype)
    connection = connection_to(device)
    if chunked.is_chunked(obj):
        return Array(upload_chunked(connection, obj, dtype, Tiling()))
    host = as_host(obj, dtype, fewest=0)
    return Array(
        host_node(host if dtype is None else host.astype(stored_dtype(dtype), copy=False), connection)
    )


@implements(np.full)
@_anew
def full(
    shape: Any, fill_value: Any, dtype: DTypeLike | None = None, order: str = "C", *, device: Any = None
) -> Array:
    extents = np.broadcast_shapes(shape)
    if np.ndim(fill_value) > 0 or isinstance(fill_value, Array):
        return Array(broadcast(asarray(fill_value, dtype, device=device)._part.node(), extents))
    return Array(broadcast(Constant(np.full((), fill_value, dtype).flat[0], connection_to(device)), extents))


@implements(np.full_like)
def full_like(
    a: Any,
    fill_value: Any,
    dtype: DTypeLike | None = None,
    order: str = "K",
    *,
    shape: Any = None,
    device: Any = None,
) -> Array:
    like = remote(a)
    return full(
        like.shape if shape is None else shape,
        fill_value,
        like.dtype if dtype is None else dtype,
        device=device or like.device,
    )


def _filled(value: int) -> Function:
    @_anew
    def make(shape: Any, dtype: DTypeLike | None = None, order: str = "C", *, device: Any = None) -> Array:
        return full(shape, value, np.dtype(dtype), device=device)

    return make


def _filled_like(value: int) -> Function:
    def make(
        a: Any, dtype: DTypeLike | None = None, order: str = "K", *, shape: Any = None, device: Any = None
    ) -> Array:
        return full_like(a, value, dtype, shape=shape, device=device)

    return make


FUNCTIONS.update({np.zeros: _filled(0), np.empty: _filled(0), np.ones: _filled(1)})
FUNCTIONS.update(
    {np.zeros_like: _filled_like(0), np.empty_like: _filled_like(0), np.ones_like: _filled_like(1)}
)


def count_to(end: int, device: Any) -> Array:
    return Array(counting(range(end), connection_to(device)))


@implements(np.arange)
@_anew
def arange(
    start: Any, /, stop: Any = None, step: Any = 1, dtype: DTypeLike | None = None, *, device: Any = None
) -> Array:
    start, stop, step = (
        np.asarray(x)[()] for x in ((0, start, step) if stop is None else (start, stop, step))
    )
    wanted = stored_dtype(np.result_type(start, stop, step, np.int64) if dtype is None else dtype)
    if step == 0:
        raise ZeroDivisionError("division by zero")
    if all(x.dtype.kind in "biu" for x in (start, stop, step)):
        return Array(counting(range(int(start), int(stop), int(step)), connection_to(device))).astype(wanted)
    first, second = np.array([start, start + step]).astype(wanted)
    numbers: Array = (
        count_to(max(math.ceil((stop - start) / step), 0), device).astype(wanted) * (second - first) + first
    )
    return numbers


@implements(np.linspace)
def linspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    *,
    dtype: DTypeLike | None = None,
    device: Any = None,
) -> Array:
    if np.ndim(start) or np.ndim(stop):
        raise NotImplementedError("its ends must be numbers")
    if num < 0:
        raise ValueError(f"Number of samples, {num}, must be non-negative.")
    device = device or next((x.device for x in (start, stop) if isinstance(x, Array)), None)
    first, last = (np.asarray(x)[()] for x in (start, stop))
    kind = np.linspace(first, last, 0).dtype
    index, steps = count_to(num, device), max(num - endpoint, 1)
    numbers = index.astype(kind) * (np.subtract(last, first, dtype=kind) / steps) + first
    numbers = np.where(index == steps, kind.type(last), numbers) if endpoint else numbers
    wanted = stored_dtype(kind if dtype is None else dtype)
    return remote(np.floor(numbers) if wanted.kind in "iu" else numbers).astype(wanted)


def _above_diagonal(rows: int, cols: int, device: Any) -> Array:
    """j - i."""
    gaps: Array = count_to(cols, device) - count_to(rows, device)[:, None]
    return gaps


@implements(np.eye)
@_anew
def eye(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: DTypeLike | None = None,
    order: str = "C",
    *,
    device: Any = None,
) -> Array:
    rows, cols = np.broadcast_shapes((N, N if M is None else M))
    return remote(_above_diagonal(rows, cols, device) == operator.index(k)).astype(
        stored_dtype(np.dtype(dtype))
    )


@implements(np.identity)
@_anew
def identity(n: int, dtype: DTypeLike | None = None, *, device: Any = None) -> Array:
    return eye(n, dtype=dtype, device=device)


def _gaps_of(a: Array) -> Array:
    rows, cols = (a.shape * 2)[-2:]
    return _above_diagonal(rows, cols, a.device)


@implements(np.tril)
def tril(m: Any, k: int = 0) -> Any:
    a = remote(m)
    return np.where(_gaps_of(a) <= k, a, a.dtype.type(0))


@implements(np.triu)
def triu(m: Any, k: int = 0) -> Any:
    a = remote(m)
    return np.where(_gaps_of(a) >= k, a, a.dtype.type(0))


@implements(np.diag)
def diag(v: Any, k: int = 0) -> Any:
    a = remote(v)
    if a.ndim == 2:
        return a.diagonal(k)
    if a.ndim != 1:
        raise ValueError("Input must be 1- or 2-d.")
    order = len(a) + abs(k)
    padded = np.concatenate([a, full(abs(k), 0, a.dtype, device=a.device)]) if k else a
    return np.where(
        _above_diagonal(order, order, a.device) == k, padded[:, None] if k > 0 else padded, a.dtype.type(0)
    )


@implements(np.diagflat)
def diagflat(v: Any, k: int = 0) -> Any:
    return diag(views.ravel(v), k)


@implements(np.meshgrid)
def meshgrid(
    *vectors: Any, copy: bool = True, sparse: bool = False, indexing: str = "xy"
) -> tuple[Array, ...]:
    if indexing not in ("xy", "ij"):
        raise ValueError("Valid values for `indexing` are 'xy' and 'ij'.")
    count = len(vectors)
    axes = [1, 0, *range(2, count)] if indexing == "xy" and count > 1 else range(count)
    grids = tuple(
        v.reshape([-1 if k == axis else 1 for k in range(count)])
        for v, axis in zip(lift(*vectors), axes, strict=True)
    )
    return tuple(grid.copy() for grid in (grids if sparse else views.broadcast_arrays(*grids)))


@implements(np.copy)
def copy(a: Any, order: str = "K") -> Array:
    in_c_order(order)
    return remote(a).copy()


@implements(np.astype)
def astype(x: Any, dtype: DTypeLike, /, *, copy: bool = True, device: Any = None) -> Array:
    return asarray(x, device=device).astype(dtype, copy=copy)
