"""The benchmark's verdicts, and how they reach the documents."""

import json
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from harness import ROOT

FROM_THE_DOZEN = ["README.md", "docs/performance.md", "docs/performance.svg"]
OTHER_ROWS = "tests/bench/README.md"


@pytest.fixture
def checkout(tmp_path):
    for name in [*FROM_THE_DOZEN, OTHER_ROWS]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / name)
    return tmp_path


def in_the_benchmark(code, *arguments):
    command = [sys.executable, "-c", code, *arguments]
    return subprocess.run(command, cwd=ROOT / "tests/bench", capture_output=True, text=True)


def report(rates, rounds=5, machine="Abacus", quick=False, errors=None):
    """A measurement's rates stand for every figure that it gives."""
    keys = [
        "gflops",
        "per_s",
        "keys_per_s",
        "tasks_per_s",
        "seconds",
        "ms",
        "allowed_ms",
        "mib",
        "allowed_mib",
    ]
    runs = {name: [dict.fromkeys(keys, rate) for rate in own] for name, own in rates.items()}
    return {"quick": quick, "machine": machine, "rounds": rounds, "runs": runs, "errors": errors or {}}


@pytest.fixture(scope="module")
def dozen():
    """Five equal runs of each measurement that the dozen rows need."""
    code = "from rows import *; print(*(name for row in ROWS if row.name in DOZEN for name in row.needs))"
    return dict.fromkeys(in_the_benchmark(code).stdout.split(), [100] * 5)


def publish(checkout, *reports):
    paths = [checkout / f"{number}.json" for number in range(len(reports))]
    for path, content in zip(paths, reports, strict=True):
        path.write_text(json.dumps(content))
    code = "import sys, pathlib, publish; d, *r = map(pathlib.Path, sys.argv[1:]); publish.publish(r, d)"
    return in_the_benchmark(code, checkout, *paths)


def texts(root, names):
    return [(root / name).read_text() for name in names]


def row(page, start):
    return next(line for line in page.read_text().splitlines() if line.startswith(f"| {start} "))


def test_the_dozen_reach_the_page_the_plot_and_the_readme_against_the_best_peer(checkout, dozen):
    rates = dozen | {"lu": [70, 60, 80, 70, 70], "scalapack_lu": [70] * 5, "dgemm": [70] * 5}
    rates |= {"mkl_lu": [50] * 5, "hpl_lu": [125] * 5}
    rates |= {"python_solve": [2] * 5, "scipy_solve": [3] * 5}
    assert publish(checkout, report(rates)).returncode == 0
    page = (checkout / "docs/performance.md").read_text()
    assert (
        "| lu | Pivoted LU 8192 | 70 GFLOP/s | 60 to 80 | 100 (threaded LAPACK) | 0.7 | ≥ 1.1 | missed |\n"
        "|  |  |  |  | 50 (MKL) | 1.4 | ≥ 1.1 | met |\n"
        "|  |  |  |  | 70 (ScaLAPACK) | 1, level | ≥ 1.1 | missed |\n"
        "|  |  |  |  | 125 (HPL) | 0.56 | ≥ 1.1 | missed |\n"
        "|  |  |  |  | 70 (ScaLAPACK); 70 (the limit) | 1, level; 1 | ≥ 1.25 or ≥ 0.9 | met |\n"
    ) in page
    assert page.count(" | 100 GFLOP/s | ") == 5 and "Two cores of Abacus" in page
    words = list(ElementTree.parse(checkout / "docs/performance.svg").getroot().itertext())
    assert {"lu", "qr", "0.70 missed", "1.00 level missed"} <= set(words)
    assert row(checkout / "README.md", "Pivoted LU").endswith("| HPL | 0.56 times |")
    assert row(checkout / "README.md", "Positive definite").endswith("| scipy.linalg.solve | 1.5 times |")
    assert texts(checkout, [OTHER_ROWS]) == texts(ROOT, [OTHER_ROWS])


@pytest.mark.parametrize(
    ("ours", "said"),
    [
        ([103, 103, 103, 103, 103], "1.03 times"),
        ([120, 120, 120, 120, 99], "level"),
        ([80, 80, 80, 80, 101], "level"),
        ([120] * 8 + [99], "1.2 times"),
        ([120] * 7 + [99] * 2, "level"),
    ],
)
def test_a_ratio_is_level_unless_the_rounds_agree_on_who_is_ahead(checkout, dozen, ours, said):
    publish(
        checkout, report(dozen | {"qr": ours, "lapack_qr": [100] * len(ours), "mkl_qr": [10] * len(ours)})
    )
    assert row(checkout / "README.md", "QR").endswith(f"| {said} |")


def test_a_failed_row_of_the_dozen_is_shown_as_failed(checkout, dozen):
    assert publish(checkout, report(dozen | {"qr": []}, errors={"qr": "wrong result"})).returncode == 0
    assert row(checkout / "docs/performance.md", "qr").endswith("| failed |")
    assert "failed" in (checkout / "docs/performance.svg").read_text()
    assert "| QR " not in (checkout / "README.md").read_text()


def test_the_dozen_come_only_from_one_run_of_five_rounds(checkout, dozen):
    without_qr = {name: rates for name, rates in dozen.items() if name != "qr"}
    only_qr = {"qr": [1] * 5, "lapack_qr": [1] * 5, "mkl_qr": [1] * 5}
    done = publish(checkout, report(without_qr), report(only_qr), report(dozen, rounds=4))
    assert "Measure them with --dozen" in done.stdout
    assert texts(checkout, FROM_THE_DOZEN) == texts(ROOT, FROM_THE_DOZEN)


def test_another_row_comes_from_the_last_report_that_has_all_its_runs_and_the_others_stay(checkout):
    old = report({"refine": [1], "solve": [1]})
    new = report({"refine": [70, 60, 80], "solve": [70]}, machine="Slide rule")
    interrupted = report({"refine": [5], "solve": []})
    for run in [run for each in (old, new, interrupted) for runs in each["runs"].values() for run in runs]:
        run["residual"] = 1e-17
    assert publish(checkout, old, new, interrupted).returncode == 0
    assert row(checkout / OTHER_ROWS, "refine-speed") == (
        "| refine-speed | solve --refine 8192 | 70 GFLOP/s | 60 to 80, 3 runs | 70 (double precision) "
        "| 1 | ≥ 1.5 | missed | Slide rule |"
    )
    assert row(checkout / OTHER_ROWS, "tracing") == row(ROOT / OTHER_ROWS, "tracing")
    assert texts(checkout, FROM_THE_DOZEN) == texts(ROOT, FROM_THE_DOZEN)

    before = texts(checkout, [OTHER_ROWS])
    assert publish(checkout, report({})).returncode == 0
    assert texts(checkout, [OTHER_ROWS]) == before


def test_toy_sizes_are_not_published(checkout, dozen):
    assert "holds toy sizes" in publish(checkout, report(dozen, quick=True)).stderr
    assert texts(checkout, FROM_THE_DOZEN) == texts(ROOT, FROM_THE_DOZEN)
