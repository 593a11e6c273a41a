"""From the cluster to NumPy, with little memory beside the result. Matrices arrive in Fortran order."""

import contextlib
import math
import os
from typing import BinaryIO

import numpy as np

from tileyard.elements import Host
from tileyard.errors import InputError, TileyardError
from tileyard.stored import View
from tileyard.upload import SMALLEST_SPOOLED_BYTES
from tileyard.v1.tileyard_pb2 import DownloadArrayRequest, SubmitJobRequest
from tileyard.v1.workflow_pb2 import ArraySource, Output, Workflow
from tileyard.wire import download_data, download_layout

_CHUNK_BYTES = 16 << 20


def download(view: View) -> Host:
    view.check_usable()
    base = view.base()
    elements = np.empty(math.prod(base.shape), base.dtype)
    into = elements.view(np.uint8).data
    spooled = into.nbytes >= SMALLEST_SPOOLED_BYTES and view.stored.connection.spool.has_room(into.nbytes)
    if not (spooled and _download_by_spool(base, into)):
        _download_by_stream(base, into)
    if view.trans == "c":
        np.conjugate(elements, out=elements)
    return elements.reshape(view.shape, order="F" if view.trans == "n" else "C")


def _download_by_stream(view: View, into: memoryview) -> None:
    connection = view.stored.connection
    request = DownloadArrayRequest(name=view.path, column_major=True).SerializeToString()
    filled = 0
    with connection.waiting_for(view.stored.lineage):
        for count, response in enumerate(connection.channel.replies("DownloadArray", request)):
            if count == 0:
                view.check_matches(download_layout(response))
            data = download_data(response)
            into[filled : filled + len(data)] = data
            filled += len(data)
    if filled != len(into):
        raise TileyardError(f"the download ended after {filled} of {len(into)} bytes")


def _download_by_spool(view: View, into: memoryview) -> bool:
    """False if that did not work; the stream then reports what is really wrong."""
    connection = view.stored.connection
    with contextlib.suppress(OSError, InputError), connection.spool.file() as path:
        workflow = Workflow(
            name="download", arrays={"A": ArraySource(use=view.path)}, outputs={"A": Output(file=str(path))}
        )
        request = SubmitJobRequest(workflow=workflow, lease=connection.lease.id)
        connection.result(connection.submit(request, filter(None, [view.stored.lineage])))
        with path.open("r+b") as file:
            np.lib.format.read_magic(file)
            shape, by_column, dtype = np.lib.format.read_array_header_1_0(file)
            if (shape, dtype) == (view.shape, view.dtype) and (by_column or max(shape) == math.prod(shape)):
                _drain(file, into)
                return True
    return False


def _drain(file: BinaryIO, into: memoryview) -> None:
    """Reads from the end, and cuts the file as it goes, so that the elements are never in memory twice."""
    data_offset = file.tell()
    for start in reversed(range(0, len(into), _CHUNK_BYTES)):
        chunk = into[start : start + _CHUNK_BYTES]
        if os.preadv(file.fileno(), [chunk], data_offset + start) != len(chunk):
            raise TileyardError(f"{file.name} is shorter than its header says")
        os.ftruncate(file.fileno(), data_offset + start)
