"""Sparse matrices in the cluster, and their Cholesky factors. Neither is ever made dense."""

import importlib
import os
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tileyard._arrays.array import Array, operand
from tileyard._arrays.record import Record
from tileyard._connection.connection import Connection
from tileyard._operations import files
from tileyard._operations.operation import Operand, Operation, call, connection_of
from tileyard._values.elements import DType, floating, is_sparse
from tileyard._values.tiling import Tiling
from tileyard.v1.workflow_pb2 import ArraySource

_ENTRIES = Tiling(tile=1 << 16)


class _SparseRecord(Record):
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

    ndim = 2
    __array_ufunc__ = None  # so that NumPy leaves `a @ s` to this class

    def to_scipy(self) -> Any:
        """Downloads it as a `csr_array`."""
        parts = tuple(self[field].to_numpy() for field in ("data", "indices", "indptr"))
        return importlib.import_module("scipy.sparse").csr_array(parts, shape=self.shape)

    def _transposed(self, conjugate: bool) -> "SparseMatrix":
        operation = Operation("transpose", self._stored.connection)
        return _finish(
            operation, call("sparse_transpose", operation.use_record("a", self._stored), conjugate=conjugate)
        )

    @property
    def T(self) -> "SparseMatrix":
        """A new matrix: keep it if you need it again."""
        return self._transposed(False)

    @property
    def H(self) -> "SparseMatrix":
        return self._transposed(True)

    def __matmul__(self, other: ArrayLike) -> Array:
        return matmul(self, other)

    def __rmatmul__(self, other: ArrayLike) -> Array:
        return matmul(other, self)

    dot = __matmul__


class SparseFactor(_SparseRecord):
    """The Cholesky factor of a reordered sparse matrix, for `cho_solve` and `slogdet`."""

    _elements = "panels"


KINDS: dict[str, type[Record]] = {"sparse": SparseMatrix, "sparse_cholesky": SparseFactor}


def _finish(operation: Operation, expression: str) -> SparseMatrix:
    operation.step(f"result = {expression}")
    stored = operation.keep("result")
    return SparseMatrix(stored, operation.run().kept["result"].record)


def upload(
    connection: Connection, a: Any, dtype: DType | None = None, tile: int | None = None
) -> SparseMatrix:
    """`a` is a SciPy matrix of any format."""
    if not hasattr(a, "tocoo"):
        raise TypeError(f"expected a scipy.sparse matrix or a file's path, not {type(a).__name__}")
    if a.ndim != 2:
        raise ValueError(f"a sparse matrix has 2 dimensions, not {a.ndim}")
    if a.dtype.kind == "b":  # SciPy joins duplicates by "or", where the cluster would add them up
        a = a.tocsr()
    entries, wanted = a.tocoo(), floating(a.dtype if dtype is None else dtype)
    if entries.dtype.kind == "c" and wanted.kind != "c":
        raise TypeError(f"{wanted} cannot hold complex numbers: pass a.real")
    operation = Operation("sparse", connection)
    parts = (
        operation.use("data", entries.data, wanted, _ENTRIES),
        operation.use("row", entries.row, tiling=_ENTRIES),
        operation.use("col", entries.col, tiling=_ENTRIES),
    )
    return _finish(operation, call("sparse", *parts, rows=a.shape[0], cols=a.shape[1], tile=tile))


def make(connection: Connection, a: Any, dtype: DType | None, tile: int | None) -> SparseMatrix:
    """From a SciPy matrix, or from a file, which the command line reads."""
    if not isinstance(a, str | os.PathLike):
        return upload(connection, a, dtype, tile)
    options = ["--sparse", *([] if dtype is None else ["--type", floating(dtype).name])]
    options += [] if tile is None else ["--tile", str(tile)]
    operation = Operation("load", connection)
    with files.passing_name(connection) as name:
        files.put(connection, a, name, *options)
        return _finish(operation, operation.declare("a", ArraySource(use=name, consume=True)))


def remote(a: Any, *others: Operand) -> _SparseRecord:
    """`a` itself, or a SciPy matrix uploaded to the cluster of the other operands."""
    if isinstance(a, _SparseRecord):
        return a
    return upload(connection_of(others), a)


def matmul(a: Any, b: Any) -> Array:
    """One of the two is sparse."""
    if is_sparse(a) and is_sparse(b):
        raise TypeError("a sparse matrix can be multiplied by a dense one, but not by another sparse one")
    dense = operand(b if is_sparse(a) else a)
    shapes = (a.shape, dense.shape) if is_sparse(a) else (dense.shape, b.shape)
    if shapes[0][-1] != shapes[1][0]:
        raise ValueError(f"matmul: the shapes {shapes[0]} and {shapes[1]} do not match")
    matrix = remote(a if is_sparse(a) else b, dense)
    operation = Operation("matmul", matrix._stored.connection)
    if is_sparse(a):
        product = call("matmul", operation.use_record("a", matrix._stored), operation.use("b", dense))
    else:
        product = call("matmul", operation.use("a", dense), operation.use_record("b", matrix._stored))
    dtype = floating(np.result_type(matrix.dtype, dense.dtype))
    return Array(operation.array(product, shapes[0][:-1] + shapes[1][1:], dtype))
