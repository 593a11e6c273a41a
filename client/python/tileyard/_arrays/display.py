"""What a terminal and a notebook show of an array. Neither waits, raises or starts a job."""

import html
import math

import numpy as np

from tileyard._arrays.part import Part
from tileyard._connection.stored import View
from tileyard._errors import TileyardError
from tileyard._terminal import plain_text
from tileyard._transfers.wire import download_data
from tileyard._values.elements import Host, matrix_shape
from tileyard.v1 import array_pb2
from tileyard.v1.tileyard_pb2 import DownloadArrayRequest

_CORNER = 6


def format_bytes(count: float) -> str:
    for unit in ("B", "KiB", "MiB", "GiB"):
        if count < 1000:
            return f"{count:.3g} {unit}"
        count /= 1024
    return f"{count:.3g} TiB"


def _stored_view(part: Part) -> View | None:
    return part.own_view() if part.contents.stored else None


def as_text(part: Part) -> str:
    view = _stored_view(part)
    name = f" '{plain_text(view.path)}'" if view and view.stored.named else ""
    return f"<tileyard.Array{name} shape={part.shape} dtype={part.dtype}>"


def _corner(view: View) -> Host:
    rows, cols = (min(extent, _CORNER) for extent in matrix_shape(view.base().shape))
    request = DownloadArrayRequest(name=view.path, rows=rows, cols=cols).SerializeToString()
    channel = view.stored.connection.channel
    data = channel.persist(lambda: b"".join(map(download_data, channel.replies("DownloadArray", request))))
    corner = np.frombuffer(data, view.dtype).reshape(rows, cols)
    return {"n": corner, "t": corner.T, "c": corner.T.conj()}[view.trans]


def _table(rows: list[list[str]]) -> str:
    cells = ("".join(f"<td>{html.escape(cell)}</td>" for cell in row) for row in rows)
    return "<table>" + "".join(f"<tr>{row}</tr>" for row in cells) + "</table>"


def as_html(part: Part) -> str:
    facts = [["size", format_bytes(math.prod(part.shape) * part.dtype.itemsize)]]
    if view := _stored_view(part):
        tables = _describe(view, facts)
    else:
        tables = _table([*facts, ["state", "a view" if part.contents.stored else "deferred"]])
    return f"<div><code>{html.escape(as_text(part))}</code>{tables}</div>"


def _describe(view: View, facts: list[list[str]]) -> str:
    elements: list[list[str]] = []
    try:
        description = view.stored.describe(wait=False)
        facts.append(["state", array_pb2.Array.State.Name(description.state).lower()])
        if description.state == array_pb2.Array.READY:
            layout = view.layout()
            view.check_matches(layout)
            facts += [
                ["tiles", f"{layout.tile_height} x {layout.tile_width}"],
                ["stored", array_pb2.Structure.Name(layout.structure).lower()],
                ["distribution", array_pb2.Distribution.Name(layout.distribution).lower()],
            ]
            more_rows, more_cols = (extent > _CORNER for extent in matrix_shape(view.shape))
            elements = [[f"{x + 0:.5g}" for x in row] + ["…"] * more_cols for row in _corner(view)]
            elements += [["⋮"] * len(elements[0])] if more_rows else []
    except TileyardError as error:
        facts.append(["error", str(error)])
    return _table(facts) + _table(elements)
