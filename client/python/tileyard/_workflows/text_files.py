"""A plugin's map-reduce over text files, as a dict."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from tileyard._arrays.record import Record
from tileyard._operations.files import FilePath
from tileyard._workflows.functions import Routine


def map_reduce(
    routine: Routine, files: FilePath | Iterable[FilePath], named: Mapping[str, Any]
) -> dict[str, Any]:
    paths = [os.path.abspath(path) for path in ([files] if isinstance(files, str | os.PathLike) else files)]
    if any("|" in path for path in paths):
        raise ValueError("the path of a text file cannot have | in it")
    if not paths:
        return {}
    pairs = routine("|".join(paths), **named)
    if not isinstance(pairs, Record) or pairs.kind != "pairs":
        raise TypeError(f"{routine.name} gives no keys and values: call it through yard.routines")
    text = pairs["bytes"].to_numpy().astype(np.uint8).tobytes()
    ends = pairs["ends"].to_numpy().tolist()
    keys = (
        text[begin:end].decode(errors="surrogateescape") for begin, end in zip([0, *ends], ends, strict=False)
    )
    return dict(zip(keys, pairs["values"].to_numpy().tolist(), strict=True))
