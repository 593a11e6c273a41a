"""A tile workflow written as plain Python loops."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

from tileyard._arrays.array import Array
from tileyard._arrays.tiles import Tiles
from tileyard._connection.job import Job
from tileyard._connection.job_chain import JobChain
from tileyard._connection.stored import Stored
from tileyard._errors import StateError
from tileyard._operations.operation import Operation
from tileyard._values.scalars import to_scalar
from tileyard._workflows.functions import Function, Functions
from tileyard._workflows.result import Result
from tileyard._workflows.stream_feed import StreamFeed
from tileyard.v1.tileyard_pb2 import StreamJobRequest

_BATCH_TASKS = 1000


class TaskStream:
    """Inside its `with` block, each kernel is a method that adds one task. One thread owns it.

    The tasks run while the loops go on, which wait when they are far ahead. An exception cancels the job.
    """

    __module__ = "tileyard"

    job: Job[Result]
    _feed: StreamFeed

    def __init__(
        self, operation: Operation, arrays: Sequence[Array], kernels: Functions[Function], wait: bool
    ) -> None:
        self._connection, self._opening = operation.connection, operation.request
        self._kernels = kernels
        self._wait = wait
        self._variables: dict[Stored, str] = {}
        for position, array in enumerate(arrays):
            if not isinstance(array, Array):
                raise TypeError("tasks work in place on remote arrays: make one with yard.asarray")
            _ = array.tiles  # looking this up later would wait for the stream itself
            label = chr(ord("A") + position) if position < 26 else f"A{position}"
            self._variables[array._view.stored] = operation.use_in_place(label, array._in_place())
        self._batch: StreamJobRequest | None = None

    def __enter__(self) -> "TaskStream":
        if hasattr(self, "job"):
            raise StateError("a stream can be opened only once")
        connection = self._connection
        for stored in self._variables:
            stored.before_change()
        connection.lease.delete_dropped()
        self._opening.request_id, self._opening.no_paging = connection.new_name(), not connection.paging
        self._feed = feed = StreamFeed(connection.channel, self._opening)
        try:
            chain = JobChain(feed.open(), filter(None, (s.chain for s in self._variables)))
            self.job = Job(connection, chain, lambda job: Result(job, {}))
        except BaseException:
            feed.end()
            raise
        self.job.add_done_callback(lambda _: feed.end())
        for stored in self._variables:
            stored.chain, stored.streaming_thread = chain, threading.get_ident()
        self._batch = StreamJobRequest()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        last, self._batch = self._batch, None
        while self._variables:
            self._variables.popitem()[0].streaming_thread = None
        if kind is not None or last is None:
            self._connection.cancel([self.job.id])
            return
        last.close = True
        try:
            self._send(last)
        except KeyboardInterrupt:
            self._connection.cancel([self.job.id])
            raise
        if self._wait:
            self.job.result()

    def __getattr__(self, name: str) -> Callable[..., None]:
        if name.startswith("_") or name == "job":
            raise AttributeError(name)
        kernel: Function = getattr(self._kernels, name)

        def add(*positional: Any, priority: int = 0, **named: Any) -> None:
            self._add(kernel, kernel._bind(positional, named), priority)

        add.__doc__ = kernel.__doc__
        return add

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._kernels]

    def _add(self, kernel: Function, arguments: dict[str, Any], priority: int) -> None:
        if self._batch is None:
            raise StateError("tasks can be added only inside the stream's `with` block")
        tiles, scalars = [], {}
        for name, kind in kernel.kinds.items():
            if kind.startswith(("in tile", "inout tile")):
                tiles.append(self._range(name, arguments.get(name)))
            elif name in arguments:
                scalars[name] = to_scalar(arguments[name])
        tasks = self._batch.batch.tasks
        tasks.add(kernel=kernel.name, tiles=tiles, scalars=scalars, priority=priority)
        if len(tasks) >= _BATCH_TASKS:
            full, self._batch = self._batch, StreamJobRequest()
            self._send(full)

    def _range(self, name: str, tiles: object) -> dict[str, Any]:
        if isinstance(tiles, Array):
            tiles = tiles.tiles[:, :]
        if not isinstance(tiles, Tiles):
            raise TypeError(f"{name} must be tiles, such as a.tiles[i, j], not {type(tiles).__name__}")
        array = self._variables.get(tiles._stored)
        if array is None:
            raise ValueError(f"{name} belongs to an array that was not passed to stream()")
        return {"array": array, "row": tiles.row, "col": tiles.col, "rows": tiles.rows, "cols": tiles.cols}

    def _send(self, request: StreamJobRequest) -> None:
        if not self._feed.send(request):
            self.job.result()  # it has ended early, and this raises the reason
