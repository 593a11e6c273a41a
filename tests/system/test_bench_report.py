"""The benchmark's verdicts, and how they reach the table and the plot of docs/performance.md."""

import json
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from harness import ROOT


@pytest.fixture
def docs(tmp_path):
    shutil.copy(ROOT / "docs/performance.md", tmp_path)
    return tmp_path


def publish(docs, *reports, quick=False):
    """A report gives each measurement's rates."""
    paths = [docs / f"{number}.json" for number in range(len(reports))]
    for path, report in zip(paths, reports, strict=True):
        runs = {name: [{"gflops": rate} for rate in rates] for name, rates in report.items()}
        path.write_text(json.dumps({"quick": quick, "runs": runs, "errors": {}}))
    code = "import sys, pathlib, publish; d, *r = map(pathlib.Path, sys.argv[1:]); publish.publish(r, d)"
    command = [sys.executable, "-c", code, docs, *paths]
    return subprocess.run(command, cwd=ROOT / "tests/bench", capture_output=True, text=True)


def row(page, name):
    return next(line for line in page.read_text().splitlines() if line.startswith(f"| {name} "))


def test_a_row_comes_from_the_last_report_that_has_all_its_runs_and_the_others_stay(docs):
    old = {"lu": [1], "scalapack_lu": [1], "lapack_lu": [1], "dgemm": [1]}
    new = {"lu": [70, 60, 80], "scalapack_lu": [70], "lapack_lu": [100], "dgemm": [70]}
    interrupted = {"lu": [5], "scalapack_lu": [5], "lapack_lu": []}
    assert publish(docs, old, new, interrupted).returncode == 0
    assert (
        "| lu | Pivoted LU 8192 | 70 GFLOP/s | 60 to 80, 3 runs | 70 (ScaLAPACK); 70 (two cores' dgemm) "
        "| 1; 1 | ≥ 1.25 or ≥ 0.9 | met |\n|  |  |  |  | 100 (threaded LAPACK) | 0.7 | ≥ 1 | missed |\n"
    ) in (docs / "performance.md").read_text()
    assert row(docs / "performance.md", "qr") == row(ROOT / "docs/performance.md", "qr")
    words = list(ElementTree.parse(docs / "performance.svg").getroot().itertext())
    assert {"lu", "qr", "0.70 missed"} <= set(words)

    before = [(docs / name).read_text() for name in ("performance.md", "performance.svg")]
    assert publish(docs, {}).returncode == 0
    assert [(docs / name).read_text() for name in ("performance.md", "performance.svg")] == before


def test_toy_sizes_are_not_published(docs):
    assert "holds toy sizes" in publish(docs, {"qr": [1], "lapack_qr": [1]}, quick=True).stderr
    assert (docs / "performance.md").read_text() == (ROOT / "docs/performance.md").read_text()
