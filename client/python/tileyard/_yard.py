"""A connection to a cluster, and the ways to get arrays and work into it."""

import atexit
import functools
import operator
import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from tileyard._arrays.array import Array, operand
from tileyard._arrays.compressed import CompressedMatrix
from tileyard._arrays.described import described
from tileyard._arrays.record import Record
from tileyard._arrays.sparse import SparseMatrix
from tileyard._connection.connection import Connection
from tileyard._connection.job import Job
from tileyard._connection.stored import Stored, View, layout_in
from tileyard._launching.private_cluster import PrivateCluster
from tileyard._numpy import creation, tracing
from tileyard._operations import files, sparse
from tileyard._operations.operation import Operation, call
from tileyard._transfers import chunked
from tileyard._transfers.upload import refuse_complex_symmetry, upload, upload_chunked
from tileyard._values.elements import MAX_DIMENSIONS, as_host, floating, stored_dtype
from tileyard._values.scalars import literal
from tileyard._values.tiling import Tiling, TilingOptions
from tileyard._workflows import text_files
from tileyard._workflows import workflow as workflows
from tileyard._workflows.functions import Function, Functions, Routine
from tileyard._workflows.result import Result
from tileyard._workflows.task_stream import TaskStream
from tileyard.v1 import cluster_pb2, tileyard_pb2

if TYPE_CHECKING:
    from typing_extensions import Unpack

ShapeLike = int | Sequence[int]


