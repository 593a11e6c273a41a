"""What a workflow or a stream of tasks gives."""

from collections.abc import Iterator, Mapping
from typing import Any

from tileyard._arrays.described import described
from tileyard._connection.stored import Stored
from tileyard._values.elements import from_inline
from tileyard._values.scalars import from_scalar
from tileyard.v1 import job_pb2


class Result(Mapping[str, Any]):
    """By name: scalars, kept outputs as Arrays or Records, and `reply` outputs as NumPy arrays."""

    __module__ = "tileyard"

    def __init__(self, job: job_pb2.Job, kept: Mapping[str, Stored]) -> None:
        self.job: int = job.id
        self.seconds: float = job.seconds
        self.tasks: int = job.tasks
        self.flops: float = job.flops
        self._values = {name: from_scalar(scalar) for name, scalar in job.scalars.items()}
        self._values |= {name: described(stored, job.kept[name]) for name, stored in kept.items()}
        self._values |= {name: from_inline(inline) for name, inline in job.results.items()}

    def __getitem__(self, name: str) -> Any:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._values))

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return f"<tileyard.Result of job {self.job}: {dict(self)}>"
