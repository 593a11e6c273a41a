"""The tile size, structure and distribution that a user asks of a new array."""

import operator
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, TypedDict, get_args

from tileyard._values.elements import DType, Shape, element_type
from tileyard.v1.array_pb2 import Layout
from tileyard.v1.workflow_pb2 import ArraySource

Structure = Literal["full", "lower", "upper", "symmetric"]
Distribution = Literal["block_cyclic", "row_cyclic", "column_cyclic", "blocks", "single", "replicated"]


class TilingOptions(TypedDict, total=False):
    tile: int | tuple[int, int] | None
    structure: Structure | None
    distribution: Distribution | None
    grid: tuple[int, int] | None


@dataclass(frozen=True)
class Tiling:
    """What is None is left to the cluster."""

    tile: int | tuple[int, int] | None = None
    structure: Structure | None = None
    distribution: Distribution | None = None
    grid: tuple[int, int] | None = None

    def __post_init__(self) -> None:
        for name, choices in (("structure", Structure), ("distribution", Distribution)):
            if getattr(self, name) not in (None, *get_args(choices)):
                allowed = ", ".join(get_args(choices))
                raise ValueError(f"{name} must be one of {allowed}, not {getattr(self, name)!r}")
        if self.tile is not None and min(self.tile_shape) < 1:
            raise ValueError(f"a tile size must be positive, not {self.tile}")
        if self.grid is not None and not (isinstance(self.grid, tuple | list) and len(self.grid) == 2):
            raise ValueError(f"a grid is a pair such as (2, 3), not {self.grid!r}")
        if self.grid is not None and self.distribution not in (None, "block_cyclic"):
            raise ValueError(f"only block_cyclic takes a grid, not {self.distribution}")

    @property
    def tile_shape(self) -> tuple[int, int]:
        height, width = self.tile if isinstance(self.tile, tuple | list) else (self.tile or 0,) * 2
        return operator.index(height), operator.index(width)

    @property
    def triangle(self) -> bool:
        return self.structure not in (None, "full")

    def pieces(self, extents: Shape, by_column: bool, most: int) -> Iterator[tuple[range, range]]:
        """Rectangles of at most `most` cells that cover the stored cells, as their rows and columns."""
        lines, length = extents[::-1] if by_column else extents
        from_diagonal = self.triangle and by_column != (self.structure == "upper")
        step = max(1, most // max(length, 1))
        for line in range(0, lines, step):
            across = range(line, min(line + step, lines))
            begin = line if from_diagonal else 0
            end = min(across.stop, length) if self.triangle and not from_diagonal else length
            for start in range(begin, end, most):
                along = range(start, min(start + most, end))
                yield (along, across) if by_column else (across, along)

    def layout(self, shape: Shape, dtype: DType) -> Layout:
        grid_rows, grid_cols = self.grid or (0, 0)
        return Layout(
            shape=shape,
            type=element_type(dtype),
            tile_height=self.tile_shape[0],
            tile_width=self.tile_shape[1],
            structure=self.structure and self.structure.upper(),
            distribution=self.distribution and self.distribution.upper(),
            grid_rows=grid_rows,
            grid_cols=grid_cols,
        )

    def source(self) -> ArraySource:
        source = ArraySource(structure=self.structure, distribution=self.distribution)
        if self.tile is not None:
            source.tile, source.tile_width = map(str, self.tile_shape)
        if self.grid is not None:
            source.grid = "x".join(map(str, self.grid))
        return source

    def generated(self, shape: Shape, dtype: DType, fill: str = "zeros", seed: int = 0) -> ArraySource:
        source = self.source()
        source.rows, source.cols = str(shape[0]), ", ".join(map(str, shape[1:]))
        source.type, source.fill, source.seed = dtype.name, fill, str(seed)
        return source
