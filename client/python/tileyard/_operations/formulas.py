"""Elementwise work that has yet to be done, as a graph that becomes one call of the routine `evaluate`.

Nodes never change, and each knows its shape and type, so that NumPy's mistakes are found as they are made.
"""

import itertools
import math
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tileyard._connection.connection import Connection
from tileyard._connection.stored import Stored, View
from tileyard._errors import user_stacklevel
from tileyard._operations.operation import Operation, call
from tileyard._transfers.upload import upload
from tileyard._values.elements import MAX_DIMENSIONS, DType, Host, Shape, stored_dtype
from tileyard._values.scalars import Number, literal
from tileyard._values.tiling import Tiling

# A larger graph is computed in parts. These keep a formula within the limits of the routine and of a step.
_MOST_LEAVES = 26
_MOST_NODES = 256
_MOST_BYTES_TO_HOLD = 64 << 10

_numbers = itertools.count()


class Node:
    """`parts` numbers all the nodes that it is made of, and `sources` are the arrays that it reads."""

    __slots__ = ("connection", "dtype", "may_fail", "parts", "shape", "sources")

    def __init__(
        self, shape: Shape, dtype: DType, connection: Connection | None, operands: Sequence["Node"] = ()
    ) -> None:
        if len(shape) > MAX_DIMENSIONS:
            raise ValueError(
                f"an array in the cluster has at most {MAX_DIMENSIONS} dimensions, not {len(shape)}"
            )
        self.shape, self.dtype = shape, dtype
        self.connection: Connection | None = connection or next(
            filter(None, (x.connection for x in operands)), None
        )
        self.parts: frozenset[int] = frozenset([next(_numbers)]).union(*(x.parts for x in operands))
        self.sources: frozenset[Stored] = frozenset().union(*(x.sources for x in operands))
        self.may_fail: bool = any(x.may_fail for x in operands)

    @property
    def leaves(self) -> frozenset["Leaf"]:
        return frozenset()

    def formula(self) -> tuple[str, list["Leaf"]]:
        """Its words in postfix order, and the leaves that A, B, ... stand for."""
        words: list[str] = []
        leaves: list[Leaf] = []
        places: dict[Node, int] = {}
        unvisited: list[tuple[Node, bool]] = [(self, False)]
        while unvisited:
            node, ready = unvisited.pop()
            if isinstance(node, Constant):
                words += node.words()
            elif node in places:
                words.append(f"@{places[node]}")
            elif isinstance(node, Call) and not ready:
                unvisited += [(node, True), *((x, False) for x in reversed(node.operands))]
            else:
                if isinstance(node, Leaf):
                    leaves.append(node)
                words += node.words if isinstance(node, Call) else [chr(ord("A") + len(leaves) - 1)]
                places[node] = len(words) - 1
        return " ".join(words), leaves

    def use(self, operation: Operation) -> str:
        """The expression for its value. One of no dimensions is a vector of one element."""
        text, leaves = self.formula()
        operands = [leaf.use(operation) for leaf in leaves]
        return operation.temporary(
            call("evaluate", literal(text), *operands, shape="x".join(map(str, self.shape or (1,))))
        )

    def start(self, name: str = "evaluate") -> View:
        """Submits the job that makes a new array of it."""
        assert self.connection is not None
        operation = Operation(name, self.connection)
        return operation.array(self.use(operation), self.shape or (1,), self.dtype)


class Leaf(Node):
    """An array that `express` adds to a workflow, which may be made of other nodes."""

    __slots__ = ("_express",)

    def __init__(
        self,
        shape: Shape,
        dtype: DType,
        connection: Connection | None,
        express: Callable[[Operation], str],
        operands: Sequence[Node] = (),
        source: Stored | None = None,
    ) -> None:
        super().__init__(shape, dtype, connection, operands)
        self._express = express
        self.sources |= {source} if source else set()

    @property
    def leaves(self) -> frozenset["Leaf"]:
        return frozenset([self])

    def use(self, operation: Operation) -> str:
        return operation.once(self, self._express)


