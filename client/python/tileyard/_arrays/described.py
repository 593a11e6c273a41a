"""Choosing the class for an array or a record that the cluster has described."""

from tileyard._arrays.array import Array
from tileyard._arrays.compressed import CompressedFactor, CompressedMatrix
from tileyard._arrays.record import Record
from tileyard._arrays.sparse import SparseFactor, SparseMatrix
from tileyard._connection.stored import Stored, View
from tileyard.v1 import array_pb2

_RECORD_CLASSES: dict[str, type[Record]] = {
    "sparse": SparseMatrix,
    "sparse_cholesky": SparseFactor,
    "compressed": CompressedMatrix,
    "compressed_cholesky": CompressedFactor,
}


def described(stored: Stored, description: array_pb2.Array) -> Array | Record:
    if description.HasField("record"):
        return _RECORD_CLASSES.get(description.record.kind, Record)(stored, description.record)
    return Array(View.of(stored, description.layout))
