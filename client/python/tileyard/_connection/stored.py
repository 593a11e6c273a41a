"""A name in the cluster, and a view of the array under it."""

import threading
import weakref
from dataclasses import dataclass, replace
from typing import Literal, Protocol

from tileyard._connection.connection import Connection
from tileyard._connection.job_chain import JobChain
from tileyard._errors import NotFoundError, StateError, exception_for
from tileyard._values.elements import DType, Shape, dtype_of
from tileyard.v1 import array_pb2
from tileyard.v1.tileyard_pb2 import GetArrayRequest

Trans = Literal["n", "t", "c"]


class Deferred(Protocol):
    def stop_reading(self, stored: "Stored") -> None: ...


class Stored:
    """An array or a record. Without a `name` it gets a random one, and is deleted with this object."""

    def __init__(self, connection: Connection, name: str | None = None) -> None:
        self.connection = connection
        self.named = name is not None
        self.name = connection.new_name() if name is None else name
        self.chain: JobChain | None = None  # of the last job that writes it
        self.triangle: bool | None = None  # whether it stores only one, if that is known without asking
        self.streaming_thread: int | None = None
        self.changes = 0
        self.readers: weakref.WeakValueDictionary[int, Deferred] = weakref.WeakValueDictionary()
        self.gone = ""
        self._finalizer = None if self.named else weakref.finalize(self, connection.lease.drop, self.name)

    def before_change(self) -> None:
        """Starts the deferred work that reads it, which then sees the present elements."""
        self.changes += 1
        for reference in self.readers.valuerefs():
            if (reader := reference()) is not None:
                reader.stop_reading(self)

    def give_up(self, why: str) -> None:
        """From now on, using it is an error that ends with `why`."""
        self.gone = why
        if self._finalizer is not None:
            self._finalizer()

    def check_usable(self) -> None:
        if self.gone:
            raise StateError(f"this array is gone: {self.gone}")
        if self.streaming_thread == threading.get_ident():
            raise StateError("this array belongs to an open stream of tasks: use it after the `with` block")

    def describe(self, wait: bool = True) -> array_pb2.Array:
        self.check_usable()
        chain = self.chain
        channel, request = self.connection.channel, GetArrayRequest(name=self.name)
        description: array_pb2.Array = channel.call("GetArray", request)
        if wait and description.state == array_pb2.Array.PENDING:
            request.wait = True
            with self.connection.waiting_for(chain):
                description = channel.wait("GetArray", request, self.connection.paging_notice.watch(chain))
        elif description.state == array_pb2.Array.READY and chain is not None:
            chain.settle()
        if description.state == array_pb2.Array.FAILED:
            raise exception_for(description.error)
        return description


def layout_in(description: array_pb2.Array, field: str) -> array_pb2.Layout:
    if field and field not in description.record.arrays:
        raise NotFoundError(f"'{description.name}' has no array called '{field}'")
    return description.record.arrays[field] if field else description.layout


@dataclass(frozen=True, eq=False)
class View:
    """A stored array or a record's field, or its transpose or adjoint. `shape` is that of the view."""

    stored: Stored
    shape: Shape
    dtype: DType
    field: str = ""
    trans: Trans = "n"

    @staticmethod
    def of(stored: Stored, layout: array_pb2.Layout, field: str = "") -> "View":
        return View(stored, tuple(layout.shape), dtype_of(layout.type), field)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def path(self) -> str:
        return f"{self.stored.name}.{self.field}" if self.field else self.stored.name

    @property
    def whole(self) -> bool:
        """Whether it is the stored array itself, and neither a transpose nor a field."""
        return self.trans == "n" and not self.field

    def base(self) -> "View":
        return self if self.trans == "n" else replace(self, shape=self.shape[::-1], trans="n")

    def transposed(self, trans: Trans) -> "View":
        """The transpose or adjoint of a matrix whose own `trans` is "n"."""
        real = self.dtype.kind != "c"
        return replace(self, shape=self.shape[::-1], trans="t" if real else trans)

    def layout(self) -> array_pb2.Layout:
        """The stored array's layout. It waits only if the job that makes it has not been sized yet."""
        description = self.stored.describe(wait=False)
        if self.field or not description.HasField("layout"):
            description = self.stored.describe()
        return layout_in(description, self.field)

    def stores_triangle(self) -> bool:
        known = self.stored.triangle
        return self.layout().structure != array_pb2.FULL if known is None else known

    def check_usable(self) -> None:
        """Also checks that nobody has replaced a named array by one of another shape or type."""
        self.stored.check_usable()
        if self.stored.named:
            self.check_matches(self.layout())

    def check_matches(self, layout: array_pb2.Layout) -> None:
        if tuple(layout.shape) != self.base().shape or dtype_of(layout.type) != self.dtype:
            raise StateError(f"'{self.path}' has been replaced by another shape or type: look it up again")
