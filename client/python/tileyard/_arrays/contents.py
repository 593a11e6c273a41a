"""The elements that an array and its views share."""

import threading

from tileyard._connection.stored import Stored, View
from tileyard._errors import StateError
from tileyard._operations.formulas import Node, stored_leaf


class Contents:
    """A formula at first, or an array in the cluster. A formula is computed when something else needs it.

    Any thread may call.
    """

    def __init__(self, value: Node | View) -> None:
        self.stored = value if isinstance(value, View) else None
        self._node = stored_leaf(value) if isinstance(value, View) else value
        assert self._node.connection is not None
        self.shape, self.dtype, self.connection = value.shape, value.dtype, self._node.connection
        self._lock = threading.RLock()
        self._freed = False
        if isinstance(value, Node):
            self.defer(value)

    def defer(self, node: Node) -> None:
        """Makes this formula its value. It must not be stored."""
        with self._lock:
            node.connection = node.connection or self.connection
            self._node = node
            for source in node.sources:
                source.readers[id(self)] = self
            # Other clients can change a named array at any time.
            if any(source.named for source in node.sources):
                self.view()

    def node(self) -> Node:
        if self._freed:
            raise StateError("this array is gone: it was freed")
        self.connection.channel.check_open()
        if self.stored is not None:
            self.stored.stored.check_usable()
        return self._node

    def view(self) -> View:
        """The stored array. It starts the work, if need be, but does not wait."""
        with self._lock:
            if self.stored is None:
                self.stored = self.node().start()
                self._node = stored_leaf(self.stored, self.shape)
            return self.stored

    def stop_reading(self, stored: Stored) -> None:
        if stored in self._node.sources and not self._freed:
            self.view()

    def free(self) -> None:
        with self._lock:
            if self.stored is None:
                self._freed, self._node = True, Node(self.shape, self.dtype, self.connection)
            elif self.stored.stored.named:
                raise StateError(f"'{self.stored.path}' has a name: remove it with del yard[name]")
            else:
                self.stored.stored.before_change()
                self.stored.stored.give_up("it was freed")
