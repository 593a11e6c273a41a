"""Products and contractions. Like `@`, they take integers and booleans as float64."""

import math
import string
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from tileyard._arrays.array import Array, matmul
from tileyard._numpy.registry import Function, implements, lift, remote
from tileyard._numpy.views import moveaxis
from tileyard._values.elements import Shape, floating
from tileyard._values.windows import Window


def for_each_matrix(function: Function, *stacks: Array) -> Any:
    """Applies it to the matrices of stacks that broadcast, and stacks each of its results."""
    lead = np.broadcast_shapes(*(a.shape[:-2] for a in stacks))
    if not lead:
        return function(*stacks)
    spread = [np.broadcast_to(a, lead + a.shape[-2:]) if a.ndim > 2 else None for a in stacks]
    if 0 in lead:  # an identity shows the shapes and the types
        results = [function(*(remote(np.eye(*a.shape[-2:], dtype=a.dtype), a) for a in stacks))]
    else:
        results = [
            function(*(a if each is None else each[place] for a, each in zip(stacks, spread, strict=True)))
            for place in np.ndindex(lead)
        ]

    def stacked(parts: Sequence[Any]) -> Any:
        whole = np.stack([remote(part, stacks[0]) for part in parts])
        return whole[: math.prod(lead)].reshape(lead + whole.shape[1:])

    return (
        tuple(map(stacked, zip(*results, strict=True))) if isinstance(results[0], tuple) else stacked(results)
    )


def stacked_matmul(a: Any, b: Any) -> Any:
    x, y = lift(a, b)
    if 0 in (x.ndim, y.ndim) or x.shape[-1] != y.shape[-2:][0]:
        raise ValueError(f"matmul: the shapes {x.shape} and {y.shape} do not match")
    if y.ndim <= 2:
        return matmul(x.reshape(math.prod(x.shape[:-1]), x.shape[-1]), y).reshape(x.shape[:-1] + y.shape[1:])
    return for_each_matrix(matmul, x[None], y)[..., 0, :] if x.ndim == 1 else for_each_matrix(matmul, x, y)


def _as_matrices(a: Array, stack: Sequence[int], rows: Sequence[int], cols: Sequence[int]) -> Array:
    """With those axes made into one each. The stack is left out if it has none."""
    groups = [stack, rows, cols] if stack else [rows, cols]
    if a.ndim == 2 and [list(rows), list(cols)] in ([[0], [1]], [[1], [0]]):
        return a.T if rows[0] else a
    return a.transpose([*stack, *rows, *cols]).reshape(
        [math.prod(a.shape[k] for k in group) for group in groups]
    )


@implements(np.tensordot, np.linalg.tensordot)
def tensordot(a: Any, b: Any, axes: Any = 2) -> Any:
    x, y = lift(a, b)
    left, right = (range(-axes, 0), range(axes)) if np.ndim(axes) == 0 else axes
    left, right = normalize_axis_tuple(left, x.ndim), normalize_axis_tuple(right, y.ndim)
    if [x.shape[k] for k in left] != [y.shape[k] for k in right]:
        raise ValueError("shape-mismatch for sum")
    rows, cols = [k for k in range(x.ndim) if k not in left], [k for k in range(y.ndim) if k not in right]
    product = matmul(_as_matrices(x, [], rows, left), _as_matrices(y, [], right, cols))
    return product.reshape([x.shape[k] for k in rows] + [y.shape[k] for k in cols])


@implements(np.dot)
def dot(a: Any, b: Any) -> Any:
    if np.ndim(a) == 0 or np.ndim(b) == 0:
        x, y = lift(a, b)
        return x * y
    return matmul(a, b) if np.ndim(b) <= 2 else tensordot(a, b, (-1, -2))


@implements(np.inner)
def inner(a: Any, b: Any, /) -> Any:
    return dot(a, b) if np.ndim(a) == 0 or np.ndim(b) == 0 else tensordot(a, b, (-1, -1))[()]


@implements(np.vdot)
def vdot(a: Any, b: Any, /) -> Any:
    x, y = lift(a, b)
    return matmul(x.ravel().conj(), y.ravel())


@implements(np.vecdot, np.linalg.vecdot)
def vecdot(x1: Any, x2: Any, /, *, axis: int = -1) -> Any:
    x, y = lift(x1, x2)
    if x.ndim != y.ndim:
        x, y, axis = moveaxis(x, axis, -1), moveaxis(y, axis, -1), -1
    if x.shape[axis] != y.shape[axis]:
        raise ValueError(f"vecdot: the shapes {x.shape} and {y.shape} do not match")
    return np.sum(x.conj().astype(floating(x.dtype, y.dtype)) * y, axis)


@implements(np.outer, np.linalg.outer)
def outer(a: Any, b: Any) -> Any:
    x, y = lift(a, b)
    return x.ravel()[:, None] * y.ravel()


