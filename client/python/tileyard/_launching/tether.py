"""A child process whose input ends when this process does, however that happens."""

import os
import subprocess
import weakref
from collections.abc import Sequence
from typing import Any

_children: "weakref.WeakSet[subprocess.Popen[bytes]]" = weakref.WeakSet()


def start_tethered(words: Sequence[str | os.PathLike[str]], **options: Any) -> "subprocess.Popen[bytes]":
    """Starts the child in its own session, out of reach of Ctrl-C. Closing its `stdin` tells it to end."""
    child = subprocess.Popen(words, stdin=subprocess.PIPE, bufsize=0, start_new_session=True, **options)
    _children.add(child)
    return child


def _close_pipes() -> None:
    """A forked copy of this process must not keep the pipes open."""
    for child in _children:
        if child.stdin is not None:
            child.stdin.close()


os.register_at_fork(after_in_child=_close_pipes)
