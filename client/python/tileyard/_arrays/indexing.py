"""NumPy's indices: what a key chooses of an array."""

import operator
from typing import Any

import numpy as np

from tileyard._arrays.part import Part
from tileyard._operations.formulas import Node, broadcast, cast, function, host_node
from tileyard._operations.selection import Selection
from tileyard._values.elements import Host, Shape

_INDEX = np.dtype("int64")
_BOOL = np.dtype("bool")


def flat_nonzero(a: Part) -> Part:
    """The places in C order of the elements that are not zero. It waits for their number."""
    mask = a if a.dtype == _BOOL else Part.of(cast(a.node(), _BOOL))
    count = int(mask.number("sum", _INDEX))
    return mask.array("nonzero", (count,), _INDEX, count=count)


def unravelled(places: Part, shape: Shape) -> list[Node]:
    indices, rest = [], places.node()
    for extent in shape[:0:-1]:
        indices.append(function("remainder", _INDEX, rest, extent))
        rest = function("floor_divide", _INDEX, rest, extent)
    return [rest, *indices[::-1]]


def _entry(given: Any) -> Any:
    """None, ..., a slice, an int, or an array of integers or booleans."""
    if given is None or given is Ellipsis or isinstance(given, slice):
        return given
    if isinstance(given, Part) and not given.shape:
        given = given.item()
    is_one = not isinstance(given, Part | bool) and hasattr(given, "__index__") and np.ndim(given) == 0
    if is_one and getattr(given, "dtype", _INDEX).kind in "iu":
        return operator.index(given)
    array = given if isinstance(given, Part) else np.asarray(given)
    if isinstance(given, list | tuple | range) and array.shape[-1:] == (0,):
        return np.asarray(given, _INDEX)
    if array.dtype.kind not in "biu":
        raise IndexError(
            "only integers, slices (`:`), ellipsis (`...`), numpy.newaxis (`None`) and integer or boolean "
            "arrays are valid indices"
        )
    return array


def _is_array(entry: object) -> bool:
    return isinstance(entry, Part | np.ndarray)


def _axes_taken(entry: Any) -> int:
    if _is_array(entry) and entry.dtype == _BOOL:
        return len(entry.shape)
    return int(entry is not None and entry is not Ellipsis)


class Key:
    """An index of one array. Its slices and integers make the view `part`, in which any arrays choose."""

    def __init__(self, a: Part, key: tuple[Any, ...]) -> None:
        self._a = a
        entries = [_entry(given) for given in key]
        if sum(entry is Ellipsis for entry in entries) > 1:
            raise IndexError("an index can only have a single ellipsis ('...')")
        self._spare = len(a.shape) - sum(map(_axes_taken, entries))
        if self._spare < 0:
            raise IndexError(
                f"too many indices for array: array is {len(a.shape)}-dimensional, "
                f"but {len(a.shape) - self._spare} were indexed"
            )
        self.is_element = self._spare == 0 and all(type(entry) is int for entry in entries)
        self.is_basic = not any(map(_is_array, entries))
        self._entries = entries if any(entry is Ellipsis for entry in entries) else [*entries, Ellipsis]
        basic: list[Any] = []
        for entry in self._entries:
            basic += ([slice(None)] * _axes_taken(entry) or [None]) if _is_array(entry) else [entry]
        try:
            self.part = a.moved(lambda whole: whole[tuple(basic)])
        except ValueError as error:
            raise (IndexError(*error.args) if "dimensions" in str(error) else error) from None

    def _arrays(self) -> tuple[dict[int, Any], int]:
        """The key's arrays by their first axis in `part`, and the axis of the result at which they go."""
        arrays, starts, axis, joined = {}, [], 0, False
        for entry in self._entries:
            advanced = _is_array(entry) or type(entry) is int
            if advanced and not joined:
                starts.append(axis)
            joined = advanced
            if _is_array(entry):
                arrays[axis] = entry
                self._check_mask(entry, axis)
                axis += max(_axes_taken(entry), 1)
            elif not advanced:
                axis += self._spare if entry is Ellipsis else 1
        return arrays, starts[0] if len(starts) == 1 else 0

    def _check_mask(self, entry: Any, axis: int) -> None:
        for k, extent in enumerate(entry.shape if entry.dtype == _BOOL else (), axis):
            if extent != self.part.shape[k]:
                raise IndexError(
                    f"boolean index did not match indexed array along axis {k}; size of axis is "
                    f"{self.part.shape[k]} but size of corresponding boolean axis is {extent}"
                )

    def mask(self) -> Node | None:
        """If its one array is a mask: that, to broadcast against `part`."""
        arrays, _ = self._arrays()
        ((axis, mask), *others) = arrays.items()
        if others or mask.dtype != _BOOL or not isinstance(mask, Part):
            return None
        after = len(self.part.shape) - axis - len(mask.shape)
        return mask.moved(lambda whole: whole[(..., *[None] * after)]).node() if after else mask.node()

    def _within_bounds(self, indices: Part | Host, axis: int) -> Node:
        extent = self.part.shape[axis]
        if 0 in indices.shape:
            ends = []
        elif isinstance(indices, Part):
            ends = [indices.number("fold", _INDEX, function=end) for end in ("minimum", "maximum")]
        else:
            ends = [indices.min(), indices.max()]
        for end in ends:
            if not -extent <= int(end) < extent:
                raise IndexError(f"index {end} is out of bounds for axis {axis} with size {extent}")
        if not isinstance(indices, Part):
            return host_node(indices.astype(_INDEX) % max(extent, 1), self._a.connection)
        node = cast(indices.node(), _INDEX)
        return function("remainder", _INDEX, node, extent) if ends and ends[0] < 0 else node

    def selection(self) -> Selection:
        arrays, at = self._arrays()
        indices: dict[int, Node] = {}
        for axis, entry in arrays.items():
            if entry.dtype != _BOOL:
                indices[axis] = self._within_bounds(entry, axis)
            elif isinstance(entry, Part):
                indices.update(enumerate(unravelled(flat_nonzero(entry), entry.shape), axis))
            else:
                found = np.nonzero(np.atleast_1d(entry))
                indices.update(enumerate((host_node(x, self._a.connection) for x in found), axis))
        shapes = [node.shape for node in indices.values()]
        try:
            np.broadcast_shapes(*shapes)
        except ValueError:
            listed = " ".join(map(str, shapes))
            raise IndexError(
                f"shape mismatch: indexing arrays could not be broadcast together with shapes {listed}"
            ) from None
        return Selection(self.part.contents.shape, self.part.window, indices, at)

    def read(self) -> Part:
        """A view, or a new array if the key has arrays."""
        if self.is_basic:
            return self.part
        node = self.selection().read(self.part.contents.view())
        chosen = Part.of(self.part.shown(node))
        chosen.contents.view()
        return chosen

    def write(self, value: Node) -> None:
        if self.is_basic:
            return self.part.write(value)
        self.part.require_writeable()
        value = cast(value, self.part.dtype)
        if not value.shape and (mask := self.mask()):
            chosen = function(
                "where", value.dtype, function("logical_not", _BOOL, mask), self.part.node(), value
            )
            return self.part.write(broadcast(chosen, self.part.shape))
        self.part.write_to(self.selection(), value)
