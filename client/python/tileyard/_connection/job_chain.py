"""Which jobs a result may still be waiting for, so that Ctrl-C can cancel a whole chain."""

from collections.abc import Iterable


class Lineage:
    """A job and those that make its inputs. Any thread may call."""

    __slots__ = ("_inputs", "job", "pending")

    def __init__(self, job: int, inputs: Iterable["Lineage"]) -> None:
        self.job = job
        self.pending = True
        self._inputs = tuple(lineage for lineage in inputs if lineage.pending)

    def _unsettled(self) -> set["Lineage"]:
        found, unvisited = set(), [self]
        while unvisited:
            lineage = unvisited.pop()
            if lineage.pending and lineage not in found:
                found.add(lineage)
                unvisited += lineage._inputs
        return found

    def jobs(self) -> list[int]:
        """Those not known to have ended, oldest first."""
        return sorted(lineage.job for lineage in self._unsettled())

    def settle(self) -> None:
        """The job has ended."""
        for lineage in self._unsettled():
            lineage.pending, lineage._inputs = False, ()
