"""NumPy's sort, argsort, cumsum and histogram. An operand is a remote array, or is uploaded."""

import operator

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from tileyard._arrays.array import Array, operand
from tileyard._connection.stored import View
from tileyard._operations import along_axis
from tileyard._operations.operation import Operation, call, connection_of
from tileyard._values.scalars import literal


def sort(
    a: ArrayLike, axis: int | None = -1, kind: str | None = None, *, stable: bool | None = None
) -> Array:
    """A sorted copy, with NaN last. There is one algorithm, whatever `kind` and `stable` say."""
    return Array(along_axis.sort(operand(a), axis, indices=False))


def argsort(
    a: ArrayLike,
    axis: int | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    stable: bool | None = None,
) -> Array:
    """The indices that sort `a`. It is always stable."""
    if order is not None:
        raise ValueError("a remote array has no fields, so argsort cannot take `order`")
    return Array(along_axis.sort(operand(a), axis, indices=True))


def cumsum(a: ArrayLike, axis: int | None = None, dtype: DTypeLike | None = None) -> Array:
    """Running sums. Floats are added in NumPy's order, so the bits are NumPy's."""
    if dtype is not None:
        a = (a if isinstance(a, Array) else np.asarray(a)).astype(dtype)
    sums = Array(along_axis.cumsum(operand(a), axis))
    return sums if dtype is None or sums.dtype == np.dtype(dtype) else sums.astype(dtype)


def histogram(
    a: ArrayLike,
    bins: ArrayLike = 10,
    range: tuple[float, float] | None = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[Array, Array]:
    """The counts and the edges. `bins` is a number of even bins, or their edges. It waits."""
    if isinstance(bins, str):
        raise NotImplementedError(f"bins={bins!r} is not offered: give a number of bins, or their edges")
    if range is not None and np.ndim(bins) > 0:
        raise ValueError("the edges of the bins give the range, so leave out `range`")
    given = {"a": a, "bins": bins if np.ndim(bins) > 0 else None, "weights": weights}
    operands = {name: operand(value) for name, value in given.items() if value is not None}
    operation = Operation("histogram", connection_of(operands.values()))
    texts = {name: operation.use(name, value) for name, value in operands.items()}
    if "bins" not in texts:
        texts["bins"] = literal(operator.index(bins))  # type: ignore[arg-type]
    if range is not None:
        texts["low"], texts["high"] = (literal(float(bound)) for bound in range)
    first = texts.pop("a")
    operation.step("H = " + call("histogram", first, *(f"{name}={text}" for name, text in texts.items())))
    stored = {key: operation.keep(key) for key in ("H.counts", "H.edges")}
    job = operation.run()
    counts, edges = (Array(View.of(part, job.kept[key].layout)) for key, part in stored.items())
    if density:
        counts = counts / (edges[1:] - edges[:-1]).astype("float64") / counts.sum()
    return counts, edges
