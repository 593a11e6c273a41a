"""A few eigenpairs or singular triplets, as in scipy.sparse.linalg. Values are NumPy arrays, ascending."""

import numbers
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from tileyard._arrays.array import Array, operand
from tileyard._arrays.sparse import SparseMatrix
from tileyard._connection.connection import Connection
from tileyard._operations import sparse
from tileyard._operations.operation import Operation, call, connection_of
from tileyard._values.elements import DType, Host, floating, is_sparse
from tileyard.linalg._operands import matrix

_WHICH = {"LM": "magnitude", "LA": "largest", "SA": "smallest"}


def _seed(rng: Any) -> int:
    """None gives a fixed seed, so that results repeat."""
    if rng is None or isinstance(rng, numbers.Integral):
        return int(rng or 0)
    return int(np.random.default_rng(rng).integers(2**31))


def _dense_or_sparse(a: Any) -> Any:
    """An Operand, or a sparse matrix as it is."""
    if not is_sparse(a):
        return matrix(a)
    if len(a.shape) != 2:
        raise ValueError(f"expected a matrix, not shape {a.shape}")
    return a


def _connection(operands: list[Any]) -> Connection:
    remote = (x._stored.connection for x in operands if isinstance(x, sparse.RemoteSparse))
    return next(remote, None) or connection_of(operands)


def _use(operation: Operation, label: str, a: Any, dtype: DType) -> str:
    if not is_sparse(a):
        return operation.use(label, a, dtype)
    if isinstance(a, sparse.RemoteSparse):
        return operation.use_record(label, a._stored)
    return operation.use_record(label, sparse.upload(operation.connection, a, dtype)[0])


def _spectrum(
    routine: str,
    a: Any,
    mass: Any,
    v0: ArrayLike | None,
    ncv: int | None,
    fields: list[str],
    **options: object,
) -> tuple[Host, list[Array]]:
    """The values in the routine's order, and these other fields of its record."""
    start = None if v0 is None else operand(v0)
    if start is not None and start.shape != (min(a.shape),):
        raise ValueError(f"v0 must have shape ({min(a.shape)},), not {start.shape}")
    dtype = floating(a.dtype) if mass is None else floating(a.dtype, mass.dtype)
    operation = Operation(routine, _connection([a, mass, start]))
    arguments = [_use(operation, "a", a, dtype)]
    if mass is not None:
        arguments.append("M=" + _use(operation, "M", mass, dtype))
    if start is not None:
        vector = operation.use("v0", start)
        # SciPy's vector belongs to the shorter side, and the routine's to the right.
        is_wide = a.shape[0] < a.shape[1]
        arguments.append(
            "start=" + (call("matmul", arguments[0], vector, trans_a="c") if is_wide else vector)
        )
    expression = call(routine, *arguments, basis=min(ncv or 0, *a.shape), residuals=False, **options)
    values, *others = map(Array, operation.fields(expression, "values", *fields))
    return values.to_numpy().astype(np.finfo(dtype).dtype), others


def _ascending(values: Host, vectors: Array) -> Any:
    """The vectors in the order of their values. Only values from both sides of a point cost a product."""
    if np.all(values[:-1] <= values[1:]):
        return vectors
    if np.all(values[:-1] >= values[1:]):
        return vectors[:, ::-1]
    return vectors @ np.eye(len(values), dtype=values.dtype)[:, np.argsort(values, kind="stable")]


def eigsh(
    A: ArrayLike | SparseMatrix,
    k: int = 6,
    M: ArrayLike | SparseMatrix | None = None,
    sigma: float | None = None,
    which: Literal["LM", "SM", "LA", "SA"] = "LM",
    v0: ArrayLike | None = None,
    ncv: int | None = None,
    maxiter: int | None = None,
    tol: float = 0,
    return_eigenvectors: bool = True,
    Minv: None = None,
    OPinv: None = None,
    mode: Literal["normal"] = "normal",
    rng: object = None,
) -> Any:
    """(w, v) for k eigenvalues of A v = w M v, or only w. A is Hermitian, and M positive definite.

    With `sigma` they are the nearest to it, and "SM" means `sigma=0`. For a sparse A it must lie below the
    spectrum. `v0` is one of the starting vectors, and `ncv` the fewest vectors in the basis.
    """
    if Minv is not None or OPinv is not None or mode != "normal":
        raise NotImplementedError("eigsh factors the matrices itself: leave out Minv, OPinv and mode")
    if which not in (*_WHICH, "SM", "BE"):
        raise ValueError(f"which must be 'LM', 'SM', 'LA' or 'SA', not {which!r}")
    if which not in (("LM",) if sigma is not None else (*_WHICH, "SM")):
        raise NotImplementedError("eigsh takes which='LM', and without sigma also 'SM', 'LA' and 'SA'")
    if np.iscomplexobj(sigma or 0):
        raise ValueError(f"sigma must be real, as the eigenvalues are, not {sigma}")
    given, mass = _dense_or_sparse(A), None if M is None else _dense_or_sparse(M)
    if given.shape[0] != given.shape[1]:
        raise ValueError(f"expected a square matrix, not shape {given.shape}")
    if mass is not None and mass.shape != given.shape:
        raise ValueError(f"the shapes of A {given.shape} and M {mass.shape} do not match")
    nearest = sigma is not None or which == "SM"
    options: dict[str, Any] = {"sigma": float(sigma or 0)} if nearest else {"which": _WHICH[which]}
    options |= {"k": k, "tol": tol, "max_iterations": maxiter, "seed": _seed(rng)}
    fields = ["vectors"] if return_eigenvectors else []
    values, vectors = _spectrum("eigsh", given, mass, v0, ncv, fields, **options)
    return (np.sort(values), _ascending(values, *vectors)) if return_eigenvectors else np.sort(values)


def svds(
    A: ArrayLike | SparseMatrix,
    k: int = 6,
    ncv: int | None = None,
    tol: float = 0,
    which: Literal["LM"] = "LM",
    v0: ArrayLike | None = None,
    maxiter: int | None = None,
    return_singular_vectors: bool | Literal["u", "vh"] = True,
    solver: str | None = None,
    rng: object = None,
) -> Any:
    """(u, s, vh) for the k largest singular values, or only s. `v0` and `ncv` are as for `eigsh`."""
    if which != "LM":
        raise NotImplementedError("svds finds only the largest singular values")
    if solver is not None:
        raise NotImplementedError(
            f"svds has one method of its own, and cannot use {solver!r}: leave out solver"
        )
    if return_singular_vectors not in (True, False, "u", "vh"):
        raise ValueError(
            f"return_singular_vectors must be True, False, 'u' or 'vh', not {return_singular_vectors!r}"
        )
    fields = ["left", "right"] if return_singular_vectors else []
    options = {"k": k, "tol": tol, "max_iterations": maxiter, "seed": _seed(rng)}
    values, vectors = _spectrum("svds", _dense_or_sparse(A), None, v0, ncv, fields, **options)
    values = values[::-1].copy()
    if not return_singular_vectors:
        return values
    left, right = vectors
    u = None if return_singular_vectors == "vh" else left[:, ::-1]
    vh = None if return_singular_vectors == "u" else right[:, ::-1].H
    return u, values, vh
