"""Tiled linear algebra on a Tileyard cluster, with NumPy's operators and SciPy's functions.

import tileyard as ty

with ty.local(agents=2):
    x = ty.linalg.solve(a, b, assume_a="pos").to_numpy()
"""

from tileyard import linalg
from tileyard.array import Array
from tileyard.errors import (
    AccessError,
    CancelledError,
    ClusterError,
    InputError,
    NotConvergedError,
    NotFoundError,
    NotPositiveDefiniteError,
    OutOfMemoryError,
    SingularError,
    StateError,
    TileyardError,
)
from tileyard.job import Job
from tileyard.record import Record
from tileyard.result import Result
from tileyard.start import connect, local
from tileyard.task_stream import TaskStream
from tileyard.yard import Yard

__all__ = [
    "AccessError",
    "Array",
    "CancelledError",
    "ClusterError",
    "InputError",
    "Job",
    "NotConvergedError",
    "NotFoundError",
    "NotPositiveDefiniteError",
    "OutOfMemoryError",
    "Record",
    "Result",
    "SingularError",
    "StateError",
    "TaskStream",
    "TileyardError",
    "Yard",
    "connect",
    "linalg",
    "local",
]


def __getattr__(name: str) -> str:
    if name != "__version__":
        raise AttributeError(f"module 'tileyard' has no attribute {name!r}")
    from importlib import metadata  # slow to import

    try:
        return metadata.version("tileyard")
    except metadata.PackageNotFoundError:
        return "unknown"  # a checkout
