"""An array in the cluster, with NumPy's operators and methods."""

import functools
import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Literal, NoReturn

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from tileyard._arrays import display
from tileyard._arrays.tiles import TileGrid
from tileyard._connection.job import Job
from tileyard._connection.stored import Trans, View
from tileyard._errors import StateError
from tileyard._operations import arithmetic, indexing, shaping, sparse
from tileyard._operations.operation import Operand, Operation
from tileyard._transfers.download import download
from tileyard._values.elements import DType, Host, Shape, as_host, is_sparse, stored_dtype
from tileyard._values.scalars import is_number
from tileyard._values.tiling import Tiling, TilingOptions

if TYPE_CHECKING:
    from typing_extensions import Unpack


def operand(value: object) -> Operand:
    return value._view if isinstance(value, Array) else as_host(value)


def wrap(result: Any) -> Any:
    return Array(result) if isinstance(result, View) else result


def _term(value: Any) -> Any:
    """An argument of an element-wise function: a number stays one, and the rest become operands."""
    value = value[()] if type(value) is np.ndarray and value.ndim == 0 else value
    return value if is_number(value) else operand(value)


def matmul(a: object, b: object) -> Any:
    """An Array, or a number for two vectors. One operand may be sparse."""
    if is_sparse(a) or is_sparse(b):
        return Array(sparse.matmul(*(x if is_sparse(x) else operand(x) for x in (a, b))))
    return wrap(arithmetic.matmul(operand(a), operand(b)))


def _apply(ufunc: np.ufunc, *values: Any) -> Any:
    if ufunc is np.matmul:
        return matmul(*values)
    if len(values) == 1:
        return Array(arithmetic.unary(ufunc, values[0]._view))
    return Array(arithmetic.binary(ufunc, _term(values[0]), _term(values[1])))


def _operators(ufunc: np.ufunc) -> tuple[Callable[["Array", ArrayLike], "Array"], ...]:
    """The three methods of an operator, such as __add__, __radd__ and __iadd__."""

    def in_place(a: "Array", b: ArrayLike) -> "Array":
        arithmetic.binary(ufunc, a._view, _term(b), out=a._view)
        return a

    return (lambda a, b: _apply(ufunc, a, b)), (lambda a, b: _apply(ufunc, b, a)), in_place


def _not_in_place(self: object, other: object) -> NoReturn:
    """Python would otherwise bind the name to a NumPy array, and leave the remote one as it was."""
    raise TypeError("only +=, -=, *=, /=, **= and @= change a remote array in place")


def _no_comparison(self: object, other: object) -> bool:
    raise TypeError("remote arrays cannot be compared: use to_numpy(), or the norm of their difference")


