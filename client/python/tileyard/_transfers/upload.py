"""From NumPy to the cluster, in bounded memory. Only the part that the array stores is sent."""

import contextlib
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from tileyard._connection.connection import Connection
from tileyard._connection.job_chain import JobChain
from tileyard._connection.shared_folder import SLAB_BYTES, SLABS_IN_FLIGHT
from tileyard._connection.stored import Stored, View
from tileyard._errors import InputError, OutOfMemoryError
from tileyard._transfers import chunked
from tileyard._transfers.wire import encode_upload
from tileyard._values.elements import DType, Host, Shape, as_host, matrix_shape, stored_dtype
from tileyard._values.tiling import Tiling
from tileyard.v1.array_pb2 import Array, Block
from tileyard.v1.tileyard_pb2 import SubmitJobRequest, UploadArrayRequest
from tileyard.v1.workflow_pb2 import ArraySource, Output, Step, Workflow

_BLOCK_BYTES = 1 << 20
_PATCH_SIDE = 1024


def upload(connection: Connection, array: Host, dtype: DType, tiling: Tiling) -> View:
    """On return, `array` is no longer needed."""
    if array.ndim > 2 and not array.flags.c_contiguous:
        return _stream(connection, array.shape, dtype, tiling, lambda: _blocks_in_c_order(array, dtype))
    matrix = array.reshape(matrix_shape(array.shape)) if array.ndim > 2 else array
    pages = _lines_would_page(connection, matrix, dtype)
    # A recovery would look for the slabs' files, which are gone by then.
    if (
        array.ndim <= 2
        and not pages
        and connection.shared_folder.suits(array.size * dtype.itemsize)
        and not connection.channel.access.may_have_journal()
    ):
        # On failure, use the stream: it needs no file and no spare memory, and reports any real fault.
        with contextlib.suppress(OSError, InputError, OutOfMemoryError):
            if view := _upload_by_files(connection, array, dtype, tiling):
                return view
    blocks = _blocks_by_patches if pages else _blocks
    return _stream(connection, array.shape, dtype, tiling, lambda: blocks(matrix, dtype, tiling))


def upload_chunked(connection: Connection, source: Any, dtype: DTypeLike | None, tiling: Tiling) -> View:
    """Reads the source a piece at a time."""
    shape, held = tuple(source.shape), stored_dtype(source.dtype if dtype is None else dtype)
    if not all(isinstance(extent, int | np.integer) for extent in shape):
        raise ValueError(f"the shape {shape} is not known: call compute_chunk_sizes() first")

    def blocks() -> Iterator[bytes]:
        for piece in chunked.pieces(source):
            part = as_host(source[piece], dtype)
            col = piece[1].start * math.prod(shape[2:]) if len(piece) > 1 else 0
            yield from _blocks(part.reshape(matrix_shape(part.shape)), held, Tiling(), piece[0].start, col)
            del part  # before the next is read

    return _stream(connection, shape, held, tiling, blocks)


def _stream(
    connection: Connection, shape: Shape, dtype: DType, tiling: Tiling, blocks: Callable[[], Iterator[bytes]]
) -> View:
    stored = Stored(connection)
    target = Array(name=stored.name, lease=connection.lease.id, layout=tiling.layout(shape, dtype))
    connection.lease.delete_dropped()
    failures: list[Exception] = []

    def requests() -> Iterator[bytes]:
        yield UploadArrayRequest(array=target).SerializeToString()
        try:
            yield from blocks()
        except Exception as failure:  # which gRPC would only log
            failures.append(failure)

    channel = connection.channel
    try:
        channel.persist(lambda: channel.finish(channel.start("UploadArray", requests())))
    finally:
        if failures:
            raise failures[0]
    stored.triangle = tiling.triangle
    return View(stored, shape, dtype)


