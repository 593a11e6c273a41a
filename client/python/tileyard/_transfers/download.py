"""From the cluster to NumPy, with little memory beside the result. Matrices arrive in Fortran order,
and arrays of more dimensions in C order.
"""

import collections
import contextlib
import itertools
import math
import os
from pathlib import Path
from typing import Literal

import numpy as np

from tileyard._connection.job_chain import JobChain
from tileyard._connection.shared_folder import SLAB_BYTES, SLABS_IN_FLIGHT
from tileyard._connection.stored import View, layout_in
from tileyard._errors import InputError, OutOfMemoryError, TileyardError
from tileyard._transfers.wire import download_area, download_data, download_layout
from tileyard._values.elements import Host, matrix_shape
from tileyard._values.tiling import Tiling
from tileyard.v1.array_pb2 import Array
from tileyard.v1.tileyard_pb2 import DownloadArrayRequest, SubmitJobRequest
from tileyard.v1.workflow_pb2 import ArraySource, Output, Step, Workflow


def download(view: View) -> Host:
    description = view.stored.describe()
    view.check_matches(layout_in(description, view.field))
    base = view.base()
    elements = np.empty(math.prod(base.shape), base.dtype)
    into = elements.view(np.uint8).data
    connection = view.stored.connection
    # Slabs of an array that pages would each go through many of the same tiles.
    pages = description.spilled or 2 * len(into) > connection.memory
    by_files = view.ndim <= 2 and not pages and connection.shared_folder.suits(len(into))
    if not (by_files and _download_by_files(base, description, into)):
        connection.channel.persist(lambda: _download_by_stream(base, elements))
    if view.trans == "c":
        np.conjugate(elements, out=elements)
    return elements.reshape(view.shape, order="F" if view.trans == "n" and view.ndim <= 2 else "C")


def _download_by_stream(view: View, elements: Host) -> None:
    order: Literal["F", "C"] = "F" if view.ndim <= 2 else "C"
    matrix = elements.reshape(matrix_shape(view.shape or (1,)), order=order)
    request = DownloadArrayRequest(name=view.path, column_major=order == "F", any_order=True)
    filled = 0
    channel = view.stored.connection.channel
    with contextlib.closing(channel.replies("DownloadArray", request.SerializeToString())) as responses:
        for count, response in enumerate(responses):
            if count == 0:
                view.check_matches(download_layout(response))
            data, target = download_data(response), matrix[download_area(response)]
            target[...] = np.frombuffer(data, elements.dtype).reshape(target.shape, order=order)
            filled += len(data)
    if filled != elements.nbytes:
        raise TileyardError(f"the download ended after {filled} of {elements.nbytes} bytes")


def _download_by_files(view: View, before: Array, into: memoryview) -> bool:
    """Returns False if a slab failed or the array changed meanwhile. The caller then uses the stream."""
    with contextlib.suppress(OSError, InputError, OutOfMemoryError), contextlib.ExitStack() as stack:
        connection = view.stored.connection
        paths = itertools.cycle(
            [stack.enter_context(connection.shared_folder.file()) for _ in range(SLABS_IN_FLIGHT)]
        )
        in_flight: collections.deque[tuple[JobChain, Path, memoryview]] = collections.deque()

        def read_oldest() -> None:
            chain, path, part = in_flight.popleft()
            connection.result(chain)
            with path.open("rb") as file:
                file.seek(-len(part), os.SEEK_END)
                file.readinto(part)
            path.unlink()

        for rows, cols in Tiling().pieces((*view.shape, 1)[:2], True, SLAB_BYTES // view.dtype.itemsize):
            if len(in_flight) == SLABS_IN_FLIGHT:
                read_oldest()
            path, size = next(paths), len(rows) * len(cols) * view.dtype.itemsize
            in_flight.append((_save_slab(view, rows, cols, path), path, into[:size]))
            into = into[size:]
        while in_flight:
            read_oldest()
        return bool(view.stored.describe(wait=False) == before)
    return False


def _save_slab(view: View, rows: range, cols: range, path: Path) -> JobChain:
    """Agents write a tile column by column, unless it is as tall as the file. So each gets one such tile."""
    connection = view.stored.connection
    agents = len(connection.cluster.agents)
    height, width = (len(rows), -(-len(cols) // agents)) if len(cols) > 1 else (-(-len(rows) // agents), 1)
    part = f"slice(A, {rows.start}, {len(rows)}, {cols.start}, {len(cols)})"
    workflow = Workflow(
        name="download",
        arrays={"A": ArraySource(use=view.path)},
        steps=[Step(call=f"S = builtin.redistribute({part}, {height}, {width}, block_cyclic, full)")],
        outputs={"S": Output(file=str(path), labels={"tileyard-transient": ""})},
    )
    return connection.submit(SubmitJobRequest(workflow=workflow, lease=connection.lease.id), ())
