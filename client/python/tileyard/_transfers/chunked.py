"""Arrays that need not fit this process's memory: those of Dask, zarr and h5py, and memory maps."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

_PIECE_BYTES = 8 << 20


def is_chunked(array: object) -> bool:
    return (isinstance(array, np.memmap) or hasattr(array, "chunks")) and len(getattr(array, "shape", ())) > 0


def _chunk_shape(array: Any) -> list[int]:
    chunks = getattr(array, "chunksize", None) or getattr(array, "chunks", None)
    if isinstance(chunks, tuple) and all(isinstance(extent, int) for extent in chunks):
        return list(chunks)
    return [1] * len(array.shape)


def pieces(array: Any) -> Iterator[tuple[slice, ...]]:
    """Whole chunks, a few at a time. Only the first two axes are cut, so each is a stored rectangle."""
    shape, size = tuple(array.shape), np.dtype(array.dtype).itemsize
    piece = [max(extent, 1) for extent in (*_chunk_shape(array)[:2], *shape[2:])]
    by_column = isinstance(array, np.ndarray) and array.flags.f_contiguous
    for axis in range(len(shape))[:2][:: 1 if by_column else -1]:
        piece[axis] = max(
            min(piece[axis] * max(_PIECE_BYTES // (size * math.prod(piece)), 1), shape[axis]), 1
        )
    corners = itertools.product(*(range(0, extent, step) for extent, step in zip(shape, piece, strict=True)))
    for corner in corners:
        yield tuple(
            slice(start, min(start + step, extent))
            for start, step, extent in zip(corner, piece, shape, strict=True)
        )
