"""The bulk messages of transfers, encoded by hand.

protobuf copies each block twice more, and has no public call that avoids it. With its classes, a transfer of
128 MiB took half as much CPU time again in the client: 1.4 ms against 0.9 for each MiB of an upload, and 2.5
against 1.7 for a download (medians of 12 runs, protobuf 6.33, an AMD EPYC).
"""

import collections
from collections.abc import Iterator

from tileyard.v1.array_pb2 import Block, Layout
from tileyard.v1.tileyard_pb2 import DownloadArrayResponse, UploadArrayRequest

_VARINT, _DELIMITED = 0, 2
_FIXED_BYTES = {1: 8, 5: 4}


def _varint(value: int) -> bytes:
    digits = bytearray()
    while value >= 0x80:
        digits.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*digits, value])


def _heading(field: int, size: int) -> bytes:
    return _varint(field << 3 | _DELIMITED) + _varint(size)


def encode_upload(block: Block, data: memoryview) -> bytes:
    """An UploadArrayRequest with `block`, whose elements are the bytes of `data`."""
    head: bytes = block.SerializeToString() + _heading(Block.DATA_FIELD_NUMBER, data.nbytes)
    return b"".join([_heading(UploadArrayRequest.BLOCK_FIELD_NUMBER, len(head) + data.nbytes), head, data])


def _read_varint(message: memoryview, at: int) -> tuple[int, int]:
    value = shift = 0
    while message[at] & 0x80:
        value |= (message[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
    return value | message[at] << shift, at + 1


def _fields(message: memoryview) -> Iterator[tuple[int, int, int]]:
    """The number of each field, its value or else its length, and where its contents start."""
    at = 0
    while at < len(message):
        key, at = _read_varint(message, at)
        if key & 7 not in (_VARINT, _DELIMITED):
            at += _FIXED_BYTES[key & 7]
            continue
        value, at = _read_varint(message, at)
        yield key >> 3, value, at
        if key & 7 == _DELIMITED:
            at += value


def _find(message: memoryview, field: int) -> memoryview:
    """The contents of a length-delimited field; empty if it is absent."""
    return next(
        (message[at : at + size] for found, size, at in _fields(message) if found == field), message[:0]
    )


def download_layout(response: bytes) -> Layout:
    field = _find(memoryview(response), DownloadArrayResponse.LAYOUT_FIELD_NUMBER)
    layout: Layout = Layout.FromString(bytes(field))
    return layout


def download_data(response: bytes) -> memoryview:
    block = _find(memoryview(response), DownloadArrayResponse.BLOCK_FIELD_NUMBER)
    return _find(block, Block.DATA_FIELD_NUMBER)


def download_area(response: bytes) -> tuple[slice, slice]:
    """The rows and the columns of its block."""
    block = _find(memoryview(response), DownloadArrayResponse.BLOCK_FIELD_NUMBER)
    found = collections.defaultdict(int, ((field, value) for field, value, _ in _fields(block)))
    row, col = found[Block.ROW_FIELD_NUMBER], found[Block.COL_FIELD_NUMBER]
    return slice(row, row + found[Block.ROWS_FIELD_NUMBER]), slice(col, col + found[Block.COLS_FIELD_NUMBER])
