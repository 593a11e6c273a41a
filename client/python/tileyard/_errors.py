"""The exceptions. Each is also the built-in, NumPy or SciPy exception that a caller would expect."""

import concurrent.futures
import functools
import importlib
import inspect

import numpy as np

from tileyard._terminal import plain_text
from tileyard.v1.error_pb2 import Error


class TileyardError(Exception):
    """A failure, with the cluster's own message."""

    reason: str = ""  # as the API names it, such as "SINGULAR"
    index: int = 0  # 1-based, into the whole matrix, as LAPACK's `info`
    task: str = ""  # such as "potrf(A[3,3])"
    line: int = 0  # of the workflow file
    job: int = 0  # the job that failed first
    _cause: int = 0  # the API's Error.Cause, on which this package itself acts

    def __str__(self) -> str:
        return plain_text(Exception.__str__(self))  # KeyError would quote it


class InputError(TileyardError, ValueError):
    """The arguments, the workflow or the values in an array are not acceptable."""


class NotPositiveDefiniteError(TileyardError, np.linalg.LinAlgError):
    """The leading minor of order `index` is not positive."""


class SingularError(TileyardError, np.linalg.LinAlgError):
    """The matrix is singular or rank deficient, exactly or to working precision."""


class NotConvergedError(TileyardError, np.linalg.LinAlgError):
    """An iteration reached its limit."""


class OutOfMemoryError(TileyardError, MemoryError):
    """The cluster's memory and disk are too small."""


class CancelledError(TileyardError, concurrent.futures.CancelledError):
    """The job, or one that it depends on, was cancelled."""


class ClusterError(TileyardError, ConnectionError):
    """The cluster cannot be reached, was lost or replaced, or the connection is closed."""


class NotFoundError(TileyardError, KeyError):
    """There is no such array or job."""


class StateError(TileyardError, RuntimeError):
    """The array was overwritten or left half written, or the job is in no state for this."""


class AccessError(TileyardError, PermissionError):
    """The token or the data roots do not allow this."""


class DataLostError(TileyardError, RuntimeError):
    """An array, or what a job needs, went with an agent and cannot be rebuilt."""


class DiskError(TileyardError, OSError):
    """The cluster cannot write its journal, a checkpoint or a paged tile, as on a full disk."""


class DownloadWarning(UserWarning):
    """A function of NumPy's that the cluster lacks has downloaded its operands."""

    __module__ = "tileyard"


class PagingWarning(UserWarning):
    """A job does not fit in memory, and goes through the agents' disks."""

    __module__ = "tileyard"


# Tracebacks then show the name by which users catch them.
for _kind in (TileyardError, *TileyardError.__subclasses__()):
    _kind.__module__ = "tileyard"

_KINDS: dict[int, type[TileyardError]] = {
    Error.INVALID_INPUT: InputError,
    Error.NOT_POSITIVE_DEFINITE: NotPositiveDefiniteError,
    Error.SINGULAR: SingularError,
    Error.NOT_CONVERGED: NotConvergedError,
    Error.OUT_OF_MEMORY: OutOfMemoryError,
    Error.CANCELLED: CancelledError,
    Error.CLUSTER_LOST: ClusterError,
    Error.NOT_FOUND: NotFoundError,
    Error.WRONG_STATE: StateError,
    Error.UNAUTHENTICATED: AccessError,
    Error.PERMISSION_DENIED: AccessError,
    Error.DATA_LOST: DataLostError,
    Error.DISK_FAILED: DiskError,
}


def exception_for(error: Error) -> TileyardError:
    exception = _KINDS.get(error.reason, TileyardError)(error.message)
    exception.index, exception.task = error.index, error.task
    exception.line, exception.job = error.line, error.job
    exception._cause = error.cause
    exception.reason = Error.Reason.Name(error.reason) if error.reason in Error.Reason.values() else ""
    return exception


@functools.cache
def linalg_warning() -> type[RuntimeWarning]:
    """SciPy's class where SciPy is installed, so that filters for it apply. Importing that is slow."""
    try:
        category: type[RuntimeWarning] = importlib.import_module("scipy.linalg").LinAlgWarning
    except ImportError:
        category = type("LinAlgWarning", (RuntimeWarning,), {"__module__": "tileyard.linalg"})
    return category


def user_stacklevel() -> int:
    """The `stacklevel` of the nearest caller outside this package."""
    frame, level = inspect.currentframe(), 0
    while frame is not None and frame.f_globals.get("__name__", "").partition(".")[0] == "tileyard":
        frame, level = frame.f_back, level + 1
    return level
