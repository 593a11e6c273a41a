"""What a user's function of two points is called on."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np

from tileyard._arrays.array import Array, as_method
from tileyard._numpy.registry import remote
from tileyard._values.elements import DType, Shape

_ADVICE = (
    "The function gets all the points at once, with their coordinates along the last axis. Use p[..., k], "
    "elementwise functions, and sum, prod, mean, min, max, any, all, np.linalg.norm, np.vecdot or "
    "np.cross with axis=-1"
)
_FOLDS: dict[Any, np.ufunc] = {
    np.sum: np.add,
    np.prod: np.multiply,
    np.max: np.maximum,
    np.min: np.minimum,
    np.any: np.logical_or,
    np.all: np.logical_and,
}


def _refuse(what: str) -> NoReturn:
    raise TypeError(f"{what} cannot be traced. {_ADVICE}")


def _coordinates_in(key: Any) -> Any:
    *lead, last = key if isinstance(key, tuple) else (key,)
    if lead not in ([Ellipsis], [slice(None)] * 2):
        _refuse(f"the index {key}")
    return last


class Points(np.lib.mixins.NDArrayOperatorsMixin):
    """An array of three dimensions that keeps each coordinate as a formula, and so never exists."""

    ndim = 3

    def __init__(self, coordinates: Sequence[Array]) -> None:
        self._coordinates = list(coordinates)
        self.shape: Shape = (*np.broadcast_shapes(*(x.shape for x in coordinates)), len(coordinates))
        self.dtype: DType = np.result_type(*{x.dtype for x in coordinates})

    def __setitem__(self, key: Any, value: Any) -> None:
        last = _coordinates_in(key)
        if not isinstance(last, int | np.integer):
            _refuse("an assignment to several coordinates")
        self._coordinates[last] = remote(value, self._coordinates[last]).astype(self.dtype)

    def __getitem__(self, key: Any) -> Any:
        last = _coordinates_in(key)
        if isinstance(last, int | np.integer):
            return self._coordinates[last]
        return Points([self._coordinates[k] for k in np.arange(self.shape[-1])[last]])

    def _map(self, function: Callable[..., Any], operands: Sequence[Any], **options: Any) -> "Points":
        given = [np.asarray(x) if isinstance(x, list | tuple) else x for x in operands]
        (count,) = np.broadcast_shapes(*(getattr(x, "shape", ())[-1:] for x in given))
        return Points(
            [
                function(*(x[..., k % x.shape[-1]] if getattr(x, "ndim", 0) else x for x in given), **options)
                for k in range(count)
            ]
        )

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, /, *inputs: Any, **options: Any) -> Any:
        (out,) = options.pop("out", (None,))
        if ufunc is np.vecdot and options.pop("axis", -1) in (-1, 2):
            return (np.conj(inputs[0]) * inputs[1]).sum(-1)
        if ufunc is np.matmul and inputs[0] is self and not isinstance(inputs[1], Points):
            factor = np.asarray(inputs[1])
            return (
                (self * factor).sum(-1)
                if factor.ndim == 1
                else Points([self @ column for column in factor.T])
            )
        if method != "__call__" or ufunc.signature or not isinstance(out, Points | None):
            _refuse(f"{ufunc.__name__} of points, in this form,")
        result = self._map(ufunc, inputs, **options)
        if out is not None:
            vars(out).update(vars(result))
        return result if out is None else out

    def _fold(
        self, function: Any, axis: int | None = None, *, keepdims: bool = False, ord: Any = None
    ) -> Any:
        if axis not in (-1, 2):
            _refuse(f"{function.__name__} without axis=-1")
        if function is np.mean:
            found = self.sum(-1) / self.shape[-1]
        elif function in _FOLDS:
            terms = (
                self._coordinates
                if function is not np.sum or self.dtype != bool
                else [x + 0 for x in self._coordinates]
            )
            found = functools.reduce(_FOLDS[function], terms)
        elif ord in (np.inf, -np.inf):
            found = abs(self).max(-1) if ord > 0 else abs(self).min(-1)
        else:
            order = 2 if ord is None else ord
            found = (
                (self != 0).sum(-1)
                if order == 0
                else abs(self).sum(-1)
                if order == 1
                else (abs(self) ** order).sum(-1) ** (1 / order)
            )
        return Points([found]) if keepdims else found

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if function is np.linalg.norm:
            options = dict(zip(("ord", "axis", "keepdims"), args[1:], strict=False)) | kwargs
            return self._fold(function, **options)
        if function in (*_FOLDS, np.mean, np.linalg.vector_norm):
            return self._fold(function, *args[1:], **kwargs)
        if function in (np.where, np.clip, np.round, np.real, np.imag, np.sinc):
            return self._map(function, args, **kwargs)
        if function in (np.dot, np.linalg.vecdot):
            return (operator.matmul if function is np.dot else np.vecdot)(*args, **kwargs)
        if function is np.einsum and len(args) == 3 and _is_dot_product(args[0]):
            return (args[1] * args[2]).sum(-1)
        if function is np.cross and kwargs.get("axis", -1) in (-1, 2) and len(args) == 2:
            p, q = (x if isinstance(x, Points | Array) else np.asarray(x) for x in args)
            return Points(
                [p[..., i] * q[..., j] - p[..., j] * q[..., i] for i, j in ((1, 2), (2, 0), (0, 1))]
            )
        if function in (np.shape, np.ndim):
            return getattr(self, function.__name__)
        _refuse(f"{function.__name__} of points")

    sum, prod, mean, min, max, any, all = map(
        as_method, (np.sum, np.prod, np.mean, np.min, np.max, np.any, np.all)
    )

    def __array__(self, dtype: Any = None, copy: Any = None) -> NoReturn:
        _refuse("a function that needs the points' values")

    def __iter__(self) -> NoReturn:
        _refuse("a loop over points")

    def __bool__(self) -> NoReturn:
        raise ValueError("`if` on points cannot be traced: write np.where(condition, x, y)")


def _is_dot_product(subscripts: str) -> bool:
    inputs, _, output = subscripts.replace(" ", "").partition("->")
    left, _, right = inputs.partition(",")
    return (
        left == right and left[:-1] == (output or "...") and len(set(left.strip("."))) == len(left.strip("."))
    )