class Yard:
    """From `connect` or `local`. Threads may share it. It closes at the end of `with`, or of the program.

    Named arrays are its items: `yard["K"] = k`, `yard["K"]`, `del yard["K"]`.
    """

    __module__ = "tileyard"

    def __init__(self, connection: Connection, private: PrivateCluster | None = None) -> None:
        self._connection = connection
        self._private = private
        atexit.register(self.close)

    @property
    def download_limit(self) -> int:
        """The most bytes that `numpy.asarray` and its like download. `to_numpy` has no limit."""
        return self._connection.download_limit

    @download_limit.setter
    def download_limit(self, size: int) -> None:
        self._connection.download_limit = size

    @property
    def paging(self) -> bool:
        """Whether a job that does not fit in memory goes through the disks. If not, it is refused."""
        return self._connection.paging

    @paging.setter
    def paging(self, allowed: bool) -> None:
        self._connection.paging = allowed

    def status(self) -> cluster_pb2.Cluster:
        """The API's description of the daemon and its agents."""
        self._connection.lease.delete_dropped()
        cluster: cluster_pb2.Cluster = self._connection.channel.call(
            "GetCluster", tileyard_pb2.GetClusterRequest()
        )
        return cluster

    def checkpoint(self) -> cluster_pb2.Checkpoint:
        """Writes the cluster's arrays and running jobs to disk, and returns once that is complete."""
        self._connection.lease.delete_dropped()
        checkpoint: cluster_pb2.Checkpoint = self._connection.channel.wait(
            "CreateCheckpoint", tileyard_pb2.CreateCheckpointRequest()
        )
        return checkpoint

    def drain(self, agent: int) -> cluster_pb2.Cluster:
        """Moves an agent's tiles to the others and stops it. Returns the cluster, numbered afresh."""
        self._connection.lease.delete_dropped()
        channel, request = self._connection.channel, tileyard_pb2.DrainAgentRequest(id=agent)
        # Never repeated, since the number may have passed to another agent.
        self._connection.cluster = channel.finish(channel.start("DrainAgent", request))
        return self._connection.cluster

    def asarray(
        self, a: ArrayLike, dtype: DTypeLike | None = None, **tiling: "Unpack[TilingOptions]"
    ) -> Array:
        """Uploads `a`, which is not needed afterwards. A remote array is copied only if it must change.

        An array of Dask, zarr or h5py, or a memory map, is read a piece at a time.
        """
        if isinstance(a, Array):
            a.to_device(self)
            narrow = a.dtype if dtype is None else np.dtype(dtype)
            # astype would let large values wrap around, as NumPy's does.
            if a.ndim and {a.dtype.kind, narrow.kind} <= {"i", "u"} and not np.can_cast(a.dtype, narrow):
                a = Array(a._part.array("convert", a.shape, narrow, type=narrow.name, exact=True))
            a = a if dtype is None or np.dtype(dtype) == a.dtype else a.astype(dtype)
            return a.copy(**tiling) if tiling else a
        if chunked.is_chunked(a):
            if tiling.get("structure") == "symmetric" and np.iscomplexobj(
                np.empty(0, getattr(a, "dtype", None))
            ):
                return self.asarray(a, dtype).copy(**tiling)  # which checks that it is Hermitian
            return Array(upload_chunked(self._connection, a, dtype, Tiling(**tiling)))
        host = as_host(a, dtype, fewest=0)
        if host.ndim == 0:
            return creation.asarray(host, dtype, device=self)
        wanted = stored_dtype(host.dtype if dtype is None else dtype)
        if tiling.get("structure") == "symmetric":
            refuse_complex_symmetry(host, wanted)
        return Array(upload(self._connection, host, wanted, Tiling(**tiling)))

    def load(
        self, path: files.FilePath, dtype: DTypeLike | None = None, **tiling: "Unpack[TilingOptions]"
    ) -> Array:
        """Reads any file that the command line reads. Agents read a .npy under a data root themselves."""
        type_name = "" if dtype is None else stored_dtype(dtype).name
        return Array(files.load(self._connection, path, Tiling(**tiling), type_name))

    def sparse(self, a: Any, dtype: DTypeLike | None = None, *, tile: int | None = None) -> SparseMatrix:
        """Uploads a scipy.sparse matrix, or reads a Matrix Market file of coordinates. Duplicates add up."""
        return SparseMatrix(
            *sparse.make(self._connection, a, None if dtype is None else np.dtype(dtype), tile)
        )

    def save(self, path: files.FilePath, a: Array) -> None:
        """Writes `a` in the format that the path names. The file appears whole or not at all."""
        if isinstance(a, Record):
            raise TypeError(f"only an array can be saved to a file: keep a {type(a).__name__} under a name")
        view = (a if a._part.is_whole() else a.copy())._view
        files.save(view.stored, view.path, path)

    def generate(
        self,
        fill: Literal["zeros", "ones", "identity", "random", "normal", "spd"],
        shape: ShapeLike,
        dtype: DTypeLike = "float64",
        *,
        seed: int | None = None,
        **tiling: "Unpack[TilingOptions]",
    ) -> Array:
        """The values depend only on their position and the seed, which is random unless given."""
        extents = tuple(map(operator.index, shape if isinstance(shape, Sequence) else [shape]))
        if not 1 <= len(extents) <= MAX_DIMENSIONS or min(extents) < 0:
            raise ValueError(f"a shape is 1 to {MAX_DIMENSIONS} sizes, none of them negative, not {shape}")
        stored_type, wanted = stored_dtype(dtype), Tiling(**tiling)
        drawn = fill not in ("zeros", "ones", "identity")
        if seed is not None and not drawn:
            raise ValueError(f"only random, normal and spd take a seed, not {fill}")
        if drawn and stored_type != np.dtype(dtype):
            raise TypeError(f"the cluster cannot draw elements of type {np.dtype(dtype)}: use {stored_type}")
        operation = Operation(fill, self._connection)
        seed = secrets.randbits(63) if seed is None else seed
        variable = operation.declare("a", wanted.generated(extents, stored_type, fill, seed))
        view = View(operation.keep(variable), extents, stored_type)
        view.stored.triangle = wanted.triangle
        operation.start()
        return Array(view)

    def zeros(
        self, shape: ShapeLike, dtype: DTypeLike = "float64", **tiling: "Unpack[TilingOptions]"
    ) -> Array:
        return self.generate("zeros", shape, dtype, **tiling)

    def ones(
        self, shape: ShapeLike, dtype: DTypeLike = "float64", **tiling: "Unpack[TilingOptions]"
    ) -> Array:
        return self.generate("ones", shape, dtype, **tiling)

    def eye(
        self, n: int, m: int | None = None, *, dtype: DTypeLike = "float64", **tiling: "Unpack[TilingOptions]"
    ) -> Array:
        return self.generate("identity", (n, n if m is None else m), dtype, **tiling)

    @overload
    def pairwise(
        self, x: ArrayLike, y: ArrayLike | None = ..., *, tol: float, **options: Any
    ) -> CompressedMatrix: ...

    @overload
    def pairwise(
        self, x: ArrayLike, y: ArrayLike | None = ..., *, tol: None = ..., **options: Any
    ) -> Array: ...

    def pairwise(  # type: ignore[misc]
        self,
        x: ArrayLike,
        y: ArrayLike | None = None,
        *,
        kernel: str | Callable[[Any], Any] | None = None,
        nu: float | None = None,
        length: ArrayLike | None = None,
        variance: float | None = None,
        nugget: float | None = None,
        metric: str | None = None,
        tile: int | None = None,
        tol: float | None = None,
    ) -> Array | CompressedMatrix:
        """Distances or covariances between the rows of x and y. Without y, it stores one triangle.

        `kernel` is a name, or a function of the scaled distance, which is called once, on a stand-in.
        `nu` is the smoothness of the kernel "matern". There is no nugget between x and y. What is None has
        the routine's default: `yard.routines.pairwise` shows the defaults and the choices.

        With `tol`, the result is compressed to that relative error, and the dense matrix never exists.
        """
        if nu is not None and kernel != "matern":
            raise ValueError('only kernel="matern" has a smoothness: choose that kernel, or leave out nu')
        if nugget and y is not None:
            raise ValueError("there is no nugget between two sets of points: leave out the nugget, or y")
        points = {name: operand(value) for name, value in (("x", x), ("y", y)) if value is not None}
        operation = Operation("pairwise", self._connection)
        arguments = [operation.use(name, value) for name, value in points.items()]
        if length is not None:
            several = isinstance(length, Array) or np.ndim(length) > 0
            text = operation.use("length", operand(length)) if several else literal(length)
            arguments.append(f"length={text}")
        dtype = floating(*(value.dtype for value in points.values()))
        options = dict(kernel=kernel, nu=nu, variance=variance, nugget=nugget, metric=metric, tile=tile)
        if callable(kernel):
            values = tracing.trace_distances(kernel, self._connection)
            options |= dict(kernel=None, formula=values._part.node().formula()[0])
            dtype = np.result_type(dtype, 1j if values.dtype.kind == "c" else 1.0)
        given = {name: value for name, value in options.items() if value is not None}
        if tol is not None:
            return CompressedMatrix(*operation.record(call("pairwise", *arguments, **given, tol=float(tol))))
        shape = (points["x"].shape[0], points.get("y", points["x"]).shape[0])
        view = operation.array(call("pairwise", *arguments, **given), shape, dtype)
        view.stored.triangle = y is None and dtype.kind != "c"
        return Array(view)

    def from_points(
        self,
        function: Callable[[Any, Any], Any],
        x: ArrayLike,
        y: ArrayLike | None = None,
        **tiling: "Unpack[TilingOptions]",
    ) -> Array:
        """The matrix of function(p, q), for the rows p of x and q of y, or of x again.

        The function is called once, on stand-ins for x[:, None, :] and y[None, :, :].
        """
        rows = self.asarray(x)
        return tracing.from_points(function, rows, rows if y is None else self.asarray(y)).copy(**tiling)

    def map_reduce_text(
        self, routine: str, files: files.FilePath | Iterable[files.FilePath], /, **arguments: Any
    ) -> dict[str, Any]:
        """Runs a plugin's map-reduce on text files under a data root, and downloads its keys and values."""
        return text_files.map_reduce(getattr(self.routines, routine), files, arguments)

    def __getitem__(self, name: str) -> Any:
        """An Array or a Record. It waits until that is computed."""
        owner, _, field = name.partition(".")
        stored = Stored(self._connection, owner)
        if field:
            return Array(View.of(stored, layout_in(stored.describe(), field), field))
        return described(stored, stored.describe())

    def __setitem__(self, name: str, value: ArrayLike | Record) -> None:
        """Keeps a copy under this name, until it is deleted."""
        operation = Operation("keep", self._connection)
        if isinstance(value, Record):
            value._require_whole()
            operation.step(f"kept = {operation.use_record('a', value._stored)}")
        else:
            operation.step(f"kept = {operation.use('a', operand(value))}")
        if not name:
            raise ValueError("a name cannot be empty")
        operation.keep("kept", name)
        operation.run()

    def __delitem__(self, name: str) -> None:
        self._connection.channel.call("DeleteArray", tileyard_pb2.DeleteArrayRequest(name=name))

    def __contains__(self, name: str) -> bool:
        return name in self.names()

    def __iter__(self) -> Iterator[str]:
        return iter(self.names())

    def names(self) -> list[str]:
        """The names of the arrays and records that outlast their connection."""
        pages = self._connection.channel.pages("ListArrays", tileyard_pb2.ListArraysRequest(page_size=1000))
        return [array.name for page in pages for array in page.arrays if not array.lease]

    @functools.cached_property
    def kernels(self) -> Functions[Function]:
        """What a `stream` can call on tiles."""
        return Functions("kernel", {f.name: Function(f) for f in self._connection.functions if not f.routine})

    @functools.cached_property
    def routines(self) -> Functions[Routine]:
        """What can be called on whole arrays: `yard.routines.gauss_seidel(u, sweeps=10)`."""
        return Functions(
            "routine", {f.name: Routine(f, self._connection) for f in self._connection.functions if f.routine}
        )

    def stream(
        self, *arrays: Array, name: str = "stream", wait: bool = True, priority: int = 0, trace: bool = False
    ) -> TaskStream:
        """For a `with` block that calls kernels on the tiles of `arrays`, which change in place."""
        operation = Operation(name, self._connection)
        operation.request.priority, operation.request.trace = priority, trace
        return TaskStream(operation, arrays, self.kernels, wait)

    def submit(
        self,
        workflow: workflows.WorkflowLike,
        params: Mapping[str, object] | None = None,
        *,
        arrays: Mapping[str, ArrayLike | Record] | None = None,
        outputs: Iterable[str] = (),
        priority: int = 0,
        trace: bool = False,
        labels: Mapping[str, str] | None = None,
        detach: bool = False,
    ) -> Job[Result]:
        """Starts a workflow: a file, a dict with a file's keys, or the API's message.

        `arrays` supplies or replaces its arrays, and `outputs` names variables to get back as unnamed Arrays.
        A detached job goes on after the connection has closed.
        """
        operation = Operation("workflow", self._connection)
        operation.workflow.CopyFrom(workflows.read(workflow, params or {}))
        operation.request.priority, operation.request.trace = priority, trace
        operation.request.labels.update(labels or {})
        if detach:
            operation.request.lease = ""
        return workflows.submit(operation, arrays or {}, [outputs] if isinstance(outputs, str) else outputs)

    def close(self) -> None:
        """Frees the unnamed arrays and cancels the jobs. A cluster from `local` stops."""
        atexit.unregister(self.close)
        try:
            self._connection.close()
        finally:
            if self._private is not None:
                self._private.close()

    def __enter__(self) -> "Yard":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        agents, channel = self._connection.cluster.agents, self._connection.channel
        size = f"{len(agents)} agents, {sum(agent.cores for agent in agents)} cores"
        return f"<tileyard.Yard at {channel.access.address}: {'closed' if channel.closed else size}>"
