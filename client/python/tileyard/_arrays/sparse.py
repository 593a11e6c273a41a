"""Sparse matrices in the cluster, and their Cholesky factors. Neither is ever made dense."""

import importlib
from typing import Any

from numpy.typing import ArrayLike

from tileyard._arrays.array import Array, matmul
from tileyard._arrays.record import Record
from tileyard._operations.operation import Operation, call
from tileyard._operations.sparse import RemoteSparse
from tileyard._values.elements import DType


class _SparseRecord(Record, RemoteSparse):
    """What matrices and factors share."""

    _elements = "data"

    @property
    def shape(self) -> tuple[int, int]:
        return self["rows"], self["cols"]

    @property
    def dtype(self) -> DType:
        dtype: DType = self[self._elements].dtype
        return dtype

    @property
    def nnz(self) -> int:
        """The number of entries."""
        return int(self["entries"])

    def __repr__(self) -> str:
        rows, cols = self.shape
        return f"<tileyard.{type(self).__name__} {rows} x {cols} {self.dtype}, {self.nnz} entries>"


class SparseMatrix(_SparseRecord):
    """From `Yard.sparse`. Its fields `indptr`, `indices` and `data` are those of SciPy's CSR format."""

    __module__ = "tileyard"
    ndim = 2
    __array_ufunc__ = None  # so that NumPy leaves `a @ s` to this class

    def to_scipy(self) -> Any:
        """Downloads it as a `csr_array`."""
        parts = tuple(self[field].to_numpy() for field in ("data", "indices", "indptr"))
        return importlib.import_module("scipy.sparse").csr_array(parts, shape=self.shape)

    def _transposed(self, conjugate: bool) -> "SparseMatrix":
        operation = Operation("transpose", self._stored.connection)
        matrix = operation.use_record("a", self._stored)
        return SparseMatrix(*operation.record(call("sparse_transpose", matrix, conjugate=conjugate)))

    @property
    def T(self) -> "SparseMatrix":
        """A new matrix: keep it if you need it again."""
        return self._transposed(False)

    @property
    def H(self) -> "SparseMatrix":
        return self._transposed(True)

    def __matmul__(self, other: ArrayLike) -> Array:
        product: Array = matmul(self, other)
        return product

    def __rmatmul__(self, other: ArrayLike) -> Array:
        product: Array = matmul(other, self)
        return product

    dot = __matmul__


class SparseFactor(_SparseRecord):
    """The Cholesky factor of a reordered sparse matrix, for `cho_solve` and `slogdet`."""

    __module__ = "tileyard"
    _elements = "panels"
