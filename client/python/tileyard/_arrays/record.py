"""Arrays and scalars that belong together, such as a factorisation."""

from collections.abc import Iterator, Mapping
from typing import Any

from tileyard._arrays.array import Array
from tileyard._connection.stored import Stored, View
from tileyard._errors import ClusterError, NotFoundError, StateError
from tileyard._terminal import plain_text
from tileyard._values.scalars import from_scalar
from tileyard.v1 import array_pb2


class Record(Mapping[str, Any]):
    """Its fields are attributes too. All its memory is freed when neither it nor a field is referred to."""

    __module__ = "tileyard"

    def __init__(self, stored: Stored, record: array_pb2.Record) -> None:
        self._stored = stored
        self.kind = record.kind
        self._fields = {name: from_scalar(scalar) for name, scalar in record.scalars.items()}
        self._fields |= {
            name: Array(View.of(stored, layout, name))
            for name, layout in record.arrays.items()
            if layout.type != array_pb2.PACKED
        }
        if "values" in self._fields:  # as in the result of eigsh; Mapping's method would hide it
            vars(self)["values"] = self._fields["values"]

    def _require_whole(self) -> None:
        """Fails for a view that the cluster's record does not stand for."""

    def _follow_name(self, field: str) -> None:
        """Reads a number or a text again. If the name or the connection has gone, the last one stands."""
        try:
            record = self._stored.describe().record
        except (NotFoundError, StateError, ClusterError):
            return
        if record.kind != self.kind or field not in record.scalars:
            raise StateError(f"'{self._stored.name}' has been replaced by something else: look it up again")
        self._fields |= {name: from_scalar(scalar) for name, scalar in record.scalars.items()}

    def __getitem__(self, field: str) -> Any:
        if self._stored.named and not isinstance(self._fields[field], Array):
            self._follow_name(field)
        return self._fields[field]

    def __getattr__(self, field: str) -> Any:
        if field not in self.__dict__.get("_fields", ()):
            raise AttributeError(f"this record has no field {field!r}")
        return self[field]

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._fields))

    def __len__(self) -> int:
        return len(self._fields)

    def __repr__(self) -> str:
        return plain_text(f"<tileyard.Record {self.kind}: {', '.join(self)}>")
