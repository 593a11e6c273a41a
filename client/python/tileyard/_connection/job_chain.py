"""Which jobs a result may still be waiting for, so that Ctrl-C can cancel a whole chain."""

from collections.abc import Iterable

from tileyard.v1.job_pb2 import Job


class JobChain:
    """A job and those that make its inputs. Any thread may call."""

    __slots__ = ("_ended", "_inputs", "job", "length", "pending")

    def __init__(self, job: int, inputs: Iterable["JobChain"], ended: Job | None = None) -> None:
        self.job = job
        self._ended = ended
        self.pending = True
        self._inputs = tuple(chain for chain in inputs if chain.pending)
        self.length: int = 1 + max((chain.length for chain in self._inputs), default=0)

    def take_ended(self) -> Job | None:
        """The job in its final state, once, if its submission gave that."""
        ended, self._ended = self._ended, None
        return ended

    def _unsettled(self) -> set["JobChain"]:
        found, unvisited = set(), [self]
        while unvisited:
            chain = unvisited.pop()
            if chain.pending and chain not in found:
                found.add(chain)
                unvisited += chain._inputs
        return found

    def jobs(self) -> list[int]:
        """The ids of the jobs that are not known to have ended, oldest first."""
        return sorted(chain.job for chain in self._unsettled())

    def settle(self) -> None:
        """Notes that the job has ended, and so have those that it waited for."""
        for chain in self._unsettled():
            chain.pending, chain._inputs = False, ()