def refuse_complex_symmetry(array: Host, dtype: DType) -> None:
    """Refuses a complex matrix that is symmetric where it should be Hermitian.

    The cluster cannot check this, since it is sent only one triangle. The tolerance is the cluster's.
    """
    if array.dtype.kind != "c" or array.shape != (len(array), len(array)):
        return
    tolerance = 2.0**-16 if np.complex64 in (array.dtype.type, dtype.type) else 2.0**-42
    step = max(1, _BLOCK_BYTES // (array.itemsize * max(len(array), 1)))
    for start in range(0, len(array), step):
        below, across = array[start:, start : start + step].T, array[start : start + step, start:]
        with np.errstate(all="ignore"):
            rounding = tolerance * abs(below)
            found = np.argwhere(np.triu((abs(below.imag) > rounding) & (abs(below - across) <= rounding)))
        if len(found):
            col, row = found[0] + start
            fault = "is not real" if row == col else f"equals a[{col}, {row}], and not the conjugate of that"
            raise ValueError(
                f"the matrix is not Hermitian: a[{row}, {col}] {fault}. The structure symmetric means "
                "Hermitian for complex numbers, so store it as full"
            )


def _as_matrix(array: Host) -> tuple[Host, bool]:
    """Returns the array as a matrix, and whether its columns are closer to contiguous than its rows."""
    matrix = array[:, None] if array.ndim == 1 else array
    rows, cols = matrix.shape
    return matrix, cols == 1 or (rows > 1 and abs(matrix.strides[0]) < abs(matrix.strides[1]))


def _blocks(array: Host, dtype: DType, tiling: Tiling, row: int = 0, col: int = 0) -> Iterator[bytes]:
    matrix, by_column = _as_matrix(array)
    for rows, cols in tiling.pieces(matrix.shape, by_column, _BLOCK_BYTES // dtype.itemsize):
        part = matrix[rows.start : rows.stop, cols.start : cols.stop]
        block = Block(
            row=row + rows.start, col=col + cols.start, rows=len(rows), cols=len(cols), column_major=by_column
        )
        yield encode_upload(block, np.ascontiguousarray(part.T if by_column else part, dtype).data)


def _lines_would_page(connection: Connection, array: Host, dtype: DType) -> bool:
    """Whether the tiles that one line goes through may be too many to stay in memory."""
    matrix, by_column = _as_matrix(array)
    lines, length = matrix.shape[::-1] if by_column else matrix.shape
    return bool(lines > 1 and 4 * min(lines, _PATCH_SIDE) * length * dtype.itemsize > connection.memory)


def _blocks_by_patches(array: Host, dtype: DType, tiling: Tiling) -> Iterator[bytes]:
    matrix, _ = _as_matrix(array)
    # A thin matrix gets longer patches.
    height, width = (_PATCH_SIDE * max(_PATCH_SIDE // across, 1) for across in matrix.shape[::-1])
    for rows, cols in tiling.pieces((-(-len(matrix) // height), -(-matrix.shape[1] // width)), True, 1):
        row, col = rows.start * height, cols.start * width
        yield from _blocks(matrix[row : row + height, col : col + width], dtype, Tiling(), row, col)


def _blocks_in_c_order(array: Host, dtype: DType) -> Iterator[bytes]:
    """Takes a block at a time, since reshaping an array that is not contiguous would copy all of it."""
    shape = matrix_shape(array.shape)
    for rows, cols in Tiling().pieces(shape, False, _BLOCK_BYTES // dtype.itemsize):
        first = rows.start * shape[1] + cols.start
        part = array.flat[first : first + len(rows) * len(cols)]
        block = Block(row=rows.start, col=cols.start, rows=len(rows), cols=len(cols))
        yield encode_upload(block, np.ascontiguousarray(part, dtype).data)


def _upload_by_files(connection: Connection, array: Host, dtype: DType, tiling: Tiling) -> View | None:
    """Slabs of tiles go through a ring of files: agents read one while this thread fills the next."""
    stored = Stored(connection)

    def submit(workflow: Workflow) -> JobChain:
        request = SubmitJobRequest(workflow=workflow, lease=connection.lease.id)
        stored.chain = connection.submit(request, filter(None, [stored.chain]))
        return stored.chain

    create = Workflow(
        name="upload",
        arrays={"A": tiling.generated(array.shape, dtype)},
        outputs={"A": Output(keep=stored.name, lease=connection.lease.id)},
    )
    layout = connection.result(submit(create)).kept["A"].layout
    matrix, by_column = _as_matrix(array)
    height, width = min(layout.tile_height, matrix.shape[0]), min(layout.tile_width, matrix.shape[1])
    tiles_in_slab = SLAB_BYTES // (height * width * dtype.itemsize)
    if tiles_in_slab == 0:
        return None
    tiles = -(-matrix.shape[0] // height), -(-matrix.shape[1] // width)

    with contextlib.ExitStack() as stack:
        paths = [stack.enter_context(connection.shared_folder.file()) for _ in range(SLABS_IN_FLIGHT)]
        files = [stack.enter_context(path.open("w+b")) for path in paths]
        readers: dict[int, JobChain] = {}
        for count, (rows, cols) in enumerate(tiling.pieces(tiles, by_column, tiles_in_slab)):
            slot = count % SLABS_IN_FLIGHT
            if slot in readers:
                connection.result(readers[slot])
            part = matrix[rows.start * height : rows.stop * height, cols.start * width : cols.stop * width]
            header = {"descr": dtype.str, "fortran_order": by_column, "shape": part.shape}
            files[slot].seek(0)
            np.lib.format.write_array_header_1_0(files[slot], header)
            _write_lines(files[slot].write, part.T if by_column else part, dtype)
            files[slot].truncate()
            slab = ArraySource(file=str(paths[slot]), tile=str(height), tile_width=str(width))
            arrays = {"A": ArraySource(use=stored.name), "S": slab}
            readers[slot] = submit(Workflow(name="upload", arrays=arrays, steps=[_copy(rows, cols, tiling)]))
        for reader in readers.values():
            connection.result(reader)
    stored.triangle = tiling.triangle
    return View(stored, array.shape, dtype)


def _write_lines(write: Callable[[memoryview], object], lines: Host, dtype: DType) -> None:
    step = max(1, _BLOCK_BYTES // (lines.shape[1] * dtype.itemsize))
    for start in range(0, len(lines), step):
        write(np.ascontiguousarray(lines[start : start + step], dtype).data)


def _copy(rows: range, cols: range, tiling: Tiling) -> Step:
    """Copies the slab S to those of these tiles that A stores."""
    top = f"max(j, {rows.start})" if tiling.structure in ("lower", "symmetric") else rows.start
    bottom = f"min(j + 1, {rows.stop})" if tiling.structure == "upper" else rows.stop
    step = Step(call=f"builtin.copy(S[i - {rows.start}, j - {cols.start}], A[i, j])")
    for loop in (f"i in {top}..{bottom}", f"j in {cols.start}..{cols.stop}"):
        step = Step(do=[step])
        setattr(step, "for", loop)
    return step
