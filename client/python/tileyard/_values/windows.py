"""Which elements of an array a view shows. NumPy works that out, on an array that has no bytes."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.lib.stride_tricks import as_strided

from tileyard._values.elements import MAX_DIMENSIONS, Host, Shape

_NOTHING = np.empty(1, np.dtype([]))


@dataclass(frozen=True)
class Window:
    """Element i lies at offset + i . strides, counting the array's elements in C order.

    Get one from `of`, which makes windows equal if they show the same elements.
    """

    shape: Shape
    strides: Shape
    offset: int
    writeable: bool = field(compare=False)

    @staticmethod
    def of(shape: Shape, strides: Shape | None = None, offset: int = 0, writeable: bool = True) -> "Window":
        if len(shape) > MAX_DIMENSIONS:
            raise ValueError(
                f"an array in the cluster has at most {MAX_DIMENSIONS} dimensions, not {len(shape)}"
            )
        if 0 in shape:
            return Window(shape, (0,) * len(shape), 0, writeable)
        if strides is None:
            strides = tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
        steps = tuple(stride if extent > 1 else 0 for extent, stride in zip(shape, strides, strict=True))
        return Window(shape, steps, offset, writeable)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def is_contiguous(self) -> bool:
        return self == Window.of(self.shape, offset=self.offset)

    def moved(self, make_view: Callable[[Host], Host]) -> "Window":
        """The window of the view that a NumPy function makes of this one."""
        before = as_strided(_NOTHING, self.shape, self.strides, writeable=self.writeable)
        after = make_view(before)
        if after.ndim == before.ndim == 0:  # which may have become a scalar
            return self
        shift = after.__array_interface__["data"][0] - before.__array_interface__["data"][0]
        return Window.of(after.shape, after.strides, self.offset + shift, after.flags.writeable)

    def runs(self) -> list[tuple[int, int]]:
        """Its axes as lengths and strides, of which neighbours are joined if one stride serves both."""
        runs: list[tuple[int, int]] = []
        for extent, stride in zip(self.shape, self.strides, strict=True):
            if extent != 1 and runs and runs[-1][1] == extent * stride:
                runs[-1] = (runs[-1][0] * extent, stride)
            elif extent != 1:
                runs.append((extent, stride))
        return runs

    def reshaped(self, shape: Shape) -> "Window | None":
        """None where NumPy has to copy."""
        runs, strides = self.runs(), [0] * len(shape)
        for axis in reversed(range(len(shape))):
            if shape[axis] == 1 or self.size == 0:
                continue
            length, strides[axis] = runs.pop()
            if length % shape[axis] != 0:
                return None
            if length > shape[axis]:
                runs.append((length // shape[axis], strides[axis] * shape[axis]))
        return Window.of(shape, tuple(strides), self.offset, self.writeable)
