"""The Gaussian-process example, and the code in the Python docs."""

import contextlib
import re
import shlex
import subprocess
import sys

import pytest

from harness import BIN, ROOT
from harness.slurm import Slurm, need_slurm
from python_cases import python_environment

FIT = [sys.executable, str(ROOT / "examples/fit_gaussian_process.py"), "--points", "400"]


def assert_fitted(output):
    figures = {line.split()[0]: float(line.split()[1]) for line in output.splitlines()[-4:]}
    assert 0.1 < figures["length"] < 0.4 and 0.005 < figures["nugget"] < 0.02 and figures["error"] < 0.3


@pytest.mark.parametrize(
    "launcher", [[], [BIN / "tileyard", "run", "--agents", "2", "--"]], ids=["alone", "run"]
)
def test_the_gaussian_process_is_fitted_on_a_laptop(tmp_path, launcher):
    words = [*launcher, *FIT]
    assert_fitted(subprocess.check_output(words, env=python_environment(tmp_path), text=True, timeout=120))


def test_the_gaussian_process_is_fitted_under_sbatch(tmp_path, tmp_path_factory):
    need_slurm()
    run = [str(BIN / "tileyard"), "run", "--no-shared-memory", "--memory", "128M", "--"]
    command = shlex.join(["env", f"PYTHONPATH={ROOT}/client/python", *run, *FIT])
    with (
        contextlib.closing(Slurm()) as slurm,
        contextlib.closing(slurm.cli(tmp_path, tmp_path_factory.mktemp("home"))) as login,
    ):
        job = slurm.sbatch(login, "-N2", "-o", "out", "-e", "err", "--wrap", command)
        assert slurm.wait(job) == ("COMPLETED", 0), (tmp_path / "err").read_text()
    assert_fitted((tmp_path / "out").read_text())


@pytest.mark.parametrize("page", ["python.md", "from-dask-or-scipy.md"])
def test_the_examples_in_the_docs_run(python, page):
    blocks = re.findall(
        r"^```python\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.DOTALL | re.MULTILINE
    )
    assert blocks and python("\n".join(blocks)).wait(120) == 0
