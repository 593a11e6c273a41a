"""The elements that a view or an index chooses, in the terms of the routines `slice`, `take` and `set_part`.

The cluster stores each array as a matrix. Most choices are some rows by some columns of that, and the rest
are lists of single elements.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tileyard._connection.stored import View
from tileyard._operations.formulas import Constant, Leaf, Node, broadcast, counting, function
from tileyard._operations.operation import Operation, call
from tileyard._values.elements import Shape, matrix_shape
from tileyard._values.windows import Window

_INDEX = np.dtype("int64")


@dataclass(frozen=True)
class _Term:
    """What one axis of the window adds to an element's place: `stride` times an index below `extent`."""

    stride: int
    extent: int
    spread: Shape  # of the indices, among the axes of the result
    indices: Node | None = None  # or they count up

    def lies_in(self, axes: range) -> bool:
        return all(extent == 1 or axis in axes for axis, extent in enumerate(self.spread))


def reshaped(text: str, shape: Shape, wanted: Shape) -> str:
    """An expression in another shape, by the routine that keeps most of its layout."""
    shape, wanted = shape or (1,), wanted or (1,)
    if shape == wanted:
        return text
    if len(wanted) == 1 and len(shape) == 2 and 1 in shape:
        return call("as_vector", text)
    if wanted == matrix_shape(shape):
        return call("as_matrix", text)
    if wanted == (1, *shape) and len(shape) == 1:
        return call("transpose", call("as_matrix", text))
    return call("reshape", text, *map(str, wanted))


def _flattened(node: Node) -> Node:
    size = (math.prod(node.shape),)
    return Leaf(
        size, node.dtype, None, lambda operation: reshaped(node.use(operation), node.shape, size), [node]
    )


def _taken(vector: Node, places: Node) -> Node:
    def express(operation: Operation) -> str:
        return call("take", vector.use(operation), places.use(operation))

    return Leaf(places.shape, vector.dtype, None, express, [vector, places])


