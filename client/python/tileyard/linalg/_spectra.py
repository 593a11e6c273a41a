"""A few eigenpairs or singular triplets, as in scipy.sparse.linalg. Values are NumPy arrays, ascending."""

import numbers
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from tileyard._arrays.array import operand
from tileyard._arrays.record import Record
from tileyard._operations.operation import Operand, Operation, call, connection_of
from tileyard._values.elements import floating
from tileyard.linalg._operands import matrix, square

_WHICH = {"LM": "magnitude", "LA": "largest", "SA": "smallest"}


def _seed(rng: Any) -> int:
    """None gives a fixed seed, so that results repeat."""
    if rng is None or isinstance(rng, numbers.Integral):
        return int(rng or 0)
    return int(np.random.default_rng(rng).integers(2**31))


def _spectrum(
    routine: str, a: Operand, v0: ArrayLike | None, ncv: int | None, rng: object, **options: object
) -> Record:
    start = None if v0 is None else operand(v0)
    if start is not None and start.shape != (min(a.shape),):
        raise ValueError(f"v0 must have shape ({min(a.shape)},), not {start.shape}")
    operation = Operation(routine, connection_of([a, start]))
    arguments = [operation.use("a", a, floating(a.dtype))]
    if start is not None:
        vector = operation.use("v0", start)
        # SciPy's vector belongs to the shorter side, and the routine's to the right.
        is_wide = a.shape[0] < a.shape[1]
        arguments.append(
            "start=" + (call("matmul", arguments[0], vector, trans_a="c") if is_wide else vector)
        )
    basis = min(ncv or 0, *a.shape)
    return Record(*operation.record(call(routine, *arguments, seed=_seed(rng), basis=basis, **options)))


def eigsh(
    A: ArrayLike,
    k: int = 6,
    M: None = None,
    sigma: None = None,
    which: Literal["LM", "LA", "SA"] = "LM",
    v0: ArrayLike | None = None,
    ncv: int | None = None,
    maxiter: int | None = None,
    tol: float = 0,
    return_eigenvectors: bool = True,
    *,
    rng: object = None,
) -> Any:
    """(w, v) for k eigenvalues of a Hermitian matrix, or only w.

    `v0` is one of the starting vectors, and `ncv` the fewest vectors in the basis.
    """
    if M is not None or sigma is not None or which in ("SM", "BE"):
        raise NotImplementedError("eigsh finds only the ends of a standard problem's spectrum: LM, LA or SA")
    if which not in _WHICH:
        raise ValueError(f"which must be 'LM', 'LA' or 'SA', not {which!r}")
    given = square(A)
    spectrum = _spectrum(
        "eigsh", given, v0, ncv, rng, k=k, tol=tol, which=_WHICH[which], max_iterations=maxiter
    )
    real = np.finfo(floating(given.dtype)).dtype
    values = spectrum["values"].to_numpy().astype(real)
    order = np.argsort(values, kind="stable")
    if not return_eigenvectors:
        return values[order]
    return values[order], spectrum["vectors"] @ np.eye(k, dtype=real)[:, order]


def svds(
    A: ArrayLike,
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
    given = matrix(A)
    spectrum = _spectrum("svds", given, v0, ncv, rng, k=k, tol=tol, max_iterations=maxiter)
    values = spectrum["values"].to_numpy()[::-1].astype(np.finfo(floating(given.dtype)).dtype)
    if not return_singular_vectors:
        return values
    u = None if return_singular_vectors == "vh" else spectrum["left"][:, ::-1]
    vh = None if return_singular_vectors == "u" else spectrum["right"][:, ::-1].H
    return u, values, vh
