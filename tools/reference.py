"""./dev exec python tools/reference.py [FILE]: writes docs/reference.md from the programs in out/bin/."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

# The kernels that the manual promises. The others are private steps of the routines.
PUBLIC_KERNELS = [
    "axpy",
    "copy",
    "gemm",
    "generate",
    "laset",
    "potrf",
    "scal",
    "syrk",
    "tril",
    "trmm",
    "trsm",
]

PAGE = """\
<!-- Written by tools/reference.py from the routines' registrations. Change those, and run it again. -->
# Reference

The built-in routines and tile kernels. `tileyard kernels` prints the same with each parameter's kind, and
with those of plugins. Where a parameter has a choice of words, its default comes first. A **bold** one is
changed in place.

## Routines

A routine works on whole arrays. Call it from a [workflow](workflows.md), with `tileyard call NAME`, or in
Python as `yard.routines.NAME`. One that gives `any` gives an array or a number.

| routine | gives | summary |
|---|---|---|
{routines}

## Tile kernels

A kernel is one task on tiles, which a workflow may call. The other kernels that `tileyard kernels` lists
are private steps of the routines, and may change.

| kernel | summary |
|---|---|
{kernels}
"""


def registered() -> dict[str, list[dict[str, str]]]:
    """What a new cluster would offer. An empty home hides any cluster that is running."""
    with tempfile.TemporaryDirectory() as home:
        environment = {"HOME": home, "PATH": os.environ["PATH"]}
        text = subprocess.check_output([ROOT / "out/bin/tileyard", "kernels", "--json"], env=environment)
    functions: dict[str, list[dict[str, str]]] = json.loads(text)
    return functions


def parameter_text(parameter: str) -> str:
    """From "trans: n|t|c = t" to "trans=t|n|c"."""
    name, _, rest = parameter.partition(": ")
    kind, _, default = rest.partition(" = ")
    if kind.startswith("inout"):
        return f"**{name}**"
    if "|" not in kind:
        return f"{name}={default}" if default else name
    choices = "|".join(sorted(kind.split("|"), key=lambda choice: choice != default))
    return f"{name}={choices}" if default else f"{name}:{choices}"


def cells_of(function: dict[str, str]) -> list[str]:
    inside, _, result = function["signature"].partition("(")[2].rpartition(")")
    parameters = ", ".join(parameter_text(parameter) for parameter in inside.split(", "))
    return [f"`{function['name']}`({parameters})", result.removeprefix(" -> "), function["summary"]]


def table(rows: Iterable[list[str]]) -> str:
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in rows)


def page() -> str:
    functions = registered()
    routines = sorted(functions["routines"], key=lambda routine: routine["name"])
    kernels = {kernel["name"]: cells_of(kernel) for kernel in functions["kernels"]}
    return PAGE.format(
        routines=table(cells_of(routine) for routine in routines),
        kernels=table([kernels[name][0], kernels[name][2]] for name in PUBLIC_KERNELS),
    )


if __name__ == "__main__":
    Path(sys.argv[1] if len(sys.argv) > 1 else ROOT / "docs/reference.md").write_text(page())
