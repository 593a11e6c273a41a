"""Tiled linear algebra on a Tileyard cluster, with NumPy's operators and SciPy's functions.

import tileyard as ty

with ty.local(agents=2):
    x = ty.linalg.solve(a, b, assume_a="pos").to_numpy()
"""

# The internals, of which each imports only those before it: _terminal, _errors, _launching, _values,
# _channel, _connection, _transfers, _operations, _arrays, _workflows, _numpy, _yard, _start.

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tileyard import array_api, fft, linalg
    from tileyard._arrays.array import Array
    from tileyard._arrays.compressed import CompressedFactor, CompressedMatrix
    from tileyard._arrays.ordering import argsort, cumsum, histogram, sort
    from tileyard._arrays.record import Record
    from tileyard._arrays.sparse import SparseFactor, SparseMatrix
    from tileyard._connection.job import Job
    from tileyard._errors import (
        AccessError,
        CancelledError,
        ClusterError,
        DataLostError,
        DiskError,
        DownloadWarning,
        InputError,
        NotConvergedError,
        NotFoundError,
        NotPositiveDefiniteError,
        OutOfMemoryError,
        PagingWarning,
        SingularError,
        StateError,
        TileyardError,
    )
    from tileyard._start import connect, local
    from tileyard._workflows.result import Result
    from tileyard._workflows.task_stream import TaskStream
    from tileyard._yard import Yard

    __version__: str

__all__ = [
    "AccessError",
    "Array",
    "CancelledError",
    "ClusterError",
    "CompressedFactor",
    "CompressedMatrix",
    "DataLostError",
    "DiskError",
    "DownloadWarning",
    "InputError",
    "Job",
    "NotConvergedError",
    "NotFoundError",
    "NotPositiveDefiniteError",
    "OutOfMemoryError",
    "PagingWarning",
    "Record",
    "Result",
    "SingularError",
    "SparseFactor",
    "SparseMatrix",
    "StateError",
    "TaskStream",
    "TileyardError",
    "Yard",
    "argsort",
    "array_api",
    "connect",
    "cumsum",
    "fft",
    "histogram",
    "linalg",
    "local",
    "sort",
]

# Names load at their first use, so that the `tileyard` command does not wait for NumPy and gRPC.
_MODULES = {
    "Array": "_arrays.array",
    "CompressedFactor": "_arrays.compressed",
    "CompressedMatrix": "_arrays.compressed",
    "Job": "_connection.job",
    "Record": "_arrays.record",
    "Result": "_workflows.result",
    "SparseFactor": "_arrays.sparse",
    "SparseMatrix": "_arrays.sparse",
    "TaskStream": "_workflows.task_stream",
    "Yard": "_yard",
    "connect": "_start",
    "local": "_start",
    **dict.fromkeys(("argsort", "cumsum", "histogram", "sort"), "_arrays.ordering"),
}


def _version() -> str:
    from importlib import metadata

    try:
        return metadata.version("tileyard")
    except metadata.PackageNotFoundError:
        return "unknown"  # a checkout


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


if not TYPE_CHECKING:  # or a misspelt name would pass the type checker

    def __getattr__(name):
        if name == "__version__":
            return _version()
        if name not in __all__:
            raise AttributeError(f"module 'tileyard' has no attribute {name!r}")
        if name in ("array_api", "fft", "linalg"):
            return importlib.import_module(f"tileyard.{name}")
        return getattr(importlib.import_module(f"tileyard.{_MODULES.get(name, '_errors')}"), name)