class Constant(Node):
    """Python's numbers take the type of what is beside them, and NumPy's do not."""

    __slots__ = ("value",)

    def __init__(self, value: Number, connection: Connection | None = None) -> None:
        if isinstance(value, np.generic | bool):
            value = stored_dtype(np.result_type(value)).type(value)
        dtype = np.dtype("int64") if type(value) is int else np.result_type(value)
        super().__init__((), dtype, connection)
        self.value = value

    def words(self) -> list[str]:
        typed = isinstance(self.value, np.generic)
        number = self.value.item() if isinstance(self.value, np.generic) else self.value
        if isinstance(number, complex):
            word = f"{number.real!r},{number.imag!r}"
        else:
            word = (
                str(int(number))
                if isinstance(number, int) and -(2**63) <= number < 2**63
                else repr(float(number))
            )
        return [word, self.dtype.name] if typed else [word]


class Call(Node):
    """A function of the cluster's table, or a cast. Its shape may be larger than those of its operands."""

    __slots__ = ("_leaves", "operands", "words")

    def __init__(self, words: Sequence[str], operands: Sequence[Node], shape: Shape, dtype: DType) -> None:
        # A function of a vector would otherwise be computed anew for each row of a matrix.
        given = [
            _apart(x) if isinstance(x, Call) and x.leaves and math.prod(x.shape) < math.prod(shape) else x
            for x in operands
        ]
        while _is_too_large(given):
            largest = max(given, key=lambda x: (len(x.parts), len(x.leaves)))
            computed = stored_leaf(largest.start(), largest.shape)
            given = [computed if x is largest else x for x in given]
        super().__init__(shape, dtype, None, given)
        self.words, self.operands = words, given
        self._leaves: frozenset[Leaf] = frozenset().union(*(x.leaves for x in given))

    @property
    def leaves(self) -> frozenset[Leaf]:
        return self._leaves


def _is_too_large(nodes: Sequence[Node]) -> bool:
    nodes_in_all: frozenset[int] = frozenset().union(*(x.parts for x in nodes))
    return len(nodes_in_all) >= _MOST_NODES or len({leaf for x in nodes for leaf in x.leaves}) > _MOST_LEAVES


def _apart(node: Node) -> Leaf:
    return Leaf(node.shape, node.dtype, None, node.use, [node])


def stored_leaf(view: View, shape: Shape | None = None) -> Leaf:
    return Leaf(
        view.shape if shape is None else shape,
        view.dtype,
        view.stored.connection,
        lambda operation: operation.use("a", view),
        source=view.stored,
    )


def host_node(array: Host, connection: Connection) -> Node:
    """Takes the elements as they are now."""
    dtype = stored_dtype(array.dtype)
    if array.ndim == 0:
        return Constant(array.flat[0], connection)
    if array.size * dtype.itemsize > _MOST_BYTES_TO_HOLD:
        return stored_leaf(upload(connection, array, dtype, Tiling()))
    held = array.astype(dtype)
    return Leaf(held.shape, dtype, connection, lambda operation: operation.use("b", held))


def counting(numbers: range, connection: Connection | None = None) -> Leaf:
    text = call("arange", str(len(numbers)), start=numbers.start, step=numbers.step)
    return Leaf((len(numbers),), np.dtype("int64"), connection, lambda _: text)


def function(name: str, dtype: DType, *operands: Node | int) -> Node:
    """For operands that NumPy is known to take, and a result of a known type."""
    nodes = [x if isinstance(x, Node) else Constant(x) for x in operands]
    return Call([name, dtype.name], nodes, np.broadcast_shapes(*(x.shape for x in nodes)), dtype)


def broadcast(node: Node, shape: Shape) -> Node:
    if node.shape == shape:
        return node
    if np.broadcast_shapes(node.shape, shape) != shape:
        raise ValueError(f"could not broadcast input array from shape {node.shape} into shape {shape}")
    return Call([node.dtype.name], [node], shape, node.dtype)


def cast(node: Node, dtype: DType) -> Node:
    """As NumPy's astype, but the job fails if a float does not fit."""
    if isinstance(node, Constant):
        return Constant(np.asarray(node.value).astype(dtype).flat[0], node.connection)
    if node.dtype == dtype:
        return node
    if node.dtype.kind == "c" and dtype.kind not in "cb":
        message = "Casting complex values to real discards the imaginary part"
        warnings.warn(message, np.exceptions.ComplexWarning, stacklevel=user_stacklevel())
        return cast(function("real", np.finfo(node.dtype).dtype, node), dtype)
    converted = Call([dtype.name], [node], node.shape, dtype)
    converted.may_fail |= node.dtype.kind in "fc" and dtype.kind != "b" and not np.can_cast(node.dtype, dtype)
    return converted


def sample(node: Node) -> Any:
    """What shows NumPy its type."""
    return node.value if isinstance(node, Constant) else np.empty(0, node.dtype)
