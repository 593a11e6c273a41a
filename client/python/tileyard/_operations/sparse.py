"""Making sparse matrices, and multiplying by them."""

import os
from typing import Any

import numpy as np

from tileyard._connection.connection import Connection
from tileyard._connection.stored import Stored, View
from tileyard._operations import files
from tileyard._operations.operation import Operand, Operation, call, connection_of
from tileyard._values.elements import DType, floating, is_sparse
from tileyard._values.tiling import Tiling
from tileyard.v1.array_pb2 import Record
from tileyard.v1.workflow_pb2 import ArraySource

_ENTRIES = Tiling(tile=1 << 16)


class RemoteSparse:
    """The base of SparseMatrix and SparseFactor, by which operations tell them from SciPy's matrices."""

    _stored: Stored


def upload(
    connection: Connection, a: Any, dtype: DType | None = None, tile: int | None = None
) -> tuple[Stored, Record]:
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
    return operation.record(call("sparse", *parts, rows=a.shape[0], cols=a.shape[1], tile=tile))


def make(connection: Connection, a: Any, dtype: DType | None, tile: int | None) -> tuple[Stored, Record]:
    """From a SciPy matrix, or from a file, which the command line reads."""
    if not isinstance(a, str | os.PathLike):
        return upload(connection, a, dtype, tile)
    options = ["--sparse", *([] if dtype is None else ["--type", floating(dtype).name])]
    options += [] if tile is None else ["--tile", str(tile)]
    operation = Operation("load", connection)
    with files.temporary_name(connection) as name:
        files.put(connection, a, name, *options)
        return operation.record(operation.declare("a", ArraySource(use=name, consume=True)))


def stored_of(a: Any, *others: Operand) -> Stored:
    """A SciPy matrix is first uploaded to the cluster of the other operands."""
    return a._stored if isinstance(a, RemoteSparse) else upload(connection_of(others), a)[0]


def matmul(a: Any, b: Any) -> View:
    """One of the two is sparse, and the other is an Operand."""
    if is_sparse(a) and is_sparse(b):
        raise TypeError("a sparse matrix can be multiplied by a dense one, but not by another sparse one")
    if a.shape[-1] != b.shape[0]:
        raise ValueError(f"matmul: the shapes {a.shape} and {b.shape} do not match")
    matrix, dense = (a, b) if is_sparse(a) else (b, a)
    stored = stored_of(matrix, dense)
    operation = Operation("matmul", stored.connection)
    if matrix is a:
        product = call("matmul", operation.use_record("a", stored), operation.use("b", dense))
    else:
        product = call("matmul", operation.use("a", dense), operation.use_record("b", stored))
    dtype = floating(np.result_type(floating(matrix.dtype), dense.dtype))
    return operation.array(product, a.shape[:-1] + b.shape[1:], dtype)