class Array:
    """An array in the cluster. Operations return at once, unless they give a number or work in place.

    Get one from a Yard. Its memory is freed when the last reference goes, unless it has a name.
    """

    __module__ = "tileyard"

    def __init__(self, view: View) -> None:
        self._view = view

    @property
    def shape(self) -> Shape:
        return self._view.shape

    @property
    def dtype(self) -> DType:
        return self._view.dtype

    @property
    def ndim(self) -> int:
        return self._view.ndim

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        """The size of a download. A triangle takes about half of that in the cluster."""
        return self.size * self.dtype.itemsize

    @property
    def name(self) -> str | None:
        """The name under which it outlasts the connection, or None."""
        return self._view.path if self._view.stored.named and self._view.trans == "n" else None

    @functools.cached_property
    def tiles(self) -> TileGrid:
        return TileGrid(self._view)

    def to_numpy(self) -> Host:
        """Waits for the array, and downloads it whatever its size."""
        return download(self._view)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Host:
        if copy is False:
            raise ValueError("a remote array cannot become a NumPy array without a copy")
        if self.nbytes > (limit := self._view.stored.connection.download_limit):
            raise ValueError(
                f"this would download {display.format_bytes(self.nbytes)}, which is above the download_limit "
                f"of {display.format_bytes(limit)}: call to_numpy() if you mean it"
            )
        return np.asarray(self.to_numpy(), dtype)

    def wait(self) -> "Array":
        """Returns the array once it is computed, or raises the first cause of its failure."""
        self._view.stored.describe()
        return self

    def future(self) -> "Job[Array]":
        """The job that computes the array, whose result is the array."""
        stored = self._view.stored
        stored.check_usable()
        chain = stored.chain
        if chain is None or not chain.pending:
            operation = Operation("wait", stored.connection)
            operation.use_record("a", stored)
            chain = operation.start()
        return Job(stored.connection, chain, lambda _: self)

    def free(self) -> None:
        """Frees an unnamed array now, with the transposes and the record that share its memory."""
        if self._view.stored.named:
            raise StateError(f"'{self._view.path}' has a name: remove it with del yard[name]")
        self._view.stored.give_up("it was freed")

    def copy(self, **tiling: "Unpack[TilingOptions]") -> "Array":
        """A copy, with another tile, structure, distribution or grid if one is given."""
        wanted = Tiling(**tiling)
        if wanted == Tiling():
            return Array(arithmetic.apply("copy", self._view, self.shape, self.dtype))
        values: dict[str, object] = {"structure": wanted.structure, "distribution": wanted.distribution}
        values["tile"], values["tile_width"] = wanted.tile_shape
        values["grid_rows"], values["grid_cols"] = wanted.grid or (0, 0)
        return Array(arithmetic.apply("redistribute", self._view, self.shape, self.dtype, **values))

    def astype(self, dtype: DTypeLike) -> "Array":
        wanted = np.dtype(dtype)
        if stored_dtype(wanted) != wanted:
            raise TypeError(f"the cluster cannot hold elements of type {wanted}: use {stored_dtype(wanted)}")
        if self.dtype.kind == "c" and wanted.kind != "c":
            message = "Casting complex values to real discards the imaginary part"
            warnings.warn(message, np.exceptions.ComplexWarning, stacklevel=2)
            return self.real.astype(wanted)
        return Array(arithmetic.apply("convert", self._view, self.shape, wanted, type=wanted.name))

    @property
    def T(self) -> "Array":
        """A view, as in NumPy: nothing moves."""
        return Array(arithmetic.transpose(self._view, "t"))

    @T.setter
    def T(self, value: "Array") -> None:
        self._check_assigned_transpose(value, "t")

    @property
    def H(self) -> "Array":
        """The conjugate transpose, also a view."""
        return Array(arithmetic.transpose(self._view, "c"))

    @H.setter
    def H(self, value: "Array") -> None:
        self._check_assigned_transpose(value, "c")

    def _check_assigned_transpose(self, value: object, trans: Trans) -> None:
        """Allows only the assignment that ends `a.T += b`, which sets a.T to the view that it already is."""
        same = isinstance(value, Array) and value._view.stored is self._view.stored
        if not same or vars(operand(value)) != vars(arithmetic.transpose(self._view, trans)):
            raise AttributeError("a transpose cannot be assigned to")

    @property
    def real(self) -> "Array":
        return Array(arithmetic.apply("real", self._view, self.shape, self.dtype.type(0).real.dtype))

    @property
    def imag(self) -> "Array":
        return Array(arithmetic.apply("imag", self._view, self.shape, self.dtype.type(0).real.dtype))

    def conj(self) -> "Array":
        return Array(arithmetic.unary(np.conjugate, self._view))

    def reshape(self, shape: int | Sequence[int], /, *more: int, order: Literal["C"] = "C") -> "Array":
        """A copy, with the elements in C order. One extent may be -1."""
        if order != "C":
            raise NotImplementedError("a remote array is reshaped only in C order")
        return Array(shaping.reshape(self._view, np.append(shape, more).tolist() if more else shape))

    def ravel(self) -> "Array":
        return self.reshape(-1)

    flatten = ravel

    def argsort(
        self,
        axis: int | None = -1,
        kind: str | None = None,
        order: None = None,
        *,
        stable: bool | None = None,
    ) -> "Array":
        """The indices that sort the array. The sort is always stable."""
        if order is not None:
            raise ValueError("a remote array has no fields, so argsort cannot take `order`")
        return Array(shaping.sort(self._view, axis, indices=True))

    def cumsum(self, axis: int | None = None, dtype: DTypeLike | None = None, out: None = None) -> "Array":
        if out is not None:
            raise TypeError("a remote array's cumsum cannot take `out`")
        sums = Array(shaping.cumsum((self if dtype is None else self.astype(dtype))._view, axis))
        return sums if dtype is None or sums.dtype == np.dtype(dtype) else sums.astype(dtype)

    def diagonal(self) -> "Array":
        if self.ndim != 2:
            raise ValueError("diagonal needs a matrix")
        diagonal = Array(arithmetic.apply("diagonal", self._view.base(), (min(self.shape),), self.dtype))
        return diagonal.conj() if self._view.trans == "c" else diagonal

    def trace(self) -> Any:
        return self.diagonal().sum()

    def sum(self, axis: int | None = None, dtype: DTypeLike | None = None, out: None = None) -> Any:
        """An Array, or a number if no axis is left."""
        if out is not None:
            raise TypeError("a remote array's sum cannot take `out`")
        total = wrap(arithmetic.total((self if dtype is None else self.astype(dtype))._view, axis))
        return total if dtype is None or total.dtype == np.dtype(dtype) else total.astype(dtype)

    def mean(self, axis: int | None = None, dtype: DTypeLike | None = None, out: None = None) -> Any:
        if out is not None:
            raise TypeError("a remote array's mean cannot take `out`")
        if dtype is not None and np.dtype(dtype).kind not in "fc":
            raise TypeError(f"a mean needs a floating-point dtype, not {np.dtype(dtype)}")
        return wrap(arithmetic.total((self if dtype is None else self.astype(dtype))._view, axis, "mean"))

    def __matmul__(self, other: ArrayLike) -> Any:
        return matmul(self, other)

    def __rmatmul__(self, other: ArrayLike) -> Any:
        return matmul(other, self)

    def __imatmul__(self, other: ArrayLike) -> "Array":
        product = self @ other
        if not isinstance(product, Array):
            raise ValueError("the product of two vectors is a number, which cannot be put in place of one")
        arithmetic.assign(self._view, product._view)
        return self

    dot = __matmul__
    __add__, __radd__, __iadd__ = _operators(np.add)
    __sub__, __rsub__, __isub__ = _operators(np.subtract)
    __mul__, __rmul__, __imul__ = _operators(np.multiply)
    __truediv__, __rtruediv__, __itruediv__ = _operators(np.divide)
    __pow__, __rpow__, __ipow__ = _operators(np.power)
    __ifloordiv__ = __imod__ = __iand__ = __ior__ = __ixor__ = __ilshift__ = __irshift__ = _not_in_place
    __eq__ = __ne__ = _no_comparison
    __hash__ = object.__hash__

    def __neg__(self) -> "Array":
        return Array(arithmetic.unary(np.negative, self._view))

    def __pos__(self) -> "Array":
        return self.copy()

    def __abs__(self) -> "Array":
        return Array(arithmetic.unary(np.absolute, self._view))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        """A ufunc that the cluster lacks runs in NumPy, on a download within `download_limit`."""
        known = ufunc is np.matmul or ufunc.__name__ in arithmetic.UFUNCS
        if known and method == "__call__" and not options:
            return _apply(ufunc, *inputs)
        if method == "at" or any(isinstance(out, Array) for out in options.get("out", ())):
            return NotImplemented
        return getattr(ufunc, method)(
            *(np.asarray(x) if isinstance(x, Array) else x for x in inputs), **options
        )

    def __getitem__(self, key: object) -> Any:
        return wrap(indexing.select(self._view, key))

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        """Remote rows, or the downloaded elements of a vector."""
        return iter(np.asarray(self)) if self.ndim == 1 else (self[row] for row in range(len(self)))

    def __bool__(self) -> bool:
        if self.size != 1:
            raise ValueError(f"the truth value of an array with {self.size} elements is ambiguous")
        return bool(self.to_numpy())

    def __copy__(self) -> "Array":
        return self.copy()

    def __deepcopy__(self, memo: object) -> "Array":
        return self.copy()

    def __reduce__(self) -> Any:
        raise TypeError("a remote array cannot be pickled: name it with yard[name] = a, and pass the name")

    def __repr__(self) -> str:
        return display.as_text(self._view)

    def _repr_html_(self) -> str:
        return display.as_html(self._view)
