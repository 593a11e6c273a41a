"""An array's tiles, as arguments of kernels."""

import operator
from dataclasses import dataclass, field

from tileyard._connection.stored import Stored, View
from tileyard._values.elements import matrix_shape


@dataclass(slots=True)
class Tiles:
    """A rectangle of tiles."""

    _stored: Stored = field(repr=False)
    row: int
    col: int
    rows: int
    cols: int


def _span(key: int | slice, count: int) -> tuple[int, int]:
    if isinstance(key, slice):
        start, stop, step = key.indices(count)
        if step != 1:
            raise IndexError("a range of tiles cannot have a step")
        return start, max(stop - start, 0)
    if not -count <= key < count:
        raise IndexError(f"tile index {key} is out of bounds for {count} tiles")
    return operator.index(key) % count, 1


class TileGrid:
    """`grid[i, j]` is one tile, and slices give a range. A vector's tiles take one index."""

    def __init__(self, view: View) -> None:
        layout = view.layout()
        rows, cols = matrix_shape(view.shape)
        self.tile_shape = (layout.tile_height, layout.tile_width)
        self.shape = (-(-rows // layout.tile_height), -(-cols // layout.tile_width))
        self._stored = view.stored

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: int | slice | tuple[int | slice, int | slice]) -> Tiles:
        first, second = key if isinstance(key, tuple) else (key, slice(None))
        (row, rows), (col, cols) = _span(first, self.shape[0]), _span(second, self.shape[1])
        return Tiles(self._stored, row, col, rows, cols)