class Selection:
    """A window on an array of shape `base`. `indices` replace some of its axes, and go at axis `at`."""

    def __init__(
        self, base: Shape, window: Window, indices: Mapping[int, Node] | None = None, at: int = 0
    ) -> None:
        indices = indices or {}
        self._base, self._window = base or (1,), window
        self._operands = list(indices.values())
        common = np.broadcast_shapes(*(x.shape for x in indices.values()))
        plain = [axis for axis in range(len(window.shape)) if axis not in indices]
        extents = [window.shape[axis] for axis in plain]
        self.shape: Shape = (*extents[:at], *common, *extents[at:])
        self._terms = []
        for axis, (extent, stride) in enumerate(zip(window.shape, window.strides, strict=True)):
            own = indices[axis].shape if axis in indices else (extent,)
            end = (
                at + len(common)
                if axis in indices
                else plain.index(axis) + 1 + len(common) * (plain.index(axis) >= at)
            )
            spread = (1,) * (end - len(own)) + own + (1,) * (len(self.shape) - end)
            if stride != 0:
                self._terms.append(_Term(stride, extent, spread, indices.get(axis)))
        self._turned = False  # the columns come first in the result
        self._lines = self._rows_and_columns() if math.prod(self.shape) else None

    def _rows_and_columns(self) -> tuple[range | Node, range | Node] | None:
        width, axes = matrix_shape(self._base)[1], len(self.shape)
        row, col = divmod(self._window.offset, width)
        if (
            not self._operands
            and self._window.is_contiguous()
            and col == 0
            and self._window.size % width == 0
        ):
            return range(row, row + self._window.size // width), range(width)
        down = [term for term in self._terms if term.stride % width == 0]
        across = [term for term in self._terms if term.stride % width != 0]
        reaches = [term.stride * (term.extent - 1) for term in across]
        if col + sum(min(x, 0) for x in reaches) < 0 or col + sum(max(x, 0) for x in reaches) >= width:
            return None
        for cut in [axes] if width == 1 else sorted(range(axes + 1), key=lambda cut: abs(cut - 1)):
            for turned in (False, True):
                rows, cols = (range(cut), range(cut, axes))[:: -1 if turned else 1]
                if all(term.lies_in(rows) for term in down) and all(term.lies_in(cols) for term in across):
                    self._turned = turned
                    return self._places(row, down, rows, width), self._places(col, across, cols)
        return None

    def _places(self, first: int, terms: Sequence[_Term], axes: range, unit: int = 1) -> range | Node:
        """The sum of the terms, for each element of these axes of the result in C order."""
        shape = self.shape[axes.start : axes.stop]
        size = math.prod(shape)
        counted = [term for term in terms if term.indices is None]
        strides = tuple(
            sum(term.stride // unit for term in counted if term.spread[axis] > 1) for axis in axes
        )
        window = Window.of(shape, strides)
        if len(counted) == len(terms) and len(runs := window.runs() or [(1, 1)]) == 1 and runs[0][1] != 0:
            return range(first, first + size * runs[0][1], runs[0][1])

        def within(part: Window, start: int) -> Node:
            total: Node = broadcast(Constant(np.int64(start)), (size,))
            inner, position = size, counting(range(size))
            for length, stride in part.runs():
                inner //= length
                if stride != 0:
                    index = function(
                        "remainder", _INDEX, function("floor_divide", _INDEX, position, inner), length
                    )
                    total = function("add", _INDEX, total, function("multiply", _INDEX, index, stride))
            return total

        places = within(window, first)
        for term in terms:
            if term.indices is not None:
                own, indices = term.spread[axes.start : axes.stop], _flattened(term.indices)
                if 1 < math.prod(own) < size:
                    indices = _taken(indices, within(Window.of(shape, Window.of(own).strides), 0))
                places = function(
                    "add", _INDEX, places, function("multiply", _INDEX, indices, term.stride // unit)
                )
        return places

    def is_diagonal(self) -> bool:
        step = matrix_shape(self._base)[1] + 1
        return self._lines is None and all(
            x % step == 0 for x in (self._window.offset, *self._window.strides)
        )

    def _counts(self) -> Shape:
        """The shape in which the routines take and give the elements."""
        if self._lines is None:
            return (math.prod(self.shape),)
        rows, cols = (len(x) if isinstance(x, range) else x.shape[0] for x in self._lines)
        return (rows,) if len(self._base) == 1 and cols == 1 else (rows, cols)

    def _arguments(self, operation: Operation) -> list[str]:
        def text(places: range | Node) -> str:
            return (counting(places) if isinstance(places, range) else places).use(operation)

        if self._lines is None:
            return [
                "elements=" + text(self._places(self._window.offset, self._terms, range(len(self.shape))))
            ]
        lines = zip(("rows", "cols"), self._lines, matrix_shape(self._base), strict=True)
        return [f"{name}={text(places)}" for name, places, extent in lines if places != range(extent)]

    def _read(self, operation: Operation, base: View) -> str:
        whole, counts = operation.use("a", base), self._counts()
        if self._lines == tuple(map(range, matrix_shape(base.shape))):
            text, counts = whole, base.shape
        elif (
            self._lines
            and base.ndim <= 2
            and isinstance(rows := self._lines[0], range)
            and isinstance(cols := self._lines[1], range)
        ):
            bounds = (rows.start, len(rows), cols.start, len(cols), rows.step, cols.step)
            text = call("slice", whole, *map(str, bounds))
        elif (
            base.ndim == 2
            and self._window == Window.of((min(base.shape),), (base.shape[1] + 1,))
            and not self._operands
        ):
            text = call("diagonal", whole)
        else:
            text = call("take", whole, *self._arguments(operation))
        if self._turned and (1 not in self._counts() or self._counts()[::-1] == self.shape):
            text, counts = call("transpose", reshaped(text, counts, self._counts())), self._counts()[::-1]
        return reshaped(text, counts, self.shape)

    def read(self, base: View) -> Node:
        if 0 in self.shape:
            return broadcast(Constant(base.dtype.type(0), base.stored.connection), self.shape)
        return Leaf(
            self.shape,
            base.dtype,
            base.stored.connection,
            lambda operation: self._read(operation, base),
            self._operands,
            base.stored,
        )

    def assignment(self, operation: Operation, variable: str, value: Node) -> str:
        """The step that sets the elements in place. The value has their type, and broadcasts to them."""
        counts = self._counts()
        if math.prod(value.shape) == 1:
            text = reshaped(value.use(operation), value.shape, (1,))
        elif self._turned:
            text = call(
                "transpose", reshaped(broadcast(value, self.shape).use(operation), self.shape, counts[::-1])
            )
        else:
            text = reshaped(broadcast(value, self.shape).use(operation), self.shape, counts)
        return call("set_part", variable, text, *self._arguments(operation))
