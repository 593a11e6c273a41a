"""Covariances whose tiles have low rank, and their Cholesky factors. Neither is made dense unasked."""

import copy
from typing import Any, NoReturn, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from tileyard._arrays.array import Array, operand
from tileyard._arrays.record import Record
from tileyard._connection.stored import Stored
from tileyard._operations.operation import Operation, call
from tileyard._values.elements import DType, Host, dtype_of, floating, require_matrix
from tileyard.v1 import array_pb2

Self = TypeVar("Self", bound="Compressed")


class Compressed(Record):
    """What matrices and factors share."""

    ndim = 2
    _uses = "@, cholesky, cho_factor, solve and slogdet"
    __array_ufunc__ = None  # so that NumPy leaves `a @ k` to this class

    def __init__(self, stored: Stored, record: array_pb2.Record) -> None:
        super().__init__(stored, record)
        self._transposed = False
        # The record with the tiles, by the version of this one that they are for. Its transpose shares that.
        self._tiled: dict[int, Stored] = {}

    @property
    def shape(self) -> tuple[int, int]:
        return (self["cols"], self["rows"]) if self._transposed else (self["rows"], self["cols"])

    @property
    def dtype(self) -> DType:
        return dtype_of(self["type"])

    @property
    def T(self: Self) -> Self:
        if self.kind == "compressed" and self["symmetric"]:
            return self
        turned = copy.copy(self)
        turned._transposed = not self._transposed
        return turned

    def _require_whole(self) -> None:
        if self._transposed:
            raise ValueError("a transposed compressed matrix is only a view: pass the matrix itself")

    def _start(self, name: str) -> tuple[Operation, str]:
        """An operation, and its variable for this record."""
        operation = Operation(name, self._stored.connection)
        return operation, operation.use_record("a", self._stored)

    def _start_with_tiles(self, name: str) -> tuple[Operation, str]:
        """The first product of a matrix makes its tiles, and later ones share them."""
        described = self._stored.describe()
        version, tiled = described.update_time.ToNanoseconds(), self._stored
        if "tiles" not in described.record.arrays:
            if version not in self._tiled:
                self._tiled.clear()
                operation, matrix = self._start("compress")
                self._tiled[version] = operation.record(call("compress", matrix))[0]
            tiled = self._tiled[version]
        operation = Operation(name, self._stored.connection)
        return operation, operation.use_record("a", tiled)

    def _product(self, other: ArrayLike, on_the_left: bool) -> Array:
        dense = operand(other)
        require_matrix(dense.shape, "the other operand of a compressed matrix")
        left, right = (self.shape, dense.shape) if on_the_left else (dense.shape, self.shape)
        if left[-1] != right[0]:
            raise ValueError(f"matmul: the shapes {left} and {right} do not match")
        operation, matrix = self._start_with_tiles("matmul")
        b, trans = operation.use("b", dense), "t" if self._transposed else "n"
        product = (
            call("matmul", matrix, b, trans_a=trans)
            if on_the_left
            else call("matmul", b, matrix, trans_b=trans)
        )
        return Array(operation.array(product, left[:-1] + right[1:], floating(self.dtype, dense.dtype)))

    def __matmul__(self, other: ArrayLike) -> Array:
        return self._product(other, True)

    def __rmatmul__(self, other: ArrayLike) -> Array:
        return self._product(other, False)

    dot = __matmul__

    def matvec(self, x: ArrayLike) -> Host:
        """The product with a NumPy array, as one. It makes this an operator for SciPy's solvers."""
        return (self @ x).to_numpy()

    def rmatvec(self, x: ArrayLike) -> Host:
        return self.T.matvec(x)

    def to_dense(self) -> Array:
        """A new array in the cluster, with every element."""
        operation, matrix = self._start_with_tiles("to_dense")
        dense = Array(operation.array(call("to_dense", matrix), (self["rows"], self["cols"]), self.dtype))
        return dense.T if self._transposed else dense

    def __array__(self, dtype: Any = None, copy: Any = None) -> NoReturn:
        raise TypeError(
            f"this needs a dense array, such as a.to_dense(): a {type(self).__name__} is for {self._uses}"
        )

    def __repr__(self) -> str:
        rows, cols = self.shape
        return f"<tileyard.{type(self).__name__} {rows} x {cols} {np.dtype(self.dtype)}, tol {self['tol']:g}>"


class CompressedMatrix(Compressed):
    """From `Yard.pairwise` with `tol`."""

    __module__ = "tileyard"


class CompressedFactor(Compressed):
    """An L with K ≈ L Lᵀ. In the order of the user's points, it is not triangular. `L @ z` draws a sample."""

    __module__ = "tileyard"
    _uses = "@, and as the pair (a, True) for cho_solve, slogdet and explained_variance"
