"""NumPy's functions for remote arrays. Each module adds its own to the registry."""

from tileyard._numpy import (  # noqa: F401
    creation,
    elements,
    joining,
    quantiles,
    searching,
    statistics,
    transforms,
)
from tileyard._numpy import linear_algebra as linear_algebra
from tileyard._numpy.dispatch import call_function, call_ufunc
from tileyard._numpy.products import stacked_matmul
from tileyard._numpy.views import reshape
from tileyard._numpy.writing import Flat

__all__ = ["Flat", "call_function", "call_ufunc", "reshape", "stacked_matmul"]
