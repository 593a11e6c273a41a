"""A few eigenpairs or singular triplets, as in scipy.sparse.linalg. Values are NumPy arrays, ascending."""

import numbers
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from tileyard.elements import floating
from tileyard.linalg.operands import matrix, square
from tileyard.operation import Operand, Operation, call, connection_of
from tileyard.record import Record

_WHICH = {"LM": "magnitude", "LA": "largest", "SA": "smallest"}


def _spectrum(routine: str, a: Operand, rng: object, **options: object) -> Record:
    operation = Operation(routine, connection_of([a]))
    seed = int(rng) if isinstance(rng, numbers.Integral) else 0
    operation.step("S = " + call(routine, operation.use("a", a, floating(a.dtype)), seed=seed, **options))
    stored = operation.keep("S")
    return Record(stored, operation.run().kept["S"].record)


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
    """(w, v) for k eigenvalues of a Hermitian matrix, or only w. The hints `v0` and `ncv` are not used."""
    if M is not None or sigma is not None or which in ("SM", "BE"):
        raise NotImplementedError("eigsh finds only the ends of a standard problem's spectrum: LM, LA or SA")
    if which not in _WHICH:
        raise ValueError(f"which must be 'LM', 'LA' or 'SA', not {which!r}")
    given = square(A)
    spectrum = _spectrum("eigsh", given, rng, k=k, tol=tol, which=_WHICH[which], max_iterations=maxiter)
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
    """(u, s, vh) for the k largest singular values, or only s. `v0`, `ncv` and `solver` are not used."""
    if which != "LM":
        raise NotImplementedError("svds finds only the largest singular values")
    given = matrix(A)
    spectrum = _spectrum("svds", given, rng, k=k, tol=tol, max_iterations=maxiter)
    values = spectrum["values"].to_numpy()[::-1].astype(np.finfo(floating(given.dtype)).dtype)
    if not return_singular_vectors:
        return values
    u = None if return_singular_vectors == "vh" else spectrum["left"][:, ::-1]
    vh = None if return_singular_vectors == "u" else spectrum["right"][:, ::-1].H
    return u, values, vh