@implements(np.kron)
def kron(a: Any, b: Any) -> Any:
    x, y = lift(a, b)
    if max(x.ndim, y.ndim) > 3:
        raise NotImplementedError("it takes at most three dimensions")
    left, right = ((1,) * (max(x.ndim, y.ndim) - z.ndim) + z.shape for z in (x, y))
    spaced = x.reshape([k for n in left for k in (n, 1)]) * y.reshape([k for n in right for k in (1, n)])
    return spaced.reshape([m * n for m, n in zip(left, right, strict=True)])


@implements(np.cross, np.linalg.cross)
def cross(a: Any, b: Any, *, axis: int = -1) -> Any:
    x, y = (moveaxis(z, axis, -1) for z in lift(a, b))
    if x.shape[-1] != 3 or y.shape[-1] != 3:
        raise ValueError("a cross product needs vectors of three elements")
    parts = [x[..., i] * y[..., j] - x[..., j] * y[..., i] for i, j in ((1, 2), (2, 0), (0, 1))]
    return np.stack(parts, axis)


@implements(np.trace)
def trace(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: Any = None) -> Any:
    return np.sum(np.diagonal(remote(a), offset, axis1, axis2), -1, dtype)


def _labels(subscripts: str, shapes: Sequence[Shape]) -> tuple[list[str], str]:
    """Those of each operand and of the result, with a letter for each axis under an ellipsis."""
    inputs, arrow, output = subscripts.replace(" ", "").partition("->")
    terms = inputs.split(",")
    spare = "".join(letter for letter in string.ascii_letters if letter not in subscripts)
    hidden = [
        len(shape) - len(term) + 3 if "..." in term else 0 for term, shape in zip(terms, shapes, strict=True)
    ]
    dots = spare[: max(hidden)]
    once = sorted(letter for letter, count in Counter(inputs).items() if count == 1 and letter.isalpha())
    output = output.replace("...", dots) if arrow else dots + "".join(once)
    return [
        term.replace("...", dots[len(dots) - count :]) for term, count in zip(terms, hidden, strict=True)
    ], output


def _with_distinct_labels(a: Array, labels: str, wanted: str) -> tuple[Array, str]:
    """Takes the diagonals of repeated labels, and sums over those that are not wanted."""
    window, distinct = a._part.window, "".join(dict.fromkeys(labels))
    strides = tuple(
        sum(s for s, other in zip(window.strides, labels, strict=True) if other == label)
        for label in distinct
    )
    shape = tuple(a.shape[labels.index(label)] for label in distinct)
    view = Array(a._part.through(Window.of(shape, strides, window.offset, window.writeable)))
    spare = tuple(axis for axis, label in enumerate(distinct) if label not in wanted)
    return remote(view.sum(spare), a) if spare else view, "".join(
        label for label in distinct if label in wanted
    )


def _contracted(x: Array, left: str, y: Array, right: str, wanted: str) -> tuple[Array, str]:
    shared = [label for label in left if label in right]
    stack, summed = [k for k in shared if k in wanted], [k for k in shared if k not in wanted]
    rows, cols = [k for k in left if k not in right], [k for k in right if k not in left]
    stretched = any(x.shape[left.index(k)] != y.shape[right.index(k)] for k in shared)
    if not summed or stretched or (stack and not (rows and cols)):
        labels = "".join(dict.fromkeys(left + right))
        x, y = (_aligned(z, own, labels) for z, own in ((x, left), (y, right)))
        return _with_distinct_labels(x * y, labels, wanted)
    first, second = (
        [[own.index(k) for k in group] for group in groups]
        for own, groups in ((left, (stack, rows, summed)), (right, (stack, summed, cols)))
    )
    product = matmul(_as_matrices(x, *first), _as_matrices(y, *second))
    return product.reshape(
        [x.shape[k] for k in first[0] + first[1]] + [y.shape[k] for k in second[2]]
    ), "".join(stack + rows + cols)


def _aligned(a: Array, own: str, labels: str) -> Array:
    ordered = a.transpose([own.index(label) for label in labels if label in own]) if own else a
    return ordered.reshape([a.shape[own.index(label)] if label in own else 1 for label in labels])


@implements(np.einsum)
def einsum(subscripts: Any, /, *operands: Any, optimize: Any = False) -> Any:
    """The operands are contracted from the left."""
    if not isinstance(subscripts, str):
        raise NotImplementedError("it takes its subscripts as a text")
    given = lift(*operands)
    # NumPy checks the subscripts, on extents that are small, and equal where the true ones are.
    extents = sorted({0, 1} | {extent for a in given for extent in a.shape})
    np.einsum(subscripts, *(np.broadcast_to(0, [extents.index(n) for n in a.shape]) for a in given))
    terms, output = _labels(subscripts, [a.shape for a in given])
    if len(given) > 1 and set("".join(terms)) - set(output):
        given = [a.astype(floating(a.dtype), copy=False) for a in given]
    result, labels = _with_distinct_labels(given[0], terms[0], "".join(terms[1:]) + output)
    for k in range(1, len(given)):
        later = "".join(terms[k + 1 :]) + output
        result, labels = _contracted(
            result, labels, *_with_distinct_labels(given[k], terms[k], labels + later), later
        )
    return _aligned(result, labels, output)[()]
