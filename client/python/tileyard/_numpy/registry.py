"""Which of NumPy's functions run in the cluster.

Each takes NumPy's arguments. For one that it lacks, it raises NotImplementedError, and NumPy then does the
work.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from tileyard._arrays.array import Array, connection_for, node_of
from tileyard._operations.formulas import Constant
from tileyard._values.scalars import is_number

Function = Callable[..., Any]
F = TypeVar("F", bound=Function)

FUNCTIONS: dict[Function, Function] = {}


def implements(*numpy_functions: Function | None) -> Callable[[F], F]:
    """None stands for a function that this version of NumPy lacks."""

    def add(function: F) -> F:
        FUNCTIONS.update(dict.fromkeys(filter(None, numpy_functions), function))
        return function

    return add


def lift(*values: Any) -> list[Array]:
    """As remote arrays, in the cluster of those that are."""
    connection = connection_for(values)
    return [
        x
        if isinstance(x, Array)
        else Array(Constant(np.asarray(x).flat[0], connection) if is_number(x) else node_of(x, connection))
        for x in values
    ]


def remote(value: Any, like: Array | None = None) -> Array:
    return lift(value, *([] if like is None else [like]))[0]


def in_c_order(order: str | None) -> None:
    if order not in ("C", "K", "A", None):
        raise NotImplementedError(f"a remote array has no order {order!r}")
