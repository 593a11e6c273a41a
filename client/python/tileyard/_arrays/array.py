"""An array in the cluster, with NumPy's operators and methods."""

import functools
import importlib
import math
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from tileyard._arrays import display
from tileyard._arrays.indexing import Key
from tileyard._arrays.part import Part
from tileyard._arrays.tiles import TileGrid
from tileyard._connection.connection import Connection, latest_connection
from tileyard._connection.job import Job
from tileyard._connection.stored import View
from tileyard._operations import product, sparse
from tileyard._operations.formulas import Constant, Node, cast, function, host_node
from tileyard._operations.operation import Operand, Operation
from tileyard._transfers import chunked
from tileyard._transfers.download import download
from tileyard._values.elements import DType, Host, Shape, as_host, is_sparse, stored_dtype
from tileyard._values.scalars import is_number
from tileyard._values.tiling import Tiling, TilingOptions
from tileyard._values.windows import Window

if TYPE_CHECKING:
    from typing_extensions import Unpack


def operand(value: object) -> Operand:
    if isinstance(value, Array):
        return value._view if value.ndim else as_host(value.to_numpy())
    return as_host(value)


def wrap(result: Any) -> Any:
    return Array(result) if isinstance(result, View) else result


def connection_for(values: Iterable[object]) -> Connection:
    """That of the remote arrays among them, or else the latest."""
    connections = [value.device for value in values if isinstance(value, Array)]
    if any(other.cluster.id != connections[0].cluster.id for other in connections):
        raise ValueError("the arrays are in different clusters: move one with yard.asarray(a.to_numpy())")
    return connections[0] if connections else latest_connection()


def node_of(value: Any, connection: Connection) -> Node:
    """A remote array, a number, or what NumPy makes an array of, with the elements that it has now."""
    if isinstance(value, Array):
        return value._part.node()
    if is_number(value):
        return Constant(value, connection)
    return host_node(as_host(value, fewest=0), connection)


def matmul(a: object, b: object) -> Any:
    """An Array, or a number for two vectors. One operand may be sparse or compressed."""
    for matrix, other, method in ((a, b, "__matmul__"), (b, a, "__rmatmul__")):
        if hasattr(matrix, "_start_with_tiles"):
            return getattr(matrix, method)(other)
    if is_sparse(a) or is_sparse(b):
        return Array(sparse.matmul(*(x if is_sparse(x) else operand(x) for x in (a, b))))
    if any(getattr(x, "ndim", 0) > 2 for x in (a, b)):
        return _numpy().stacked_matmul(a, b)
    return wrap(product.matmul(operand(a), operand(b)))


def _numpy() -> ModuleType:
    """NumPy's functions for these arrays, which are built on this class."""
    return importlib.import_module("tileyard._numpy")


def as_method(numpy_function: Any) -> Callable[..., Any]:
    def method(self: object, /, *arguments: Any, **options: Any) -> Any:
        return numpy_function(self, *arguments, **options)

    method.__doc__ = f"As numpy.{numpy_function.__name__}."
    return method


