"""A job's progress as a tqdm bar."""

import importlib
from typing import Any

from tileyard._terminal import plain_text
from tileyard.v1.job_pb2 import Job

REFRESH_SECONDS = 0.2


def bar_type() -> Any:
    try:
        return importlib.import_module("tqdm.auto").tqdm
    except ImportError:
        raise ImportError("progress bars need tqdm: pip install tqdm") from None


class ProgressBar:
    """Appears at its first `show`, so that short jobs draw nothing. One thread owns it."""

    def __init__(self) -> None:
        self._type = bar_type()
        self._bar: Any = None

    def show(self, job: Job) -> None:
        if self._bar is None:
            self._bar = self._type(desc=plain_text(job.name) or f"job {job.id}", unit="task", leave=False)
        self._bar.total = job.total_tasks or None
        self._bar.set_postfix_str(
            job.waiting_for and f"waiting for {plain_text(job.waiting_for)}", refresh=False
        )
        self._bar.update(job.tasks - self._bar.n)
        self._bar.refresh()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
