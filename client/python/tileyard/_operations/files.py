"""Matrix files of this machine, which the command line reads and writes in any of its formats."""

import contextlib
import json
import os
import re
import warnings
from collections.abc import Iterator
from pathlib import Path

from tileyard._connection.connection import Connection
from tileyard._connection.stored import Stored, View
from tileyard._errors import TileyardError, user_stacklevel
from tileyard._launching.command_line import run_cli
from tileyard._operations.operation import Operation
from tileyard._terminal import plain_text
from tileyard._values.tiling import Tiling
from tileyard.v1.tileyard_pb2 import DeleteArrayRequest
from tileyard.v1.workflow_pb2 import Workflow

FilePath = str | os.PathLike[str]


def agents_can_use(connection: Connection, path: FilePath) -> bool:
    resolved = Path(path).resolve()
    is_member = ".npz:/" in os.fspath(path)
    return (
        resolved.suffix == ".npy"
        and not is_member
        and any(map(resolved.is_relative_to, connection.cluster.data_roots))
    )


def pass_umask(workflow: Workflow) -> None:
    """Makes the files that agents create follow this process's umask.

    os.umask can read the mask only by changing it, which would affect files that other threads create.
    """
    with contextlib.suppress(FileNotFoundError):
        if mask := re.search(rb"^Umask:\s*(\d+)", Path("/proc/self/status").read_bytes(), re.MULTILINE):
            workflow.params.setdefault("workflow_umask", mask[1].decode())


@contextlib.contextmanager
def temporary_name(connection: Connection) -> Iterator[str]:
    """A name that is deleted at the end of the block, since `tileyard put` gives its array no lease."""
    name = connection.new_name()
    try:
        yield name
    finally:
        with contextlib.suppress(TileyardError):
            connection.channel.call("DeleteArray", DeleteArrayRequest(name=name))


def _run_in(connection: Connection, *words: str) -> str:
    with connection.channel.access.as_directory() as cluster:
        return connection.channel.persist(lambda: run_cli("--cluster", cluster, "--json", *words))


def put(connection: Connection, path: FilePath, name: str, *options: str) -> None:
    connection.lease.delete_dropped()
    answer = json.loads(_run_in(connection, "put", os.path.abspath(path), name, *options))
    for remark in answer["remarks"]:
        warnings.warn(plain_text(remark), stacklevel=user_stacklevel())


def load(connection: Connection, path: FilePath, tiling: Tiling, type_name: str = "") -> View:
    """With `type_name`, text is parsed straight into that type."""
    operation = Operation("load", connection)
    source = tiling.source()
    source.type = type_name
    options = [f"--type={type_name}"] if type_name else []
    options += [f"--structure={tiling.structure}"] if tiling.structure else []
    with temporary_name(connection) as name:
        if agents_can_use(connection, path):
            source.file = os.path.realpath(path)
        else:
            put(connection, path, name, *options)
            source.use, source.consume = name, True
        stored = operation.keep(operation.declare("A", source))
        return View.of(stored, operation.run().kept["A"].layout)


def save(stored: Stored, name: str, path: FilePath) -> None:
    """`name` is that of `stored`, or of one of its fields."""
    stored.describe()
    _run_in(stored.connection, "get", name, os.path.abspath(path))
