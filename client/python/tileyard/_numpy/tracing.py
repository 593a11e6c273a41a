"""A user's function of distances or of points, called once on stand-ins, as a formula."""

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from tileyard._arrays.array import Array
from tileyard._connection.connection import Connection
from tileyard._numpy.points import Points
from tileyard._numpy.registry import lift, remote
from tileyard._operations.formulas import Leaf, broadcast
from tileyard._values.elements import Shape, floating


def _as_result(value: Any, like: Array, shape: Shape) -> Array:
    if value is None or isinstance(value, Points):
        given = (
            "nothing"
            if value is None
            else "a last axis of coordinates: sum over it, or take a norm with axis=-1"
        )
        raise TypeError(f"the function must give one number for each pair of points, but it gives {given}")
    return Array(broadcast(remote(value, like)._part.node(), shape))


def trace_distances(kernel: Callable[[Any], Any], connection: Connection) -> Array:
    """The kernel's values, as a formula whose only operand is the distance."""

    def refuse(_: object = None) -> NoReturn:
        raise TypeError(
            "this kernel cannot be traced. It may use only numbers, and elementwise functions of the "
            "distance such as np.exp, np.where and those of scipy.special. For anything else, write a "
            "function for from_points"
        )

    distance = Leaf((2, 2), np.dtype("float64"), connection, refuse)
    r = Array(distance)
    values = kernel(r)
    if np.ndim(values) > 0 and not (isinstance(values, Array) and values._part.node().leaves <= {distance}):
        refuse()
    return _as_result(values, r, r.shape)


def from_points(function: Callable[[Any, Any], Any], x: Array, y: Array) -> Array:
    x, y = (points if points.ndim != 1 else points[:, None] for points in lift(x, y))
    if x.ndim != 2 or y.ndim != 2 or 0 in (x.shape[1], y.shape[1]):
        raise ValueError(f"the points must be the rows of matrices, not of shapes {x.shape} and {y.shape}")
    p = Points([x[:, k, None].astype(floating(x.dtype)) for k in range(x.shape[1])])
    q = Points([y[None, :, k].astype(floating(y.dtype)) for k in range(y.shape[1])])
    return _as_result(function(p, q), x, (len(x), len(y)))
