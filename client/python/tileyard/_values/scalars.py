"""Numbers and texts, as the API's messages and as words of the workflow language."""

import math
from typing import Any

import numpy as np

from tileyard.v1.array_pb2 import Complex, Scalar

Number = int | float | complex | np.number[Any] | np.bool_


def is_number(value: object) -> bool:
    return isinstance(value, int | float | complex | np.number | np.bool_)


def plain(value: object) -> object:
    """Python's own number for a NumPy scalar."""
    return value.item() if isinstance(value, np.generic | np.ndarray) and value.ndim == 0 else value


def to_scalar(value: object) -> Scalar:
    value = plain(value)
    if isinstance(value, str):
        return Scalar(text=value)
    if isinstance(value, int):
        return Scalar(integer=int(value))
    if isinstance(value, float):
        return Scalar(real=value)
    if isinstance(value, complex):
        return Scalar(complex=Complex(real=value.real, imaginary=value.imag))
    raise TypeError(f"expected a number or a text, not {type(value).__name__}")


def from_scalar(scalar: Scalar) -> Any:
    kind = scalar.WhichOneof("kind")
    if kind == "complex":
        return complex(scalar.complex.real, scalar.complex.imaginary)
    return getattr(scalar, kind) if kind else None


def literal(value: object) -> str:
    """The value as an expression of the workflow language."""
    value = plain(value)
    if value is None or isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        return '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'
    if isinstance(value, int):
        return f"({value + 1} - 1)" if value == -(2**63) else str(int(value))
    if isinstance(value, float):
        return repr(float(value))
    if not isinstance(value, complex):
        raise TypeError(f"expected a number or a text, not {type(value).__name__}")
    if not math.isfinite(value.imag):
        raise ValueError(f"the imaginary part of {value} must be finite")
    if math.copysign(1, value.imag) < 0:  # a sum would lose the sign of a zero
        return f"conj({literal(value.conjugate())})"
    return f"({value.real!r} + {value.imag!r}j)"


def parameter_text(value: object) -> str:
    """The value as the text of an entry of a workflow's `params`."""
    value = plain(value)
    if isinstance(value, complex):
        return f"{value.real!r}{value.imag:+}j"
    return literal(value) if isinstance(value, bool) else str(value)