class Array(np.lib.mixins.NDArrayOperatorsMixin):
    """An array in the cluster. Operations return at once, unless they give a number or work in place.

    Get one from a Yard. Its memory is freed when the last reference goes, unless it has a name.
    """

    __module__ = "tileyard"

    def __init__(self, value: View | Node | Part) -> None:
        self._part = value if isinstance(value, Part) else Part.of(value)

    @property
    def _view(self) -> View:
        """Its present elements, to be read."""
        return self._part.view()

    def _in_place(self) -> View:
        """The stored array, for a task or a routine that changes it."""
        self._part.require_writeable()
        if not self._part.is_whole() or not self.ndim:
            raise ValueError(
                "this is a view, such as a slice or a transpose, and has no tiles of its own: take a copy()"
            )
        return self._part.contents.view()

    @property
    def shape(self) -> Shape:
        return self._part.shape

    @property
    def dtype(self) -> DType:
        return self._part.dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        """The size of a download. A triangle takes about half of that in the cluster."""
        return self.size * self.itemsize

    @property
    def device(self) -> Connection:
        """For the `device` arguments of the array API, which also take a Yard."""
        return self._part.connection

    @property
    def name(self) -> str | None:
        """The name under which it outlasts the connection, or None."""
        stored = self._part.contents.stored
        return stored.path if stored and stored.stored.named and self._part.is_whole() else None

    @functools.cached_property
    def tiles(self) -> TileGrid:
        return TileGrid(self._in_place())

    # Leaving the cluster.

    def to_numpy(self) -> Host:
        """Waits for the array, and downloads it whatever its size."""
        return download(self._view) if self.ndim else np.asarray(self._part.item())

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Host:
        if copy is False:
            raise ValueError("a remote array cannot become a NumPy array without a copy")
        if self.nbytes > (limit := self.device.download_limit):
            raise ValueError(
                f"this would download {display.format_bytes(self.nbytes)}, which is above the download_limit "
                f"of {display.format_bytes(limit)}: call to_numpy() if you mean it"
            )
        return np.asarray(self.to_numpy(), dtype)

    def store(self, target: Any) -> None:
        """Streams the elements into a zarr array, an h5py dataset or a memory map of the same shape."""
        if tuple(target.shape) != self.shape:
            raise ValueError(
                f"an array of shape {self.shape} cannot be stored in one of shape {target.shape}"
            )
        for piece in chunked.pieces(target):
            target[piece] = self[(*piece, ...)].to_numpy()

    def to_dask(self, chunks: Any = "auto") -> Any:
        """A Dask array whose tasks download its present elements, a chunk each, in this process's threads."""
        snapshot = self.copy().wait()
        options = dict(name=False, fancy=False, meta=np.empty((0,) * self.ndim, self.dtype))
        return importlib.import_module("dask.array").from_array(
            _Chunks(snapshot), chunks, asarray=False, **options
        )

    def tolist(self) -> Any:
        return np.asarray(self).tolist()

    def _only_element(self, advice: str = "") -> Any:
        if self.size != 1:
            raise TypeError(
                f"only an array of one element can become a number, and this has {self.size}{advice}"
            )
        return self._part.item()

    def item(self, *index: Any) -> Any:
        if index:
            key = index[0] if len(index) == 1 else index
            return (self if isinstance(key, tuple) else self.ravel())[key].item()
        if self.size != 1:
            raise ValueError("can only convert an array of size 1 to a Python scalar")
        return self._part.item().item()

    def __bool__(self) -> bool:
        if self.size != 1:
            raise ValueError(
                f"the truth value of an array with {self.size} elements is ambiguous. For each element, "
                "write np.where(condition, x, y) in place of `if`, & and | in place of `and` and `or`, and "
                "np.maximum in place of max. For all together, use any() or all()"
            )
        return bool(self._part.item())

    def __float__(self) -> float:
        return float(self._only_element(": use NumPy's functions, such as np.exp, in place of those of math"))

    def __int__(self) -> int:
        return int(self._only_element())

    def __complex__(self) -> complex:
        return complex(self._only_element())

    def __index__(self) -> int:
        if self.ndim or self.dtype.kind not in "iu":
            raise TypeError("only integer scalar arrays can be converted to a scalar index")
        return int(self)

    def __format__(self, format_spec: str) -> str:
        return super().__format__(format_spec) if self.ndim else format(self._part.item(), format_spec)

    def matvec(self, x: ArrayLike) -> Host:
        """The product with a NumPy array, as one. It makes a matrix an operator for SciPy's solvers."""
        result: Array = self @ x
        return result.to_numpy()

    def rmatvec(self, x: ArrayLike) -> Host:
        result: Array = self.H @ x
        return result.to_numpy()

    matmat, rmatmat = matvec, rmatvec

    # Its life in the cluster.

    def wait(self) -> "Array":
        """Returns the array once it is computed, or raises the first cause of its failure."""
        self._part.contents.view().stored.describe()
        return self

    def future(self) -> "Job[Array]":
        """The job that computes the array, whose result is the array."""
        stored = self._part.contents.view().stored
        stored.check_usable()
        chain = stored.chain
        if chain is None or not chain.pending:
            operation = Operation("wait", stored.connection)
            operation.use_record("a", stored)
            chain = operation.start()
        return Job(stored.connection, chain, lambda _: self)

    def free(self) -> None:
        """Frees an unnamed array now, with the views and the record that share its memory."""
        self._part.contents.free()

    def copy(self, order: str = "C", **tiling: "Unpack[TilingOptions]") -> "Array":
        """A copy, with another tile, structure, distribution or grid if one is given."""
        wanted = Tiling(**tiling)
        if wanted == Tiling() or not self.ndim:
            return Array(self._part.node())
        values: dict[str, object] = {"structure": wanted.structure, "distribution": wanted.distribution}
        values["tile"], values["tile_width"] = wanted.tile_shape
        values["grid_rows"], values["grid_cols"] = wanted.grid or (0, 0)
        return Array(self._part.array("redistribute", self.shape, self.dtype, **values))

    def astype(
        self, dtype: DTypeLike, order: str = "K", casting: Any = "unsafe", *, copy: bool = True
    ) -> "Array":
        wanted = np.dtype(dtype)
        if stored_dtype(wanted) != wanted:
            raise TypeError(f"the cluster cannot hold elements of type {wanted}: use {stored_dtype(wanted)}")
        if not np.can_cast(self.dtype, wanted, casting):
            raise TypeError(
                f"Cannot cast array data from {self.dtype} to {wanted} according to the rule {casting!r}"
            )
        return Array(cast(self._part.node(), wanted)) if copy or wanted != self.dtype else self

    def to_device(self, device: Any, /, *, stream: None = None) -> "Array":
        connection = getattr(device, "_connection", device)
        if not isinstance(connection, Connection) or connection.cluster.id != self.device.cluster.id:
            raise ValueError("an array leaves its cluster only by to_numpy()")
        return self

    # Views.

    def _assign_view(self, view: "Array", value: object) -> None:
        """Allows only the assignment that ends `a.T += b`, which sets a.T to the view that it already is."""
        if not (isinstance(value, Array) and value._part.shows_same(view._part)):
            raise AttributeError("a transpose cannot be assigned to")

    @property
    def T(self) -> "Array":
        """A view, as in NumPy: nothing moves."""
        return Array(self._part.transposed())

    @T.setter
    def T(self, value: "Array") -> None:
        self._assign_view(self.T, value)

    @property
    def H(self) -> "Array":
        """The conjugate transpose, also a view."""
        return Array(self._part.transposed(conjugate=True))

    @H.setter
    def H(self, value: "Array") -> None:
        self._assign_view(self.H, value)

    @property
    def mT(self) -> "Array":
        if self.ndim < 2:
            raise ValueError("matrix transpose with ndim < 2 is undefined")
        return self.T if self.ndim == 2 else Array(self._part.moved(lambda whole: whole.swapaxes(-1, -2)))

    @property
    def real(self) -> "Array":
        return Array(self._part.with_component("real")) if self.dtype.kind == "c" else self

    @real.setter
    def real(self, value: ArrayLike) -> None:
        self.real[...] = value

    @property
    def imag(self) -> "Array":
        if self.dtype.kind == "c":
            return Array(self._part.with_component("imag"))
        zero = Part.of(Constant(self.dtype.type(0), self.device))
        return Array(zero.through(Window.of(self.shape, (0,) * self.ndim, writeable=False)))

    @imag.setter
    def imag(self, value: ArrayLike) -> None:
        if self.dtype.kind != "c":
            raise TypeError("array does not have imaginary part to set")
        self.imag[...] = value

    def conj(self) -> "Array":
        return Array(function("conj", self.dtype, self._part.node())) if self.dtype.kind == "c" else self

    conjugate = conj

    def reshape(self, shape: int | Sequence[int], /, *more: int, **options: Any) -> "Array":
        """A view where NumPy gives one. One extent may be -1."""
        reshaped: Array = _numpy().reshape(self, (shape, *more) if more else shape, **options)
        return reshaped

    def flatten(self, order: Any = "C") -> "Array":
        flattened: Array = self.ravel(order)
        return flattened.copy()

    @property
    def flat(self) -> Any:
        return _numpy().Flat(self)

    def transpose(self, *axes: Any) -> "Array":
        return Array(self._part.moved(lambda whole: whole.transpose(*axes))) if axes else self.T

    def __getitem__(self, key: object) -> Any:
        found = self._key(key)
        return found.part.item() if found.is_element else Array(found.read())

    def __setitem__(self, key: object, value: Any) -> None:
        found = self._key(key)
        if not isinstance(value, Array):
            converted = np.empty(np.shape(value), self.dtype)
            converted[...] = (
                value if is_number(value) or isinstance(value, list | tuple) else as_host(value, fewest=0)
            )
            value = converted
        elif found.is_basic and value._part.shows_same(found.part):
            return self._part.require_writeable()
        # NumPy drops leading axes of one element.
        while value.shape[:1] == (1,):
            value = value[0, ...]
        found.write(node_of(value, connection_for([self, value])))

    def _key(self, key: object) -> Key:
        entries = key if isinstance(key, tuple) else (key,)
        connection_for([self, *entries])
        return Key(self._part, tuple(x._part if isinstance(x, Array) else x for x in entries))

    def fill(self, value: Any) -> None:
        self[...] = np.asarray(value).reshape(())

    def sort(self, axis: int = -1, kind: str | None = None, *, stable: bool | None = None) -> None:
        self[...] = np.sort(self, operator.index(axis))

    def __len__(self) -> int:
        if not self.ndim:
            raise TypeError("len() of unsized object")
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        """Views of the rows, or the downloaded elements of a vector."""
        return iter(np.asarray(self)) if self.ndim == 1 else (self[row] for row in range(len(self)))

    def __contains__(self, value: object) -> bool:
        return bool(np.any(self == value))

    # NumPy's functions.

    all, any, sum, prod, mean = map(as_method, (np.all, np.any, np.sum, np.prod, np.mean))
    std, var, min, max = map(as_method, (np.std, np.var, np.min, np.max))
    argmin, argmax, argsort, nonzero = map(as_method, (np.argmin, np.argmax, np.argsort, np.nonzero))
    cumsum, cumprod, clip, round = map(as_method, (np.cumsum, np.cumprod, np.clip, np.round))
    ravel, squeeze, swapaxes, diagonal = map(as_method, (np.ravel, np.squeeze, np.swapaxes, np.diagonal))
    trace, take, repeat, dot = map(as_method, (np.trace, np.take, np.repeat, np.dot))
    searchsorted = as_method(np.searchsorted)

    def __matmul__(self, other: Any) -> Any:
        return matmul(self, other)

    def __rmatmul__(self, other: Any) -> Any:
        return matmul(other, self)

    def __eq__(self, other: object) -> Any:
        return NotImplemented if other is None or isinstance(other, str) else super().__eq__(other)

    def __ne__(self, other: object) -> Any:
        return NotImplemented if other is None or isinstance(other, str) else super().__ne__(other)

    __hash__ = object.__hash__

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, /, *inputs: Any, **options: Any) -> Any:
        return _numpy().call_ufunc(ufunc, method, inputs, options)

    def __array_function__(self, func: Callable[..., Any], types: Any, args: Any, kwargs: Any) -> Any:
        return _numpy().call_function(self, func, args, kwargs)

    def __array_namespace__(self, *, api_version: str | None = None) -> ModuleType:
        namespace = importlib.import_module("tileyard.array_api")
        if api_version is not None and not "2021.12" <= api_version <= namespace.__array_api_version__:
            raise ValueError(f"version {api_version!r} of the array API standard is not offered")
        return namespace

    def __copy__(self) -> "Array":
        return self.copy()

    def __deepcopy__(self, memo: object) -> "Array":
        return self.copy()

    def __reduce__(self) -> Any:
        raise TypeError("a remote array cannot be pickled: name it with yard[name] = a, and pass the name")

    def __repr__(self) -> str:
        return display.as_text(self._part)

    def _repr_html_(self) -> str:
        return display.as_html(self._part)


class _Chunks:
    """All that Dask asks of a store."""

    def __init__(self, array: Array) -> None:
        self._array = array
        self.shape, self.dtype, self.ndim = array.shape, array.dtype, array.ndim

    def __getitem__(self, key: tuple[Any, ...]) -> Any:
        return self._array[(*key, ...)].to_numpy()
