"""What one array shows of its contents: reading that, and writing to it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tileyard._arrays.contents import Contents
from tileyard._connection.stored import View
from tileyard._operations.formulas import Constant, Node, broadcast, cast, function, stored_leaf
from tileyard._operations.operation import Operation, call
from tileyard._operations.selection import Selection
from tileyard._values.elements import DType, Host, Shape, matrix_shape
from tileyard._values.windows import Window

# A formula of so few nodes costs less to compute again than to keep.
_FEW_NODES = 8


class Part:
    def __init__(
        self, contents: Contents, window: Window | None = None, conjugated: bool = False, component: str = ""
    ) -> None:
        """`component` is "real" or "imag" for that part of complex elements, after any conjugation."""
        self.contents, self.connection = contents, contents.connection
        self.window = window or Window.of(contents.shape)
        self.conjugated, self.component = conjugated and contents.dtype.kind == "c", component
        self.shape = self.window.shape
        self.dtype: DType = np.finfo(contents.dtype).dtype if component else contents.dtype
        self._transpose: Part | None = None  # that this is the transpose of, which may have a copy
        self._copy: tuple[int, View] | None = None  # and the number of changes before it
        self._leaf: Node | None = None  # so that a formula copies it only once

    @staticmethod
    def of(value: Node | View) -> "Part":
        if isinstance(value, Node) or value.trans == "n":
            return Part(Contents(value))
        return Part(Contents(value.base())).transposed(value.trans == "c")

    def through(self, window: Window) -> "Part":
        return Part(self.contents, window, self.conjugated, self.component)

    def moved(self, make_view: Callable[[Host], Host]) -> "Part":
        return self.through(self.window.moved(make_view))

    def with_component(self, component: str) -> "Part":
        return Part(self.contents, self.window, self.conjugated, component)

    def transposed(self, conjugate: bool = False) -> "Part":
        window = Window.of(
            self.shape[::-1], self.window.strides[::-1], self.window.offset, self.window.writeable
        )
        part = Part(
            self.contents, window, self.conjugated != (conjugate and not self.component), self.component
        )
        if len(self.shape) == 2 and self._transpose is None:
            part._transpose = self
        return part

    def is_whole(self) -> bool:
        return self.window == Window.of(self.contents.shape) and not (self.conjugated or self.component)

    def is_turned(self) -> bool:
        """Whether it is the transpose or the adjoint of a whole matrix."""
        shape = self.contents.shape
        if len(shape) != 2 or self.component or self.is_whole():
            return False
        return self.window == Window.of(shape[::-1], (1, shape[1]))

    def shows_same(self, other: "Part") -> bool:
        mine, theirs = ((x.contents, x.window, x.conjugated, x.component) for x in (self, other))
        return mine == theirs

    def _conjugate(self, node: Node) -> Node:
        return function("conj", node.dtype, node) if self.conjugated else node

    def shown(self, stored: Node) -> Node:
        """What it makes of elements of its contents."""
        node = self._conjugate(stored)
        return function(self.component, self.dtype, node) if self.component else node

    def _completed(self, value: Node, old: Node) -> Node:
        """The complex elements `old`, with `value` for their component."""
        parts = (
            value if name == self.component else function(name, self.dtype, old) for name in ("real", "imag")
        )
        return function("complex", old.dtype, *parts)

    def own_view(self) -> View | None:
        """The stored array or its transpose, if it is one of those."""
        if self.is_turned():
            return self.contents.view().transposed("c" if self.conjugated else "t")
        return self.contents.view() if self.is_whole() and self.shape else None

    def _fresh_copy(self) -> View | None:
        base = self.contents.stored
        if (
            base is None
            or self._copy is None
            or self._copy[0] != base.stored.changes
            or self._copy[1].stored.gone
        ):
            return None
        return self._copy[1]

    def node(self) -> Node:
        """Its present elements, as an operand of a formula."""
        whole, window = self.contents.node(), self.window
        if self.is_whole():
            return whole
        if copy := self._fresh_copy():
            return stored_leaf(copy, self.shape)
        once = tuple(
            extent if stride or extent == 0 else 1
            for extent, stride in zip(self.shape, window.strides, strict=True)
        )
        window = Window.of(once, window.strides, window.offset)
        # Broadcasting puts axes in front by itself.
        if window != Window.of((1,) * (len(once) - len(whole.shape)) + whole.shape):
            whole = self._leaf = self._leaf or Selection(whole.shape, window).read(self.contents.view())
        return broadcast(self.shown(whole), self.shape)

    def view(self) -> View:
        """Its present elements in the cluster, only to be read. A copy serves until they change."""
        if view := self.own_view():
            return view
        if (turned := self._transpose) and not turned.conjugated:
            return turned.view().transposed("c" if self.conjugated else "t")
        node = self.node()
        copy = self._fresh_copy() or node.start("copy")
        if (base := self.contents.stored) and not base.stored.named:
            self._copy = base.stored.changes, copy
        return copy

    def use(self, operation: Operation) -> str:
        """The expression for its elements."""
        if self.is_whole() and len(self.contents.node().parts) > _FEW_NODES:
            self.contents.view()
        return self.node().use(operation)

    def array(self, routine: str, shape: Shape, dtype: DType, **values: object) -> "Part":
        """Starts a routine on it. `shape` and `dtype` are those of the result."""
        operation = Operation(routine, self.connection)
        return Part.of(operation.array(call(routine, self.use(operation), **values), shape, dtype))

    def number(self, routine: str, dtype: DType, **values: object) -> Any:
        operation = Operation(routine, self.connection)
        return operation.number(call(routine, self.use(operation), **values), dtype)

    def item(self) -> Any:
        """Waits for its one element."""
        dtype = self.contents.dtype
        if isinstance(node := self.contents.node(), Constant):
            number = dtype.type(node.value)
        elif len(self.contents.shape) > 2:
            return self.through(Window.of((1,), offset=self.window.offset)).number(
                "element", self.dtype, row=0
            )
        else:
            row, col = divmod(self.window.offset, matrix_shape(self.contents.view().shape)[1])
            number = Part(self.contents).number("element", dtype, row=row, col=col)
        number = number.conjugate() if self.conjugated else number
        return getattr(number, self.component) if self.component else number

    def require_writeable(self) -> None:
        if not self.window.writeable:
            raise ValueError("assignment destination is read-only")
        if self.contents.stored and self.contents.stored.field:
            raise ValueError(
                "a part of a record, such as a factorisation, cannot change: change a copy() of it"
            )

    def write(self, value: Node) -> None:
        """Sets its elements, or else changes nothing. It waits, unless the contents are still a formula."""
        self.require_writeable()
        broadcast(value, self.shape)
        value = cast(value, self.dtype)
        spread = broadcast(value, self.shape)
        if self.component:
            both = self.with_component("")
            both.write(self._completed(value, both.node()))
        elif self.is_whole() and self.contents.stored is None and not value.may_fail:
            self.contents.node()
            self.contents.defer(spread)
        elif self.is_whole() or self.is_turned():
            self._replace(spread)
        else:
            self.write_to(Selection(self.contents.shape, self.window), value)

    def _replace(self, value: Node) -> None:
        target, old = self.own_view() or self.contents.view(), self.node()
        # The first operand of a formula lends the result its layout.
        if value.formula()[1][:1] != [old]:
            value = function("where", self.dtype, Constant(np.False_), old, value)
        operation = Operation("assign", self.connection)
        operation.replace(
            target, value.use(operation) if value is not old else call("copy", old.use(operation))
        )

    def write_to(self, selection: Selection, value: Node) -> None:
        """For a selection from its contents, and a value of its type."""
        broadcast(value, selection.shape)
        if 0 in selection.shape:
            return
        if self.component:
            value = self._completed(value, self._conjugate(selection.read(self.contents.view())))
        # The job that writes in place must find nothing that could fail.
        if value.may_fail:
            value = stored_leaf(value.start(), value.shape)
        for source in value.sources:
            if source.chain is not None and source.chain.pending:
                source.describe()
        base = self.contents.view()
        if (
            base.ndim == 2
            and base.stores_triangle()
            and not (selection.is_diagonal() and base.dtype.kind != "c")
        ):
            operation = Operation("assign", self.connection)
            operation.replace(base, call("redistribute", operation.use("a", base), structure="full"))
        operation = Operation("assign", self.connection)
        operation.step(
            selection.assignment(operation, operation.use_in_place("a", base), self._conjugate(value))
        )
        operation.run()
